export interface Credentials {
  /** PEM. */
  ca?: string | undefined;
  cert?: string | undefined;
  key?: string | undefined;
  token?: string | undefined;
  /** In place of a token, for a gateway in front of the API server. */
  basic?: { username: string; password: string } | undefined;
}

export interface Impersonation {
  user: string;
  uid?: string | undefined;
  groups?: string[] | undefined;
  extra?: Record<string, string[]> | undefined;
}

/** `recent` may be a minute old, `current` reads files again, and `renewed` also follows the server's refusal. */
export type Freshness = 'recent' | 'current' | 'renewed';

/** How to reach one cluster. */
export interface Connection {
  server: string;
  tlsServerName?: string | undefined;
  insecure?: boolean | undefined;
  proxyUrl?: string | undefined;
  impersonate?: Impersonation | undefined;
  /** The context's namespace, or the pod's own. */
  namespace?: string | undefined;
  /** In PEM, for a server whose credentials name no authority, and for a proxy. Node's own are the default. */
  systemAuthorities?: (() => string[]) | undefined;
  /** Whether `credentials` may wait for a person. That time then counts against no request. */
  attended?: boolean | undefined;
  credentials(freshness: Freshness): Promise<Credentials>;
}

/** A self-contained kubeconfig for a child process, which so runs no credential plugin and reads no other file. */
export async function toKubeconfig(connection: Connection, impersonate?: Impersonation): Promise<string> {
  // The child cannot ask again when it is refused.
  const { ca, cert, key, token, basic } = await connection.credentials('current');
  const encode = (pem: string | undefined): string | undefined => pem && Buffer.from(pem).toString('base64');
  const as = impersonate ?? connection.impersonate;
  const cluster = {
    server: connection.server,
    'certificate-authority-data': connection.insecure
      ? undefined
      : encode(ca || connection.systemAuthorities?.().join('\n')),
    'insecure-skip-tls-verify': connection.insecure,
    'tls-server-name': connection.tlsServerName,
    'proxy-url': connection.proxyUrl,
  };
  const user = {
    token,
    ...basic,
    'client-certificate-data': encode(cert),
    'client-key-data': encode(key),
    as: as?.user,
    'as-uid': as?.uid,
    'as-groups': as?.groups,
    'as-user-extra': as?.extra,
  };
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': 'default',
    clusters: [{ name: 'default', cluster }],
    users: [{ name: 'default', user }],
    contexts: [{ name: 'default', context: { cluster: 'default', user: 'default' } }],
  });
}

/** The headers that say who asks. Their values go out as UTF-8, as Go sends them. */
export function identityHeaders(
  { token, basic }: Credentials,
  as: Impersonation | undefined,
): Record<string, string | string[] | undefined> {
  const utf8 = (text: string): string => Buffer.from(text).toString('latin1');
  const escaped = (name: string): string =>
    utf8(name).replace(/[^\w!#$&'*+.^`|~-]/g, (byte) => `%${byte.charCodeAt(0).toString(16).padStart(2, '0')}`);
  const extra = Object.entries(as?.extra ?? {});
  const login = basic && `Basic ${Buffer.from(`${basic.username}:${basic.password}`).toString('base64')}`;
  return {
    authorization: token ? `Bearer ${token}` : login,
    'impersonate-user': as && utf8(as.user),
    'impersonate-uid': as?.uid && utf8(as.uid),
    'impersonate-group': as?.groups?.map(utf8),
    ...Object.fromEntries(extra.map(([name, values]) => [`impersonate-extra-${escaped(name)}`, values.map(utf8)])),
  };
}
