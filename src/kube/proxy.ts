import { BlockList, isIP } from 'node:net';

export type Variables = Readonly<Record<string, string | undefined>>;

/** A proxy variable that can't be used. The message leaves out its value, which may hold a password. */
export class ProxyVariableError extends Error {}

/** A URL's host as sockets take it, without the brackets of an IPv6 address. */
export function bareHost({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$/g, '');
}

function inSubnet(host: string, network: string, bits = isIP(network) === 4 ? 32 : 128): boolean {
  const version = isIP(host);
  if (version === 0 || version !== isIP(network) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const subnet = new BlockList();
  subnet.addSubnet(network, bits, family);
  return subnet.check(host, family);
}

function exempts(entry: string, url: URL, dotCoversDomain: boolean): boolean {
  const host = bareHost(url);
  if (entry === '*' || inSubnet(host, entry)) return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inSubnet(host, network, Number(bits));
  const [, dot, name = '', port] = /^(\*?\.)?\[?(.+?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  if (port && port !== (url.port || (url.protocol === 'https:' ? '443' : '80'))) return false;
  return inSubnet(host, name) || host.endsWith(`.${name}`) || (host === name && (!dot || dotCoversDomain));
}

/** A proxy's URL, if it is of a kind that Go can use. To Go, `socks5h` is another name for `socks5`. */
export function parseProxyUrl(text: string): URL | undefined {
  const spelled = text.trim().replace(/^socks5h:/i, 'socks5:');
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  return url?.hostname && /^(https?|socks5):$/.test(url.protocol) ? url : undefined;
}

/**
 * The proxy for a URL, from HTTPS_PROXY, HTTP_PROXY and NO_PROXY. undici's own rule lacks the address ranges that
 * clusters put in NO_PROXY. With `dotCoversDomain`, `.example.com` there also exempts `example.com`, as in curl.
 */
export function proxyFromVariables(url: URL, env: Variables, { dotCoversDomain = false } = {}): URL | undefined {
  const variable = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const name = url.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY';
  const proxy = variable(name);
  const exemptions = variable('NO_PROXY')
    .toLowerCase()
    .split(/[,\s]+/)
    .filter(Boolean);
  if (!proxy || exemptions.some((entry) => exempts(entry, url, dotCoversDomain))) return undefined;
  const parsed = parseProxyUrl(proxy.includes('://') ? proxy : `http://${proxy}`);
  if (!parsed) throw new ProxyVariableError(`${name} is not a URL that starts with http://, https:// or socks5://`);
  return parsed;
}

/** The proxy that client-go takes from the environment. It takes none for loopback. */
export function proxyToCluster(server: URL, env: Variables): URL | undefined {
  const host = bareHost(server);
  const isLoopback = host === 'localhost' || host === '::1' || inSubnet(host, '127.0.0.0', 8);
  return isLoopback ? undefined : proxyFromVariables(server, env);
}
