import { satisfies } from '../../helm/versions.js';
import type { LocationOf } from '../context.js';
import { tryUrl } from '../urls.js';
import { ChartError, type ChartFiles, quoted } from './files.js';
import { type Dependency, readLock } from './metadata.js';

/** A name from `helm repo add`. Helm writes the URL that it stood for into the lock file. */
const REPOSITORY_NAME = /^(@|alias:)/;

function remoteUrl(repository = ''): URL | undefined {
  const url = tryUrl(repository);
  return url?.hostname && /^(https?|oci):$/.test(url.protocol) ? url : undefined;
}

/** The lock file's entry if there is a lock, else the dependency as it is declared. */
function locked(dependency: Dependency, files: ChartFiles): Dependency {
  const lock = readLock(files);
  if (!lock) return dependency;
  const bare = (repository = ''): string => repository.replace(/\/$/, '');
  const isNamed = REPOSITORY_NAME.test(dependency.repository ?? '');
  const entries = lock.dependencies.filter(
    ({ name, repository, version = '' }) =>
      name === dependency.name &&
      (isNamed || bare(repository) === bare(dependency.repository)) &&
      (version === dependency.version || satisfies(version, dependency.version)),
  );
  const [entry] = entries;
  if (!entry)
    throw new ChartError(`${lock.file} is out of date for ${quoted(dependency.name)}; run "helm dependency update"`);
  const isCertain = isNamed && entries.every(({ repository }) => bare(repository) === bare(entry.repository));
  return { ...entry, repository: isCertain ? entry.repository : dependency.repository };
}

/** Where to fetch a dependency of the chart with these files. Undefined if no URL is known for it. */
export function remoteOf(
  dependency: Dependency,
  files: ChartFiles,
): { location: LocationOf<'repository'>; url: URL } | undefined {
  if (!remoteUrl(dependency.repository) && !REPOSITORY_NAME.test(dependency.repository ?? '')) return undefined;
  const { name, version, repository = '' } = locked(dependency, files);
  const url = remoteUrl(repository);
  return url && { location: { kind: 'repository', url: repository, name, version }, url };
}
