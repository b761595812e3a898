import { ANNOTATIONS } from '../../api/release.js';
import type { SetLedger, SetRevision, StageStatus } from '../../api/set-status.js';
import { type Action, type Decision, namesOf } from './decision.js';
import { describeRevision, revisionAt } from './revisions.js';
import type { Member, Snapshot } from './snapshot.js';
import { mayGive, stagesIn, statusOf, withinRoom, writesFor } from './stage.js';

function whyLeft([first]: readonly Member[], { id, number }: SetRevision): string {
  if (first?.unfit?.includes(id))
    return ` (revision ${number} gives nothing for ${first.name}; use windvane rollback on its HelmRelease)`;
  return first?.cause ? ` (${first.cause.reason})` : '';
}

/** Returns the targets that have gone beyond the last complete revision, latest stage first. No freeze holds this. */
export function rollBack(snapshot: Snapshot, ledger: SetLedger, failed: SetRevision, complete: SetRevision): Decision {
  const isAhead = ({ has }: Member): boolean => Boolean(has && has.id !== complete.id && has.number > complete.number);
  const isLeft = (member: Member): boolean =>
    isAhead(member) || Boolean(member.isReturning && member.standing !== 'ready');
  const actions: Action[] = [];
  const statuses: StageStatus[] = [];
  let isWaiting = false;
  for (const stage of stagesIn(snapshot, ledger).reverse()) {
    const ahead = stage.members.filter((member) => isAhead(member) && mayGive(member, complete));
    // A cluster that is down takes no room, and must not find the failed revision waiting when it returns.
    const isDown = ({ standing }: Member): boolean => standing === 'unreachable';
    const reachable = ahead.filter((member) => !isDown(member));
    const returning: Member[] = isWaiting ? [] : [...ahead.filter(isDown), ...withinRoom(stage, reachable)];
    if (returning.length > 0)
      actions.push(...returning.map(({ name }): Action => ({ kind: 'return', target: name, revision: complete })));
    else actions.push(...writesFor(snapshot, stage, revisionAt(ledger, stage.progress.completed)));
    isWaiting ||=
      ahead.length > 0 ||
      stage.members.some(
        ({ isReturning, standing }) => isReturning && (standing === 'progressing' || standing === 'starting'),
      );
    const state = stage.members.length === 0 ? 'Empty' : stage.members.some(isLeft) ? 'Halted' : 'RolledBack';
    statuses.unshift(statusOf(stage, failed, state));
  }
  const left = snapshot.members.filter(isLeft);
  const doing = `${isWaiting ? 'Rolling' : 'Rolled'} back to ${describeRevision(complete)}`;
  const except = !isWaiting && left.length > 0 ? `, except on ${namesOf(left)}${whyLeft(left, complete)}` : '';
  const message = `${doing}${except}, since ${ledger.rolledBackFor}. To try again, change the set or annotate it with ${ANNOTATIONS.reconcile}`;
  const headline = { phase: 'FAILED', reason: 'RolledBack', message, isStalled: true } as const;
  return { ledger, actions, headline, stages: statuses, until: snapshot.freeze?.until };
}
