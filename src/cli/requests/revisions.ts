/** The requests that make a new revision of one release. A set has neither. */
import { isStalled } from '../../api/failure.js';
import { words } from '../../api/masked.js';
import { type HelmRelease, requestsOf } from '../../api/release.js';
import { type HistoryRow, releaseHistory, rollbackTargets } from '../../views/history.js';
import { stateOf } from '../../views/state.js';
import { annotation, newToken, write } from '../annotate.js';
import { follow } from '../follow.js';
import { type Context, hasMovedOn, isDeployed, isHeld, type Request, refuseWhileSuspended } from './request.js';

export function redeploy(context: Context<HelmRelease>): Request<HelmRelease> {
  const { resource: release, key } = context;
  refuseWhileSuspended(context);
  const token = newToken();
  // The operator takes up the token only when it gets as far as rendering. A plan that is held has got that far.
  const isStoppedEarlier = (now: HelmRelease): boolean =>
    isStalled(stateOf(now).reason) ? !now.status?.failures : now.status?.phase === 'WAITING' && !now.status.plan;
  return {
    patch: annotation('redeploy', token),
    announcement: [words`Asked for a new revision of ${key}`],
    isAnswer: (now) => (now.status?.lastHandled?.redeploy === token ? hasMovedOn(now, release) : isStoppedEarlier(now)),
  };
}

function revisionToRestore(history: readonly HistoryRow[], { key, argument }: Context<HelmRelease>): string {
  if (argument === undefined) {
    const [previous] = rollbackTargets(history);
    if (!previous) throw new Error(`${key} has no earlier revision that was deployed`);
    return String(previous.revision);
  }
  const stored = history.map(({ revision }) => String(revision));
  if (!stored.includes(argument))
    throw new Error(`${key} has no revision ${argument}; it has ${stored.join(', ') || 'none'}`);
  return argument;
}

function endHold({ resource: release, key, argument }: Context<HelmRelease>): Request<HelmRelease> {
  if (argument !== undefined) throw new Error('give a revision or --clear, not both');
  if (!requestsOf(release).rollbackTo) throw new Error(`${key} is not held at a revision`);
  return {
    patch: annotation('rollbackTo', null),
    announcement: [words`Ended the hold on ${key}; it returns to its spec`],
    isAnswer: (now) => now.status?.lastHandled?.rollbackTo === undefined && !isHeld(now),
  };
}

export async function rollback(context: Context<HelmRelease>): Promise<Request<HelmRelease>> {
  const { session, resource: release, key, flags } = context;
  if (flags.clear) return endHold(context);
  const revision = revisionToRestore(await releaseHistory(session, release), context);
  const { status } = release;
  // The operator acts on a change of the annotation. One whose hold has ended must be seen to go before it comes back.
  if (status?.lastHandled?.rollbackTo === revision && !(status.ledger?.hold && requestsOf(release).rollbackTo)) {
    await follow(session, await write(session, release, annotation('rollbackTo', null)), {
      isOver: (now) => now.status?.lastHandled?.rollbackTo === undefined,
      timeoutMs: flags.timeout,
      quiet: true,
    });
  }
  const isDone = (now: HelmRelease): boolean => isHeld(now) && stateOf(now).message.includes(`revision ${revision},`);
  return {
    patch: annotation('rollbackTo', revision),
    announcement: [words`Asked for ${key} to roll back to revision ${Number(revision)}`],
    isAnswer: (now) =>
      now.status?.lastHandled?.rollbackTo === revision && !isDeployed(now) && isHeld(now) === isDone(now),
    isSuccess: isDone,
  };
}
