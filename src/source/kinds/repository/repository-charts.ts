import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Failure } from '../../../api/failure.js';
import { nearestVersions, satisfies, selectVersion } from '../../../helm/versions.js';
import { workLine } from '../../../shares/fair-line.js';
import { isBelow } from '../../allowed-sources.js';
import { quoted } from '../../chart/files.js';
import type { Fetched, FetchOptions, LocationOf, SourceContext } from '../../context.js';
import { hashOf, normalDigest } from '../../hashes.js';
import { type Access, accessFor, authorizationOf } from '../../http/credentials.js';
import { LIMITS, MIB } from '../../limits.js';
import { type Freshness, LookupCache } from '../../lookup-cache.js';
import { parseSourceUrl, shown, tryUrl } from '../../urls.js';
import { checkRange, versionNotFound } from '../../versions-wanted.js';
import type { ArchiveCharts } from '../archive-charts.js';
import { registryOrigin } from '../oci/registry.js';
import type { RegistryCharts } from '../oci/registry-charts.js';
import { readIndexFile } from './index-file.js';
import { type IndexEntry, IndexError, type IndexTable } from './index-table.js';

interface Index {
  table: IndexTable;
  sha256: string;
  conditions: Record<string, string>;
}

interface WantedChart {
  name: string;
  version: string | undefined;
  /** `chart.digest`. */
  digest: string | undefined;
}

interface ListedChart {
  version: string;
  url: URL;
  /** The archive's `sha256:<hex>` according to the index. */
  claimedDigest: string | undefined;
}

const MAX_TABLE_BYTES = 128 * MIB;
const ENTRIES_PER_TURN = 500;

/** As in Helm, a relative URL lies below the repository's path and takes the repository's query. */
function resolveReference(repository: URL, reference: string): URL | undefined {
  const absolute = tryUrl(reference);
  if (absolute) return absolute;
  const url = tryUrl(reference, new URL(shown(repository).replace(/\/?$/, '/')));
  if (url?.origin === repository.origin) url.search = repository.search;
  return url;
}

function versionsOf(entries: IndexEntry[]): string[] {
  return entries.map(({ version }) => version);
}

function choose(entries: IndexEntry[], { version, digest }: WantedChart): IndexEntry | undefined {
  const isPinned = (entry: IndexEntry): boolean =>
    digest !== undefined &&
    normalDigest(entry.digest ?? '') === normalDigest(digest) &&
    (!version || satisfies(entry.version, version));
  const chosen = selectVersion(versionsOf(entries), version);
  return entries.find(isPinned) ?? entries.find((entry) => entry.version === chosen);
}

/**
 * What `keep` leaves of each slice of a chart's entries. A pipeline that publishes every commit makes tens of
 * thousands, which must not be weighed in one turn of the event loop.
 */
async function filterEntries(
  table: IndexTable,
  chart: string,
  keep: (entries: IndexEntry[]) => IndexEntry[],
): Promise<IndexEntry[]> {
  const kept: IndexEntry[] = [];
  for (let start = 0; ; start += ENTRIES_PER_TURN) {
    const entries = table.entriesOf(chart, start, start + ENTRIES_PER_TURN);
    kept.push(...keep(entries));
    if (entries.length < ENTRIES_PER_TURN) return kept;
    await nextTurn();
  }
}

/** A few entries, among which is the one to choose, or else those nearest to it. */
async function shortlist(table: IndexTable, wanted: WantedChart): Promise<IndexEntry[]> {
  const matches = await filterEntries(table, wanted.name, (entries) => [choose(entries, wanted) ?? []].flat());
  if (matches.length > 0) return matches;
  return filterEntries(table, wanted.name, (entries) => {
    const nearest = nearestVersions(versionsOf(entries), wanted.version);
    return entries.filter(({ version }) => nearest.includes(version));
  });
}

/** Fetches charts by name, from an index or an OCI registry. One index serves all requests that have the same credentials. */
export class RepositoryCharts {
  readonly #indexes = new LookupCache<Index>({ maxSize: MAX_TABLE_BYTES, sizeOf: ({ table }) => table.bytes });
  readonly #parsing = workLine(2);
  readonly #selecting = workLine(4);

  constructor(
    private readonly context: SourceContext,
    private readonly archives: ArchiveCharts,
    private readonly registries: RegistryCharts,
  ) {}

  async fetch(location: LocationOf<'repository'>, { request, freshness }: FetchOptions): Promise<Fetched> {
    const repository = parseSourceUrl(location.url, ['https', 'http', 'oci'], 'repository');
    if (repository.protocol === 'oci:') {
      const url = new URL(repository);
      url.pathname = `${url.pathname.replace(/(?<!\/)\/+$/, '')}/${location.name}`;
      // A shared repository's credentials are for what is below it.
      if (!isBelow(url, repository))
        throw new Failure('InvalidSpec', 'chart.name must name a chart in its repository, without ".."');
      const access = accessFor(url, request, registryOrigin(url, request.plainHTTP).origin);
      return this.registries.fetch({ url, version: location.version, access, request }, freshness);
    }
    const access = accessFor(repository, request);
    const wanted = { name: location.name, version: location.version, digest: request.digest };
    const { url, version, claimedDigest } = await this.#find(repository, access, wanted, freshness);
    const fetched = await (url.protocol === 'oci:'
      ? this.registries.fetch({ url, version, access, request }, freshness)
      : this.archives.fetchUrl({ url, access, verify: request.verify, claimedDigest }, freshness));
    return { ...fetched, exactLocation: { ...location, version } };
  }

  async #find(repository: URL, access: Access, wanted: WantedChart, freshness: Freshness): Promise<ListedChart> {
    checkRange(wanted.version);
    const url = resolveReference(repository, 'index.yaml') ?? repository;
    const { table } = await this.#indexes.get(hashOf(url.href, access.key), freshness, (previous) =>
      this.#download(url, access, previous, freshness),
    );

    const entries = await this.#selecting.run(freshness.asker, () => shortlist(table, wanted));
    if (entries.length === 0) {
      const names = [...table.rows().keys()].sort();
      const stem = wanted.name.toLowerCase().slice(0, 3);
      const similar = names.length <= 5 ? names : names.filter((name) => name.includes(stem)).slice(0, 5);
      const listing = similar.length > 0 ? `; it has ${similar.map(quoted).join(', ')}` : '';
      throw new Failure('ChartNotFound', `${shown(repository)} has no chart named ${quoted(wanted.name)}${listing}`);
    }
    const subject = `the chart ${quoted(wanted.name)} in ${shown(repository)}`;
    const entry = choose(entries, wanted);
    if (!entry) throw versionNotFound(subject, wanted.version, versionsOf(entries));
    const archive = entry.url ? resolveReference(repository, entry.url) : undefined;
    if (!archive?.hostname || !/^(https?|oci):$/.test(archive.protocol)) {
      throw new Failure(
        'ChartNotFound',
        `${subject} lists version ${entry.version} without an http(s):// or oci:// URL`,
      );
    }
    return { version: entry.version, url: archive, claimedDigest: entry.digest && normalDigest(entry.digest) };
  }

  #download(url: URL, access: Access, previous: Index | undefined, { asker }: Freshness): Promise<Index> {
    const { http, cache, memory, signal } = this.context;
    return cache.scratch(async (directory) => {
      const headers = { 'accept-encoding': 'gzip', ...previous?.conditions };
      const response = await http.send({ url, access, authorization: authorizationOf(access.secret), headers });
      if (response.status === 304 && previous) {
        response.discard();
        return previous;
      }
      if (response.status !== 200) {
        throw await response.refusal(
          response.status === 404 ? 'check that the URL is that of a Helm repository' : undefined,
        );
      }
      const path = join(directory, 'index');
      const sha256 = await response.save(path, { bytes: LIMITS.indexBytes, reason: 'SourceUnavailable' });
      try {
        const table =
          sha256 === previous?.sha256
            ? previous.table
            : await this.#parsing.run(asker, () => readIndexFile(path, { memory, party: asker.party, signal }));
        return { table, sha256, conditions: response.conditions() };
      } catch (error) {
        if (!(error instanceof IndexError)) throw error;
        throw new Failure('SourceUnavailable', `${shown(url)} is not a valid repository index: ${error.message}`, {
          cause: error,
        });
      }
    });
  }
}
