import { Failure } from '../api/failure.js';
import { type Json, stringAt, tryJson } from '../api/json.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { type KubeObject, pathOf, SERVICE_ACCOUNTS } from '../kube/objects.js';
import { userNameOf } from '../kube/self.js';
import type { Account } from './types.js';

/** The least that Kubernetes grants. Each token is exchanged at once. */
const TOKEN_SECONDS = 600;

/** `client` asks for the account's tokens. */
export function accountOf({ metadata }: KubeObject, client: KubeClient): Account {
  const { namespace = '', name, uid, annotations = {} } = metadata;
  const path = `${pathOf(SERVICE_ACCOUNTS, namespace, name)}/token`;
  return {
    namespace,
    name,
    uid,
    annotations,
    async tokenFor(audience) {
      const spec = { audiences: [audience], expirationSeconds: TOKEN_SECONDS };
      const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'TokenRequest', spec };
      try {
        return stringAt(await client.request('POST', path, { body }), 'status', 'token') ?? '';
      } catch (error) {
        if (!hasCode(error, 403)) throw error;
        throw new Error(`${error.message}; grant it that right`);
      }
    },
  };
}

/** The ServiceAccount that a client's credentials belong to, if they are not a person's. */
export async function ownAccountName(client: KubeClient): Promise<{ namespace: string; name: string } | undefined> {
  const user = await userNameOf(client);
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
  return namespace && name ? { namespace, name } : undefined;
}

export function missingAnnotation({ namespace, name }: Account, annotation: string): Failure {
  return new Failure(
    'ReferenceNotFound',
    `Waiting for the annotation ${annotation} on ServiceAccount ${namespace}/${name}`,
  );
}

/** What a JSON web token says. Its signature is not checked. */
export function claimsOf(token: string): Json | undefined {
  return tryJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
}
