import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { secretFree, words } from '../../api/masked.js';
import { NOTIFIERS } from '../../api/notifier.js';
import { HELM_RELEASES, type HelmRelease, isReady } from '../../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../../api/set.js';
import { APPLY_PATCH } from '../../kube/client.js';
import { type KubeObject, NAMESPACES, pathOf, type Resource, SECRETS } from '../../kube/objects.js';
import type { Sandbox } from '../../sandbox/sandbox.js';
import type { ReleaseOrSet } from '../../views/kinds.js';
import { setDetails } from '../../views/sets/details.js';
import { readChildren } from '../../views/sets/targets.js';
import { parseYamlDocuments } from '../../yaml/yaml.js';
import { annotation, write } from '../annotate.js';
import { setLines } from '../draw/set.js';
import { follow } from '../follow.js';
import type { Session } from '../session.js';
import { BLANK, spaces, spansOf, styled } from '../terminal.js';
import { Chat } from './chat.js';

export const EXAMPLES = fileURLToPath(new URL('../../../examples/demo', import.meta.url));

const STEP_TIMEOUT_MS = 120_000;
const TYPES = [HELM_RELEASES, HELM_RELEASE_SETS, NOTIFIERS, SECRETS, NAMESPACES];

/** The demo's five scenes. Each does what a person would do, and shows what the operator then reports. */
export class Tour {
  constructor(
    private readonly session: Session,
    private readonly sandbox: Sandbox,
  ) {}

  async run(): Promise<void> {
    this.#scene('1. Install', 'A HelmRelease names a chart. Windvane installs it and waits for its pods.');
    await this.#follow(await this.#apply('install.yaml'), isReady);

    this.#scene('2. Upgrade', 'New values make a new revision.');
    await this.#follow(await this.#apply('upgrade.yaml'), isReady);

    this.#scene(
      '3. A failure that heals',
      'This release needs a Secret that nobody has created. A Notifier tells a chat.',
    );
    const chat = new Chat();
    await this.#failure(chat).finally(() => chat.close());

    this.#scene('4. Adoption', 'The helm CLI installs a release, and Windvane takes it over.');
    await this.#adoption();

    this.#scene(
      '5. A fleet',
      'A HelmReleaseSet takes one chart to three namespaces: dev, a soak, an approval, then production.',
    );
    await this.#fleet();
  }

  /** Leaves a failing release, a chain of dependencies, a held plan and a fleet in its soak. */
  async leaveThingsToSee(): Promise<void> {
    const [, database] = await this.#applyQuietly<HelmRelease>('payments.yaml');
    if (database) await follow(this.session, database, { isOver: isReady, timeoutMs: STEP_TIMEOUT_MS, quiet: true });
    await this.#applyQuietly('risky-changes.yaml');
  }

  async #failure(chat: Chat): Promise<void> {
    const { client, namespace } = this.session;
    const body = { metadata: { name: 'chat' }, stringData: { url: await chat.open() } };
    await client.request('POST', pathOf(SECRETS, namespace), { body });
    const notifier = await this.#apply('notifier.yaml');
    const failed = await this.#follow(await this.#apply('failure.yaml'), ({ status }) => status?.phase === 'FAILED');
    await this.#read(chat);
    this.#say('Remove the cause, and leave the release alone.');
    await this.#apply('secret.yaml');
    await this.#follow(failed, isReady, (release) => release !== failed);
    await this.#read(chat);
    // The chat closes with this scene.
    await client.request('DELETE', pathOf(NOTIFIERS, namespace, notifier.metadata.name));
    await client.request('DELETE', pathOf(SECRETS, namespace, body.metadata.name));
  }

  async #read(chat: Chat): Promise<void> {
    for (const line of await chat.next(STEP_TIMEOUT_MS, this.session.signal)) this.#say(`chat │ ${line}`);
  }

  async #adoption(): Promise<void> {
    const pods = (): number => this.sandbox.node.startedPods(this.session.namespace).length;
    await this.#helm('install', 'legacy', './chart', '--set', 'greeting=Howdy', '--wait');
    const podsBefore = pods();
    const { status } = await this.#follow(await this.#apply('adoption.yaml'), isReady);
    this.#say(`Adopted at revision ${status?.release?.revision}. Pods restarted: ${pods() - podsBefore}.`);
  }

  async #fleet(): Promise<void> {
    const { session } = this;
    const applied = await this.#apply<HelmReleaseSet>('fleet.yaml');
    const set = await this.#follow(applied, ({ status }) => Boolean(status?.approval));
    const name = `set/${set.metadata.name}`;
    this.#command(`windvane status ${name}`);
    const picture = setLines(setDetails(set, await readChildren(session, set)), Date.now());
    session.terminal.printAll(picture.map((line) => (line === BLANK ? line : [spaces(3), ...spansOf(line)])));
    this.#command(`windvane approve ${name}`);
    const approved = await write(session, set, annotation('approve', set.status?.approval?.id ?? null));
    await this.#follow(approved, isReady, ({ status }) => !status?.approval);
  }

  #scene(title: string, text: string): void {
    this.session.terminal.print(BLANK, [styled('bold', secretFree(title))]);
    this.#say(text);
  }

  #say(text: string): void {
    this.session.terminal.print(words`   ${secretFree(text)}`);
  }

  #command(text: string): void {
    this.session.terminal.print([styled('cyan', words`   $ ${secretFree(text)}`)]);
  }

  /** Gives its first object as it was stored. */
  async #apply<R = HelmRelease>(file: string): Promise<R> {
    this.#command(`kubectl apply -f ${file}`);
    return (await this.#applyQuietly<R>(file))[0] as R;
  }

  async #applyQuietly<R>(file: string): Promise<R[]> {
    const { client, namespace } = this.session;
    const stored: R[] = [];
    for (const body of parseYamlDocuments(await readFile(join(EXAMPLES, file), 'utf8')) as KubeObject[]) {
      const type = TYPES.find(({ kind }) => kind === body.kind) as Resource;
      const path = pathOf(type, body.metadata.namespace ?? namespace, body.metadata.name);
      stored.push(
        await client.request('PATCH', path, { body, contentType: APPLY_PATCH, query: { fieldManager: 'kubectl' } }),
      );
    }
    return stored;
  }

  async #helm(...args: string[]): Promise<void> {
    const { programs, kubeconfig, directory } = this.sandbox;
    this.#command(`helm ${args.join(' ')}`);
    const env = { KUBECONFIG: kubeconfig, HOME: directory };
    await promisify(execFile)(programs.helm, args, { cwd: EXAMPLES, env, signal: this.session.signal });
  }

  #follow<R extends ReleaseOrSet>(
    resource: R,
    isOver: (resource: R) => boolean,
    isAnswer = (_resource: R): boolean => true,
  ): Promise<R> {
    return follow(this.session, resource, { isOver, isAnswer, timeoutMs: STEP_TIMEOUT_MS });
  }
}
