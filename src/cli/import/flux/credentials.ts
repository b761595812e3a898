import type { KubeClient } from '../../../kube/client.js';
import { pathOf, SECRETS, secretData } from '../../../kube/objects.js';
import type { SecretData } from '../../../source/types.js';
import type { Logins } from '../secrets/logins.js';

export interface SecretsContext {
  client: KubeClient;
  logins: Logins;
}

/** Secrets of Flux's, in one namespace. */
interface Given {
  namespace: string;
  names: (string | undefined)[];
  /** What was in the source's URL. */
  login?: SecretData;
}

/**
 * Windvane reads one Secret for a source, in the namespace of what refers to it. This names Flux's if that will do, and
 * otherwise one called `name` that has the keys of them all.
 */
export async function oneSecret(
  { client, logins }: SecretsContext,
  given: Given,
  wanted: { namespace: string; name: string },
): Promise<{ name: string } | undefined> {
  const names = [...new Set(given.names.filter((name) => name !== undefined))];
  const [first] = names;
  const hasLogin = Object.keys(given.login ?? {}).length > 0;
  if (first && names.length === 1 && !hasLogin && given.namespace === wanted.namespace) return { name: first };
  const parts = names.map(async (name) => {
    const secret = await client.get(pathOf(SECRETS, given.namespace, name));
    if (!secret) throw new Error(`its source's Secret ${given.namespace}/${name} does not exist`);
    return secretData(secret);
  });
  const data = Object.assign({}, given.login, ...(await Promise.all(parts))) as SecretData;
  return logins.keep(
    wanted.namespace,
    wanted.name,
    data,
    names.map((name) => `Secret ${given.namespace}/${name}`).join(' and '),
  );
}
