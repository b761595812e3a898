import { dig, isObject, objectsAt } from '../api/json.js';
import { isKind, type KubeObject, PODS, pathOf } from '../kube/objects.js';
import type { ReleaseAccess } from './context.js';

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

/** The pods of a workload that are not being deleted, newest first. */
export async function podsOf({ client }: ReleaseAccess, live: KubeObject): Promise<KubeObject[]> {
  if (isKind(live, 'Pod')) return [live];
  const labelSelector = dig(live, 'spec', 'template') ? labelSelectorOf(live) : '';
  if (!labelSelector) return [];
  const pods = await client.list(pathOf(PODS, live.metadata.namespace), {
    query: { labelSelector, resourceVersion: '0' },
  });
  const order = (pod: KubeObject): string => `${pod.metadata.creationTimestamp}${pod.metadata.name}`;
  return pods
    .map((pod) => ({ ...pod, apiVersion: PODS.apiVersion, kind: PODS.kind }))
    .filter((pod) => !pod.metadata.deletionTimestamp)
    .sort((a, b) => order(b).localeCompare(order(a)));
}
