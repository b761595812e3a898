import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { isIPv6 } from 'node:net';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's main entry loads every generated API class, which costs 75 MiB.
import { type Cluster, newClusters, newUsers, type User } from '@kubernetes/client-node/dist/config_types.js';
import { dig, isObject, type JsonObject, objectsAt, stringAt } from '../api/json.js';
import { decodeText } from '../api/text.js';
import { parseYamlDocuments, YamlError } from '../yaml/yaml.js';
import type { Connection, Credentials, Freshness } from './connection.js';
import { ConnectionError } from './errors.js';
import { execPlugin, type PluginOptions } from './exec-plugin.js';

const ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';
const CREDENTIALS_LIFETIME_MS = 60_000;
/** Keys that make a client run a program or read a file. */
const UNSAFE_KEYS = {
  user: ['exec', 'auth-provider', 'tokenFile', 'token-file', 'client-certificate', 'client-key'],
  cluster: ['certificate-authority'],
};
const TEXT_KEYS = {
  user: ['token', 'tokenFile', 'as', 'client-certificate', 'client-certificate-data', 'client-key', 'client-key-data'],
  cluster: ['server', 'proxy-url', 'tls-server-name', 'certificate-authority', 'certificate-authority-data'],
};

export class KubeconfigError extends Error {}

interface ConfigFile {
  content: JsonObject;
  directory: string;
}

interface Entry {
  body: JsonObject;
  directory: string;
}

function parse(text: string, origin: string): JsonObject {
  try {
    return parseYamlDocuments(text).find(isObject) ?? {};
  } catch (error) {
    if (!(error instanceof YamlError)) throw error;
    throw new KubeconfigError(`${origin} is not valid YAML (line ${error.line})`, { cause: error });
  }
}

/** As in kubectl, the first file that has the name wins. */
function findEntry(files: ConfigFile[], type: 'context' | 'cluster' | 'user', name: unknown): Entry | undefined {
  for (const { content, directory } of files) {
    const body = objectsAt(content, `${type}s`).find((entry) => entry.name === name)?.[type];
    if (isObject(body)) return { body, directory };
  }
  return undefined;
}

function select(files: ConfigFile[], wanted?: string): { context: Entry; cluster: Entry; user: Entry } {
  const name = wanted ?? files.map((file) => stringAt(file.content, 'current-context')).find(Boolean);
  const context = findEntry(files, 'context', name);
  if (!context) throw new KubeconfigError(`the kubeconfig has no ${name ? `context "${name}"` : 'current context'}`);
  const cluster = findEntry(files, 'cluster', context.body.cluster);
  if (!cluster?.body.server)
    throw new KubeconfigError(`context "${name}" of the kubeconfig names no cluster with a server URL`);
  const entries = {
    context,
    cluster,
    user: findEntry(files, 'user', context.body.user) ?? { body: {}, directory: '' },
  };
  for (const type of ['user', 'cluster'] as const) {
    const key = TEXT_KEYS[type].find((name) => typeof (entries[type].body[name] ?? '') !== 'string');
    if (key) throw new KubeconfigError(`"${key}" in the kubeconfig must be a string`);
  }
  return entries;
}

/** In the one spelling that is checked here and dialled by helm, whose URL parser is another. */
function canonical(address: string, key: 'server' | 'proxy-url'): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new KubeconfigError(`"${key}" in the kubeconfig must be an https:// or http:// URL`);
  return key === 'server' ? url.origin + url.pathname.replace(/\/$/, '') : url.href;
}

/** Shares one read among concurrent callers. A failed read is not kept. */
function cached(read: (refused: boolean) => Promise<Credentials>): Connection['credentials'] {
  let last: { credentials: Credentials; at: number } | undefined;
  let reading: Promise<Credentials> | undefined;
  return async (freshness: Freshness) => {
    if (!reading && last && freshness === 'recent' && Date.now() - last.at < CREDENTIALS_LIFETIME_MS)
      return last.credentials;
    last = undefined;
    reading ??= read(freshness === 'renewed')
      .then((credentials) => {
        last = { credentials, at: Date.now() };
        return credentials;
      })
      .finally(() => {
        reading = undefined;
      });
    return reading;
  };
}

/** With no token a request is anonymous, and its 403 would pass for a lack of rights. */
async function readToken(path: string): Promise<string> {
  const token = decodeText(await readFile(path)).trim();
  if (!token) throw new ConnectionError(`the token file ${path} is empty`);
  return token;
}

async function pem(data: string | undefined, file: string | undefined, directory: string): Promise<string | undefined> {
  if (data) return decodeText(Buffer.from(data, 'base64'));
  return file ? decodeText(await readFile(resolve(directory, file))) : undefined;
}

function providerCredentials(user: User): () => Promise<Credentials> {
  if (user.authProvider.name !== 'oidc')
    throw new KubeconfigError(`the auth-provider "${user.authProvider.name}" is not supported; use its exec plugin`);
  return async () => {
    const { OpenIDConnectAuth } = await import('@kubernetes/client-node/dist/oidc_auth.js');
    const options: RequestOptions = { headers: {} };
    await new OpenIDConnectAuth().applyAuthentication(user, options);
    return { token: stringAt(options.headers, 'Authorization')?.replace(/^Bearer /, '') };
  };
}

function connect(files: ConfigFile[], options: KubeconfigOptions): Connection {
  const entries = select(files, options.context);
  const [cluster] = newClusters([{ name: 'cluster', cluster: entries.cluster.body }]) as [Cluster];
  const [user] = newUsers([{ name: 'user', user: entries.user.body }]) as [User];
  const { body, directory } = entries.user;
  const provider = user.authProvider ? providerCredentials(user) : undefined;
  const plugin = isObject(body.exec)
    ? execPlugin(body.exec, { cluster: entries.cluster.body, directory }, options)
    : provider;
  const groups = body['as-groups'];
  const tokenFile = stringAt(body, 'tokenFile');
  return {
    server: canonical(cluster.server, 'server'),
    tlsServerName: cluster.tlsServerName,
    insecure: cluster.skipTLSVerify,
    proxyUrl: cluster.proxyUrl ? canonical(cluster.proxyUrl, 'proxy-url') : undefined,
    namespace: stringAt(entries.context.body, 'namespace'),
    impersonate: user.impersonateUser
      ? { user: user.impersonateUser, groups: Array.isArray(groups) ? groups.map(String) : undefined }
      : undefined,
    credentials: cached(async (refused) => {
      const issued = await plugin?.(refused);
      const fileToken = tokenFile ? await readToken(resolve(directory, tokenFile)) : undefined;
      return {
        ca: await pem(cluster.caData, cluster.caFile, entries.cluster.directory),
        cert: issued?.cert ?? (await pem(user.certData, user.certFile, directory)),
        key: issued?.key ?? (await pem(user.keyData, user.keyFile, directory)),
        token: issued?.token ?? fileToken ?? user.token,
      };
    }),
  };
}

async function inCluster(host: string, port: string): Promise<Connection> {
  const read = (name: string): Promise<string> => readFile(join(ACCOUNT_DIRECTORY, name), 'utf8');
  return {
    server: `https://${isIPv6(host) ? `[${host}]` : host}:${port}`,
    namespace: (await read('namespace')).trim(),
    credentials: cached(async () => ({
      ca: await read('ca.crt'),
      token: await readToken(join(ACCOUNT_DIRECTORY, 'token')),
    })),
  };
}

export interface KubeconfigOptions extends PluginOptions {
  kubeconfig?: string | undefined;
  context?: string | undefined;
}

/** Finds the cluster as kubectl does: the given file, `KUBECONFIG`, `~/.kube/config`, then the pod's account. */
export async function loadConnection(options: KubeconfigOptions): Promise<Connection> {
  const { kubeconfig, env } = options;
  if (kubeconfig && !existsSync(kubeconfig)) throw new KubeconfigError(`the kubeconfig ${kubeconfig} does not exist`);
  const defaults = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? '/', '.kube', 'config')];
  const paths = kubeconfig ? [kubeconfig] : defaults.filter((path) => existsSync(path));
  if (paths.length === 0) {
    if (env.KUBERNETES_SERVICE_HOST)
      return inCluster(env.KUBERNETES_SERVICE_HOST, env.KUBERNETES_SERVICE_PORT ?? '443');
    throw new KubeconfigError('no kubeconfig found; pass --kubeconfig or set KUBECONFIG');
  }
  const files = await Promise.all(
    paths.map(async (path) => ({ content: parse(decodeText(await readFile(path)), path), directory: dirname(path) })),
  );
  return connect(files, options);
}

/** A connection from a kubeconfig that someone else wrote. It may run no program and read no file. */
export function untrustedConnection(text: string): Connection {
  const files = [{ content: parse(text, 'the kubeconfig'), directory: '' }];
  const entries = select(files);
  for (const type of ['user', 'cluster'] as const) {
    const key = UNSAFE_KEYS[type].find((name) => dig(entries[type].body, name));
    if (key) throw new KubeconfigError(`the kubeconfig uses "${key}"; give a token or certificate data inline instead`);
  }
  return connect(files, { env: {} });
}
