import type { NotifierSpec, OutboxEvent } from '../api/notifier.js';
import { linkedAbort } from '../kube/timing.js';
import { flux } from './formats/flux.js';
import type { Format } from './formats/format.js';
import { slack } from './formats/slack.js';
import { teams } from './formats/teams.js';
import { webhook } from './formats/webhook.js';
import type { Outcome } from './outcome.js';
import type { Receiver } from './receiver.js';
import type { Services } from './services.js';

const FORMATS: Record<NotifierSpec['type'], Format> = { Slack: slack, Teams: teams, Webhook: webhook, Flux: flux };

/** What has been delivered is stored after so many, which bounds what a crash repeats. */
const MAX_REQUESTS = 25;

/** One attempt at the outbox, in its order and up to the first refusal. Throws only if the signal or the lease ends. */
export async function deliver(
  { courier, clock, beforeWrite }: Services,
  { type, receiver, outbox }: { type: NotifierSpec['type']; receiver: Receiver; outbox: readonly OutboxEvent[] },
  stop: AbortSignal,
): Promise<Outcome> {
  const format = FORMATS[type];
  const size = format.eventsPerRequest ?? outbox.length;
  const { signal, release } = linkedAbort(stop, beforeWrite?.());
  const delivered: OutboxEvent[] = [];
  let refused: Outcome['refused'];
  try {
    while (!refused && delivered.length < Math.min(outbox.length, size * MAX_REQUESTS)) {
      const events = outbox.slice(delivered.length, delivered.length + size);
      const refusal = await courier.post(receiver, JSON.stringify(format.body(events)), format, signal);
      // A receiver that is down, or set up wrongly, is so for all events.
      if (refusal) refused = { ...refusal, events: outbox.slice(delivered.length) };
      else delivered.push(...events);
    }
  } finally {
    release();
  }
  return { at: clock.now(), receiver: receiver.version, delivered, refused };
}
