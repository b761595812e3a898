import { objectsAt, stringAt } from '../api/json.js';
import { matchesTarget } from '../api/selector.js';
import { isMarkedKeep, owningRelease } from '../helm/ownership.js';
import { hasCode, ignoring, isNotFound } from '../kube/errors.js';
import { isCrd, isKind, type KubeObject, keyOf, PODS, pathOf } from '../kube/objects.js';
import type { ObjectAccess } from './access.js';
import { claimantOf, isHookObject, wasMadeBy } from './claims.js';
import { type Address, pathTo, readLive } from './identity.js';

export interface Candidate extends Address {
  /** Whether a stored manifest marks it `helm.sh/resource-policy: keep`. */
  keep?: boolean | undefined;
  /** Delete it only if it is still this object. */
  uid?: string | undefined;
}

/** What lets a delete through. */
export interface Permit {
  purpose: 'upgrade' | 'rollback' | 'uninstall' | 'hook';
  /** The protected objects that may go: those of an approved plan by UID, or all. */
  covers: 'all' | readonly string[];
}

export type Judgement =
  { outcome: 'gone' } | { outcome: 'foreign' | 'kept' | 'protected' | 'allowed'; live: KubeObject };

const MAX_CONFLICTS = 5;

function hasClaims(object: KubeObject): boolean {
  return isKind(object, 'StatefulSet.apps') && objectsAt(object, 'spec', 'volumeClaimTemplates').length > 0;
}

function isProtected({ settings }: ObjectAccess, object: KubeObject): boolean {
  return (
    isCrd(object) ||
    isKind(object, 'PersistentVolumeClaim', 'PersistentVolume', 'Namespace') ||
    // Kubernetes deletes such a set's claims with it.
    (hasClaims(object) &&
      stringAt(object, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete') ||
    (settings.protect ?? []).some((target) => matchesTarget(target, object))
  );
}

/** Whether an upgrade that deletes this object can lose data. */
export function storesData(access: ObjectAccess, object: KubeObject): boolean {
  return isProtected(access, object) || hasClaims(object);
}

function judgeLive(
  access: ObjectAccess,
  candidate: Candidate,
  live: KubeObject | undefined,
  permit: Permit,
): Judgement {
  if (!live || (candidate.uid && live.metadata.uid !== candidate.uid)) return { outcome: 'gone' };
  const owner = owningRelease(live);
  // Someone may have stripped the marks, as `kubectl replace` does.
  const isUnmarked = !claimantOf(live) && wasMadeBy(access, live);
  const isHook = !owner && permit.purpose === 'hook' && isHookObject(live);
  if (owner !== keyOf(access.id) && !isUnmarked && !isHook) return { outcome: 'foreign', live };
  // On a hook object, Helm goes by the delete policy alone.
  if ((candidate.keep || isMarkedKeep(live)) && !isHook) return { outcome: 'kept', live };
  const guarded = permit.purpose === 'upgrade' ? storesData(access, live) : isProtected(access, live);
  const covered = permit.covers === 'all' || permit.covers.includes(live.metadata.uid ?? '');
  return { outcome: guarded && !covered ? 'protected' : 'allowed', live };
}

/** What `deleteThroughGate` would do now. */
export async function judge(access: ObjectAccess, candidate: Candidate, permit: Permit): Promise<Judgement> {
  return judgeLive(access, candidate, await readLive(access, candidate), permit);
}

/**
 * The only code that deletes an object of a release. It judges the live object, and the delete holds only for the
 * version that was judged. `allowed` means that the deletion has begun, and `live` has a `deletionTimestamp` if it lasts.
 */
export async function deleteThroughGate(
  access: ObjectAccess,
  candidate: Candidate,
  permit: Permit,
): Promise<Judgement> {
  for (let tries = 1; ; tries++) {
    const judgement = await judge(access, candidate, permit);
    if (judgement.outcome !== 'allowed' || judgement.live.metadata.deletionTimestamp) return judgement;
    const { uid, resourceVersion } = judgement.live.metadata;
    // An object whose status never rests would otherwise outrun every try.
    const preconditions = tries < MAX_CONFLICTS ? { uid, resourceVersion } : { uid };
    try {
      const reply = await access.client.request('DELETE', pathTo(candidate), {
        body: { preconditions, propagationPolicy: 'Background' },
      });
      return reply.metadata?.deletionTimestamp ? { outcome: 'allowed', live: reply } : judgement;
    } catch (error) {
      if (isNotFound(error)) return { outcome: 'gone' };
      if (!hasCode(error, 409) || tries === MAX_CONFLICTS) throw error;
    }
  }
}

/** Deletes a pod, exactly as it was seen, for one of the release's workloads to make again. */
export async function deletePodOf(
  access: ObjectAccess,
  workload: KubeObject,
  { metadata }: KubeObject,
): Promise<boolean> {
  const { uid, resourceVersion, namespace, name, ownerReferences } = metadata;
  const controlled = ownerReferences?.some((owner) => owner.controller && owner.uid === workload.metadata.uid);
  if (!controlled || owningRelease(workload) !== keyOf(access.id)) return false;
  const body = { preconditions: { uid, resourceVersion } };
  return Boolean(
    await access.client.request('DELETE', pathOf(PODS, namespace, name), { body }).catch(ignoring(404, 409)),
  );
}
