/** Ways to bring a draft's render closer to the record. Each gives the outcome to go on with, which may be the present one. */
import { dig, type JsonObject, sameJson } from '../../../api/json.js';
import type { Spec } from '../../../api/spec.js';
import { textOf } from '../../../helm/render/comparison.js';
import { renderedVersionOf } from '../../../helm/versions.js';
import { asDoubles, asIntegers, mapScalars } from '../../../values/integers.js';
import { formatPath, parsePath } from '../../../values/paths.js';
import { goExponential } from '../../../yaml/scalars.js';
import type { Draft } from '../draft.js';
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

/** A record does not say which numbers came from `--set`. This makes them all integers, and then keeps those that must be. */
export async function typeNumbers(trial: Trial, present: Outcome): Promise<Outcome> {
  const { draft } = present;
  const open = differs(present) ? wholeNumbersIn(draft, textOf(trial.record)) : [];
  if (open.length === 0) return present;
  const withIntegers = (paths: readonly string[]): Promise<Outcome> => {
    const values = mapScalars(draft.values, (value, path) =>
      paths.includes(formatPath([...path])) ? asIntegers(value) : value,
    );
    return trial.run({ ...draft, values: values as JsonObject });
  };
  let [integers, best] = [open, await withIntegers(open)];
  if (isNoWorse(present, best)) return present;
  const giveUp = async (paths: readonly string[]): Promise<void> => {
    const rest = integers.filter((path) => !paths.includes(path));
    const next = rest.length > 0 ? await withIntegers(rest) : present;
    if (isNoWorse(next, best)) [integers, best] = [rest, next];
    else if (paths.length > 1)
      for (const half of [paths.slice(0, paths.length >> 1), paths.slice(paths.length >> 1)]) await giveUp(half);
  };
  await giveUp(open);
  return isBetter(best, present) ? best : present;
}

/** Helm 3, and Flux while it was built on that, gave post-renderers no hooks. */
export async function leaveHooksAlone(trial: Trial, present: Outcome): Promise<Outcome> {
  const { postRenderers, commonMetadata, postRenderHooks } = present.draft.spec;
  const isPostRendered = (postRenderers?.length || commonMetadata) && postRenderHooks !== false;
  if (!isPostRendered || !present.mismatches.some(isInHook)) return present;
  const next = await trial.run(withSpec(present.draft, { postRenderHooks: false }));
  return isBetter(next, present) ? next : present;
}
