import { randomBytes } from 'node:crypto';
import { messageOf } from '../api/failure.js';
import { type Masked, secretFree, words } from '../api/masked.js';
import { HELM_RELEASE_SETS } from '../api/set.js';
import { oneLine, shortened } from '../api/text.js';
import type { KubeClient } from '../kube/client.js';
import { EVENTS, keyOf, pathOf } from '../kube/objects.js';
import { waitAtMost } from '../kube/timing.js';
import type { Logger } from '../telemetry/logger.js';
import type { Clock } from './clock.js';
import type { Managed } from './resource-writer.js';

export type EventType = 'Normal' | 'Warning';

const DRAIN_MS = 1000;
const MAX_MESSAGE_LENGTH = 1024;
/** One resource may make so many Events at once, and then one in each interval. */
const BURST = 25;
const INTERVAL_MS = 30_000;

/** Tells of what happens to a resource, in the log and in an Event. An Event that fails or is over the limit is dropped. */
export class EventRecorder {
  readonly #underWay = new Set<Promise<unknown>>();
  /** By UID, the time at which a resource has its whole burst again. The least recently used comes first. */
  readonly #refilledAt = new Map<string | undefined, number>();

  constructor(
    private readonly client: KubeClient,
    private readonly logger: Logger,
    private readonly operatorNamespace: string,
    private readonly clock: Pick<Clock, 'now'>,
  ) {}

  /** `outlivesNamespace` files it under the operator's namespace instead. */
  record(resource: Managed, type: EventType, reason: string, message: Masked, outlivesNamespace = false): void {
    this.#log(resource, type, reason, message);
    this.#write(resource, type, reason, message, outlivesNamespace);
  }

  /** Logs at once, and leaves the Event to the function that it gives. */
  prepare(resource: Managed, type: EventType, reason: string, message: Masked): () => void {
    this.#log(resource, type, reason, message);
    return () => this.#write(resource, type, reason, message, false);
  }

  /** Gives the Events under way a moment to arrive. */
  drain(): Promise<void> {
    return waitAtMost(Promise.all(this.#underWay), DRAIN_MS);
  }

  #log({ kind, metadata }: Managed, type: EventType, reason: string, message: Masked): void {
    const subject = kind === HELM_RELEASE_SETS.kind ? 'set' : 'release';
    this.logger[type === 'Warning' ? 'warn' : 'info']({ [subject]: keyOf(metadata), reason }, message);
  }

  #write(resource: Managed, type: EventType, reason: string, message: Masked, outlivesNamespace: boolean): void {
    const {
      apiVersion,
      kind,
      metadata: { name, namespace, uid },
    } = resource;
    const release = keyOf(resource.metadata);
    if (!this.#allows(uid)) return;
    const home = outlivesNamespace ? this.operatorNamespace : namespace;
    const now = new Date().toISOString();
    const body = {
      metadata: { name: `${name}.${Date.now().toString(16)}${randomBytes(3).toString('hex')}` },
      involvedObject: { apiVersion, kind, name, uid, namespace: home },
      type,
      reason,
      message: shortened(oneLine(outlivesNamespace ? `${release}: ${message}` : message), MAX_MESSAGE_LENGTH),
      source: { component: 'windvane' },
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    const write = this.client
      .request('POST', pathOf(EVENTS, home), { body })
      .catch((error: unknown) =>
        this.logger.debug({ release }, words`an Event was not written: ${secretFree(messageOf(error))}`),
      )
      .finally(() => this.#underWay.delete(write));
    this.#underWay.add(write);
  }

  #allows(uid: string | undefined): boolean {
    const now = this.clock.now();
    for (const [other, time] of this.#refilledAt) {
      if (time > now) break;
      this.#refilledAt.delete(other);
    }
    const refilledAt = Math.max(this.#refilledAt.get(uid) ?? 0, now) + INTERVAL_MS;
    if (refilledAt > now + BURST * INTERVAL_MS) return false;
    this.#refilledAt.delete(uid);
    this.#refilledAt.set(uid, refilledAt);
    return true;
  }
}
