import { type ManifestObject, parseManifest } from './manifest.js';
import { compareText, installRank } from './order.js';
import type { Hook, HookEvent } from './records/release.js';

/** Whether the hook runs to an end that is waited for. */
export function isJob(hook: { kind: string }): boolean {
  return hook.kind === 'Job' || hook.kind === 'Pod';
}

/** By weight, then name, as in Helm; but at equal weight Jobs and Pods go last, after what they may need. */
export function hooksFor(hooks: readonly Hook[] | null | undefined, event: HookEvent): Hook[] {
  return (hooks ?? [])
    .filter((hook) => hook.events?.includes(event))
    .sort(
      (a, b) =>
        (a.weight ?? 0) - (b.weight ?? 0) ||
        Number(isJob(a)) - Number(isJob(b)) ||
        compareText(a.name, b.name) ||
        installRank(a.kind) - installRank(b.kind),
    );
}

/** The objects of these hooks, as they were rendered. */
export function objectsOfHooks(hooks: readonly Hook[]): ManifestObject[] {
  return hooks.flatMap((hook) => parseManifest(hook.manifest, hook.path));
}
