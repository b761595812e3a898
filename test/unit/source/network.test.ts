import { join } from 'node:path';
import { expect } from 'chai';
import { AllowedSources } from '../../../src/source/allowed-sources.js';
import { accessFor, mayIdentify } from '../../../src/source/http/credentials.js';
import { proxyFor } from '../../../src/source/http/proxy.js';
import type { ChartRequest } from '../../../src/source/types.js';
import { type Authority, createAuthority, type ServerTls } from '../../support/servers/certificates.js';
import { startGitServer } from '../../support/servers/git-server.js';
import { startProxy, startSocksProxy } from '../../support/servers/http-proxy.js';
import { registryProgram, startRegistry } from '../../support/servers/registry.js';
import { basicHeader, startRepository, startServer } from '../../support/servers/repository.js';
import { archiveOf, chartFiles, indexOf } from '../../support/source/fixtures.js';
import { fromRepository, LOGIN, now, secret } from '../../support/source/requests.js';
import { failureOf, workbench } from '../../support/source/workbench.js';
import { eventually } from '../../support/wait.js';

const ARCHIVE = archiveOf(chartFiles());
const fromUrl = (url: string): ChartRequest => ({ location: { kind: 'archive', url } });

describe('the way to a source', () => {
  const bench = workbench(registryProgram);
  let authority: Authority;
  before(async () => {
    authority = await createAuthority();
  });

  const redirecting = async (location: string) =>
    bench.closing(await startServer((_, response) => response.writeHead(302, { location }).end()));

  const KINDS: Record<string, (tls?: ServerTls) => Promise<ChartRequest>> = {
    async 'a repository'(tls) {
      const repository = bench.closing(await startRepository({ tls }));
      repository.put('index.yaml', indexOf({ version: '1.0.0', urls: ['web.tgz'] }));
      repository.put('web.tgz', ARCHIVE);
      return fromRepository(repository.url);
    },
    async 'a registry'(tls) {
      const registry = bench.closing(await startRegistry({ tls }));
      await registry.push(join(bench.directory({ 'web.tgz': ARCHIVE }), 'web.tgz'));
      return { ...fromRepository(`oci://${registry.host}/charts`), plainHTTP: !tls };
    },
    async git(tls) {
      const server = bench.closing(await startGitServer({ tls }));
      await server.commit(chartFiles());
      return { location: { kind: 'git', url: server.url } };
    },
  };

  for (const [kind, start] of Object.entries(KINDS)) {
    it(`reaches ${kind} with a private CA and a client certificate, through a proxy unless NO_PROXY exempts it`, async () => {
      const request = await start({ authority, requireClientCertificate: true });
      const credentials = secret({
        'ca.crt': authority.ca,
        'tls.crt': authority.client.cert,
        'tls.key': authority.client.key,
      });
      const proxy = bench.closing(await startProxy(LOGIN));
      const sourceWith = (env: object) =>
        bench.source({ env: { PATH: process.env.PATH, HTTPS_PROXY: proxy.url, ...env } });

      const direct = sourceWith({ NO_PROXY: '.svc,127.0.0.0/8' });
      await direct.resolve({ ...request, credentials }, 0);
      await failureOf(direct.resolve(request, 0), 'SourceUnavailable', 'ca.crt');
      await failureOf(
        direct.resolve({ ...request, credentials: secret({ 'ca.crt': authority.ca }) }, 0),
        'SourceUnavailable',
      );
      expect(proxy.targets).to.deep.equal([]);

      await sourceWith({}).resolve({ ...request, credentials }, 0);
      // Git makes connections of its own, after the operator's first.
      expect(proxy.targets).to.have.length.of.at.least(kind === 'git' ? 3 : 1);
      const refused = sourceWith({ HTTPS_PROXY: proxy.url.replace('hunter2', 'guess') }).resolve(
        { ...request, credentials },
        0,
      );
      expect((await failureOf(refused, 'SourceUnavailable', 'the proxy answered 407')).message).not.to.include('guess');
    });

    it(`reaches ${kind} through a SOCKS5 proxy, trusting only an intermediate authority`, async () => {
      const intermediate = await createAuthority('Intermediate', { intermediate: true });
      const request = {
        ...(await start({ authority: intermediate })),
        credentials: secret({ 'ca.crt': intermediate.ca }),
      };
      const proxy = bench.closing(await startSocksProxy(LOGIN));
      const through = (url: string) => bench.source({ env: { PATH: process.env.PATH, HTTPS_PROXY: url } });
      await through(proxy.url).resolve(request, 0);
      expect(proxy.targets).to.have.length.of.at.least(kind === 'git' ? 3 : 1);
      const refused = through(proxy.url.replace('hunter2', 'guess')).resolve(request, 0);
      expect((await failureOf(refused, 'SourceUnavailable', 'Authentication failed')).message).not.to.include('guess');
    });
  }

  it('sends plain HTTP through HTTP_PROXY', async () => {
    const proxy = bench.closing(await startProxy());
    await bench.source({ env: { http_proxy: proxy.url } }).resolve(await KINDS['a repository'](), 0);
    expect(proxy.targets).to.have.length(2);
  });

  it('reads NO_PROXY as names, suffixes, ports and address ranges', () => {
    const env = {
      HTTPS_PROXY: 'proxy.test:3128',
      no_proxy: 'Example.com, .svc,*.local,other.test:8443,10.0.0.0/8,::1',
    };
    const isDirect = (host: string) => proxyFor(new URL(`https://${host}`), env) === undefined;
    const direct = ['example.com', 'a.example.com', 'x.ns.svc', 'x.local', 'other.test:8443', '10.1.2.3', '[::1]'];
    expect([...direct, 'notexample.com', 'other.test', '11.0.0.1'].filter(isDirect)).to.deep.equal(direct);
  });

  it('adds a private CA to the default roots, for that source only', async () => {
    const wellKnown = await createAuthority('Well-known CA');
    const registry = bench.closing(await startRegistry({ tls: { authority } }));
    await registry.push(join(bench.directory({ 'web.tgz': ARCHIVE }), 'web.tgz'));
    const storage = bench.closing(await startServer((_, response) => response.end(ARCHIVE), { authority: wellKnown }));
    registry.setFault(({ url }, response, pass) =>
      url?.includes('/blobs/') ? response.writeHead(307, { location: storage.url }).end() : pass(),
    );
    const source = bench.source({ env: { NODE_EXTRA_CA_CERTS: join(bench.directory({ ca: wellKnown.ca }), 'ca') } });
    const request = fromRepository(`oci://${registry.host}/charts`);
    await source.resolve({ ...request, credentials: secret({ 'ca.crt': authority.ca }) }, 0);
    expect(storage.requests).to.have.length(1);
    await failureOf(source.resolve(request, 0), 'SourceUnavailable', 'unknown authority');
    await failureOf(
      source.resolve({ ...request, credentials: secret({ 'ca.crt': 'text' }) }, 0),
      'SourceUnavailable',
      'no certificate',
    );
    await failureOf(
      source.resolve({ ...request, credentials: secret({ 'tls.crt': 'text' }) }, 0),
      'SourceUnavailable',
      'needs both',
    );
  });

  it('follows a redirect to storage that rejects any Authorization header', async () => {
    const storage = bench.closing(
      await startServer(({ headers }, response) => response.writeHead(headers.authorization ? 400 : 200).end(ARCHIVE)),
    );
    const repository = bench.closing(
      await startServer(({ headers }, response) => {
        response
          .writeHead(headers.authorization === basicHeader(LOGIN) ? 302 : 401, {
            location: `${storage.url}/x?sig=a%2Bb`,
          })
          .end();
      }),
    );
    for (const passCredentials of [false, true]) {
      await bench
        .source()
        .resolve({ ...fromUrl(`${repository.url}/web.tgz`), credentials: secret(LOGIN), passCredentials }, 0);
    }
    expect(storage.requests.map(({ url }) => url)).to.deep.equal(['/x?sig=a%2Bb', '/x?sig=a%2Bb']);
  });

  it('gives credentials to another host only with passCredentials', async () => {
    const [repository, other] = [
      bench.closing(await startRepository()),
      bench.closing(await startRepository({ auth: LOGIN })),
    ];
    other.put('web.tgz', ARCHIVE);
    repository.put('index.yaml', indexOf({ version: '1.0.0', urls: [`${other.url}/web.tgz`] }));
    const requests = [fromRepository(repository.url), fromUrl((await redirecting(`${other.url}/web.tgz`)).url)];
    const source = bench.source();
    for (const request of requests)
      await failureOf(source.resolve({ ...request, credentials: secret(LOGIN) }, 0), 'SourceUnavailable', '401');
    expect(other.requests.filter(({ headers }) => headers.authorization)).to.deep.equal([]);
    for (const request of requests)
      await source.resolve({ ...request, credentials: secret(LOGIN), passCredentials: true }, 0);
  });

  it('takes a default port for the same origin, and never sends HTTPS credentials in the clear', () => {
    const access = (passCredentials: boolean) =>
      accessFor(new URL('https://charts.test:443/a'), { ...fromUrl(''), passCredentials });
    expect(mayIdentify(access(false), new URL('https://CHARTS.test/b'))).to.equal(true);
    expect(mayIdentify(access(false), new URL('https://charts.test:8443/a'))).to.equal(false);
    expect(mayIdentify(access(true), new URL('http://charts.test/a'))).to.equal(false);
  });

  it('ends redirects that never arrive or leave HTTP', async () => {
    await failureOf(
      bench.source().resolve(fromUrl((await redirecting('/again')).url), 0),
      'SourceUnavailable',
      'more than 10 times',
    );
    await failureOf(
      bench.source().resolve(fromUrl((await redirecting('file:///web.tgz')).url), 0),
      'SourceUnavailable',
      'no HTTP address',
    );
  });

  it('asks again once Retry-After has passed, and not before', async () => {
    const times: number[] = [];
    const server = bench.closing(
      await startServer((_, response) =>
        response.writeHead(times.push(Date.now()) === 1 ? 503 : 200, { 'retry-after': 1 }).end(ARCHIVE),
      ),
    );
    const source = bench.source();
    await eventually(() => source.resolve(fromUrl(server.url), now()).catch(() => false));
    expect(times).to.have.length(2);
    expect(times[1] - times[0]).to.be.at.least(1000);
  });

  it('binds repositories, index entries and redirects to the allowed sources', async () => {
    const [repository, other] = [bench.closing(await startRepository()), bench.closing(await startRepository())];
    const mover = await redirecting(`${other.url}/web.tgz`);
    const urls = [
      `${other.url}/web.tgz`,
      '../secret/web.tgz',
      `${mover.url}/web.tgz`,
      `oci://${new URL(other.url).host}/web:1.0.0`,
      'web.tgz',
    ];
    repository.put('team/index.yaml', indexOf(...urls.map((url, n) => ({ version: `${n}.0.0`, urls: [url] }))));
    repository.put('team/web.tgz', ARCHIVE);
    const source = bench.source({ allowedSources: [`${repository.url}/team`, mover.url] });
    const resolve = (path: string, version: string) =>
      source.resolve(fromRepository(repository.url + path, 'web', version), 0);
    await resolve('/team', '4');
    for (const version of ['0', '1', '2', '3'])
      await failureOf(resolve('/team', version), 'NotAllowed', '--allowed-source');
    await failureOf(resolve('/team-b', '4'), 'NotAllowed');
    expect(other.requests).to.deep.equal([]);
  });

  it('allows an origin and whole path segments, however a path is spelled', () => {
    const allowed = new AllowedSources(['https://charts.test/team/', 'ssh://git.test/team']);
    const good = [
      'https://charts.test/team',
      'https://u:p@charts.test:443/team/a?x',
      'ssh://git@git.test:22/team/a.git',
    ];
    const paths = ['teams', 'team/../b', 'team/%2e%2e/b', 'team/..%2fb', 'team/..;/b', ''].map(
      (path) => `https://charts.test/${path}`,
    );
    const origins = [
      'http://charts.test/team',
      'https://charts.test.other.test/team',
      'https://charts.test@other.test/team',
    ];
    expect([...good, ...paths, ...origins].filter((url) => allowed.lists(new URL(url)))).to.deep.equal(good);
  });
});
