import { isObject } from '../../api/json.js';
import type { Metadata } from '../../api/metadata.js';
import { asCandidate, type DiscoveredKind } from '../../fleet/targets.js';
import { isKind } from '../../kube/objects.js';
import { findCiphertext } from '../../values/sops/ciphertext.js';
import type { Manifest } from './manifest.js';

export type Candidates = Record<DiscoveredKind, Metadata[]>;

/** The API server puts it on every Namespace. */
export const NAMESPACE_NAME_LABEL = 'kubernetes.io/metadata.name';

function textsOf(map: unknown): Record<string, string> {
  return Object.fromEntries(Object.entries(isObject(map) ? map : {}).map(([key, value]) => [key, String(value ?? '')]));
}

/** What a set in `namespace` would discover once the files are applied. An object that names no namespace goes to `fallback`. */
export function candidatesIn(manifests: readonly Manifest[], namespace: string, fallback: string): Candidates {
  const ofKind = (kind: DiscoveredKind, groupKind: string = kind): Metadata[] => {
    const byName = new Map<string, Metadata | undefined>();
    for (const { object } of manifests) {
      const { name, labels, annotations, namespace: own } = object.metadata;
      const isInReach = kind === 'Namespace' || (own || fallback) === namespace;
      if (!isKind(object, groupKind) || !isInReach || typeof name !== 'string') continue;
      const metadata = {
        name,
        labels: { ...textsOf(labels), ...(kind === 'Namespace' && { [NAMESPACE_NAME_LABEL]: name }) },
        annotations: textsOf(annotations),
      };
      if (!findCiphertext(metadata)) byName.set(name, asCandidate(kind, metadata));
    }
    return [...byName.values()].filter((each) => each !== undefined);
  };
  return {
    Secret: ofKind('Secret'),
    Cluster: ofKind('Cluster', 'Cluster.cluster.x-k8s.io'),
    Namespace: ofKind('Namespace'),
  };
}
