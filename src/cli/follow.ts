import { isLastingWait, isStalled, messageOf } from '../api/failure.js';
import { type Masked, secretFree, words } from '../api/masked.js';
import { HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { type KubeObject, keyOf } from '../kube/objects.js';
import { Bell } from '../kube/timing.js';
import { Watch } from '../kube/watch.js';
import { stateOf } from '../views/state.js';
import { phaseSpan } from './draw/phase.js';
import type { Session } from './session.js';
import { type Line, styled } from './terminal.js';

export interface FollowOptions {
  /** Whether a status is an answer to the request. Those before it are not shown. */
  isAnswer?(release: HelmRelease): boolean;
  isOver(release: HelmRelease): boolean;
  timeoutMs: number;
  /** Gives up as soon as a deletion begins. */
  failsIfDeleted?: boolean;
  /** Shows nothing, for when standard output is for data. */
  quiet?: boolean;
}

const FRAMES = [...'⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏'];
const FRAME_MS = 100;
const PHASE_WIDTH = 9;

/** Whether there is no progress left to watch. A failure counts once its attempt, and any rollback of it, has ended. */
export function hasComeToRest(release: HelmRelease): boolean {
  const { phase, reason } = stateOf(release);
  if (phase === 'WAITING') return isLastingWait(reason);
  if (phase !== 'FAILED') return phase !== 'DEPLOYING';
  const { nextRetryAt, ledger } = release.status ?? {};
  // The phase stays FAILED while a retry runs, and while the operator gets over an error that is no attempt.
  const whileWorking = [ledger?.failure?.reason, 'RolledBack', 'InternalError', 'ClusterUnavailable'];
  return Boolean(nextRetryAt) || isStalled(reason) || !whileWorking.includes(reason);
}

/** Shows each state that a release goes through from `written` on, and gives the resource in the last one. */
export async function follow(session: Session, written: HelmRelease, options: FollowOptions): Promise<HelmRelease> {
  const { terminal, signal } = session;
  const { name, namespace, uid } = written.metadata;
  let { generation } = written.metadata;
  const subject = `HelmRelease ${keyOf(written.metadata)}`;
  const startedAt = Date.now();
  const elapsed = (): Masked => secretFree(`${((Date.now() - startedAt) / 1000).toFixed(1).padStart(6)}s  `);
  const bell = new Bell();
  const unread: (HelmRelease | undefined)[] = [written];
  const watch = new Watch(session.client, {
    resource: HELM_RELEASES,
    namespace,
    query: { fieldSelector: `metadata.name=${name}` },
    after: written as unknown as KubeObject,
    keep: (object) => object as unknown as HelmRelease,
    onChange: (_key, release) => {
      unread.push(release);
      bell.ring();
    },
  });
  let shown: string | undefined;
  const show = (...lines: Line[]): void => (options.quiet ? undefined : terminal.print(...lines));
  try {
    for (let frame = 0; ; frame++) {
      for (const release of unread.splice(0)) {
        // A watch that was down may find another resource of the same name.
        if (!release || release.metadata.uid !== uid) throw new Error(`${subject} was deleted`);
        if (options.failsIfDeleted && release.metadata.deletionTimestamp)
          throw new Error(`${subject} is being deleted`);
        if (release.metadata.generation !== generation && !release.metadata.deletionTimestamp) {
          show([styled('dim', elapsed()), words`The spec was edited; following the new one`]);
          shown = undefined;
        }
        generation = release.metadata.generation;
        const state = stateOf(release);
        if (!state.current || options.isAnswer?.(release) === false) continue;
        const text = `${state.phase}: ${state.message}`;
        if (text !== shown) show([styled('dim', elapsed()), phaseSpan(state, PHASE_WIDTH), words`  ${state.message}`]);
        shown = text;
        if (options.isOver(release)) return release;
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
