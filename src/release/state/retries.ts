import type { Failure } from '../../api/failure.js';
import type { Settings } from '../../api/release.js';
import { currentLife, type History } from '../../helm/records/history.js';
import { backoff } from '../../kube/timing.js';
import { isUndo, type Task } from '../decide/decision.js';
import type { ReleaseState } from './state.js';

/* How the reducer counts the attempts at a task, and times the next one. */

/** The end of an attempt. */
export interface Attempt {
  task: Task;
  settings: Settings;
  /** As the attempt left it. */
  history: History;
  /** Undefined after a success. */
  failure: Failure | undefined;
  now: number;
  /** For the jitter: at least 0, and less than 1. */
  random: number;
}

export function withoutFailure(state: ReleaseState): ReleaseState {
  const ledger = { ...state.ledger, failure: undefined };
  return { ...state, ledger, failures: 0, nextRetryAt: undefined, problems: [] };
}

/** While a pending revision is finished, the failure of the newer inputs that could not replace it stands. */
function isAheadOfNewerInputs(task: Task): boolean {
  return task.kind === 'rerun' && task.whyNewerInputsWait !== undefined;
}

export function attemptStarted(state: ReleaseState, task: Task): ReleaseState {
  if (state.ledger.failure?.inputs !== task.subject) return isAheadOfNewerInputs(task) ? state : withoutFailure(state);
  return isUndo(task) ? state : { ...state, nextRetryAt: undefined };
}

/** `retry.initialDelay`, doubled for each failure up to `retry.maxDelay`, or longer if the other side asked for that. */
function nextRetryAt(failures: number, { settings, failure, now, random }: Attempt): number {
  const pause = backoff(failures, settings.initialDelayMs, settings.maxDelayMs, random);
  return now + Math.max(pause, failure?.retryAfterMs ?? 0);
}

/** An automatic rollback is no attempt of its own. The failure stands, and its back-off starts when the rollback ends. */
export function attemptEnded(state: ReleaseState, attempt: Attempt): ReleaseState {
  const { task, failure, history } = attempt;
  const earlier = state.ledger.failure?.inputs === task.subject ? state.ledger.failure : undefined;
  const undone = isUndo(task) ? earlier : undefined;
  if (!failure) {
    if (undone) return { ...state, nextRetryAt: nextRetryAt(state.failures, attempt) };
    return earlier ? withoutFailure(state) : state;
  }
  const { reason, message, problems } = failure;
  const newest = currentLife(history).at(-1);
  const isWritten = newest?.marks.inputs === task.subject && newest.status === 'failed';
  const cause = undone?.message.replace(/ The rollback failed too: .*/s, '');
  const latest = undone
    ? { ...undone, message: `${cause} The rollback failed too: ${message}` }
    : { inputs: task.subject, reason, message, revision: isWritten ? newest.revision : earlier?.revision };
  const failures = (earlier ? state.failures : 0) + (undone ? 0 : 1);
  const ledger = { ...state.ledger, failure: latest };
  return { ...state, ledger, failures, problems, nextRetryAt: nextRetryAt(failures, attempt) };
}
