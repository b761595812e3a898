import { dig, isObject, type Json } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import { isKind, type KubeObject, LAST_APPLIED, storedData } from '../../kube/objects.js';
import { contentOf } from '../../objects/differences.js';
import { type ValuesContext, valueLayers } from '../../release/inputs/values-from.js';
import { asDoubles } from '../../values/integers.js';
import { mergeLayers } from '../../values/merge.js';

function leavesBeyond(value: Json | undefined, known: (Json | undefined)[]): Json[] {
  if (!Array.isArray(value) && !isObject(value)) return value === undefined || known.includes(value) ? [] : [value];
  return Object.entries(value).flatMap(([key, item]) =>
    leavesBeyond(
      item,
      known.map((each) => dig(each, key)),
    ),
  );
}

/**
 * Live objects may hold what a Secret said before it was changed. So where a release takes values from Secrets, all
 * stored values are secret except those that its other sources give.
 */
export async function concealOldValues(
  versions: readonly HelmRelease[],
  storedValues: readonly Json[],
  context: ValuesContext,
): Promise<void> {
  if (!versions.some(({ spec }) => spec.valuesFrom?.some(({ kind }) => kind === 'Secret'))) return;
  const open: Json[] = [];
  for (const release of versions) {
    const valuesFrom = release.spec.valuesFrom?.filter(({ kind }) => kind !== 'Secret');
    // Sources that cannot be read leave more values masked.
    const layers = await valueLayers({ ...release, spec: { ...release.spec, valuesFrom } }, context).catch(() => []);
    open.push(asDoubles(mergeLayers(layers)));
  }
  context.redactor.addValues(storedValues.flatMap((values) => leavesBeyond(values, open)));
}

function dataOf(secret: KubeObject | undefined): Map<string, Json | undefined> {
  return new Map(Object.entries(secret ? storedData(secret) : {}));
}

/** One side of a diff. Of a Secret's data it tells only which keys there are, and which differ from the other side. */
export function shownSide(object: KubeObject, other: KubeObject | undefined, side: 'before' | 'after'): KubeObject {
  const shown = contentOf(object);
  const { [LAST_APPLIED]: _, ...annotations } = shown.metadata.annotations ?? {};
  shown.metadata.annotations = Object.keys(annotations).length > 0 ? annotations : undefined;
  if (!isKind(object, 'Secret')) return shown;
  const theirs = dataOf(other);
  const masked = [...dataOf(object)].map(([key, value]) => [
    key,
    theirs.has(key) && theirs.get(key) !== value ? `*** (${side})` : '***',
  ]);
  return { ...shown, data: masked.length > 0 ? Object.fromEntries(masked) : undefined, stringData: undefined };
}
