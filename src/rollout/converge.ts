import { installBatches } from '../helm/order.js';
import { isCrd, isKind, type KubeObject } from '../kube/objects.js';
import { backoff, sleep } from '../kube/timing.js';
import { applyObject, foldManagers } from '../objects/apply.js';
import { leavingScale } from '../objects/autoscaling.js';
import { deleteThroughGate, type Permit } from '../objects/gate.js';
import { type Address, isServed, type Placed, readLive } from '../objects/identity.js';
import { type Rejection, refusal, rejection, rejectionFrom, summarize } from '../objects/rejections.js';
import type { RolloutContext } from './context.js';
import { verdictOf } from './readiness.js';
import { faultOfReplacement, type Step, unknownKind } from './survey.js';
import { allSettled, waitUntilEstablished, waitUntilGone } from './waits.js';

/** Discovery lags a moment behind a CRD that has just been established. */
const DISCOVERY_LAG_MS = 10_000;

/** The object with its kind's address, which a CRD of this revision may only just have brought. */
export async function whenServed(context: RolloutContext, placed: Placed): Promise<Placed & Address> {
  const deadline = Date.now() + Math.min(DISCOVERY_LAG_MS, context.settings.timeoutMs);
  for (let tries = 1; !isServed(placed); tries++) {
    const resource = await context.cluster.discovery.find(placed.ref);
    if (resource) return { ...placed, resource };
    if (Date.now() > deadline) throw refusal([unknownKind(context, placed)]);
    await sleep(backoff(tries, 50, 1000), context.signal);
  }
  return placed;
}

async function removeToRecreate(context: RolloutContext, placed: Placed & Address, permit: Permit): Promise<void> {
  const judgement = await deleteThroughGate(context, placed, permit);
  if (judgement.verdict === 'allowed') return waitUntilGone(context, [{ ...placed, uid: judgement.live.metadata.uid }]);
  if (judgement.verdict === 'gone') return;
  const why = {
    kept: 'it is marked keep',
    protected: 'it is protected and no approved plan covers it',
    foreign: "it is not this release's",
  };
  throw refusal([
    rejection(placed.ref, 'ImmutableField', `it would have to be recreated, but ${why[judgement.verdict]}`),
  ]);
}

async function applyStep(context: RolloutContext, step: Step, siblings: KubeObject[], permit: Permit): Promise<void> {
  const placed = await whenServed(context, step.placed);
  // What the survey could not read, or may have changed in the meantime by itself.
  const live = isServed(step.placed) && !step.live?.spec ? step.live : await readLive(context, placed);
  // A Job may end and be cleaned up before a new watch has begun, and its outcome would be lost.
  if (isKind(placed.ref, 'Job.batch')) await context.tracker.add(context, placed).subscription.started();
  const write = async (current: KubeObject | undefined): Promise<void> => {
    if (current) await foldManagers(context, placed, current);
    const object = await leavingScale(context, placed.object, current, siblings);
    context.tracker.applied(context, placed, await applyObject(context, placed, object, { warn: context.warn }));
  };
  // Applying does nothing for a Job that has failed, or for an object on its way out.
  const spent =
    live &&
    (live.metadata.deletionTimestamp || (isKind(live, 'Job.batch', 'Pod') && verdictOf(live).state === 'failed'));
  if (!spent) {
    try {
      return await write(live);
    } catch (error) {
      if (!context.settings.force || rejectionFrom(placed.ref, error).reason !== 'ImmutableField') throw error;
      const fault = await faultOfReplacement(context, placed);
      if (fault) throw refusal([fault]);
    }
  }
  if (live?.metadata.deletionTimestamp) await waitUntilGone(context, [{ ...placed, uid: live.metadata.uid }]);
  else await removeToRecreate(context, placed, permit);
  await write(undefined);
}

/** Runs `attempt` until no webhook is out of reach, since a chart may bring the backend of its own webhook. */
export async function despiteWebhooks(context: RolloutContext, attempt: () => Promise<Rejection[]>): Promise<void> {
  const deadline = Date.now() + context.settings.timeoutMs;
  for (let round = 1; ; round++) {
    const problems = await attempt();
    if (problems.length === 0) return;
    if (Date.now() >= deadline || problems.some((problem) => problem.reason !== 'WebhookUnavailable'))
      throw refusal(problems);
    context.report({ message: `Waiting for a webhook. ${summarize(problems)}`, problems });
    await sleep(Math.min(backoff(round, 250, 5000), deadline - Date.now()), context.signal);
  }
}

/** Applies kind by kind, in Helm's order. A refusal stops it before the next kind. */
export async function applySteps(context: RolloutContext, steps: readonly Step[], permit: Permit): Promise<void> {
  const siblings = steps.map((step) => step.placed.object);
  const left = new Set(steps.filter((step) => step.action !== 'none'));
  await despiteWebhooks(context, async () => {
    const rejections: Rejection[] = [];
    for (const batch of installBatches([...left], (step) => step.placed.ref.kind)) {
      context.signal.throwIfAborted();
      const attempt = async (step: Step): Promise<Rejection[]> => {
        try {
          await applyStep(context, step, siblings, permit);
          left.delete(step);
          return [];
        } catch (error) {
          return [rejectionFrom(step.placed.ref, error)];
        }
      };
      rejections.push(...(await allSettled(batch.map(attempt))).flat());
      if (rejections.some((each) => each.reason !== 'WebhookUnavailable')) break;
      const crds = batch.filter((step) => isCrd(step.placed.ref) && !left.has(step));
      await waitUntilEstablished(context, crds.map((step) => step.placed).filter(isServed));
    }
    return rejections;
  });
}
