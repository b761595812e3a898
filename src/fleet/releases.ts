import type { HelmRelease } from '../api/release.js';
import { MultiMap } from '../kube/multi-map.js';
import { keyOf, mayBeNewer } from '../kube/objects.js';
import type { Clock } from '../operator/clock.js';

/** A watch that breaks may never tell of a HelmRelease that came and went meanwhile. */
const UNSEEN_MS = 120_000;

/** The HelmReleases of every shard, by namespace, as the watch and the sets' own writes have shown them. */
export class Releases {
  readonly #byNamespace = new Map<string, Map<string, HelmRelease>>();
  /** By key: when a set made one that the watch has not shown yet. */
  readonly #unseen = new Map<string, { namespace: string; name: string; at: number }>();
  readonly #listeners = new MultiMap<(name: string) => void>();

  constructor(private readonly clock: Pick<Clock, 'now'>) {}

  /** Takes the watch's word that a HelmRelease has changed, or with undefined that it is gone. */
  notice(key: string, release: HelmRelease | undefined): void {
    const [namespace = '', name = ''] = key.split('/');
    const known = this.#byNamespace.get(namespace)?.get(name);
    if (release && known && this.#isAhead(known, release)) return;
    this.#unseen.delete(key);
    this.#set(namespace, name, release);
    for (const listener of this.#listeners.get(namespace)) listener(name);
  }

  /** Takes the answer to a write, so that the next pass counts that target as changing. */
  written(release: HelmRelease, { isNew }: { isNew: boolean }): void {
    const { namespace, name } = release.metadata;
    const known = this.#byNamespace.get(namespace)?.get(name);
    if (known ? !this.#isAhead(release, known) : !isNew) return;
    if (!known) this.#unseen.set(keyOf(release.metadata), { namespace, name, at: this.clock.now() });
    this.#set(namespace, name, release);
  }

  in(namespace: string): ReadonlyMap<string, HelmRelease> {
    for (const [key, unseen] of this.#unseen) {
      if (this.clock.now() - unseen.at < UNSEEN_MS) break;
      this.#unseen.delete(key);
      this.#set(unseen.namespace, unseen.name, undefined);
    }
    return this.#byNamespace.get(namespace) ?? new Map();
  }

  /** Gives the function that ends it. */
  subscribe(namespace: string, listener: (name: string) => void): () => void {
    this.#listeners.add(namespace, listener);
    return () => this.#listeners.remove(namespace, listener);
  }

  #isAhead({ metadata: a }: HelmRelease, { metadata: b }: HelmRelease): boolean {
    return (
      a.uid === b.uid && a.resourceVersion !== b.resourceVersion && !mayBeNewer(b.resourceVersion, a.resourceVersion)
    );
  }

  #set(namespace: string, name: string, release: HelmRelease | undefined): void {
    const releases = this.#byNamespace.get(namespace) ?? new Map<string, HelmRelease>();
    if (release) releases.set(name, release);
    else releases.delete(name);
    if (releases.size > 0) this.#byNamespace.set(namespace, releases);
    else this.#byNamespace.delete(namespace);
  }
}
