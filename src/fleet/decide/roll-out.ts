/** Takes the newest revision through the stages, in order. */
import type { SetLedger, SetRevision, StageStatus } from '../../api/set-status.js';
import {
  type Action,
  approvalOf,
  awaiting,
  counted,
  type Decision,
  earliest,
  type Headline,
  namesOf,
} from './decision.js';
import { describeRevision, ended, revisionAt } from './revisions.js';
import { rollBack } from './roll-back.js';
import type { Snapshot } from './snapshot.js';
import { type Stage, stagesIn, statusOf, tallyOf, writesFor } from './stage.js';
import { type Gate, gateOf, haltOf, underWay, whyUnavailable } from './turn.js';

/** A stage that has lost all its targets was not meant to be skipped, least of all if they went because they failed. */
function awaitConsentToSkip(snapshot: Snapshot, { name, progress }: Stage, revision: SetRevision): Gate | undefined {
  const own = snapshot.strays.filter(({ stage, isGoing }) => stage === name && !isGoing);
  const message = `Stage ${name} has lost all its targets (${namesOf(own)}). Make them match again, or remove them`;
  if (own.length > 0)
    return { state: 'Waiting', headline: { phase: 'WAITING', reason: 'TargetsUnavailable', message } };
  if (!progress.hasHadTargets) return undefined;
  const summary = `${describeRevision(revision)} skips stage ${name}, which has lost all its targets`;
  const approval = approvalOf(snapshot, ['skip', revision.number, revision.id, revision.startedAt, name], summary);
  return snapshot.approve === approval.id
    ? undefined
    : { state: 'AwaitingApproval', headline: awaiting(approval), approval };
}

/** As after a revert: it has completed this content before, and none of its targets has had anything since. */
function hasBeenThrough({ progress, members }: Stage, ledger: SetLedger, revision: SetRevision): boolean {
  const completed = revisionAt(ledger, progress.completed);
  return completed?.id === revision.id && members.every(({ has }) => !has || has.number <= completed.number);
}

/** For a revision that has been through every stage. New targets and those left behind may still be on their way. */
function headlineWhenComplete(snapshot: Snapshot, stages: readonly Stage[], revision: SetRevision): Headline {
  const tallies = stages.map((stage) => ({ stage, tally: tallyOf(stage, revision) }));
  const unavailable = tallies.map(({ stage, tally }) => whyUnavailable(stage, tally)).find(Boolean);
  if (unavailable) return unavailable;
  const { length: total } = snapshot.members;
  // Pods come and go in a running release.
  const open = tallies
    .flatMap(({ tally }) => tally.open)
    .filter(
      ({ standing, cause, has, differs }) => standing !== 'starting' || cause || has?.id !== revision.id || differs,
    );
  const behind = tallies.flatMap(({ tally }) => [...tally.failed, ...tally.held, ...tally.unreachable]);
  const share = open.length + behind.length > 0 ? `${total - open.length - behind.length} of ` : '';
  const message = `${describeRevision(revision).replace(/^r/, 'R')} is deployed on ${share}${counted(total, 'target')}`;
  if (open.length > 0) return underWay(snapshot, open, message);
  const remark = behind.length > 0 ? `. Left behind: ${namesOf(behind)}` : '';
  return { phase: 'DEPLOYED', reason: 'Deployed', message: message + remark };
}

const NO_TARGETS: Headline = {
  phase: 'WAITING',
  reason: 'TargetsUnavailable',
  message: 'No target matches; list one in targets, or give a cluster or namespace the labels that it selects',
};

/** The first stage that has not completed the revision, with why not. Without one, all have. */
interface Front {
  stage?: Stage;
  gate?: Gate;
  /** The id of an approval that was used on the way there. */
  approved: string | undefined;
}

/** It notes in each stage's `progress` what it finds. */
function advance(snapshot: Snapshot, ledger: SetLedger, revision: SetRevision, stages: readonly Stage[]): Front {
  const isOnTrial = revisionAt(ledger, ledger.complete)?.id !== revision.id;
  let previous: Stage | undefined;
  let approved: string | undefined;
  for (const [index, stage] of stages.entries()) {
    const { name, progress, members } = stage;
    const isFollowed = stages.slice(index + 1).some((later) => later.members.length > 0);
    if (members.length === 0) {
      if (progress.completed === revision.number) continue;
      const isSkip = isOnTrial && isFollowed;
      const gate = isSkip ? awaitConsentToSkip(snapshot, stage, revision) : undefined;
      if (gate) return { stage, gate, approved };
      if (isSkip && progress.hasHadTargets) approved = snapshot.approve;
      // A target that comes later starts this stage afresh, and does not get what it completed long ago.
      stage.progress = { name, hasHadTargets: isSkip ? undefined : progress.hasHadTargets };
      continue;
    }
    if (hasBeenThrough(stage, ledger, revision)) progress.completed = revision.number;
    // Until the last stage is through, a stage that breaks has to earn its place again.
    if (isOnTrial && progress.completed === revision.number && haltOf(stage, revision, tallyOf(stage, revision)))
      progress.completed = ledger.complete;
    const wasApproved = progress.approved;
    const turn = { snapshot, revision, stage, previous, isRelied: stage.soakMs > 0 || isFollowed };
    const gate = progress.completed === revision.number ? undefined : gateOf(turn);
    if (progress.approved !== wasApproved) approved = snapshot.approve;
    if (gate) return { stage, gate, approved };
    progress.completed = revision.number;
    if (isOnTrial) previous = stage;
  }
  return { approved };
}

export function rollOut(snapshot: Snapshot, before: SetLedger, revision: SetRevision): Decision {
  const complete = revisionAt(before, before.complete);
  if (complete && before.rolledBackFor !== undefined) return rollBack(snapshot, before, revision, complete);
  const isOnTrial = complete?.id !== revision.id;
  const stages = stagesIn(snapshot, before);
  const { stage: atTurn, gate, approved } = advance(snapshot, before, revision, stages);
  const actions: Action[] = [];
  const statuses: StageStatus[] = [];
  for (const stage of stages) {
    const { progress, members } = stage;
    const own = stage === atTurn ? gate : undefined;
    const isWithheld = isOnTrial && gate?.state === 'Halted' && progress.completed === revision.number;
    const goal = own?.isOpen ? revision : isWithheld ? complete : revisionAt(before, progress.completed);
    actions.push(...writesFor(snapshot, stage, goal), ...(own?.asks ?? []));
    const resting = members.length === 0 ? 'Empty' : progress.completed === revision.number ? 'Complete' : 'Pending';
    const soakEndsAt = own?.soakEndsAt === undefined ? undefined : new Date(own.soakEndsAt).toISOString();
    statuses.push({ ...statusOf(stage, revision, own?.state ?? resting), soakEndsAt });
  }

  let ledger: SetLedger = { ...before, stages: stages.map(({ progress }) => progress) };
  if (gate?.failure && snapshot.onFailure === 'Rollback' && complete && isOnTrial) {
    const stages = ledger.stages?.map(({ name, completed, hasHadTargets }) => ({
      name,
      hasHadTargets,
      completed: completed && complete.number,
    }));
    ledger = ended({ ...ledger, stages, rolledBackFor: gate.failure }, 'RolledBack', snapshot.now);
    return rollBack(snapshot, ledger, revision, complete);
  }
  const isComplete = !gate && snapshot.members.length > 0;
  if (isComplete) ledger = ended({ ...ledger, complete: revision.number }, 'Complete', snapshot.now);
  const headline = gate?.headline ?? (isComplete ? headlineWhenComplete(snapshot, stages, revision) : NO_TARGETS);
  const until = earliest(gate?.until, snapshot.freeze?.until);
  return { ledger, actions, headline, stages: statuses, approval: gate?.approval, approved, until };
}
