import { formatDuration } from '../api/duration.js';
import { Failure } from '../api/failure.js';
import { Bell } from '../kube/timing.js';
import { summarize } from '../objects/rejections.js';
import type { RolloutContext } from './context.js';
import { replaceStuckPods } from './stuck-pods.js';

/** Resolves when every followed object is ready. It holds nothing but its subscriptions. */
export async function waitUntilReady(context: RolloutContext): Promise<void> {
  const { tracker, settings } = context;
  const deadline = Date.now() + settings.timeoutMs;
  const bell = new Bell();
  const stopListening = tracker.listen(bell.ring);
  try {
    for (;;) {
      const { blockers, problems } = await tracker.health(context);
      if (blockers.length === 0) return;
      await replaceStuckPods(context, blockers, problems);
      const failed = blockers.some((blocker) => blocker.verdict.state === 'failed');
      if (failed || Date.now() >= deadline) {
        const final = await tracker.diagnose(context);
        if (final.blockers.length === 0) return;
        await replaceStuckPods(context, final.blockers, final.problems);
        const lead = failed ? '' : `Not ready after ${formatDuration(settings.timeoutMs)}. `;
        throw new Failure('NotReady', lead + summarize(final.problems), { problems: final.problems });
      }
      context.report({ message: `Waiting for ${summarize(problems)}`, problems });
      await bell.wait(deadline - Date.now(), context.signal);
    }
  } finally {
    stopListening();
  }
}
