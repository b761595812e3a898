import { Failure, messageOf } from '../api/failure.js';
import type { CloudProvider } from '../api/spec.js';
import { ConnectionError } from '../kube/errors.js';
import { basicAuthorization } from '../source/http/credentials.js';
import type { RegistryLogin } from '../source/types.js';
import { PROVIDERS } from './providers.js';
import type { Tokens } from './tokens.js';
import type { ClusterEndpoint, Environment, Expiring, Principal } from './types.js';

export interface LoginParts {
  provider: CloudProvider;
  /** Equal only for one identity. */
  key: string;
  /** What messages call it. */
  who: string;
  principal: Principal;
  tokens: Tokens;
  env: Environment;
}

/** A cluster that is made again under its name is found within three quarters of this. */
const ENDPOINT_MS = 60 * 60_000;
/** Microsoft ends each error with these, and status would change with each attempt. */
const TRACE = /\s*(Trace|Correlation) ?ID:.*|Timestamp: [\d :Z-]+ - /gis;

/** One identity's way into a cloud's registries and clusters. A JSON copy of it has its `key` and no secret. */
export class CloudLogin implements RegistryLogin {
  readonly key: string;
  readonly #parts: LoginParts;

  constructor(parts: LoginParts) {
    this.key = parts.key;
    this.#parts = parts;
  }

  serves({ protocol, host }: URL): boolean {
    const { provider, env } = this.#parts;
    return protocol === 'https:' && PROVIDERS[provider].isRegistry(host, env);
  }

  async authorization({ hostname }: URL, isRefused: boolean): Promise<{ authorization: string; renewAt: number }> {
    const { principal, tokens } = this.#parts;
    try {
      const ask = (): ReturnType<Principal['registryPassword']> => principal.registryPassword(hostname);
      const { value, renewAt } = await tokens.get(`${this.key} registry ${hostname}`, ask, isRefused);
      return { authorization: basicAuthorization(value.username, value.password), renewAt };
    } catch (error) {
      throw new Failure('SourceUnavailable', this.#cannot(`log in to ${hostname}`, error));
    }
  }

  /** Throws a `ConnectionError`, since a cluster is as far out of reach without its cloud as when it is down. */
  clusterEndpoint(cluster: string): Promise<ClusterEndpoint> {
    return this.#forCluster(`look up ${cluster}`, async () => ({
      value: await this.#parts.principal.clusterEndpoint(cluster),
      expiresAt: Date.now() + ENDPOINT_MS,
    }));
  }

  /** Throws a `ConnectionError`. */
  clusterToken(cluster: string | undefined, isRefused: boolean): Promise<string> {
    const ask = (): Promise<Expiring<string>> => this.#parts.principal.clusterToken(cluster);
    return this.#forCluster(`get a token for ${cluster ?? 'the cluster'}`, ask, isRefused);
  }

  async #forCluster<T>(aim: string, ask: () => Promise<Expiring<T>>, isRefused = false): Promise<T> {
    try {
      return (await this.#parts.tokens.get(`${this.key} ${aim}`, ask, isRefused)).value;
    } catch (error) {
      throw new ConnectionError(this.#cannot(aim, error));
    }
  }

  #cannot(aim: string, error: unknown): string {
    const { provider, who } = this.#parts;
    return `cannot ${aim} with the ${provider} identity of ${who}: ${messageOf(error).replace(TRACE, '')}`;
  }
}
