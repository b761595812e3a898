import { isObject, type Json, type JsonObject, sameJson, stringAt } from '../api/json.js';
import { parseManifest } from '../helm/manifest.js';
import { kustomizations, postRender } from '../helm/post-render.js';
import type { ChartFile, Release } from '../helm/release.js';
import { idOf, type KubeObject, refOf } from '../kube/objects.js';
import { differences, formatPath } from '../objects/differences.js';
import { mergeLayers } from '../values/merge.js';
import type { ReleaseAccess } from './context.js';
import { type Draft, render } from './draft.js';

/** Helm 3 keeps null defaults and Helm 4 drops them. */
function withoutEmpties(value: Json | undefined): Json | undefined {
  if (!isObject(value)) return value ?? undefined;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, withoutEmpties(item)] as const)
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function contents(files: ChartFile[] | null | undefined): JsonObject {
  return Object.fromEntries((files ?? []).map(({ name, data }) => [name, data ?? '']));
}

function sameChart({ chart: stored }: Release, { chart: fresh }: Release): boolean {
  const outline = ({ metadata, templates, files }: Release['chart']): Json => ({
    name: metadata.name,
    // Flux puts a digest in the version's build metadata.
    version: metadata.version.replace(/\+.*/, ''),
    dependencies: (metadata.dependencies ?? []).map(({ name, version }) => [name ?? null, version ?? null]),
    templates: contents(templates),
    // Dotfiles and the like differ between a directory and its package, and no template reads them.
    files: contents(files?.filter(({ name }) => !/^(\.|requirements\.lock$)/.test(name))),
  });
  return sameJson(outline(stored), outline(fresh));
}

/** The `helm.sh/chart` label, a name and a version, that each template of a subchart renders. */
function subchartLabels({ manifest }: Release): Map<string, string | undefined> {
  const items = parseManifest(manifest ?? '').filter(({ source }) => /^[^/]+\/charts\//.test(source));
  return new Map(items.map(({ source, object }) => [source, stringAt(object, 'metadata', 'labels', 'helm.sh/chart')]));
}

/** Helm stores no subcharts, and a dependency's version may be a range, so their labels are the only evidence. */
function sameSubcharts(stored: Release, fresh: Release): boolean {
  const before = subchartLabels(stored);
  return [...subchartLabels(fresh)].every(([source, label]) => {
    const old = before.get(source);
    return old === undefined || label === undefined || old === label;
  });
}

function effectiveValues({ chart, config }: Release): Json | undefined {
  return withoutEmpties(mergeLayers([{ merge: chart.values ?? {} }, { merge: config ?? {} }]));
}

/**
 * Whether a revision that someone else made has the chart and values of a fresh render. The manifests are not compared:
 * Helm 3 and 4 render checksums differently, and many charts render differently each time.
 */
function hasSameInputs(stored: Release, fresh: Release, usesValuesFiles: boolean): boolean {
  // Flux merges a chart's values files into its defaults, where Windvane counts them as the user's values.
  const sameConfig = usesValuesFiles || sameJson(stored.config ?? {}, fresh.config ?? {});
  const sameValues = sameConfig && sameJson(effectiveValues(stored), effectiveValues(fresh));
  return sameValues && sameChart(stored, fresh) && sameSubcharts(stored, fresh);
}

function byId(release: Release): Record<string, KubeObject> {
  return Object.fromEntries(
    parseManifest(release.manifest ?? '').map(({ object }) => [
      idOf({ ...refOf(object), namespace: undefined }),
      object,
    ]),
  );
}

/** Whether the stored manifest already has what post-rendering changes. `plain` is `processed` before that step. */
function hasPostRendering(stored: Release, plain: Release, processed: Release): boolean {
  const result = byId(processed);
  const unlike = differences(byId(stored), result).map(formatPath);
  const touched = differences(byId(plain), result).map(formatPath);
  return !touched.some((path) => unlike.some((other) => other.startsWith(path) || path.startsWith(other)));
}

/** Whether a revision that someone else made is what the draft would give, so that adopting it needs no upgrade. */
export async function isRenderOf(access: ReleaseAccess, stored: Release, draft: Draft): Promise<boolean> {
  const { settings } = access;
  const bare = { ...access, settings: { ...settings, postRenderers: [], commonMetadata: {}, recreatePods: false } };
  const plain = await render(bare, draft, { revision: stored.version, upgrade: stored.version > 1 });
  if (!hasSameInputs(stored, plain, Boolean(settings.chart.valuesFiles?.length))) return false;
  if (kustomizations(settings).length === 0) return true;
  return hasPostRendering(stored, plain, await postRender(draft.renderer, plain, settings, draft.signal));
}
