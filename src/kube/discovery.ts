import { objectsAt, stringAt } from '../api/json.js';
import type { KubeClient } from './client.js';
import { ConnectionError } from './errors.js';
import { groupKind, groupOf, type Resource } from './objects.js';

/** Aggregated discovery: two requests, however many groups there are, and a broken group is marked, not fatal. */
const ACCEPT = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';

interface Catalogue {
  /** By group and kind, the preferred version first. */
  kinds: Map<string, Resource[]>;
  /** API versions that are registered but do not answer. */
  unanswered: Set<string>;
}

/** Which kinds a cluster serves. A miss is always confirmed by a fresh read. */
export class Discovery {
  readonly #client: KubeClient;
  #catalogue: Catalogue | undefined;
  #reading: Promise<Catalogue> | undefined;
  #next: Promise<Catalogue> | undefined;

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** Exactly this version of the kind, if it is served. */
  find(type: { apiVersion: string; kind: string }): Promise<Resource | undefined> {
    return this.#lookUp(type, (served) => served.find((resource) => resource.apiVersion === type.apiVersion));
  }

  /** This version if it is served, else the preferred one. Undefined means that the kind is gone. */
  findAnyVersion(type: { apiVersion: string; kind: string }): Promise<Resource | undefined> {
    return this.#lookUp(
      type,
      (served) => served.find((resource) => resource.apiVersion === type.apiVersion) ?? served[0],
    );
  }

  /** The API versions under which a kind of this name was last seen, those of its own group if there are any. */
  alternatives(type: { apiVersion: string; kind: string }): string[] {
    const kinds = this.#catalogue?.kinds;
    const served =
      kinds?.get(groupKind(type)) ?? [...(kinds?.values() ?? [])].flat().filter(({ kind }) => kind === type.kind);
    return served.map((resource) => resource.apiVersion);
  }

  /**
   * As of now: each `group/version` and `group/version/Kind` that is served, and each `group/version` that does not answer,
   * with the kinds that it was last seen to have.
   */
  async apiVersions(): Promise<{ served: string[]; unanswered: Map<string, string[]> }> {
    const catalogue = await this.#refresh();
    const served = new Set<string>();
    const unanswered = new Map<string, string[]>([...catalogue.unanswered].map((apiVersion) => [apiVersion, []]));
    for (const { apiVersion, kind } of [...catalogue.kinds.values()].flat()) {
      if (unanswered.has(apiVersion)) unanswered.get(apiVersion)?.push(kind);
      else served.add(apiVersion).add(`${apiVersion}/${kind}`);
    }
    return { served: [...served], unanswered };
  }

  /** Call when a path that discovery gave has stopped existing. */
  invalidate(): void {
    this.#catalogue = undefined;
  }

  async #lookUp(
    type: { apiVersion: string; kind: string },
    pick: (served: Resource[]) => Resource | undefined,
  ): Promise<Resource | undefined> {
    const known = pick(this.#catalogue?.kinds.get(groupKind(type)) ?? []);
    if (known) return known;
    const { kinds, unanswered } = await this.#refresh();
    const found = pick(kinds.get(groupKind(type)) ?? []);
    if (!found && [...unanswered].map(groupOf).includes(groupOf(type.apiVersion))) {
      throw new ConnectionError(`the API group ${groupOf(type.apiVersion)} is registered but does not answer`);
    }
    return found;
  }

  /** A read that starts no earlier than this call. Callers who arrive during one read share the next. */
  #refresh(): Promise<Catalogue> {
    if (!this.#reading) {
      this.#reading = this.#read().finally(() => {
        this.#reading = undefined;
      });
      return this.#reading;
    }
    this.#next ??= this.#reading
      .catch(() => {})
      .then(() => {
        this.#next = undefined;
        return this.#reading ?? this.#refresh();
      });
    return this.#next;
  }

  async #read(): Promise<Catalogue> {
    const catalogue: Catalogue = { kinds: new Map(), unanswered: new Set() };
    const lists = await Promise.all(
      ['/api', '/apis'].map((path) => this.#client.request('GET', path, { accept: ACCEPT })),
    );
    if (lists.some((list) => list.kind !== 'APIGroupDiscoveryList')) {
      throw new ConnectionError('the cluster has no aggregated discovery; Kubernetes 1.30 or later is needed');
    }
    for (const group of lists.flatMap((list) => objectsAt(list, 'items'))) {
      const name = stringAt(group, 'metadata', 'name') ?? '';
      for (const version of objectsAt(group, 'versions')) {
        const apiVersion = name ? `${name}/${version.version}` : String(version.version);
        if (version.freshness === 'Stale') catalogue.unanswered.add(apiVersion);
        for (const entry of objectsAt(version, 'resources')) {
          const kind = stringAt(entry, 'responseKind', 'kind');
          if (!kind) continue;
          const resource = {
            apiVersion,
            kind,
            plural: String(entry.resource),
            namespaced: entry.scope === 'Namespaced',
          };
          catalogue.kinds.set(groupKind(resource), [...(catalogue.kinds.get(groupKind(resource)) ?? []), resource]);
        }
      }
    }
    this.#catalogue = catalogue;
    return catalogue;
  }
}
