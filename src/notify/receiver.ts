import type { Notifier } from '../api/notifier.js';
import { certificatesIn } from '../kube/authorities.js';
import { type KubeObject, secretData } from '../kube/objects.js';
import { AllowedSources, type Reach } from '../source/allowed-sources.js';
import { basicAuthorization, secretText } from '../source/http/credentials.js';
import type { SecretData } from '../source/types.js';
import { decoded, tryUrl } from '../source/urls.js';

/** Where a Notifier sends. All but `version` is secret. */
export interface Receiver {
  url: URL;
  authorization: string | undefined;
  hmacKey: string | undefined;
  /** Only `ca.crt`. */
  trust: SecretData;
  /** Changes with the Notifier's spec and its Secret. */
  version: string;
}

/** Why nothing can be sent, as `Ready` says it. */
export interface Obstacle {
  reason: 'ReferenceNotFound' | 'InvalidSecret' | 'NotAllowed' | 'InternalError';
  message: string;
}

export const HOW_TO_ALLOW = 'an administrator can allow it with --allowed-notifier';

/** The operator's `--allowed-notifier` list. An empty one allows every receiver, or with tenants none. */
export class AllowedReceivers {
  readonly #list: AllowedSources | undefined;

  constructor(entries: readonly string[], multiTenant: boolean) {
    this.#list = multiTenant && entries.length === 0 ? undefined : new AllowedSources(entries);
  }

  /** Undefined if no address would do. */
  reachOf(url: URL): Reach | undefined {
    try {
      return this.#list?.reachOf(url);
    } catch {
      return undefined;
    }
  }
}

export function receiverOf(
  { metadata, spec }: Notifier,
  secret: KubeObject | undefined,
  allowed: AllowedReceivers,
): Receiver | Obstacle {
  const origin = `Secret ${metadata.namespace}/${spec.secretRef.name}`;
  if (!secret) return { reason: 'ReferenceNotFound', message: `Waiting for ${origin}` };
  const invalid = (fault: string): Obstacle => ({ reason: 'InvalidSecret', message: `${origin}: ${fault}` });
  const data = secretData(secret);
  const [address, token, authority] = ['url', 'token', 'ca.crt'].map((key) => secretText(data, key)?.trim());
  if (!address) return invalid("put the receiver's address in the key url");
  const url = tryUrl(address);
  if (!url || !/^https?:$/.test(url.protocol)) return invalid('url must start with https:// or http:// and a host');
  if (token && /[^ -~]/.test(token)) return invalid("token holds a character that a header can't");
  if (authority && certificatesIn(authority).length === 0) return invalid('ca.crt holds no certificate in PEM form');
  if (!allowed.reachOf(url))
    return { reason: 'NotAllowed', message: `The url in ${origin} is not an allowed receiver; ${HOW_TO_ALLOW}` };
  const login =
    url.username || url.password ? basicAuthorization(decoded(url.username), decoded(url.password)) : undefined;
  return {
    url,
    authorization: token ? `Bearer ${token}` : login,
    hmacKey: secretText(data, 'hmacKey'),
    trust: authority ? { 'ca.crt': Buffer.from(authority) } : {},
    version: `${metadata.generation}/${secret.metadata.resourceVersion}`,
  };
}
