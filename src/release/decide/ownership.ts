import { ANNOTATIONS, keepsRelease } from '../../api/release.js';
import { currentLife } from '../../helm/records/history.js';
import { hasRevisions } from '../state/state.js';
import { blocked, type Decision } from './decision.js';
import { failureOf, isStatusNew } from './facts.js';
import { whenDue } from './retries.js';
import type { Deletion, Snapshot } from './snapshot.js';

/* The rules for a release that changes hands, or whose resource is deleted. */

/** To rename a resource, Argo CD and Flux delete one and create another. The second step follows within this time. */
const RENAME_MS = 10_000;

export function leaveOrUninstallWhenDeleted(snapshot: Snapshot): Decision | undefined {
  const { deletion, settings, ownership, inaccessible, state } = snapshot;
  if (!deletion) return undefined;
  if (deletion.crdIsGoing || deletion.outlivesSet) return { kind: 'leave' };
  const isKept = keepsRelease(settings);
  const handOver = waitForSuccessor(snapshot, deletion, isKept);
  if (handOver) return isStatusNew(snapshot) ? { kind: 'trust' } : handOver;
  // What Flux manages again has been handed back.
  if (isKept || snapshot.flux?.state === 'active') return { kind: 'leave' };
  // The rights to uninstall vanish with the namespace, which must not hang on them.
  if (deletion.namespaceIsGoing && (inaccessible || failureOf(snapshot, 'uninstall'))) return { kind: 'leave' };
  if (inaccessible && hasRevisions(state)) return { kind: 'blocked', failure: inaccessible };
  // The records go with the target namespace, while objects outside it stay and are still ours to delete.
  const leftObjects = ownership.kind === 'free' && state.ledger.outside;
  if (ownership.kind !== 'ours' && !leftObjects) return { kind: 'leave' };
  if (isStatusNew(snapshot)) return { kind: 'trust' };
  if (deletion.dependents.length > 0 && !deletion.namespaceIsGoing) {
    return blocked(
      'DependencyNotReady',
      `Waiting for the deletion of what depends on it: ${deletion.dependents.join(', ')}. Delete those, or remove this release from their dependsOn, and it is uninstalled`,
    );
  }
  return whenDue(snapshot, { kind: 'uninstall', subject: 'uninstall' });
}

/** The offer is made in status and the successor acts on it, so the two need not run in one process. */
function waitForSuccessor(snapshot: Snapshot, deletion: Deletion, isKept: boolean): Decision | undefined {
  const { ownership, history, state, now, gitOps } = snapshot;
  const newest = currentLife(history).at(-1);
  if (ownership.kind !== 'ours' || !newest || newest.status === 'uninstalling' || deletion.namespaceIsGoing)
    return undefined;
  const { successor } = deletion;
  const until = (state.deletedAt ?? now) + RENAME_MS;
  if (successor && (!isKept || now < until)) {
    return blocked(
      'AwaitingSuccessor',
      `Waiting for HelmRelease ${successor.name}, which names the same release, to take it over. If it is not meant to, delete it too`,
      { successor: successor.uid, until: isKept ? until : undefined },
    );
  }
  if (isKept || !gitOps || now >= until) return undefined;
  const message = 'Uninstalling in a few seconds, unless another HelmRelease appears that names the same release';
  return blocked('AwaitingSuccessor', message, { until });
}

export function takeOverFromPredecessor({ ownership }: Snapshot): Decision | undefined {
  return ownership.kind === 'taken' && ownership.offer ? { kind: 'takeOver', offer: ownership.offer } : undefined;
}

export function refuseAnothersRelease({ ownership, requests, settings, gitOps, now }: Snapshot): Decision | undefined {
  const release = `The release ${settings.targetNamespace}/${settings.releaseName}`;
  if (ownership.kind === 'taken') {
    const owned = `${release} is owned by ${ownership.by}`;
    if (ownership.isDeleted || (ownership.orphans && requests.adopt)) {
      const which = ownership.isDeleted ? 'is being deleted' : 'has deletionPolicy: Orphan';
      return blocked('OwnedByAnother', `${owned}, which ${which}. Waiting for that resource to go`, {
        isPassing: true,
      });
    }
    // Flux prunes the old name just after it has created the new one, and would give up on a stalled resource.
    const until = gitOps && now < gitOps.createdAt + RENAME_MS ? gitOps.createdAt + RENAME_MS : undefined;
    const how = ownership.predecessor
      ? ', which then hands the release over'
      : ' with deletionPolicy: Orphan and adopt';
    const advice = `Choose another releaseName, or delete that resource${how}`;
    return blocked('OwnedByAnother', `${owned}. ${advice}`, { until, isPassing: until !== undefined });
  }
  if (ownership.kind !== 'unowned' || requests.adopt) return undefined;
  return blocked(
    'ReleaseExists',
    `${release} already exists and is left untouched. To take it over, annotate with ${ANNOTATIONS.adopt}: "true"`,
  );
}
