import pLimit from 'p-limit';
import { messageOf } from '../api/failure.js';
import { RELEASE_POLICIES, type ReleasePolicy } from '../api/policy.js';
import { GROUP, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../api/set.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { type KubeObject, LAST_APPLIED, NAMESPACES, pathOf, type Resource } from '../kube/objects.js';
import { hasRight } from '../kube/self.js';
import { Watch } from '../kube/watch.js';
import { notInstalled } from '../operator/required-kinds.js';
import type { Reader } from './reader.js';

/** Why a kind cannot be shown. */
export interface Obstacle {
  kind: 'loading' | 'forbidden' | 'notInstalled';
  message: string;
}

/** A stream that has gone silent is noticed within one and a half times this. */
const STREAM_SECONDS = 10;
const MAX_NAMESPACES_TRIED = 500;
const REVIEWS_AT_ONCE = 8;

/** The namespaces whose HelmReleases the user may list, or undefined for all. With no rights it is `home`, where they may come. */
export async function readableNamespaces({ client }: Reader, home: string): Promise<string[] | undefined> {
  const mayList = (namespace?: string): Promise<boolean> =>
    hasRight(client, { verb: 'list', group: GROUP, resource: HELM_RELEASES.plural, namespace });
  if (await mayList()) return undefined;
  const listed = await client.list(pathOf(NAMESPACES), { metadataOnly: true }).catch(ignoring(403));
  const names = [...new Set([home, ...(listed ?? []).map(({ metadata }) => metadata.name)])].slice(
    0,
    MAX_NAMESPACES_TRIED,
  );
  const allowed = await pLimit(REVIEWS_AT_ONCE).map(names, mayList);
  const readable = names.filter((_, index) => allowed[index]);
  return readable.length > 0 ? readable : [home];
}

function withoutCopies<T>(object: KubeObject): T {
  const { managedFields: _, annotations: all, ...metadata } = object.metadata;
  const { [LAST_APPLIED]: _applied, ...annotations } = all ?? {};
  return { ...object, metadata: { ...metadata, annotations } } as T;
}

function isRefused({ error }: Watch<unknown>): boolean {
  return hasCode(error, 403, 404);
}

/** One kind, in some namespaces or in all. An object that has not changed stays the same object. */
class Collection<T> {
  readonly #watches: Watch<T>[];

  constructor(
    { client }: Reader,
    private readonly resource: Resource,
    private readonly namespaces: readonly string[] | undefined,
    onChange: () => void,
  ) {
    const options = { resource, streamSeconds: STREAM_SECONDS, keep: withoutCopies<T> };
    this.#watches = (namespaces ?? [undefined]).map(
      (namespace) => new Watch(client, { ...options, namespace, onChange, onSync: onChange, onError: onChange }),
    );
  }

  /** Without those that the user may no longer read. */
  get all(): T[] {
    return this.#watches.flatMap((watch) => (isRefused(watch) ? [] : [...watch.items.values()]));
  }

  get(key: string): T | undefined {
    return this.#watches.find((watch) => !isRefused(watch) && watch.items.has(key))?.items.get(key);
  }

  get started(): Promise<unknown> {
    return Promise.all(this.#watches.map(({ started }) => started));
  }

  get obstacle(): Obstacle | undefined {
    const { kind, plural } = this.resource;
    const open = this.#watches.filter((watch) => !isRefused(watch));
    if (open.length > 0) return open.every(({ synced }) => synced) ? undefined : { kind: 'loading', message: '' };
    if (hasCode(this.#watches[0]?.error, 404)) return { kind: 'notInstalled', message: notInstalled([kind]) };
    const place = this.namespaces ? ` in namespace ${this.namespaces.join(', ')}` : '';
    return { kind: 'forbidden', message: `You may not list and watch ${plural}${place}` };
  }

  /** Why what it has may be out of date. */
  get outage(): string | undefined {
    const error = this.#watches.find((watch) => watch.error && !isRefused(watch))?.error;
    if (!error) return undefined;
    return hasCode(error, 401) ? 'The cluster refuses your credentials; log in again' : messageOf(error);
  }

  stop(): void {
    for (const watch of this.#watches) watch.stop();
  }
}

/** All of Windvane's resources that a user may see, kept current by watches until `stop`. */
export class Estate {
  readonly releases: Collection<HelmRelease>;
  readonly sets: Collection<HelmReleaseSet>;
  readonly policies: Collection<ReleasePolicy>;
  readonly #listeners = new Set<() => void>();

  constructor(
    reader: Reader,
    /** Undefined is all. */
    readonly namespaces: readonly string[] | undefined,
  ) {
    const tell = (): void => {
      for (const listener of this.#listeners) listener();
    };
    this.releases = new Collection(reader, HELM_RELEASES, namespaces, tell);
    this.sets = new Collection(reader, HELM_RELEASE_SETS, namespaces, tell);
    this.policies = new Collection(reader, RELEASE_POLICIES, undefined, tell);
  }

  get outage(): string | undefined {
    return this.releases.outage ?? this.sets.outage ?? this.policies.outage;
  }

  /** It is told of every change until the signal fires. */
  listen(listener: () => void, signal: AbortSignal): void {
    this.#listeners.add(listener);
    signal.addEventListener('abort', () => this.#listeners.delete(listener));
  }

  stop(): void {
    for (const each of [this.releases, this.sets, this.policies]) each.stop();
  }
}
