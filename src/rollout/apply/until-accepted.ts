import type { KubeObject } from '../../kube/objects.js';
import { backoff, sleep } from '../../kube/timing.js';
import { summarize } from '../../objects/problems.js';
import { failureFrom } from '../../objects/rejections.js';
import { awaitsOwnWebhook, type Forecast, fixesFor, type RejectedObject } from '../../plan/forecast/forecast.js';
import type { RolloutContext } from '../context.js';
import { LAG_MS } from './write.js';

/** How long a rejection is worth trying again. A chart may bring the backend of its own webhook. */
export function retryWindowMs(rejected: RejectedObject, forecast: Forecast | undefined): number {
  const isWebhook =
    rejected.rejection.reason === 'WebhookUnavailable' || (forecast && awaitsOwnWebhook(rejected, forecast));
  if (isWebhook) return Number.POSITIVE_INFINITY;
  return forecast && fixesFor(rejected, forecast).length > 0 ? LAG_MS : 0;
}

/** Runs `attempt` until nothing is rejected, for as long as every rejection may yet end. */
export async function untilAccepted(
  context: RolloutContext,
  attempt: () => Promise<RejectedObject[]>,
  forecast?: Forecast,
): Promise<void> {
  const deadline = Date.now() + context.settings.timeoutMs;
  const since = new Map<KubeObject, number>();
  for (let round = 1; ; round++) {
    const allRejected = await attempt();
    if (allRejected.length === 0) return;
    const now = Date.now();
    const problems = allRejected.map((rejected) => rejected.rejection);
    const isFinal = (rejected: RejectedObject): boolean =>
      now >= (since.get(rejected.object) ?? now) + retryWindowMs(rejected, forecast);
    if (now >= deadline || allRejected.some(isFinal)) throw failureFrom(problems);
    for (const { object } of allRejected) since.set(object, since.get(object) ?? now);
    const awaited = problems[0]?.reason === 'WebhookUnavailable' ? 'a webhook' : 'its other changes to take effect';
    context.report({ message: `Waiting for ${awaited}. ${summarize(problems)}`, problems });
    const pause = sleep(Math.min(backoff(round, 250, 5000), deadline - now), context.signal);
    await context.revisions.store.allowance.idle(pause, context.signal);
  }
}
