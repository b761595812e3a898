import { dig, isObject, type JsonObject, objectsAt, stringAt } from '../api/json.js';
import { ignoring } from '../kube/errors.js';
import { isKind, type KubeObject, PODS, pathOf } from '../kube/objects.js';
import { type Address, readLive } from '../objects/identity.js';
import type { ReleaseAccess } from './access.js';

function labelSelectorOf(workload: KubeObject): string {
  const selector = dig(workload, 'spec', 'selector');
  const labels = isKind(workload, 'ReplicationController') ? selector : dig(selector, 'matchLabels');
  const expressions = objectsAt(selector, 'matchExpressions').map(({ key, operator, values }) => {
    if (Array.isArray(values) && values.length > 0)
      return `${key} ${String(operator).toLowerCase()} (${values.join(',')})`;
    return `${operator === 'DoesNotExist' ? '!' : ''}${key}`;
  });
  return [...Object.entries(isObject(labels) ? labels : {}).map((pair) => pair.join('=')), ...expressions].join(',');
}

/** The pods that a workload selects and that are not being deleted, newest first. Unless `fresh`, they may lag. */
export async function podsOf(
  { client }: ReleaseAccess,
  live: KubeObject,
  { fresh = false } = {},
): Promise<KubeObject[]> {
  if (isKind(live, 'Pod')) return [live];
  const labelSelector = dig(live, 'spec', 'template') ? labelSelectorOf(live) : '';
  if (!labelSelector) return [];
  const pods = await client.list(pathOf(PODS, live.metadata.namespace), {
    query: { labelSelector, resourceVersion: fresh ? undefined : '0' },
  });
  const order = (pod: KubeObject): string => `${pod.metadata.creationTimestamp}${pod.metadata.name}`;
  return pods
    .map((pod) => ({ ...pod, apiVersion: PODS.apiVersion, kind: PODS.kind }))
    .filter((pod) => !pod.metadata.deletionTimestamp)
    .sort((a, b) => order(b).localeCompare(order(a)));
}

/** A selector often matches more, such as the pods of a hook with the chart's common labels. */
export function belongsTo(workload: KubeObject, pod: KubeObject): boolean {
  const { name, uid } = workload.metadata;
  const replicaSet = `${name}-${pod.metadata.labels?.['pod-template-hash']}`;
  const isOwner = (owner: JsonObject): boolean =>
    isKind(workload, 'Deployment.apps') ? owner.name === replicaSet : owner.uid === uid;
  return pod.metadata.uid === uid || (pod.metadata.ownerReferences ?? []).some(isOwner);
}

/** The workload's own pods that have not ended, as they are now. Undefined if the account may not list pods. */
export async function activePodsOf(access: ReleaseAccess, address: Address): Promise<KubeObject[] | undefined> {
  const live = await readLive(access, address);
  if (!live) return [];
  const pods = await podsOf(access, live, { fresh: true }).catch(ignoring(403));
  const hasEnded = (pod: KubeObject): boolean =>
    ['Succeeded', 'Failed'].includes(stringAt(pod, 'status', 'phase') ?? '');
  return pods?.filter((pod) => belongsTo(live, pod) && !hasEnded(pod));
}
