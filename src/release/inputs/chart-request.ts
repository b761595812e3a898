import { Failure } from '../../api/failure.js';
import { stringAt } from '../../api/json.js';
import { HELM_REPOSITORIES, type HelmRelease } from '../../api/release.js';
import type { RepositorySpec } from '../../api/repository.js';
import type { ChartSpec, CloudProvider } from '../../api/spec.js';
import { PROVIDERS } from '../../cloud/providers.js';
import { CONFIG_MAPS, SECRETS, secretData } from '../../kube/objects.js';
import type { ChartLocation, ChartRequest, RegistryLogin, SecretData } from '../../source/types.js';
import { tryUrl } from '../../source/urls.js';
import type { Identity, ReadReference } from './references.js';

export interface RequestContext {
  read: ReadReference;
  home: Identity;
  /** Reads a HelmRepository that another namespace shares, whose credentials the release's account may not see. */
  operator: Identity;
  multiTenant: boolean;
  loginTo(provider: CloudProvider): Promise<RegistryLogin>;
}

/** How a source is reached, as a HelmRepository or the release itself says. */
type SourceAccess = Pick<ChartRequest, 'location' | 'credentials' | 'plainHTTP' | 'passCredentials'> & {
  provider: CloudProvider | undefined;
};

const HAS_SCHEME = /^[a-z][a-z0-9+.-]*:\/\//i;

/** `stable/mariadb` and `oci://host/path/chart` as a repository and a name. An archive's URL has no repository. */
function longForm({ repository, name = '' }: ChartSpec): { repository: string | undefined; name: string } {
  if (repository || (HAS_SCHEME.test(name) && !name.startsWith('oci://'))) return { repository, name };
  const slash = HAS_SCHEME.test(name) ? name.lastIndexOf('/') : name.indexOf('/');
  return { repository: name.slice(0, slash), name: name.slice(slash + 1) };
}

/** Whether the chart comes through a HelmRepository. */
export function namesRepository(chart: ChartSpec): boolean {
  const repository = chart.name && longForm(chart).repository;
  return Boolean(repository && !HAS_SCHEME.test(repository));
}

async function readSecret(
  read: ReadReference,
  as: Identity,
  namespace: string,
  ref: { name: string },
): Promise<SecretData> {
  const secret = await read(as, SECRETS, namespace, ref.name);
  if (!secret) throw new Failure('ReferenceNotFound', `Waiting for Secret ${namespace}/${ref.name}`);
  return secretData(secret);
}

async function throughRepository(
  release: HelmRelease,
  location: Extract<ChartLocation, { kind: 'repository' }>,
  context: RequestContext,
): Promise<SourceAccess> {
  const name = location.url;
  if (!/^[a-z0-9][a-z0-9.-]*$/.test(name)) {
    throw new Failure(
      'InvalidSpec',
      "chart.repository must be a HelmRepository's name, or a URL that starts with https://, http:// or oci://",
    );
  }
  const own = release.metadata.namespace;
  const namespace = release.spec.chart.repositoryNamespace ?? own;
  const found = await context.read(context.operator, HELM_REPOSITORIES, namespace, name);
  if (!found)
    throw new Failure(
      'RepositoryNotFound',
      `Waiting for HelmRepository ${namespace}/${name}; create it, or give a URL as the repository`,
    );
  const { url, secretRef, provider, plainHTTP, passCredentials, allowedNamespaces = [] } = found.spec as RepositorySpec;
  if (namespace !== own && !allowedNamespaces.some((allowed) => allowed === '*' || allowed === own)) {
    throw new Failure(
      'NotAllowed',
      `HelmRepository ${namespace}/${name} does not list ${own} in spec.allowedNamespaces`,
    );
  }
  const reader = namespace === own ? context.home : context.operator;
  return {
    location: { ...location, url },
    provider: provider ?? release.spec.chart.provider,
    plainHTTP,
    passCredentials,
    credentials: secretRef && (await readSecret(context.read, reader, namespace, secretRef)),
  };
}

async function directLocation(
  { metadata, spec: { chart } }: HelmRelease,
  { read, home, multiTenant }: RequestContext,
): Promise<ChartLocation> {
  if (chart.git) return { kind: 'git', ...chart.git, path: chart.path };
  if (chart.path) {
    if (multiTenant)
      throw new Failure('NotAllowed', 'chart.path is off in multi-tenant mode; use a repository, git or configMapRef');
    return { kind: 'local', path: chart.path };
  }
  if (chart.configMapRef) {
    const { name, key = 'chart.tgz' } = chart.configMapRef;
    const origin = `key ${key} of ConfigMap ${metadata.namespace}/${name}`;
    const encoded = stringAt(await read(home, CONFIG_MAPS, metadata.namespace, name), 'binaryData', key);
    if (!encoded) throw new Failure('ReferenceNotFound', `Waiting for a chart archive in binaryData, in ${origin}`);
    return { kind: 'inline', archive: Buffer.from(encoded, 'base64'), origin };
  }
  const { repository, name } = longForm(chart);
  return repository
    ? { kind: 'repository', url: repository, name, version: chart.version }
    : { kind: 'archive', url: name };
}

async function sourceAccess(
  release: HelmRelease,
  location: ChartLocation,
  context: RequestContext,
): Promise<SourceAccess> {
  if (location.kind === 'repository' && !HAS_SCHEME.test(location.url))
    return throughRepository(release, location, context);
  const { secretRef, provider, plainHTTP, passCredentials } = release.spec.chart;
  const credentials =
    secretRef && (await readSecret(context.read, context.home, release.metadata.namespace, secretRef));
  return { location, credentials, provider, plainHTTP, passCredentials };
}

/** The identity is the release's also through a shared HelmRepository, which any tenant could make. */
async function cloudLoginFor(
  { provider, location, plainHTTP }: SourceAccess,
  context: RequestContext,
): Promise<RegistryLogin | undefined> {
  if (!provider) return undefined;
  const login = await context.loginTo(provider);
  // A directory's dependencies may be in the cloud's registries.
  if (location.kind === 'git' || location.kind === 'local') return login;
  const url = location.kind === 'repository' && !plainHTTP ? tryUrl(location.url) : undefined;
  const origin = url?.protocol === 'oci:' ? tryUrl(`https://${url.host}`) : undefined;
  if (origin && login.serves(origin)) return login;
  throw new Failure(
    'InvalidSpec',
    `provider ${provider} logs in only to oci://${PROVIDERS[provider].registryExample}, and never with plainHTTP; for this source, use secretRef`,
  );
}

/** `spec.chart` with all that it refers to filled in. Throws a `Failure` for what is missing or not allowed. */
export async function chartRequestOf(release: HelmRelease, context: RequestContext): Promise<ChartRequest> {
  const { namespace } = release.metadata;
  const { digest, verify } = release.spec.chart;
  const location = await directLocation(release, context);
  const keys = verify?.secretRef && (await readSecret(context.read, context.home, namespace, verify.secretRef));
  const access = await sourceAccess(release, location, context);
  return {
    ...access,
    cloudLogin: await cloudLoginFor(access, context),
    skipSchemaValidation: release.spec.skipSchemaValidation,
    digest,
    verify: verify && { provider: verify.provider, keys: keys ?? {}, identities: verify.identities },
  };
}
