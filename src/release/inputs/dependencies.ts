import { Failure } from '../../api/failure.js';
import { HELM_RELEASES, type HelmRelease, isReady, isRelease } from '../../api/release.js';
import type { Dependency } from '../../api/spec.js';
import { verdictByExpression } from '../../health/readiness/checks.js';
import { READY, type Verdict, verdictOf, waiting } from '../../health/readiness/verdicts.js';
import { describe, keyOf } from '../../kube/objects.js';
import { type Identity, notServed, type ReadReference } from './references.js';

/** The HelmReleases that a process can see, by `namespace/name`. */
export interface KnownReleases {
  covers(namespace: string): boolean;
  get(key: string): HelmRelease | undefined;
  /** Whether this process may be about to change what the release's status says. */
  isBusy(key: string): boolean;
}

export interface DependencyContext {
  read: ReadReference;
  home: Identity;
  target: Identity;
  releases: KnownReleases;
  lookAgain(): void;
}

/** The keys of the HelmReleases that this one depends on. */
export function releaseDependencies({ metadata, spec }: HelmRelease): string[] {
  return (spec.dependsOn ?? [])
    .filter(isRelease)
    .map(({ name, namespace = metadata.namespace }) => keyOf({ namespace, name }));
}

/** The keys along a chain of dependencies from one release to another, both included. */
export function dependencyPath(
  from: HelmRelease,
  to: string,
  releases: Pick<KnownReleases, 'get'>,
): string[] | undefined {
  const paths = new Map(releaseDependencies(from).map((key) => [key, [keyOf(from.metadata), key]]));
  for (const [key, path] of paths) {
    if (key === to) return path;
    const release = releases.get(key);
    for (const next of release ? releaseDependencies(release) : [])
      if (!paths.has(next)) paths.set(next, [...path, next]);
  }
  return undefined;
}

export function checkForCycle(release: HelmRelease, releases: KnownReleases): void {
  const cycle = dependencyPath(release, keyOf(release.metadata), releases);
  if (cycle)
    throw new Failure('DependencyCycle', `dependsOn forms a cycle: ${cycle.join(' → ')}; remove one of these entries`);
}

async function releaseVerdict(
  { name, readyExpr }: Dependency,
  namespace: string,
  { read, home, releases }: DependencyContext,
): Promise<Verdict> {
  const key = keyOf({ namespace, name });
  // An account must be allowed to read it, even if this process has a copy.
  const copy =
    releases.covers(namespace) && !home.user ? releases.get(key) : await read(home, HELM_RELEASES, namespace, name);
  const release = copy && (releases.get(key) ?? (copy as HelmRelease));
  if (!release) return waiting('it does not exist');
  if (release.metadata.deletionTimestamp) return waiting('it is being deleted');
  if (releases.isBusy(key) || release.status?.observedGeneration !== release.metadata.generation)
    return waiting('it is not Ready');
  if (readyExpr) return verdictByExpression(release, { ready: readyExpr });
  return isReady(release) ? READY : waiting('it is not Ready');
}

async function objectVerdict(
  dependency: Dependency,
  namespace: string,
  { read, target, lookAgain }: DependencyContext,
): Promise<Verdict> {
  const { apiVersion = 'v1', kind = '', name, readyExpr } = dependency;
  const resource = await target.cluster.discovery.find({ apiVersion, kind });
  if (!resource) {
    lookAgain();
    return waiting(notServed(target, { apiVersion, kind }));
  }
  const object = await read(target, resource, namespace, name);
  if (!object) return waiting('it does not exist');
  return readyExpr ? verdictByExpression(object, { ready: readyExpr }) : verdictOf(object);
}

/** What the release waits for, as a sentence, or undefined if all its dependencies are ready. */
export async function unmetDependency(release: HelmRelease, context: DependencyContext): Promise<string | undefined> {
  for (const dependency of release.spec.dependsOn ?? []) {
    const { kind = HELM_RELEASES.kind, name, namespace = release.metadata.namespace } = dependency;
    const verdict = await (isRelease(dependency) ? releaseVerdict : objectVerdict)(dependency, namespace, context);
    const shownNamespace = isRelease(dependency) ? namespace : dependency.namespace;
    if (verdict.state !== 'ready')
      return `Waiting for ${describe({ kind, namespace: shownNamespace, name })}: ${verdict.message}`;
  }
  return undefined;
}
