import { ANNOTATIONS } from '../api/release.js';
import type { ReleaseAccess } from '../health/access.js';
import { owningRelease } from '../helm/ownership.js';
import { isKind, type KubeObject, keyOf } from '../kube/objects.js';
import { claimantOf, isHookObject, wasMadeBy } from '../objects/claims.js';
import type { Placed } from '../objects/identity.js';
import { type Rejection, rejection } from '../objects/rejections.js';
import type { PlanContext } from './context.js';
import { type Earlier, isAdoptedCrd } from './earlier.js';

/** Whether an object that no release's templates claim is this release's all the same, from whatever part of its chart. */
export function isOurs(access: ReleaseAccess, id: string, live: KubeObject, earlier: Earlier): boolean {
  return (
    claimantOf(live) === keyOf(access.id) ||
    // Someone may have stripped the marks, and Helm puts none on its hooks and `crds/`.
    wasMadeBy(access, live) ||
    earlier.deployed.has(id) ||
    isAdoptedCrd(earlier, live) ||
    (isHookObject(live) && Boolean(earlier.versions.get(id)?.some(isHookObject)))
  );
}

export function conflictOver(
  context: PlanContext,
  { id, ref }: Placed,
  live: KubeObject,
  earlier: Earlier,
): Rejection | undefined {
  const owner = owningRelease(live);
  if (owner && owner !== keyOf(context.id))
    return rejection(ref, 'ObjectConflict', `it belongs to the release ${owner}`);
  const isOwnNamespace =
    isKind(ref, 'Namespace') && ref.name === context.id.namespace && context.settings.createNamespace;
  if (isOurs(context, id, live, earlier) || isOwnNamespace || context.requests.adoptObjects) return undefined;
  const advice = `to take it over, annotate the HelmRelease with ${ANNOTATIONS.adoptObjects}: "true"`;
  return rejection(ref, 'ObjectConflict', `it exists and belongs to no release; ${advice}`);
}
