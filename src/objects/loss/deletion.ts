import { stringAt } from '../../api/json.js';
import { matchesTarget } from '../../api/selector.js';
import type { Spec } from '../../api/spec.js';
import { describe, groupKind, isKind, type KubeObject, refOf } from '../../kube/objects.js';
import { claimTemplatesOf, deletesClaims } from '../volumes/templates.js';
import { cannotTell } from './storage.js';
import { type Loss, named, type Scope } from './transition.js';

/* Data that goes with an object that is deleted. */

export const MARK_KEEP = 'To keep it, annotate it with helm.sh/resource-policy=keep and run windvane reconcile';

const STORES: Record<string, string> = {
  PersistentVolumeClaim: 'The data on its volume would be lost',
  PersistentVolume: 'The data on it would be lost',
  Namespace: 'Everything in it would be deleted',
  'CustomResourceDefinition.apiextensions.k8s.io': 'Every resource of its kind would be deleted',
};

/** What an object itself shows of the data that would go with it. */
export function dataIn(live: KubeObject, protect: Spec['protect'], purpose: Scope['purpose']): string | undefined {
  if (deletesClaims(live, 'whenDeleted')) return 'Its claims would be deleted with it, since whenDeleted is Delete';
  if (purpose === 'upgrade' && claimTemplatesOf(live).length > 0)
    return 'Its claims would stay, but a set of another name would start without their data';
  const isListed = protect?.some((target) => matchesTarget(target, live));
  return STORES[groupKind(live)] ?? (isListed ? 'It is listed in spec.protect' : undefined);
}

export async function lossByDeleting(scope: Scope, live: KubeObject): Promise<Loss | undefined> {
  const loss = { remedy: MARK_KEEP, stakes: [], paths: [] };
  const what = dataIn(live, scope.storage.access.settings.protect, scope.purpose);
  if (what) return { ...loss, what };
  const { objects, unreadable } = await scope.storage.dependentsOf(live);
  const stakes = objects.map((object) => describe(refOf(object)));
  if (stakes.length > 0) return { ...loss, stakes, what: `It owns ${named(stakes)}, which would be deleted with it` };
  return unreadable ? { ...loss, stakes: ['unknown'], what: cannotTell('it owns claims', unreadable) } : undefined;
}

/** Kubernetes deletes a volume that no claim has any more as soon as its policy says so. */
export function lossByReclaiming(before: KubeObject, after: KubeObject): Loss | undefined {
  const path = ['spec', 'persistentVolumeReclaimPolicy'];
  const isReleased = isKind(before, 'PersistentVolume') && stringAt(before, 'status', 'phase') === 'Released';
  if (!isReleased || stringAt(before, ...path) !== 'Retain' || stringAt(after, ...path) === 'Retain') return undefined;
  return {
    what: 'Its claim is gone, so the data on it would be deleted at once',
    remedy: 'To keep it, leave persistentVolumeReclaimPolicy at Retain',
    stakes: ['volume'],
    paths: [path],
  };
}
