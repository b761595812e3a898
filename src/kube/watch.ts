import { numberAt, stringAt } from '../api/json.js';
import { type KubeClient, metadataAccept, type Query } from './client.js';
import { ApiError, ConnectionError, hasCode } from './errors.js';
import { isNewer, type KubeObject, keyOf, mayBeNewer, pathOf, type Resource } from './objects.js';
import { backoff, linkedAbort, sleep } from './timing.js';

export interface WatchOptions<T> {
  resource: Resource;
  /** All namespaces when absent. */
  namespace?: string | undefined;
  /** Label and field selectors. */
  query?: Query | undefined;
  metadataOnly?: boolean | undefined;
  /** What to keep of an object. The rest is dropped at once. */
  keep(object: KubeObject): T;
  /** `item` is undefined after a deletion, and `last` is then the object's final state. */
  onChange(key: string, item: T | undefined, last: T | undefined): void;
  /** After each complete list, when `items` holds it. */
  onSync?(): void;
  /** The watch goes on by itself after every error. */
  onError?(error: unknown): void;
  /**
   * Before the changes of a list that shows the server to have gone back in time, as after a restore of etcd. Versions
   * from before can't be compared with later ones. Only a watch that has this callback looks for a rewind.
   */
  onRewind?: (() => void) | undefined;
  /** The server is asked to end each stream after about this long; a stream that outlasts it is dead. */
  streamSeconds?: number | undefined;
  /** Skip the first list and follow on from this object, as a write returned it. */
  after?: KubeObject | undefined;
}

const DEFAULT_STREAM_SECONDS = 60;
const MAX_PAUSE_MS = 5000;
const HEALTHY_STREAM_MS = 1000;
const QUIET_STREAMS_PER_PROBE = 10;

/** A live copy of one collection, keyed by `namespace/name`. It starts at once and runs until `stop`. */
export class Watch<T> {
  items = new Map<string, T>();
  /** `items` reflects every change up to this version. Empty until the first list is complete. */
  resourceVersion = '';
  /** Why the watch is down now, if it is. */
  error: unknown;
  /** Resolves when the first list has ended, well or badly. */
  readonly started: Promise<void>;

  readonly #client: KubeClient;
  readonly #options: WatchOptions<T>;
  readonly #path: string;
  readonly #abort = new AbortController();
  #markStarted = (): void => {};
  /** The version of each item, for a watch that looks for a rewind. */
  #versions: Map<string, string | undefined> | undefined;
  /** How many more streams may be opened before the server is probed. An event shows that it is not behind. */
  #streamsToProbe = QUIET_STREAMS_PER_PROBE;

  constructor(client: KubeClient, options: WatchOptions<T>) {
    this.#client = client;
    this.#options = options;
    this.#path = pathOf(options.resource, options.namespace);
    if (options.onRewind) this.#versions = new Map();
    if (options.after) {
      this.#versions?.set(keyOf(options.after.metadata), options.after.metadata.resourceVersion);
      this.items.set(keyOf(options.after.metadata), this.#keep(options.after));
      this.resourceVersion = options.after.metadata.resourceVersion ?? '';
    }
    this.started = new Promise((resolve) => {
      this.#markStarted = resolve;
    });
    void this.#run();
  }

  get synced(): boolean {
    return this.resourceVersion !== '';
  }

  stop(): void {
    this.#abort.abort();
  }

  async #run(): Promise<void> {
    const { signal } = this.#abort;
    let mustList = !this.synced;
    let failures = 0;
    while (!signal.aborted) {
      const startedAt = Date.now();
      let askedPauseMs = 0;
      let listedAt = Number.NEGATIVE_INFINITY;
      try {
        if (mustList) {
          await this.#list();
          listedAt = Date.now();
        }
        mustList = false;
        this.#markStarted();
        await this.#follow();
        if (Date.now() - startedAt >= HEALTHY_STREAM_MS) {
          failures = 0;
          continue;
        }
      } catch (error) {
        this.#markStarted();
        if (signal.aborted) return;
        // A version that has aged is routine. One that expires during a list, or just after it, would loop unseen.
        const isRoutine = hasCode(error, 410) && !mustList && Date.now() - listedAt > MAX_PAUSE_MS;
        // 410: our version is too old. 504: it is ahead of the server, as after a restore. 404: the kind went away.
        mustList ||= hasCode(error, 404, 410, 504);
        if (Date.now() - startedAt > MAX_PAUSE_MS && !this.error) failures = 0;
        if (error instanceof ApiError) askedPauseMs = error.retryAfterMs;
        if (!isRoutine) {
          this.error = error;
          this.#options.onError?.(error);
        }
      }
      // A restore restarts the API server, and so breaks the stream.
      this.#streamsToProbe = 0;
      await sleep(Math.max(backoff(++failures, 100, MAX_PAUSE_MS), askedPauseMs), signal).catch(() => {});
    }
  }

  /** Items of a list lack their own kind, and metadata-only ones name another. */
  #keep(object: KubeObject): T {
    const { apiVersion, kind } = this.#options.resource;
    return this.#options.keep(Object.assign(object, { apiVersion, kind }));
  }

  /** The old copy stands until the new one is complete. */
  async #list(): Promise<void> {
    const { query, metadataOnly, onChange, onSync, onRewind } = this.#options;
    const options = { query, metadataOnly, signal: this.#abort.signal };
    const listing = await this.#client.listing(this.#path, options, (object) => ({
      key: keyOf(object.metadata),
      version: object.metadata.resourceVersion,
      item: this.#keep(object),
    }));
    // A restore may raise the server's own version (etcd's --bump-revision). Then only the objects show it.
    const isFromThePast = ({ key, version }: (typeof listing.items)[number]): boolean =>
      Boolean(version) && !mayBeNewer(version, this.resourceVersion) && version !== this.#versions?.get(key);
    if (onRewind) {
      if (isNewer(this.resourceVersion, listing.resourceVersion) || listing.items.some(isFromThePast)) onRewind();
      this.#versions = new Map(listing.items.map(({ key, version }) => [key, version]));
    }
    this.#streamsToProbe = QUIET_STREAMS_PER_PROBE;
    const fresh = new Map(listing.items.map(({ key, item }) => [key, item]));
    const stale = this.items;
    this.items = fresh;
    this.resourceVersion = listing.resourceVersion;
    this.error = undefined;
    for (const [key, item] of stale) if (!fresh.has(key)) onChange(key, undefined, item);
    for (const [key, item] of fresh) onChange(key, item, stale.get(key));
    onSync?.();
  }

  async #follow(): Promise<void> {
    const timeoutSeconds = Math.ceil((this.#options.streamSeconds ?? DEFAULT_STREAM_SECONDS) * (1 + Math.random() / 4));
    const stream = linkedAbort(this.#abort.signal);
    const giveUp = (ms: number, what: string): NodeJS.Timeout =>
      setTimeout(() => stream.abort(new ConnectionError(`the watch of ${this.#options.resource.plural} ${what}`)), ms);
    // A stream may be quiet to its end, but a server that is well opens it at once.
    const opening = giveUp(timeoutSeconds * 200 + 1000, 'got no answer');
    const silence = giveUp(timeoutSeconds * 1100 + 1000, 'went silent');
    const { resourceVersion } = this;
    try {
      const lines = this.#client.lines(this.#path, {
        query: { ...this.#options.query, watch: true, allowWatchBookmarks: true, resourceVersion, timeoutSeconds },
        accept: this.#options.metadataOnly ? metadataAccept('PartialObjectMetadata') : undefined,
        signal: stream.signal,
        onOpen: () => {
          clearTimeout(opening);
          this.error = undefined;
          if (this.#options.onRewind && this.#streamsToProbe-- <= 0) void this.#probe(resourceVersion, stream);
        },
      });
      for await (const line of lines) {
        stream.signal.throwIfAborted();
        silence.refresh();
        this.#take(JSON.parse(line) as { type: string; object: KubeObject });
      }
    } finally {
      clearTimeout(opening);
      clearTimeout(silence);
      stream.release();
    }
  }

  /**
   * A server accepts a watch from a version that it has not reached, and stays silent (kubernetes/kubernetes#107457).
   * This ends such a stream as a server that refuses it would. A probe that fails is made again with the next stream.
   */
  async #probe(version: string, stream: AbortController): Promise<void> {
    const options = { query: { limit: 1 }, accept: metadataAccept('PartialObjectMetadataList'), signal: stream.signal };
    const page = await this.#client.request('GET', this.#path, options).catch(() => undefined);
    const current = stringAt(page, 'metadata', 'resourceVersion');
    if (!current) return;
    if (isNewer(version, current))
      stream.abort(new ApiError(504, { message: `the server has gone back from version ${version} to ${current}` }));
    else this.#streamsToProbe = QUIET_STREAMS_PER_PROBE;
  }

  #take({ type, object }: { type: string; object: KubeObject }): void {
    if (type === 'ERROR') throw new ApiError(numberAt(object, 'code') ?? 500, object);
    this.resourceVersion = object.metadata.resourceVersion ?? this.resourceVersion;
    this.#streamsToProbe = QUIET_STREAMS_PER_PROBE;
    if (type === 'BOOKMARK') return;
    const key = keyOf(object.metadata);
    const item = this.#keep(object);
    if (type === 'DELETED') {
      this.items.delete(key);
      this.#versions?.delete(key);
      this.#options.onChange(key, undefined, item);
    } else {
      const last = this.items.get(key);
      this.items.set(key, item);
      this.#versions?.set(key, object.metadata.resourceVersion);
      this.#options.onChange(key, item, last);
    }
  }
}
