import { type ChildProcessByStdio, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import ssh2 from 'ssh2';
import type { ServerTls } from './certificates.js';
import { basicHeader, type Login, type LoopbackServer, startServer } from './repository.js';

const run = promisify(execFile);

export interface GitServerOptions {
  auth?: Login;
  tls?: ServerTls;
  /** Speaks git's first protocol, in which only the tip of a ref can be fetched. */
  oldProtocol?: boolean;
}

export interface SshAccess {
  url: string;
  /** The keys of a Secret that gets in. */
  secret: { identity: Buffer; known_hosts: Buffer };
  /** The names under which clients have tried to log in. */
  users: Set<string>;
}

export interface GitServer extends LoopbackServer {
  /** The repository's work tree. Whatever is committed there is served at once. */
  directory: string;
  /** All that git has sent to clients, over any transport. */
  sent(): string;
  git(...args: string[]): Promise<string>;
  /** Writes these files, commits all changes to the current branch and gives the commit's id. */
  commit(files: Record<string, string | Buffer>): Promise<string>;
  /** Serves the same repository over SSH. */
  startSsh(): Promise<SshAccess>;
  /** Serves it over git's own protocol, and gives the URL. */
  startDaemon(): Promise<string>;
}

export async function createSshKey(): Promise<{ privateKey: Buffer; publicKey: Buffer }> {
  const directory = await mkdtemp(join(tmpdir(), 'windvane-ssh-'));
  await run('ssh-keygen', ['-q', '-t', 'ecdsa', '-N', '', '-C', '', '-f', join(directory, 'key')]);
  const [privateKey, publicKey] = await Promise.all([
    readFile(join(directory, 'key')),
    readFile(join(directory, 'key.pub')),
  ]);
  await rm(directory, { recursive: true });
  return { privateKey, publicKey };
}

/** Starts one of git's servers. */
type Serve = (args: string[], env: NodeJS.ProcessEnv) => ChildProcessByStdio<Writable, Readable, null>;

async function serveCgi(
  request: IncomingMessage,
  response: ServerResponse,
  serve: Serve,
  protocol: string,
): Promise<void> {
  const url = new URL(request.url ?? '', 'http://host');
  const backend = serve(['http-backend'], {
    GIT_PROTOCOL: protocol,
    GIT_HTTP_EXPORT_ALL: '1',
    REQUEST_METHOD: request.method,
    PATH_INFO: url.pathname,
    QUERY_STRING: url.search.slice(1),
    CONTENT_TYPE: request.headers['content-type'],
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
  });
  request.pipe(backend.stdin.on('error', () => {}));
  const output = await buffer(backend.stdout);
  const end = output.indexOf('\r\n\r\n');
  const lines = output.subarray(0, end).toString().split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(end + 4));
}

/** OpenSSH's own server needs accounts and directories that only root can make, so a library takes the connection. */
async function serveSsh(repository: string, serve: Serve): Promise<SshAccess & { close(): Promise<unknown> }> {
  const [host, user] = await Promise.all([createSshKey(), createSshKey()]);
  const allowed = ssh2.utils.parseKey(user.publicKey);
  const clients = new Set<{ end(): void }>();
  const users = new Set<string>();
  const server = new ssh2.Server({ hostKeys: [host.privateKey] }, (client) => {
    clients.add(client.on('error', () => {}));
    client.on('authentication', (attempt) => {
      users.add(attempt.username);
      const isOurs = attempt.method === 'publickey' && attempt.key.data.equals(allowed.getPublicSSH());
      if (isOurs && (!attempt.signature || allowed.verify(attempt.blob, attempt.signature) === true)) attempt.accept();
      else attempt.reject(['publickey']);
    });
    client.on('session', (acceptSession) => {
      const env: NodeJS.ProcessEnv = {};
      const session = acceptSession().on('env', (_accept, _reject, { key, val }) => {
        if (key === 'GIT_PROTOCOL') env[key] = val;
      });
      session.on('exec', (accept) => {
        const channel = accept();
        const uploadPack = serve(['upload-pack', repository], env);
        channel.pipe(uploadPack.stdin.on('error', () => {}));
        uploadPack.stdout.pipe(channel, { end: false });
        uploadPack.on('close', (code) => {
          channel.exit(code ?? 1);
          channel.end();
        });
      });
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  return {
    url: `ssh://git@127.0.0.1:${port}/charts.git`,
    secret: { identity: user.privateKey, known_hosts: Buffer.from(`[127.0.0.1]:${port} ${host.publicKey}`) },
    users,
    close() {
      for (const client of clients) client.end();
      return new Promise((resolve) => server.close(resolve));
    },
  };
}

async function serveDaemon(root: string, serve: Serve): Promise<{ url: string; close(): Promise<unknown> }> {
  const server = createServer((socket) => {
    const daemon = serve(['daemon', '--inetd', '--export-all', '--log-destination=none', `--base-path=${root}`], {});
    socket.on('error', () => daemon.kill()).pipe(daemon.stdin.on('error', () => {}));
    daemon.stdout.pipe(socket);
    daemon.on('close', () => socket.resume());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `git://127.0.0.1:${(server.address() as AddressInfo).port}/charts.git`,
    close: () => new Promise((resolve) => server.close(resolve)),
  };
}

/** One repository with the branch `main`, served by the real `git http-backend`. `url` is the repository's. */
export async function startGitServer(options: GitServerOptions = {}): Promise<GitServer> {
  const root = await mkdtemp(join(tmpdir(), 'windvane-git-'));
  const directory = join(root, 'charts.git');
  const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: '1', GIT_PROJECT_ROOT: root };
  const git = async (...args: string[]) => (await run('git', args, { cwd: directory, env })).stdout.trim();
  await mkdir(directory);
  await writeFile(join(root, '.gitconfig'), '[user]\nname = Test\nemail = test@example.com\n');
  await git('init', '--quiet', '--initial-branch=main');

  const sent: Buffer[] = [];
  const serve: Serve = (args, more) => {
    const child = spawn('git', args, { env: { ...env, ...more }, stdio: ['pipe', 'pipe', 'ignore'] });
    child.stdout.on('data', (chunk: Buffer) => sent.push(chunk));
    return child;
  };
  const server = await startServer((request, response) => {
    if (options.auth && request.headers.authorization !== basicHeader(options.auth)) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    const protocol = options.oldProtocol ? '' : String(request.headers['git-protocol'] ?? '');
    serveCgi(request, response, serve, protocol).catch(() => response.destroy());
  }, options.tls);
  const servers: { close(): Promise<unknown> }[] = [server];

  return {
    ...server,
    url: `${server.url}/charts.git`,
    directory,
    sent: () => Buffer.concat(sent).toString('latin1'),
    git,
    async commit(files) {
      for (const [path, content] of Object.entries(files)) {
        await mkdir(dirname(join(directory, path)), { recursive: true });
        await writeFile(join(directory, path), content);
      }
      await git('add', '--all');
      await git('commit', '--quiet', '--allow-empty', '--message', 'Change');
      return git('rev-parse', 'HEAD');
    },
    async startSsh() {
      const ssh = await serveSsh(directory, serve);
      servers.push(ssh);
      return ssh;
    },
    async startDaemon() {
      const daemon = await serveDaemon(root, serve);
      servers.push(daemon);
      return daemon.url;
    },
    async close() {
      await Promise.all(servers.map((each) => each.close()));
      await rm(root, { recursive: true, force: true });
    },
  };
}
