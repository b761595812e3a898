import { randomBytes } from 'node:crypto';
import { messageOf } from '../api/failure.js';
import type { HelmRelease } from '../api/release.js';
import { oneLine, shortened } from '../api/text.js';
import type { KubeClient } from '../kube/client.js';
import { EVENTS, keyOf, pathOf } from '../kube/objects.js';
import { waitAtMost } from '../kube/timing.js';
import type { Logger } from '../telemetry/logger.js';

export type EventType = 'Normal' | 'Warning';

const DRAIN_MS = 1000;
const MAX_MESSAGE_LENGTH = 1024;

/** Tells of what happens to a release, in an Event and in the log. An Event that cannot be written is let go. */
export class EventRecorder {
  readonly #underWay = new Set<Promise<unknown>>();

  constructor(
    private readonly client: KubeClient,
    private readonly logger: Logger,
    private readonly operatorNamespace: string,
  ) {}

  /** `message` must already be redacted. `outlivesNamespace` files it under the operator's namespace instead. */
  record(resource: HelmRelease, type: EventType, reason: string, message: string, outlivesNamespace = false): void {
    const {
      apiVersion,
      kind,
      metadata: { name, namespace, uid },
    } = resource;
    const release = keyOf(resource.metadata);
    this.logger[type === 'Warning' ? 'warn' : 'info']({ release, reason }, message);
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
      .catch((error: unknown) => this.logger.debug({ release }, `an Event was not written: ${messageOf(error)}`))
      .finally(() => this.#underWay.delete(write));
    this.#underWay.add(write);
  }

  /** Gives the Events under way a moment to arrive. */
  drain(): Promise<void> {
    return waitAtMost(Promise.all(this.#underWay), DRAIN_MS);
  }
}
