import { once } from 'node:events';
import type { IncomingHttpHeaders, IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request as send } from 'node:https';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { type Connection, toKubeconfig } from '../../../src/kube/connection.js';
import { type Authority, createAuthority } from './certificates.js';

export interface ApiRequest {
  method: string;
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  body: string;
  isWatch: boolean;
  /** Neither a read, nor a dry run, nor a question about the sender's rights. */
  isWrite: boolean;
  /** False for the operator's own requests, true for those of its helm child processes. */
  isFromHelm: boolean;
  /** The API server's answer, once it has given one. */
  code?: number;
}

/**
 * What the proxy does in place of passing a request on. A number is answered as that status, and the server is not asked.
 * `drop` closes the connection and `hold` leaves it silent: `-request` before the server hears of it, `-reply` after.
 */
export type ApiFault = number | 'drop-request' | 'drop-reply' | 'hold-request' | 'hold-reply';

export interface ApiProxy {
  /** For `scene.start({ connection })`. It has the credentials of the connection that the proxy stands before. */
  connection: Connection;
  /** Every request so far, in order of arrival. */
  requests: ApiRequest[];
  /** Sent with a 429. */
  retryAfterSeconds: number;
  /** Asked about each request. It may take its time, which delays that request. */
  intercept(request: ApiRequest): ApiFault | undefined | Promise<ApiFault | undefined>;
  /** The text of a kubeconfig that leads through the proxy. */
  kubeconfig(): Promise<string>;
  /** Breaks every open connection, watches included. */
  disconnect(): void;
  close(): Promise<void>;
}

let authority: Promise<Authority> | undefined;

async function describe(incoming: IncomingMessage): Promise<{ request: ApiRequest; bytes: Buffer }> {
  const { method, headers } = incoming;
  const { pathname: path, searchParams: query } = new URL(incoming.url, 'https://127.0.0.1');
  const bytes = await buffer(incoming);
  const request = {
    method,
    path,
    query,
    headers,
    body: bytes.toString(),
    isWatch: query.has('watch'),
    isWrite: method !== 'GET' && !query.has('dryRun') && !path.endsWith('/selfsubjectaccessreviews'),
    isFromHelm: /^helm/i.test(headers['user-agent'] ?? ''),
  };
  return { request, bytes };
}

function refuse(response: ServerResponse, code: number, retryAfterSeconds: number) {
  const reason = { 403: 'Forbidden', 410: 'Expired', 429: 'TooManyRequests' }[code] ?? 'InternalError';
  const status = { kind: 'Status', apiVersion: 'v1', status: 'Failure', code, reason, message: `injected ${code}` };
  response.writeHead(code, {
    'content-type': 'application/json',
    ...(code === 429 && { 'retry-after': retryAfterSeconds }),
  });
  response.end(JSON.stringify(status));
}

/** A loopback proxy before an API server that takes tokens. It speaks TLS, since client-go sends a token over nothing else. */
export async function startApiProxy(upstream: Connection): Promise<ApiProxy> {
  authority ??= createAuthority('API proxy CA');
  const { ca, server: identity } = await authority;
  const agent = new Agent({ keepAlive: true, ca: (await upstream.credentials('recent')).ca });

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { request, bytes } = await describe(incoming);
    proxy.requests.push(request);
    const fault = await proxy.intercept(request);
    if (typeof fault === 'number') return refuse(response, fault, proxy.retryAfterSeconds);
    if (fault === 'drop-request') return void response.destroy();
    if (fault === 'hold-request') return;
    const { host: _, ...headers } = request.headers;
    const outgoing = send(upstream.server + incoming.url, { method: request.method, headers, agent }, (reply) => {
      request.code = reply.statusCode;
      reply.on('error', () => response.destroy());
      if (fault === 'drop-reply') response.destroy();
      if (fault) return void reply.resume();
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.pipe(response);
    });
    outgoing.on('error', () => response.destroy()).end(bytes);
    // A write that has been sent reaches the server whatever becomes of its sender.
    if (request.isWatch) response.on('close', () => outgoing.destroy());
  }

  const server = createServer({ ...identity, keepAliveTimeout: 0, noDelay: true }, (incoming, response) => {
    serve(incoming, response).catch(() => response.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy: ApiProxy = {
    connection: {
      ...upstream,
      server: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
      credentials: async (freshness) => ({ ...(await upstream.credentials(freshness)), ca: ca.toString() }),
    },
    requests: [],
    retryAfterSeconds: 1,
    intercept: () => undefined,
    kubeconfig: () => toKubeconfig(proxy.connection),
    disconnect: () => server.closeAllConnections(),
    async close() {
      server.close();
      server.closeAllConnections();
      agent.destroy();
    },
  };
  return proxy;
}

/** A proxy before a scene's cluster, which closes with the scene. */
export async function proxyFor(scene): Promise<ApiProxy> {
  const proxy = await startApiProxy(scene.server.connection);
  scene.onClose(() => proxy.close());
  return proxy;
}
