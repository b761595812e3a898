import { stringAt } from '../api/json.js';
import { pacedMap } from '../api/pace.js';
import type { KubeObject } from '../kube/objects.js';
import { newAliasBudget } from '../yaml/yaml.js';
import {
  type ManifestObject,
  parseManifest,
  readableObjects,
  readableObjectsWithin,
  splitManifest,
} from './manifest.js';
import { compareText, installRank } from './order.js';
import type { Hook, HookEvent, Release } from './records/release.js';

/** Whether an object of a hook runs to an end that is waited for. */
export function isJob({ kind }: { kind: string }): boolean {
  return kind === 'Job' || kind === 'Pod';
}

/** Whether the hook is a Job or a Pod, or a `List` with one among its items. */
export function runsJob(hook: Hook): boolean {
  return hook.kind.endsWith('List') ? readableObjects(hook.manifest).some(isJob) : isJob(hook);
}

/** By weight, then name, as in Helm; but at equal weight Jobs and Pods go last, after what they may need. */
export function hooksFor(hooks: readonly Hook[] | null | undefined, event: HookEvent): Hook[] {
  return (hooks ?? [])
    .filter((hook) => hook.events?.includes(event))
    .sort(
      (a, b) =>
        (a.weight ?? 0) - (b.weight ?? 0) ||
        Number(runsJob(a)) - Number(runsJob(b)) ||
        compareText(a.name, b.name) ||
        installRank(a.kind) - installRank(b.kind),
    );
}

const EVENT = /^((pre|post)-(install|upgrade|rollback|delete)|test)$/;

function wordsIn({ metadata }: KubeObject, annotation: string): string[] | undefined {
  return stringAt(metadata.annotations, annotation)
    ?.split(',')
    .map((word) => word.trim().toLowerCase());
}

/** Undefined for an object that is no hook. */
export function hookEventsOf(object: KubeObject): string[] | undefined {
  return wordsIn(object, 'helm.sh/hook')?.map((event) => (event === 'test-success' ? 'test' : event));
}

/** A release with the output of `helm template`, which prints hooks among the objects. */
export function withHooksApart(like: Release, text: string): Release {
  const [hooks, rest]: [Hook[], string[]] = [[], []];
  for (const { source, text: manifest } of splitManifest(text)) {
    const hook = readableObjects(manifest).find(hookEventsOf);
    if (hook) hooks.push(withSettingsOf({ path: source, manifest, kind: hook.kind, name: '', events: [] }, hook));
    else rest.push(`---${manifest}`);
  }
  return { ...like, manifest: rest.join('\n'), hooks };
}

/**
 * The hook with the name, events, weight and delete policies of its patched object, as Helm 4 reads them after
 * post-rendering. An object that names no event any more, or an unknown one, stays the hook that it was.
 */
export function withSettingsOf(hook: Hook, object: KubeObject): Hook {
  const { kind, metadata } = object;
  const events = hookEventsOf(object);
  if (hook.kind.endsWith('List') || !events?.every((event): event is HookEvent => EVENT.test(event))) return hook;
  const { weight: _weight, delete_policies: _policies, ...rest } = hook;
  const weight = Number(/^[+-]?\d+$/.exec(stringAt(metadata.annotations, 'helm.sh/hook-weight') ?? '')?.[0] ?? 0);
  const policies = wordsIn(object, 'helm.sh/hook-delete-policy');
  const name = metadata.name ?? hook.name;
  return {
    ...rest,
    name,
    kind,
    events,
    ...(weight !== 0 && { weight }),
    ...(policies && { delete_policies: policies }),
  };
}

/** The objects of these hooks, as they were rendered. */
export async function objectsOfHooks(hooks: readonly Hook[]): Promise<ManifestObject[]> {
  const aliases = newAliasBudget();
  return (await pacedMap(hooks, (hook) => parseManifest(hook.manifest, hook.path, aliases))).flat();
}

/** The same for a stored revision, of whose hooks those that cannot be read are left out. */
export async function readableObjectsOfHooks(hooks: readonly Hook[]): Promise<KubeObject[]> {
  const aliases = newAliasBudget();
  return (await pacedMap(hooks, (hook) => readableObjectsWithin(aliases, hook.manifest))).flat();
}
