import { once } from 'node:events';
import { createServer, request as forward, type IncomingHttpHeaders } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { buffer, text } from 'node:stream/consumers';
import { createAuthority } from '../certificates.js';

export interface Call {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Answer {
  status?: number;
  headers?: object;
  /** An object is sent as JSON. */
  body?: string | Buffer | object;
}

export type Service = (call: Call) => Answer | Promise<Answer>;

/** What a plain HTTP server on loopback says to the same call. */
export async function passTo(host: string, { method, url, headers, body }: Call) {
  const request = forward(`http://${host}${url.pathname}${url.search}`, { method, headers, agent: false }).end(body);
  const [response] = await once(request, 'response');
  const { 'content-length': _, 'transfer-encoding': __, ...kept } = response.headers;
  return { status: response.statusCode, headers: kept, body: await buffer(response) };
}

/**
 * A proxy that ends every tunnel itself and answers as the public hosts that `services` names. So a client can be tested
 * with the real names, and nothing leaves the machine.
 */
export async function startInternet(services: Record<string, Service>) {
  const { ca, server } = await createAuthority('Internet CA', { hosts: Object.keys(services) });
  const calls: Call[] = [];
  /** The host of every tunnel, served or not. */
  const dialled = new Set<string>();
  const sockets = new Set<Socket>();
  const tls = createTlsServer(server, async (request, response) => {
    const { method, headers } = request;
    const call = { method, headers, url: new URL(`https://${headers.host}${request.url}`), body: await text(request) };
    calls.push(call);
    const { status = 200, body = '', ...answer } = await services[call.url.hostname](call);
    const isJson = typeof body === 'object' && !Buffer.isBuffer(body);
    response.writeHead(status, { ...(isJson && { 'content-type': 'application/json' }), ...answer.headers });
    response.end(isJson ? JSON.stringify(body) : body);
  });
  const proxy = createServer((_, response) => response.writeHead(403).end());
  proxy.on('connect', (request, socket: Socket) => {
    dialled.add(new URL(`http://${request.url}`).hostname);
    sockets.add(socket.on('error', () => {}));
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    tls.emit('connection', socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return {
    proxy: `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`,
    ca,
    calls,
    dialled,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => proxy.close(resolve));
    },
  };
}
