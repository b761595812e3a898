import { once } from 'node:events';
import { createServer, request as forward, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { type AddressInfo, connect, createServer as createTcpServer, type Socket } from 'node:net';
import { type Authority, BEHIND_PROXY } from './certificates.js';
import { basicHeader, type Login } from './repository.js';

export interface HttpProxy {
  url: string;
  /** The `host:port` of every tunnel and request that it was asked for. */
  targets: string[];
  close(): Promise<void>;
}

/** The proxies refuse every other host, so nothing leaves the machine. */
const ADDRESSES = new Map([
  ['127.0.0.1', '127.0.0.1'],
  ['127.0.0.2', '127.0.0.2'],
  [BEHIND_PROXY, '127.0.0.1'],
]);

/** A proxy for CONNECT and plain requests. With an authority, it speaks TLS. */
export async function startProxy(auth?: Login, authority?: Authority): Promise<HttpProxy> {
  const targets: string[] = [];
  const sockets = new Set<Socket>();
  const refusal = (target: URL, authorization: string | undefined): number | undefined => {
    targets.push(target.host);
    if (auth && authorization !== basicHeader(auth)) return 407;
    return ADDRESSES.has(target.hostname) ? undefined : 403;
  };

  const pass: RequestListener = (request, response) => {
    const target = new URL(request.url ?? '');
    const { 'proxy-authorization': authorization, ...headers } = request.headers;
    const status = refusal(target, authorization);
    if (status) return void response.writeHead(status, { 'proxy-authenticate': 'Basic realm="proxy"' }).end();
    const onward = forward(
      target,
      { hostname: ADDRESSES.get(target.hostname), method: request.method, headers, agent: false },
      (answer) => {
        answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
      },
    );
    request.pipe(onward.on('error', () => response.destroy()));
  };
  const server = authority ? createTlsServer(authority.server, pass) : createServer(pass);
  server.on('connection', (socket) => sockets.add(socket.on('error', () => {})));
  server.on('connect', (request, socket: Socket) => {
    const target = new URL(`http://${request.url}`);
    const status = refusal(target, request.headers['proxy-authorization']);
    if (status)
      return void socket.end(
        `HTTP/1.1 ${status} No\r\nProxy-Authenticate: Basic realm="proxy"\r\nConnection: close\r\nContent-Length: 0\r\n\r\n`,
      );
    const onward = connect(Number(target.port), ADDRESSES.get(target.hostname), () => {
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.pipe(onward).pipe(socket);
    });
    sockets.add(onward.on('error', () => socket.destroy()));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: `${authority ? 'https' : 'http'}://${auth ? `${auth.username}:${auth.password}@` : ''}127.0.0.1:${(server.address() as AddressInfo).port}`,
    targets,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

/** A SOCKS5 proxy, after RFC 1928 and 1929. On loopback, each of a client's messages arrives in one piece. */
export async function startSocksProxy(auth?: Login): Promise<HttpProxy> {
  const targets: string[] = [];
  const sockets = new Set<Socket>();
  const counted = (text: string) => Buffer.concat([Buffer.of(Buffer.byteLength(text)), Buffer.from(text)]);
  const serve = async (socket: Socket) => {
    const next = async (): Promise<Buffer> => (await once(socket, 'data'))[0];
    await next();
    socket.write(Buffer.of(5, auth ? 2 : 0));
    if (auth) {
      const expected = Buffer.concat([Buffer.of(1), counted(auth.username), counted(auth.password)]);
      if (!expected.equals(await next())) return void socket.end(Buffer.of(1, 1));
      socket.write(Buffer.of(1, 0));
    }
    const request = await next();
    const host = request[3] === 1 ? request.subarray(4, -2).join('.') : request.subarray(5, -2).toString();
    const port = request.readUInt16BE(request.length - 2);
    const reply = (code: number) => Buffer.of(5, code, 0, 1, 0, 0, 0, 0, 0, 0);
    targets.push(`${host}:${port}`);
    if (!ADDRESSES.has(host)) return void socket.end(reply(2));
    const onward = connect(port, ADDRESSES.get(host), () => {
      socket.write(reply(0));
      socket.pipe(onward).pipe(socket);
    });
    sockets.add(onward.on('error', () => socket.destroy()));
  };
  const server = createTcpServer((socket) => {
    sockets.add(socket.on('error', () => {}));
    serve(socket).catch(() => socket.destroy());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const login = auth ? `${encodeURIComponent(auth.username)}:${encodeURIComponent(auth.password)}@` : '';
  return {
    url: `socks5://${login}127.0.0.1:${(server.address() as AddressInfo).port}`,
    targets,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
