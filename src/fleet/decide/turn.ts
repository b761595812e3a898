/** The rules for the stage whose turn it is. */
import { digestOf } from '../../api/json.js';
import type { Approval, SetRevision, StageStatus } from '../../api/set-status.js';
import { type Action, approvalOf, awaiting, counted, type Headline, namesOf, progressing } from './decision.js';
import { describeRevision } from './revisions.js';
import type { Member, Snapshot } from './snapshot.js';
import { hasExactly, type Stage, type Tally, tallyOf } from './stage.js';

/** Why a stage is not complete. */
export interface Gate {
  state: StageStatus['state'];
  headline: Headline;
  /** Its targets may get the revision. */
  isOpen?: boolean;
  /** Why the revision counts as failed, if it does. */
  failure?: string;
  asks?: Action[];
  approval?: Approval;
  soakEndsAt?: number;
  until?: number | undefined;
}

export interface Turn {
  snapshot: Snapshot;
  revision: SetRevision;
  /** The rules note what they find in its `progress`. */
  stage: Stage;
  /** The last stage before it that has targets, while the revision is on trial. */
  previous: Stage | undefined;
  /** Whether anything rests on this stage's health. */
  isRelied: boolean;
}

/** An operator that starts within so long of a check takes its answers, so that one that keeps crashing gets on too. */
const ANSWERS_LAST_MS = 60_000;

function firstCause([first]: readonly Member[]): string {
  return first?.cause ? `. ${first.name}: ${first.cause.message}` : '';
}

/** Names the targets that are more than may be left behind, if there are any. */
export function whyUnavailable(stage: Stage, { failed, held, unreachable }: Tally): Headline | undefined {
  const headline = (phase: Headline['phase'], members: Member[], what: string, limit: string): Headline => ({
    phase,
    reason: 'TargetsUnavailable',
    message: `Stage ${stage.name} has ${counted(members.length, 'target')} ${what}, and ${limit}${firstCause(members)}`,
  });
  const maxFailed = `maxFailed is ${stage.maxFailed}`;
  if (failed.length > stage.maxFailed) return headline('FAILED', failed, 'in trouble', maxFailed);
  if (unreachable.length > stage.maxUnreachable)
    return headline('FAILED', unreachable, 'out of reach', `maxUnreachable is ${stage.maxUnreachable}`);
  return failed.length + held.length > stage.maxFailed
    ? headline('WAITING', [...held, ...failed], 'left behind', maxFailed)
    : undefined;
}

/** What is under way, or what the targets that are under way wait for. */
export function underWay({ freeze }: Snapshot, open: readonly Member[], doing: string): Headline {
  const waiting = open.filter(({ standing }) => standing === 'waiting');
  const cause = waiting[0]?.cause;
  if (open.some(({ standing }) => standing === 'progressing' || standing === 'starting')) return progressing(doing);
  if (cause) {
    const reason = ['AwaitingApproval', 'Frozen'].includes(cause.reason) ? cause.reason : 'TargetsUnavailable';
    return { phase: 'WAITING', reason, message: `${doing}${firstCause(waiting)}` };
  }
  return freeze && open.every(({ standing }) => standing !== 'absent')
    ? { phase: 'WAITING', reason: 'Frozen', message: `${doing}. ${freeze.message}` }
    : progressing(doing);
}

/** A rollback by hand counts against the revision as a failure does, but only a real failure rolls others back. */
export function haltOf(stage: Stage, revision: SetRevision, { failed, held }: Tally): Gate | undefined {
  const refused = [
    ...failed,
    ...held.filter(({ has, cause }) => has?.id === revision.id && cause?.reason === 'HeldAtRevision'),
  ];
  if (refused.length <= stage.maxFailed) return undefined;
  const why = `${describeRevision(revision)} failed on ${refused.length} of ${counted(stage.members.length, 'target')} in stage ${stage.name}${firstCause(refused)}`;
  return {
    state: 'Halted',
    headline: { phase: 'FAILED', reason: 'Halted', message: `Halted, since ${why}`, isStalled: true },
    ...(failed.length > stage.maxFailed && { failure: why }),
  };
}

/**
 * A status may be old: its cluster may have gone, or no operator may have run. So before anything rests on a stage,
 * each of its ready targets must answer a token that was made just now. `occasion` tells two such times apart.
 */
function awaitFreshHealth(turn: Turn, stage: Stage, occasion: unknown): Gate | undefined {
  const { snapshot, revision } = turn;
  const { progress } = turn.stage;
  if (!(snapshot.startedAt <= Date.parse(progress.checkedAt ?? '') + ANSWERS_LAST_MS))
    progress.checkedAt = new Date(snapshot.now).toISOString();
  const facts = [revision.number, stage.name, stage.progress.wellSince, progress.checkedAt, occasion];
  const token = `set-${digestOf(facts).slice(0, 12)}`;
  const silent = tallyOf(stage, revision).ready.filter(({ answered }) => answered !== token);
  if (silent.length === 0) return undefined;
  return {
    state: 'Progressing',
    headline: progressing(`Checking that stage ${stage.name} is still healthy. Waiting for ${namesOf(silent)}`),
    asks: silent.flatMap(({ name, asked }) => (asked === token ? [] : { kind: 'ask', target: name, token })),
  };
}

function awaitStart(turn: Turn): Gate | undefined {
  const { snapshot, revision, stage, previous } = turn;
  const lacking = stage.members.filter(({ has }) => has?.id !== revision.id);
  if (lacking.length === 0) return undefined;
  if (stage.needsApproval && stage.progress.approved !== revision.number) {
    const summary = `${describeRevision(revision)} goes to stage ${stage.name}, which has ${counted(stage.members.length, 'target')}`;
    const approval = approvalOf(snapshot, [revision.number, revision.id, revision.startedAt, stage.name], summary);
    if (snapshot.approve !== approval.id) return { state: 'AwaitingApproval', headline: awaiting(approval), approval };
    stage.progress.approved = revision.number;
  }
  if (!previous) return undefined;
  // It may have completed long ago, as before an approval.
  const unwell = awaitTargets({ ...turn, stage: previous }, tallyOf(previous, revision));
  if (unwell) return { state: 'Waiting', headline: unwell.headline, until: unwell.until };
  return awaitFreshHealth(turn, previous, stage.progress.approved);
}

function awaitTargets({ snapshot, revision, stage }: Turn, tally: Tally): Gate | undefined {
  const unavailable = whyUnavailable(stage, tally);
  // The revision may be what cut them off.
  const isSuspect = tally.unreachable.filter((member) => hasExactly(member, revision)).length > stage.maxUnreachable;
  if (unavailable && (isSuspect || tally.open.length === 0)) return { state: 'Waiting', headline: unavailable };
  if (tally.open.length === 0) return undefined;
  const doing = `Stage ${stage.name}: ${tally.ready.length} of ${counted(stage.members.length, 'target')} ready with ${describeRevision(revision)}`;
  const headline = underWay(snapshot, tally.open, doing);
  const state = headline.phase === 'WAITING' ? 'Waiting' : 'Progressing';
  return { state, headline, isOpen: true, until: snapshot.freeze?.until };
}

/** Conditions have whole seconds, so health counts from the end of the second in which it came. */
function awaitSoak({ snapshot: { now }, revision, stage }: Turn, { ready }: Tally): Gate | undefined {
  const { progress, soakMs } = stage;
  const recovered =
    soakMs > 0 ? ready.reduce((last, { healthySince = 0 }) => Math.max(last, healthySince + 1000), 0) : 0;
  const stored = Date.parse(progress.wellSince ?? '');
  const since = stored >= recovered ? stored : Math.max(now, recovered);
  progress.wellSince = new Date(since).toISOString();
  const soakEndsAt = since + soakMs;
  if (soakMs === 0 || now >= soakEndsAt) return undefined;
  const message = `Stage ${stage.name} has ${describeRevision(revision)}, and soaks until ${new Date(soakEndsAt).toISOString().replace(/\.\d+/, '')}`;
  const headline = { phase: 'DEPLOYING', reason: 'Soaking', message } as const;
  return { state: 'Soaking', headline, isOpen: true, soakEndsAt, until: soakEndsAt };
}

/** Undefined once the stage has completed the revision. */
export function gateOf(turn: Turn): Gate | undefined {
  const { revision, stage, isRelied } = turn;
  const tally = tallyOf(stage, revision);
  const unready = haltOf(stage, revision, tally) ?? awaitStart(turn) ?? awaitTargets(turn, tally);
  if (!unready) return awaitSoak(turn, tally) ?? (isRelied ? awaitFreshHealth(turn, stage, undefined) : undefined);
  // A check of the stage before says nothing about this one.
  if (!unready.asks) stage.progress.wellSince = undefined;
  return unready;
}
