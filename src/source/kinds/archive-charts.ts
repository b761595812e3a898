import { join } from 'node:path';
import { Failure } from '../../api/failure.js';
import { type Fetched, type FetchOptions, fetchedAs, type LocationOf, type SourceContext } from '../context.js';
import { hashOf, secretKey } from '../hashes.js';
import { type Access, accessFor, authorizationOf, basicAuthorization, mayIdentify } from '../http/credentials.js';
import type { HttpResponse } from '../http/response.js';
import { LIMITS } from '../limits.js';
import { type Freshness, LookupCache } from '../lookup-cache.js';
import type { ChartRequest } from '../types.js';
import { decoded, parseSourceUrl, shown } from '../urls.js';
import { cosignNeedsRegistry } from '../verify/failures.js';
import { verifyProvenance } from '../verify/pgp.js';

export interface WantedArchive {
  url: URL;
  access: Access;
  verify: ChartRequest['verify'];
  /** Its `sha256:<hex>` according to an index. An archive known to have it is not asked for again. */
  claimedDigest?: string | undefined;
}

interface Download {
  fetched: Fetched;
  conditions: Record<string, string>;
}

/** Fetches archives over HTTP, for a URL in the spec or in an index. */
export class ArchiveCharts {
  readonly #downloads = new LookupCache<Download>();

  constructor(private readonly context: SourceContext) {}

  async fetch(location: LocationOf<'archive'>, { request, freshness }: FetchOptions): Promise<Fetched> {
    const url = parseSourceUrl(location.url, ['https', 'http'], 'archive');
    return this.fetchUrl({ url, access: accessFor(url, request), verify: request.verify }, freshness);
  }

  async fetchUrl(wanted: WantedArchive, freshness: Freshness): Promise<Fetched> {
    const { url, access, verify, claimedDigest } = wanted;
    if (verify?.provider === 'Cosign') throw cosignNeedsRegistry(shown(url));
    const key = hashOf(url.href, access.key, claimedDigest, verify && secretKey(verify.keys));
    const { fetched } = await this.#downloads.get(key, freshness, async (last) => {
      const previous = last && this.context.store.serves(last.fetched.stored, freshness) ? last : undefined;
      return previous && previous.fetched.sourceRevision === claimedDigest
        ? previous
        : this.#download(wanted, previous, freshness);
    });
    return fetched;
  }

  #get(url: URL, access: Access, headers: Record<string, string> = {}): Promise<HttpResponse> {
    const inUrl = url.password ? basicAuthorization(decoded(url.username), decoded(url.password)) : undefined;
    const authorization = (mayIdentify(access, url) ? authorizationOf(access.secret) : undefined) ?? inUrl;
    return this.context.http.send({ url, access, authorization, headers });
  }

  #download(
    { url, access, verify }: WantedArchive,
    previous: Download | undefined,
    { asker }: Freshness,
  ): Promise<Download> {
    const origin = shown(url);
    return this.context.cache.scratch(async (directory) => {
      const response = await this.#get(url, access, previous?.conditions);
      if (response.status !== 200) {
        response.discard();
        if (response.status === 304 && previous) return previous;
        if (response.status === 404)
          throw new Failure('ChartNotFound', `there is no archive at ${origin} (404 Not Found)`);
        const withheld =
          [401, 403].includes(response.status) && !mayIdentify(access, url) && authorizationOf(access.secret);
        throw await response.refusal(
          withheld ? "the repository's credentials go to another host only with passCredentials" : undefined,
        );
      }
      const archivePath = join(directory, 'chart.tgz');
      const sha256 = await response.save(archivePath, { bytes: LIMITS.archiveBytes, reason: 'InvalidChart' });
      const conditions = response.conditions();
      if (sha256 === previous?.fetched.sourceRevision) return { ...previous, conditions };
      if (verify) {
        const provenance = await this.#provenance(url, access);
        await verifyProvenance(this.context, { archivePath, provenance, origin }, verify.keys);
      }
      const stored = await this.context.store.addArchive(archivePath, origin, asker);
      return { fetched: fetchedAs(stored, origin, sha256), conditions };
    });
  }

  async #provenance(archive: URL, access: Access): Promise<Buffer | undefined> {
    const url = new URL(archive);
    url.pathname += '.prov';
    const response = await this.#get(url, access);
    if (response.status === 200) return response.buffer();
    if (response.status !== 404) throw await response.refusal();
    response.discard();
    return undefined;
  }
}
