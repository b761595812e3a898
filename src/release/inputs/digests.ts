import { Failure } from '../../api/failure.js';
import { digestOf, type JsonObject, sameJson } from '../../api/json.js';
import { pace } from '../../api/pace.js';
import type { Settings } from '../../api/release.js';
import type { History } from '../../helm/records/history.js';
import { postRenderingOf } from '../../helm/render/post-render.js';
import { renderedVersionOf } from '../../helm/versions.js';
import type { Chart, ChartRequest, OpenChart } from '../../source/types.js';
import { asDoubles, integersIn, printsDifferentlyAsDouble } from '../../values/integers.js';
import { type Layer, mergeLayers, parseValuesFile, valuesText } from '../../values/merge.js';
import type { Digested, Inputs } from '../decide/snapshot.js';
import { withReused } from './reuse.js';
import type { WrittenLayer } from './values-from.js';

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

export async function readValuesFiles(chart: OpenChart, paths: readonly string[]): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (const path of paths) {
    const content = await chart.readFile(path);
    if (!content) throw new Failure('InvalidValues', `the chart has no file ${path}; correct chart.valuesFiles`);
    const origin = `${path} in the chart`;
    layers.push({ merge: parseValuesFile(valuesText(content, origin), origin) });
  }
  return layers;
}

function mergedValues({ reused, layers }: Ingredients, files: readonly Layer[], settings: Settings): JsonObject {
  return mergeLayers(withReused(reused, { files, layers }, settings));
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
  const { request, layers, redeploy } = ingredients;
  const version = renderedVersionOf(chart.version, settings.chart.renderedVersion);
  const source = version ? [chart.digest, version] : chart.digest;
  const digested = async (values: JsonObject): Promise<Digested> => {
    await pace();
    return { values, digest: digestWith(source, values, settings, redeploy) };
  };
  await pace();
  const written = await digested(mergedValues(ingredients, files, settings));
  const stored = layers.map((layer) => layer.stored ?? layer);
  await pace();
  const hasIntegers = integersIn(written.values).length > 0;
  const mayDiffer = layers.some((layer) => layer.stored) || hasIntegers;
  const untyped = mayDiffer
    ? await digested(asDoubles(mergedValues({ ...ingredients, layers: stored }, files, settings)))
    : written;
  const hasReused =
    Object.keys(ingredients.reused).length > 0 && !sameJson(written.values, mergeLayers([...files, ...layers]));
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
  return digestWith(source, mergedValues(ingredients, [], settings), settings, ingredients.redeploy);
}
