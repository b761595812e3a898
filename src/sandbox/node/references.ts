import { dig, type JsonObject, objectsAt, stringAt } from '../../api/json.js';
import type { Obstacles } from './pod.js';

/** A Secret or ConfigMap that a kubelet misses if it is not there. */
export interface Reference {
  kind: 'Secret' | 'ConfigMap';
  name: string;
  keys: string[];
  usedBy: { volume: string } | { container: string } | { pull: true };
}

/** Every pod mounts this one. It is taken as given, which saves a read per pod and works with paused controllers. */
const ROOT_CERTIFICATES = 'kube-root-ca.crt';

function required(kind: Reference['kind'], source: unknown, usedBy: Reference['usedBy']): Reference[] {
  const name = stringAt(source, 'name') ?? stringAt(source, 'secretName');
  if (!name || name === ROOT_CERTIFICATES || dig(source, 'optional') === true) return [];
  const keys = [source, ...objectsAt(source, 'items')].flatMap((item) => stringAt(item, 'key') ?? []);
  return [{ kind, name, keys, usedBy }];
}

export function containersOf(pod: JsonObject): JsonObject[] {
  return [...objectsAt(pod, 'spec', 'initContainers'), ...objectsAt(pod, 'spec', 'containers')];
}

export function referencesOf(pod: JsonObject): Reference[] {
  // A kubelet sets up no volume that no container mounts.
  const mounts = containersOf(pod).flatMap((container) => objectsAt(container, 'volumeMounts'));
  const volumes = objectsAt(pod, 'spec', 'volumes').filter(({ name }) => mounts.some((mount) => mount.name === name));
  const inVolumes = volumes.flatMap((volume) => {
    const usedBy = { volume: stringAt(volume, 'name') ?? '' };
    return [volume, ...objectsAt(volume, 'projected', 'sources')].flatMap((source) => [
      ...required('Secret', source.secret, usedBy),
      ...required('ConfigMap', source.configMap, usedBy),
    ]);
  });
  const inEnvironments = containersOf(pod).flatMap((container) => {
    const usedBy = { container: stringAt(container, 'name') ?? '' };
    return [...objectsAt(container, 'envFrom'), ...objectsAt(container, 'env')].flatMap((source) => [
      ...required('Secret', source.secretRef ?? dig(source, 'valueFrom', 'secretKeyRef'), usedBy),
      ...required('ConfigMap', source.configMapRef ?? dig(source, 'valueFrom', 'configMapKeyRef'), usedBy),
    ]);
  });
  const forPulls = objectsAt(pod, 'spec', 'imagePullSecrets').flatMap((source) =>
    required('Secret', source, { pull: true }),
  );
  return [...inVolumes, ...inEnvironments, ...forPulls];
}

function faultOf({ kind, name, keys, usedBy }: Reference, object: JsonObject | undefined): string | undefined {
  if (!object) return `${kind.toLowerCase()} "${name}" not found`;
  const key = keys.find((it) => (dig(object, 'data', it) ?? dig(object, 'binaryData', it)) === undefined);
  if (key === undefined) return undefined;
  if ('container' in usedBy)
    return `couldn't find key ${key} in ${kind} ${stringAt(object, 'metadata', 'namespace')}/${name}`;
  return kind === 'Secret'
    ? `references non-existent secret key: ${key}`
    : `configmap references non-existent config key: ${key}`;
}

/** What a kubelet would complain of, in its words. Each object is read once. */
export async function findObstacles(
  references: Reference[],
  read: (reference: Reference) => Promise<JsonObject | undefined>,
): Promise<Obstacles> {
  const obstacles: Obstacles = { configErrors: new Map() };
  const objects = new Map<string, JsonObject | undefined>();
  for (const reference of references) {
    const id = `${reference.kind}/${reference.name}`;
    if (!objects.has(id)) objects.set(id, await read(reference));
    const fault = faultOf(reference, objects.get(id));
    if (!fault) continue;
    const { usedBy } = reference;
    if ('pull' in usedBy) obstacles.missingPullSecrets = [...(obstacles.missingPullSecrets ?? []), reference.name];
    else if ('volume' in usedBy)
      obstacles.mountError ??= `MountVolume.SetUp failed for volume "${usedBy.volume}" : ${fault}`;
    else if (!obstacles.configErrors.has(usedBy.container)) obstacles.configErrors.set(usedBy.container, fault);
  }
  return obstacles;
}
