import { numberAt, stringAt } from '../../api/json.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import { isPodReady, partitionOf, replacesPods } from '../readiness/verdicts.js';
import { type Finding, podProblem } from './pod-problems.js';

export const STUCK_POD = 'StuckPod';

/** Whether it is a set that is bound to replace its pods, and has seen the template to replace them with. */
export function isRollingSet(workload: KubeObject): boolean {
  return (
    isKind(workload, 'StatefulSet.apps') &&
    replacesPods(workload) &&
    numberAt(workload, 'status', 'observedGeneration') === workload.metadata.generation
  );
}

function templateOf(pod: KubeObject): string | undefined {
  return pod.metadata.labels?.['controller-revision-hash'];
}

export function isStuck(set: KubeObject, pod: KubeObject): boolean {
  const ordinal = Number(pod.metadata.name.split('-').at(-1)) - (numberAt(set, 'spec', 'ordinals', 'start') ?? 0);
  const isOld = templateOf(pod) !== stringAt(set, 'status', 'updateRevision');
  return isOld && ordinal >= partitionOf(set) && !isPodReady(pod);
}

/** A pod that shows no problem may only be recovering, if its template is the one that last worked. */
export function mayRecover(set: KubeObject, pod: KubeObject): boolean {
  return templateOf(pod) === stringAt(set, 'status', 'currentRevision') && !podProblem(pod);
}

/** A StatefulSet waits for a broken pod to become ready before it replaces it, so a corrected template never arrives. */
export function stuckPodProblem(workload: KubeObject, pods: readonly KubeObject[]): Finding | undefined {
  const pod = isRollingSet(workload) ? pods.find((each) => isStuck(workload, each)) : undefined;
  if (!pod) return undefined;
  const message = `its pod ${pod.metadata.name} is unready on an old template, and gets the new one only once it is ready or deleted`;
  return { reason: STUCK_POD, message };
}
