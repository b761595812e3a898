import type { OutboxEvent } from '../../api/notifier.js';

/** How one type of receiver wants its events. */
export interface Format {
  /** Without it, one request has all events that wait. */
  eventsPerRequest?: number;
  body(events: readonly OutboxEvent[]): object;
  /** Whether an answer that looks like a refusal says that the receiver has the message already. */
  isDuplicate?(status: number, headers: Readonly<Record<string, unknown>>): boolean;
}
