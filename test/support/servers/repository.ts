import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { copyFile, mkdtemp, readdir, readFile, rm, stat } from 'node:fs/promises';
import { createServer, type IncomingHttpHeaders, type RequestListener } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { promisify } from 'node:util';
import { helm4 } from '../programs.js';
import type { ServerTls } from './certificates.js';

export interface Login {
  username: string;
  password: string;
}

export interface LoopbackServer {
  url: string;
  requests: { method: string; url: string; headers: IncomingHttpHeaders }[];
  openConnections(): number;
  close(): Promise<void>;
}

export function basicHeader({ username, password }: Login): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

/** An HTTP or HTTPS server on a free loopback port that records its requests. */
export async function startServer(handle: RequestListener, tls?: ServerTls): Promise<LoopbackServer> {
  const requests: LoopbackServer['requests'] = [];
  const listener: RequestListener = (request, response) => {
    requests.push({ method: request.method ?? '', url: request.url ?? '', headers: request.headers });
    handle(request, response);
  };
  const server = tls
    ? createTlsServer(
        { ...tls.authority.server, ca: tls.authority.ca, requestCert: tls.requireClientCertificate },
        listener,
      )
    : createServer(listener);
  const sockets = new Set<Socket>();
  server.on('connection', (socket: Socket) => sockets.add(socket.on('close', () => sockets.delete(socket))));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    openConnections: () => sockets.size,
    async close() {
      for (const socket of sockets) socket.destroy();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

export interface RepositoryOptions {
  auth?: Login;
  tls?: ServerTls;
}

/** `hang` accepts the connection and never answers; `error` answers 500; a function answers as it likes. */
export type Fault = 'hang' | 'error' | RequestListener | undefined;

export interface Repository extends LoopbackServer {
  /** Adds a chart directory or archive with the real helm, replacing one of the same name and version. */
  publish(chartDirOrTgz: string): Promise<void>;
  /** Serves this at a path, such as an index.yaml of the test's own; undefined removes it. */
  put(path: string, content: string | Buffer | undefined): void;
  get(path: string): Buffer | undefined;
  setFault(fault: Fault): void;
}

/** A Helm repository that serves ETags, as static hosts do. */
export async function startRepository(options: RepositoryOptions = {}): Promise<Repository> {
  const directory = await mkdtemp(join(tmpdir(), 'windvane-repository-'));
  const files = new Map<string, { data: Buffer; etag: string }>();
  let fault: Fault;
  let publishing: Promise<unknown> = Promise.resolve();

  const server = await startServer((request, response) => {
    const file = files.get(decodeURIComponent((request.url ?? '').replace(/^\/|\?.*/g, '')));
    if (fault === 'hang') return;
    if (typeof fault === 'function') fault(request, response);
    else if (fault === 'error') response.writeHead(500).end();
    else if (options.auth && request.headers.authorization !== basicHeader(options.auth)) {
      response.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end();
    } else if (!file) response.writeHead(404).end();
    else if (request.headers['if-none-match'] === file.etag) response.writeHead(304).end();
    else response.writeHead(200, { etag: file.etag, 'content-length': file.data.length }).end(file.data);
  }, options.tls);

  const put: Repository['put'] = (path, content) => {
    if (content === undefined) files.delete(path);
    else files.set(path, { data: Buffer.from(content), etag: `"${createHash('sha1').update(content).digest('hex')}"` });
  };

  const publish = async (chart: string): Promise<void> => {
    const helm = async (...args: string[]) => promisify(execFile)(await helm4(), args, { env: { HOME: directory } });
    if ((await stat(chart)).isDirectory()) await helm('package', chart, '--destination', directory);
    else {
      for (const file of [chart, `${chart}.prov`].filter(existsSync))
        await copyFile(file, join(directory, basename(file)));
    }
    await helm('repo', 'index', directory);
    const names = (await readdir(directory)).filter((name) => /\.(tgz|prov|yaml)$/.test(name));
    const contents = await Promise.all(names.map((name) => readFile(join(directory, name))));
    for (const [index, name] of names.entries()) put(name, contents[index]);
  };

  return {
    ...server,
    put,
    get: (path) => files.get(path)?.data,
    publish(chart) {
      const published = publishing.then(() => publish(chart));
      publishing = published.catch(() => {});
      return published;
    },
    setFault(next) {
      fault = next;
    },
    async close() {
      await server.close();
      await rm(directory, { recursive: true, force: true });
    },
  };
}
