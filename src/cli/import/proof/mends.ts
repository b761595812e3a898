/** Ways to bring a draft's render closer to the record. Each gives the outcome to go on with, which may be the present one. */

import { dig, isObject, type Json, type JsonObject, sameJson } from '../../../api/json.js';
import type { Spec } from '../../../api/spec.js';
import { textOf } from '../../../helm/render/comparison.js';
import { renderedVersionOf, withoutBuildMetadata } from '../../../helm/versions.js';
import { asDoubles, asIntegers, mapScalars } from '../../../values/integers.js';
import { overlaid } from '../../../values/merge.js';
import { formatPath, type Path, parsePath, putValueAt } from '../../../values/paths.js';
import { goExponential } from '../../../yaml/scalars.js';
import type { Draft } from '../draft.js';
import { secretPathsIn } from '../secrets/find.js';
import { RenderedSecrets } from '../secrets/rendered.js';
import { without } from '../secrets/withhold.js';
import { isInHook } from './objects.js';
import { isBetter, isNoWorse, type Outcome, type Trial } from './trial.js';

export function withSpec(draft: Draft, change: Partial<Spec>): Draft {
  return { ...draft, spec: { ...draft.spec, ...change } };
}

export function differs({ failure, mismatches }: Outcome): boolean {
  return failure !== undefined || mismatches.length > 0;
}

/** Flux adds a digest, a commit or a counter to the version of some charts, and templates put that into labels. */
export async function keepVersionSuffix(trial: Trial, present: Outcome): Promise<Outcome> {
  const { draft, renders } = present;
  const renderedVersion = trial.record.chart.metadata.version;
  const own = renders?.fresh.chart.metadata.version;
  if (!differs(present) || !own || !renderedVersionOf(own, renderedVersion)) return present;
  const next = await trial.run(withSpec(draft, { chart: { ...draft.spec.chart, renderedVersion } }));
  return isNoWorse(next, present) ? next : present;
}

/** Windvane places a `targetPath` last. Flux lets a later file or `values` win, and the entry then does nothing. */
export async function dropShadowedValues(trial: Trial, first: Outcome): Promise<Outcome> {
  let present = first;
  for (const source of first.draft.spec.valuesFrom?.toReversed() ?? []) {
    const path = source.targetPath ? parsePath(source.targetPath) : [];
    const isDeployed = ({ values }: Outcome): boolean =>
      sameJson(asDoubles(dig(values, ...path) ?? null), dig(trial.record.config, ...path) ?? null);
    if (path.length === 0 || dig(trial.record.config, ...path) === undefined || isDeployed(present)) continue;
    const valuesFrom = present.draft.spec.valuesFrom?.filter((other) => other !== source);
    const next = await trial.run(withSpec(present.draft, { valuesFrom: valuesFrom?.length ? valuesFrom : undefined }));
    if (isDeployed(next)) present = next;
  }
  return present;
}

/** Makes all of some changes, and then gives up those that bring the render no closer, by halves. */
async function withFewest<Change>(
  changes: readonly Change[],
  present: Outcome,
  run: (made: readonly Change[]) => Promise<Outcome>,
): Promise<Outcome> {
  let [made, best] = [changes, await run(changes)];
  if (isNoWorse(present, best)) return present;
  const giveUp = async (some: readonly Change[]): Promise<void> => {
    const rest = made.filter((change) => !some.includes(change));
    const next = rest.length > 0 ? await run(rest) : present;
    if (isNoWorse(next, best)) [made, best] = [rest, next];
    else if (some.length > 1)
      for (const half of [some.slice(0, some.length >> 1), some.slice(some.length >> 1)]) await giveUp(half);
  };
  await giveUp(changes);
  return isBetter(best, present) ? best : present;
}

/** The paths of the printed doubles that may have been integers. */
function wholeNumbersIn({ values, withheld }: Draft, manifest: string): string[] {
  const paths: string[] = [];
  mapScalars(without(values, withheld), (value, path) => {
    const isOpen = typeof value === 'number' && Number.isSafeInteger(value) && !path.includes('');
    if (isOpen && !manifest.includes(goExponential(value))) paths.push(formatPath([...path]));
    return value;
  });
  return paths;
}

/** A record does not say which numbers came from `--set`. */
export async function typeNumbers(trial: Trial, present: Outcome): Promise<Outcome> {
  const { draft } = present;
  const open = differs(present) ? wholeNumbersIn(draft, textOf(trial.record)) : [];
  if (open.length === 0) return present;
  return withFewest(open, present, (paths) => {
    const typed = (value: Json, path: Readonly<Path>): Json =>
      paths.includes(formatPath([...path])) ? asIntegers(value) : value;
    return trial.run({ ...draft, values: mapScalars(draft.values, typed) as JsonObject });
  });
}

/** The paths at which two maps differ. A list counts as one value, as it does when values merge. */
function differingPaths(a: Json | undefined, b: Json | undefined, path: Path = []): Path[] {
  if (!isObject(a) || !isObject(b)) return sameJson(a ?? null, b ?? null) ? [] : [path];
  return Object.keys({ ...a, ...b }).flatMap((key) => (key ? differingPaths(a[key], b[key], [...path, key]) : []));
}

/** `--reuse-values` keeps the defaults of an earlier chart, and Flux's `valuesFiles` replace the chart's. */
export async function keepOldDefaults(trial: Trial, present: Outcome): Promise<Outcome> {
  const { draft, renders, values: given } = present;
  const [old, chart] = [trial.record.chart, renders?.fresh.chart];
  const versions = [old, chart].map((each) => withoutBuildMetadata(each?.metadata.version ?? ''));
  if (!differs(present) || versions[0] !== versions[1]) return present;
  const deployed = overlaid(old.values ?? {}, structuredClone(trial.record.config ?? {}));
  const secret = secretPathsIn(deployed, new RenderedSecrets(trial.record));
  const isDefault = (path: Path): boolean =>
    [given, trial.record.config].every((values) => dig(values, ...path) === undefined) &&
    !secret.some((other) => path.every((step, depth) => step === other[depth]));
  const open = differingPaths(deployed, overlaid(chart?.values ?? {}, structuredClone(given))).filter(isDefault);
  if (open.length === 0) return present;
  return withFewest(open, present, (paths) => {
    const values = structuredClone(draft.values);
    for (const path of paths) putValueAt(values, path, dig(deployed, ...path) ?? null);
    return trial.run({ ...draft, values });
  });
}

/** Helm 3, and Flux while it was built on that, gave post-renderers no hooks. */
export async function leaveHooksAlone(trial: Trial, present: Outcome): Promise<Outcome> {
  const { postRenderers, commonMetadata, postRenderHooks } = present.draft.spec;
  const isPostRendered = (postRenderers?.length || commonMetadata) && postRenderHooks !== false;
  if (!isPostRendered || !present.mismatches.some(isInHook)) return present;
  const next = await trial.run(withSpec(present.draft, { postRenderHooks: false }));
  return isBetter(next, present) ? next : present;
}
