import { asksToReconcile } from '../../api/release.js';
import { currentLife, isPending, type RecordInfo } from '../../helm/records/history.js';
import type { Priority } from '../../operator/queue.js';
import type { Supervision } from '../../operator/reconciler.js';
import type { Decision, Task } from './decision.js';
import { failureOf, ownNewest, wantsOtherThan } from './facts.js';
import { holdEnds, waitingPlan } from './plans.js';
import { whenDue } from './retries.js';
import type { Snapshot } from './snapshot.js';

/* The rules for a revision that is under way. It is given up only for newer inputs that may start. */

export interface RunningTask {
  task: Task;
  /** What it was decided from. */
  snapshot: Snapshot;
  priority: Priority;
}

function subjectOf(record: RecordInfo | undefined): string | undefined {
  return record && isPending(record) ? (record.marks.undoes ?? record.marks.inputs) : undefined;
}

/** Undefined until they have been tried: only their plan tells whether they may start. */
function whyNewerInputsWait(snapshot: Snapshot): string | undefined {
  const { wanted, state } = snapshot;
  const failure =
    wanted.inputs && state.nextRetryAt !== undefined ? failureOf(snapshot, wanted.inputs.digest) : undefined;
  return wanted.blockedBy ?? (waitingPlan(snapshot) ?? failure)?.message ?? wanted.delayedBy;
}

/** It needs no source and no dependency: the record holds all that is to be done. */
export function resumePendingRevision(snapshot: Snapshot): Decision | undefined {
  const record = ownNewest(snapshot);
  const subject = subjectOf(record);
  if (!record || !subject) return undefined;
  if (!wantsOtherThan(snapshot, subject))
    return whenDue(snapshot, { kind: 'rerun', subject, record }, { limited: false });
  const why = whyNewerInputsWait(snapshot);
  return why === undefined ? undefined : { kind: 'rerun', subject, record, whyNewerInputsWait: why };
}

export function continueOrInterrupt(snapshot: Snapshot, { task, priority, snapshot: start }: RunningTask): Supervision {
  const { asked, state, requests, history, wanted } = snapshot;
  if (asked !== start.asked) return { kind: 'interrupt' };
  if (task.kind === 'uninstall' || state.ledger.hold) return { kind: 'continue' };
  const hasBegun = subjectOf(currentLife(history).at(-1)) === task.subject;
  // A user waits now, so work that has written nothing yet starts again, ahead in the line of renders.
  const isAwaited = asksToReconcile(requests, start.requests);
  if (isAwaited && priority === 'background' && !hasBegun) return { kind: 'interrupt' };
  if (wanted.changingUntil !== undefined) return { kind: 'continue', until: wanted.changingUntil };
  const inputs = task.kind === 'complete' ? (start.wanted.inputs?.digest ?? task.record.marks.inputs) : undefined;
  if (!wantsOtherThan(snapshot, inputs ?? task.subject)) return { kind: 'continue' };
  if (!hasBegun || whyNewerInputsWait(snapshot) === undefined) return { kind: 'interrupt' };
  return { kind: 'continue', until: holdEnds(snapshot) };
}
