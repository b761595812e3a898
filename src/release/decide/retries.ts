import type { FailureReason } from '../../api/failure.js';
import { ANNOTATIONS } from '../../api/release.js';
import { failedOnReadiness, lastDeployed, type RecordInfo } from '../../helm/records/history.js';
import { trustedRender } from '../state/state.js';
import { blocked, type Decision, isTask, type Task } from './decision.js';
import { failureOf, matches, mayApply, ownNewest, wantsOtherThan } from './facts.js';
import { closedWindow, frozen, holdEnds } from './plans.js';
import type { Snapshot } from './snapshot.js';

/* The rules for what has failed. The time of the next retry is set in state/retries.ts. */

/** The task, unless it failed before and its back-off or its retry limit says otherwise. Deleting has no limit. */
export function whenDue(snapshot: Snapshot, task: Task, { limited } = { limited: !snapshot.deletion }): Decision {
  const { state, now } = snapshot;
  const failure = failureOf(snapshot, task.subject);
  if (!failure || (task.kind === 'rerun' && isReadyAtLast(snapshot, task.record))) return task;
  if (limited && isOutOfRetries(snapshot)) return giveUp(snapshot, failure.message);
  return state.nextRetryAt !== undefined && now < state.nextRetryAt
    ? { kind: 'backOff', until: state.nextRetryAt }
    : task;
}

export function undoFailedUpgrade(snapshot: Snapshot): Decision | undefined {
  const { settings, state, history } = snapshot;
  const newest = ownNewest(snapshot);
  const { failure } = state.ledger;
  if (settings.onFailure !== 'Rollback' || newest?.status !== 'failed' || !failure) return undefined;
  const subject = failure.inputs;
  if (wantsOtherThan(snapshot, subject) && !snapshot.wanted.blockedBy) return undefined;
  if (newest.marks.undoes === subject) {
    // The rollback itself failed. While attempts remain the upgrade is tried; after them, the rollback.
    return isOutOfRetries(snapshot) || isReadyAtLast(snapshot, newest)
      ? whenDue(snapshot, { kind: 'rerun', subject, record: newest }, { limited: false })
      : undefined;
  }
  const record = lastDeployed(history);
  if (failure.revision !== newest.revision || !record || !mayApply(snapshot, record)) return undefined;
  // Whatever its labels say, it is not what ran before the upgrade.
  if (trustedRender(state, record.revision)?.later === 'deployed') return undefined;
  return { kind: 'restore', subject, record, cause: 'failure' };
}

/** In place, so that history stays readable. After an automatic rollback, the failed render goes into a new revision. */
export function retryFailedRevision(snapshot: Snapshot): Decision | undefined {
  const { history, state } = snapshot;
  const newest = ownNewest(snapshot);
  const record = newest?.marks.undoes
    ? history.find(({ revision }) => revision === state.ledger.failure?.revision)
    : newest;
  const subject = record?.marks.inputs;
  if (record?.status !== 'failed' || !subject || !mayApply(snapshot, record)) return undefined;
  if (!matches(snapshot, record) || state.plan) return undefined;
  const retry = whenDue(
    snapshot,
    record === newest ? { kind: 'rerun', subject, record } : { kind: 'restore', subject, record, cause: 'retry' },
  );
  if (!isTask(retry) || (record === newest && isReadyAtLast(snapshot, record))) return retry;
  const until = holdEnds(snapshot);
  const [freeze, cause] = [frozen(snapshot), failureOf(snapshot, subject)];
  // What failed stays the headline, since its objects may be half applied.
  if (freeze && cause && record === newest)
    return blocked(cause.reason as FailureReason, `${cause.message}. It is not retried. ${freeze.message}`, { until });
  const held =
    freeze ?? (record !== newest && !trustedRender(state, record.revision)?.approved && closedWindow(snapshot));
  return held ? { kind: 'blocked', failure: held, until } : retry;
}

function giveUp(snapshot: Snapshot, cause: string): Decision {
  const { failures } = snapshot.state;
  const newest = ownNewest(snapshot);
  const rolledBack =
    newest?.marks.undoes && newest.status === 'deployed'
      ? `Revision ${newest.revision} is running, a rollback to revision ${newest.marks.restores}. `
      : '';
  return blocked(
    'RetryLimitReached',
    `Gave up after ${failures} ${failures === 1 ? 'attempt' : 'attempts'}; change the chart or its values, or set ${ANNOTATIONS.reconcile}, to try again. ${rolledBack}${cause}`,
  );
}

/** Such a revision goes on at once, whatever its back-off and its retry limit. */
function isReadyAtLast({ health, state }: Snapshot, record: RecordInfo): boolean {
  // A later attempt that could not even reopen the record names no object, and must back off.
  return failedOnReadiness(record) && state.problems.length > 0 && health?.length === 0;
}

function isOutOfRetries({ state, settings }: Snapshot): boolean {
  return state.failures > settings.retryLimit;
}
