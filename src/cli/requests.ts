import { isStalled } from '../api/failure.js';
import { type Masked, secretFree, words } from '../api/masked.js';
import { type HelmRelease, requestsOf } from '../api/release.js';
import { keyOf } from '../kube/objects.js';
import type { HistoryRow } from '../views/history.js';
import { stateOf } from '../views/state.js';
import { annotation, newToken, write } from './annotate.js';
import { confirm, isAttended } from './confirm.js';
import { planLines } from './draw/details.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { follow, hasComeToRest } from './follow.js';
import { serializeRelease } from './output.js';
import { getRelease, inSession, type Session } from './session.js';
import type { Line } from './terminal.js';

export interface RequestFlags extends ClusterFlags {
  wait: boolean;
  timeout: number;
  output?: DataFormat;
  clear?: boolean;
  yes?: boolean;
}

/** What a command asks of the operator, and how its answer is recognised. */
interface Request {
  patch: object;
  announcement: Line[];
  isAnswer?(release: HelmRelease): boolean;
  /** By default, success is `DEPLOYED`. */
  isSuccess?(release: HelmRelease): boolean;
}

interface Context {
  session: Session;
  release: HelmRelease;
  key: Masked;
  /** A plan's id, or a revision. */
  argument: string | undefined;
  flags: RequestFlags;
}

function isDeployed({ status }: HelmRelease): boolean {
  return status?.phase === 'DEPLOYED';
}

/** Whether the status is no longer that of the revision which was deployed before the request. */
function hasMovedOn(now: HelmRelease, before: HelmRelease): boolean {
  return !isDeployed(now) || now.status?.release?.revision !== before.status?.release?.revision;
}

function refuseWhileSuspended({ release, key }: Context): void {
  if (release.spec.suspend) throw new Error(`${key} is suspended; run windvane resume first`);
}

async function approve(context: Context): Promise<Request> {
  const { session, release, key, argument, flags } = context;
  refuseWhileSuspended(context);
  const plan = release.status?.plan;
  if (!plan) throw new Error(`${key} has no plan that waits for approval`);
  if (argument !== undefined && argument !== plan.id)
    throw new Error(`the plan of ${key} is ${plan.id}, not ${argument}; review it with windvane diff`);
  if (!stateOf(release).current) throw new Error(`${key} has changed since its plan was made; try again in a moment`);
  const asks = plan.destructive && argument === undefined && !flags.yes && isAttended();
  const shown = planLines(secretFree(plan));
  if (asks) {
    session.terminal.printAll(shown);
    if (!(await confirm(`This plan can lose data. Apply it to ${key}?`, session)))
      throw new Error(`the plan of ${key} was not approved, and still waits`);
  }
  const patch = annotation('approve', plan.id);
  const announcement = [...(asks ? [] : shown), words`Approved plan ${secretFree(plan.id)} of ${key}`];
  const freeze = release.status?.conditions?.find(({ reason }) => reason === 'Frozen');
  if (freeze)
    return {
      patch,
      announcement: [...announcement, words`It still waits. ${secretFree(freeze.message)}`],
      isSuccess: () => true,
    };
  return {
    patch,
    announcement,
    isAnswer: (now) =>
      now.status?.plan?.id === plan.id
        ? now.status.phase === 'FAILED'
        : hasMovedOn(now, release) || Boolean(now.status?.plan),
    isSuccess: (now) => isDeployed(now) && now.status?.lastHandled?.approve === plan.id,
  };
}

function reconcile(context: Context): Request {
  refuseWhileSuspended(context);
  const token = newToken();
  return {
    patch: annotation('reconcile', token),
    announcement: [words`Asked for ${context.key} to be reconciled`],
    isAnswer: ({ status }) => status?.lastHandled?.reconcile === token,
  };
}

function redeploy(context: Context): Request {
  const { release, key } = context;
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

function revisionToRestore(history: readonly HistoryRow[], { key, argument }: Context): string {
  if (argument === undefined) {
    const earlier = history.filter(({ inCurrentLife }) => inCurrentLife).slice(0, -1);
    const previous = earlier.findLast(({ status }) => status === 'deployed' || status === 'superseded');
    if (!previous) throw new Error(`${key} has no earlier revision that was deployed`);
    return String(previous.revision);
  }
  const stored = history.map(({ revision }) => String(revision));
  if (!stored.includes(argument))
    throw new Error(`${key} has no revision ${argument}; it has ${stored.join(', ') || 'none'}`);
  return argument;
}

function isHeld(release: HelmRelease): boolean {
  return stateOf(release).reason === 'HeldAtRevision';
}

function endHold({ release, key, argument }: Context): Request {
  if (argument !== undefined) throw new Error('give a revision or --clear, not both');
  if (!requestsOf(release).rollbackTo) throw new Error(`${key} is not held at a revision`);
  return {
    patch: annotation('rollbackTo', null),
    announcement: [words`Ended the hold on ${key}; it returns to its spec`],
    isAnswer: (now) => now.status?.lastHandled?.rollbackTo === undefined && !isHeld(now),
  };
}

async function rollback(context: Context): Promise<Request> {
  const { session, release, key, flags } = context;
  if (flags.clear) return endHold(context);
  const { releaseHistory } = await import('../views/history.js');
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

function suspend({ key }: Context): Request {
  return { patch: { spec: { suspend: true } }, announcement: [words`Suspended ${key}`], isSuccess: () => true };
}

function resume({ key }: Context): Request {
  return {
    patch: { spec: { suspend: null } },
    announcement: [words`Resumed ${key}`],
    isSuccess: (now) => isDeployed(now) || isHeld(now),
  };
}

const REQUESTS = { approve, reconcile, redeploy, rollback, suspend, resume };
export type RequestName = keyof typeof REQUESTS;

/** Sets an annotation or a field, and follows the release until it comes to rest. Throws unless that is a success. */
export function request(
  command: RequestName,
  [name = '', argument]: (string | undefined)[],
  flags: RequestFlags,
  environment: Environment,
): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal } = session;
    const release = await getRelease(session, name);
    const key = secretFree(keyOf(release.metadata));
    const asked = await REQUESTS[command]({ session, release, key, argument, flags });
    const { isAnswer, isSuccess = isDeployed } = asked;
    const written = await write(session, release, asked.patch);
    if (!flags.output) terminal.printAll(asked.announcement);
    const isOver = (now: HelmRelease): boolean => isSuccess(now) || hasComeToRest(now);
    const options = { isAnswer, isOver, timeoutMs: flags.timeout, quiet: Boolean(flags.output) };
    const last = flags.wait ? await follow(session, written, options) : written;
    if (flags.output) terminal.data(serializeRelease(last, flags.output));
    if (!flags.wait || isSuccess(last)) return;
    const { phase, reason } = stateOf(last);
    const retry = last.status?.nextRetryAt ? ', and the operator will try again' : '';
    const outcome = phase === 'DEPLOYED' ? 'has another plan now' : `is ${phase} (${reason})${retry}`;
    throw new Error(`${key} ${outcome}; see windvane status ${name} -n ${session.namespace}`);
  });
}
