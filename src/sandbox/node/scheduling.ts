import { dig, isObject, type JsonObject, objectsAt, stringAt } from '../../api/json.js';

/** The names of the claims that a pod mounts, including those made for its ephemeral volumes. */
export function claimsOf(pod: JsonObject): string[] {
  return objectsAt(pod, 'spec', 'volumes').flatMap((volume) =>
    volume.ephemeral
      ? `${stringAt(pod, 'metadata', 'name')}-${volume.name}`
      : (stringAt(volume, 'persistentVolumeClaim', 'claimName') ?? []),
  );
}

export interface ClaimState {
  name: string;
  state: 'missing' | 'unbound' | 'awaits-consumer' | 'bound';
}

/** Why a scheduler would not put the pod on the node, in its words. */
export function whyUnschedulable(pod: JsonObject, node: JsonObject, claims: ClaimState[]): string | undefined {
  const missing = claims.find(({ state }) => state === 'missing');
  if (missing) return `persistentvolumeclaim "${missing.name}" not found`;
  if (claims.some(({ state }) => state === 'unbound')) return 'pod has unbound immediate PersistentVolumeClaims';
  const selector = dig(pod, 'spec', 'nodeSelector');
  const wanted = Object.entries(isObject(selector) ? selector : {});
  const matches = wanted.every(([label, value]) => dig(node, 'metadata', 'labels', label) === value);
  return matches ? undefined : "1 node(s) didn't match Pod's node affinity/selector";
}

/** Whether the default scheduler would look at the pod at all. */
export function awaitsScheduling(pod: JsonObject): boolean {
  return (
    !stringAt(pod, 'spec', 'nodeName') &&
    stringAt(pod, 'spec', 'schedulerName') === 'default-scheduler' &&
    objectsAt(pod, 'spec', 'schedulingGates').length === 0 &&
    dig(pod, 'metadata', 'deletionTimestamp') === undefined
  );
}
