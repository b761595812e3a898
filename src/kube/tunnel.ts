import { once } from 'node:events';
import { request as httpRequest, type IncomingMessage, STATUS_CODES } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { connect, isIP, type Socket } from 'node:net';
import { unescape as decoded } from 'node:querystring';
import type { SecureContext } from 'node:tls';
import { buildConnector } from 'undici';
import { bareHost } from './proxy.js';
import { unlessAborted } from './timing.js';

export interface ProxyServer {
  url: URL;
  /** For a proxy that speaks TLS. */
  secureContext?: SecureContext | undefined;
  rejectUnauthorized?: boolean;
}

/** The proxy was reached, and opened no tunnel. */
export class TunnelRefused extends Error {
  constructor(
    message: string,
    /** Whether it refused the login rather than the destination. */
    readonly wantsLogin: boolean,
  ) {
    super(message);
  }
}

const SOCKS_PORT = 1080;

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === 'https:' ? 443 : 80));
}

async function byConnect({ url, ...tls }: ProxyServer, target: URL, signal: AbortSignal): Promise<Socket> {
  const path = `${target.hostname}:${portOf(target)}`;
  const login = url.username && Buffer.from(`${decoded(url.username)}:${decoded(url.password)}`).toString('base64');
  const options = {
    method: 'CONNECT',
    path,
    headers: { host: path, ...(login && { 'proxy-authorization': `Basic ${login}` }) },
    agent: false,
    servername: isIP(bareHost(url)) ? '' : url.hostname,
    ...tls,
  };
  const request = (url.protocol === 'https:' ? httpsRequest : httpRequest)(url.origin, options).end();
  try {
    const [{ statusCode = 0 }, socket] = (await once(request, 'connect', { signal })) as [IncomingMessage, Socket];
    if (statusCode === 200) return socket;
    socket.destroy();
    throw new TunnelRefused(
      `the proxy answered ${statusCode} ${STATUS_CODES[statusCode] ?? ''}`.trim(),
      statusCode === 407,
    );
  } catch (error) {
    request.on('error', () => {}).destroy();
    throw error;
  }
}

async function bySocks({ url }: ProxyServer, target: URL, signal: AbortSignal): Promise<Socket> {
  const { SocksClient } = await import('socks');
  const address = { host: bareHost(url), port: Number(url.port || SOCKS_PORT) };
  const socket = connect(address).on('error', () => {});
  try {
    await once(socket, 'connect', { signal });
    const handshake = SocksClient.createConnection({
      command: 'connect',
      proxy: { ...address, type: 5, userId: decoded(url.username), password: decoded(url.password) },
      destination: { host: bareHost(target), port: portOf(target) },
      existing_socket: socket,
    }).catch(({ message }: Error) => {
      // The library's error also holds the password, so only its message is kept.
      throw new TunnelRefused(`the proxy opened no tunnel (${message})`, /authentication/i.test(message));
    });
    await unlessAborted(handshake, signal);
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  }
}

/** A connection to the host and port of `target`, through an HTTP or SOCKS5 proxy. A name is the proxy's to look up. */
export function tunnel(proxy: ProxyServer, target: URL, signal: AbortSignal): Promise<Socket> {
  return (proxy.url.protocol === 'socks5:' ? bySocks : byConnect)(proxy, target, signal);
}

/** Lets undici send its requests over the connections that `open` makes to an origin. */
export function connectorOver(
  open: (origin: URL) => Promise<Socket>,
  tls: buildConnector.BuildOptions,
): buildConnector.connector {
  const startTls = buildConnector(tls);
  return (options, done) => {
    open(new URL(`${options.protocol}//${options.host}`))
      .then((socket) => {
        if (options.protocol === 'https:') startTls({ ...options, httpSocket: socket }, done);
        else done(null, socket.setNoDelay());
      })
      .catch((error: Error) => done(error, null));
  };
}
