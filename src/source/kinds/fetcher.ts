import { Failure } from '../../api/failure.js';
import { ChartBuilder, type RemoteCharts } from '../chart/builder.js';
import type { Fetched, FetchOptions, LocationOf, SourceContext } from '../context.js';
import { normalDigest } from '../hashes.js';
import type { ChartLocation, ChartRequest } from '../types.js';
import { ArchiveCharts } from './archive-charts.js';
import { GitCharts } from './git/git-charts.js';
import { LocalCharts } from './local-charts.js';
import { RegistryCharts } from './oci/registry-charts.js';
import { RepositoryCharts } from './repository/repository-charts.js';

type Kinds = {
  [Kind in ChartLocation['kind']]: { fetch(location: LocationOf<Kind>, options: FetchOptions): Promise<Fetched> };
};

export interface Fetcher {
  fetch(options: FetchOptions): Promise<Fetched>;
  /** See `OpenChart.readNearby`. */
  readNearby(request: ChartRequest, sourceRevision: string, path: string): Promise<Buffer | undefined>;
}

/**
 * Sends each request to its kind of source, and holds the result to `chart.digest`.
 *
 * To add a kind: give it a member of `ChartLocation` in `../types.ts`, a class in this folder, and a row in the table
 * below. Its fields go in `api/spec.ts`, and `release/inputs/chart-request.ts` makes the location from them.
 */
export function createFetcher(context: SourceContext, dependencies: RemoteCharts): Fetcher {
  const builder = new ChartBuilder(context.store, dependencies);
  const archive = new ArchiveCharts(context);
  const local = new LocalCharts(context, builder);
  const git = new GitCharts(context, builder);
  const kinds: Kinds = {
    repository: new RepositoryCharts(context, archive, new RegistryCharts(context)),
    archive,
    git,
    local,
    inline: { fetch: (location, options) => local.inline(location, options) },
  };
  const route = <Kind extends keyof Kinds>(
    kind: Kind,
    location: LocationOf<Kind>,
    options: FetchOptions,
  ): Promise<Fetched> => kinds[kind].fetch(location, options);

  const fetch: Fetcher['fetch'] = async (options) => {
    const { location, digest } = options.request;
    const pinned = digest && normalDigest(digest);
    const fetched = await route(location.kind, location, options);
    if (!pinned || pinned === fetched.stored.digest || fetched.digests.includes(pinned)) return fetched;
    throw new Failure(
      'VerificationFailed',
      `${fetched.origin} has the digest ${fetched.digests[0]}, but chart.digest pins ${pinned}; change it if you trust the new content`,
    );
  };
  const readNearby: Fetcher['readNearby'] = async (request, sourceRevision, path) => {
    const { location } = request;
    if (location.kind === 'git') return git.readNearby(location, request, sourceRevision, path);
    return location.kind === 'local' ? local.readNearby(location, path) : undefined;
  };
  return { fetch, readNearby };
}
