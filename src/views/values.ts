import { dig, isObject, type Json, type JsonObject } from '../api/json.js';
import { type Masked, secretFree, words } from '../api/masked.js';
import { hasShedFiles, hasSubcharts } from '../helm/records/release.js';
import { isExternal } from '../release/changes/causes.js';
import { leavesOf } from '../values/changes.js';
import { recordedValues } from '../values/recorded.js';
import { namedLayers, originOf } from './stored/layers.js';
import { pickRevision, type Stored } from './stored/read.js';

export interface ExplainedValue {
  path: Masked;
  value: Json;
  origin: Masked;
  source?: Masked | undefined;
}

/** One revision's values, over its chart's defaults. All of it is masked. */
export interface ValuesView {
  revision: number;
  values: JsonObject;
  /** Each leaf with its origin, if that was asked for. */
  explained: ExplainedValue[] | undefined;
  /** Where the answer is partial. */
  notes: Masked[];
}

/** As Helm does it: maps merge, and a null removes a default. */
function withDefaults(defaults: JsonObject, given: JsonObject): JsonObject {
  const entries = Object.keys({ ...defaults, ...given }).flatMap((key): [string, Json | undefined][] => {
    const [below, over] = [dig(defaults, key), dig(given, key)];
    if (over === null && below !== undefined) return [];
    return [[key, isObject(below) && isObject(over) ? withDefaults(below, over) : over === undefined ? below : over]];
  });
  return Object.fromEntries(entries);
}

/** By default, of the newest revision. */
export async function revisionValues(
  stored: Stored,
  options: { revision?: number | undefined; explain?: boolean | undefined },
): Promise<ValuesView> {
  const { resource, secrets, reading } = stored;
  const { info, release } = pickRevision(stored, options.revision);
  const { revision } = info;
  const given = recordedValues(release);
  const merged = withDefaults(release.chart.values ?? {}, given);
  const isForeign = isExternal(info) && !info.marks.inputs;
  // This also tells the redactor what the spec's Secrets hold now.
  const layers = options.explain && !isForeign ? await namedLayers(resource, release, reading) : [];
  const explained = options.explain
    ? leavesOf(merged).map((path) => {
        const [value = null, isDefault] = [dig(merged, ...path), dig(given, ...path) === undefined];
        const fixed = isDefault ? 'chart' : isForeign && 'external';
        return {
          path: secrets.keys.path(path),
          value: secrets.leaf(value, path, isDefault ? undefined : release),
          ...secretFree(fixed ? { origin: String(fixed) } : originOf(path, value, layers, resource.spec)),
        };
      })
    : undefined;
  const notes = [
    options.revision === undefined &&
      resource.status?.plan &&
      words`A plan is waiting, and these are the values of revision ${revision}; windvane diff shows the plan`,
    hasSubcharts(release) && words`A record holds no subcharts, so their own defaults may be missing`,
    hasShedFiles(release) &&
      leavesOf(release.chart.values).length === 0 &&
      words`The record had no room for the chart's defaults`,
    ...layers.map(({ origin, problem }) => problem && secrets.redactor.redact(`${origin} was not read: ${problem}`)),
  ].flatMap((note) => note || []);
  return { revision, values: secrets.values(merged, release), explained, notes };
}
