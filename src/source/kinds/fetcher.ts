import { Failure } from '../../api/failure.js';
import { isBelow } from '../allowed-sources.js';
import type { Fetched, LocationOf, SourceContext } from '../context.js';
import { normalDigest } from '../hashes.js';
import { accessFor } from '../http/credentials.js';
import type { Freshness } from '../lookup-cache.js';
import type { ChartRequest } from '../types.js';
import { parseSourceUrl } from '../urls.js';
import { ArchiveUrls } from './archive-urls.js';
import { DirectoryCharts, type RemoteCharts } from './directory-charts.js';
import { GitCharts } from './git/git-charts.js';
import { LocalCharts } from './local-charts.js';
import { registryOrigin } from './oci/registry.js';
import { RegistryCharts } from './oci/registry-charts.js';
import { Repositories } from './repository/repositories.js';

/**
 * Sends each request to its kind of source, and holds the result to `chart.digest`.
 *
 * A new kind is a member of `ChartLocation`, a class in this folder that gives a `Fetched`, and a case in `#route`.
 * `release/inputs/chart-request.ts` makes the location from the spec.
 */
export class Fetcher {
  readonly #archives: ArchiveUrls;
  readonly #repositories: Repositories;
  readonly #registries: RegistryCharts;
  readonly #git: GitCharts;
  readonly #local: LocalCharts;

  constructor(context: SourceContext, dependencies: RemoteCharts) {
    const directories = new DirectoryCharts(context.store, dependencies);
    this.#archives = new ArchiveUrls(context);
    this.#repositories = new Repositories(context);
    this.#registries = new RegistryCharts(context);
    this.#git = new GitCharts(context, directories);
    this.#local = new LocalCharts(context, directories);
  }

  /** `previous` is what the same request gave last time. */
  async fetch(request: ChartRequest, freshness: Freshness, previous: Fetched | undefined): Promise<Fetched> {
    const pinned = request.digest && normalDigest(request.digest);
    const fetched = await this.#route(request, freshness, previous);
    if (!pinned || fetched.digests.includes(pinned)) return fetched;
    throw new Failure(
      'VerificationFailed',
      `${fetched.origin} has the digest ${fetched.digests[0]}, but chart.digest pins ${pinned}; change it if you trust the new content`,
    );
  }

  async #route(request: ChartRequest, freshness: Freshness, previous: Fetched | undefined): Promise<Fetched> {
    const { location } = request;
    switch (location.kind) {
      case 'inline':
        return this.#local.inline(location, request, freshness, previous);
      case 'local':
        return this.#local.fetch(location, request, freshness, previous);
      case 'git':
        return this.#git.fetch(location, request, freshness, previous);
      case 'archive': {
        const url = parseSourceUrl(location.url, ['https', 'http'], 'archive');
        return this.#archives.fetch({ url, access: accessFor(url, request), verify: request.verify }, freshness);
      }
      case 'repository':
        return this.#fromRepository(location, request, freshness);
    }
  }

  async #fromRepository(
    location: LocationOf<'repository'>,
    request: ChartRequest,
    freshness: Freshness,
  ): Promise<Fetched> {
    const repository = parseSourceUrl(location.url, ['https', 'http', 'oci'], 'repository');
    if (repository.protocol === 'oci:') {
      const url = new URL(repository);
      url.pathname = `${url.pathname.replace(/\/+$/, '')}/${location.name}`;
      // A shared repository's credentials are for what is below it.
      if (!isBelow(url, repository))
        throw new Failure('InvalidSpec', 'chart.name must name a chart in its repository, without ".."');
      const access = accessFor(url, request, registryOrigin(url, request.plainHTTP).origin);
      return this.#registries.fetch({ url, version: location.version, access, request }, freshness);
    }
    const access = accessFor(repository, request);
    const wanted = { name: location.name, version: location.version, digest: request.digest };
    const { url, version, claimedDigest } = await this.#repositories.find(repository, access, wanted, freshness);
    const fetched = await (url.protocol === 'oci:'
      ? this.#registries.fetch({ url, version, access, request }, freshness)
      : this.#archives.fetch({ url, access, verify: request.verify, claimedDigest }, freshness));
    return { ...fetched, exactLocation: { ...location, version } };
  }
}
