import { numberAt } from '../api/json.js';
import { type KubeClient, metadataAccept, type Query } from './client.js';
import { ApiError, ConnectionError, hasCode } from './errors.js';
import { type KubeObject, keyOf, pathOf, type Resource } from './objects.js';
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
  /** The server is asked to end each stream after about this long; a stream that outlasts it is dead. */
  streamSeconds?: number | undefined;
  /** Skip the first list and follow on from this object, as a write returned it. */
  after?: KubeObject | undefined;
}

const DEFAULT_STREAM_SECONDS = 60;
const MAX_PAUSE_MS = 5000;
const HEALTHY_STREAM_MS = 1000;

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

  constructor(client: KubeClient, options: WatchOptions<T>) {
    this.#client = client;
    this.#options = options;
    this.#path = pathOf(options.resource, options.namespace);
    if (options.after) {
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
    const { query, metadataOnly, onChange, onSync } = this.#options;
    const options = { query, metadataOnly, signal: this.#abort.signal };
    const listing = await this.#client.listing(
      this.#path,
      options,
      (object) => [keyOf(object.metadata), this.#keep(object)] as const,
    );
    const fresh = new Map(listing.items);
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

  #take({ type, object }: { type: string; object: KubeObject }): void {
    if (type === 'ERROR') throw new ApiError(numberAt(object, 'code') ?? 500, object);
    this.resourceVersion = object.metadata.resourceVersion ?? this.resourceVersion;
    if (type === 'BOOKMARK') return;
    const key = keyOf(object.metadata);
    const item = this.#keep(object);
    if (type === 'DELETED') {
      this.items.delete(key);
      this.#options.onChange(key, undefined, item);
    } else {
      const last = this.items.get(key);
      this.items.set(key, item);
      this.#options.onChange(key, item, last);
    }
  }
}
