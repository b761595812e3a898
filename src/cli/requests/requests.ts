import { joined, type Masked, secretFree, words } from '../../api/masked.js';
import { commandFor, isSet, type ReleaseOrSet, titleOf } from '../../views/kinds.js';
import { stateOf } from '../../views/state.js';
import { annotation, newToken, write } from '../annotate.js';
import type { Environment } from '../environment.js';
import { follow, hasComeToRest, outcomeOf } from '../follow.js';
import { serializeResource } from '../output.js';
import { getRelease, getReleaseOrSet, inSession } from '../session.js';
import type { Line } from '../terminal.js';
import { approve } from './approve.js';
import {
  type Context,
  hasArrived,
  isAtGate,
  isHeld,
  type Request,
  type RequestFlags,
  refuseWhileSuspended,
} from './request.js';
import { redeploy, rollback } from './revisions.js';

function reconcile(context: Context): Request {
  refuseWhileSuspended(context);
  const token = newToken();
  return {
    patch: annotation('reconcile', token),
    announcement: [words`Asked for ${context.key} to be reconciled`],
    isAnswer: ({ status }) => status?.lastHandled?.reconcile === token,
  };
}

function suspend({ key }: Context): Request {
  return { patch: { spec: { suspend: true } }, announcement: [words`Suspended ${key}`], isSuccess: () => true };
}

function resume({ key }: Context): Request {
  return {
    patch: { spec: { suspend: null } },
    announcement: [words`Resumed ${key}`],
    isSuccess: (now) => hasArrived(now) || isHeld(now),
  };
}

const FOR_BOTH_KINDS = { approve, reconcile, suspend, resume };
const FOR_RELEASES = { redeploy, rollback };
export type RequestName = keyof typeof FOR_BOTH_KINDS | keyof typeof FOR_RELEASES;

async function prepare(
  command: RequestName,
  name: string,
  given: Pick<Context, 'session' | 'argument' | 'flags'>,
): Promise<[ReleaseOrSet, Request]> {
  const contextOf = <R extends ReleaseOrSet>(resource: R): Context<R> => ({
    ...given,
    resource,
    key: secretFree(titleOf(resource)),
  });
  if (command === 'redeploy' || command === 'rollback') {
    const release = await getRelease(given.session, name, command);
    return [release, await FOR_RELEASES[command](contextOf(release))];
  }
  const resource = await getReleaseOrSet(given.session, name);
  return [resource, await FOR_BOTH_KINDS[command](contextOf(resource))];
}

/** Checks and writes a request, and follows nothing. Gives what it has done, in one sentence. */
export async function send(
  command: RequestName,
  name: string,
  given: Pick<Context, 'session' | 'argument' | 'flags'>,
): Promise<Masked> {
  const [resource, { patch, announcement }] = await prepare(command, name, given);
  await write(given.session, resource, patch);
  return joined(
    announcement.filter((line) => typeof line === 'string'),
    '. ',
  );
}

/** Says how to go on from a soak or an approval, since the command ends there. */
function nextStep(set: ReleaseOrSet): Line {
  const next =
    stateOf(set).reason === 'Soaking'
      ? `The rollout goes on by itself. To follow it: ${commandFor('wait', set)}`
      : `To go on: ${commandFor('approve', set)}`;
  return secretFree(next);
}

/** Sets an annotation or a field, and follows the resource until it comes to rest. Throws unless that is a success. */
export function request(
  command: RequestName,
  [name = '', argument]: (string | undefined)[],
  flags: RequestFlags,
  environment: Environment,
): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const { terminal } = session;
    const [resource, asked] = await prepare(command, name, { session, argument, flags });
    const { isAnswer, isSuccess = hasArrived } = asked;
    const written = await write(session, resource, asked.patch);
    if (!flags.output) terminal.printAll(asked.announcement);
    const isOver = (now: ReleaseOrSet): boolean => isSuccess(now) || hasComeToRest(now);
    const options = { isAnswer, isOver, timeoutMs: flags.timeout, quiet: Boolean(flags.output) };
    const last = flags.wait ? await follow(session, written, options) : written;
    if (flags.output) terminal.data(serializeResource(last, flags.output));
    if (!flags.wait) return;
    if (!isSuccess(last)) {
      const replaced = isSet(last) ? 'has moved on without this approval' : 'has another plan now';
      const outcome = hasArrived(last) ? replaced : outcomeOf(last);
      throw new Error(`${titleOf(last)} ${outcome}; see ${commandFor('status', last)}`);
    }
    if (isAtGate(last) && !flags.output) terminal.print(nextStep(last));
  });
}
