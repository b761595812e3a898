import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { isIPv6 } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { dig, objectsAt } from '../api/json.js';
import { decodeText } from '../api/text.js';
import { systemAuthorities } from './authorities.js';
import type { Connection, Credentials, Freshness, Impersonation } from './connection.js';
import type { PluginOptions } from './exec-plugin.js';
import { credentialsReader, readToken } from './kubeconfig-credentials.js';
import { type ConfigFile, KubeconfigError, parseKubeconfig, type Selection, selectContext } from './kubeconfig-file.js';
import { parseProxyUrl, proxyToCluster, type Variables } from './proxy.js';

export { KubeconfigError };

const ACCOUNT_DIRECTORY = '/var/run/secrets/kubernetes.io/serviceaccount';
const CREDENTIALS_LIFETIME_MS = 60_000;
/** Keys that make a client run a program or read a file. */
const UNSAFE_KEYS = {
  user: ['exec', 'auth-provider', 'tokenFile', 'token-file', 'client-certificate', 'client-key'],
  cluster: ['certificate-authority'],
};

/**
 * In the one spelling that is checked here and dialled by helm, whose URL parser is another. To kubectl, a server
 * without a scheme speaks plain HTTP.
 */
function canonicalServer(written: string): string {
  const address = /^[\w.[\]:-]+\/?$/.test(written) ? `http://${written}` : written;
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new KubeconfigError('"server" in the kubeconfig must be an https:// or http:// URL');
  return url.origin + url.pathname.replace(/\/+/g, '/').replace(/\/$/, '');
}

function canonicalProxy(written: string): string {
  const url = parseProxyUrl(written);
  if (!url) throw new KubeconfigError('"proxy-url" in the kubeconfig must be an https://, http:// or socks5:// URL');
  return url.href;
}

function impersonationOf({ body }: Selection['user']): Impersonation | undefined {
  const { as: user, 'as-uid': uid, 'as-groups': groups, 'as-user-extra': extra } = body;
  const details = {
    ...(uid && { uid }),
    ...(groups.length > 0 && { groups }),
    ...(Object.keys(extra).length > 0 && { extra }),
  };
  if (user) return { user, ...details };
  if (Object.keys(details).length === 0) return undefined;
  throw new KubeconfigError('the kubeconfig has "as-groups", "as-uid" or "as-user-extra" without "as"');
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

function connect(selection: Selection, options: PluginOptions): Connection {
  const cluster = selection.cluster.body;
  const server = canonicalServer(cluster.server);
  const hasAuthority = cluster['certificate-authority'] || cluster['certificate-authority-data'];
  if (hasAuthority && cluster['insecure-skip-tls-verify'] && server.startsWith('https:'))
    throw new KubeconfigError(
      'the cluster in the kubeconfig has both an authority and "insecure-skip-tls-verify"; remove one',
    );
  return {
    server,
    tlsServerName: cluster['tls-server-name'] || undefined,
    insecure: cluster['insecure-skip-tls-verify'],
    proxyUrl: cluster['proxy-url'] ? canonicalProxy(cluster['proxy-url']) : undefined,
    namespace: selection.context.body.namespace || undefined,
    impersonate: impersonationOf(selection.user),
    // As in client-go, no credentials travel in the clear.
    credentials: cached(server.startsWith('https:') ? credentialsReader(selection, options) : async () => ({})),
  };
}

function authoritiesOf(env: Variables): () => string[] {
  let all: string[] | undefined;
  return () => (all ??= systemAuthorities(env));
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

async function readConfigFile(path: string): Promise<ConfigFile> {
  const bytes = await readFile(path).catch((cause: NodeJS.ErrnoException) => {
    throw new KubeconfigError(`the kubeconfig ${path} cannot be read (${cause.code})`, { cause });
  });
  return { content: parseKubeconfig(decodeText(bytes), path), directory: dirname(path) };
}

/** Finds the cluster as kubectl does: the given file, `KUBECONFIG`, `~/.kube/config`, then the pod's account. */
export async function loadConnection(options: KubeconfigOptions): Promise<Connection> {
  const { kubeconfig, context, env } = options;
  if (kubeconfig && !existsSync(kubeconfig)) throw new KubeconfigError(`the kubeconfig ${kubeconfig} does not exist`);
  const defaults = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(env.HOME ?? '/', '.kube', 'config')];
  const paths = kubeconfig ? [kubeconfig] : defaults.filter((path) => existsSync(path));
  const files = await Promise.all(paths.map(readConfigFile));
  const podServer = env.KUBERNETES_SERVICE_HOST;
  if (podServer && !kubeconfig && files.every(({ content }) => objectsAt(content, 'clusters').length === 0))
    return {
      ...(await inCluster(podServer, env.KUBERNETES_SERVICE_PORT ?? '443')),
      systemAuthorities: authoritiesOf(env),
    };
  if (files.length === 0) throw new KubeconfigError('no kubeconfig found; pass --kubeconfig or set KUBECONFIG');
  const connection = connect(selectContext(files, context), options);
  // In the operator's pod the proxy variables are there for chart sources, and such a proxy rarely leads to a cluster.
  const heedsVariables = Boolean(options.attend) || !podServer;
  return {
    ...connection,
    proxyUrl:
      connection.proxyUrl ?? (heedsVariables ? proxyToCluster(new URL(connection.server), env)?.href : undefined),
    systemAuthorities: authoritiesOf(env),
    attended: Boolean(options.attend),
  };
}

/**
 * A connection from a kubeconfig that someone else wrote. It may run no program and read no file, and its only proxy is
 * its own `proxy-url`.
 */
export function untrustedConnection(text: string): Connection {
  const selection = selectContext([{ content: parseKubeconfig(text, 'the kubeconfig'), directory: '' }]);
  for (const type of ['user', 'cluster'] as const) {
    const key = UNSAFE_KEYS[type].find((name) => dig(selection[type].written, name));
    if (key) throw new KubeconfigError(`the kubeconfig uses "${key}"; give a token or certificate data inline instead`);
  }
  return connect(selection, { env: {} });
}
