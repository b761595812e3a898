import type { Problem } from '../api/failure.js';
import { numberAt, stringAt } from '../api/json.js';
import { type Finding, podFinding } from '../health/diagnosis/pod-problems.js';
import { podsOf } from '../health/pods.js';
import { partitionOf, replacesPods } from '../health/readiness/verdicts.js';
import { lastDeployed, liveRevisions } from '../helm/records/history.js';
import { ignoring } from '../kube/errors.js';
import { conditionOf, describe, isKind, type KubeObject, refOf } from '../kube/objects.js';
import { deletePodOf } from '../objects/gate.js';
import { type Address, readLive } from '../objects/identity.js';
import type { RolloutContext } from './context.js';
import { objectsIn } from './prune.js';

const STUCK_POD = 'StuckPod';

/** Whether it is a set that is bound to replace its pods, and has seen the template to replace them with. */
function isRollingSet(workload: KubeObject): boolean {
  return (
    isKind(workload, 'StatefulSet.apps') &&
    replacesPods(workload) &&
    numberAt(workload, 'status', 'observedGeneration') === workload.metadata.generation
  );
}

function templateOf(pod: KubeObject): string | undefined {
  return pod.metadata.labels?.['controller-revision-hash'];
}

function isStuck(set: KubeObject, pod: KubeObject): boolean {
  const ordinal = Number(pod.metadata.name.split('-').at(-1)) - (numberAt(set, 'spec', 'ordinals', 'start') ?? 0);
  return (
    templateOf(pod) !== stringAt(set, 'status', 'updateRevision') &&
    ordinal >= partitionOf(set) &&
    conditionOf(pod, 'Ready')?.status !== 'True'
  );
}

/** A pod that shows no fault may only be recovering, if its template is the one that last worked. */
function mayRecover(set: KubeObject, pod: KubeObject): boolean {
  return templateOf(pod) === stringAt(set, 'status', 'currentRevision') && !podFinding(pod);
}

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

/** A StatefulSet waits for a broken pod to become ready before it replaces it, so a corrected template never arrives. */
export function stuckPodFinding(workload: KubeObject, pods: readonly KubeObject[]): Finding | undefined {
  const pod = isRollingSet(workload) ? pods.find((each) => isStuck(workload, each)) : undefined;
  if (!pod) return undefined;
  const message = `its pod ${pod.metadata.name} is unready on an old template, and gets the new one only once it is ready or deleted`;
  return { reason: STUCK_POD, message };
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
