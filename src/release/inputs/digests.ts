import { digestOf, type JsonObject, sameJson } from '../../api/json.js';
import { pace } from '../../api/pace.js';
import type { Settings } from '../../api/release.js';
import type { History } from '../../helm/records/history.js';
import { postRenderingOf } from '../../helm/render/post-render.js';
import { renderedVersionOf } from '../../helm/versions.js';
import type { Chart, ChartRequest } from '../../source/types.js';
import { evaluated, isExpression } from '../../values/expressions.js';
import { asDoubles, integersIn, printsDifferentlyAsDouble } from '../../values/integers.js';
import { type Layer, mergeLayers } from '../../values/merge.js';
import type { Digested, Inputs } from '../decide/snapshot.js';
import { withReused } from './reuse.js';
import type { GivenLayer, WrittenLayer } from './values-from.js';

/** The parts of the inputs that need no chart. */
export interface Ingredients {
  request: ChartRequest;
  reused: JsonObject;
  layers: WrittenLayer[];
  /** The digest of the redeploy token in force. */
  redeploy: string | undefined;
  /** As `looseOnlyDigests` gives them. */
  looseOnly: readonly string[];
}

/** The inputs of the records from before small integers counted. They keep their digest, so that they make no revision. */
export function looseOnlyDigests(history: History): string[] {
  return history.flatMap(({ marks }) => (marks.inputs && !marks.looseInputs ? [marks.inputs] : []));
}

/** The annotation's token or, once that is removed, the last one used: removing it redeploys nothing. */
export function redeployMark(token: string | undefined, history: History): string | undefined {
  return token === undefined
    ? history.findLast((record) => record.marks.inputs)?.marks.redeploy
    : digestOf(token).slice(0, 16);
}

function mergedValues(
  reused: JsonObject,
  given: Record<'files' | 'layers', readonly Layer[]>,
  settings: Settings,
): JsonObject {
  return mergeLayers(withReused(reused, given, settings));
}

/** Of the values that are integers, a loose digest covers only those that any template would print otherwise as doubles. */
function digestWith(
  source: unknown,
  values: JsonObject,
  settings: Settings,
  redeploy: string | undefined,
  { isLoose } = { isLoose: true },
): string {
  const integers = integersIn(values).filter(({ value }) => !isLoose || printsDifferentlyAsDouble(value));
  const covered = [source, asDoubles(values), postRenderingOf(settings), redeploy];
  return digestOf(integers.length > 0 ? [...covered, integers] : covered);
}

/** All digests are stored on records. A change to what they cover would upgrade every release. */
export async function inputsOf(
  ingredients: Ingredients,
  chart: Chart,
  files: readonly Layer[],
  settings: Settings,
): Promise<Inputs> {
  const { request, reused, redeploy } = ingredients;
  const layers: GivenLayer[] = await evaluated(files, ingredients.layers);
  const version = renderedVersionOf(chart.version, settings.chart.renderedVersion);
  const source = version ? [chart.digest, version] : chart.digest;
  const digested = async (values: JsonObject): Promise<Digested> => {
    await pace();
    return { values, digest: digestWith(source, values, settings, redeploy) };
  };
  await pace();
  const written = await digested(mergedValues(reused, { files, layers }, settings));
  const stored = layers.map((layer) => layer.stored ?? layer);
  await pace();
  const hasIntegers = integersIn(written.values).length > 0;
  const mayDiffer = layers.some((layer) => layer.stored) || hasIntegers;
  const untyped = mayDiffer
    ? await digested(asDoubles(mergedValues(reused, { files, layers: stored }, settings)))
    : written;
  const hasReused = Object.keys(reused).length > 0 && !sameJson(written.values, mergeLayers([...files, ...layers]));
  await pace();
  const exact = hasIntegers
    ? digestWith(source, written.values, settings, redeploy, { isLoose: false })
    : written.digest;
  return {
    ...written,
    ...(!ingredients.looseOnly.includes(written.digest) && { digest: exact, looseDigest: written.digest }),
    chart,
    request,
    redeploy,
    hasReused,
    untyped: untyped.digest === written.digest ? undefined : untyped,
  };
}

/** Like the loose digest of the inputs, with where the chart is in place of what it holds. Credentials are no part of it. */
export function specDigest(ingredients: Ingredients, settings: Settings): string {
  const { location, digest, verify } = ingredients.request;
  const place = location.kind === 'inline' ? location.archive.toString('base64') : location;
  const source = [place, digest, verify?.provider, settings.chart.valuesFiles ?? []];
  if (settings.chart.renderedVersion) source.push(settings.chart.renderedVersion);
  // An expression may read the chart's files, so all that it is made from stands in for its value.
  const layers = ingredients.layers.map((layer) =>
    isExpression(layer) ? { path: layer.path, value: layer.expr } : layer,
  );
  const madeFrom = ingredients.layers.some(isExpression) ? [ingredients.layers.map(isExpression), layers] : [];
  const values = mergedValues(ingredients.reused, { files: [], layers }, settings);
  return digestWith([...source, ...madeFrom], values, settings, ingredients.redeploy);
}
