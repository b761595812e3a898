import type { Problem } from '../../api/failure.js';
import { isRollingSet, isStuck, mayRecover, STUCK_POD } from '../../health/diagnosis/stuck-pods.js';
import { podsOf } from '../../health/pods.js';
import { lastDeployed, liveRevisions } from '../../helm/records/history.js';
import { ignoring } from '../../kube/errors.js';
import { describe, type KubeObject, refOf } from '../../kube/objects.js';
import { deletePodOf } from '../../objects/gate.js';
import { type Address, readLive } from '../../objects/identity.js';
import type { RolloutContext } from '../context.js';
import { objectsIn } from '../prune.js';

/**
 * Whether a revision that never deployed made the set. Such a set calls its first template current, though that has
 * never worked. One that was taken over is older than those revisions.
 */
async function isNew(context: RolloutContext, { id }: Address, set: KubeObject): Promise<boolean> {
  const { history } = context.revisions.store;
  const deployed = lastDeployed(history);
  if (deployed && (await objectsIn(context, [deployed])).some((object) => object.id === id)) return false;
  const madeAt = Date.parse(set.metadata.creationTimestamp ?? '');
  return liveRevisions(history).some((record) => record !== deployed && record.createdAt <= madeAt);
}

/**
 * Deletes the pods that the diagnosis found stuck, which is Kubernetes' own advice. A diagnosis may be old, so such a
 * set is read again first. An account that may not delete pods is left to wait.
 */
export async function replaceStuckPods(
  context: RolloutContext,
  blockers: readonly Address[],
  problems: readonly Problem[],
): Promise<void> {
  const stuck = problems.filter(({ reason }) => reason === STUCK_POD).map(describe);
  for (const blocker of blockers.filter(({ ref }) => stuck.includes(describe(ref)))) {
    const set = await readLive(context, blocker);
    if (!set || !isRollingSet(set)) continue;
    const pods = (await podsOf(context, set).catch(ignoring(403))) ?? [];
    for (const pod of pods.filter((each) => isStuck(set, each))) {
      if (mayRecover(set, pod) && !(await isNew(context, blocker, set))) continue;
      if (!(await deletePodOf(context, set, pod).catch(ignoring(403)))) continue;
      context.warn(
        'PodReplaced',
        `Deleted ${describe(refOf(pod))}, which was unready on an old template and held up its set`,
      );
    }
  }
}
