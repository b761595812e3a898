import type { FailureReason } from '../../api/failure.js';
import { ANNOTATIONS } from '../../api/release.js';
import type { Ledger } from '../../api/status.js';
import {
  currentLife,
  failedOnReadiness,
  isPending,
  lastDeployed,
  type RecordInfo,
} from '../../helm/records/history.js';
import type { Decision, Task } from './decision.js';
import { closedWindow, driftKey, planKey, whyPlanWaits } from './plans.js';
import type { Snapshot } from './snapshot.js';

type Rule = (snapshot: Snapshot) => Decision | undefined;

/** The product's behaviour. The first rule that gives a decision wins, and if none does, the inputs are rolled out. */
const RULES: Rule[] = [
  leaveOrUninstallWhenDeleted,
  restWhenSuspended,
  waitForAccess,
  refuseAnothersRelease,
  waitOutAnothersOperation,
  adoptWithConsent,
  trustWhenStatusIsNew,
  rollBackOnRequest,
  resumePendingRevision,
  undoFailedUpgrade,
  keepDeployedRevision,
  waitForInputs,
  retryFailedRevision,
];

/** Beside these nothing is being written, so drift may be corrected. */
const IDLE: Decision['kind'][] = ['settled', 'blocked', 'planWaits', 'backOff', 'fetching'];

/** What to do about a release now. Pure: the same snapshot always gives the same decision. */
export function decide(snapshot: Snapshot): Decision {
  let decision: Decision | undefined;
  for (const rule of RULES) decision ??= rule(snapshot);
  decision ??= rollOutNewInputs(snapshot);
  return (IDLE.includes(decision.kind) && correctDrift(snapshot)) || decision;
}

function leaveOrUninstallWhenDeleted(snapshot: Snapshot): Decision | undefined {
  const { deletion, settings, ownership, inaccessible, state } = snapshot;
  if (!deletion) return undefined;
  if (settings.suspend || settings.deletionPolicy === 'Orphan' || deletion.crdIsGoing) return { kind: 'leave' };
  // The rights to uninstall vanish with the namespace, which must not hang on them.
  if (deletion.namespaceIsGoing && (inaccessible || failureOf(snapshot, 'uninstall'))) return { kind: 'leave' };
  if (inaccessible && state.ledger.renders?.length) {
    return blocked(
      inaccessible.reason,
      `${inaccessible.message}. To leave the release in place instead, set deletionPolicy to Orphan`,
    );
  }
  // The records go with the target namespace, while objects outside it stay and are still ours to delete.
  const leftObjects = ownership.kind === 'free' && state.ledger.outside;
  if (ownership.kind !== 'ours' && !leftObjects) return { kind: 'leave' };
  if (isStatusNew(snapshot)) return { kind: 'trust' };
  if (deletion.dependents.length > 0 && !deletion.namespaceIsGoing) {
    return blocked(
      'DependencyNotReady',
      `Waiting for the deletion of what depends on it: ${deletion.dependents.join(', ')}. Delete those, or remove this release from their dependsOn`,
    );
  }
  return whenDue(snapshot, { kind: 'uninstall', subject: 'uninstall' });
}

function restWhenSuspended(snapshot: Snapshot): Decision | undefined {
  if (!snapshot.settings.suspend || snapshot.state.ledger.hold) return undefined;
  const own = ownNewest(snapshot);
  // A pending revision would lock out the helm CLI, which is often why people suspend.
  if (own && isPending(own)) return { kind: 'close', record: own, why: 'the HelmRelease was suspended' };
  const newest = snapshot.ownership.kind === 'ours' ? currentLife(snapshot.history).at(-1) : undefined;
  const asDeployed = newest?.status === 'deployed' && (matches(snapshot, newest) || hasWantedSpec(snapshot, newest));
  return { kind: 'suspended', asDeployed };
}

function waitForAccess({ invalid, inaccessible }: Snapshot): Decision | undefined {
  const failure = invalid ?? inaccessible;
  return failure && { kind: 'blocked', failure };
}

function refuseAnothersRelease({ ownership, requests, settings }: Snapshot): Decision | undefined {
  const release = `The release ${settings.targetNamespace}/${settings.releaseName}`;
  if (ownership.kind === 'taken') {
    return blocked(
      'OwnedByAnother',
      `${release} is owned by ${ownership.by}. Choose another releaseName, or delete that resource with deletionPolicy: Orphan and adopt`,
    );
  }
  if (ownership.kind !== 'unowned' || requests.adopt) return undefined;
  return blocked(
    'ReleaseExists',
    `${release} already exists and is left untouched. To take it over, annotate with ${ANNOTATIONS.adopt}: "true"`,
  );
}

function waitOutAnothersOperation(snapshot: Snapshot): Decision | undefined {
  const { now, settings, elsewhere } = snapshot;
  const newest = elsewhere.at(-1) ?? currentLife(snapshot.history).at(-1);
  const ours = newest === ownNewest(snapshot) || (snapshot.ownership.kind === 'ours' && isStatusNew(snapshot));
  if (!newest || !(newest.status === 'uninstalling' || (isPending(newest) && !ours))) return undefined;
  const until = newest.changedAt + settings.timeoutMs;
  if (now >= until)
    return elsewhere.length > 0
      ? undefined
      : { kind: 'close', record: newest, why: `it was still ${newest.status} after the timeout` };
  const message = `Revision ${newest.revision} is ${newest.status} by someone else. It is closed as failed if it still is at ${new Date(until).toISOString()}`;
  return { kind: 'blocked', failure: { reason: 'ReleaseLocked', message }, until };
}

/** Only once the inputs are whole, so that deleting a resource that never worked cannot uninstall anything. */
function adoptWithConsent(snapshot: Snapshot): Decision | undefined {
  const { ownership, elsewhere, requests, wanted } = snapshot;
  if (ownership.kind !== 'unowned' && elsewhere.length === 0) return undefined;
  const unready = waitForInputs(snapshot);
  if (unready || !wanted.inputs) return unready ?? waitForChart(snapshot);
  if (elsewhere.length > 0 && requests.adoptFrom) return { kind: 'moveRecords', from: requests.adoptFrom };
  return whenDue(snapshot, { kind: 'adopt', subject: wanted.inputs.digest, inputs: wanted.inputs });
}

/** Stored content is applied only if status lists it. A resource that is created afresh lists what it finds. */
function trustWhenStatusIsNew(snapshot: Snapshot): Decision | undefined {
  return snapshot.ownership.kind === 'ours' && isStatusNew(snapshot) ? { kind: 'trust' } : undefined;
}

function rollBackOnRequest(snapshot: Snapshot): Decision | undefined {
  const { state, requests, history, trusted } = snapshot;
  const { hold } = state.ledger;
  if (!hold) return undefined;
  const subject = `rollback-to-${requests.rollbackTo}`;
  const newest = ownNewest(snapshot);
  if (newest && newest.revision > hold.after && newest.marks.restores === requests.rollbackTo) {
    if (newest.status !== 'deployed') return whenDue(snapshot, { kind: 'rerun', subject, record: newest });
    return blocked(
      'HeldAtRevision',
      `Rolled back to revision ${requests.rollbackTo}, and held there until the spec changes or ${ANNOTATIONS.rollbackTo} is removed`,
    );
  }
  const record = history.find(({ revision }) => String(revision) === requests.rollbackTo);
  if (!record) {
    const revisions = history.map(({ revision }) => revision).join(', ') || 'none';
    return blocked('InvalidSpec', `${ANNOTATIONS.rollbackTo} names no stored revision; those are: ${revisions}`);
  }
  if (!trusted.has(record.revision)) {
    return blocked(
      'NotAllowed',
      `Revision ${record.revision} is not as Windvane wrote or adopted it, so it is not applied; remove ${ANNOTATIONS.rollbackTo}`,
    );
  }
  return whenDue(snapshot, { kind: 'restore', subject, record, cause: 'requested' });
}

/** It needs no source and no dependency: the record holds all that is to be done. */
function resumePendingRevision(snapshot: Snapshot): Decision | undefined {
  const record = ownNewest(snapshot);
  const subject = record?.marks.undoes ?? record?.marks.inputs;
  if (!record || !subject || !isPending(record) || (snapshot.wanted.inputs?.digest ?? subject) !== subject)
    return undefined;
  return whenDue(snapshot, { kind: 'rerun', subject, record }, { limited: false });
}

function undoFailedUpgrade(snapshot: Snapshot): Decision | undefined {
  const { settings, state, history, trusted } = snapshot;
  const newest = ownNewest(snapshot);
  const { failure } = state.ledger;
  if (settings.onFailure !== 'Rollback' || newest?.status !== 'failed' || !failure) return undefined;
  if ((snapshot.wanted.inputs?.digest ?? failure.inputs) !== failure.inputs) return undefined;
  const subject = failure.inputs;
  if (newest.marks.undoes === subject) {
    // The rollback itself failed. While attempts remain the upgrade is tried; after them, the rollback.
    return isOutOfRetries(snapshot) || isReadyAtLast(snapshot, newest)
      ? whenDue(snapshot, { kind: 'rerun', subject, record: newest }, { limited: false })
      : undefined;
  }
  const record = lastDeployed(history);
  if (failure.revision !== newest.revision || !record || !trusted.has(record.revision)) return undefined;
  return { kind: 'restore', subject, record, cause: 'failure' };
}

function keepDeployedRevision(snapshot: Snapshot): Decision | undefined {
  const { spec, inputs } = snapshot.wanted;
  const record = ownNewest(snapshot);
  if (record?.status !== 'deployed' || !matches(snapshot, record)) return undefined;
  return inputs && spec && record.marks.spec !== spec ? { kind: 'relabel', record, spec } : { kind: 'settled' };
}

function waitForInputs({ wanted: { failure, blockedBy, changingUntil } }: Snapshot): Decision | undefined {
  if (blockedBy && failure?.reason !== 'DependencyCycle') return blocked('DependencyNotReady', blockedBy);
  if (failure) return { kind: 'blocked', failure };
  return changingUntil === undefined ? undefined : { kind: 'quietPeriod', until: changingUntil };
}

/** In place, so that history stays readable. After an automatic rollback, the failed render goes into a new revision. */
function retryFailedRevision(snapshot: Snapshot): Decision | undefined {
  const { history, trusted, state, window } = snapshot;
  const newest = ownNewest(snapshot);
  const record = newest?.marks.undoes
    ? history.find(({ revision }) => revision === state.ledger.failure?.revision)
    : newest;
  const subject = record?.marks.inputs;
  if (
    record?.status !== 'failed' ||
    !subject ||
    !trusted.has(record.revision) ||
    !matches(snapshot, record) ||
    state.plan
  )
    return undefined;
  if (record === newest) return whenDue(snapshot, { kind: 'rerun', subject, record });
  const retry = whenDue(snapshot, { kind: 'restore', subject, record, cause: 'retry' });
  const approved = state.ledger.renders?.some((render) => render.revision === record.revision && render.approved);
  const closed = retry.kind === 'restore' && !approved && closedWindow(snapshot);
  return closed && !window.open ? { kind: 'blocked', failure: closed, until: window.opensAt } : retry;
}

function rollOutNewInputs(snapshot: Snapshot): Decision {
  const { state, window, generation } = snapshot;
  const { inputs } = snapshot.wanted;
  if (!inputs) return waitForChart(snapshot);
  const { heldPlan } = state.ledger;
  const current =
    heldPlan?.key === planKey(snapshot, inputs.digest) &&
    heldPlan.generation === generation &&
    heldPlan.drift === driftKey(snapshot);
  const failure = current && state.plan && whyPlanWaits(snapshot, state.plan);
  if (!failure) return whenDue(snapshot, { kind: 'rollOut', subject: inputs.digest, inputs });
  const newest = ownNewest(snapshot);
  const updateOnly = newest?.status === 'deployed' && hasWantedSpec(snapshot, newest);
  return { kind: 'planWaits', failure, updateOnly, until: window.open ? undefined : window.opensAt };
}

function waitForChart({ wanted: { source } }: Snapshot): Decision {
  return source?.failure ? { kind: 'blocked', failure: source.failure } : { kind: 'fetching' };
}

function correctDrift(snapshot: Snapshot): Decision | undefined {
  const { settings, deletion } = snapshot;
  const record = ownNewest(snapshot);
  const drifts = snapshot.drift?.filter((drift) => !drift.whyUncorrected) ?? [];
  const wanted = settings.driftMode === 'Correct' && !settings.suspend && !deletion;
  return wanted && record?.status === 'deployed' && drifts.length > 0
    ? { kind: 'correctDrift', record, drifts }
    : undefined;
}

/** As after a restore from backup: the records may name this resource, but its status lists none of them yet. */
function isStatusNew({ state }: Snapshot): boolean {
  return !state.ledger.renders;
}

/** The newest revision, if Windvane wrote or adopted it and it is still as it was. */
function ownNewest({ history, ownership, trusted }: Snapshot): RecordInfo | undefined {
  const newest = currentLife(history).at(-1);
  return ownership.kind === 'ours' && newest?.marks.revision && trusted.has(newest.revision) ? newest : undefined;
}

/** Whether a record has the wanted inputs. While the source is down and the spec unchanged, the recorded chart stands. */
function matches(snapshot: Snapshot, record: RecordInfo): boolean {
  const { inputs, failure } = snapshot.wanted;
  return !failure && (inputs ? record.marks.inputs === inputs.digest : hasWantedSpec(snapshot, record));
}

function hasWantedSpec({ wanted: { spec } }: Snapshot, { marks }: RecordInfo): boolean {
  return spec !== undefined && marks.spec === spec;
}

function failureOf({ state: { ledger } }: Snapshot, subject: string): Ledger['failure'] {
  return ledger.failure?.inputs === subject ? ledger.failure : undefined;
}

/** Such a revision goes on at once, whatever its back-off and its retry limit. */
function isReadyAtLast({ health, state }: Snapshot, record: RecordInfo): boolean {
  // A later attempt that could not even reopen the record names no object, and must back off.
  return failedOnReadiness(record) && state.problems.length > 0 && health?.length === 0;
}

function isOutOfRetries({ state, settings }: Snapshot): boolean {
  return state.failures > settings.retryLimit;
}

/** The task, unless it failed before and its back-off or its retry limit says otherwise. Deleting has no limit. */
function whenDue(snapshot: Snapshot, task: Task, { limited } = { limited: !snapshot.deletion }): Decision {
  const { state, now } = snapshot;
  const failure = failureOf(snapshot, task.subject);
  if (!failure || (task.kind === 'rerun' && isReadyAtLast(snapshot, task.record))) return task;
  if (limited && isOutOfRetries(snapshot)) {
    return blocked(
      'RetryLimitReached',
      `Gave up after ${state.failures} ${state.failures === 1 ? 'attempt' : 'attempts'}; change the chart or its values, or set ${ANNOTATIONS.reconcile}, to try again. ${failure.message}`,
    );
  }
  return state.nextRetryAt !== undefined && now < state.nextRetryAt
    ? { kind: 'backOff', until: state.nextRetryAt }
    : task;
}

function blocked(reason: FailureReason, message: string): Decision {
  return { kind: 'blocked', failure: { reason, message } };
}
