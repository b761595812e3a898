import { isLastingWait, isStalled, isWaiting, messageOf } from '../api/failure.js';
import { type Masked, secretFree, words } from '../api/masked.js';
import type { HelmReleaseSet } from '../api/set.js';
import { type KubeObject, keyOf } from '../kube/objects.js';
import { Bell } from '../kube/timing.js';
import { Watch } from '../kube/watch.js';
import { isSet, type ReleaseOrSet, typeOf } from '../views/kinds.js';
import { stateOf } from '../views/state.js';
import { phaseSpan } from './draw/phase.js';
import type { Session } from './session.js';
import { type Line, styled } from './terminal.js';

export interface FollowOptions<R> {
  /** Whether a status is an answer to the request. Those before it are not shown. */
  isAnswer?(resource: R): boolean;
  isOver(resource: R): boolean;
  timeoutMs: number;
  /** Gives up as soon as a deletion begins. */
  failsIfDeleted?: boolean;
  /** Shows nothing, for when standard output is for data. */
  quiet?: boolean;
}

const FRAMES = [...'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'];
const FRAME_MS = 100;
const PHASE_WIDTH = 9;

/** Whether all that a set's targets wait for will pass without a person, such as a dependency. */
function waitsBriefly({ status }: HelmReleaseSet): boolean {
  return Boolean(status?.problems?.every(({ reason }) => isWaiting(reason) && !isLastingWait(reason)));
}

/** Whether there is no progress left to watch. A failure counts once its attempt, and any rollback of it, has ended. */
export function hasComeToRest(resource: ReleaseOrSet): boolean {
  const { phase, reason } = stateOf(resource);
  if (phase === 'WAITING')
    return isSet(resource) && reason === 'TargetsUnavailable' ? !waitsBriefly(resource) : isLastingWait(reason);
  if (phase !== 'FAILED') return phase !== 'DEPLOYING';
  // The phase stays FAILED while the operator gets over an error that is no attempt, and while a retry runs.
  const passing = ['InternalError', 'ClusterUnavailable'];
  if (isSet(resource)) return !passing.includes(reason);
  const { nextRetryAt, ledger } = resource.status ?? {};
  const whileWorking = [...passing, ledger?.failure?.reason, 'RolledBack'];
  return Boolean(nextRetryAt) || isStalled(reason) || !whileWorking.includes(reason);
}

/** Such as `is FAILED (NotReady), and the operator will try again`. */
export function outcomeOf(resource: ReleaseOrSet): string {
  const { phase, reason } = stateOf(resource);
  const retry = !isSet(resource) && resource.status?.nextRetryAt ? ', and the operator will try again' : '';
  return `is ${phase} (${reason})${retry}`;
}

/** Shows each state that a release or a set goes through from `written` on, and gives the resource in the last one. */
export async function follow<R extends ReleaseOrSet>(
  session: Session,
  written: R,
  options: FollowOptions<R>,
): Promise<R> {
  const { terminal, signal } = session;
  const { name, namespace, uid } = written.metadata;
  let { generation } = written.metadata;
  const subject = `${written.kind} ${keyOf(written.metadata)}`;
  const startedAt = Date.now();
  const elapsed = (): Masked => secretFree(`${((Date.now() - startedAt) / 1000).toFixed(1).padStart(6)}s  `);
  const bell = new Bell();
  const unread: (R | undefined)[] = [written];
  const watch = new Watch(session.client, {
    resource: typeOf(written),
    namespace,
    query: { fieldSelector: `metadata.name=${name}` },
    after: written as unknown as KubeObject,
    keep: (object) => object as unknown as R,
    onChange: (_key, resource) => {
      unread.push(resource);
      bell.ring();
    },
  });
  let shown: string | undefined;
  const show = (...lines: Line[]): void => (options.quiet ? undefined : terminal.print(...lines));
  try {
    for (let frame = 0; ; frame++) {
      for (const resource of unread.splice(0)) {
        // A watch that was down may find another resource of the same name.
        if (!resource || resource.metadata.uid !== uid) throw new Error(`${subject} was deleted`);
        if (options.failsIfDeleted && resource.metadata.deletionTimestamp)
          throw new Error(`${subject} is being deleted`);
        if (resource.metadata.generation !== generation && !resource.metadata.deletionTimestamp) {
          show([styled('dim', elapsed()), words`The spec was edited; following the new one`]);
          shown = undefined;
        }
        generation = resource.metadata.generation;
        const state = stateOf(resource);
        if (!state.current || options.isAnswer?.(resource) === false) continue;
        const text = `${state.phase}: ${state.message}`;
        if (text !== shown) show([styled('dim', elapsed()), phaseSpan(state, PHASE_WIDTH), words`  ${state.message}`]);
        shown = text;
        if (options.isOver(resource)) return resource;
      }
      const leftMs = startedAt + options.timeoutMs - Date.now();
      const watchError = watch.error ? `it cannot be watched: ${messageOf(watch.error)}` : undefined;
      if (leftMs <= 0) {
        const why = watchError ?? (shown ? `it is still ${shown}` : 'no operator has answered; is one running?');
        throw new Error(`timed out following ${subject}; ${why}`);
      }
      const activity = secretFree(watchError ?? (shown ? '' : 'waiting for the operator'));
      if (!options.quiet)
        terminal.draw([
          [styled('dim', elapsed()), styled('cyan', secretFree(`${FRAMES[frame % FRAMES.length]} `)), activity],
        ]);
      await bell.wait(terminal.live ? Math.min(leftMs, FRAME_MS) : leftMs, signal);
    }
  } finally {
    watch.stop();
    terminal.draw([]);
  }
}
