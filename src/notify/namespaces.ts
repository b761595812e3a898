import { LRUCache } from 'lru-cache';
import type { KubeClient } from '../kube/client.js';
import { NAMESPACES, pathOf } from '../kube/objects.js';
import { Watch, type WatchOptions } from '../kube/watch.js';

type Labels = Readonly<Record<string, string>>;

const FRESH_MS = 60_000;

interface Options extends Pick<WatchOptions<Labels>, 'onError' | 'streamSeconds'> {
  /** A Role can allow to read its own namespace, and never to watch it. */
  namespaced: boolean;
  onChange(): void;
}

/** The labels of namespaces. Nothing is read until a `namespaceSelector` needs them. */
export class NamespaceLabels {
  #watch: Watch<Labels> | undefined;
  readonly #read = new LRUCache<string, Labels>({ ttl: FRESH_MS, max: 10_000 });

  constructor(
    private readonly client: KubeClient,
    private readonly options: Options,
  ) {}

  get watchCount(): number {
    return this.#watch ? 1 : 0;
  }

  /** Throws if they can't be read. */
  async of(name: string): Promise<Labels> {
    const { namespaced, ...watchOptions } = this.options;
    if (!namespaced) {
      this.#watch ??= new Watch<Labels>(this.client, {
        ...watchOptions,
        resource: NAMESPACES,
        metadataOnly: true,
        keep: ({ metadata }) => metadata.labels ?? {},
      });
      await this.#watch.started;
    }
    const known = this.#watch?.items.get(name) ?? this.#read.get(name);
    if (known) return known;
    const labels = (await this.client.get(pathOf(NAMESPACES, undefined, name)))?.metadata.labels ?? {};
    this.#read.set(name, labels);
    return labels;
  }

  stop(): void {
    this.#watch?.stop();
  }
}
