import { type ManifestObject, parseManifest, readableObjects } from './manifest.js';
import { compareText, installRank } from './order.js';
import type { Hook, HookEvent } from './records/release.js';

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

/** The objects of these hooks, as they were rendered. */
export function objectsOfHooks(hooks: readonly Hook[]): ManifestObject[] {
  return hooks.flatMap((hook) => parseManifest(hook.manifest, hook.path));
}
