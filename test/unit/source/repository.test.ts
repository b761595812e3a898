import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { sha256 } from '../../../src/source/hashes.js';
import { startRepository, startServer } from '../../support/servers/repository.js';
import { archiveOf, chartFiles, indexOf } from '../../support/source/fixtures.js';
import { fromRepository, LOGIN, now, secret } from '../../support/source/requests.js';
import { failureOf, fileOf, workbench } from '../../support/source/workbench.js';

describe('HTTP repositories', () => {
  const bench = workbench();

  async function repositoryWith(versions: string[], options = {}) {
    const repository = bench.closing(await startRepository(options));
    const entries = versions.map((version) => {
      const archive = archiveOf(chartFiles('web', version));
      repository.put(`web-${version}.tgz`, archive);
      return { version, urls: [`web-${version}.tgz`], digest: sha256(archive).slice(7) };
    });
    repository.put('index.yaml', indexOf(...entries));
    return repository;
  }

  it('fetches what helm published, and follows a new version in range', async () => {
    const repository = bench.closing(await startRepository());
    const [source, request] = [bench.source(), fromRepository(repository.url, 'web', '^1')];
    await repository.publish(bench.directory(chartFiles()));
    const chart = await source.resolve(request, now());
    expect(chart).to.include({
      name: 'web',
      version: '1.0.0',
      sourceRevision: sha256(repository.get('web-1.0.0.tgz') ?? ''),
    });
    await repository.publish(bench.directory(chartFiles('web', '1.1.0')));
    expect(await source.resolve(request, 0)).to.deep.equal(chart);
    expect((await source.resolve(request, now())).version).to.equal('1.1.0');
  });

  it("picks Helm's version from an unsorted index, and lists the nearest on a miss", async () => {
    const { url } = await repositoryWith(['1.1.0-rc1', '1.0.0', '1.10.0', '09.20.22']);
    const source = bench.source();
    const pick = (range?: string) =>
      source.resolve(fromRepository(url, 'web', range), 0).then(({ version }) => version);
    const ranges = [undefined, '>=1.0.0-0', '1.x', '09.20.x', '>=1.0.0, <1.5.0', '>=1.0.0-0, <1.5.0'];
    expect(await Promise.all(ranges.map(pick))).to.deep.equal([
      '09.20.22',
      '09.20.22',
      '1.10.0',
      '09.20.22',
      '1.0.0',
      '1.1.0-rc1',
    ]);
    await failureOf(pick('1.2.0'), 'ChartNotFound', '"1.2.0"', 'the nearest are 1.0.0, 1.1.0-rc1, 1.10.0, 09.20.22');
    await failureOf(pick('latest'), 'InvalidSpec', 'not a version or a range');
    await failureOf(
      source.resolve(fromRepository(url, 'wbe'), 0),
      'ChartNotFound',
      'no chart named "wbe"; it has "web"',
    );
  });

  it('chooses among thousands of versions as among a few', async () => {
    const repository = await repositoryWith(['1.0.0']);
    const minors = Array.from({ length: 3000 }, (_, n) => (n * 7) % 3000);
    repository.put(
      'index.yaml',
      indexOf(...minors.map((minor) => ({ version: `1.${minor}.0`, urls: [`${minor}.tgz`] }))),
    );
    const source = bench.source();
    const resolve = (range: string) => source.resolve(fromRepository(repository.url, 'web', range), 0);
    await failureOf(resolve('<1.1500.0'), 'ChartNotFound', '/1499.tgz');
    await failureOf(resolve('1.1500.1'), 'ChartNotFound', 'are 1.1498.0, 1.1499.0, 1.1500.0, 1.1501.0, 1.1502.0');
  });

  it('serves many releases with one download, and checks again with one conditional request', async () => {
    const repository = await repositoryWith(['1.0.0']);
    const source = bench.source();
    const all = () =>
      Promise.all(
        Array.from({ length: 30 }, (_, n) => source.resolve(fromRepository(repository.url, 'web', `<${n + 2}`), now())),
      );
    await all();
    expect(repository.requests.map(({ url }) => url)).to.deep.equal(['/index.yaml', '/web-1.0.0.tgz']);
    await all();
    expect(repository.requests.slice(2).map(({ headers }) => Boolean(headers['if-none-match']))).to.deep.equal([true]);
  });

  it('does not count an old index as new for a release that comes later', async () => {
    const repository = await repositoryWith(['1.0.0']);
    const source = bench.source();
    await source.resolve(fromRepository(repository.url), 0);
    const afterIndex = now();
    await source.resolve(fromRepository(repository.url, 'web', '1.x'), 0);
    repository.setFault('error');
    await failureOf(source.resolve(fromRepository(repository.url, 'web', '1.x'), afterIndex), 'SourceUnavailable');
  });

  for (const path of ['/a/b', '/a/b/']) {
    it(`fetches below ${path} with a signed query intact, and keeps the query out of messages`, async () => {
      const repository = bench.closing(await startRepository());
      repository.put('a/b/index.yaml', indexOf({ version: '1.0.0', urls: ['charts/c-1.0.0.tgz'] }));
      const [source, request] = [bench.source(), fromRepository(`${repository.url}${path}?sig=x%2By`)];
      expect(
        (await failureOf(source.resolve(request, 0), 'ChartNotFound', '/a/b/charts/c-1.0.0.tgz')).message,
      ).not.to.include('sig');
      repository.put('a/b/charts/c-1.0.0.tgz', archiveOf(chartFiles()));
      await source.resolve(request, 0);
      expect(new Set(repository.requests.map(({ url }) => url))).to.deep.equal(
        new Set(['/a/b/index.yaml?sig=x%2By', '/a/b/charts/c-1.0.0.tgz?sig=x%2By']),
      );
    });
  }

  it('skips bad entries, and takes a broken index for a source problem while the chart stays usable', async () => {
    const repository = await repositoryWith(['1.0.0']);
    const bad =
      '  - null\n  - {name: web, urls: [x.tgz]}\n  - {name: web, version: next}\n  - {version: 9.0.0}\n  other: null\n';
    repository.put('index.yaml', `${repository.get('index.yaml')}${bad}`);
    const [source, request] = [bench.source(), fromRepository(repository.url)];
    const chart = await source.resolve(request, now());
    expect(chart.version).to.equal('1.0.0');
    for (const broken of ['', 'entries: [', '<html>Sign in</html>', '{"apiVersion": "v1", "entries": {"web": [']) {
      repository.put('index.yaml', broken);
      await failureOf(source.resolve(request, now()), 'SourceUnavailable', 'is not a valid repository index');
    }
    expect(await source.use(request, chart, async (open) => String(await open.readFile('values.yaml')))).to.include(
      'hello',
    );
  });

  it('never reads a download that was cut short as a missing chart', async () => {
    const repository = await repositoryWith([]);
    repository.setFault((_, response) => {
      response.writeHead(200, { 'content-length': 1000 }).write('apiVersion: v1\nentries:\n', () => response.destroy());
    });
    await failureOf(bench.source().resolve(fromRepository(repository.url), 0), 'SourceUnavailable', 'closed before');
  });

  it('follows new content under the same version, unless a digest pins the old, also after a restart', async () => {
    const repository = bench.closing(await startRepository());
    const [source, request] = [bench.source(), fromRepository(repository.url, 'web', '1.0.0')];
    await repository.publish(bench.directory(chartFiles()));
    const pinned = { ...request, digest: (await source.resolve(request, now())).sourceRevision.slice(7) };
    expect(await fileOf(source, pinned)).to.include('hello');
    await repository.publish(bench.directory(chartFiles('web', '1.0.0', { 'values.yaml': 'greeting: new\n' })));
    for (const each of [source, bench.source()]) {
      expect(await fileOf(each, request)).to.include('new');
      await failureOf(each.resolve(pinned, now()), 'VerificationFailed', `chart.digest pins sha256:${pinned.digest}`);
    }
  });

  it('stays with the pinned archive when a newer version comes into range', async () => {
    const repository = await repositoryWith(['1.0.0', '1.1.0']);
    const request = {
      ...fromRepository(repository.url, 'web', '^1'),
      digest: sha256(repository.get('web-1.0.0.tgz') ?? ''),
    };
    expect((await bench.source().resolve(request, 0)).version).to.equal('1.0.0');
  });

  it('follows an archive URL with conditional requests', async () => {
    const repository = await repositoryWith(['1.0.0']);
    const source = bench.source();
    const request = { location: { kind: 'archive', url: `${repository.url}/web-1.0.0.tgz` } } as const;
    expect(await source.resolve(request, now())).to.deep.equal(await source.resolve(request, now()));
    expect(repository.requests[1]?.headers).to.have.property('if-none-match');
    repository.put('web-1.0.0.tgz', archiveOf(chartFiles('web', '1.0.0', { 'values.yaml': 'new: 1' })));
    expect(await fileOf(source, request)).to.equal('new: 1');
  });

  it('reads an index that the server compresses', async () => {
    const { url } = await repositoryWith(['1.0.0']);
    const index = gzipSync(indexOf({ version: '1.0.0', urls: [`${url}/web-1.0.0.tgz`] }));
    const server = bench.closing(
      await startServer((_, response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(index)),
    );
    expect((await bench.source().resolve(fromRepository(server.url), 0)).version).to.equal('1.0.0');
  });

  it('names the URL and the cause of a dead repository, the same each time', async () => {
    const repository = await repositoryWith(['1.0.0']);
    const source = bench.source({ timeoutMs: 200 });
    const attempt = (...phrases: string[]) =>
      failureOf(source.resolve(fromRepository(repository.url), now()), 'SourceUnavailable', repository.url, ...phrases);
    repository.setFault('hang');
    expect((await attempt('no answer within 0.2s')).message).to.equal((await attempt()).message);
    await repository.close();
    await failureOf(
      bench.source().resolve(fromRepository(repository.url), 0),
      'SourceUnavailable',
      repository.url,
      'the connection was refused',
    );
  });

  it('gives up on a download that falls silent', async () => {
    const server = bench.closing(await startServer((_, response) => response.write('apiVersion: v1\n')));
    await failureOf(
      bench.source({ timeoutMs: 300 }).resolve(fromRepository(server.url), 0),
      'SourceUnavailable',
      server.url,
      '0.3s',
    );
  });

  it('logs in, and gives no private chart from the cache to a request without the credentials', async () => {
    const { url } = await repositoryWith(['1.0.0'], { auth: LOGIN });
    const source = bench.source();
    const chart = await source.resolve(
      { ...fromRepository(url), credentials: secret({ ...LOGIN, password: 'hunter2\n' }) },
      0,
    );
    await source.resolve(fromRepository(url.replace('//', '//team:hunter2@')), 0);
    await failureOf(source.resolve(fromRepository(url), 0), 'SourceUnavailable', '401', 'secretRef');
    await failureOf(
      source.use(fromRepository(url), chart, async () => 'opened'),
      'SourceUnavailable',
      '401',
    );
    const wrong = await failureOf(
      source.resolve(fromRepository(url.replace('//', '//team:guess@')), 0),
      'SourceUnavailable',
      'check the credentials',
    );
    expect(wrong.message).not.to.include('guess');
  });
});
