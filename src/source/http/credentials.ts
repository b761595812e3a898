import { decodeText } from '../../api/text.js';
import { hashOf, secretKey } from '../hashes.js';
import type { ChartRequest, RegistryLogin, SecretData } from '../types.js';
import { decoded, originOf } from '../urls.js';

/** A source's Secret, and who may see it. */
export interface Access {
  secret: SecretData;
  /** Credentials and the client certificate go to this origin alone, unless `passCredentials`. */
  origin: string;
  passCredentials: boolean;
  cloudLogin?: RegistryLogin | undefined;
  /** Equal only for equal credentials. Whatever was fetched with them is remembered under this key. */
  key: string;
}

/** The names that Flux's older Secrets have for these keys. */
const OLDER_KEYS: Record<string, string> = { 'ca.crt': 'caFile', 'tls.crt': 'certFile', 'tls.key': 'keyFile' };

/** A user and password in the URL count as those of the Secret, if that has none. */
export function accessFor(
  url: URL,
  { credentials, cloudLogin, passCredentials = false }: ChartRequest,
  origin = originOf(url),
): Access {
  const inUrl =
    (url.username || url.password) && !['password', 'token', 'bearerToken'].some((key) => credentials?.[key]);
  const secret = inUrl
    ? { username: Buffer.from(decoded(url.username)), ...credentials, password: Buffer.from(decoded(url.password)) }
    : (credentials ?? {});
  const key = hashOf(origin, passCredentials, secretKey(secret), cloudLogin?.key);
  return { secret, origin, passCredentials, cloudLogin, key };
}

/** Whether the source's credentials may go to a URL. Those given for HTTPS never travel in the clear. */
export function mayIdentify(access: Access, url: URL): boolean {
  if (url.origin === access.origin) return true;
  return access.passCredentials && (url.protocol === 'https:' || !access.origin.startsWith('https:'));
}

/** The name under which a Secret has this key: the older one, if only that has content. */
export function keyIn(secret: SecretData, key: string): string {
  const older = OLDER_KEYS[key];
  return older && !secret[key]?.length && secret[older]?.length ? older : key;
}

/** Without the line break that `echo` and editors leave at the end. */
export function secretText(secret: SecretData, key: string): string | undefined {
  const data = secret[keyIn(secret, key)];
  return (data && decodeText(data).replace(/\r?\n$/, '')) || undefined;
}

export function basicAuthorization(username = '', password = ''): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** The Authorization header that a Secret stands for. */
export function authorizationOf(secret: SecretData): string | undefined {
  const [username, password, token] = ['username', 'password', 'token'].map((key) => secretText(secret, key));
  if (token && !username) return `Bearer ${token}`;
  // Beside an SSH key, a password without a user is that key's passphrase.
  if (username || (password && !secret.identity)) return basicAuthorization(username, password ?? token);
  const bearerToken = secretText(secret, 'bearerToken');
  return bearerToken && `Bearer ${bearerToken}`;
}

/** Of a Secret, what may go to a host that it was not made for: trust, and logins that name their own host. */
export function withoutIdentity(secret: SecretData): SecretData {
  const kept = [keyIn(secret, 'ca.crt'), '.dockerconfigjson'];
  return Object.fromEntries(Object.entries(secret).filter(([key]) => kept.includes(key)));
}
