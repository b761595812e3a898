/** A set's recipe as its author wrote it: a null stays a null, and an integer keeps its digits. */
import { dig, type Json, sameJson, tryJson } from '../api/json.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../api/set.js';
import type { Spec } from '../api/spec.js';
import { LAST_APPLIED } from '../kube/objects.js';
import { withExactIntegers } from '../release/inputs/exact-integers.js';
import { isAppliedByServer } from '../release/inputs/last-applied.js';
import type { Identity } from '../release/inputs/references.js';
import { isStillStored, withDroppedNulls } from '../values/dropped-nulls.js';
import type { Path } from '../values/paths.js';
import type { Recipe } from './expand.js';

type InlineValues = Pick<Spec, 'values' | 'set'>;

function withNulls<T extends InlineValues>(stored: T, written: Json | undefined, isReplaced: boolean): T {
  const held = { values: stored.values ?? {}, set: (stored.set ?? []) as Json };
  const applied = { values: dig(written, 'values') ?? {}, set: dig(written, 'set') ?? [] };
  if (!isStillStored(held, applied) && (isReplaced || !stored.values)) return stored;
  const restored = withDroppedNulls(held, applied);
  return sameJson(restored, held) ? stored : { ...stored, ...(restored as InlineValues) };
}

/** Drops what is never read, and first puts back the nulls that survive only in the annotation of a client-side apply. */
export function slimSet(set: HelmReleaseSet): HelmReleaseSet {
  const { managedFields: _, annotations: all, ...rest } = set.metadata;
  const { [LAST_APPLIED]: text, ...annotations } = all ?? {};
  const slim = { ...set, metadata: { ...rest, annotations } };
  const applied = text?.includes('null') ? dig(tryJson(text), 'spec') : undefined;
  if (!applied) return slim;
  const isReplaced = isAppliedByServer(set, 'spec', 'template', 'spec', 'chart');
  const { template, overrides } = set.spec;
  const spec = {
    ...set.spec,
    template: { ...template, spec: withNulls(template.spec, dig(applied, 'template', 'spec'), isReplaced) },
    // An override has no key, so it keeps its nulls only while it is as written.
    overrides: overrides?.map((each, index) => withNulls(each, dig(applied, 'overrides', index), true)),
  };
  return { ...slim, spec };
}

/** `as` reads the set again if parsing may have rounded a number in `set`. */
export async function recipeIn(set: HelmReleaseSet, as: Identity): Promise<Recipe> {
  const exact = async <T extends InlineValues>(part: T, ...at: Path): Promise<T> => {
    if (!part.set) return part;
    const origin = { as, resource: HELM_RELEASE_SETS, object: set, path: ['spec', ...at, 'set'] };
    return { ...part, set: await withExactIntegers(part.set as Json, origin) };
  };
  const { template, overrides, setFromTarget } = set.spec;
  return {
    template: { ...template, spec: await exact(template.spec, 'template', 'spec') },
    overrides: overrides && (await Promise.all(overrides.map((each, index) => exact(each, 'overrides', index)))),
    setFromTarget,
  };
}
