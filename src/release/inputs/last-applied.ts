import { dig, type Json, sameJson } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import { LAST_APPLIED } from '../../kube/objects.js';
import { withDroppedNulls } from '../../values/dropped-nulls.js';

/* A client-side apply, by kubectl or Argo CD, drops nulls from what it sends. They survive only in its annotation. */

type InlineValues = Pick<Spec, 'values' | 'set'>;

function restoredFrom(applied: Json | undefined, { values = {}, set = [] }: Spec): InlineValues | undefined {
  const restored = {
    values: withDroppedNulls(values, dig(applied, 'values')) ?? values,
    set: withDroppedNulls(set as Json, dig(applied, 'set')) ?? set,
  };
  return sameJson(restored, { values, set }) ? undefined : (restored as InlineValues);
}

/** `values` and `set` as the user wrote them, or undefined if the spec has them so. Never throws. */
export function valuesAsApplied({ metadata, spec }: HelmRelease): InlineValues | undefined {
  const text = metadata.annotations?.[LAST_APPLIED];
  try {
    return text?.includes('null') ? restoredFrom(dig(JSON.parse(text), 'spec'), spec) : undefined;
  } catch {
    // An annotation may hold anything, such as no JSON or JSON that nests beyond the stack.
    return undefined;
  }
}

/** Drops what the operator never reads, which is most of a resource's size. */
export function slim(resource: HelmRelease): HelmRelease {
  const { managedFields: _, annotations, ...metadata } = resource.metadata;
  const { [LAST_APPLIED]: _applied, ...others } = annotations ?? {};
  return { ...resource, metadata: { ...metadata, annotations: valuesAsApplied(resource) ? annotations : others } };
}
