/** From a template and one target to that target's HelmRelease. The operator and the command line share it. */
import { compile, toCel } from '../api/cel.js';
import { Failure } from '../api/failure.js';
import { digestOf, type Json, type JsonObject } from '../api/json.js';
import { matchesLabels } from '../api/label-selector.js';
import { API_VERSION, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { childName, type HelmReleaseSet, SET_LABEL, type SetSpec, TARGET_LABEL } from '../api/set.js';
import type { Spec } from '../api/spec.js';
import { SpecFault } from '../api/spec-fault.js';
import { toJsonValue } from '../values/expressions.js';
import { overlaid } from '../values/merge.js';
import type { Target } from './targets.js';

/** All of a set that decides what its targets get. */
export type Recipe = Pick<SetSpec, 'template' | 'overrides' | 'setFromTarget'>;

/** What a target's labels and annotations make of a recipe. */
export interface Fit {
  /** The indexes of those that select it. */
  overrides: number[];
  /** The results of `setFromTarget`. */
  values: Json[];
}

const MAX_SETTINGS = 1024;

/** Throws `InvalidSpec`. */
export async function fitOf({ overrides = [], setFromTarget = [] }: Recipe, target: Target): Promise<Fit> {
  const { name, labels, annotations } = target;
  const values: Json[] = [];
  for (const [index, { path, expr }] of setFromTarget.entries()) {
    const result = (await compile(expr))({ target: toCel({ name, labels, annotations }) }, toJsonValue);
    if ('error' in result) {
      const key = /^field not found: (.+)$/.exec(result.error)?.[1];
      const why = key
        ? `there is no key "${key}". Give the target that label or annotation, or test for it with has()`
        : result.error.replace(/^unresolved attribute$/, 'its only variable is target; put text in quotes');
      throw new SpecFault(
        ['setFromTarget', index, 'expr'],
        `setFromTarget[${index}], for ${path}, fails for the target ${name}: ${why}`,
      );
    }
    values.push(result.value);
  }
  return {
    overrides: overrides.flatMap(({ selector }, index) => (matchesLabels(selector, labels) ? index : [])),
    values,
  };
}

/** It shares the recipe's values where nothing overrides them. Throws `InvalidSpec`. */
export async function childOf(
  { metadata }: HelmReleaseSet,
  recipe: Recipe,
  target: Target,
  known?: Fit,
): Promise<HelmRelease> {
  const fit = known ?? (await fitOf(recipe, target));
  const { suspend: _, ...base } = recipe.template.spec;
  const overrides = (recipe.overrides ?? []).filter((_, index) => fit.overrides.includes(index));
  const values = overrides.reduce<JsonObject | undefined>(
    (merged, { values }) => (values ? overlaid(merged ?? {}, values) : merged),
    base.values,
  );
  const computed = (recipe.setFromTarget ?? []).map(({ path }, index) => ({ path, value: fit.values[index] ?? null }));
  const set = [...computed, ...[base, ...overrides].flatMap(({ set = [] }) => set)];
  if (set.length > MAX_SETTINGS)
    throw new SpecFault(
      ['overrides'],
      `the target ${target.name} would get more than ${MAX_SETTINGS} entries in set; give some as values`,
    );
  const { targetNamespace = base.targetNamespace, kubeConfig = base.kubeConfig } = target;
  const spec: Spec = {
    ...base,
    releaseName: base.releaseName ?? metadata.name,
    ...(targetNamespace && { targetNamespace }),
    ...(kubeConfig && { kubeConfig }),
    ...(values && { values }),
    ...(set.length > 0 && { set }),
  };
  const { labels, annotations } = recipe.template.metadata ?? {};
  return {
    apiVersion: API_VERSION,
    kind: HELM_RELEASES.kind,
    metadata: {
      name: childName(metadata.name, target.name),
      namespace: metadata.namespace,
      labels: { ...labels, [SET_LABEL]: metadata.name, [TARGET_LABEL]: target.name },
      ...(annotations && { annotations }),
    },
    spec,
  };
}

/** Throws `InvalidSpec` if two of a set's HelmReleases name one release. `entryOf` gives a target's index in `spec.targets`. */
export function refuseSharedReleases(children: readonly HelmRelease[], entryOf?: (target: string) => number): void {
  const owners = new Map<string, string | undefined>();
  for (const { metadata, spec } of children) {
    const { targetNamespace = metadata.namespace, kubeConfig } = spec;
    const [place, target] = [
      `${kubeConfig && digestOf(kubeConfig)}/${targetNamespace}`,
      metadata.labels?.[TARGET_LABEL],
    ];
    if (owners.has(place))
      throw new SpecFault(
        entryOf && target ? ['targets', entryOf(target)] : ['targets'],
        `the targets ${owners.get(place)} and ${target} would both own the release ${targetNamespace}/${spec.releaseName}; give each its own targetNamespace or kubeConfig`,
      );
    owners.set(place, target);
  }
}

/** Throws `InvalidSpec` if admission would refuse to turn the existing HelmRelease into the wanted one. */
export function refuseMove(existing: HelmRelease, { metadata, spec }: HelmRelease): void {
  const fixed = ({ releaseName = metadata.name, targetNamespace, kubeConfig }: Spec): string[] => [
    `releaseName ${releaseName}`,
    targetNamespace ? `targetNamespace ${targetNamespace}` : 'no targetNamespace',
    kubeConfig ? 'a kubeConfig' : 'no kubeConfig',
  ];
  const [has, wanted] = [fixed(existing.spec), fixed(spec)];
  const index = has.findIndex((each, at) => each !== wanted[at]);
  if (index >= 0)
    throw new Failure(
      'InvalidSpec',
      `HelmRelease ${metadata.name} has ${has[index]} and would get ${wanted[index]}, but a release cannot move. Keep it as it is, or give the target another name`,
    );
}
