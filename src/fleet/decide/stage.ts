/** One stage: its limits, how its targets stand, and which of them may be written now. */
import { parseDuration } from '../../api/duration.js';
import type { Share } from '../../api/set.js';
import type { SetLedger, StageProgress, StageStatus } from '../../api/set-status.js';
import type { Standing } from '../standing.js';
import type { Action } from './decision.js';
import { revisionAt } from './revisions.js';
import type { Member, RevisionRef, Snapshot } from './snapshot.js';

export interface Stage {
  name: string;
  members: Member[];
  progress: StageProgress;
  maxParallel: number;
  maxFailed: number;
  maxUnreachable: number;
  soakMs: number;
  needsApproval: boolean;
}

function amountOf(share: Share, total: number): number {
  const text = String(share);
  return text.endsWith('%') ? Math.floor((total * Number.parseInt(text, 10)) / 100) : Number(text);
}

export function stagesIn(snapshot: Snapshot, ledger: SetLedger): Stage[] {
  const complete = revisionAt(ledger, ledger.complete);
  return snapshot.stages.map(({ name, maxParallel = '100%', maxFailed = 0, maxUnreachable = 0, ...spec }, index) => {
    const members = snapshot.members.filter(({ stage }) => stage === index);
    const progress = { name, ...ledger.stages?.find((each) => each.name === name) };
    if (members.length > 0) progress.hasHadTargets = true;
    // A stage that was renamed or split has been through what its targets have.
    if (complete && members.length > 0 && members.every(({ has }) => has?.id === complete.id))
      progress.completed ??= complete.number;
    return {
      name,
      members,
      progress,
      maxParallel: Math.max(amountOf(maxParallel, members.length), 1),
      maxFailed: amountOf(maxFailed, members.length),
      maxUnreachable: amountOf(maxUnreachable, members.length),
      soakMs: parseDuration(spec.soak ?? '') ?? 0,
      needsApproval: spec.approval ?? false,
    };
  });
}

/** Whether its HelmRelease is just what the revision gives it. */
export function hasExactly({ has, differs }: Member, revision: RevisionRef): boolean {
  return has?.id === revision.id && !differs;
}

/** Whether it is changing, or may start to at any moment. Each such target takes one of `maxParallel`. */
export function isBusy({ standing }: Member): boolean {
  return standing === 'progressing' || standing === 'starting' || standing === 'waiting';
}

export interface Tally extends Record<'ready' | 'failed' | 'held' | 'unreachable', Member[]> {
  /** They have yet to get the revision, or to come to an outcome with it. */
  open: Member[];
}

/** How a stage stands with one revision. A failure under another revision says nothing of this one. */
export function tallyOf({ members }: Stage, revision: RevisionRef): Tally {
  const tally: Tally = { ready: [], failed: [], held: [], unreachable: [], open: [] };
  for (const member of members) {
    const { standing, isPaused } = member;
    const isGiven = hasExactly(member, revision);
    if (standing === 'unreachable' || standing === 'held') tally[standing].push(member);
    else if (isGiven && (standing === 'ready' || standing === 'failed')) tally[standing].push(member);
    else tally[isPaused && !isGiven && standing !== 'waiting' ? 'held' : 'open'].push(member);
  }
  return tally;
}

export function mayGive({ isPaused, unfit }: Member, { id }: RevisionRef): boolean {
  return !isPaused && !unfit?.includes(id);
}

const URGENCY: Partial<Record<Standing, number>> = {
  progressing: 0,
  starting: 0,
  waiting: 0,
  failed: 1,
  unreachable: 3,
};

/** As many of the candidates as `maxParallel` lets change now. One that is busy already needs no further room. */
export function withinRoom({ members, maxParallel }: Stage, candidates: readonly Member[]): Member[] {
  const room = maxParallel - members.filter(isBusy).length + candidates.filter(isBusy).length;
  const urgency = ({ standing }: Member): number => URGENCY[standing] ?? 2;
  return candidates.toSorted((a, b) => urgency(a) - urgency(b)).slice(0, Math.max(room, 0));
}

/**
 * Brings the targets that are behind `goal` up to it, and keeps the others as their own revisions have them. A cluster
 * that is down gets nothing new, so that it can't start on it out of turn when it returns, unless it would then start on
 * a revision that the stage has given up.
 */
export function writesFor(snapshot: Snapshot, stage: Stage, goal: RevisionRef | undefined): Action[] {
  const changes = new Map<Member, RevisionRef>();
  const repairs = new Map<Member, RevisionRef>();
  for (const member of stage.members) {
    const { has, differs, standing, hasOldMarks } = member;
    const isBehind = goal && (!has || (has.id !== goal.id && has.number < goal.number));
    const mayChange = standing === 'absent' || !snapshot.freeze;
    const mustWait = standing === 'unreachable' && (has?.number ?? 0) <= (stage.progress.completed ?? 0);
    const next = isBehind && !mustWait && mayGive(member, goal) ? goal : undefined;
    const own = has && mayGive(member, has) ? has : undefined;
    const change = next ?? (differs === 'outdated' ? own : undefined);
    if (change && mayChange) changes.set(member, change);
    if (own && (differs ? differs === 'edited' : hasOldMarks)) repairs.set(member, own);
  }
  const chosen = new Set(withinRoom(stage, [...changes.keys()]));
  return stage.members.flatMap((member) => {
    const revision = (chosen.has(member) ? changes : repairs).get(member);
    return revision ? { kind: 'give', target: member.name, revision } : [];
  });
}

export function statusOf(stage: Stage, revision: RevisionRef, state: StageStatus['state']): StageStatus {
  const count = (test: (member: Member) => boolean): number => stage.members.filter(test).length;
  return {
    name: stage.name,
    total: stage.members.length,
    updated: count(({ has }) => has?.id === revision.id),
    ready: count((member) => hasExactly(member, revision) && member.standing === 'ready'),
    failed: count(({ standing }) => standing === 'failed'),
    unreachable: count(({ standing }) => standing === 'unreachable') || undefined,
    state,
  };
}
