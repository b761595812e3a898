import type { KubeClient, Query } from './client.js';
import { hasCode } from './errors.js';
import { MultiMap } from './multi-map.js';
import { groupKind, type KubeObject, keyOf, type Resource } from './objects.js';
import { Watch } from './watch.js';

export interface PoolOptions<T> {
  /** Watch namespace by namespace, for an account that has no cluster-wide rights. */
  namespaced: boolean;
  /** What is watched of a kind. */
  shape(resource: Resource): { metadataOnly: boolean; query?: Query };
  keep(object: KubeObject): T;
  /** A second name under which an item can be listened for and listed, within its namespace. */
  groupOf(item: T): string | undefined;
  onError(resource: Resource, error: unknown): void;
  /** See `WatchOptions.onRewind`. Each watch that notices calls it. */
  onRewind?: (() => void) | undefined;
  streamSeconds?: number | undefined;
  /** An unused watch stays at least this long, since the next rollout usually wants it again. */
  lingerMs?: number | undefined;
}

/** What a subscriber listens for: one object, a group, or everything in the namespace. */
export type Interest = { name: string } | { group: string } | { all: true };

/** `last` is the final state of a deleted object. With no `name`, anything may have changed. */
export type Listener<T> = (name?: string, last?: T) => void;

const LINGER_MS = 60_000;

function kindId(resource: Resource): string {
  return `${groupKind(resource)}/${resource.apiVersion}`;
}

function topicOf(interest: Interest): string {
  if ('name' in interest) return interest.name;
  return 'group' in interest ? `#${interest.group}` : '*';
}

/** By namespace first, so that nothing about one namespace costs a walk through the others. */
type Index<V extends object | string> = Map<string | undefined, MultiMap<V>>;

function addTo<V extends object | string>(index: Index<V>, namespace: string | undefined, key: string, value: V): void {
  const values = index.get(namespace) ?? new MultiMap<V>();
  values.add(key, value);
  index.set(namespace, values);
}

function removeFrom<V extends object | string>(
  index: Index<V>,
  namespace: string | undefined,
  key: string,
  value: V,
): void {
  const values = index.get(namespace);
  values?.remove(key, value);
  if (values?.isEmpty) index.delete(namespace);
}

/** The watches of one kind: one for the cluster or, where that is not allowed, one for each namespace in use. */
class KindWatches<T> {
  /** By topic. */
  readonly #subscriptions: Index<Subscription<T>> = new Map();
  /** The keys of each group's items. */
  readonly groups: Index<string> = new Map();
  readonly watches = new Map<string | undefined, Watch<T>>();
  /** By namespace: the timers that end what nobody listens to. */
  readonly #lingering = new Map<string | undefined, NodeJS.Timeout>();
  #byNamespace: boolean;
  #isStopped = false;

  constructor(
    readonly client: KubeClient,
    readonly resource: Resource,
    readonly options: PoolOptions<T>,
  ) {
    this.#byNamespace = options.namespaced && resource.namespaced;
  }

  watchFor(namespace: string | undefined): Watch<T> {
    const scope = this.#scopeOf(namespace);
    const watch = this.watches.get(scope) ?? this.#start(scope);
    this.watches.set(scope, watch);
    return watch;
  }

  lacks(namespace: string | undefined, name: string): boolean {
    const watch = this.watches.get(this.#scopeOf(namespace));
    return Boolean(watch?.synced && !watch.error && !watch.items.has(keyOf({ namespace, name })));
  }

  add(subscription: Subscription<T>): void {
    addTo(this.#subscriptions, subscription.namespace, subscription.topic, subscription);
    this.watchFor(subscription.namespace);
  }

  /** The last to leave a namespace ends its watch after a while, unless that is in use by then. */
  remove(subscription: Subscription<T>): void {
    const { namespace, topic } = subscription;
    removeFrom(this.#subscriptions, namespace, topic, subscription);
    if (this.#isStopped || this.#subscriptions.has(namespace)) return;
    clearTimeout(this.#lingering.get(namespace));
    const timer = setTimeout(() => this.#endIfUnused(namespace), this.options.lingerMs ?? LINGER_MS);
    this.#lingering.set(namespace, timer.unref());
  }

  stop(): void {
    this.#isStopped = true;
    for (const timer of this.#lingering.values()) clearTimeout(timer);
    for (const watch of this.watches.values()) watch.stop();
  }

  #endIfUnused(namespace: string | undefined): void {
    this.#lingering.delete(namespace);
    const scope = this.#scopeOf(namespace);
    if (scope === undefined ? this.#subscriptions.size > 0 : this.#subscriptions.has(scope)) return;
    this.watches.get(scope)?.stop();
    this.watches.delete(scope);
    if (scope === undefined) this.groups.clear();
    else this.groups.delete(scope);
  }

  #scopeOf(namespace: string | undefined): string | undefined {
    return this.#byNamespace ? namespace : undefined;
  }

  #start(namespace: string | undefined): Watch<T> {
    const { resource, options } = this;
    let listed = false;
    return new Watch(this.client, {
      ...options.shape(resource),
      resource,
      namespace,
      keep: options.keep,
      streamSeconds: options.streamSeconds,
      onRewind: options.onRewind,
      onChange: (key, item, last) => this.#changed(key, item, last, listed),
      onSync: () => {
        listed = true;
        this.#tellAll(namespace);
      },
      onError: (error) => {
        // A watch that has worked stays whole: an API server that is starting refuses everyone for a moment.
        if (hasCode(error, 403) && !listed && !this.#byNamespace && resource.namespaced) {
          this.watches.get(undefined)?.stop();
          this.watches.clear();
          this.#byNamespace = true;
        } else {
          options.onError(resource, error);
        }
        // With no watch to go by, each refusal is the subscribers' cue to look for themselves.
        if (hasCode(error, 403, 404, 405)) this.#tellAll(namespace);
      },
    });
  }

  #changed(key: string, item: T | undefined, last: T | undefined, tell: boolean): void {
    const slash = key.indexOf('/');
    const namespace = slash < 0 ? undefined : key.slice(0, slash);
    const [before, after] = [last, item].map((state) => state && this.options.groupOf(state));
    if (before) removeFrom(this.groups, namespace, before, key);
    if (after) addTo(this.groups, namespace, after, key);
    const subscriptions = tell && this.#subscriptions.get(namespace);
    if (!subscriptions) return;
    const name = key.slice(slash + 1);
    const groups = [before, after].flatMap((group) => (group ? topicOf({ group }) : []));
    for (const topic of new Set([name, ...groups, topicOf({ all: true })]))
      for (const { listener } of subscriptions.get(topic)) listener(name, item ? undefined : last);
  }

  #tellAll(namespace: string | undefined): void {
    const told = namespace === undefined ? this.#subscriptions.values() : [this.#subscriptions.get(namespace)];
    for (const subscriptions of told) for (const { listener } of subscriptions?.values() ?? []) listener();
  }
}

/** One shared watch for each kind in use in a cluster. */
export class WatchPool<T> {
  readonly #client: KubeClient;
  readonly #options: PoolOptions<T>;
  readonly #kinds = new Map<string, KindWatches<T>>();
  #stopped = false;

  constructor(client: KubeClient, options: PoolOptions<T>) {
    this.#client = client;
    this.#options = options;
  }

  get size(): number {
    return [...this.#kinds.values()].reduce((sum, kind) => sum + kind.watches.size, 0);
  }

  /** Whether a working watch of the kind has no such object. It may be behind. No watch is started for this. */
  lacks(resource: Resource, namespace: string | undefined, name: string): boolean {
    const isWhole = !this.#options.shape(resource).query;
    return isWhole && Boolean(this.#kinds.get(kindId(resource))?.lacks(namespace, name));
  }

  subscribe(
    resource: Resource,
    namespace: string | undefined,
    interest: Interest,
    listener: Listener<T>,
  ): Subscription<T> {
    if (this.#stopped) throw new Error('the connection to the cluster was closed');
    const id = kindId(resource);
    const kind = this.#kinds.get(id) ?? new KindWatches(this.#client, resource, this.#options);
    this.#kinds.set(id, kind);
    const subscription = new Subscription(
      kind,
      resource.namespaced ? namespace : undefined,
      topicOf(interest),
      listener,
    );
    kind.add(subscription);
    return subscription;
  }

  stop(): void {
    this.#stopped = true;
    for (const kind of this.#kinds.values()) kind.stop();
  }
}

export class Subscription<T> {
  constructor(
    private readonly kind: KindWatches<T>,
    readonly namespace: string | undefined,
    readonly topic: string,
    readonly listener: Listener<T>,
  ) {}

  close(): void {
    this.kind.remove(this);
  }

  /** False until the first list, and while the watch is refused: the subscriber must then read for itself. */
  get informed(): boolean {
    const watch = this.kind.watchFor(this.namespace);
    return watch.synced && !hasCode(watch.error, 403, 404, 405);
  }

  /** The watch has seen every change up to this version. */
  get resourceVersion(): string {
    return this.kind.watchFor(this.namespace).resourceVersion;
  }

  /** Resolves when the first list has ended, well or badly. */
  async started(): Promise<void> {
    const watch = this.kind.watchFor(this.namespace);
    await watch.started;
    // A refused cluster-wide watch has given way to a namespaced one.
    if (this.kind.watchFor(this.namespace) !== watch) await this.started();
  }

  get(name: string): T | undefined {
    return this.kind.watchFor(this.namespace).items.get(keyOf({ namespace: this.namespace, name }));
  }

  members(group: string): T[] {
    const { items } = this.kind.watchFor(this.namespace);
    const keys = this.kind.groups.get(this.namespace)?.get(group) ?? [];
    return [...keys].flatMap((key) => items.get(key) ?? []);
  }
}
