import type { KubeObject } from '../../kube/objects.js';
import { backoff, sleep } from '../../kube/timing.js';
import { summarize } from '../../objects/problems.js';
import { failureFrom } from '../../objects/rejections.js';
import { awaitsOwnWebhook, fixesFor, type RejectedObject, type RevisionEffects } from '../../plan/forecast.js';
import type { RolloutContext } from '../context.js';
import { LAG_MS } from './write.js';

/** How long a refusal is worth trying again. A chart may bring the backend of its own webhook. */
export function patienceFor(refused: RejectedObject, outlook: RevisionEffects | undefined): number {
  const isWebhook =
    refused.rejection.reason === 'WebhookUnavailable' || (outlook && awaitsOwnWebhook(refused, outlook));
  if (isWebhook) return Number.POSITIVE_INFINITY;
  return outlook && fixesFor(refused, outlook).length > 0 ? LAG_MS : 0;
}

/** Runs `attempt` until nothing is refused, for as long as every refusal may yet end. */
export async function untilAccepted(
  context: RolloutContext,
  attempt: () => Promise<RejectedObject[]>,
  outlook?: RevisionEffects,
): Promise<void> {
  const deadline = Date.now() + context.settings.timeoutMs;
  const since = new Map<KubeObject, number>();
  for (let round = 1; ; round++) {
    const refusals = await attempt();
    if (refusals.length === 0) return;
    const now = Date.now();
    const problems = refusals.map((refused) => refused.rejection);
    const isFinal = (refused: RejectedObject): boolean =>
      now >= (since.get(refused.object) ?? now) + patienceFor(refused, outlook);
    if (now >= deadline || refusals.some(isFinal)) throw failureFrom(problems);
    for (const { object } of refusals) since.set(object, since.get(object) ?? now);
    const awaited = problems[0]?.reason === 'WebhookUnavailable' ? 'a webhook' : 'its other changes to take effect';
    context.report({ message: `Waiting for ${awaited}. ${summarize(problems)}`, problems });
    await sleep(Math.min(backoff(round, 250, 5000), deadline - now), context.signal);
  }
}
