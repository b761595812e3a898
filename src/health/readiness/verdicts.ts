import { dig, type JsonObject, numberAt, objectsAt, stringAt } from '../../api/json.js';
import { conditionOf, groupKind, isBuiltIn, isKind, type KubeObject } from '../../kube/objects.js';
import type { Address } from '../../objects/identity.js';

/** `failed` means that waiting longer is useless. A crash loop is not that: pods often restart while others start. */
export type Verdict =
  | { state: 'ready' }
  | {
      state: 'waiting' | 'failed';
      reason: string;
      message: string;
      /** When a Deployment missed its progress deadline. It goes on saying so for a while after its spec has changed. */
      missedDeadline?: string | undefined;
    };

export interface UnreadyObject extends Address {
  verdict: Exclude<Verdict, { state: 'ready' }>;
}

export const READY: Verdict = { state: 'ready' };

export function waiting(message: string, reason = 'NotReady'): Verdict {
  return { state: 'waiting', reason, message };
}

export const MISSING = waiting('it does not exist', 'Missing');
const UNSEEN = waiting('its controller has not seen the change');

function fromCondition(state: 'waiting' | 'failed', condition: JsonObject): Exclude<Verdict, { state: 'ready' }> {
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
  return replicated(object, { updatedReplicas: 'updated', readyReplicas: 'ready', availableReplicas: 'available' });
}

/** Only a wait can tell whether a missed deadline is its own, so the verdict says which one it is. */
function withDeadline(object: KubeObject, verdict: Verdict): Verdict {
  const progressing = conditionOf(object, 'Progressing');
  if (verdict.state === 'ready' || progressing?.reason !== 'ProgressDeadlineExceeded') return verdict;
  const cause = verdict.reason === 'NotReady' && verdict !== UNSEEN ? fromCondition('waiting', progressing) : verdict;
  return { ...cause, state: 'waiting', missedDeadline: stringAt(progressing, 'lastUpdateTime') ?? '' };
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

export function isPodReady(object: KubeObject): boolean {
  return trueCondition(object, 'Ready') !== undefined;
}

function pod(object: KubeObject): Verdict {
  const phase = stringAt(object, 'status', 'phase');
  if (phase === 'Failed') return { state: 'failed', reason: 'PodFailed', message: 'it failed' };
  return phase === 'Succeeded' || isPodReady(object) ? READY : waiting('it is not ready');
}

/** How a Job or a Pod has ended, also while it is being deleted. */
export function jobState(object: KubeObject): 'running' | 'succeeded' | 'failed' {
  const phase = stringAt(object, 'status', 'phase');
  if (phase === 'Succeeded' || trueCondition(object, 'Complete')) return 'succeeded';
  return phase === 'Failed' || trueCondition(object, 'Failed') ? 'failed' : 'running';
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
  const detail = storageClass ? `storage class ${storageClass}` : 'it has no storage class';
  return waiting(`no volume is bound to it (${detail})`, 'Unbound');
}

export function isUnbound(verdict: Verdict): boolean {
  return verdict.state === 'waiting' && verdict.reason === 'Unbound';
}

function crd(object: KubeObject): Verdict {
  const names = conditionOf(object, 'NamesAccepted');
  if (names?.status === 'False') return fromCondition('failed', names);
  return trueCondition(object, 'Established') ? READY : waiting('it is not established');
}

/** Whether a condition says that it describes an earlier generation. Zero is how Go writes "not set". */
function isStale(object: KubeObject, condition: JsonObject | undefined): boolean {
  return (numberAt(condition, 'observedGeneration') || Number.POSITIVE_INFINITY) < (object.metadata.generation ?? 0);
}

/** `Ready` speaks for a resource. Where neither it nor the status names a generation, the newest condition does. */
function hasOnlyStaleConditions(object: KubeObject): boolean {
  const ready = conditionOf(object, 'Ready');
  const dated = [ready, dig(object, 'status')].some((each) => numberAt(each, 'observedGeneration'));
  if (dated) return isStale(object, ready);
  const others = objectsAt(object, 'status', 'conditions').filter((each) => numberAt(each, 'observedGeneration'));
  return others.length > 0 && others.every((condition) => isStale(object, condition));
}

/** The common conventions. A resource that follows none of them is ready. */
function custom(object: KubeObject): Verdict {
  const [stalled, reconciling] = ['Stalled', 'Reconciling']
    .map((type) => trueCondition(object, type))
    .map((condition) => (isStale(object, condition) ? undefined : condition));
  if (stalled) return fromCondition('failed', stalled);
  if (hasOnlyStaleConditions(object)) return UNSEEN;
  const ready = conditionOf(object, 'Ready');
  const unsettled = ready && ready.status !== 'True' ? ready : reconciling;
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

/** Whether it keeps containers running, unlike a Job. */
export function isWorkload(type: { apiVersion: string; kind: string }): boolean {
  return groupKind(type) in WORKLOADS || isKind(type, 'Pod');
}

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
  const unseen = observed !== undefined && observed < (object.metadata.generation ?? 0);
  const verdict = unseen ? UNSEEN : (RULES[kind] ?? custom)(object);
  return isKind(object, 'Deployment.apps') ? withDeadline(object, verdict) : verdict;
}
