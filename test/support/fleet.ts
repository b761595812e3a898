import { randomBytes } from 'node:crypto';
import { isReady } from '../../src/api/release.js';
import { type Sandbox, startSandbox } from '../../src/sandbox/sandbox.js';
import { connect, Namespace, type Server } from './cluster.js';
import { secret } from './fixtures/accounts.js';
import { configMap, deployment } from './fixtures/templates.js';
import { pinnedEnvironment } from './programs.js';
import { conditionOf, messageOf, SLOW_RETRY } from './scene.js';
import { startApiProxy } from './servers/api-proxy.js';
import { eventually } from './wait.js';

export const selecting = (matchLabels) => ({ selector: { matchLabels } });

/** A chart whose ConfigMap `app` tells what a target runs. `image` and `build` go into the chart, not into values. */
export function fleetChart(scene, version = '1.0.0', { image = 'sim/ready', build = 'first' } = {}) {
  const data = `{version: {{ .Chart.Version }}, build: ${build}, values: {{ .Values | toJson | quote }}}`;
  const app = deployment('app', { image: `{{ .Values.image | default "${image}:${version}" }}` });
  return scene.chart('app', { app, config: configMap('app', data) }, { version });
}

/** What the live objects of `fleetChart` say, or undefined if it is not installed. */
export async function running(view: Namespace) {
  const data = (await view.get('ConfigMap', 'app'))?.data;
  return data && { ...data, values: JSON.parse(data.values) };
}

/** One HelmReleaseSet of a scene. */
export class Fleet {
  constructor(
    readonly scene,
    readonly name = 'shop',
  ) {}

  apply(spec, metadata = {}) {
    const type = { apiVersion: 'windvane.dev/v1', kind: 'HelmReleaseSet' };
    return this.scene.create({ ...type, metadata: { name: this.name, ...metadata }, spec });
  }

  get() {
    return this.scene.get('HelmReleaseSet', this.name);
  }

  /** Merges into its spec. */
  edit(spec) {
    return this.scene.patch('HelmReleaseSet', this.name, { spec });
  }

  setValues(values) {
    return this.edit({ template: { spec: { values } } });
  }

  annotate(key: string, value: string | null) {
    const annotations = { [`windvane.dev/${key}`]: value };
    return this.scene.patch('HelmReleaseSet', this.name, { metadata: { annotations } });
  }

  /** Has the operator check the source and go through the set, and gives the set once it has. */
  async reconcile() {
    const token = randomBytes(4).toString('hex');
    await this.annotate('reconcile', token);
    return this.until((set) => set.status.lastHandled?.reconcile === token);
  }

  /** Waits until its status is of its current generation and passes the check. */
  until(check) {
    let last: unknown;
    return eventually(
      async () => {
        last = await this.get();
        return last.status.observedGeneration === last.metadata.generation && check(last) && last;
      },
      () =>
        `set ${this.name} to pass ${check}\nStatus: ${JSON.stringify(last?.status)}\nLog:\n${this.scene.logs.slice(-6).join('')}`,
    );
  }

  reason(reason: string, message = /./) {
    return this.until((set) => conditionOf(set, 'Ready')?.reason === reason && message.test(messageOf(set)));
  }

  deployed(revision: number, message = /./) {
    return this.until((set) => isReady(set) && set.status.revision === revision && message.test(messageOf(set)));
  }

  /** Approves what waits, once its summary matches. */
  async approve(summary = /./) {
    const { status } = await this.until(({ status }) => summary.test(status.approval?.summary ?? ''));
    await this.annotate('approve', status.approval.id);
  }

  child(target: string) {
    return this.scene.get('HelmRelease', `${this.name}-${target}`);
  }

  /** The generation of each of its HelmReleases, by target. */
  async generations() {
    const children = await this.scene.list('HelmRelease', `windvane.dev/set=${this.name}`);
    return Object.fromEntries(
      children.map(({ metadata }) => [metadata.labels['windvane.dev/target'], metadata.generation]),
    );
  }
}

/** A namespace of a target cluster, which the operator reaches through `proxy`. */
export class TargetCluster extends Namespace {
  constructor(
    server: Server,
    namespace: string,
    readonly sandbox: Sandbox,
    readonly proxy,
  ) {
    super(server, namespace);
  }

  /** The operator's writes to this cluster so far. */
  get writes() {
    return this.proxy.requests.filter(({ isWrite }) => isWrite).map(({ method, path }) => `${method} ${path}`);
  }

  /** Makes its pods act as `sim/<behaviour>` would; undefined ends that. */
  pods(behaviour: string | undefined) {
    this.sandbox.node.setBehaviour({ namespace: this.namespace, namePrefix: '' }, behaviour);
  }

  goDown() {
    this.proxy.intercept = () => 'drop-request';
    this.proxy.disconnect();
  }

  comeBack() {
    this.proxy.intercept = () => undefined;
  }
}

/**
 * Three more clusters for the tests of one `describe`. The function that it gives joins them to a scene: each gets the
 * scene's namespace, and the scene gets a kubeconfig Secret with the name and the labels given, and `fleet: edge`.
 */
export function useThreeClusters() {
  const clusters: { sandbox: Sandbox; server: Server }[] = [];
  before(async () => {
    const env = await pinnedEnvironment();
    for (let count = 0; count < 3; count++) {
      const sandbox = await startSandbox({ env });
      clusters.push({ sandbox, server: await connect(sandbox.kubeconfig) });
    }
  });
  after(() => Promise.all(clusters.map(({ sandbox, server }) => server.client.close().then(() => sandbox.stop()))));

  return (scene, labelsByName: Record<string, object>): Promise<TargetCluster[]> =>
    Promise.all(
      Object.entries(labelsByName).map(async ([name, labels], index) => {
        const { sandbox, server } = clusters[index];
        const proxy = await startApiProxy(server.connection);
        scene.onClose(() => proxy.close());
        const cluster = new TargetCluster(server, scene.namespace, sandbox, proxy);
        await cluster.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: scene.namespace } });
        const metadata = { name, labels: { fleet: 'edge', ...labels } };
        await scene.create({ ...secret(name, { value: await proxy.kubeconfig() }), metadata });
        return cluster;
      }),
    );
}

export const EDGE_CLUSTERS = [{ clusters: selecting({ fleet: 'edge' }) }];
export const DEV = { name: 'dev', ...selecting({ env: 'dev' }) };

export const localTemplate = (more = {}) => ({ spec: { chart: { path: 'app' }, retry: SLOW_RETRY, ...more } });

/** A namespace that the scene's sets discover. */
export async function addTarget(scene, name, env = name) {
  const view = scene.in(`${scene.namespace}-${name}`);
  const metadata = { name: view.namespace, labels: { scene: scene.namespace, env } };
  await scene.create({ apiVersion: 'v1', kind: 'Namespace', metadata });
  return view;
}

/** A deployed set on the namespaces dev and prod. */
export async function onNamespaces(scene, more = {}, metadata = {}) {
  const [dev, prod] = await Promise.all([addTarget(scene, 'dev'), addTarget(scene, 'prod'), fleetChart(scene)]);
  const fleet = new Fleet(scene);
  const spec = { targets: [{ namespaces: selecting({ scene: scene.namespace }) }], template: localTemplate(), ...more };
  await fleet.apply(spec, metadata);
  await fleet.deployed(1);
  return { fleet, spec, dev, prod };
}
