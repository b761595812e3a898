import type { Cluster } from '../../health/cluster.js';
import { groupKind, isKind, type KubeObject, storedData } from '../../kube/objects.js';
import type { ReadReference } from '../../release/inputs/references.js';
import type { Manifest } from './manifest.js';

/** Which object is meant. Without a namespace, one of any. */
export interface Named {
  apiVersion: string;
  kind: string;
  namespace: string | undefined;
  name: string;
}

export type FindManifest = (named: Named) => Manifest | undefined;

/** An object of the files that names no namespace goes to `fallback`. Of two with one name, the last counts. */
export function finderIn(manifests: readonly Manifest[], fallback: string): FindManifest {
  const keyOf = (named: Named): string => `${groupKind(named)} ${named.namespace ?? '*'} ${named.name}`;
  const index = new Map<string, Manifest>();
  for (const manifest of manifests) {
    const { apiVersion, kind, metadata } = manifest.object;
    for (const namespace of [metadata.namespace || fallback, undefined])
      index.set(keyOf({ apiVersion, kind, namespace, name: metadata.name }), manifest);
  }
  return (named) => index.get(keyOf(named));
}

export function asStored(object: KubeObject): KubeObject {
  return isKind(object, 'Secret') ? { ...object, data: storedData(object) } : object;
}

/** Reads values, credentials and repositories as if the files had been applied to the managing cluster. */
export function asIfApplied(
  objects: readonly KubeObject[],
  home: { cluster: Cluster; namespace: string },
  read: ReadReference,
): ReadReference {
  const passive = objects.filter((object) => isKind(object, 'Secret', 'ConfigMap', 'HelmRepository.windvane.dev'));
  const find = finderIn(
    passive.map((object) => ({ object, origin: '' })),
    home.namespace,
  );
  return async (as, resource, namespace, name) => {
    const found = find({ ...resource, namespace, name });
    return found && as.cluster === home.cluster ? asStored(found.object) : read(as, resource, namespace, name);
  };
}
