import { Failure } from '../api/failure.js';
import { digestOf } from '../api/json.js';
import { HELM_RELEASES, type HelmRelease } from '../api/release.js';
import type { CloudProvider, ClusterProvider } from '../api/spec.js';
import type { Accounts, ClusterMarks } from '../api/status.js';
import { decodeText } from '../api/text.js';
import { cloudConnection, endpointOf, givenEndpoint } from '../cloud/connection.js';
import type { CloudLogin } from '../cloud/login.js';
import { Cluster, type ClusterOptions } from '../health/cluster.js';
import { type ClientOptions, KubeClient } from '../kube/client.js';
import type { Connection } from '../kube/connection.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { KubeconfigError, untrustedConnection } from '../kube/kubeconfig.js';
import { NAMESPACES, pathOf, SECRETS, SERVICE_ACCOUNTS, secretData } from '../kube/objects.js';
import type { Party } from '../shares/rota.js';
import { isBelow } from '../source/allowed-sources.js';
import { originOf } from '../source/urls.js';
import { CloudIdentities, type CloudOptions } from './cloud-identities.js';
import type { OperatorConfig } from './config.js';
import type { Identity, ReadReference } from './inputs/references.js';

export interface Identities {
  /** For references, in the managing cluster. */
  home: Identity;
  /** For the release itself. */
  target: Identity;
  /** The managing cluster's id, when the target is another cluster. */
  clusterId: string | undefined;
  /** The release's identity in a cloud. `server` is where its token would go, if the release says that. */
  loginTo(provider: CloudProvider, server?: string): Promise<CloudLogin>;
}

type Config = Pick<OperatorConfig, 'multiTenant' | 'defaultServiceAccount' | 'allowedClusters' | 'clusterId'> &
  CloudOptions;

function identity(cluster: Cluster, { namespace, name }: Party, account: string | undefined): Identity {
  const user = account && `system:serviceaccount:${namespace}:${account}`;
  const client = cluster.client.for({ namespace, name });
  return { cluster, user, client: user ? client.as(user) : client };
}

/** The managing cluster, and one shared connection for each kubeconfig or cloud login in use. */
export class Clusters {
  readonly local: Cluster;
  readonly #remotes = new Map<string, Cluster>();
  readonly #marks = new WeakMap<Cluster, ClusterMarks>();
  readonly #clouds: CloudIdentities;
  #id: string | undefined;

  constructor(
    client: KubeClient,
    private readonly config: Config,
    private readonly options: ClusterOptions & ClientOptions & { signal: AbortSignal },
  ) {
    this.local = new Cluster(client.until(options.signal), options);
    this.#clouds = new CloudIdentities(this.operator, config);
    this.#id = config.clusterId;
  }

  get watchCount(): number {
    return [this.local, ...this.#remotes.values()].reduce((sum, cluster) => sum + cluster.watches.size, 0);
  }

  /** The operator itself, in the managing cluster. */
  get operator(): Identity {
    return { cluster: this.local, user: undefined, client: this.local.client };
  }

  /** An account of the party's namespace in the managing cluster or, with none, the operator. */
  actingAs(party: Party, account: string | undefined): Identity {
    return identity(this.local, party, account);
  }

  /** Whether the release's own account may read another HelmRelease, and so depend on it. */
  async mayRead(reader: HelmRelease, { metadata }: HelmRelease): Promise<boolean> {
    const { user, client } = identity(this.local, reader.metadata, this.#homeAccount(reader));
    if (!user) return true;
    return client.get(pathOf(HELM_RELEASES, metadata.namespace, metadata.name)).then(
      () => true,
      (error: unknown) => ignoring(403)(error) ?? false,
    );
  }

  /** The accounts that a release acts as. Without one, it has the rights of the operator or of its kubeconfig. */
  accountsOf(release: HelmRelease): Accounts {
    const { kubeConfig, serviceAccountName } = release.spec;
    return { home: this.#homeAccount(release), remote: (kubeConfig?.secretRef && serviceAccountName) || undefined };
  }

  /** What a remote cluster is known by. It is asked once for each kubeconfig. */
  async marksOf(cluster: Cluster): Promise<ClusterMarks> {
    const known = this.#marks.get(cluster);
    if (known) return known;
    const { connection } = cluster.client;
    const { server, tlsServerName, proxyUrl } = connection;
    const { ca } = await connection.credentials('current');
    const system = await cluster.client.get(pathOf(NAMESPACES, undefined, 'kube-system')).catch(ignoring(403));
    const endpoint = digestOf([server, tlsServerName, proxyUrl, ca]);
    const marks = { server: new URL(server).origin, endpoint, id: system?.metadata.uid };
    this.#marks.set(cluster, marks);
    return marks;
  }

  /** The cloud identity of an account or, with none, the operator's. */
  loginsOf(namespace: string, account: string | undefined, read: ReadReference): Identities['loginTo'] {
    return (provider, server) => this.#clouds.loginTo({ provider, namespace, account, server }, read);
  }

  /** Where a release lives and as whom it acts. Throws a `Failure` for what is missing or not allowed. */
  identitiesOf(release: HelmRelease, read: ReadReference): Promise<Identities> {
    return this.#identities(release, read, release.spec.serviceAccountName);
  }

  /** For a user who may not be allowed to impersonate. The release's account only gives a cloud login, if they have none. */
  identitiesAsUser(release: HelmRelease, read: ReadReference): Promise<Identities> {
    const { serviceAccountName, ...spec } = release.spec;
    return this.#identities({ ...release, spec }, read, serviceAccountName);
  }

  async #identities(release: HelmRelease, read: ReadReference, named: string | undefined): Promise<Identities> {
    const { metadata, spec } = release;
    const { namespace } = metadata;
    const homeAccount = this.#homeAccount(release);
    const home = identity(this.local, metadata, homeAccount);
    // An uninstall goes on without the account: its bindings may outlive it.
    if (
      homeAccount &&
      !metadata.deletionTimestamp &&
      !(await read(this.operator, SERVICE_ACCOUNTS, namespace, homeAccount))
    ) {
      throw new Failure('ReferenceNotFound', `Waiting for ServiceAccount ${namespace}/${homeAccount}`);
    }
    const loginTo = this.loginsOf(namespace, named || homeAccount, read);
    const { secretRef, provider } = spec.kubeConfig ?? {};
    const remote = secretRef
      ? await this.#byKubeconfig(read, home, namespace, secretRef)
      : provider && (await this.#byCloud(provider, loginTo));
    if (!remote) return { home, target: home, clusterId: undefined, loginTo };
    const target = identity(remote, metadata, this.accountsOf(release).remote);
    return { home, target, clusterId: await this.#clusterId(), loginTo };
  }

  /** Closes the remote connections that no release uses any more. */
  async closeAllBut(inUse: ReadonlySet<Cluster | undefined>): Promise<void> {
    const unused = [...this.#remotes].filter(([, cluster]) => !inUse.has(cluster));
    for (const [key, cluster] of unused) {
      this.#remotes.delete(key);
      cluster.watches.stop();
    }
    await Promise.all(unused.map(([, cluster]) => cluster.client.close()));
  }

  async close(): Promise<void> {
    this.local.watches.stop();
    await Promise.all([this.closeAllBut(new Set()), this.#clouds.close()]);
  }

  /** Undefined means the operator's own rights, which multi-tenant mode never gives. */
  #homeAccount({ spec }: HelmRelease): string | undefined {
    const { defaultServiceAccount, multiTenant } = this.config;
    const named = spec.kubeConfig?.secretRef ? undefined : spec.serviceAccountName;
    return named || defaultServiceAccount || (multiTenant ? 'default' : undefined);
  }

  async #byKubeconfig(
    read: ReadReference,
    home: Identity,
    namespace: string,
    { name, key = 'value' }: { name: string; key?: string | undefined },
  ): Promise<Cluster> {
    const origin = `Secret ${namespace}/${name}`;
    const secret = await read(home, SECRETS, namespace, name);
    const bytes = secret && secretData(secret)[key];
    if (!bytes) throw new Failure('ReferenceNotFound', `Waiting for a kubeconfig in key ${key} of ${origin}`);
    const kubeconfig = decodeText(bytes);
    try {
      return this.#remote(kubeconfig, origin, () => untrustedConnection(kubeconfig));
    } catch (error) {
      throw error instanceof KubeconfigError ? new Failure('NotAllowed', `${origin}: ${error.message}`) : error;
    }
  }

  async #byCloud(provider: ClusterProvider, loginTo: Identities['loginTo']): Promise<Cluster> {
    const origin = 'kubeConfig.provider';
    const { server } = givenEndpoint(provider);
    if (server) this.#checkAllowed(server, origin);
    const login = await loginTo(provider.name, server);
    const endpoint = await endpointOf(provider, login);
    const connect = (): Connection => cloudConnection(endpoint, provider.cluster, login);
    return this.#remote([endpoint, provider.cluster, login.key], origin, connect);
  }

  /** Releases share a connection if all that it is `madeOf` is equal. */
  #remote(madeOf: unknown, origin: string, connect: () => Connection): Cluster {
    const key = digestOf(madeOf);
    const known = this.#remotes.get(key);
    if (known) return known;
    const connection = connect();
    for (const url of [connection.server, connection.proxyUrl ?? []].flat()) this.#checkAllowed(url, origin);
    const { systemAuthorities } = this.local.client.connection;
    const client = new KubeClient({ ...connection, systemAuthorities }, this.options).until(this.options.signal);
    const cluster = new Cluster(client, { ...this.options, namespaced: false });
    this.#remotes.set(key, cluster);
    return cluster;
  }

  #checkAllowed(address: string, origin: string): void {
    const { multiTenant, allowedClusters } = this.config;
    const url = new URL(address);
    if (
      (!multiTenant && allowedClusters.length === 0) ||
      allowedClusters.some((prefix) => isBelow(url, new URL(prefix)))
    )
      return;
    throw new Failure(
      'NotAllowed',
      `${origin}: ${originOf(url)} is not an allowed cluster; an administrator can add it with --allowed-cluster`,
    );
  }

  async #clusterId(): Promise<string> {
    try {
      this.#id ??=
        (await this.local.client.request('GET', pathOf(NAMESPACES, undefined, 'kube-system'))).metadata.uid ?? '';
      return this.#id;
    } catch (error) {
      if (!hasCode(error, 403)) throw error;
      throw new Failure(
        'NotAllowed',
        'the operator may not read the kube-system namespace, so remote clusters need its --cluster-id',
      );
    }
  }
}
