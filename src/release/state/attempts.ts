import { Failure } from '../../api/failure.js';
import { currentLife, type History } from '../../helm/records/history.js';
import { hasCode } from '../../kube/errors.js';
import { backoff } from '../../kube/timing.js';
import type { Task } from '../decide/decision.js';
import type { ReleaseState, Snapshot } from '../decide/snapshot.js';
import { clearFailure } from './state.js';

/** The release's own failure in an error, or undefined if the cluster is at failure and the attempt does not count. */
export function failureIn(error: unknown): Failure | undefined {
  if (error instanceof Failure) return error.reason === 'ClusterUnavailable' ? undefined : error;
  if (hasCode(error, 404) && /^namespaces ".*" not found/.test(error.message)) {
    return new Failure('Rejected', `${error.message}; create it, or set spec.createNamespace`);
  }
  return hasCode(error, 400, 403, 413, 422) ? new Failure('Rejected', error.message) : undefined;
}

/** Whether the task is an automatic rollback, which belongs to the failure that it undoes. */
export function isUndo(task: Task): boolean {
  return task.kind === 'restore'
    ? task.cause === 'failure'
    : task.kind === 'rerun' && task.record.marks.undoes !== undefined;
}

export function noteStart(state: ReleaseState, task: Task): void {
  if (state.ledger.failure?.inputs !== task.subject) clearFailure(state);
  if (!isUndo(task)) state.nextRetryAt = undefined;
}

/** Counts a failed attempt and sets the time of the next. `history` is as the attempt left it. */
export function noteFailure(
  state: ReleaseState,
  task: Task,
  failure: Failure,
  { settings }: Snapshot,
  history: History,
): void {
  const earlier = state.ledger.failure;
  const { reason, message } = failure;
  if (isUndo(task) && earlier) {
    const cause = earlier.message.replace(/ The rollback failed too: .*/s, '');
    state.ledger.failure = { ...earlier, message: `${cause} The rollback failed too: ${message}` };
  } else {
    const newest = currentLife(history).at(-1);
    const written = newest?.marks.inputs === task.subject && newest.status === 'failed';
    state.failures++;
    state.ledger.failure = {
      inputs: task.subject,
      reason,
      message,
      revision: written ? newest.revision : earlier?.revision,
    };
  }
  const pause = Math.max(
    backoff(state.failures, settings.initialDelayMs, settings.maxDelayMs),
    failure.retryAfterMs ?? 0,
  );
  state.nextRetryAt = Date.now() + pause;
  state.problems = failure.problems;
}

/** A rollback that has worked leaves the failure standing, and the back-off starts when it ends. */
export function noteSuccess(state: ReleaseState, task: Task, { settings }: Snapshot): void {
  if (!isUndo(task)) clearFailure(state);
  else if (state.ledger.failure)
    state.nextRetryAt = Date.now() + backoff(state.failures, settings.initialDelayMs, settings.maxDelayMs);
}
