import { stat } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { Failure } from '../../api/failure.js';
import { type Build, type Fetched, type FetchOptions, fetchedAs, type LocationOf } from '../context.js';
import { accessFor, withoutIdentity } from '../http/credentials.js';
import { LIMITS } from '../limits.js';
import type { Freshness } from '../lookup-cache.js';
import type { ChartRequest, SecretData } from '../types.js';
import { originOf, tryUrl } from '../urls.js';
import { unpackArchive } from './archive.js';
import { type ChartContent, loadContent } from './content.js';
import { isInside, listDirectory, locate, type Root, readListing, realPathOf } from './directory.js';
import { asInvalidChart, type Budget, ChartError, quoted } from './files.js';
import type { Dependency } from './metadata.js';
import { remoteOf } from './remote-dependency.js';
import type { ChartStore } from './store.js';
import { type Choice, fits, withSubcharts } from './subcharts.js';
import { refuseUnfetched } from './unfetched.js';

/** How a directory gets the dependencies that it names by repository. */
export interface RemoteCharts {
  resolve(request: ChartRequest, freshness: Freshness): Promise<Fetched>;
  withArchive<T>(request: ChartRequest, fetched: Fetched, work: (path: string) => Promise<T>): Promise<T>;
}

interface BuildOptions extends FetchOptions {
  root: Root;
  directory: string;
  /** What messages call the chart. */
  origin: string;
  /** Where the request's credentials belong, if anywhere. */
  home?: URL | undefined;
}

const FILE_SCHEME = 'file://';

/** The dependencies that are at hand on disk, by their location. */
type Archives = ReadonlyMap<string, { path: string; fetched: Fetched }>;

/** `missing` are the dependencies that were not at hand, by their location. */
type Progress = BuildOptions & Build & { budget: Budget; archives: Archives; missing: Map<string, ChartRequest> };

/** The chart decides where its dependencies are, so the request's credentials follow only to their own origin. */
function credentialsFor(repository: URL, { request, home }: BuildOptions): SecretData {
  const secret = home ? accessFor(home, request).secret : (request.credentials ?? {});
  const origin = originOf(repository).replace(/^oci:/, request.plainHTTP ? 'http:' : 'https:');
  const isDowngrade = home?.protocol === 'https:' && origin.startsWith('http:');
  return (home && origin === originOf(home)) || (request.passCredentials && !isDowngrade)
    ? secret
    : withoutIdentity(secret);
}

/** Makes charts from directories, local or checked out, with their declared dependencies. Nothing is written there. */
export class ChartBuilder {
  constructor(
    private readonly store: ChartStore,
    private readonly remote: RemoteCharts,
  ) {}

  /** Memory is not held while dependencies are fetched, so a chart that lacks some is loaded again once they are at hand. */
  async build(options: BuildOptions, archives: Archives = new Map()): Promise<Fetched> {
    const { directory, origin, freshness } = options;
    const missing = new Map<string, ChartRequest>();
    const built = await this.store.unpacking(freshness.asker, async (budget) => {
      const build: Build = { directories: [], remotes: [] };
      const progress = { ...options, ...build, budget, archives, missing };
      const content = await asInvalidChart(origin, async () =>
        this.#withDependencies(await this.#read(directory, [], progress), [directory], progress),
      );
      return missing.size === 0 && { ...fetchedAs(await this.store.add(content, origin), origin), build };
    });
    return built || this.#buildWith([...missing], options, archives);
  }

  async #buildWith(
    [next, ...rest]: [string, ChartRequest][],
    options: BuildOptions,
    archives: Archives,
  ): Promise<Fetched> {
    if (!next) return this.build(options, archives);
    const [key, request] = next;
    const fetched = await asDependency(request, () => this.remote.resolve(request, options.freshness));
    return this.remote.withArchive(request, fetched, (path) =>
      this.#buildWith(rest, options, new Map([...archives, [key, { path, fetched }]])),
    );
  }

  /** Whether a chart whose directories have not changed can serve again. */
  async serves({ stored, build }: Fetched, freshness: Freshness): Promise<boolean> {
    if (!build || !this.store.serves(stored, freshness)) return false;
    for (const { request, id } of build.remotes) {
      const fetched = await asDependency(request, () => this.remote.resolve(request, freshness));
      if (fetched.stored.id !== id) return false;
    }
    return true;
  }

  /** A directory's chart as it lies there. */
  async #read(directory: string, above: string[], progress: Progress): Promise<ChartContent> {
    if (above.includes(directory)) throw new ChartError('its file:// dependencies lead in a circle');
    if (above.length > LIMITS.subchartDepth)
      throw new ChartError(`subcharts nest more than ${LIMITS.subchartDepth} deep`);
    const listing = await listDirectory(progress.root, directory);
    progress.directories.push({ path: directory, stamp: listing.stamp });
    const files = await readListing(listing, progress.budget);
    if (progress.root.isCheckout) refuseUnfetched(files, listing.emptyDirectories);
    return loadContent(files, progress.budget, above.length);
  }

  /** `chain` ends with the chart's own directory. */
  async #withDependencies(content: ChartContent, chain: string[], progress: Progress): Promise<ChartContent> {
    const choices: Choice[] = [];
    for (const dependency of content.metadata.dependencies ?? []) {
      const subchart = await this.#subchart(dependency, content, chain, progress);
      if (subchart) choices.push({ dependency, subchart });
    }
    return withSubcharts(content, choices, progress.budget);
  }

  async #subchart(
    dependency: Dependency,
    parent: ChartContent,
    chain: string[],
    progress: Progress,
  ): Promise<ChartContent | undefined> {
    const { name, repository = '' } = dependency;
    const present = parent.subcharts.filter(({ metadata }) => metadata.name === name);
    const copy = present.find((subchart) => fits(subchart, dependency));
    if (repository.startsWith(FILE_SCHEME)) return this.#fromDirectory(dependency, copy ?? present[0], chain, progress);
    // Helm installs and packages a copy that is in place, whatever the lock file says.
    if (copy) return copy;

    // Only a URL in Chart.yaml itself outweighs a copy that is out of range.
    const remote = present[0] && !tryUrl(repository)?.hostname ? undefined : remoteOf(dependency, parent.files);
    if (remote) return this.#fromRepository(remote.location, remote.url, progress);
    // Helm does not miss the dependencies of a chart that is in place.
    const isInPlace = chain.length > 1 && dirname(chain.at(-1) ?? '') === join(chain.at(-2) ?? '', 'charts');
    if (present[0] || isInPlace) return present[0];
    throw new ChartError(
      `the dependency ${quoted(name)} is not in charts/, and neither Chart.yaml nor a lock gives it an http(s)://, oci:// or file:// URL`,
    );
  }

  /**
   * The directory wins over a copy in charts/, which `helm dependency build` left there at some earlier time. Where the
   * directory no longer holds the chart that is asked for, the copy is used, as Helm uses it.
   */
  async #fromDirectory(
    dependency: Dependency,
    copy: ChartContent | undefined,
    chain: string[],
    progress: Progress,
  ): Promise<ChartContent> {
    const { name, version, repository = '' } = dependency;
    const subject = `the dependency ${quoted(name)}`;
    const path = resolve(chain.at(-1) ?? '', repository.slice(FILE_SCHEME.length));
    if (copy && !(await holdsChart(progress.root, path))) return copy;
    const directory = await locate(progress.root, path, subject);
    if (directory === undefined || !(await stat(directory)).isDirectory())
      throw new ChartError(`${subject} is missing: there is no directory at ${quoted(repository)}`);
    const naming = (error: unknown): never => {
      throw error instanceof ChartError ? new ChartError(`in ${subject}, ${error.message}`) : error;
    };
    const subchart = await this.#read(directory, chain, progress).catch(naming);
    if (fits(subchart, dependency))
      return this.#withDependencies(subchart, [...chain, directory], progress).catch(naming);
    if (copy) return copy;
    const found = subchart.metadata;
    const holds = `${quoted(repository)} holds ${quoted(found.name)} ${found.version}`;
    throw new ChartError(`${subject} wants ${version ?? 'a chart of that name'}, but ${holds}`);
  }

  async #fromRepository(
    location: LocationOf<'repository'>,
    url: URL,
    progress: Progress,
  ): Promise<ChartContent | undefined> {
    const { plainHTTP, cloudLogin } = progress.request;
    const request = { location, credentials: credentialsFor(url, progress), plainHTTP, cloudLogin };
    const key = JSON.stringify(location);
    const archive = progress.archives.get(key);
    if (!archive) return void progress.missing.set(key, request);
    const { id, name, version } = archive.fetched.stored;
    progress.remotes.push({ request, id, subchart: { name, version, range: location.version } });
    return loadContent(await unpackArchive(archive.path, progress.budget), progress.budget, 1);
  }
}

async function holdsChart(root: Root, path: string): Promise<boolean> {
  const directory = isInside(root.path, path) ? await realPathOf(path) : undefined;
  if (directory === undefined || !isInside(root.path, directory)) return false;
  return (await realPathOf(join(directory, 'Chart.yaml'))) !== undefined;
}

/** Says in a failure that it is about a dependency. A mistake in its declaration is the chart's, not the spec's. */
async function asDependency<T>({ location }: ChartRequest, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof Failure) || location.kind !== 'repository') throw error;
    const reason = error.reason === 'InvalidSpec' ? 'InvalidChart' : error.reason;
    const details = { cause: error, retryAfterMs: error.retryAfterMs };
    throw new Failure(reason, `the dependency ${quoted(location.name)}: ${error.message}`, details);
  }
}
