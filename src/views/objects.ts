import { dig, isObject, numberAt, stringAt } from '../api/json.js';
import type { ReleaseAccess } from '../health/access.js';
import { podProblem } from '../health/diagnosis/pod-problems.js';
import { belongsTo } from '../health/pods.js';
import { checkFor, judgeHealth } from '../health/readiness/checks.js';
import { containerStatusesOf } from '../health/readiness/containers.js';
import { verdictOf } from '../health/readiness/verdicts.js';
import { ApiError } from '../kube/errors.js';
import { isKind, type KubeObject, type ObjectRef, PODS, pathOf } from '../kube/objects.js';
import { addressOf, readLive } from '../objects/identity.js';

/** One live object. It holds nothing of the object's content. */
export interface ObjectState {
  kind: string;
  namespace?: string | undefined;
  name: string;
  state: 'ready' | 'waiting' | 'failed' | 'unknown';
  /** A few words. Causes that may quote a secret come from `status.problems`, where the operator has masked them. */
  summary: string;
  /** Of a pod. The one in trouble comes first. */
  containers?: ContainerState[] | undefined;
  pods: ObjectState[];
}

export interface ContainerState {
  name: string;
  /** It has been restarted, so there is a log of its last run too. */
  hasRunBefore: boolean;
}

function podState(pod: KubeObject): ObjectState {
  const verdict = verdictOf(pod);
  const finding = verdict.state === 'ready' ? undefined : podProblem(pod);
  const statuses = containerStatusesOf(pod);
  const restarts = statuses.reduce((sum, container) => sum + (numberAt(container, 'restartCount') ?? 0), 0);
  const containers = statuses
    .map((each) => ({ name: String(each.name), hasRunBefore: Boolean(dig(each, 'lastState', 'terminated')) }))
    .sort((a, b) => Number(b.name === finding?.log?.container) - Number(a.name === finding?.log?.container));
  const phase = pod.metadata.deletionTimestamp ? 'Terminating' : (finding?.reason ?? stringAt(pod, 'status', 'phase'));
  const summary = `${phase ?? ''}${restarts > 0 ? `, restarts: ${restarts}` : ''}`;
  const { name, namespace } = pod.metadata;
  return { kind: pod.kind, namespace, name, state: finding ? 'failed' : verdict.state, summary, containers, pods: [] };
}

async function podsOf({ client }: ReleaseAccess, live: KubeObject): Promise<ObjectState[]> {
  if (!dig(live, 'spec', 'template') || !dig(live, 'spec', 'selector')) return [];
  const labels = dig(live, 'spec', 'selector', 'matchLabels');
  const labelSelector = Object.entries(isObject(labels) ? labels : {})
    .map((pair) => pair.join('='))
    .join(',');
  const pods = await client.list(pathOf(PODS, live.metadata.namespace), { query: { labelSelector } });
  return pods
    .sort((a, b) => (a.metadata.creationTimestamp ?? '').localeCompare(b.metadata.creationTimestamp ?? ''))
    .filter((pod) => belongsTo(live, pod))
    .map((pod) => podState({ ...pod, apiVersion: PODS.apiVersion, kind: PODS.kind }));
}

export async function objectState(access: ReleaseAccess, ref: ObjectRef): Promise<ObjectState> {
  const address = await addressOf(access, ref);
  const { kind, namespace, name } = address?.ref ?? ref;
  const known = { kind, namespace, name, pods: [] };
  try {
    const live = address && (await readLive(access, address));
    if (!live) return { ...known, state: 'waiting', summary: 'does not exist' };
    if (isKind(live, 'Pod')) return podState(live);
    const check = checkFor(access.settings, live);
    const verdict = await judgeHealth(access, live, check);
    const counted = verdict.state !== 'ready' && /^\d+ of \d+ pods/.test(verdict.message);
    const summary = verdict.state === 'ready' ? '' : counted ? verdict.message : verdict.reason;
    return { ...known, state: verdict.state, summary, pods: await podsOf(access, live) };
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { ...known, state: 'unknown', summary: `cannot be read (${error.reason || error.code})` };
  }
}
