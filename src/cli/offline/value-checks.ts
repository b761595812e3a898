/** What `validate` says of single values, each at the place where it was written. */
import { Failure } from '../../api/failure.js';
import { dig, isObject, type JsonObject, toJson } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import { rendersAlike } from '../../helm/render/comparison.js';
import { valueLayers } from '../../release/inputs/values-from.js';
import type { UnknownValue } from '../../source/types.js';
import { formatPath, type Path, parsePath } from '../../values/paths.js';
import { toYaml } from '../../yaml/writer.js';
import type { OfflineRelease, Opened } from './render.js';

/** Each costs a render. */
const MAX_TRIED_ALONE = 20;

function overlaps(written: string | undefined, path: Path): boolean {
  return (
    written !== undefined &&
    parsePath(written).every((step, at) => at >= path.length || String(step) === String(path[at]))
  );
}

/** The part of the HelmRelease that gave this value last. Undefined if it is the chart's own. */
export async function writtenAt(release: OfflineRelease, { files }: Opened, path: Path): Promise<Path | undefined> {
  const { resource, inputs } = release;
  const { set = [], valuesFrom = [], values } = resource.spec;
  const at = (field: Path, index: number): Path | undefined => (index < 0 ? undefined : ['spec', ...field, index]);
  const has = (layer: object): boolean => dig(layer, 'merge', ...path) !== undefined;
  const merging = valuesFrom.map((source) => {
    const alone: HelmRelease = { ...resource, spec: { ...resource.spec, valuesFrom: [source], values: undefined } };
    return valueLayers(alone, inputs.context).then(
      (layers) => layers.some(has),
      () => false,
    );
  });
  return (
    at(
      ['set'],
      set.findLastIndex((each) => overlaps(each.path, path)),
    ) ??
    at(
      ['valuesFrom'],
      valuesFrom.findLastIndex((each) => overlaps(each.targetPath, path)),
    ) ??
    (dig(values, ...path) === undefined ? undefined : ['spec', 'values', ...path]) ??
    at(['valuesFrom'], (await Promise.all(merging)).lastIndexOf(true)) ??
    at(['chart', 'valuesFiles'], files.findLastIndex(has))
  );
}

/** Each complaint in helm's refusal of the values by a schema, with the path that it is about. */
export function schemaComplaints(error: unknown, { chart, values }: Opened): { path: Path; text: string }[] {
  if (!(error instanceof Failure) || error.reason !== 'InvalidValues') return [];
  let subchart: string[] = [];
  return [...error.message.matchAll(/(?:([\w.-]+): )?- at '([^']*)': (.*?)(?= (?:[\w.-]+: )?- at '|$)/g)].map(
    ([, name, pointer = '', text = '']) => {
      if (name) subchart = name !== chart.name && Object.hasOwn(values, name) ? [name] : [];
      const steps = pointer
        .split('/')
        .slice(1)
        .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
      const extra = /^additional properties '([^']+)'/.exec(text)?.slice(1) ?? [];
      const path = [...subchart, ...steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)), ...extra];
      return { path, text: `the chart's schema refuses ${formatPath(path) || 'the values'}: ${text}` };
    },
  );
}

function without(values: JsonObject, unknown: readonly UnknownValue[]): JsonObject {
  const copy = structuredClone(values);
  for (const { path } of unknown) {
    const parent = dig(copy, ...path.slice(0, -1));
    if (isObject(parent)) delete parent[path.at(-1) ?? ''];
  }
  return copy;
}

/** The values that the chart's text does not name, and whose removal changes no object. */
export async function unusedValues({ resource }: OfflineRelease, opened: Opened): Promise<UnknownValue[]> {
  const { open, values, render } = opened;
  const expressions = (resource.spec.set ?? []).map(({ expr = '' }) => expr.replace(/\bvalues\b/g, 'Values'));
  const candidates = await open.unknownValues(values, [toJson(values).replaceAll('"', ' '), ...expressions].join('\n'));
  if (candidates.length === 0) return [];
  const textOf = async (given: JsonObject): Promise<string> =>
    (await render(given)).map(({ object }) => `---\n${toYaml(object)}`).join('');
  const areIdle = (some: readonly UnknownValue[]): Promise<boolean> =>
    rendersAlike(
      () => textOf(values),
      () => textOf(without(values, some)),
    );
  if (await areIdle(candidates)) return candidates;
  const unused: UnknownValue[] = [];
  for (const each of candidates.length > 1 ? candidates.slice(0, MAX_TRIED_ALONE) : [])
    if (await areIdle([each])) unused.push(each);
  return unused;
}
