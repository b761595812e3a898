import { Failure } from '../../api/failure.js';
import { sameJson } from '../../api/json.js';
import { findCondition, HELM_RELEASES, type HelmRelease, isReady, isRelease, requestsOf } from '../../api/release.js';
import type { Dependency } from '../../api/spec.js';
import { verdictByExpression } from '../../health/readiness/checks.js';
import { READY, type Verdict, verdictOf, waiting } from '../../health/readiness/verdicts.js';
import { describe, keyOf } from '../../kube/objects.js';
import type { Peers } from '../../operator/peers.js';
import type { Wanted } from '../decide/snapshot.js';
import { type Identity, notServed, type ReadReference } from './references.js';

export interface DependencyContext {
  read: ReadReference;
  home: Identity;
  target: Identity;
  peers: Peers<HelmRelease>;
  /** Whether every HelmRelease of a namespace is among the peers. */
  isWatched(namespace: string): boolean;
  /** The release has no deployed revision yet. */
  isInstall?: boolean;
  lookAgain(): void;
}

/** The keys of the HelmReleases that this one depends on. */
export function releaseDependencies({ metadata, spec }: HelmRelease): string[] {
  return (spec.dependsOn ?? [])
    .filter(isRelease)
    .map(({ name, namespace = metadata.namespace }) => keyOf({ namespace, name }));
}

/** The index term under which the dependents of a release are listed. */
export function dependentTerm(key: string): string {
  return `dependsOn ${key}`;
}

/** Every pass of a release goes through all that it depends on, and follows each for changes. */
const MAX_REACHED = 1000;

/** What a release depends on, directly or through others. */
export interface Reach {
  /** The keys, each before all that it depends on, and otherwise in the order of `dependsOn`. */
  ranks: Map<string, number>;
  /** The keys along a way back to the release itself, which is at both ends. */
  cycle: string[] | undefined;
}

/** By each release's own view of its peers. It stands while none that it reaches has other dependencies. */
const knownReach = new WeakMap<Peers<HelmRelease>, Reach & { edges: string[] }>();

export function reachOf(release: HelmRelease, peers: Peers<HelmRelease>): Reach {
  const edgesIn = ({ ranks }: Reach): string[] => [
    keyOf(release.metadata),
    edgesOf(release).text,
    ...[...ranks.keys()].map((key) => peers.read(key, edgesOf).text),
  ];
  const known = knownReach.get(peers);
  if (known && sameJson(known.edges, edgesIn(known))) return known;
  const reach = search(release, peers);
  knownReach.set(peers, { ...reach, edges: edgesIn(reach) });
  return reach;
}

function search(release: HelmRelease, peers: Peers<HelmRelease>): Reach {
  const own = keyOf(release.metadata);
  const seen = new Set([own]);
  const finished: string[] = [];
  const trail = [{ key: own, left: releaseDependencies(release) }];
  let cycle: string[] | undefined;
  for (let at = trail.at(-1); at; at = trail.at(-1)) {
    const key = at.left.pop();
    if (key === undefined) {
      finished.push(at.key);
      trail.pop();
    } else if (key === own) {
      if (!cycle || trail.length < cycle.length) cycle = [...trail.map((step) => step.key), own];
    } else if (!seen.has(key) && seen.size <= MAX_REACHED + 1) {
      seen.add(key);
      trail.push({ key, left: [...peers.read(key, edgesOf).keys] });
    }
  }
  return {
    ranks: new Map(
      finished
        .reverse()
        .slice(1)
        .map((key, rank) => [key, rank]),
    ),
    cycle,
  };
}

/** What a release depends on. Each dependent compares this whenever the release changes, and need only compare `text`. */
class Edges {
  readonly text: string;
  readonly #keys: readonly string[];

  constructor(keys: readonly string[]) {
    this.#keys = keys;
    this.text = keys.join('\n');
  }

  get keys(): readonly string[] {
    return this.#keys;
  }
}

const NO_EDGES = new Edges([]);
const knownEdges = new WeakMap<HelmRelease, Edges>();

function edgesOf(release: HelmRelease | undefined): Edges {
  if (!release?.spec.dependsOn) return NO_EDGES;
  const edges = knownEdges.get(release) ?? new Edges(releaseDependencies(release));
  knownEdges.set(release, edges);
  return edges;
}

/**
 * The release with each dependency listed before those that it depends on in turn. It waits for the first that is not
 * ready, which is then the last to become so, and the others do not wake it one by one. Throws on a cycle.
 */
export function inWaitingOrder(release: HelmRelease, peers: Peers<HelmRelease>): HelmRelease {
  const { dependsOn } = release.spec;
  if (!dependsOn?.length) return release;
  const { ranks, cycle } = reachOf(release, peers);
  if (cycle)
    throw new Failure('DependencyCycle', `dependsOn forms a cycle: ${cycle.join(' → ')}; remove one of these entries`);
  if (ranks.size > MAX_REACHED) {
    const message = `dependsOn leads to more than the limit of ${MAX_REACHED} releases, directly or through others`;
    throw new Failure('InvalidSpec', `${message}; remove some entries`);
  }
  const rankOf = ({ name, namespace = release.metadata.namespace }: Dependency): number =>
    ranks.get(keyOf({ namespace, name })) ?? 0;
  const releases = dependsOn.filter(isRelease).sort((a, b) => rankOf(b) - rankOf(a));
  const ordered = dependsOn.map((each) => (isRelease(each) && releases.pop()) || each);
  return { ...release, spec: { ...release.spec, dependsOn: ordered } };
}

function notReady(release: HelmRelease): Verdict {
  if (findCondition(release.status, 'Ready')?.reason !== 'HeldAtRevision') return waiting('it is not Ready');
  const { name, namespace } = release.metadata;
  return waiting(
    `it is held at revision ${requestsOf(release).rollbackTo}. To go on, end the hold with "windvane rollback ${name} --clear -n ${namespace}", or accept it in a readyExpr`,
  );
}

/** The release itself where only `readyExpr` can tell. */
function releaseVerdictOf(
  release: HelmRelease | undefined,
  readyExpr: string | undefined,
  isInstall: boolean,
): Verdict | HelmRelease {
  if (!release) return waiting('it does not exist');
  if (release.metadata.deletionTimestamp) return waiting('it is being deleted');
  if (release.status?.observedGeneration !== release.metadata.generation) return notReady(release);
  if (readyExpr) return release;
  if (!isReady(release)) return notReady(release);
  // An upgrade may be the very cure. The cause is left to the dependency's status, where its secrets are masked.
  const isUnhealthy = findCondition(release.status, 'Healthy')?.status === 'False';
  return isInstall && isUnhealthy ? waiting('it is not Healthy, which a first install needs') : READY;
}

async function releaseVerdict(
  { name, readyExpr }: Dependency,
  namespace: string,
  { read, home, peers, isWatched, isInstall = false }: DependencyContext,
): Promise<Verdict> {
  // An account must be allowed to read it, even if this process has a copy.
  const isRead = !isWatched(namespace) || Boolean(home.user);
  const copy = isRead ? ((await read(home, HELM_RELEASES, namespace, name)) as HelmRelease | undefined) : undefined;
  const found = peers.read(keyOf({ namespace, name }), (peer) =>
    releaseVerdictOf(isRead ? copy && (peer ?? copy) : peer, readyExpr, isInstall),
  );
  return 'metadata' in found ? verdictByExpression(found, { ready: readyExpr ?? '' }) : found;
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

/**
 * The wait for a dependency that may be about to change its status. Only the end of that wait wakes the release, and
 * only while it `matters`: otherwise each pass of a dependency would wake all its dependents, and they each other.
 */
export function busyDependency(
  release: HelmRelease,
  peers: Peers<HelmRelease>,
  matters = (): boolean => true,
): string | undefined {
  const isStillBusy = (key: string): boolean => {
    let seen: boolean | undefined;
    return peers.read(key, (_, isBusy) => {
      seen ??= isBusy;
      return seen && (isBusy || !matters());
    });
  };
  const key = releaseDependencies(release).find(isStillBusy);
  return key && `Waiting for ${HELM_RELEASES.kind} ${key}: it is not Ready`;
}

/** What keeps a release from starting. Throws if its dependencies form a cycle or are too many. */
export async function waitsOf(
  release: HelmRelease,
  context: DependencyContext,
): Promise<Pick<Wanted, 'blockedBy' | 'delayedBy'>> {
  const ordered = inWaitingOrder(release, context.peers);
  let blockedBy: string | undefined;
  // This is asked first, since a dependency that has come to rest has its status written.
  const delayedBy = busyDependency(ordered, context.peers, () => !blockedBy);
  blockedBy = await unmetDependency(ordered, context);
  return blockedBy ? { blockedBy } : { delayedBy };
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
