import { randomBytes } from 'node:crypto';
import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf } from '../../api/failure.js';
import type { JsonObject } from '../../api/json.js';
import { KubeClient } from '../../kube/client.js';
import { ConnectionError, ignoring } from '../../kube/errors.js';
import { EVENTS, type KubeObject, pathOf, type Resource, refOf, withoutManagedFields } from '../../kube/objects.js';
import { Bell, backoff } from '../../kube/timing.js';
import { Watch } from '../../kube/watch.js';
import { timestamp } from './container.js';

export interface Access {
  server: string;
  caCertificate: string;
  token: string;
}

/** What an Event says. */
export type Notice = {
  type: 'Normal' | 'Warning';
  reason: string;
  message: string;
  /** The container that it is about, as in `spec.containers{main}`. */
  fieldPath?: string;
};

/** `object` is undefined after a deletion. */
type OnChange = (key: string, object: KubeObject | undefined) => void;

interface Task {
  /** Undefined while the newest work is running. */
  next: (() => Promise<void>) | undefined;
  /** Ends the pause after a failure. */
  bell: Bell;
}

const STRATEGIC_PATCH = 'application/strategic-merge-patch+json';
const CONCURRENT_TASKS = 4;
const FAILURES_WORTH_REPORTING = 5;

export function pathTo(resource: Resource, { metadata }: KubeObject): string {
  return pathOf(resource, metadata.namespace, metadata.name);
}

/**
 * The simulated node's connection, with its watches and its queue of work. A write that loses a race (404 or 409)
 * counts as done: the change that beat it arrives by watch and queues the work again.
 */
export class Cluster {
  readonly #client: KubeClient;
  readonly #onFault: (message: string) => void;
  readonly #abort = new AbortController();
  readonly #watches: Watch<KubeObject>[] = [];
  readonly #tasks = new Map<string, Task>();
  readonly #inTurn = pLimit(CONCURRENT_TASKS);

  constructor({ server, caCertificate, token }: Access, onFault: (message: string) => void) {
    this.#client = new KubeClient({ server, credentials: async () => ({ ca: caCertificate, token }) });
    this.#onFault = onFault;
  }

  /** Fires when the connection is closed. */
  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  /** Runs the newest task of each key, never two of one key at once, and retries it until it succeeds. */
  enqueue(key: string, run: () => Promise<void>): void {
    const known = this.#tasks.get(key);
    if (known) {
      known.next = run;
      known.bell.ring();
    } else void this.#work(key, { next: run, bell: new Bell() });
  }

  /** Resolves once every existing object has been reported. */
  watch(resource: Resource, onChange: OnChange, { metadataOnly = false } = {}): Promise<void> {
    if (this.signal.aborted) return Promise.resolve();
    return new Promise((onSync) => {
      // After a restore of etcd, the changes that the new list brings are all that the node needs.
      const options = { resource, metadataOnly, keep: withoutManagedFields, onChange, onSync, onRewind: () => {} };
      this.#watches.push(new Watch<KubeObject>(this.#client, options));
    });
  }

  /** A watch that also keeps `objects` current. */
  mirror(resource: Resource, objects: Map<string, KubeObject>, onChange: OnChange): Promise<void> {
    return this.watch(resource, (key, object) => {
      if (object) objects.set(key, object);
      else objects.delete(key);
      onChange(key, object);
    });
  }

  get(path: string): Promise<KubeObject | undefined> {
    return this.#client.get(path);
  }

  async create(path: string, body: JsonObject): Promise<void> {
    await this.#client.text('POST', path, { body }).catch(ignoring(404, 409));
  }

  async patch(path: string, body: JsonObject): Promise<void> {
    await this.#client.text('PATCH', path, { body, contentType: STRATEGIC_PATCH }).catch(ignoring(404, 409));
  }

  async deleteNow(resource: Resource, object: KubeObject): Promise<void> {
    const body = { gracePeriodSeconds: 0, preconditions: { uid: object.metadata.uid } };
    await this.#client.text('DELETE', pathTo(resource, object), { body }).catch(ignoring(404, 409));
  }

  /** Records an Event, unless the namespace is being deleted. */
  async record(object: KubeObject, { fieldPath, ...notice }: Notice): Promise<void> {
    const { namespace, name, uid } = object.metadata;
    const now = timestamp(Date.now());
    await this.create(pathOf(EVENTS, namespace), {
      metadata: { name: `${name.slice(0, 200)}${randomBytes(8).toString('hex')}` },
      involvedObject: { ...refOf(object), uid, fieldPath },
      ...notice,
      source: { component: 'simulated-node' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    }).catch(ignoring(403));
  }

  async close(): Promise<void> {
    this.#abort.abort();
    for (const watch of this.#watches) watch.stop();
    await this.#client.close();
  }

  async #work(key: string, task: Task): Promise<void> {
    this.#tasks.set(key, task);
    for (let failures = 0; task.next && !this.signal.aborted; ) {
      let run: Task['next'];
      try {
        // Starting on the next turn merges a burst of events.
        await nextTurn();
        await this.#inTurn(() => {
          [run, task.next] = [task.next, undefined];
          return this.signal.aborted ? undefined : run?.();
        });
        failures = 0;
      } catch (error) {
        task.next ??= run;
        if (++failures === FAILURES_WORTH_REPORTING && !(error instanceof ConnectionError))
          this.#onFault(`cannot ${key}: ${messageOf(error)}`);
        await task.bell.wait(backoff(failures, 100, 2000), this.signal).catch(() => {});
      }
    }
    this.#tasks.delete(key);
  }
}
