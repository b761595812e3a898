import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import type { ChartRequest } from '../../../src/source/types.js';
import { createAuthority } from '../../support/servers/certificates.js';
import { startGitServer } from '../../support/servers/git-server.js';
import { basicHeader, startRepository } from '../../support/servers/repository.js';
import { chartFiles } from '../../support/source/fixtures.js';
import { fromRepository, LOGIN, secret } from '../../support/source/requests.js';
import { failureOf, fileOf, workbench } from '../../support/source/workbench.js';

const fromGit = (url: string, keys): ChartRequest => ({ location: { kind: 'git', url }, credentials: secret(keys) });
const headersAt = (server) => [...new Set(server.requests.map(({ headers }) => headers.authorization))];

describe('a Secret that was made for Flux', () => {
  const bench = workbench();

  async function gitServer(options = {}, files = chartFiles()) {
    const server = bench.closing(await startGitServer(options));
    await server.commit(files);
    return server;
  }

  async function repositoryOf(name: string, options = {}) {
    const repository = bench.closing(await startRepository(options));
    await repository.publish(bench.directory(chartFiles(name)));
    return repository;
  }

  it('sends bearerToken to git as it is, and before a login', async () => {
    const server = await gitServer();
    await bench.source().resolve(fromGit(server.url, { ...LOGIN, bearerToken: 'abc\n' }), 0);
    await bench.source().resolve(fromGit(server.url.replace('//', '//someone@'), { bearerToken: 'abc' }), 0);
    expect(headersAt(server)).to.deep.equal(['Bearer abc']);
  });

  it('sends bearerToken to a repository only for want of a login', async () => {
    const repository = await repositoryOf('web');
    for (const keys of [{ ...LOGIN, bearerToken: 'abc' }, { bearerToken: 'abc' }])
      await bench.source().resolve({ ...fromRepository(repository.url), credentials: secret(keys) }, 0);
    expect(headersAt(repository)).to.deep.equal([basicHeader(LOGIN), 'Bearer abc']);
  });

  it("has caFile, certFile and keyFile read where Kubernetes' keys are missing, also for a dependency", async () => {
    const [authority, stranger] = await Promise.all([createAuthority(), createAuthority('Other CA')]);
    const tls = { authority, requireClientCertificate: true };
    const keys = { caFile: authority.ca, certFile: authority.client.cert, keyFile: authority.client.key };
    const [repository, children] = [
      await repositoryOf('web', { tls }),
      await repositoryOf('db', { tls: { authority } }),
    ];
    const dependency = `dependencies: [{name: db, version: 1.0.0, repository: "${children.url}"}]\n`;
    const server = await gitServer({ tls }, { ...chartFiles(), 'Chart.yaml': chartFiles()['Chart.yaml'] + dependency });
    const source = bench.source();
    const resolve = (more) =>
      source.resolve({ ...fromRepository(repository.url), credentials: secret({ ...keys, ...more }) }, 0);
    expect(await resolve({})).to.include({ name: 'web' });
    expect((await source.resolve(fromGit(server.url, keys), 0)).subcharts).to.have.length(1);
    await resolve({ 'ca.crt': '' });
    await failureOf(resolve({ 'ca.crt': stranger.ca }), 'SourceUnavailable', 'authority');
    await failureOf(resolve({ caFile: 'text' }), 'SourceUnavailable', 'caFile');
  });

  for (const format of ['RFC4716', 'PEM'])
    it(`has password read as the passphrase of an identity in ${format} form, and sent nowhere`, async () => {
      const children = await repositoryOf('db');
      const dependency = `dependencies: [{name: db, version: 1.0.0, repository: "${children.url}"}]\n`;
      const server = await gitServer({}, { ...chartFiles(), 'Chart.yaml': chartFiles()['Chart.yaml'] + dependency });
      const [ssh, cacheDir, path] = [await server.startSsh(), bench.directory(), join(bench.directory(), 'key')];
      const password = ` it's "$(long)" é`;
      writeFileSync(path, ssh.secret.identity, { mode: 0o600 });
      execFileSync('ssh-keygen', ['-q', '-p', '-m', format, '-P', '', '-N', password, '-f', path]);
      const source = bench.source({ cacheDir });
      const using = (keys) => ({
        ...fromGit(ssh.url, { ...ssh.secret, identity: readFileSync(path), ...keys }),
        passCredentials: true,
      });
      expect(await fileOf(source, using({ password: `${password}\n` }))).to.include('hello');
      await source.resolve(using({ identity: ssh.secret.identity, password: 'not needed' }), 0);
      await failureOf(source.resolve(using({ password: 'guess' }), 0), 'SourceUnavailable', 'is not the passphrase');
      await failureOf(source.resolve(using({}), 0), 'SourceUnavailable', 'passphrase', 'as password');
      expect(headersAt(children)).to.deep.equal([undefined]);
      expect(readdirSync(cacheDir, { recursive: true }).join()).not.to.include('identity');
    });

  it('logs in to SSH as git, unless the URL names a user', async () => {
    const ssh = await (await gitServer()).startSsh();
    for (const user of ['', 'deploy@'])
      await bench.source().resolve(fromGit(ssh.url.replace('git@', user), ssh.secret), 0);
    expect([...ssh.users]).to.deep.equal(['git', 'deploy']);
  });
});
