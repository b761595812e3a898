import type { ApiError } from '../../kube/errors.js';
import type { KubeObject } from '../../kube/objects.js';
import { describePath, type FieldPath, putAt } from '../differences.js';
import type { ForeignField, Merge } from '../merge/merge.js';

/** Each costs a dry run, to learn whether it may stay after all. */
const MAX_SUSPECTS = 64;

/** By index alone, as the server names a field and as repeated names require. */
function byIndex(path: FieldPath): FieldPath {
  return path.map((step) => (typeof step === 'string' ? step : { index: step.index }));
}

function stepsOf(field: string): string[] {
  return field.split(/[.[\]]+/).filter(Boolean);
}

/** How many steps one must go up from a rejected field to have the other in sight. */
function distance(rejected: string[], other: string[]): number {
  const parting = rejected.findIndex((step, depth) => depth < other.length && step !== other[depth]);
  return parting < 0 ? 0 : rejected.length - parting;
}

export function without(merged: KubeObject, fields: readonly ForeignField[]): KubeObject {
  const object = structuredClone(merged);
  // A list's items come in their order, so going backwards shifts none that is still to go.
  for (const { path } of fields.toReversed()) putAt(object, byIndex(path), undefined);
  return object;
}

/**
 * The fewest of other people's fields that must go for the server to take a merged object, sought outwards from the
 * fields that it rejected. Undefined if the chart's own fields are to blame.
 */
export async function conflictingFields(
  { merged, foreign }: Merge,
  { causes }: ApiError,
  isAccepted: (object: KubeObject) => Promise<boolean>,
): Promise<ForeignField[] | undefined> {
  const rejected = causes.map(({ field }) => stepsOf(field));
  const distances = foreign.map(({ path }) =>
    Math.min(...rejected.map((steps) => distance(steps, stepsOf(describePath(byIndex(path)))))),
  );
  for (const reach of [...new Set(distances)].sort((a, b) => a - b)) {
    let suspects = foreign.filter((_, index) => (distances[index] ?? 0) <= reach);
    if (suspects.length > MAX_SUSPECTS) return undefined;
    if (!(await isAccepted(without(merged, suspects)))) continue;
    for (const suspect of suspects) {
      const rest = suspects.filter((other) => other !== suspect);
      if (rest.length > 0 && (await isAccepted(without(merged, rest)))) suspects = rest;
    }
    return suspects;
  }
  return undefined;
}
