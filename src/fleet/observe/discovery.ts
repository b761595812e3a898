import { messageOf } from '../../api/failure.js';
import { sameJson } from '../../api/json.js';
import type { Metadata } from '../../api/metadata.js';
import type { HelmReleaseSet } from '../../api/set.js';
import type { WatchedObject } from '../../health/cluster.js';
import { hasCode } from '../../kube/errors.js';
import { NAMESPACES, pathOf, type Resource, SECRETS } from '../../kube/objects.js';
import type { Subscription } from '../../kube/watch-pool.js';
import type { Identity } from '../../release/inputs/references.js';
import { asCandidate, type DiscoveredKind, discoveredKind, type Target, targetsOf } from '../targets.js';

const CLUSTER_API = { apiVersion: 'cluster.x-k8s.io/v1beta1', kind: 'Cluster' };

/** What the targets are is not known. That is never "there are none". */
export class TargetsUnavailable extends Error {}

/** All that can be a target, of one kind. Throws `TargetsUnavailable` unless the listing is whole. */
export async function listCandidates(
  as: Identity,
  kind: DiscoveredKind,
  namespace: string,
  onType?: (type: Resource) => void,
): Promise<Metadata[]> {
  try {
    const type =
      { Secret: SECRETS, Namespace: NAMESPACES, Cluster: undefined }[kind] ??
      (await as.cluster.discovery.findAnyVersion(CLUSTER_API));
    if (!type) throw new Error('the cluster does not serve them; install Cluster API');
    onType?.(type);
    const query = { labelSelector: kind === 'Secret' ? 'owner!=helm' : undefined };
    const { items } = await as.client.listing(pathOf(type, namespace), { query, metadataOnly: true }, ({ metadata }) =>
      asCandidate(kind, metadata),
    );
    return items.filter((each) => each !== undefined);
  } catch (error) {
    if (hasCode(error, 404)) as.cluster.discovery.invalidate();
    const why = hasCode(error, 403) ? `${as.user ?? 'this account'} may not; grant it list on them` : messageOf(error);
    const place = kind === 'Namespace' ? '' : ` in ${namespace}`;
    throw new TargetsUnavailable(`The ${kind}s${place} cannot be listed, so no HelmRelease is changed: ${why}`);
  }
}

interface Followed {
  user: string | undefined;
  subscription?: Subscription<WatchedObject>;
  /** Undefined when a watch has shown a change since. */
  found?: Metadata[] | undefined;
  changes: number;
}

/** A set's targets. The operator's watches say when to look, and the set's account does the listing. */
export class TargetFinder {
  readonly #followed = new Map<DiscoveredKind, Followed>();
  #last: { basis: unknown[]; targets: Target[] } | undefined;

  constructor(private readonly onChange: () => void) {}

  /** Whether a watch will tell of the next change. */
  get isWatched(): boolean {
    return [...this.#followed.values()].every(({ subscription }) => subscription?.informed);
  }

  /** A target that has not changed is the same object as last time. Throws `TargetsUnavailable` or a `Failure`. */
  async find(set: HelmReleaseSet, as: Identity): Promise<Target[]> {
    const kinds = new Set(set.spec.targets.flatMap((entry) => discoveredKind(entry) ?? []));
    for (const [kind, { user }] of this.#followed) if (!kinds.has(kind) || user !== as.user) this.#drop(kind);
    const found: Partial<Record<DiscoveredKind, Metadata[]>> = {};
    for (const kind of kinds) found[kind] = await this.#list(as, kind, set.metadata.namespace);
    const basis = [set.metadata.generation, ...Object.values(found)];
    const last = this.#last;
    if (last && basis.every((part, index) => part === last.basis[index])) return last.targets;
    const before = new Map(last?.targets.map((target) => [target.name, target]));
    const targets = targetsOf(set, found).map((target) => {
      const same = before.get(target.name);
      return same && sameJson(same, target) ? same : target;
    });
    this.#last = { basis, targets };
    return targets;
  }

  /** Makes the next `find` ask the server, since a watch may be behind. */
  distrust(): void {
    for (const followed of this.#followed.values()) followed.found = undefined;
  }

  close(): void {
    for (const kind of this.#followed.keys()) this.#drop(kind);
  }

  async #list(as: Identity, kind: DiscoveredKind, namespace: string): Promise<Metadata[]> {
    const followed = this.#followed.get(kind) ?? { user: as.user, changes: 0 };
    this.#followed.set(kind, followed);
    if (followed.found && followed.subscription?.informed) return followed.found;
    const outdate = (name?: string): void => {
      if (kind === 'Secret' && name?.startsWith('sh.helm.release.')) return;
      followed.found = undefined;
      followed.changes++;
      this.onChange();
    };
    const { changes } = followed;
    const found = await listCandidates(as, kind, namespace, (type) => {
      const old = followed.subscription;
      followed.subscription = as.cluster.watches.subscribe(type, namespace, { all: true }, outdate);
      old?.close();
    });
    if (followed.changes === changes) followed.found = found;
    return found;
  }

  #drop(kind: DiscoveredKind): void {
    this.#followed.get(kind)?.subscription?.close();
    this.#followed.delete(kind);
  }
}
