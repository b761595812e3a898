import { formatDuration } from '../../api/duration.js';
import { Failure, type Problem } from '../../api/failure.js';
import { hasNoUnrelatedProblem, mayNeedHook } from '../../health/diagnosis/needs-hook.js';
import { activePodsOf } from '../../health/pods.js';
import type { UnreadyObject } from '../../health/readiness/verdicts.js';
import type { Health } from '../../health/tracker.js';
import { allSettled, Bell } from '../../kube/timing.js';
import { summarize } from '../../objects/problems.js';
import type { RolloutContext } from '../context.js';
import { isNamespaceDeleted } from '../namespace.js';
import { soak } from './soak.js';
import { replaceStuckPods } from './stuck-pods.js';

/** A pod may be down before its workload says so. This is the pause before the next soak, unless there is news. */
const STATUS_LAG_MS = 1000;

function notReady(problems: Problem[], timeoutMs?: number): Failure {
  const lead = timeoutMs === undefined ? '' : `Not ready after ${formatDuration(timeoutMs)}. `;
  return new Failure('NotReady', lead + summarize(problems), { problems });
}

/** Tells whether waiting for a blocker is useless. A progress deadline that was missed before `first` does not count. */
function hopelessAfter(first: Health): (blocker: UnreadyObject) => boolean {
  const old = new Map(first.blockers.map(({ id, verdict }) => [id, verdict.missedDeadline]));
  return ({ id, verdict: { state, missedDeadline } }) =>
    state === 'failed' || (missedDeadline !== undefined && missedDeadline !== old.get(id));
}

async function needsHooks(context: RolloutContext, health: Health): Promise<boolean> {
  if (health.blockers.length === 0 || !hasNoUnrelatedProblem(health)) return false;
  const pods = await allSettled(health.blockers.map(async (blocker) => (await activePodsOf(context, blocker)) ?? []));
  return mayNeedHook(health, pods);
}

/**
 * Gives `ready` when every followed object is ready and has soaked. A soak that has begun may outlast the timeout. It
 * keeps nothing but its subscriptions.
 *
 * With `yieldToHooks` it gives `needsHooks` once all that blocks is what a post hook may fix, and has been for half the
 * timeout or would now fail the wait. The caller then runs those hooks and waits again.
 */
export async function waitUntilReady(
  context: RolloutContext,
  { yieldToHooks = false } = {},
): Promise<'ready' | 'needsHooks'> {
  const { tracker, settings, signal } = context;
  context.revisions.store.allowance.giveBack();
  const deadline = Date.now() + settings.timeoutMs;
  const bell = new Bell();
  const stopListening = tracker.listen(bell.ring);
  let isHopeless: ((blocker: UnreadyObject) => boolean) | undefined;
  let yieldAt: number | undefined;
  try {
    for (;;) {
      let health = await tracker.health(context);
      isHopeless ??= hopelessAfter(health);
      if (health.blockers.length === 0) {
        const problems = await soak(context, bell);
        if (problems.length === 0) return 'ready';
        if (Date.now() >= deadline) throw notReady(problems, settings.timeoutMs);
        context.report({ message: `Waiting for ${summarize(problems)}`, problems });
        await bell.wait(STATUS_LAG_MS, signal);
        continue;
      }
      const isLosingObjects = health.blockers.some(({ verdict }) =>
        ['Missing', 'Terminating'].includes(verdict.reason),
      );
      const hopeless = health.blockers.some(isHopeless) || (isLosingObjects && (await isNamespaceDeleted(context)));
      const isOver = hopeless || Date.now() >= deadline;
      yieldAt =
        yieldToHooks && hasNoUnrelatedProblem(health) ? (yieldAt ?? Date.now() + settings.timeoutMs / 2) : undefined;
      const mayYield = yieldAt !== undefined && (isOver || Date.now() >= yieldAt);
      if (isOver || mayYield) health = await tracker.diagnose(context);
      const { blockers, problems } = health;
      if (blockers.length === 0) continue;
      await replaceStuckPods(context, blockers, problems);
      if (mayYield && (await needsHooks(context, health))) return 'needsHooks';
      if (isOver) throw notReady(problems, hopeless ? undefined : settings.timeoutMs);
      context.report({ message: `Waiting for ${summarize(problems)}`, problems });
      await bell.wait(Math.min(deadline, mayYield ? deadline : (yieldAt ?? deadline)) - Date.now(), signal);
    }
  } finally {
    stopListening();
  }
}
