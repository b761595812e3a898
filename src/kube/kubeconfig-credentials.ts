import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { resolve } from 'node:path';
import { stringAt } from '../api/json.js';
import { decodeText } from '../api/text.js';
import type { Credentials } from './connection.js';
import { ConnectionError } from './errors.js';
import { execPlugin, type PluginOptions } from './exec-plugin.js';
import { type Entry, KubeconfigError, type Selection } from './kubeconfig-file.js';

type User = Entry<'user'>['body'];

/** With no token a request is anonymous, and its 403 would pass for a lack of rights. */
export async function readToken(path: string): Promise<string> {
  const token = decodeText(await readFile(path)).trim();
  if (!token) throw new ConnectionError(`the token file ${path} is empty`);
  return token;
}

/** A reader of the PEM text in `KEY-data`, or else in the file that `KEY` names. */
function pemOf<Key extends string>(
  { body, directory }: { body: Record<NoInfer<Key> | `${NoInfer<Key>}-data`, string>; directory: string },
  key: Key,
): (() => Promise<string>) | undefined {
  const data = body[`${key}-data`];
  if (!data) return body[key] ? async () => decodeText(await readFile(resolve(directory, body[key]))) : undefined;
  const pem = decodeText(Buffer.from(data, 'base64'));
  if (pem.includes('-----BEGIN ')) return async () => pem;
  throw new KubeconfigError(
    `"${key}-data" in the kubeconfig must be PEM text in base64, as "kubectl config view --raw" prints it`,
  );
}

function providerCredentials(authProvider: NonNullable<User['auth-provider']>): () => Promise<Credentials> {
  if (authProvider.name !== 'oidc')
    throw new KubeconfigError(`the auth-provider "${authProvider.name}" is not supported; use its exec plugin`);
  return async () => {
    // The package's main entry loads every generated API class, which costs 75 MiB.
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    const options: RequestOptions = { headers: {} };
    await new OpenIDConnectAuth().applyAuthentication({ name: 'user', authProvider }, options);
    return { token: stringAt(options.headers, 'Authorization')?.replace(/^Bearer /, '') };
  };
}

/** The file's token wins, and the inline one stands in while the file can't be read. */
async function tokenOf({ body, directory }: Entry<'user'>): Promise<string | undefined> {
  const inline = body.token.trim() || undefined;
  if (!body.tokenFile) return inline;
  return readToken(resolve(directory, body.tokenFile)).catch((error: unknown) => inline ?? Promise.reject(error));
}

/** Reads a context's credentials with client-go's order of precedence. `refused` follows a 401. */
export function credentialsReader(
  { cluster, user }: Selection,
  options: PluginOptions,
): (refused: boolean) => Promise<Credentials> {
  const { token, tokenFile, username, password, exec, 'auth-provider': provider } = user.body;
  const ca = pemOf(cluster, 'certificate-authority');
  const cert = pemOf(user, 'client-certificate');
  const key = cert && pemOf(user, 'client-key');
  if (cert && !key) throw new KubeconfigError('the kubeconfig has a client certificate without its key');
  const hasHeader = Boolean(token || tokenFile || username);
  const plugin = exec && !hasHeader && !cert ? execPlugin(exec, { cluster, ca }, user.directory, options) : undefined;
  const issue = plugin ?? (provider && !hasHeader ? providerCredentials(provider) : undefined);
  return async (refused) => ({
    ca: await ca?.(),
    cert: await cert?.(),
    key: await key?.(),
    token: await tokenOf(user),
    ...(username && !token && !tokenFile && { basic: { username, password } }),
    ...(await issue?.(refused)),
  });
}
