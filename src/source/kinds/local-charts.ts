import { copyFile, readFile, stat } from 'node:fs/promises';
import { join, relative, resolve } from 'node:path';
import { Failure } from '../../api/failure.js';
import type { ChartBuilder } from '../chart/builder.js';
import { isInside, listDirectory, locate, type Root, realPathOf, stampOf } from '../chart/directory.js';
import { quoted } from '../chart/files.js';
import { readNearby } from '../chart/nearby.js';
import {
  type Build,
  type Fetched,
  type FetchOptions,
  fetchedAs,
  type LocationOf,
  type SourceContext,
} from '../context.js';
import { sha256, sha256OfFile } from '../hashes.js';
import { checkArchiveSize } from '../limits.js';
import { cosignNeedsRegistry, notVerified } from '../verify/failures.js';
import { verifyProvenance } from '../verify/pgp.js';

async function hasSameFiles(root: Root, { directories }: Build, directory: string): Promise<boolean> {
  if (directories[0]?.path !== directory) return false;
  for (const { path, stamp } of directories) {
    // Whatever is wrong with a directory now, the next build reports it.
    const listing = stamp && (await listDirectory(root, path).catch(() => undefined));
    if (!listing || listing.stamp !== stamp) return false;
  }
  return true;
}

/** Charts that need no download: directories and archives under the chart root, and archives from the cluster. */
export class LocalCharts {
  constructor(
    private readonly context: SourceContext,
    private readonly builder: ChartBuilder,
  ) {}

  async inline({ archive, origin }: LocationOf<'inline'>, options: FetchOptions): Promise<Fetched> {
    const { request, freshness, previous } = options;
    if (request.verify)
      throw notVerified(origin, 'an archive kept in the cluster has no signature; pin it with chart.digest');
    if (previous && this.context.store.serves(previous.stored, freshness)) return previous;
    checkArchiveSize(archive.length, origin);
    return fetchedAs(await this.context.store.addArchive(archive, origin, freshness.asker), origin, sha256(archive));
  }

  async fetch({ path }: LocationOf<'local'>, options: FetchOptions): Promise<Fetched> {
    const { request, freshness, previous } = options;
    const origin = `the path ${quoted(path)}`;
    const { root, found } = await this.#find(path, origin);
    const info = await stat(found);
    if (info.isFile()) {
      checkArchiveSize(info.size, origin);
      const stamp = stampOf([info]);
      if (stamp && stamp === previous?.stamp && this.context.store.serves(previous.stored, freshness)) return previous;
      return { ...(await this.#archive(root, found, origin, options)), stamp };
    }
    if (!info.isDirectory()) throw new Failure('InvalidChart', `${origin} is neither a directory nor an archive`);
    if (request.verify)
      throw notVerified(origin, 'a directory has no signature; name a signed archive, or remove chart.verify');

    const isUnchanged = previous?.build && (await hasSameFiles(root, previous.build, found));
    if (isUnchanged && (await this.builder.serves(previous, freshness))) return previous;
    return this.builder.build({ ...options, root, directory: found, origin });
  }

  async readNearby(location: LocationOf<'local'>, path: string): Promise<Buffer | undefined> {
    const { root, found } = await this.#find(location.path, `the path ${quoted(location.path)}`);
    return readNearby(root, found, path);
  }

  async #find(path: string, origin: string): Promise<{ root: Root; found: string }> {
    const { chartRoot } = this.context.options;
    if (chartRoot === undefined) {
      throw new Failure(
        'NotAllowed',
        `${origin} is local, and local charts are off; give windvane the flag --chart-root`,
      );
    }
    if (path.includes('\0')) throw new Failure('InvalidSpec', `${origin} holds a NUL character`);
    const given = resolve(chartRoot);
    const root = { path: (await realPathOf(given)) ?? given, name: `--chart-root (${given})` };
    const wanted = resolve(given, path);
    const found = await locate(
      root,
      isInside(given, wanted) ? join(root.path, relative(given, wanted)) : wanted,
      origin,
    );
    if (found === undefined) throw new Failure('ChartNotFound', `${origin} does not exist under ${root.name}`);
    return { root, found };
  }

  /** Works on a copy, so that what is hashed, verified and stored is the same even if the file is being replaced. */
  #archive(
    root: Root,
    path: string,
    origin: string,
    { request: { verify }, freshness }: FetchOptions,
  ): Promise<Fetched> {
    return this.context.cache.scratch(async (directory) => {
      const archivePath = join(directory, 'chart.tgz');
      await copyFile(path, archivePath);
      if (verify?.provider === 'Cosign') throw cosignNeedsRegistry(origin);
      if (verify) {
        const beside = await locate(root, `${path}.prov`, `the provenance file of ${origin}`);
        const provenance = beside === undefined ? undefined : await readFile(beside);
        await verifyProvenance(this.context, { archivePath, provenance, origin }, verify.keys);
      }
      const digest = await sha256OfFile(archivePath);
      return fetchedAs(await this.context.store.addArchive(archivePath, origin, freshness.asker), origin, digest);
    });
  }
}
