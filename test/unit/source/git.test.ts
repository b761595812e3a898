import { once } from 'node:events';
import { readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import { sha256 } from '../../../src/source/hashes.js';
import { parseGitUrl } from '../../../src/source/kinds/git/remote.js';
import type { ChartRequest } from '../../../src/source/types.js';
import {
  createSshKey,
  type GitServer,
  type GitServerOptions,
  startGitServer,
} from '../../support/servers/git-server.js';
import { basicHeader, startRepository, startServer } from '../../support/servers/repository.js';
import { chartFiles, under } from '../../support/source/fixtures.js';
import { LOGIN, local, now, secret } from '../../support/source/requests.js';
import { failureOf, fileOf, workbench } from '../../support/source/workbench.js';
import { eventually } from '../../support/wait.js';

const fromGit = (url: string, ref?: string, path = 'web'): ChartRequest => ({
  location: { kind: 'git', url, ref, path },
});

describe('git sources', () => {
  const bench = workbench();

  async function serverWithChart(options: GitServerOptions = {}) {
    const server = bench.closing(await startGitServer(options));
    return { server, first: await server.commit(under('web', chartFiles())) };
  }

  it('takes an edited template for new content, and an unrelated commit for the same', async () => {
    const { server, first } = await serverWithChart();
    const [source, request] = [bench.source({ chartRoot: server.directory }), fromGit(server.url)];
    const chart = await source.resolve(request, now());
    expect(chart).to.include({ sourceRevision: first, digest: (await source.resolve(local('web'), 0)).digest });
    const unrelated = await server.commit({ 'README.md': 'text' });
    expect(await source.resolve(request, now())).to.deep.equal({ ...chart, sourceRevision: unrelated });
    await server.commit({ 'web/templates/config.yaml': '# edited' });
    expect((await source.resolve(request, now())).digest).not.to.equal(chart.digest);
  });

  for (const oldProtocol of [false, true]) {
    it(`finds the exact commit of a fresh branch, tag, commit or force-push${oldProtocol ? ' on an old server' : ''}`, async () => {
      const { server, first } = await serverWithChart({ oldProtocol });
      const source = bench.source();
      const commitOf = async (ref?: string) => (await source.resolve(fromGit(server.url, ref), now())).sourceRevision;
      expect(await commitOf()).to.equal(first);
      const tagged = await server.commit({ a: '' });
      await server.git('tag', '--annotate', '--message', 'Release', 'v1');
      await server.git('switch', '--create', 'feature/x');
      const tip = await server.commit({ b: '' });
      expect(
        await Promise.all(['feature/x', 'v1', 'refs/tags/v1', tip, first.slice(0, 8)].map(commitOf)),
      ).to.deep.equal([tip, tagged, tagged, tip, first]);
      await server.git('reset', '--hard', first);
      const forced = await server.commit({ c: '' });
      expect(await commitOf('feature/x')).to.equal(forced);
      await failureOf(commitOf('mian'), 'ChartNotFound', 'no branch or tag "mian"', '"main"');
      await failureOf(commitOf('f'.repeat(40)), 'ChartNotFound', 'f'.repeat(40));
    });
  }

  const TRANSPORTS: Record<string, (server: GitServer) => Promise<{ url: string; secret?: object }>> = {
    HTTP: async ({ url }) => ({ url }),
    SSH: (server) => server.startSsh(),
    "git's own protocol": async (server) => ({ url: await server.startDaemon() }),
  };
  for (const [transport, start] of Object.entries(TRANSPORTS)) {
    it(`is sent the refs of pull requests only when it names one, over ${transport}`, async () => {
      const { server, first } = await serverWithChart();
      await server.git('tag', '--annotate', '--message', 'Release', 'v1');
      const proposed = await server.commit({ proposed: '' });
      await server.git('update-ref', 'refs/pull/1/head', proposed);
      await server.git('reset', '--hard', first);
      const tip = await server.commit({ merged: '' });
      const [source, access] = [bench.source(), await start(server)];
      const commitOf = async (ref?: string) =>
        (await source.resolve({ ...fromGit(access.url, ref), credentials: secret({ ...access.secret }) }, now()))
          .sourceRevision;

      const refs = [undefined, 'HEAD', 'main', 'refs/heads/main', 'v1', 'refs/tags/v1', first, first.slice(0, 8)];
      expect(await Promise.all(refs.map(commitOf))).to.deep.equal([tip, tip, tip, tip, first, first, first, first]);
      await failureOf(commitOf('mian'), 'ChartNotFound', '"main"');
      expect(server.sent()).to.include('refs/heads/main').and.not.include('refs/pull/');
      expect(await commitOf('refs/pull/1/head')).to.equal(proposed);
    });
  }

  it('follows a change of the default branch, and says when there is none', async () => {
    const { server, first } = await serverWithChart();
    const source = bench.source();
    const commitOf = async () => (await source.resolve(fromGit(server.url), now())).sourceRevision;
    expect(await commitOf()).to.equal(first);
    await server.git('switch', '--create', 'next');
    const next = await server.commit({ a: '' });
    expect(await commitOf()).to.equal(next);
    await server.git('symbolic-ref', 'HEAD', 'refs/heads/gone');
    await failureOf(commitOf(), 'ChartNotFound', 'no default branch', '"main", "next"');
  });

  it('builds a file:// dependency and an unpacked subchart, and sees an edit to the child alone', async () => {
    const { server } = await serverWithChart();
    const dependencies =
      'dependencies: [{name: child, version: ^1, repository: "file://../child"}, {name: inner, version: 1.0.0}]\n';
    await server.commit({
      'web/Chart.yaml': chartFiles()['Chart.yaml'] + dependencies,
      ...under('web/charts/inner', chartFiles('inner')),
      ...under('child', chartFiles('child')),
    });
    const [source, request] = [bench.source(), fromGit(server.url)];
    const render = async () =>
      source.use(request, await source.resolve(request, now()), (open) => bench.helm('template', open.archivePath));
    expect(await render())
      .to.include('name: child')
      .and.include('name: inner');
    await server.commit({ 'child/templates/config.yaml': 'kind: Edited' });
    expect(await render()).to.include('kind: Edited');
  });

  it('fetches one commit once for all its charts, and not again while it stands', async () => {
    const { server } = await serverWithChart();
    await server.commit(under('db', chartFiles('db')));
    const source = bench.source();
    const requestsFor = async (...paths: string[]) => {
      const before = server.requests.length;
      await Promise.all(paths.map((path) => source.resolve(fromGit(server.url, 'main', path), now())));
      return server.requests.length - before;
    };
    const [first, again] = [await requestsFor('web', 'db'), await requestsFor('web', 'db')];
    expect(again).to.be.below(first);
    await server.commit({ other: '' });
    expect(await requestsFor('web')).to.equal(first);
  });

  it('fetches the very commit again when the cache has dropped its chart', async () => {
    const { server } = await serverWithChart();
    const [source, request] = [bench.source({ cacheSizeBytes: 0 }), fromGit(server.url)];
    const chart = await source.resolve(request, now());
    await server.commit({ 'web/values.yaml': 'new: 1' });
    expect(await source.use(request, chart, async (open) => String(await open.readFile('values.yaml')))).to.include(
      'hello',
    );
    expect(source.cacheBytes()).to.equal(0);
  });

  it('takes an archive in the repository, follows it, and can pin it', async () => {
    const { server } = await serverWithChart();
    const archiveOf = async (version: string) =>
      readFileSync(await bench.pack(bench.directory(chartFiles('web', version))));
    const archive = await archiveOf('1.0.0');
    const commit = await server.commit({ 'dist/web.tgz': archive, 'notes.txt': 'text' });
    const [source, request] = [bench.source({ cacheSizeBytes: 0 }), fromGit(server.url, 'main', './dist/web.tgz')];
    const chart = await source.resolve(request, now());
    expect(chart).to.include({ version: '1.0.0', sourceRevision: commit });
    const pinned = { ...request, digest: sha256(archive) };
    await source.resolve(pinned, now());

    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`;
    await server.commit({ 'dist/web.tgz': await archiveOf('1.1.0'), 'large.tgz': pointer });
    expect(await source.use(request, chart, async (open) => String(await open.readFile('Chart.yaml')))).to.include(
      '1.0.0',
    );
    expect(await source.resolve(request, now())).to.include({ version: '1.1.0' });
    await failureOf(source.resolve(pinned, now()), 'VerificationFailed', 'chart.digest');
    await failureOf(source.resolve(fromGit(server.url, 'main', 'notes.txt'), now()), 'InvalidChart', 'notes.txt');
    await failureOf(source.resolve(fromGit(server.url, 'main', 'large.tgz'), now()), 'InvalidChart', 'git LFS');
  });

  it('keeps paths, links and dependencies inside the repository', async () => {
    const { server } = await serverWithChart();
    const outside = bench.directory(chartFiles('outside'));
    await server.commit({
      ...under('linked', chartFiles()),
      ...under(
        'needy',
        chartFiles('needy', '1.0.0', {
          'requirements.yaml': `dependencies: [{name: outside, repository: "file://${outside}"}]`,
        }),
      ),
    });
    symlinkSync(join(outside, 'values.yaml'), join(server.directory, 'linked/leak.yaml'));
    symlinkSync(outside, join(server.directory, 'door'));
    await server.commit({});
    const source = bench.source();
    for (const path of ['..', 'door', 'linked', 'needy']) {
      await failureOf(
        source.resolve(fromGit(server.url, undefined, path), 0),
        'NotAllowed',
        'outside the git repository',
      );
    }
    await failureOf(source.resolve(fromGit(server.url, undefined, 'missing'), 0), 'ChartNotFound', 'chart.path');
  });

  it('refuses a chart that would render without a submodule or an LFS object, and no other', async () => {
    const server = bench.closing(await startGitServer());
    const resolve = () => bench.source().resolve({ location: { kind: 'git', url: server.url } }, 0);
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n`;
    await server.commit({ ...chartFiles(), 'logo.png': pointer });
    await resolve();
    await server.commit({ 'templates/logo.yaml': '# {{ .Files.Get "logo.png" | b64enc }}' });
    await failureOf(resolve(), 'InvalidChart', 'logo.png', 'is in git LFS');
    const commit = await server.commit({ '.helmignore': 'logo.png' });
    await resolve();
    await server.git('update-index', '--add', '--cacheinfo', `160000,${commit},charts/db`);
    await server.git('commit', '--quiet', '--message', 'Add a submodule');
    await failureOf(resolve(), 'InvalidChart', 'charts/db', 'is a git submodule');
  });

  it('takes network URLs only, and never a URL or a ref as an option', async () => {
    const { server } = await serverWithChart();
    const source = bench.source();
    const urls = [
      server.directory,
      `file://${server.directory}`,
      'ext::true',
      '--version',
      '-V:path',
      'ssh://-V/path',
      'ssh://-V@127.0.0.1/path',
    ];
    for (const url of [...urls, '127.0.0.1:-path', 'ssh://a%2f@127.0.0.1/path', 'ssh://127.0.0.1/a@[127.0.0.2]/path']) {
      await failureOf(source.resolve(fromGit(url), 0), 'InvalidSpec', 'chart.git.url');
    }
    await failureOf(source.resolve(fromGit(server.url, '--version'), 0), 'ChartNotFound', '"--version"');
    const { url, argument } = parseGitUrl('git@git.test:team/charts.git');
    expect([url.href, argument]).to.deep.equal(['ssh://git@git.test/team/charts.git', 'git@git.test:team/charts.git']);
  });

  it('logs in with no secret on a command line, and keeps the checkout from those without it', async () => {
    const { server, first } = await serverWithChart({ auth: LOGIN });
    const bin = bench.directory();
    const recorder = `#!/bin/sh\necho "$@" >> ${bin}/calls\nPATH='${process.env.PATH}' exec git "$@"\n`;
    writeFileSync(join(bin, 'git'), recorder, { mode: 0o755 });
    const source = bench.source({ env: { PATH: bin } });
    await source.resolve({ ...fromGit(server.url, first), credentials: secret(LOGIN) }, 0);
    await source.resolve(fromGit(server.url.replace('//', '//team:hunter2@')), 0);
    expect(readFileSync(join(bin, 'calls'), 'utf8'))
      .to.include('fetch')
      .and.not.include('hunter2')
      .and.not.include(basicHeader(LOGIN));
    await failureOf(source.resolve(fromGit(server.url, first), 0), 'SourceUnavailable', '401');
  });

  it("gives a lone token the user that GitHub's apps need, or else Bitbucket's", async () => {
    for (const username of ['x-access-token', 'x-token-auth']) {
      const { server, first } = await serverWithChart({ auth: { username, password: 'abc' } });
      const resolve = (token: string) =>
        bench.source().resolve({ ...fromGit(server.url), credentials: secret({ token }) }, 0);
      expect((await resolve('abc')).sourceRevision).to.equal(first);
      await failureOf(resolve('wrong'), 'SourceUnavailable', '401', 'check the credentials');
    }
  });

  it('follows a moved repository without taking the credentials along, if the new place is allowed', async () => {
    const { server } = await serverWithChart();
    const old = bench.closing(
      await startServer(({ url }, response) =>
        response.writeHead(301, { location: server.url + url?.slice('/old'.length) }).end(),
      ),
    );
    const request = { ...fromGit(`${old.url}/old`), credentials: secret(LOGIN) };
    await failureOf(bench.source({ allowedSources: [old.url] }).resolve(request, 0), 'NotAllowed', 'redirects');
    expect(server.requests).to.deep.equal([]);
    await bench.source().resolve(request, 0);
    expect(server.requests.filter(({ headers }) => headers.authorization)).to.deep.equal([]);
  });

  it('works over SSH, and only with the known host key', async () => {
    const { server } = await serverWithChart();
    const [ssh, stranger, cacheDir] = [await server.startSsh(), await createSshKey(), bench.directory()];
    const source = bench.source({ cacheDir });
    const using = (changes: object) => ({ ...fromGit(ssh.url), credentials: secret({ ...ssh.secret, ...changes }) });
    expect(
      await fileOf(source, using({ identity: String(ssh.secret.identity).trim().replaceAll('\n', '\r\n') })),
    ).to.include('hello');
    const otherHost = String(ssh.secret.known_hosts).replace(/ .*/s, ` ${stranger.publicKey}`);
    await failureOf(source.resolve(using({ known_hosts: otherHost }), 0), 'SourceUnavailable', 'host key');
    await failureOf(source.resolve(using({ known_hosts: '# none' }), 0), 'SourceUnavailable', 'host key');
    await failureOf(source.resolve(using({ known_hosts: '' }), 0), 'SourceUnavailable', 'known_hosts is missing');
    await failureOf(
      source.resolve(using({ identity: stranger.privateKey }), 0),
      'SourceUnavailable',
      'refused the key',
    );
    expect(readdirSync(cacheDir, { recursive: true }).join()).not.to.include('identity');
  });

  it('names a server that never answers, over any transport, and leaves no process connected', async () => {
    const dead = bench.closing(await startRepository());
    const silent = bench.closing(await startSilentServer());
    dead.setFault('hang');
    const source = bench.source({ timeoutMs: 300 });
    const credentials = secret({ identity: 'key', known_hosts: 'host' });
    const urls = [`${dead.url}/a`, `ssh://127.0.0.1:${silent.port}/a`, `git://127.0.0.1:${silent.port}/a`];
    await Promise.all(
      urls.map((url) => failureOf(source.resolve({ ...fromGit(url), credentials }, 0), 'SourceUnavailable', url)),
    );
    await eventually(() => silent.sockets.size === 0);
  });

  it('says so if git is not installed', async () => {
    const { server } = await serverWithChart();
    await failureOf(
      bench.source({ env: { PATH: bench.directory() } }).resolve(fromGit(server.url), 0),
      'SourceUnavailable',
      'git is not installed',
    );
  });
});

async function startSilentServer() {
  const sockets = new Set<Socket>();
  const server = createServer((socket) =>
    sockets.add(
      socket
        .resume()
        .on('error', () => {})
        .on('close', () => sockets.delete(socket)),
    ),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { port: (server.address() as AddressInfo).port, sockets, close: () => void server.close() };
}
