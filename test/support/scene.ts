import { equal } from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { mkdir, mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { findCondition, isReady } from '../../src/api/release.js';
import { JSON_PATCH } from '../../src/kube/client.js';
import { ignoring } from '../../src/kube/errors.js';
import { Operator } from '../../src/manager/operator.js';
import type { Sandbox } from '../../src/sandbox/sandbox.js';
import { createLogger } from '../../src/telemetry/logger.js';
import { Metrics } from '../../src/telemetry/metrics.js';
import { connect, Namespace, type Server } from './cluster.js';
import { sharedSandbox } from './sandbox.js';
import { startRepository } from './servers/repository.js';
import { eventually } from './wait.js';

/** Short pauses, so that tests of retries are quick. */
export const QUICK_RETRY = { initialDelay: '200ms', maxDelay: '400ms' };
/** Long pauses, so that a test can look at a failure that stays put. */
export const SLOW_RETRY = { initialDelay: '1h', maxDelay: '1h' };

export const conditionOf = (release, type) => findCondition(release.status, type);
export const messageOf = (release) => conditionOf(release, 'Ready')?.message;

let shared: Promise<Server> | undefined;

/** One test's world: a namespace of the shared sandbox, a chart root, and an operator in this process. */
export class Scene extends Namespace {
  /** What this scene's operators have logged, as lines of JSON. */
  readonly logs: string[] = [];
  /** Of the operator that was started last. */
  metrics = new Metrics();
  /** An API group that no other test uses. */
  readonly group: string;
  #operator: Operator | undefined;
  #missedWakeUps = 0;
  readonly #namespaces: string[];
  readonly #cleanUps: (() => unknown)[] = [];

  constructor(
    readonly sandbox: Sandbox,
    server: Server,
    namespace: string,
    readonly directory: string,
  ) {
    super(server, namespace);
    this.group = `${namespace}.example.com`;
    this.#namespaces = [namespace];
  }

  static async open() {
    const sandbox = await sharedSandbox();
    shared ??= connect(sandbox.kubeconfig);
    const scene = new Scene(
      sandbox,
      await shared,
      `t-${randomBytes(4).toString('hex')}`,
      await mkdtemp(join(tmpdir(), 'windvane-scene-')),
    );
    await scene.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: scene.namespace } });
    return scene;
  }

  get chartRoot() {
    return join(this.directory, 'charts');
  }

  /** Another namespace, which operators started from now on watch too. */
  async addNamespace(suffix: string) {
    const name = `${this.namespace}-${suffix}`;
    await this.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } });
    this.#namespaces.push(name);
    return this.in(name);
  }

  /** Runs when the scene closes, in reverse order. */
  onClose(cleanUp: () => unknown) {
    this.#cleanUps.push(cleanUp);
  }

  /** Starts a new operator with an empty cache, after stopping any that runs. `overrides` are of `OperatorConfig`. */
  async start({ connection = this.server.connection, ...overrides } = {}) {
    await this.stop();
    await mkdir(this.chartRoot, { recursive: true });
    this.metrics = new Metrics();
    const config = {
      ...this.sandbox.programs,
      watchNamespaces: [...this.#namespaces],
      operatorNamespace: 'default',
      chartRoot: this.chartRoot,
      cacheDir: await mkdtemp(join(this.directory, 'cache-')),
      cacheSizeBytes: 2 ** 28,
      sourceTimeoutMs: 30_000,
      concurrency: 3,
      multiTenant: false,
      allowedSources: [],
      allowedClusters: [],
      env: { PATH: process.env.PATH },
      ...overrides,
    };
    const logger = createLogger('debug', { write: (line) => this.logs.push(line) });
    this.#operator = new Operator({ config, connection, logger, metrics: this.metrics });
  }

  async stop() {
    const operator = this.#operator;
    this.#operator = undefined;
    await operator?.stop();
    if (operator) this.#missedWakeUps += await this.metric('missed_wakeups_total');
  }

  /** The sum of a metric's samples that have these labels, such as `metric('api_requests_total', {verb: 'PUT'})`. */
  async metric(name: string, labels = {}) {
    const samples = (await text(await this.metrics.scrape())).matchAll(/^windvane_(\w+)(?:\{(.*)\})? (\S+)$/gm);
    const wanted = Object.entries(labels).map(([key, value]) => `${key}="${value}"`);
    return [...samples]
      .filter(([, metric, given = '']) => metric === name && wanted.every((label) => given.split(',').includes(label)))
      .reduce((sum, [, , , value]) => sum + Number(value), 0);
  }

  /** Writes a chart directory, replacing any of that name. `files` are by path, beside `templates`. Gives its path. */
  async chart(
    name: string,
    templates: Record<string, string>,
    { version = '1.0.0', files = {}, chartName = name } = {},
  ) {
    const path = join(this.chartRoot, name);
    const draft = await mkdtemp(join(this.directory, 'draft-'));
    const all = {
      'Chart.yaml': `apiVersion: v2\nname: ${chartName}\nversion: ${version}\n`,
      ...Object.fromEntries(
        Object.entries(templates).map(([file, text]) => [
          `templates/${file.includes('.') ? file : `${file}.yaml`}`,
          text,
        ]),
      ),
      ...files,
    };
    for (const [file, content] of Object.entries(all)) {
      await mkdir(dirname(join(draft, file)), { recursive: true });
      await writeFile(join(draft, file), content);
    }
    await mkdir(dirname(path), { recursive: true });
    await rm(path, { recursive: true, force: true });
    await rename(draft, path);
    return path;
  }

  /** A Helm repository on loopback, which closes with the scene. */
  async repository(options = {}) {
    const repository = await startRepository(options);
    this.onClose(() => repository.close());
    return repository;
  }

  /** Creates or replaces a HelmRelease. Its chart is the local one of its name, unless the spec says otherwise. */
  async release(name: string, spec = {}, requests = {}, namespace = this.namespace) {
    const annotations = Object.fromEntries(
      Object.entries(requests).map(([key, value]) => [`windvane.dev/${key}`, value]),
    );
    await this.create({
      apiVersion: 'windvane.dev/v1',
      kind: 'HelmRelease',
      metadata: { name, namespace, annotations },
      spec: { chart: { path: name }, ...spec },
    });
  }

  /** Merges into a HelmRelease's spec. */
  edit(name: string, spec) {
    return this.patch('HelmRelease', name, { spec });
  }

  /** Sets a `windvane.dev/` annotation; null removes it. */
  annotate(name: string, key: string, value: string | null) {
    return this.patch('HelmRelease', name, { metadata: { annotations: { [`windvane.dev/${key}`]: value } } });
  }

  /** Has the operator check the source and go through the release, and gives the resource once it has. */
  async reconcile(name: string) {
    const token = randomBytes(4).toString('hex');
    await this.annotate(name, 'reconcile', token);
    return this.until(name, (release) => release.status.lastHandled?.reconcile === token);
  }

  /** Waits until the HelmRelease's status is of its current generation and passes the check. */
  until(name: string, check, namespace = this.namespace) {
    let last: unknown;
    return eventually(
      async () => {
        last = await this.in(namespace).get('HelmRelease', name);
        return last.status.observedGeneration === last.metadata.generation && check(last) && last;
      },
      () =>
        `HelmRelease ${name} to pass ${check}\nStatus: ${JSON.stringify(last?.status)}\nLog:\n${this.logs.slice(-8).join('')}`,
    );
  }

  ready(name: string, revision?: number, namespace = this.namespace) {
    return this.until(
      name,
      (release) => isReady(release) && (revision === undefined || release.status.release.revision === revision),
      namespace,
    );
  }

  /** Waits for this reason on `Ready`, and for a message that matches. */
  reason(name: string, reason: string, message = /./, namespace = this.namespace) {
    return this.until(
      name,
      (release) => conditionOf(release, 'Ready')?.reason === reason && message.test(messageOf(release)),
      namespace,
    );
  }

  /** Waits for another condition to have this status, and a message that matches. */
  condition(name: string, type: string, status: string, message = /./) {
    return this.until(
      name,
      (release) => conditionOf(release, type)?.status === status && message.test(conditionOf(release, type).message),
    );
  }

  /** Deletes a HelmRelease and waits until it is gone. */
  async remove(name: string) {
    await this.delete('HelmRelease', name);
    await this.gone('HelmRelease', name);
  }

  /** Makes this scene's pods whose names start so act as `sim/<behaviour>` would; undefined ends that. */
  pods(namePrefix: string, behaviour: string | undefined) {
    this.sandbox.node.setBehaviour({ namespace: this.namespace, namePrefix }, behaviour);
  }

  /** The pods that the node has ever started here whose names start so. */
  startedPods(namePrefix = '') {
    return this.sandbox.node.startedPods(this.namespace).filter((name) => name.startsWith(namePrefix));
  }

  /**
   * Leaves no HelmRelease, set or Notifier for a later operator to find, and no node port taken, as those are the whole cluster's.
   * The other objects go with the sandbox.
   */
  async close() {
    await this.stop();
    for (const cleanUp of this.#cleanUps.reverse()) await cleanUp();
    for (const view of this.#namespaces.map((name) => this.in(name))) {
      for (const kind of ['HelmReleaseSet', 'HelmRelease']) {
        for (const { metadata } of await view.list(kind)) {
          const body = [{ op: 'add', path: '/metadata/finalizers', value: [] }];
          await view.patch(kind, metadata.name, body, { contentType: JSON_PATCH }).catch(ignoring(404));
          await view.delete(kind, metadata.name);
        }
      }
      for (const { metadata } of await view.list('Notifier')) await view.delete('Notifier', metadata.name);
      for (const { metadata, spec } of await view.list('Service'))
        if (spec.ports?.some(({ nodePort }) => nodePort)) await view.delete('Service', metadata.name);
    }
    await rm(this.directory, { recursive: true, force: true });
    equal(this.#missedWakeUps, 0, this.logs.filter((line) => line.includes('nothing told of that')).join(''));
  }
}

/** Runs `body` in a new scene. The operator is started with `config`, or not at all if that is false. */
export async function inScene(body: (scene: Scene) => Promise<unknown>, config: object | false = {}) {
  const scene = await Scene.open();
  try {
    if (config) await scene.start(config);
    return await body(scene);
  } finally {
    await scene.close();
  }
}

/** A test with a scene of its own. */
export function scenario(title: string, body: (scene: Scene) => Promise<unknown>, config: object | false = {}) {
  return it(title, () => inScene(body, config));
}
