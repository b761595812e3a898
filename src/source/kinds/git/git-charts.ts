import { readFile, realpath, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { LRUCache } from 'lru-cache';
import pLimit, { type LimitFunction } from 'p-limit';
import { Failure } from '../../../api/failure.js';
import type { ChartBuilder } from '../../chart/builder.js';
import { locate, type Root } from '../../chart/directory.js';
import { quoted } from '../../chart/files.js';
import { readNearby } from '../../chart/nearby.js';
import { isLfsPointer } from '../../chart/unfetched.js';
import { type Fetched, type FetchOptions, fetchedAs, type LocationOf, type SourceContext } from '../../context.js';
import { hashOf, sha256 } from '../../hashes.js';
import { type Access, accessFor } from '../../http/credentials.js';
import { unavailable } from '../../http/response.js';
import { checkArchiveSize, MIB } from '../../limits.js';
import { Freshness, LookupCache } from '../../lookup-cache.js';
import type { ChartRequest } from '../../types.js';
import { shown } from '../../urls.js';
import { notVerified } from '../../verify/failures.js';
import { checkOut } from './checkout.js';
import { listRefs, type Refs, scopeOf } from './refs.js';
import { connect, type GitRemote, parseGitUrl } from './remote.js';
import type { GitAddress } from './transport.js';

interface Repository {
  address: GitAddress;
  access: Access;
  name: string;
  key: string;
}

const WHOLE_COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})$/i;
const ABBREVIATED_COMMIT = /^[0-9a-f]{7,39}$/i;
/** Per host, so that a dead one holds up only its own releases. */
const CONCURRENT_CHECKOUTS = 3;

function refNotFound({ name }: Repository, ref: string | undefined, refs: Refs): Failure {
  const names = [...refs.keys()].flatMap((full) => /^refs\/(?:heads|tags)\/(.+)/.exec(full)?.[1] ?? []);
  const similar =
    names.length <= 5 ? names : names.filter((other) => other.startsWith(ref?.slice(0, 3) ?? '')).slice(-5);
  const missing = ref ? `no branch or tag ${quoted(ref)}` : 'no default branch, so set chart.git.ref';
  return new Failure(
    'ChartNotFound',
    `${name} has ${missing}${similar.length > 0 ? `; it has ${similar.map(quoted).join(', ')}` : ''}`,
  );
}

/** Fetches charts from git. The ref is looked up here and never reaches git, which is given only a commit id. */
export class GitCharts {
  readonly #refs = new LookupCache<Refs>({ maxSize: 32 * MIB, sizeOf: (refs) => refs.size * 200 });
  /** The whole commit id of each checkout, by its id in the cache. */
  readonly #checkouts = new LookupCache<string>();
  readonly #turns = new LRUCache<string, LimitFunction>({ max: 1000, memoMethod: () => pLimit(CONCURRENT_CHECKOUTS) });

  constructor(
    private readonly context: SourceContext,
    private readonly builder: ChartBuilder,
  ) {}

  async fetch(location: LocationOf<'git'>, options: FetchOptions): Promise<Fetched> {
    const { request, freshness, previous } = options;
    const repository = this.#repository(location, request);
    const { path = '.' } = location;
    const origin = `${quoted(path)} in ${repository.name}`;
    if (request.verify)
      throw notVerified(origin, 'a chart in git has no signature; pin a commit with chart.git.ref instead');
    if (path.includes('\0')) throw new Failure('InvalidSpec', 'chart.path holds a NUL character');

    const revision = await this.#revision(repository, location.ref, freshness);
    const isUnchanged = previous?.sourceRevision.startsWith(revision);
    if (previous && isUnchanged && (await this.#serves(previous, freshness))) return previous;
    return this.#withCheckout(repository, revision, async (root, commit) => {
      const found = await locate(root, join(root.path, path), origin);
      if (found === undefined) {
        const missing = `there is no directory or archive ${origin} at commit ${commit}`;
        throw new Failure('ChartNotFound', `${missing}; check chart.path`);
      }
      const built = (await stat(found)).isDirectory()
        ? await this.builder.build({ ...options, root, directory: found, origin, home: repository.address.url })
        : await this.#archive(found, origin, freshness);
      return { ...built, sourceRevision: commit, exactLocation: { ...location, ref: commit } };
    });
  }

  /** From the commit that a chart was fetched from, wherever its ref is now. */
  readNearby(
    location: LocationOf<'git'>,
    request: ChartRequest,
    commit: string,
    path: string,
  ): Promise<Buffer | undefined> {
    const { ref = '', path: chart = '.' } = location;
    // The checkout of an abbreviated commit is kept under the abbreviation.
    const revision = ABBREVIATED_COMMIT.test(ref) && commit.startsWith(ref.toLowerCase()) ? ref.toLowerCase() : commit;
    return this.#withCheckout(this.#repository(location, request), revision, async (root) => {
      const found = await locate(root, join(root.path, chart), quoted(chart));
      return found === undefined ? undefined : readNearby(root, found, path);
    });
  }

  #repository({ url }: LocationOf<'git'>, request: ChartRequest): Repository {
    const address = parseGitUrl(url);
    const access = accessFor(address.url, request);
    this.context.allowed.reachOf(address.url);
    return { address, access, name: shown(address.url), key: hashOf(address.argument, access.key) };
  }

  async #serves(previous: Fetched, freshness: Freshness): Promise<boolean> {
    return previous.build
      ? this.builder.serves(previous, freshness)
      : this.context.store.serves(previous.stored, freshness);
  }

  async #archive(path: string, origin: string, { asker }: Freshness): Promise<Fetched> {
    checkArchiveSize((await stat(path)).size, origin);
    const archive = await readFile(path);
    if (isLfsPointer(archive))
      throw new Failure(
        'InvalidChart',
        `${origin} is in git LFS, which is not fetched; commit it to the repository itself`,
      );
    return fetchedAs(await this.context.store.addArchive(archive, origin, asker), origin, sha256(archive));
  }

  #withRemote<T>(
    { address, access }: Repository,
    work: (remote: GitRemote, directory: string) => Promise<T>,
  ): Promise<T> {
    return this.context.cache.scratch(async (directory) => {
      const remote = await connect(this.context, address, access, directory);
      return work(remote, directory).finally(remote.close);
    });
  }

  async #revision(repository: Repository, ref: string | undefined, freshness: Freshness): Promise<string> {
    if (ref && WHOLE_COMMIT.test(ref)) return ref.toLowerCase();
    const scope = scopeOf(ref);
    const refs = await this.#refs.get(hashOf(repository.key, scope), freshness, () =>
      this.#withRemote(repository, (remote) => listRefs(remote, scope, this.context.options.timeoutMs)),
    );
    const commit = ref
      ? (refs.get(ref) ?? refs.get(`refs/tags/${ref}`) ?? refs.get(`refs/heads/${ref}`))
      : refs.get('HEAD');
    if (commit) return commit;
    if (ref && ABBREVIATED_COMMIT.test(ref)) return ref.toLowerCase();
    throw refNotFound(repository, ref, refs);
  }

  /** All charts of one commit share a checkout, if they have the same credentials. */
  #withCheckout<T>(
    repository: Repository,
    revision: string,
    work: (root: Root, commit: string) => Promise<T>,
  ): Promise<T> {
    const { cache, signal } = this.context;
    const id = hashOf(repository.key, revision);
    const fetch = (): Promise<string> =>
      this.#turns.memo(repository.address.url.host)(() =>
        this.#withRemote(repository, async (remote, directory) => {
          const { name } = repository;
          const { commit, path, bytes } = await checkOut({ remote, revision, directory, name, signal });
          await cache.add(id, path, bytes);
          return commit;
        }),
      );
    return cache.hold(id, async () => {
      const commit = await this.#checkouts.get(id, new Freshness(cache.find(id) ? 0 : Number.POSITIVE_INFINITY), fetch);
      const tree = cache.find(id);
      if (!tree) throw unavailable(repository.name, 'its checkout vanished from --cache-dir');
      return work({ path: await realpath(tree), name: 'the git repository', isCheckout: true }, commit);
    });
  }
}
