import type { Notifier, NotifierLedger, NotifierStatus } from '../api/notifier.js';
import type { Obstacle } from './receiver.js';

export interface Standing {
  ledger: NotifierLedger | undefined;
  lastDeliveredAt: string | undefined;
  obstacle: Obstacle | undefined;
  /** `Receiver.version`, if there is no obstacle. */
  receiver?: string | undefined;
  ignoresNamespaceSelector: boolean;
}

function readiness({ spec }: Notifier, standing: Standing): [isReady: boolean, reason: string, message: string] {
  const { ledger, obstacle, receiver, lastDeliveredAt } = standing;
  if (spec.suspend) return [true, 'Suspended', 'Suspended, so nothing is sent'];
  if (obstacle) return [false, obstacle.reason, obstacle.message];
  const { failure } = ledger ?? {};
  if (failure && failure.receiver === receiver) {
    const sequel = failure.retryAt
      ? `Attempt ${failure.attempts + 1} is at ${failure.retryAt}`
      : 'It was given up, and the next message tries again';
    return [false, 'DeliveryFailed', `A message was not delivered: ${failure.message}. ${sequel}`];
  }
  return lastDeliveredAt && !failure
    ? [true, 'Delivered', 'The last message was delivered']
    : [true, 'Configured', 'Nothing has been sent to this receiver yet'];
}

/** The same standing gives the same status, so nothing is written twice. */
export function statusOf(notifier: Notifier, standing: Standing, now: number): NotifierStatus {
  const { generation: observedGeneration } = notifier.metadata;
  const [isReady, reason, cause] = readiness(notifier, standing);
  const status = isReady ? 'True' : 'False';
  const [old] = notifier.status?.conditions ?? [];
  const lastTransitionTime =
    old?.status === status ? old.lastTransitionTime : new Date(now).toISOString().replace(/\.\d+/, '');
  const message = standing.ignoresNamespaceSelector
    ? `${cause}. namespaceSelector is ignored outside the operator's namespace`
    : cause;
  return {
    observedGeneration,
    lastDeliveredAt: standing.lastDeliveredAt,
    conditions: [{ type: 'Ready', status, reason, message, observedGeneration, lastTransitionTime }],
    ledger: standing.ledger,
  };
}
