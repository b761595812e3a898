import { Failure } from '../../api/failure.js';
import { dig, isObject, type Json, type JsonObject } from '../../api/json.js';
import { decodeText } from '../../api/text.js';
import { satisfies } from '../../helm/versions.js';
import { hasNull } from '../../values/dropped-nulls.js';
import { mergeLayers, parseValuesFile } from '../../values/merge.js';
import type { ChartContent } from './content.js';

/** Aliases of aliases can make a small chart stand for any number. */
const MAX_SUBCHARTS = 1000;

function mapAt(value: Json | undefined, key: string): JsonObject {
  const found = dig(value, key);
  return isObject(found) ? found : {};
}

function merged(...maps: JsonObject[]): JsonObject {
  return mergeLayers(maps.map((merge) => ({ merge })));
}

/** The nulls of `given` that stand over a default. */
function nullsOver(defaults: JsonObject, given: JsonObject): JsonObject {
  const entries = Object.entries(given).flatMap(([key, value]): [string, Json][] => {
    if (value === null) return (dig(defaults, key) ?? null) === null ? [] : [[key, null]];
    const below = isObject(value) ? nullsOver(mapAt(defaults, key), value) : {};
    return hasNull(below) ? [[key, below]] : [];
  });
  return Object.fromEntries(entries);
}

/** Each subchart under every key by which its parent's values reach it. */
export function subchartsByKey({ metadata, subcharts }: ChartContent): [string, ChartContent][] {
  return subcharts.flatMap((subchart) => {
    const { name, version } = subchart.metadata;
    const keys = (metadata.dependencies ?? [])
      .filter((dependency) => dependency.name === name && satisfies(version, dependency.version ?? ''))
      .map((dependency) => dependency.alias ?? name);
    return (keys.length > 0 ? keys : [name]).map((key): [string, ChartContent] => [key, subchart]);
  });
}

/**
 * The nulls by which a chart, at any depth, removes its subcharts' defaults, as values of the root chart. Helm 3 honours
 * them. Helm 4 drops them with a chart's other null defaults (helm/helm#32132), but honours them in a user's values.
 */
export function parentNulls(root: ChartContent): JsonObject {
  let visits = 0;
  // A subchart is visited once for each of its aliases.
  const knownDefaults = new Map<ChartContent, JsonObject>();
  const visit = (chart: ChartContent, given: JsonObject): JsonObject => {
    if (++visits > MAX_SUBCHARTS || (chart.subcharts.length === 0 && !hasNull(given))) return {};
    const file = chart.files.get('values.yaml');
    const defaults = knownDefaults.get(chart) ?? (file ? parseValuesFile(decodeText(file), 'values.yaml') : {});
    knownDefaults.set(chart, defaults);
    const values = chart.subcharts.length > 0 ? merged(defaults, given) : {};
    const below = subchartsByKey(chart).map(([key, subchart]) => {
      const nulls = visit(subchart, merged(mapAt(values, key), { global: mapAt(values, 'global') }));
      return hasNull(nulls) && dig(values, key) !== null ? { [key]: nulls } : {};
    });
    return merged(nullsOver(defaults, given), ...below);
  };
  try {
    // A slice of a string keeps the whole file alive.
    return structuredClone(visit(root, {}));
  } catch (error) {
    // Whether a chart's defaults can be read is for helm to say.
    if (error instanceof Failure) return {};
    throw error;
  }
}
