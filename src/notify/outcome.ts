import type { NotifierLedger, OutboxEvent } from '../api/notifier.js';
import { backoff } from '../kube/timing.js';
import { TROUBLES } from './review.js';
import type { Timing } from './timing.js';

/** Why a request was not taken. The message holds nothing of the URL, the keys or the answer's body. */
export interface Refusal {
  message: string;
  /** The same request may work later. */
  isPassing: boolean;
  retryAfterMs?: number | undefined;
}

/** How one attempt at the outbox ended. */
export interface Outcome {
  /** Epoch ms. */
  at: number;
  /** `Receiver.version`. */
  receiver: string;
  delivered: readonly OutboxEvent[];
  /** What ended the attempt, with the events that it left. */
  refused?: (Refusal & { events: readonly OutboxEvent[] }) | undefined;
}

/** The ledger after an attempt, and the events that are given up. `random` spreads the retries. */
export function afterAttempt(
  ledger: NotifierLedger,
  { at, receiver, delivered, refused }: Outcome,
  timing: Timing,
  random: number,
): { ledger: NotifierLedger; dropped: readonly OutboxEvent[] } {
  const isInARow = delivered.length === 0 && ledger.failure?.receiver === receiver;
  const attempts = (isInARow ? (ledger.failure?.attempts ?? 0) : 0) + 1;
  const isRetried = refused?.isPassing && attempts < timing.attempts;
  const dropped = refused && !isRetried ? refused.events : [];
  const done = new Set([...delivered, ...dropped].map(({ id }) => id));
  const outbox = ledger.outbox?.filter(({ id }) => !done.has(id));
  const told = new Set(delivered.filter(({ type }) => TROUBLES.includes(type)).map(({ key }) => key));
  const missed = new Map(dropped.map((event) => [event.key, event]));
  for (const { key } of outbox ?? []) missed.delete(key);
  // A recovery took its entry with it.
  const known = new Set(ledger.entries?.map(({ key }) => key));
  const owed = [...missed.values()]
    .filter(({ key, type }) => type === 'Recovered' && !known.has(key))
    .map(({ key }) => ({ key, mark: 'Recovered', told: true }));
  const entries = owed.length > 0 ? [...(ledger.entries ?? []), ...owed] : ledger.entries;
  const pause = Math.max(
    backoff(attempts, timing.firstRetry, timing.maxRetry, random),
    Math.min(refused?.retryAfterMs ?? 0, timing.maxRetryAfter),
  );
  return {
    dropped,
    ledger: {
      ...ledger,
      entries: entries?.map((entry) => ({
        ...entry,
        ...(told.has(entry.key) && { told: true }),
        ...(missed.has(entry.key) && { missed: missed.get(entry.key)?.id }),
      })),
      outbox: outbox?.length ? outbox : undefined,
      failure: refused && {
        receiver,
        message: refused.message,
        attempts: isRetried ? attempts : 0,
        retryAt: isRetried ? new Date(at + pause).toISOString() : undefined,
      },
    },
  };
}
