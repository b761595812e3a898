import { GROUP } from '../api/release.js';
import { owningRelease } from '../helm/ownership.js';
import type { KubeObject } from '../kube/objects.js';
import type { ObjectAccess } from './access.js';

/** On a hook object: the release that made it, as `namespace/name`. */
export const HOOK_OF = `${GROUP}/hook-of`;
/** On an object from `crds/`: the release that maintains it. Helm itself marks no owner on these. */
export const CRD_OF = `${GROUP}/crd-of`;

/** The release that a live object names, whether it came from `templates/`, `crds/` or a hook. */
export function claimantOf(live: KubeObject): string | undefined {
  const { annotations } = live.metadata;
  return owningRelease(live) ?? annotations?.[CRD_OF] ?? annotations?.[HOOK_OF];
}

/** The items of a `List` hook lack Helm's annotation, which is on the list. */
export function isHookObject({ metadata: { annotations } }: KubeObject): boolean {
  return (annotations?.['helm.sh/hook'] ?? annotations?.[HOOK_OF]) !== undefined;
}

/** As much of a UID as `ledger.made` keeps. */
export function shortUid(uid: string): string {
  return uid.slice(0, 8);
}

/** Whether this very object, and not only one of its name, has carried the release's marks. */
export function wasMadeBy({ ledger }: ObjectAccess, { metadata: { uid } }: KubeObject): boolean {
  return Boolean(uid && ledger().made?.includes(shortUid(uid)));
}
