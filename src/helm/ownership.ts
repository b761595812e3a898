import { stringAt } from '../api/json.js';
import type { KubeObject } from '../kube/objects.js';

export const RELEASE_NAME = 'meta.helm.sh/release-name';
const RELEASE_NAMESPACE = 'meta.helm.sh/release-namespace';
/** Flux labels each object of a manifest with the `name` and `namespace` of its HelmRelease, under this prefix. */
export const FLUX_LABEL_PREFIX = 'helm.toolkit.fluxcd.io/';
const OBJECT_NAME = /^[a-z0-9][a-z0-9.-]{0,62}$/;

export interface ReleaseId {
  name: string;
  namespace: string;
}

/** The release that a live object says it belongs to, as `namespace/name`. */
export function owningRelease({ metadata }: KubeObject): string | undefined {
  const name = metadata.annotations?.[RELEASE_NAME];
  return name && `${metadata.annotations?.[RELEASE_NAMESPACE]}/${name}`;
}

/** One of Flux's HelmReleases. */
export interface FluxOrigin {
  namespace: string;
  name: string;
}

/** The resource that Flux rendered these objects for. */
export function fluxOriginOf(objects: readonly KubeObject[]): FluxOrigin | undefined {
  for (const { metadata } of objects) {
    const [namespace, name] = ['namespace', 'name'].map((key) => stringAt(metadata.labels, FLUX_LABEL_PREFIX + key));
    if (namespace && name && OBJECT_NAME.test(namespace) && OBJECT_NAME.test(name)) return { namespace, name };
  }
  return undefined;
}

export function withAnnotations(object: KubeObject, annotations: Record<string, string>): KubeObject {
  return {
    ...object,
    metadata: { ...object.metadata, annotations: { ...object.metadata.annotations, ...annotations } },
  };
}

/** With the label and annotations that Helm puts on every object of a release. */
export function withOwnership(object: KubeObject, release: ReleaseId): KubeObject {
  const owned = withAnnotations(object, { [RELEASE_NAME]: release.name, [RELEASE_NAMESPACE]: release.namespace });
  owned.metadata.labels = { ...object.metadata.labels, 'app.kubernetes.io/managed-by': 'Helm' };
  return owned;
}

export function isMarkedKeep(object: KubeObject): boolean {
  return stringAt(object, 'metadata', 'annotations', 'helm.sh/resource-policy')?.trim().toLowerCase() === 'keep';
}
