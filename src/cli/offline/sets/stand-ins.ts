/** Made-up targets, so that a template or an override is checked although only the cluster has its real ones. */
import { Failure } from '../../../api/failure.js';
import { type LabelSelector, matchesLabels } from '../../../api/label-selector.js';
import type { HelmReleaseSet, TargetEntry } from '../../../api/set.js';
import { childOf, type Recipe } from '../../../fleet/expand.js';
import { discoveredKind, type Target, targetsOf } from '../../../fleet/targets.js';
import { NAMESPACE_NAME_LABEL } from '../../manifests/candidates.js';
import { STAND_IN } from '../inputs.js';
import type { Written } from '../written.js';
import { Child, type Example } from './child.js';

const READS_TARGET = /\btarget\s*(\.\s*(name|labels|annotations)\b|[^.\s]|$)/;

function selectorOf({ clusters, namespaces }: TargetEntry): LabelSelector | undefined {
  return (clusters ?? namespaces)?.selector;
}

/** The fewest labels that meet the selectors, if any do. */
function labelsFor(...selectors: (LabelSelector | undefined)[]): Record<string, string> {
  const labels: Record<string, string> = Object.assign({}, ...selectors.map((each) => each?.matchLabels));
  const requirements = selectors.flatMap((each) => each?.matchExpressions ?? []);
  for (const { key, operator } of requirements) {
    if (operator !== 'In' && operator !== 'Exists') continue;
    const matchExpressions = requirements.filter((each) => each.key === key);
    const choices = matchExpressions.flatMap(({ values = [] }) => values);
    labels[key] ??= choices.find((value) => matchesLabels({ matchExpressions }, { [key]: value })) ?? STAND_IN;
  }
  return labels;
}

/** Undefined if the set would not discover it. */
function targetFor(set: HelmReleaseSet, { kind, labels: given }: Example): Target | undefined {
  const labels = kind === 'Namespace' ? { [NAMESPACE_NAME_LABEL]: STAND_IN, ...given } : given;
  const entry = set.spec.targets.findIndex(
    (each) => discoveredKind(each) === kind && matchesLabels(selectorOf(each), labels),
  );
  if (entry < 0) return undefined;
  // The length of a name that is made up must not count against the set's.
  const alone = {
    ...set,
    metadata: { ...set.metadata, name: '' },
    spec: { ...set.spec, targets: set.spec.targets.slice(entry, entry + 1) },
  };
  const [target] = targetsOf(alone, { [kind]: [{ name: STAND_IN, labels }] });
  return target && { ...target, entry };
}

/** One for each discovery that gave none of `targets`, and one for each override that no target gets otherwise. */
export function examplesFor(set: HelmReleaseSet, targets: readonly Target[]): Example[] {
  const [examples, known]: [Example[], Target[]] = [[], [...targets]];
  const discoveries = [...set.spec.targets.entries()].filter(([, entry]) => discoveredKind(entry));
  const addUnless = (isMet: (target: Target) => boolean, entry: TargetEntry, override?: LabelSelector): void => {
    const kind = discoveredKind(entry);
    if (!kind || known.some(isMet)) return;
    const example = { kind, labels: labelsFor(override, selectorOf(entry)), isForOverride: Boolean(override) };
    const target = targetFor(set, example);
    if (!target || !isMet(target)) return;
    examples.push(example);
    known.push(target);
  };
  for (const [index, entry] of discoveries) addUnless((target) => target.entry === index, entry);
  for (const { selector } of set.spec.overrides ?? [])
    for (const [, entry] of discoveries) addUnless(({ labels }) => matchesLabels(selector, labels), entry, selector);
  return examples;
}

/** Whether an expression fails for a made-up target, and may work for a real one. */
async function needsRealTarget(
  set: HelmReleaseSet,
  setting: NonNullable<Recipe['setFromTarget']>[number],
  target: Target,
): Promise<boolean> {
  try {
    await childOf(set, { template: set.spec.template, setFromTarget: [setting] }, target);
    return false;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return READS_TARGET.test(setting.expr) && !error.message.includes('its only variable is target');
  }
}

/** Undefined if the set would not discover the example. Throws for an expression that no target could satisfy. */
export async function standInFor(written: Written<HelmReleaseSet>, example: Example): Promise<Child | undefined> {
  const set = written.resource;
  const target = targetFor(set, example);
  if (!target) return undefined;
  const [setFromTarget, unknown]: [NonNullable<Recipe['setFromTarget']>, string[]] = [[], []];
  for (const setting of set.spec.setFromTarget ?? []) {
    const isUnknown = await needsRealTarget(set, setting, target);
    if (isUnknown) unknown.push(setting.path);
    setFromTarget.push(isUnknown ? { ...setting, expr: JSON.stringify(STAND_IN) } : setting);
  }
  const lacksOverride = (set.spec.overrides ?? []).some(({ selector }) => !matchesLabels(selector, target.labels));
  const guess = { mayDiffer: lacksOverride || setFromTarget.length > 0, unknown };
  return new Child(written, target, await childOf(set, { ...set.spec, setFromTarget }, target), { example, guess });
}
