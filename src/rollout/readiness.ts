import { dig, type JsonObject, numberAt, objectsAt, stringAt } from '../api/json.js';
import { conditionOf, groupKind, isBuiltIn, isKind, type KubeObject } from '../kube/objects.js';

/** `failed` means that waiting longer is useless. A crash loop is not that: pods often restart while others start. */
export type Verdict = { state: 'ready' } | { state: 'waiting' | 'failed'; reason: string; message: string };

export const READY: Verdict = { state: 'ready' };

export function waiting(message: string, reason = 'NotReady'): Verdict {
  return { state: 'waiting', reason, message };
}

function fromCondition(state: 'waiting' | 'failed', condition: JsonObject): Verdict {
  const message = stringAt(condition, 'message') || `${condition.type} is ${condition.status}`;
  return { state, reason: stringAt(condition, 'reason') || 'NotReady', message };
}

function trueCondition(object: KubeObject, type: string): JsonObject | undefined {
  const condition = conditionOf(object, type);
  return condition?.status === 'True' ? condition : undefined;
}

function counted(object: KubeObject, field: string): number {
  return numberAt(object, 'status', field) ?? 0;
}

/** Waits for the first count that is short of what is wanted. */
function counts(object: KubeObject, wanted: number, fields: Record<string, string>): Verdict {
  const short = Object.entries(fields).find(([field]) => counted(object, field) < wanted);
  return short ? waiting(`${counted(object, short[0])} of ${wanted} pods are ${short[1]}`) : READY;
}

function replicas(object: KubeObject): number {
  return numberAt(object, 'spec', 'replicas') ?? 1;
}

function replicated(object: KubeObject, fields: Record<string, string>): Verdict {
  const failure = trueCondition(object, 'ReplicaFailure');
  if (failure) return fromCondition('waiting', failure);
  const verdict = counts(object, replicas(object), fields);
  const surplus = counted(object, 'replicas') - replicas(object);
  return verdict.state === 'ready' && surplus > 0
    ? waiting('new pods are not ready, or old ones have not ended')
    : verdict;
}

function deployment(object: KubeObject): Verdict {
  if (dig(object, 'spec', 'paused') === true) return READY;
  const progressing = conditionOf(object, 'Progressing');
  const verdict = replicated(object, {
    updatedReplicas: 'updated',
    readyReplicas: 'ready',
    availableReplicas: 'available',
  });
  const overdue = verdict.state !== 'ready' && progressing?.reason === 'ProgressDeadlineExceeded';
  return overdue ? fromCondition('failed', progressing) : verdict;
}

/** Whether a StatefulSet or DaemonSet replaces its pods by itself when its template changes. */
export function replacesPods(object: KubeObject): boolean {
  return stringAt(object, 'spec', 'updateStrategy', 'type') !== 'OnDelete';
}

/** How many of a StatefulSet's first pods keep their old template. */
export function partitionOf(set: KubeObject): number {
  return numberAt(set, 'spec', 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
}

function statefulSet(object: KubeObject): Verdict {
  const verdict = replicated(object, { readyReplicas: 'ready' });
  if (verdict.state !== 'ready' || !replacesPods(object)) return verdict;
  return counts(object, replicas(object) - partitionOf(object), { updatedReplicas: 'updated' });
}

function daemonSet(object: KubeObject): Verdict {
  const updated = replacesPods(object) && { updatedNumberScheduled: 'updated' };
  return counts(object, counted(object, 'desiredNumberScheduled'), { ...updated, numberAvailable: 'available' });
}

function job(object: KubeObject): Verdict {
  const failed = trueCondition(object, 'Failed');
  if (failed) return fromCondition('failed', failed);
  return trueCondition(object, 'Complete') || dig(object, 'spec', 'suspend') === true
    ? READY
    : waiting('it has not finished');
}

function pod(object: KubeObject): Verdict {
  const phase = stringAt(object, 'status', 'phase');
  if (phase === 'Failed') return { state: 'failed', reason: 'PodFailed', message: 'it failed' };
  return phase === 'Succeeded' || trueCondition(object, 'Ready') ? READY : waiting('it is not ready');
}

function service(object: KubeObject): Verdict {
  const addressed =
    objectsAt(object, 'status', 'loadBalancer', 'ingress').length > 0 || dig(object, 'spec', 'externalIPs', 0);
  if (stringAt(object, 'spec', 'type') !== 'LoadBalancer' || addressed) return READY;
  return waiting('its load balancer has no address; if none will come, exempt it in spec.healthChecks', 'NoAddress');
}

function claim(object: KubeObject): Verdict {
  if (stringAt(object, 'status', 'phase') === 'Bound') return READY;
  const storageClass = stringAt(object, 'spec', 'storageClassName');
  return waiting(
    `no volume is bound to it (${storageClass ? `storage class ${storageClass}` : 'it has no storage class'})`,
    'Unbound',
  );
}

function crd(object: KubeObject): Verdict {
  const names = conditionOf(object, 'NamesAccepted');
  if (names?.status === 'False') return fromCondition('failed', names);
  return trueCondition(object, 'Established') ? READY : waiting('it is not established');
}

/** The common conventions. A resource that follows none of them is ready. */
function custom(object: KubeObject): Verdict {
  const stalled = trueCondition(object, 'Stalled');
  if (stalled) return fromCondition('failed', stalled);
  const ready = conditionOf(object, 'Ready');
  const unsettled = ready && ready.status !== 'True' ? ready : trueCondition(object, 'Reconciling');
  return unsettled ? fromCondition('waiting', unsettled) : READY;
}

const WORKLOADS: Record<string, (object: KubeObject) => Verdict> = {
  'Deployment.apps': deployment,
  'StatefulSet.apps': statefulSet,
  'DaemonSet.apps': daemonSet,
  'ReplicaSet.apps': (object) => replicated(object, { availableReplicas: 'available' }),
  ReplicationController: (object) => replicated(object, { availableReplicas: 'available' }),
};

const RULES: Record<string, (object: KubeObject) => Verdict> = {
  ...WORKLOADS,
  'Job.batch': job,
  Pod: pod,
  Service: service,
  PersistentVolumeClaim: claim,
  'CustomResourceDefinition.apiextensions.k8s.io': crd,
};

/** Whether an object of this kind can exist and yet not be ready. */
export function hasReadiness(type: { apiVersion: string; kind: string }): boolean {
  return groupKind(type) in RULES || !isBuiltIn(type);
}

export function verdictOf(object: KubeObject): Verdict {
  // A Job's outcome stands while it is being cleaned up.
  const ended = isKind(object, 'Job.batch') && job(object).state !== 'waiting';
  if (object.metadata.deletionTimestamp && !ended) return waiting('it is being deleted', 'Terminating');
  if (!hasReadiness(object)) return READY;
  const kind = groupKind(object);
  const observed = numberAt(object, 'status', 'observedGeneration') ?? (kind in WORKLOADS ? 0 : undefined);
  if (observed !== undefined && observed < (object.metadata.generation ?? 0))
    return waiting('its controller has not seen the change');
  return (RULES[kind] ?? custom)(object);
}
