/** Traces a revision's values to the entries of the spec that give them. */
import { posix } from 'node:path';
import { Failure } from '../../api/failure.js';
import { dig, type Json, sameJson } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import type { Release } from '../../helm/records/release.js';
import { describe } from '../../kube/objects.js';
import { type FileContext, type FileLayer, fileLayer } from '../../release/inputs/values-files.js';
import { type ValuesContext, valueLayers, type WrittenLayer } from '../../release/inputs/values-from.js';
import { isExpression } from '../../values/expressions.js';
import { asDoubles } from '../../values/integers.js';
import { valuesText } from '../../values/merge.js';
import { type Path, parsePath } from '../../values/paths.js';

export interface Origin {
  /** A place in the spec, such as `values` or `valuesFrom[1]`, or else `chart`, `external`, `earlier` or `unknown`. */
  origin: string;
  /** The file or object that the entry names. */
  source?: string | undefined;
}

export interface NamedLayer extends Origin {
  /** Where it places its value. Empty for a map that is merged at the top. */
  at: Path;
  /** Undefined for an expression, and for a source that cannot be read. */
  value: Json | undefined;
  /** Why it cannot be read. */
  problem?: string | undefined;
}

/** A file of `chart.valuesFiles`, from the record's copy of the chart, so that no source is needed. */
export async function storedFileLayer(
  path: string,
  release: Release | undefined,
  resource: HelmRelease,
  context: FileContext,
): Promise<FileLayer> {
  const name = posix.normalize(path);
  if (name === 'values.yaml') return { merge: release?.chart.values ?? {} };
  const file = release?.chart.files?.find((each) => each.name === name);
  if (!file) throw new Failure('ValuesNotFound', `the record has no copy of ${path}`);
  const origin = `${path} in the chart`;
  return fileLayer({ text: valuesText(Buffer.from(file.data ?? '', 'base64'), origin), origin }, resource, context);
}

function contentOf(layer: WrittenLayer): Pick<NamedLayer, 'at' | 'value'> {
  if (isExpression(layer)) return { at: layer.path, value: undefined };
  return 'merge' in layer ? { at: [], value: layer.merge } : { at: layer.path, value: layer.value };
}

async function named(origin: Origin, at: Path, reading: Promise<WrittenLayer | undefined>): Promise<NamedLayer[]> {
  try {
    const layer = await reading;
    return layer ? [{ ...origin, ...contentOf(layer) }] : [];
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return [{ ...origin, at, value: undefined, problem: error.message.replace(/^Waiting for /, 'there is no ') }];
  }
}

/** The spec's layers in the order of merging. Each source is read by itself, so that one which fails hides no other. */
export async function namedLayers(
  resource: HelmRelease,
  release: Release,
  context: ValuesContext,
): Promise<NamedLayer[]> {
  const { chart, valuesFrom = [], set = [] } = resource.spec;
  const files = (chart.valuesFiles ?? []).map((path, index) =>
    named({ origin: `valuesFiles[${index}]`, source: path }, [], storedFileLayer(path, release, resource, context)),
  );
  const referenced = valuesFrom.map((source, index) => {
    const spec: Spec = { chart, decryption: resource.spec.decryption, valuesFrom: [source] };
    const alone = { ...resource, metadata: { ...resource.metadata, annotations: {} }, spec };
    // The other layer is that of the inline values.
    const layer = valueLayers(alone, context).then((layers) =>
      layers.length > 1 ? layers[source.targetPath ? 1 : 0] : undefined,
    );
    const at = source.targetPath ? parsePath(source.targetPath) : [];
    return named({ origin: `valuesFrom[${index}]`, source: describe(source) }, at, layer);
  });
  const [below, fromObjects] = await Promise.all([Promise.all(files), Promise.all(referenced)]);
  const own = await valueLayers({ ...resource, spec: { ...resource.spec, valuesFrom: [], set } }, context);
  const inline = own.map((layer, index) => ({
    origin: index === 0 ? 'values' : `set[${index - 1}]`,
    ...contentOf(layer),
  }));
  return [
    ...below.flat(),
    ...fromObjects.flat().filter(({ at }) => at.length === 0),
    ...inline.slice(0, 1),
    ...fromObjects.flat().filter(({ at }) => at.length > 0),
    ...inline.slice(1),
  ];
}

function isWithin(path: Path, at: Path): boolean {
  return sameJson(path.slice(0, at.length), at);
}

/** The last layer that gives the path, if it gives this value. Otherwise the revision was made from something else. */
export function originOf(path: Path, value: Json, layers: readonly NamedLayer[], spec: Spec): Origin {
  const unread: Origin[] = [];
  let isGiven = false;
  for (const { at, value: whole, origin, source } of layers.toReversed()) {
    if (!isWithin(path, at)) continue;
    if (whole === undefined && at.length > 0) return { origin, source };
    if (whole === undefined) unread.push({ origin, source });
    const given = dig(whole, ...path.slice(at.length));
    if (given === undefined) continue;
    if (sameJson(asDoubles(given), asDoubles(value))) return { origin, source };
    isGiven = true;
    break;
  }
  const reused = isGiven ? -1 : (spec.reusePaths ?? []).findIndex((text) => isWithin(path, parsePath(text)));
  if (reused >= 0) return { origin: `reusePaths[${reused}]` };
  const [only, another] = [...unread, ...(spec.reuseValues && !isGiven ? [{ origin: 'reuseValues' }] : [])];
  return another ? { origin: 'unknown' } : (only ?? { origin: 'earlier' });
}
