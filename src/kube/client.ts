import { StringDecoder } from 'node:string_decoder';
import type { Dispatcher } from 'undici';
import { messageOf } from '../api/failure.js';
import { toJson, tryJson } from '../api/json.js';
import { NOBODY, type Party } from '../shares/rota.js';
import { type Connection, type Impersonation, identityHeaders, toKubeconfig } from './connection.js';
import { ApiError, ConnectionError, hasCode, ignoring } from './errors.js';
import type { KubeObject } from './objects.js';
import { backoff, linkedAbort, sleep, unlessAborted, waitAtMost } from './timing.js';
import { Transport } from './transport.js';

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
export type Query = Record<string, string | number | boolean | undefined>;

export const APPLY_PATCH = 'application/apply-patch+yaml';
export const MERGE_PATCH = 'application/merge-patch+json';
export const JSON_PATCH = 'application/json-patch+json';

export interface RequestOptions {
  query?: Query;
  body?: unknown;
  contentType?: string;
  accept?: string | undefined;
  signal?: AbortSignal | undefined;
  timeoutMs?: number;
}

export interface ListOptions {
  query?: Query;
  metadataOnly?: boolean | undefined;
  signal?: AbortSignal | undefined;
}

/** A whole collection, as it was at one version. */
export interface Listing<T> {
  items: T[];
  resourceVersion: string;
}

interface Page {
  items?: KubeObject[] | null;
  metadata: { resourceVersion: string; continue?: string };
}

export interface ClientOptions {
  /** Hears of every request. `code` is 0 when no answer came. */
  onRequest?: ((verb: string, code: number) => void) | undefined;
  /**
   * Asked before each write is sent. A leader that may have lost its lease throws here, and otherwise gives a signal
   * that ends the write, and its retries, when the lease is lost.
   */
  beforeWrite?: (() => AbortSignal) | undefined;
}

interface Reply {
  code: number;
  text: string;
  retryAfterMs: number | undefined;
}

interface Scope {
  party?: Party | undefined;
  impersonate?: Impersonation | undefined;
  signal?: AbortSignal | undefined;
}

/** Longer than an admission webhook may take. */
const REQUEST_TIMEOUT_MS = 45_000;
const MAX_RETRY_AFTER_MS = 30_000;
const MAX_THROTTLED_TRIES = 8;
const MAX_FAILED_TRIES = 3;
const PAGE_SIZE = 500;
const MAX_PAGED_TRIES = 2;

export function metadataAccept(shape: 'PartialObjectMetadata' | 'PartialObjectMetadataList'): string {
  return `application/json;as=${shape};g=meta.k8s.io;v=v1,application/json`;
}

/**
 * A request that was throttled, or told to come back later, was not carried out, so any may be repeated. After another
 * error of the server only a read is safe: a write that timed out (504) may still happen.
 */
function triesFor(method: Method, { code, retryAfterMs }: Reply): number {
  if (code === 429 || (code === 503 && retryAfterMs !== undefined)) return MAX_THROTTLED_TRIES;
  return code >= 500 && method === 'GET' ? MAX_FAILED_TRIES : 1;
}

function retryAfterIn({ headers }: Dispatcher.ResponseData): number | undefined {
  const seconds = headers['retry-after'];
  return seconds === undefined ? undefined : Math.min(Number(seconds) * 1000 || 0, MAX_RETRY_AFTER_MS);
}

/** A JSON client for one cluster. Views made by `as`, `for` and `until` share its sockets. */
export class KubeClient {
  readonly connection: Connection;
  readonly #options: ClientOptions;
  readonly #transport: Transport;
  readonly #scope: Scope;
  readonly #server: URL;

  constructor(connection: Connection, options: ClientOptions = {}, shared?: { transport: Transport; scope: Scope }) {
    this.connection = connection;
    this.#options = options;
    this.#transport = shared?.transport ?? new Transport(connection);
    this.#scope = shared?.scope ?? {};
    this.#server = new URL(connection.server);
  }

  /** A view that acts as another user. */
  as(user: string): KubeClient {
    return this.#view({ impersonate: { user } });
  }

  /** A view whose requests take this release's turns. Others take those of the namespace that they are about. */
  for(party: Party): KubeClient {
    return this.#view({ party });
  }

  /** A view whose requests end when the signal fires. */
  until(signal: AbortSignal): KubeClient {
    return this.#view({ signal });
  }

  /** A kubeconfig with this view's identity and the current credentials. */
  kubeconfig(): Promise<string> {
    return toKubeconfig(this.connection, this.#scope.impersonate);
  }

  /** Throws `ApiError` for a refusal and `ConnectionError` for silence, after retrying what is safe to retry. */
  async request<T = KubeObject>(method: Method, path: string, options: RequestOptions = {}): Promise<T> {
    const reply = tryJson(await this.text(method, path, options));
    if (reply === undefined) throw new ConnectionError(`${this.#server.origin} did not answer with JSON`);
    return reply as T;
  }

  /** Undefined only when the server says that there is no such object. */
  get<T = KubeObject>(path: string, options?: RequestOptions): Promise<T | undefined> {
    return this.request<T>('GET', path, options).catch(ignoring(404));
  }

  /**
   * Lists in pages, and holds only what `keep` makes of each object. When a continue token expires it starts again,
   * and if that keeps happening it asks for everything at once, as client-go does.
   */
  async listing<T>(path: string, options: ListOptions, keep: (object: KubeObject) => T): Promise<Listing<T>> {
    const accept = options.metadataOnly ? metadataAccept('PartialObjectMetadataList') : undefined;
    for (let tries = 1; ; tries++) {
      const limit = tries <= MAX_PAGED_TRIES ? PAGE_SIZE : undefined;
      const items: T[] = [];
      let next: string | undefined;
      try {
        for (;;) {
          const query = { ...options.query, limit, ...(next && { continue: next, resourceVersion: undefined }) };
          const page: Page = await this.request('GET', path, { query, accept, signal: options.signal });
          for (const object of page.items ?? []) items.push(keep(object));
          next = page.metadata.continue;
          if (!next) return { items, resourceVersion: page.metadata.resourceVersion };
        }
      } catch (error) {
        if (!next || !limit || !hasCode(error, 410)) throw error;
      }
    }
  }

  async list<T = KubeObject>(path: string, options: ListOptions = {}): Promise<T[]> {
    return (await this.listing(path, options, (object) => object as T)).items;
  }

  async text(method: Method, path: string, options: RequestOptions = {}): Promise<string> {
    const repeatable = method === 'GET' || options.contentType === APPLY_PATCH;
    const lease = method === 'GET' ? undefined : this.#options.beforeWrite?.();
    const { signal, release } = linkedAbort(options.signal, this.#scope.signal, lease);
    let refresh = false;
    try {
      for (let tries = 1; ; tries++) {
        const reply = await this.#exchange(method, path, { ...options, signal }, refresh).catch((error: unknown) => {
          if (error instanceof ConnectionError && !error.timedOut && repeatable && tries < MAX_FAILED_TRIES) return;
          throw error;
        });
        if (reply && reply.code < 300) return reply.text;
        if (reply?.code === 401 && !refresh) {
          refresh = true;
        } else if (reply && tries >= triesFor(method, reply)) {
          throw new ApiError(reply.code, tryJson(reply.text), reply.retryAfterMs);
        }
        await sleep(Math.max(backoff(tries, 50, 1000), reply?.retryAfterMs ?? 0), signal);
      }
    } finally {
      release();
    }
  }

  /** The lines of a streamed reply, until the server ends it or the signal fires. */
  async *lines(path: string, options: RequestOptions & { onOpen?: () => void }): AsyncGenerator<string> {
    let response = await this.#send('GET', path, options, false, 'watches');
    if (response.statusCode === 401) {
      await response.body.dump();
      response = await this.#send('GET', path, options, true, 'watches');
    }
    if (response.statusCode >= 300)
      throw new ApiError(response.statusCode, tryJson(await response.body.text()), retryAfterIn(response));
    options.onOpen?.();
    let rest = '';
    const decoder = new StringDecoder();
    for await (const chunk of response.body) {
      const complete = decoder.write(chunk as Buffer).split('\n');
      complete[0] = rest + complete[0];
      rest = complete.pop() ?? '';
      yield* complete;
    }
  }

  /** Resolves when a request made now would have had its turn, or after `maxMs`. */
  caughtUp(maxMs: number, signal?: AbortSignal): Promise<void> {
    return waitAtMost(this.#transport.caughtUp(this.#scope.party ?? NOBODY), maxMs, signal);
  }

  close(): Promise<void> {
    return this.#transport.close();
  }

  #view(scope: Scope): KubeClient {
    const shared = { transport: this.#transport, scope: { ...this.#scope, ...scope } };
    return new KubeClient(this.connection, this.#options, shared);
  }

  async #exchange(method: Method, path: string, options: RequestOptions, refresh: boolean): Promise<Reply> {
    const { attended } = this.connection;
    if (attended) await unlessAborted(this.connection.credentials(refresh ? 'renewed' : 'recent'), options.signal);
    const exchange = async (signal: AbortSignal): Promise<Reply> => {
      const response = await this.#send(method, path, { ...options, signal }, refresh && !attended, 'requests');
      const text = await response.body.text().catch((error: unknown) => this.#fail(error, signal));
      return { code: response.statusCode, text, retryAfterMs: retryAfterIn(response) };
    };
    const party = this.#scope.party ?? { namespace: /\/namespaces\/([^/]+)/.exec(path)?.[1] ?? '', name: '' };
    return this.#transport.inTurn(party, exchange, options.timeoutMs ?? REQUEST_TIMEOUT_MS, options.signal);
  }

  async #send(
    method: Method,
    path: string,
    options: RequestOptions,
    refresh: boolean,
    use: 'requests' | 'watches',
  ): Promise<Dispatcher.ResponseData> {
    const credentials = await unlessAborted(
      this.connection.credentials(refresh ? 'renewed' : 'recent'),
      options.signal,
    );
    const as = this.#scope.impersonate ?? this.connection.impersonate;
    const headers = {
      accept: options.accept ?? 'application/json',
      'user-agent': 'windvane',
      'content-type': options.body === undefined ? undefined : (options.contentType ?? 'application/json'),
      ...identityHeaders(credentials, as),
    };
    const pairs = Object.entries(options.query ?? {}).filter(([, value]) => value !== undefined);
    const query =
      pairs.length > 0
        ? `?${new URLSearchParams(pairs.map(([key, value]) => [key, String(value)] as [string, string]))}`
        : '';
    const verb = use === 'watches' ? 'WATCH' : options.query?.dryRun ? 'DRY-RUN' : method;
    options.signal?.throwIfAborted();
    // A process that was frozen gets here before the timer that ends its lease.
    if (method !== 'GET') this.#options.beforeWrite?.();
    try {
      const response = await this.#transport.dispatcher(credentials, use).request({
        origin: this.#server.origin,
        path: this.#server.pathname.replace(/\/$/, '') + path + query,
        method,
        headers,
        body: options.body === undefined ? undefined : toJson(options.body),
        signal: options.signal,
      });
      this.#options.onRequest?.(verb, response.statusCode);
      return response;
    } catch (error) {
      this.#options.onRequest?.(verb, 0);
      return this.#fail(error, options.signal);
    }
  }

  #fail(error: unknown, signal: AbortSignal | undefined): never {
    signal?.throwIfAborted();
    const { code } = error as NodeJS.ErrnoException;
    const message = `cannot reach ${this.#server.origin}: ${messageOf(error) || code}`;
    throw new ConnectionError(message, code === 'UND_ERR_CONNECT_TIMEOUT');
  }
}
