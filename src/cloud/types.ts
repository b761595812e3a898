import type { CloudHttp } from './http.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** A ServiceAccount, whose tokens a cloud takes in exchange for its own. */
export interface Account {
  namespace: string;
  name: string;
  uid: string | undefined;
  annotations: Readonly<Record<string, string | undefined>>;
  tokenFor(audience: string): Promise<string>;
}

export interface Expiring<T> {
  value: T;
  /** Epoch ms. */
  expiresAt: number;
}

export interface RegistryPassword {
  username: string;
  password: string;
}

export interface ClusterEndpoint {
  server: string;
  /** PEM. Without it, the system's authorities are trusted. */
  ca: string | undefined;
}

/** One identity in one cloud. Each call asks the cloud: `CloudLogin` keeps the answers. */
export interface Principal {
  /** `host` is one of the cloud's registries. */
  registryPassword(host: string): Promise<Expiring<RegistryPassword>>;
  /** `cluster` is the cloud's resource name, which has the form that `PROVIDERS` gives. */
  clusterEndpoint(cluster: string): Promise<ClusterEndpoint>;
  clusterToken(cluster: string | undefined): Promise<Expiring<string>>;
}

export interface CloudContext {
  env: Environment;
  /** All that an SDK sends goes through it. */
  http: CloudHttp;
}

/**
 * What the module of each cloud exports. It imports its SDK only when it is asked for a token, so that an operator that
 * uses no cloud spends no memory on one. It never uses the SDK's default credentials, which end at the node's metadata
 * service and so would give any release the node's identity.
 */
export interface Cloud {
  /** The login that this process's environment names, if any. */
  ownPrincipal(context: CloudContext): Promise<Principal | undefined>;
  /** Throws a `Failure` if the account lacks an annotation. */
  accountPrincipal(account: Account, context: CloudContext): Principal;
}
