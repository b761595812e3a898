import { isStalled, isWaiting } from '../../api/failure.js';
import type { Approval, SetLedger } from '../../api/set-status.js';
import type { Cause } from '../standing.js';
import { approvalOf, awaiting, type Decision, earliest, type Headline, namesOf, progressing } from './decision.js';
import { leaveOrUninstall, removeStrays } from './removal.js';
import { withRevision } from './revisions.js';
import { rollOut } from './roll-out.js';
import type { Snapshot, Wanted } from './snapshot.js';

/** What to do about a set now. Pure: one snapshot always gives one decision. */
export function decide(snapshot: Snapshot): Decision {
  const { ledger, obstacle, wanted } = snapshot;
  const held = holdWiderRights(snapshot);
  // A set that keeps its HelmReleases needs no rights to go.
  if (snapshot.deletion && (!held || leaveOrUninstall(snapshot).isLeaving)) return leaveOrUninstall(snapshot);
  if (held) return held;
  if (snapshot.suspend) return waitWhenSuspended(snapshot);
  if (wanted && !obstacle) return offerUpdate(snapshot, proceed(snapshot, wanted));
  const headline = obstacle ? headlineOf(obstacle) : progressing('Fetching the chart');
  return offerUpdate(snapshot, { ledger, actions: [], headline, until: obstacle?.until });
}

export function headlineOf({ reason, message }: Cause): Headline {
  if (reason === 'Progressing') return progressing(message);
  return { phase: isWaiting(reason) ? 'WAITING' : 'FAILED', reason, message, isStalled: isStalled(reason) };
}

function holdWiderRights(snapshot: Snapshot): Decision | undefined {
  const { ledger, account, approve } = snapshot;
  if (!ledger.account || account) return undefined;
  const summary = `the set has acted as ServiceAccount ${ledger.account}, and gets the operator's own rights`;
  const approval = approvalOf(snapshot, ['rights', ledger.account, ledger.revisions?.at(-1)?.number], summary);
  if (approve !== approval.id) return { ledger, actions: [], headline: awaiting(approval), approval };
  const headline = progressing("Going on with the operator's own rights");
  return { ledger: { ...ledger, account }, actions: [], headline, approved: approve, until: snapshot.now };
}

/** It still tells how the targets stand. */
function waitWhenSuspended(snapshot: Snapshot): Decision {
  const { ledger, wanted, obstacle } = snapshot;
  const newest = ledger.revisions?.at(-1);
  const seen =
    newest && !obstacle ? rollOut({ ...snapshot, approve: undefined, onFailure: 'Halt' }, ledger, newest) : undefined;
  const isAsWanted =
    seen?.headline.phase === 'DEPLOYED' && ledger.complete === newest?.number && wanted?.id === newest?.id;
  const headline: Headline = isAsWanted
    ? { ...seen.headline, message: `Suspended. ${seen.headline.message}` }
    : {
        phase: 'WAITING',
        reason: 'Suspended',
        message: 'Suspended, so no HelmRelease is written; set spec.suspend to false to go on',
      };
  return { ledger, actions: [], headline, stages: seen?.stages };
}

function proceed(snapshot: Snapshot, wanted: Wanted): Decision {
  const { lineage, account } = snapshot;
  const { strays, ...removal } = removeStrays(snapshot);
  const ledger: SetLedger = withRevision(snapshot, { ...snapshot.ledger, lineage, account, strays }, wanted);
  const revision = ledger.revisions?.at(-1);
  if (!revision) throw new Error('a set has no revision');
  const rollout = rollOut(snapshot, ledger, revision);
  const { phase, reason, message } = rollout.headline;
  const going = snapshot.strays.filter(({ isGoing }) => isGoing);
  const remark = phase === 'DEPLOYED' && going.length > 0 ? `. Still uninstalling: ${namesOf(going)}` : '';
  const isAtRest = phase === 'DEPLOYED' || (phase === 'WAITING' && reason === 'TargetsUnavailable');
  return {
    ...rollout,
    actions: [...removal.actions, ...rollout.actions],
    headline:
      removal.approval && isAtRest ? awaiting(removal.approval) : { ...rollout.headline, message: message + remark },
    approval: rollout.approval ?? removal.approval,
    approved: rollout.approved ?? removal.approved,
    until: snapshot.members.reduce(
      (first, { until }) => earliest(first, until),
      earliest(rollout.until, removal.until),
    ),
  };
}

/** A chart that nobody chose holds nothing up, unless there is no other. Once approved, it starts at the first stage. */
function offerUpdate(snapshot: Snapshot, decision: Decision): Decision {
  const { update, approve, wanted, obstacle, now } = snapshot;
  if (!update) return decision;
  const approval: Approval = approvalOf(snapshot, ['chart', update.digest], update.why);
  if (approve === approval.id)
    return { ...decision, ledger: { ...decision.ledger, approvedChart: update.digest }, approved: approve, until: now };
  const headline = wanted || obstacle ? decision.headline : awaiting(approval);
  return { ...decision, headline, approval: decision.approval ?? approval };
}
