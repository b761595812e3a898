import { formatDuration } from '../../api/duration.js';
import type { Problem } from '../../api/failure.js';
import { stringAt } from '../../api/json.js';
import { Diagnosis } from '../../health/diagnosis/diagnosis.js';
import { neverStarted } from '../../health/diagnosis/pod-problems.js';
import { jobState } from '../../health/readiness/verdicts.js';
import { conditionOf, type KubeObject } from '../../kube/objects.js';
import { Bell } from '../../kube/timing.js';
import { Watch } from '../../kube/watch.js';
import type { Address } from '../../objects/identity.js';
import { summarize } from '../../objects/problems.js';
import type { RolloutContext } from '../context.js';

interface JobEnd {
  /** `running` means that the time ran out. */
  state: ReturnType<typeof jobState> | 'vanished';
  problems: Problem[];
}

function outcomeOf(job: KubeObject): Pick<JobEnd, 'state'> & Record<'uid' | 'cause', string | undefined> {
  return { uid: job.metadata.uid, state: jobState(job), cause: stringAt(conditionOf(job, 'Failed'), 'message') };
}

/**
 * Waits for a hook's Job or Pod to end. Its own watch starts from the version in hand, so the outcome is seen even if
 * the object is cleaned up at once. New inputs end the wait only if the Job has not been able to start.
 */
export async function waitForJob(
  context: RolloutContext,
  address: Address,
  live: KubeObject,
  title: string,
): Promise<JobEnd> {
  const { timeoutMs } = context.settings;
  context.revisions.store.allowance.giveBack();
  const deadline = Date.now() + timeoutMs;
  const bell = new Bell();
  let { state, cause } = outcomeOf(live);
  const watch = new Watch(context.client, {
    resource: address.resource,
    namespace: address.ref.namespace,
    query: { fieldSelector: `metadata.name=${address.ref.name}` },
    after: live,
    keep: outcomeOf,
    onChange: (_, now, last) => {
      const exists = now?.uid === live.metadata.uid;
      const seen = exists ? now : last;
      if (state !== 'running' || !seen) return;
      state = seen.state === 'running' && !exists ? 'vanished' : seen.state;
      cause = seen.cause;
      bell.ring();
    },
  });
  const diagnosis = new Diagnosis(bell.ring);
  const explain = (message: string): Problem[] =>
    diagnosis.explain(context, [{ ...address, verdict: { state: 'waiting', reason: 'NotReady', message } }]);
  context.signal.addEventListener('abort', bell.ring);
  try {
    while (state === 'running' && Date.now() < deadline) {
      const problems = explain('it has not finished');
      if (problems.every(neverStarted)) context.signal.throwIfAborted();
      context.report({ message: `Waiting for ${title}. ${summarize(problems)}`, problems });
      await bell.wait(deadline - Date.now(), context.shutdown);
    }
    if (state === 'succeeded') return { state, problems: [] };
    const ends = {
      running: `it did not finish within ${formatDuration(timeoutMs)}`,
      failed: cause ?? 'it failed',
      vanished: 'it was deleted before it finished',
    };
    const message = ends[state];
    explain(message);
    await diagnosis.diagnose();
    return { state, problems: explain(message) };
  } finally {
    context.signal.removeEventListener('abort', bell.ring);
    diagnosis.stop();
    watch.stop();
  }
}
