import { Failure } from '../api/failure.js';
import { digestOf } from '../api/json.js';
import type { CloudProvider } from '../api/spec.js';
import type { NetworkOptions } from '../source/types.js';
import * as aws from './aws.js';
import * as azure from './azure.js';
import * as gcp from './gcp.js';
import { CloudHttp } from './http.js';
import { CloudLogin } from './login.js';
import { Tokens } from './tokens.js';
import type { Account, Cloud, CloudContext, Principal } from './types.js';

export interface WantedLogin {
  /** Whether the login of this process comes first, where it has one. Never for a tenant's release in the operator. */
  mayUseOwn: boolean;
  account(): Promise<Account | undefined>;
}

const CLOUDS: Record<CloudProvider, Cloud> = { AWS: aws, GCP: gcp, Azure: azure };

/** The annotations that say who an account is in a cloud. Others may change without a new login. */
const IDENTITY_ANNOTATION = /^(eks\.amazonaws\.com|iam\.gke\.io|gcp\.auth\.fluxcd\.io|azure\.workload\.identity)\//;

/** Logs in to AWS, Google Cloud and Azure by workload identity. */
export class Clouds {
  readonly #context: CloudContext;
  readonly #tokens = new Tokens();

  constructor(options: NetworkOptions) {
    this.#context = { env: options.env, http: new CloudHttp(options) };
  }

  /** Asks the cloud nothing yet. Throws a `Failure` if there is no identity to log in with. */
  async loginTo(provider: CloudProvider, wanted: WantedLogin): Promise<CloudLogin> {
    const cloud = CLOUDS[provider];
    const login = (principal: Principal, who: string, identity?: unknown): CloudLogin => {
      const key = digestOf([provider, who, identity]);
      return new CloudLogin({ provider, key, who, principal, tokens: this.#tokens, env: this.#context.env });
    };
    const own = wanted.mayUseOwn && (await cloud.ownPrincipal(this.#context));
    if (own) return login(own, 'this process');

    const account = await wanted.account();
    if (!account) {
      const advice = 'set serviceAccountName to an account that has a cloud identity, or give this process a login';
      throw new Failure('NotAllowed', `there is no ${provider} identity to log in with; ${advice}`);
    }
    const { namespace, name, uid, annotations } = account;
    const identity = [uid, Object.entries(annotations).filter(([key]) => IDENTITY_ANNOTATION.test(key))];
    return login(cloud.accountPrincipal(account, this.#context), `ServiceAccount ${namespace}/${name}`, identity);
  }

  close(): Promise<void> {
    return this.#context.http.close();
  }
}
