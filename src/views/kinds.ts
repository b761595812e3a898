import { HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../api/set.js';
import { keyOf, type Resource } from '../kube/objects.js';

/** The two kinds that have a phase, revisions and requests. */
export type ReleaseOrSet = HelmRelease | HelmReleaseSet;

export function isSet(resource: ReleaseOrSet): resource is HelmReleaseSet {
  return resource.kind === HELM_RELEASE_SETS.kind;
}

export function typeOf(resource: ReleaseOrSet): Resource {
  return isSet(resource) ? HELM_RELEASE_SETS : HELM_RELEASES;
}

/** How a sentence names it: `apps/web`, or `set apps/shop`. */
export function titleOf(resource: ReleaseOrSet): string {
  return `${isSet(resource) ? 'set ' : ''}${keyOf(resource.metadata)}`;
}

/** A command line that acts on it from any namespace, such as `windvane approve set/shop 3f9a -n apps`. */
export function commandFor(verb: string, resource: ReleaseOrSet, ...more: string[]): string {
  const { name, namespace } = resource.metadata;
  return ['windvane', verb, isSet(resource) ? `set/${name}` : name, ...more, '-n', namespace].join(' ');
}
