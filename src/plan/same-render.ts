import { Failure } from '../api/failure.js';
import { dig, type Json, type JsonObject, sameJson } from '../api/json.js';
import type { DiagnosisAccess } from '../health/access.js';
import { parseManifestInSlices } from '../helm/manifest.js';
import type { ChartFile, Release } from '../helm/records/release.js';
import {
  describeMismatch,
  type Mismatch,
  type Rendered,
  renderedIn,
  rendersAlike,
  steadyMismatches,
  textOf,
} from '../helm/render/comparison.js';
import { postRender } from '../helm/render/post-render.js';
import { withoutBuildMetadata } from '../helm/versions.js';
import { idOf, type KubeObject, refOf } from '../kube/objects.js';
import { describePath, differences } from '../objects/differences.js';
import { integersIn } from '../values/integers.js';
import { mergeLayers } from '../values/merge.js';
import { isHarmless, withoutEmpties } from './harmless-differences.js';
import { type Position, type RenderInputs, renderChart, renderWithoutLookups } from './render.js';

function contents(files: ChartFile[] | null | undefined): JsonObject {
  return Object.fromEntries((files ?? []).map(({ name, data }) => [name, data ?? '']));
}

function chartDifference({ chart: stored }: Release, { chart: fresh }: Release): string | undefined {
  const [was, is] = [stored, fresh].map(({ metadata }) => `${metadata.name} ${withoutBuildMetadata(metadata.version)}`);
  if (was !== is) return `it has the chart ${was}, and the spec gives ${is}`;
  const outline = ({ metadata, templates }: Release['chart']): Json => ({
    ...contents(templates),
    dependencies: (metadata.dependencies ?? []).map(({ name, version }) => [name ?? null, version ?? null]),
  });
  const [part] = differences(outline(stored), outline(fresh))[0] ?? [];
  return part === undefined ? undefined : `its chart differs in ${part}`;
}

function effectiveValues({ chart, config }: Release): Json | undefined {
  return withoutEmpties(mergeLayers([{ merge: chart.values ?? {} }, { merge: config ?? {} }]));
}

function valuesDifference(stored: Json | undefined, fresh: Json | undefined): string | undefined {
  if (sameJson(stored ?? {}, fresh ?? {})) return undefined;
  const [path] = differences(stored ?? {}, fresh ?? {});
  return `its values differ ${path ? `at ${describePath(path)}` : 'in a null'}`;
}

/** How the chart or values of a revision that someone else made differ from a fresh render's, as far as a record tells. */
export function inputsDifference(stored: Release, fresh: Release, usesValuesFiles: boolean): string | undefined {
  // Flux merges a chart's values files into its defaults, where Windvane counts them as the user's values.
  const given = usesValuesFiles ? undefined : valuesDifference(stored.config, fresh.config);
  return chartDifference(stored, fresh) ?? given ?? valuesDifference(effectiveValues(stored), effectiveValues(fresh));
}

async function byId(release: Release): Promise<Record<string, KubeObject>> {
  const objects = (await parseManifestInSlices(release.manifest ?? '')).map(({ object }) => object);
  return Object.fromEntries(objects.map((object) => [idOf({ ...refOf(object), namespace: undefined }), object]));
}

/** Whether the stored manifest already has what post-rendering changes. `plain` is `processed` before that step. */
async function hasPostRendering(stored: Release, plain: Release, processed: Release): Promise<boolean> {
  const result = await byId(processed);
  const unlike = differences(await byId(stored), result).map(describePath);
  const touched = differences(await byId(plain), result).map(describePath);
  return !touched.some((path) => unlike.some((other) => other.startsWith(path) || path.startsWith(other)));
}

/** A rollback stores the render of the revision that it goes back to. */
export function positionOf({ version, info }: Release): Position {
  const revision = Number(/^Rollback to (\d+)$/.exec(info.description ?? '')?.[1] ?? version);
  return { revision, upgrade: revision > 1 };
}

/** A record holds no subcharts, and does not tell an integer from a double. A file matters only if a template reads it. */
function isBeyondRecord({ chart, values }: RenderInputs, stored: Release, fresh: Release): boolean {
  // Dotfiles and the like differ between a directory and its package, and no template reads them.
  const filesOf = (release: Release): JsonObject =>
    contents(release.chart.files?.filter(({ name }) => !/^(\.|requirements\.lock$)/.test(name)));
  const hasSameFiles = sameJson(filesOf(stored), filesOf(fresh));
  return chart.hasSubcharts || integersIn(values).length > 0 || !hasSameFiles;
}

/** The stored objects and hooks, with the chart's version as the fresh render has it: Flux adds a digest to it. */
function storedObjects(stored: Release, fresh: Release): Promise<Rendered> {
  const [old, version] = [stored.chart.metadata.version, fresh.chart.metadata.version];
  const inLabel = (text: string): string => text.replace('+', '_');
  return renderedIn(
    textOf(stored)
      .replaceAll(old, () => version)
      .replaceAll(inLabel(old), () => inLabel(version)),
  );
}

/** A second render with no `lookup`, which tells what the release's own objects change along with what is random. */
export function renderAgain(access: DiagnosisAccess, inputs: RenderInputs, position: Position): Promise<string> {
  return renderWithoutLookups(access, inputs, position).catch(async (error: unknown) => {
    if (!(error instanceof Failure)) throw error;
    return textOf(await renderChart(access, inputs, position));
  });
}

async function objectsDifference(
  access: DiagnosisAccess,
  inputs: RenderInputs,
  { stored, plain, processed }: Record<'stored' | 'plain' | 'processed', Release>,
): Promise<string | undefined> {
  const again = await renderAgain(access, inputs, positionOf(stored));
  const [fresh, result] = [await renderedIn(textOf(plain)), await renderedIn(textOf(processed))];
  const isPostRendering = ({ path }: Mismatch): boolean => !sameJson(dig(fresh, ...path), dig(result, ...path));
  const mismatches = steadyMismatches(await storedObjects(stored, plain), fresh, await renderedIn(again));
  const first = mismatches.find((found) => !isHarmless(found) && !isPostRendering(found));
  return first && `it differs in ${describeMismatch(first)}`;
}

/** Why a revision that someone else made is not what the inputs would give. Undefined if adopting it needs no upgrade. */
export async function whyNotRenderOf(
  access: DiagnosisAccess,
  stored: Release,
  inputs: RenderInputs,
): Promise<string | undefined> {
  const { settings } = access;
  const plain = await renderChart(access, inputs, positionOf(stored));
  const difference = inputsDifference(stored, plain, Boolean(settings.chart.valuesFiles?.length));
  if (difference) return difference;
  const processed = await postRender(inputs.renderer, plain, settings, inputs.signal);
  if (processed !== plain && !(await hasPostRendering(stored, plain, processed)))
    return 'it lacks what postRenderers or commonMetadata change';
  if (!isBeyondRecord(inputs, stored, plain)) return undefined;
  return objectsDifference(access, inputs, { stored, plain, processed });
}

/** Whether the inputs' values render as `deployedValues` do, so that a revision made from those can stay. */
export function restatesRevision(
  access: DiagnosisAccess,
  inputs: RenderInputs,
  deployedValues: JsonObject,
): Promise<boolean> {
  const renderOf = (values: JsonObject) => async (): Promise<string> =>
    textOf(await renderChart(access, { ...inputs, values }, { revision: 2, upgrade: true }));
  return rendersAlike(renderOf(deployedValues), renderOf(inputs.values));
}
