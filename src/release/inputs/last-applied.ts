import { dig, type Json, sameJson } from '../../api/json.js';
import type { Metadata } from '../../api/metadata.js';
import type { HelmRelease } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import { LAST_APPLIED } from '../../kube/objects.js';
import { isStillStored, withDroppedNulls } from '../../values/dropped-nulls.js';
import { managersForRequests } from '../state/lasting-requests.js';

/* A client-side apply, by kubectl or Argo CD, drops nulls from what it sends. They survive only in its annotation. */

type InlineValues = Pick<Spec, 'values' | 'set'>;

/** Whether a server-side apply has given the whole spec, and not only a value or a version. That keeps its own nulls. */
export function isAppliedByServer({ metadata }: { metadata: Metadata }, ...pathToChart: string[]): boolean {
  return (metadata.managedFields ?? []).some(
    ({ operation, fieldsV1 }) =>
      operation === 'Apply' &&
      Object.keys(dig(fieldsV1, ...pathToChart.map((key) => `f:${key}`)) ?? {}).some((key) => key !== 'f:version'),
  );
}

function restoredFrom(applied: Json | undefined, resource: HelmRelease): InlineValues | undefined {
  const { values = {}, set = [] } = resource.spec;
  const [writtenValues, writtenSet] = [dig(applied, 'values') ?? {}, dig(applied, 'set') ?? []];
  const isEdited = !isStillStored([values, set as Json], [writtenValues, writtenSet]);
  // A patch builds on the last apply, while another apply replaces it and may leave its annotation behind.
  if (isEdited && isAppliedByServer(resource, 'spec', 'chart')) return undefined;
  const isRemoved = !resource.spec.values && !isStillStored(values, writtenValues);
  const restored = {
    values: isRemoved ? values : withDroppedNulls(values, writtenValues),
    set: withDroppedNulls(set as Json, writtenSet),
  };
  return sameJson(restored, { values, set }) ? undefined : (restored as InlineValues);
}

/** `values` and `set` as the user wrote them, or undefined if the spec has them so. Never throws. */
export function valuesAsApplied(resource: HelmRelease): InlineValues | undefined {
  const text = resource.metadata.annotations?.[LAST_APPLIED];
  try {
    return text?.includes('null') ? restoredFrom(dig(JSON.parse(text), 'spec'), resource) : undefined;
  } catch {
    // An annotation may hold anything, such as no JSON or JSON that nests beyond the stack.
    return undefined;
  }
}

/** Drops what the operator never reads, which is most of a resource's size. */
export function slim(resource: HelmRelease): HelmRelease {
  const { managedFields, annotations, ...metadata } = resource.metadata;
  const { [LAST_APPLIED]: _applied, ...others } = annotations ?? {};
  const toRewrite = managersForRequests(resource) && { managedFields };
  return {
    ...resource,
    metadata: { ...metadata, ...toRewrite, annotations: valuesAsApplied(resource) ? annotations : others },
  };
}
