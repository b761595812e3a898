import { setMaxListeners } from 'node:events';
import { LRUCache } from 'lru-cache';
import { Failure } from '../api/failure.js';
import { MemoryBudget } from '../shares/memory-budget.js';
import { AllowedSources } from './allowed-sources.js';
import { openChart } from './chart/open.js';
import { refuseSchemaRisks } from './chart/schema-risks.js';
import { ChartStore } from './chart/store.js';
import type { Fetched } from './context.js';
import { DiskCache } from './disk-cache.js';
import { hashOf, secretKey, sha256, verificationKey } from './hashes.js';
import { HttpClient } from './http/client.js';
import { Network } from './http/network.js';
import { createFetcher, type Fetcher } from './kinds/fetcher.js';
import { type Asker, Freshness, LookupCache } from './lookup-cache.js';
import type { Chart, ChartRequest, OpenChart, SourceOptions } from './types.js';

const MAX_GRANTS = 20_000;
const MAX_REFETCHES = 3;

/** Equal only for requests that may share a chart: the same place, credentials and checks. */
function requestKey(request: ChartRequest): string {
  const { location, digest, credentials, cloudLogin, plainHTTP, passCredentials, verify } = request;
  const place = location.kind === 'inline' ? [sha256(location.archive), location.origin] : location;
  const logins = [secretKey(credentials), cloudLogin?.key, Boolean(plainHTTP), Boolean(passCredentials)];
  return hashOf(place, digest, logins, verificationKey(verify));
}

/**
 * Turns requests into charts, and caches them. Each kind of source is fetched in `kinds/`. What is wrong with a source is
 * thrown as a `Failure`, and a local error as an `Error`.
 */
export class ChartSource {
  readonly #cache: DiskCache;
  readonly #store: ChartStore;
  readonly #network: Network;
  readonly #refuseRemoteSchemas: boolean;
  readonly #fetcher: Fetcher;
  readonly #closing = new AbortController();
  readonly #underWay = new Set<Promise<unknown>>();
  readonly #resolved = new LookupCache<Fetched>();
  /** The charts that sources gave, by request and digest. A request gets from the cache only what it was given. */
  readonly #grants = new LRUCache<string, Fetched>({ max: MAX_GRANTS });

  constructor(options: SourceOptions) {
    const allowed = new AllowedSources(options.allowedSources, options);
    const cache = new DiskCache(options.cacheDir, options.cacheSizeBytes);
    const network = new Network(options);
    const { memory = new MemoryBudget() } = options;
    const store = new ChartStore(cache, memory);
    const { signal } = this.#closing;
    setMaxListeners(0, signal);
    this.#cache = cache;
    this.#store = store;
    this.#refuseRemoteSchemas = options.refuseRemoteSchemas;
    this.#network = network;
    this.#fetcher = createFetcher(
      { options, allowed, cache, store, memory, network, http: new HttpClient(options, network, allowed), signal },
      {
        resolve: (request, freshness) => this.#resolve(request, freshness),
        withArchive: (request, fetched, work) => this.#withArchive(request, fetched, work),
      },
    );
  }

  /**
   * The chart that the request stands for now. What the source said at or after `notBefore` (epoch ms) is reused, and
   * concurrent callers share one request.
   */
  async resolve(request: ChartRequest, notBefore: number, asker?: Asker): Promise<Chart> {
    const fetched = await this.#resolve(request, new Freshness(notBefore, false, asker));
    const { stored, sourceRevision, build, exactLocation } = fetched;
    if (!request.skipSchemaValidation) refuseSchemaRisks(stored.schemaRisks, this.#refuseRemoteSchemas);
    const { digest, name, version, appVersion } = stored;
    const subcharts = build?.remotes.map(({ subchart }) => subchart) ?? [];
    const listedVersion = (exactLocation?.kind === 'repository' && exactLocation.version) || version;
    return {
      digest,
      name,
      version,
      appVersion,
      sourceRevision,
      ...(listedVersion !== version && { listedVersion }),
      ...(subcharts.length > 0 && { subcharts }),
    };
  }

  /** Runs `work` with a chart that `resolve` gave for this request, fetching it again if the cache dropped it. */
  async use<T>(
    request: ChartRequest,
    chart: Chart,
    work: (open: OpenChart) => Promise<T>,
    asker: Asker = {},
  ): Promise<T> {
    const fetched =
      this.#grants.get(`${requestKey(request)} ${chart.digest}`) ?? (await this.#fetchAgain(request, request, chart));
    const readNearby: OpenChart['readNearby'] = (path) =>
      this.#tracked(request, this.#fetcher.readNearby(request, chart.sourceRevision, path));
    return this.#withArchive(request, fetched, (path) =>
      work({ ...openChart(path, fetched.stored, (read) => this.#store.unpacking(asker, read)), readNearby }),
    );
  }

  /** Bytes that the cache holds on disk. */
  cacheBytes(): number {
    return this.#cache.bytes;
  }

  /** Ends requests, workers and child processes under way. */
  async close(): Promise<void> {
    this.#closing.abort(new Failure('SourceUnavailable', 'the operator is stopping'));
    await this.#network.close();
    await Promise.allSettled(this.#underWay);
    await this.#cache.close();
  }

  async #resolve(request: ChartRequest, freshness: Freshness): Promise<Fetched> {
    this.#closing.signal.throwIfAborted();
    const key = requestKey(request);
    const fetched = await this.#resolved.get(key, freshness, (previous, nested) =>
      this.#tracked(request, this.#fetcher.fetch({ request, freshness: nested, previous })),
    );
    this.#grants.set(`${key} ${fetched.stored.digest}`, fetched);
    return fetched;
  }

  /** Makes `close` wait for work at a source, and words its local errors. */
  async #tracked<T>(request: ChartRequest, fetching: Promise<T>): Promise<T> {
    this.#underWay.add(fetching);
    try {
      return await fetching;
    } catch (error) {
      this.#closing.signal.throwIfAborted();
      const { syscall, code } = error as NodeJS.ErrnoException;
      if (syscall === undefined) throw error;
      // The error's own message has the name of a scratch directory in it, which differs each time.
      const places = request.location.kind === 'local' ? `${request.location.path} and --cache-dir` : '--cache-dir';
      const message = `a file operation failed (${syscall}: ${code}); check the permissions and free space of ${places}`;
      throw new Error(message, { cause: error });
    } finally {
      this.#underWay.delete(fetching);
    }
  }

  async #withArchive<T>(request: ChartRequest, first: Fetched, work: (path: string) => Promise<T>): Promise<T> {
    let fetched = first;
    for (let round = 0; round < MAX_REFETCHES; round++) {
      const { stored, exactLocation = request.location } = fetched;
      const outcome = await this.#cache.hold(stored.id, async () => {
        if (!this.#cache.find(stored.id))
          fetched = await this.#fetchAgain(request, { ...request, location: exactLocation }, stored);
        const path = this.#cache.find(stored.id);
        return path === undefined ? undefined : { result: await work(path) };
      });
      if (outcome) return outcome.result;
    }
    throw new Error(`${first.origin} does not stay in the cache; check --cache-dir and --cache-size`);
  }

  /** Gets a chart that `request` was given before, from where `exact` says it is. */
  async #fetchAgain(
    request: ChartRequest,
    exact: ChartRequest,
    chart: Pick<Chart, 'digest' | 'name' | 'version'>,
  ): Promise<Fetched> {
    const fetched = await this.#resolve(exact, new Freshness(Number.POSITIVE_INFINITY, true));
    if (fetched.stored.digest === chart.digest) {
      this.#grants.set(`${requestKey(request)} ${chart.digest}`, fetched);
      return fetched;
    }
    this.#resolved.forget(requestKey(request));
    const message = `${fetched.origin} no longer holds ${chart.name} ${chart.version} as it was; the next check takes what is there now`;
    throw new Failure('SourceUnavailable', message);
  }
}
