import { isCrd } from '../../kube/objects.js';
import { allSettled } from '../../kube/timing.js';
import { versionsOf } from '../../objects/identity.js';
import { failingOn } from '../../objects/rejections.js';
import type { Step } from '../../plan/preflight.js';
import type { RolloutContext } from '../context.js';
import { waitUntilEstablished } from '../waits.js';
import { whenServed, write } from './write.js';

/** Applies steps of `preflightCrds`, and returns when the cluster serves every kind that they define. */
export async function applyCrds(context: RolloutContext, steps: readonly Step[]): Promise<void> {
  const apply = async (step: Step): Promise<void> => {
    const placed = await whenServed(context, step.placed);
    // There is no revision yet for a remark to stay with.
    await write({ ...context, remark: context.warn }, placed, step).catch(failingOn(placed.ref));
    if (!isCrd(placed.ref)) return;
    await waitUntilEstablished(context, [placed]);
    const spec = placed.object.spec as { group: string; names: { kind: string }; versions: { served?: boolean }[] };
    const version = versionsOf(placed.object).findLast((_, index) => spec.versions[index]?.served);
    const ref = { ...placed.ref, apiVersion: `${spec.group}/${version}`, kind: spec.names.kind };
    if (version) await whenServed(context, { ...placed, ref, resource: undefined });
  };
  await allSettled(steps.filter((step) => isCrd(step.placed.ref)).map(apply));
  await allSettled(steps.filter((step) => !isCrd(step.placed.ref)).map(apply));
}
