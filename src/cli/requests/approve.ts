import { type Masked, secretFree, words } from '../../api/masked.js';
import { findCondition, type HelmRelease } from '../../api/release.js';
import type { HelmReleaseSet } from '../../api/set.js';
import { commandFor, isSet } from '../../views/kinds.js';
import { stateOf } from '../../views/state.js';
import { annotation } from '../annotate.js';
import { confirm, isAttended } from '../confirm.js';
import { planLines } from '../draw/details.js';
import { approvalLine } from '../draw/set.js';
import type { Line } from '../terminal.js';
import { type Context, hasArrived, hasMovedOn, isDeployed, type Request, refuseWhileSuspended } from './request.js';

/** What waits for an approval: a release's plan, or a set's next step. */
interface Pending extends Pick<Request, 'isAnswer' | 'isSuccess'> {
  noun: Masked;
  id: string;
  destructive: boolean | undefined;
  shown: Line[];
  /** The command that shows it. */
  review: string;
  /** For after the approval. */
  remark?: Line;
}

function planOf(release: HelmRelease, key: Masked): Pending {
  const plan = release.status?.plan;
  if (!plan) throw new Error(`${key} has no plan that waits for approval`);
  const { id, destructive } = plan;
  const pending = { noun: words`plan`, id, destructive, shown: planLines(secretFree(plan)), review: 'windvane diff' };
  const freeze = release.status?.conditions?.find(({ reason }) => reason === 'Frozen');
  if (freeze)
    return { ...pending, remark: words`It still waits. ${secretFree(freeze.message)}`, isSuccess: () => true };
  return {
    ...pending,
    isAnswer: (now: HelmRelease) =>
      now.status?.plan?.id === id
        ? now.status.phase === 'FAILED'
        : hasMovedOn(now, release) || Boolean(now.status?.plan),
    isSuccess: (now) => isDeployed(now) && now.status?.lastHandled?.approve === id,
  };
}

function stepOf(set: HelmReleaseSet, key: Masked): Pending {
  const { approval, problems } = set.status ?? {};
  if (!approval) {
    const child = problems?.find(({ reason }) => reason === 'AwaitingApproval');
    const advice = child ? `, but a target has; run windvane approve ${child.name} -n ${child.namespace}` : '';
    throw new Error(`${key} has nothing that waits for approval${advice}`);
  }
  const { id, destructive, summary } = approval;
  const isTaken = (now: HelmReleaseSet): boolean => now.status?.lastHandled?.approve === id;
  const hasFailedSince = (now: HelmReleaseSet): boolean =>
    now.status?.phase === 'FAILED' && stateOf(now).reason !== stateOf(set).reason;
  // The status that takes the approval of a held chart still tells of the revision before it.
  const holdsChart = (now: HelmReleaseSet): boolean => findCondition(now.status, 'UpdatePending')?.message === summary;
  return {
    ...{ noun: words`step`, id, destructive },
    shown: [approvalLine(secretFree(approval))],
    review: commandFor('status', set),
    isAnswer: (now: HelmReleaseSet) =>
      isTaken(now) ? !holdsChart(now) : now.status?.approval?.id !== id || hasFailedSince(now),
    isSuccess: (now: HelmReleaseSet) =>
      isTaken(now) && (Boolean(destructive) || hasArrived(now) || stateOf(now).reason === 'Frozen'),
  };
}

export async function approve(context: Context): Promise<Request> {
  const { session, resource, key, argument, flags } = context;
  refuseWhileSuspended(context);
  const pending = isSet(resource) ? stepOf(resource, key) : planOf(resource, key);
  const { noun, id, shown, remark, isAnswer, isSuccess } = pending;
  if (argument !== undefined && argument !== id)
    throw new Error(`the ${noun} of ${key} is ${id}, not ${argument}; review it with ${pending.review}`);
  if (!stateOf(resource).current)
    throw new Error(`${key} has changed since its ${noun} was made; try again in a moment`);
  const asks = pending.destructive && argument === undefined && !flags.yes && isAttended();
  if (asks) {
    session.terminal.printAll(shown);
    if (!(await confirm(`This ${noun} can lose data. Apply it to ${key}?`, session)))
      throw new Error(`the ${noun} of ${key} was not approved, and still waits`);
  }
  const announcement = [
    ...(asks ? [] : shown),
    words`Approved ${noun} ${secretFree(id)} of ${key}`,
    ...(remark ? [remark] : []),
  ];
  return { patch: annotation('approve', id), announcement, isAnswer, isSuccess };
}
