import { type JsonObject, numberAt } from '../../src/api/json.js';
import { conditionOf, type KubeObject, keyOf, pathOf, type Resource } from '../../src/kube/objects.js';
import { Watch } from '../../src/kube/watch.js';
import type { Daemon } from '../../src/sandbox/workspace.js';
import { type Batch, inParallel, type Slot } from '../batch.js';
import { showProgress, until } from '../progress.js';
import type { Testbed } from '../testbed.js';

const STALL_MS = 360_000;
const CHECK_MS = 200;

interface State {
  /** The generation at which it is Ready, or else 0. */
  readyAt: number;
  message: string;
}

function stateOf(object: KubeObject): State {
  const ready = conditionOf(object, 'Ready');
  const observed = numberAt(object, 'status', 'observedGeneration') ?? 0;
  const isReady = ready?.status === 'True' && (ready.observedGeneration ?? observed) === observed;
  return { readyAt: isReady ? observed : 0, message: String(ready?.message ?? 'no status') };
}

/** Drives an operator as a user would: applies HelmReleases and watches for Ready. Windvane's and Flux's are alike. */
export class ReleaseResources {
  readonly #testbed: Testbed;
  readonly #resource: Resource;
  readonly #daemons: () => Daemon[];
  readonly #watch: Watch<State>;
  /** The generation that each unready release has to reach. */
  readonly #awaited = new Map<string, number>();
  #movedAt = 0;
  #onAllReady = (): void => {};

  constructor(testbed: Testbed, resource: Resource, daemons: () => Daemon[]) {
    this.#testbed = testbed;
    this.#resource = resource;
    this.#daemons = daemons;
    this.#watch = new Watch(testbed.admin, { resource, keep: stateOf, onChange: (key) => this.#check(key) });
    testbed.cleanUps.push(() => this.#watch.stop());
  }

  async apply({ slots, values }: Batch, spec: JsonObject): Promise<void> {
    await inParallel(slots, ({ dependsOn, ...slot }) =>
      this.applyOne(slot, { ...spec, values, ...(dependsOn && { dependsOn: [{ name: dependsOn }] }) }),
    );
  }

  async applyOne({ name, namespace }: Slot, spec: JsonObject): Promise<void> {
    const { apiVersion, kind } = this.#resource;
    const { metadata } = await this.#testbed.apply({ apiVersion, kind, metadata: { name, namespace }, spec });
    this.#awaited.set(keyOf(metadata), metadata.generation ?? 1);
    this.#check(keyOf(metadata));
  }

  /** Resolves the moment that all that was applied is Ready. Fails if the operator ends or nothing moves. */
  allReady(): Promise<void> {
    if (this.#awaited.size === 0) return Promise.resolve();
    this.#movedAt = Date.now();
    let timer: NodeJS.Timeout;
    return new Promise<void>((resolve, reject) => {
      this.#onAllReady = resolve;
      timer = setInterval(() => {
        try {
          this.#supervise();
        } catch (error) {
          reject(error);
        }
      }, CHECK_MS);
    }).finally(() => clearInterval(timer));
  }

  stopWatching(): void {
    this.#watch.stop();
  }

  /** Leaves these out of `allReady`. */
  forget(slots: Slot[]): void {
    for (const slot of slots) this.#awaited.delete(keyOf(slot));
  }

  async remove(slot: Slot): Promise<void> {
    this.forget([slot]);
    await this.#testbed.admin.request('DELETE', pathOf(this.#resource, slot.namespace, slot.name));
    await until(`${slot.name} to go`, () => !this.#watch.items.has(keyOf(slot)));
  }

  #supervise(): void {
    for (const daemon of this.#daemons()) daemon.throwIfEnded();
    const [key = ''] = this.#awaited.keys();
    const state = `${this.#awaited.size} not ready, such as ${key}: ${this.#watch.items.get(key)?.message}`;
    if (Date.now() - this.#movedAt > STALL_MS) throw new Error(`nothing moves; ${state}`);
    showProgress(state.replace(/\s+/g, ' ').slice(0, 68));
  }

  #check(key: string): void {
    if ((this.#watch.items.get(key)?.readyAt ?? 0) < (this.#awaited.get(key) ?? Number.POSITIVE_INFINITY)) return;
    this.#awaited.delete(key);
    this.#movedAt = Date.now();
    if (this.#awaited.size === 0) this.#onAllReady();
  }
}
