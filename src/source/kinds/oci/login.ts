import { Failure } from '../../../api/failure.js';
import { dig, isObject, stringAt, tryJson } from '../../../api/json.js';
import { decodeText } from '../../../api/text.js';
import { isBelow } from '../../allowed-sources.js';
import { authorizationOf, basicAuthorization } from '../../http/credentials.js';
import type { SecretData } from '../../types.js';
import { tryUrl } from '../../urls.js';

/** What a Secret offers a registry. */
export interface Login {
  /** For the registry itself or its token service: `Basic …`, or `Bearer …` for the registry alone. */
  authorization?: string | undefined;
  /** An OAuth refresh token, as `az acr login` stores. */
  identityToken?: string | undefined;
}

const DOCKER_HUB = /^((index|registry-1)\.)?docker\.io$/;

/** The host that serves a registry's API. */
export function apiHost(host: string): string {
  return DOCKER_HUB.test(host) ? 'registry-1.docker.io' : host;
}

/** A key of `auths` is a host, perhaps with a scheme, an API version or a path of repositories. */
function scopeOf(key: string): URL | undefined {
  const url = tryUrl(`https://${key.replace(/^\w+:\/\//, '').replace(/\/v[12]\/?$/, '')}`);
  if (url) url.host = apiHost(url.host);
  return url;
}

function fromDockerConfig(config: Buffer, reference: URL): Login | undefined {
  const auths = dig(tryJson(decodeText(config)), 'auths');
  if (!isObject(auths)) {
    throw new Failure(
      'SourceUnavailable',
      `.dockerconfigjson in the chart's Secret is not JSON with a mapping "auths"`,
    );
  }
  const wanted = scopeOf(reference.host + reference.pathname);
  const [best] = Object.entries(auths)
    .flatMap(([key, entry]) => {
      const scope = scopeOf(key);
      return scope && wanted && isBelow(wanted, scope) ? [{ entry, length: scope.pathname.length }] : [];
    })
    .sort((a, b) => b.length - a.length);
  if (!best) return undefined;
  const [auth, username, password, identityToken, token] = [
    'auth',
    'username',
    'password',
    'identitytoken',
    'registrytoken',
  ].map((key) => stringAt(best.entry, key) || undefined);
  if (token) return { authorization: `Bearer ${token}` };
  if (auth) return { authorization: `Basic ${auth.replace(/\s/g, '')}`, identityToken };
  return { authorization: password && basicAuthorization(username, password), identityToken };
}

/** `isOwn` says that the Secret was made for this registry. If not, only a login that names its host counts. */
export function loginFor(reference: URL, secret: SecretData, isOwn: boolean): Login {
  const config = secret['.dockerconfigjson'];
  return (
    (config && fromDockerConfig(config, reference)) ?? { authorization: isOwn ? authorizationOf(secret) : undefined }
  );
}
