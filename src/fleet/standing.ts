/** What a HelmRelease's status means to its set. The operator and the command line share it. */
import { findCondition, type HelmRelease, requestsOf, settingsOf } from '../api/release.js';
import type { SetMarks } from '../api/set-marks.js';

export type Standing =
  /** It has no HelmRelease yet. */
  | 'absent'
  /** Ready and Healthy at the generation that the set wrote. */
  | 'ready'
  /** Ready, with pods that are only starting. */
  | 'starting'
  | 'progressing'
  /** It will go on by itself, as after a window or an outage of the source. */
  | 'waiting'
  | 'failed'
  | 'unreachable'
  /** Suspended or rolled back by someone, and not ready. Or not the set's at all. */
  | 'held';

export interface Cause {
  reason: string;
  message: string;
}

export interface Verdict {
  standing: Standing;
  /** Set where a person may want to know. */
  cause?: Cause | undefined;
  /** The set may not write to it. */
  isPaused?: boolean;
  /** Since when it has been Ready and Healthy, which tells of a break that the set did not see. Epoch ms of a whole second. */
  healthySince?: number;
  /** Epoch ms at which it changes by the clock alone. */
  until?: number;
}

/** A failure of these says nothing about the revision. */
const NO_FAULT = ['SourceUnavailable', 'InternalError'];
/** A rollback is made, or can't be. */
const END_OF_ROLLBACK = ['HeldAtRevision', 'InvalidSpec', 'NotAllowed', 'Frozen'];

function isCurrent({ metadata, status }: HelmRelease): boolean {
  return status?.observedGeneration === metadata.generation;
}

function byStatus(child: HelmRelease, now: number): Verdict {
  const { status } = child;
  const ready = findCondition(status, 'Ready');
  if (!ready || !isCurrent(child) || status?.phase === 'DEPLOYING') return { standing: 'progressing' };
  const cause = { reason: ready.reason, message: ready.message };
  // The kubeconfig of a cluster that is still being made is missing.
  if (ready.reason === 'ClusterUnavailable' || ready.message.startsWith('Waiting for a kubeconfig'))
    return { standing: 'unreachable', cause };
  if (status?.phase === 'FAILED' && !NO_FAULT.includes(ready.reason)) return { standing: 'failed', cause };
  if (status?.phase !== 'DEPLOYED') return { standing: 'waiting', cause };
  const [healthy, update] = ['Healthy', 'UpdatePending'].map((type) => findCondition(status, type));
  if (update?.status === 'True') return { standing: 'waiting', cause: update };
  // An annotation leaves the generation as it is.
  const { redeploy = status.lastHandled?.redeploy } = requestsOf(child);
  if (!healthy || redeploy !== status.lastHandled?.redeploy) return { standing: 'progressing' };
  if (healthy.status === 'True') {
    const since = [ready, healthy].map(({ lastTransitionTime }) => Date.parse(lastTransitionTime));
    return { standing: 'ready', healthySince: Math.max(...since) };
  }
  if (healthy.reason === 'Progressing') return { standing: 'starting' };
  // Without `wait` it is deployed at once, while the pods that fail may still be those of the revision before.
  const { wait, timeoutMs } = settingsOf(child);
  const until = wait ? 0 : Date.parse(ready.lastTransitionTime) + timeoutMs;
  return now < until ? { standing: 'starting', cause: healthy, until } : { standing: 'failed', cause: healthy };
}

function isHeldAt({ status }: HelmRelease, revision: string): boolean {
  return status?.lastHandled?.rollbackTo !== revision || Boolean(status.ledger?.hold);
}

/** Whether a rollback that the set asked for is over, so that the request should go. */
export function hasReturned(child: HelmRelease, { rollbackTo }: SetMarks): boolean {
  if (rollbackTo === undefined) return false;
  if (requestsOf(child).rollbackTo !== rollbackTo) return true;
  if (!isCurrent(child) || child.status?.lastHandled?.rollbackTo !== rollbackTo) return false;
  return !isHeldAt(child, rollbackTo) || END_OF_ROLLBACK.includes(findCondition(child.status, 'Ready')?.reason ?? '');
}

export function verdictOn(child: HelmRelease, marks: SetMarks | undefined, now: number): Verdict {
  const { name, namespace, deletionTimestamp } = child.metadata;
  const verdict = byStatus(child, now);
  if (deletionTimestamp) {
    const message = `It is being deleted${verdict.cause ? `. ${verdict.cause.message}` : ''}`;
    const standing = verdict.standing === 'unreachable' ? 'unreachable' : 'waiting';
    return { standing, isPaused: true, cause: { reason: 'Uninstalling', message } };
  }
  const { rollbackTo } = requestsOf(child);
  if (rollbackTo !== undefined && rollbackTo !== marks?.rollbackTo && isHeldAt(child, rollbackTo)) {
    const message = `It was rolled back to revision ${rollbackTo}, and the set leaves it alone until "windvane rollback ${name} --clear -n ${namespace}"`;
    return { standing: 'held', isPaused: true, cause: { reason: 'HeldAtRevision', message } };
  }
  if (!child.spec.suspend) return verdict;
  const message = `It is suspended, and the set leaves it alone until "windvane resume ${name} -n ${namespace}"`;
  const isWell = ['ready', 'starting', 'progressing'].includes(verdict.standing);
  return { ...(isWell ? verdict : { standing: 'held' }), isPaused: true, cause: { reason: 'Suspended', message } };
}
