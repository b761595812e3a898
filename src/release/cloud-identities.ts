import { Failure } from '../api/failure.js';
import type { CloudProvider } from '../api/spec.js';
import { accountOf, ownAccountName } from '../cloud/accounts.js';
import { Clouds } from '../cloud/clouds.js';
import type { CloudLogin } from '../cloud/login.js';
import type { Account } from '../cloud/types.js';
import { SERVICE_ACCOUNTS } from '../kube/objects.js';
import { isBelow } from '../source/allowed-sources.js';
import type { OperatorConfig } from './config.js';
import type { Identity, ReadReference } from './inputs/references.js';

export interface CloudOptions extends Pick<OperatorConfig, 'env' | 'sourceTimeoutMs'> {
  /**
   * For a command that a person runs: their own login serves every release, as their kubeconfig does. It goes to a server
   * that a release names only if that is among `allowedClusters`, since the release's author could use it as them.
   */
  person?: { allowedClusters: readonly string[] };
}

export interface WantedIdentity {
  provider: CloudProvider;
  namespace: string;
  /** In the managing cluster. */
  account: string | undefined;
  /** Where the token would go, if the release says that and not the cloud. */
  server?: string | undefined;
}

type AccountName = { namespace: string; name: string };

/** Decides whose cloud identity a release gets. One that has an account never gets the operator's. */
export class CloudIdentities {
  readonly #clouds: Clouds;
  #own: { name: AccountName | undefined } | undefined;

  constructor(
    private readonly operator: Identity,
    private readonly options: CloudOptions,
  ) {
    this.#clouds = new Clouds({ env: options.env, timeoutMs: options.sourceTimeoutMs });
  }

  /** The account is followed through `read`, so a new annotation takes effect at once. */
  async loginTo({ provider, namespace, account, server }: WantedIdentity, read: ReadReference): Promise<CloudLogin> {
    const { person } = this.options;
    const isForeign =
      server && person && !person.allowedClusters.some((prefix) => isBelow(new URL(server), new URL(prefix)));
    if (isForeign && !account) {
      const advice = 'if you trust that server with it, list it in WINDVANE_ALLOWED_CLUSTER';
      throw new Failure(
        'NotAllowed',
        `your own ${provider} login is not sent to ${server}, which the release names; ${advice}`,
      );
    }
    return this.#clouds.loginTo(provider, {
      mayUseOwn: !account || Boolean(person && !isForeign),
      account: async () => {
        const wanted = account ? { namespace, name: account } : await this.#ownAccountName();
        return wanted && this.#read(wanted, read);
      },
    });
  }

  close(): Promise<void> {
    return this.#clouds.close();
  }

  async #ownAccountName(): Promise<AccountName | undefined> {
    this.#own ??= { name: await ownAccountName(this.operator.client) };
    return this.#own.name;
  }

  async #read({ namespace, name }: AccountName, read: ReadReference): Promise<Account> {
    const found = await read(this.operator, SERVICE_ACCOUNTS, namespace, name);
    if (!found) throw new Failure('ReferenceNotFound', `Waiting for ServiceAccount ${namespace}/${name}`);
    return accountOf({ ...found, metadata: { ...found.metadata, namespace } }, this.operator.client);
  }
}
