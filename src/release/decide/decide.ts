import type { FailureReason } from '../../api/failure.js';
import { ANNOTATIONS } from '../../api/release.js';
import { currentLife, isPending, type RecordInfo } from '../../helm/records/history.js';
import type { Supervision } from '../../operator/reconciler.js';
import { namespaceMetadataDigest } from '../../rollout/namespace-metadata.js';
import { blocked, type Decision, isTask } from './decision.js';
import { failureOf, hasWantedSpec, isStatusNew, matches, mayApply, ownNewest } from './facts.js';
import { waitForFlux } from './flux.js';
import {
  checkFoundRevision,
  foundDeployed,
  foundNewest,
  HOW_TO_CONSENT,
  listRecordsWhenStatusIsNew,
  refuseUnprovenValues,
} from './found.js';
import { leaveOrUninstallWhenDeleted, refuseAnothersRelease, takeOverFromPredecessor } from './ownership.js';
import { frozen, holdEnds, waitingPlan } from './plans.js';
import { completeRestoredRelease } from './restored.js';
import { retryFailedRevision, undoFailedUpgrade, whenDue } from './retries.js';
import { continueOrInterrupt, type RunningTask, resumePendingRevision } from './running.js';
import type { Snapshot } from './snapshot.js';

type Rule = (snapshot: Snapshot) => Decision | undefined;

/** The product's behaviour. The first rule that gives a decision wins, and if none does, the inputs are rolled out. */
const RULES: Rule[] = [
  leaveOrUninstallWhenDeleted,
  takeOverFromPredecessor,
  waitWhenSuspended,
  waitForAccess,
  refuseAnothersRelease,
  waitForFlux,
  waitOutAnothersOperation,
  afterDependencies(adoptWithConsent),
  listRecordsWhenStatusIsNew,
  rollBackOnRequest,
  resumePendingRevision,
  undoFailedUpgrade,
  afterDependencies(completeRestoredRelease),
  followNamespaceMetadata,
  keepDeployedRevision,
  waitForInputs,
  afterDependencies(checkFoundRevision),
  refuseUnprovenValues,
  afterDependencies(retryFailedRevision),
];

/** Decisions that write nothing, so drift can be corrected at the same time. */
const IDLE: Decision['kind'][] = ['settled', 'blocked', 'planWaits', 'backOff', 'fetching'];

/** What to do about a release now, or about its task that is running. Pure: one snapshot always gives one decision. */
export function decide(snapshot: Snapshot): Decision;
export function decide(snapshot: Snapshot, running: RunningTask): Supervision;
export function decide(snapshot: Snapshot, running?: RunningTask): Decision | Supervision {
  if (running) return continueOrInterrupt(snapshot, running);
  let decision: Decision | undefined;
  for (const rule of RULES) decision ??= rule(snapshot);
  decision ??= afterDependencies(rollOutNewInputs)(snapshot);
  return (IDLE.includes(decision.kind) && correctDrift(snapshot)) || decision;
}

/** The same rule, whose task starts only when no dependency is being reconciled. */
function afterDependencies<D extends Decision | undefined>(
  rule: (snapshot: Snapshot) => D,
): (snapshot: Snapshot) => D | Decision {
  return (snapshot) => {
    const [decision, { delayedBy }] = [rule(snapshot), snapshot.wanted];
    if (!delayedBy || !decision || !isTask(decision)) return decision;
    // A newer chart may turn out to be held, and the release then stays Ready.
    const newest = ownNewest(snapshot);
    const isBrief = newest?.status === 'deployed' && hasWantedSpec(snapshot, newest) && decision.kind === 'rollOut';
    return blocked('DependencyNotReady', delayedBy, isBrief ? { isBrief } : {});
  };
}

/** A rollback that is asked for is still made, but what someone has done since is left alone. */
function waitWhenSuspended(snapshot: Snapshot): Decision | undefined {
  const own = ownNewest(snapshot);
  const rollback = requestedRollback(snapshot);
  if (!snapshot.settings.suspend || (snapshot.state.ledger.hold && (!rollback || rollback === own))) return undefined;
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

function waitOutAnothersOperation(snapshot: Snapshot): Decision | undefined {
  const { now, settings, elsewhere } = snapshot;
  const newest = elsewhere.at(-1) ?? currentLife(snapshot.history).at(-1);
  const ours =
    newest === (ownNewest(snapshot) ?? foundNewest(snapshot)) ||
    (snapshot.ownership.kind === 'ours' && isStatusNew(snapshot));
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

/** The last revision that was made for the present hold. */
function requestedRollback({ state: { ledger }, requests, history }: Snapshot): RecordInfo | undefined {
  const after = ledger.hold?.after ?? Infinity;
  return history.findLast(({ revision, marks }) => revision > after && marks.restores === requests.rollbackTo);
}

function rollBackOnRequest(snapshot: Snapshot): Decision | undefined {
  const { state, requests, history, unproven } = snapshot;
  if (!state.ledger.hold) return undefined;
  const subject = `rollback-to-${requests.rollbackTo}`;
  const newest = ownNewest(snapshot) ?? foundDeployed(snapshot);
  if (newest && newest === requestedRollback(snapshot)) {
    if (newest.status !== 'deployed') return whenDue(snapshot, { kind: 'rerun', subject, record: newest });
    return blocked(
      'HeldAtRevision',
      `Rolled back to revision ${requests.rollbackTo}, and held there until the chart or values in the spec are edited, or ${ANNOTATIONS.rollbackTo} is removed. A change in what valuesFrom reads, or a newer chart at the source, does not end the hold`,
    );
  }
  const record = history.find(({ revision }) => String(revision) === requests.rollbackTo);
  if (!record) {
    const revisions = history.map(({ revision }) => revision).join(', ') || 'none';
    return blocked('InvalidSpec', `${ANNOTATIONS.rollbackTo} names no stored revision; those are: ${revisions}`);
  }
  if (!mayApply(snapshot, record)) {
    const consent = unproven.has(record.revision) ? `, or ${HOW_TO_CONSENT}` : '';
    return blocked(
      'NotAllowed',
      `Revision ${record.revision} is not as Windvane wrote or adopted it, so it is not applied; remove ${ANNOTATIONS.rollbackTo}${consent}`,
    );
  }
  // To go to a revision that never ran is an upgrade.
  const freeze = record.status !== 'deployed' && record.status !== 'superseded' && frozen(snapshot);
  if (freeze)
    return blocked('Frozen', `Revision ${record.revision} was never deployed. ${freeze.message}`, {
      until: holdEnds(snapshot),
    });
  return whenDue(snapshot, { kind: 'restore', subject, record, cause: 'requested' });
}

/** Before any upgrade, whose pods may need the new labels. */
function followNamespaceMetadata(snapshot: Snapshot): Decision | undefined {
  if (namespaceMetadataDigest(snapshot.settings) === snapshot.state.ledger.namespaceMetadata) return undefined;
  const failure = frozen(snapshot);
  return failure ? { kind: 'blocked', failure, until: holdEnds(snapshot) } : { kind: 'updateNamespace' };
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

function rollOutNewInputs(snapshot: Snapshot): Decision {
  const { state, requests } = snapshot;
  const { inputs } = snapshot.wanted;
  if (!inputs) return waitForChart(snapshot);
  const newest = ownNewest(snapshot) ?? foundDeployed(snapshot);
  const updateOnly = newest?.status === 'deployed' && hasWantedSpec(snapshot, newest) && !snapshot.lacksObjects;
  const failure = waitingPlan(snapshot);
  if (failure) return { kind: 'planWaits', failure, updateOnly, until: holdEnds(snapshot) };
  const next = whenDue(snapshot, { kind: 'rollOut', subject: inputs.digest, inputs });
  const cause = failureOf(snapshot, inputs.digest);
  const isApproved = state.plan !== undefined && state.plan.id === requests.approve;
  if (isTask(next) || !cause || !updateOnly || !inputs.unchosen || isApproved || cause.revision) return next;
  // A chart that nobody chose does not make the release a failed one.
  const message = `${inputs.unchosen}. It has no plan to approve: ${cause.message}`;
  const unplanned = { reason: cause.reason as FailureReason, message };
  return { kind: 'planWaits', failure: unplanned, updateOnly, until: next.kind === 'backOff' ? next.until : undefined };
}

function waitForChart({ wanted: { source } }: Snapshot): Decision {
  return source?.failure ? { kind: 'blocked', failure: source.failure } : { kind: 'fetching' };
}

function correctDrift(snapshot: Snapshot): Decision | undefined {
  const { settings, deletion } = snapshot;
  const record = ownNewest(snapshot);
  const drifts = snapshot.drift?.filter((drift) => !drift.whyUncorrected) ?? [];
  const wanted = settings.driftMode === 'Correct' && !settings.suspend && !deletion && !waitForFlux(snapshot);
  return wanted && record?.status === 'deployed' && mayApply(snapshot, record) && drifts.length > 0
    ? { kind: 'correctDrift', record, drifts }
    : undefined;
}
