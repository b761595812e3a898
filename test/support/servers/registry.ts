import { execFile, spawn } from 'node:child_process';
import { sign, X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, rm, stat, writeFile } from 'node:fs/promises';
import { request as forward, type IncomingMessage, type RequestListener, type ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import { promisify } from 'node:util';
import { findOnPath } from '../../../src/api/on-path.js';
import { unpackedPackages } from '../debian.js';
import { helm4 } from '../programs.js';
import { createAuthority, type KeyPair, type ServerTls } from './certificates.js';
import { basicHeader, type Login, type LoopbackServer, startServer } from './repository.js';

const run = promisify(execFile);

/** The one login of a registry with `auth: 'basic'`. */
export const REGISTRY_LOGIN: Login = { username: 'team', password: 'hunter2' };
const HTPASSWD = 'team:$2y$04$WindvaneTestSaltOnly..7tLnnDAb2jhJ3psc/B4MCdSQa6t6q.i\n';
/** The registry honours a token this long after it expires. */
const LEEWAY_SECONDS = 60;

/** `docker-registry` from PATH, or else from Debian's package of it. */
export async function registryProgram(): Promise<string> {
  return (
    (await findOnPath('docker-registry', process.env)) ??
    join(await unpackedPackages('docker-registry'), 'usr/bin/docker-registry')
  );
}

/** Who may pull a repository. A test may change it at any time. */
export type Readers = Record<string, Login | 'anyone'>;

export interface RegistryOptions {
  auth?: 'basic' | { readers: Readers; tokenSeconds?: number };
  tls?: ServerTls;
}

export interface Registry extends LoopbackServer {
  /** `127.0.0.1:port`, for `oci://` URLs. Without `tls` it needs plainHTTP. */
  host: string;
  /** The same storage with no TLS and no login, for tools that write. */
  adminHost: string;
  /** With token auth, the token service, which has an origin of its own. */
  tokenService: LoopbackServer | undefined;
  /** Pushes a chart directory or archive below `path` with the real helm, and gives the manifest's digest. */
  push(chartDirOrTgz: string, path?: string): Promise<string>;
  /** Answers in the registry's place; calling `pass` lets a request through. */
  setFault(fault: ((request: IncomingMessage, response: ServerResponse, pass: () => void) => void) | undefined): void;
}

function tokenService(readers: Readers, seconds: number, signer: KeyPair): RequestListener {
  const encode = (data: object) => Buffer.from(JSON.stringify(data)).toString('base64url');
  return (request, response) => {
    const name = new URL(request.url ?? '', 'http://host').searchParams.get('scope')?.split(':')[1] ?? '';
    const { authorization } = request.headers;
    const known = Object.values(readers).flatMap((login) => (login === 'anyone' ? [] : basicHeader(login)));
    if (authorization && !known.includes(authorization)) return void response.writeHead(401).end();
    const reader = readers[name];
    const mayPull = reader === 'anyone' || (reader && basicHeader(reader) === authorization);
    const now = Math.ceil(Date.now() / 1000);
    const claims = { iss: 'test', aud: 'registry', nbf: now - 600, exp: now + seconds - LEEWAY_SECONDS };
    const access = [{ type: 'repository', name, actions: mayPull ? ['pull'] : [] }];
    const header = { typ: 'JWT', alg: 'ES256', x5c: [new X509Certificate(signer.cert).raw.toString('base64')] };
    const signed = `${encode(header)}.${encode({ ...claims, access })}`;
    const signature = sign('sha256', Buffer.from(signed), { key: signer.key, dsaEncoding: 'ieee-p1363' });
    response.end(JSON.stringify({ token: `${signed}.${signature.toString('base64url')}`, expires_in: seconds }));
  };
}

function passTo(socketPath: string, protocol: string): RequestListener {
  return async (request, response) => {
    // In one write: the registry may answer and hang up before a later one, which would then fail.
    const body = await buffer(request).catch(() => undefined);
    if (!body) return;
    const headers = { ...request.headers, 'x-forwarded-proto': protocol };
    const onward = forward(
      { socketPath, path: request.url, method: request.method, headers, agent: false },
      (answer) => {
        answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
      },
    );
    onward.on('error', () => response.destroy()).end(body);
  };
}

/** The real registry, behind a front that ends TLS, records requests and can fail on purpose. */
export async function startRegistry({ auth, tls }: RegistryOptions = {}): Promise<Registry> {
  const program = await registryProgram();
  const directory = await mkdtemp(join(tmpdir(), 'windvane-registry-'));
  const stops: (() => Promise<unknown>)[] = [() => rm(directory, { recursive: true, force: true })];
  const file = async (name: string, content: string | Buffer): Promise<string> => {
    await writeFile(join(directory, name), content);
    return join(directory, name);
  };
  const serve = async (listener: RequestListener, withTls?: ServerTls): Promise<LoopbackServer> => {
    const server = await startServer(listener, withTls);
    stops.unshift(server.close);
    return server;
  };
  const launch = async (name: string, authentication?: object): Promise<string> => {
    const socket = join(directory, `${name}.sock`);
    const storage = { filesystem: { rootdirectory: join(directory, 'storage') } };
    const config = { version: 0.1, storage, http: { net: 'unix', addr: socket, secret: 'test' }, auth: authentication };
    const child = spawn(program, ['serve', await file(`${name}.yaml`, JSON.stringify(config))], {
      env: {},
      stdio: 'ignore',
    });
    const exited = once(child, 'exit');
    const kill = () => child.kill('SIGKILL');
    process.on('exit', kill);
    stops.unshift(() => {
      process.off('exit', kill);
      kill();
      return exited;
    });
    while (!existsSync(socket)) {
      if (child.exitCode !== null) throw new Error(`${program} ended with status ${child.exitCode}`);
      await pause(10);
    }
    return socket;
  };

  const openSocket = await launch('open');
  let [socket, tokens] = [openSocket, undefined as LoopbackServer | undefined];
  if (auth === 'basic')
    socket = await launch('basic', { htpasswd: { realm: 'test', path: await file('htpasswd', HTPASSWD) } });
  else if (auth) {
    const { ca, server: signer } = tls?.authority ?? (await createAuthority());
    tokens = await serve(
      tokenService(auth.readers, auth.tokenSeconds ?? 300, signer),
      tls && { authority: tls.authority },
    );
    const token = {
      realm: `${tokens.url}/token`,
      service: 'registry',
      issuer: 'test',
      rootcertbundle: await file('ca.crt', ca),
    };
    socket = await launch('token', { token });
  }

  let fault: Parameters<Registry['setFault']>[0];
  const pass = passTo(socket, tls ? 'https' : 'http');
  const front = await serve(
    (request, response) => (fault ? fault(request, response, () => pass(request, response)) : pass(request, response)),
    tls,
  );
  const adminHost = new URL((await serve(passTo(openSocket, 'http'))).url).host;
  const helm = async (...args: string[]) => {
    const { stdout, stderr } = await run(await helm4(), args, { env: { HOME: directory } });
    return stdout + stderr;
  };

  return {
    ...front,
    host: new URL(front.url).host,
    adminHost,
    tokenService: tokens,
    async push(chart, path = 'charts') {
      const pack = async () =>
        (await helm('package', chart, '-d', await mkdtemp(join(directory, 'chart-')))).match(/\/.*\.tgz/)?.[0];
      const archive = (await stat(chart)).isDirectory() ? await pack() : chart;
      return (
        (await helm('push', archive ?? '', `oci://${adminHost}/${path}`, '--plain-http')).match(/sha256:\w+/)?.[0] ?? ''
      );
    },
    setFault(next) {
      fault = next;
    },
    async close() {
      for (const stop of stops.splice(0)) await stop();
    },
  };
}
