import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { Failure } from '../../../src/api/failure.js';
import type { ChartRequest } from '../../../src/source/types.js';
import { startRepository, startServer } from '../../support/servers/repository.js';
import { archiveOf, chartFiles, indexOf } from '../../support/source/fixtures.js';
import { fromRepository, inline, now } from '../../support/source/requests.js';
import { failureOf, fileOf, workbench } from '../../support/source/workbench.js';
import { eventually } from '../../support/wait.js';

const filesIn = (directory: string) =>
  readdirSync(directory, { recursive: true }).map((name) => statSync(join(directory, String(name))));
const readValues = async (open) => String(await open.readFile('values.yaml'));

describe('the chart cache', () => {
  const bench = workbench();

  it('levels off in disk use and open files over 200 good and failing fetches', async () => {
    const server = bench.closing(
      await startServer(({ url }, response) => {
        const n = Number(url?.slice(1));
        const archive = archiveOf(chartFiles('web', `1.${n}.0`));
        if (n % 2 === 0) response.end(archive);
        else if (n % 6 === 1) response.writeHead(500).end('sorry');
        else if (n % 6 === 3) response.end(archive.subarray(0, 50));
        else response.writeHead(200, { 'content-length': 9999 }).write(archive, () => response.destroy());
      }),
    );
    const cacheDir = bench.directory();
    const source = bench.source({ cacheDir, cacheSizeBytes: 2000 });
    const openFiles = () => readdirSync('/dev/fd').length;
    const atStart = openFiles();
    for (let n = 0; n < 200; n++) {
      const request: ChartRequest = { location: { kind: 'archive', url: `${server.url}/${n}` } };
      expect(
        await fileOf(source, request).then(
          () => true,
          () => false,
        ),
      ).to.equal(n % 2 === 0);
    }
    const entries = filesIn(cacheDir);
    expect(entries.filter((entry) => entry.isDirectory())).to.have.length(1);
    expect(entries.reduce((sum, entry) => sum + (entry.isFile() ? entry.size : 0), 0))
      .to.equal(source.cacheBytes())
      .and.be.within(1, 2000);
    await eventually(() => openFiles() <= atStart + 8);
    await source.close();
    expect(readdirSync(cacheDir)).to.deep.equal([]);
  });

  it('keeps a chart while it is in use, however small the cache', async () => {
    const source = bench.source({ cacheSizeBytes: 0 });
    const requests = Array.from({ length: 20 }, (_, n) =>
      inline(archiveOf(chartFiles('web', '1.0.0', { 'values.yaml': `n: ${n % 10}` }))),
    );
    expect(await Promise.all(requests.map((request) => fileOf(source, request)))).to.deep.equal(
      requests.map((_, n) => `n: ${n % 10}`),
    );
    expect(source.cacheBytes()).to.equal(0);
  });

  it('fetches a dropped chart again, once, and never passes off other content for it', async () => {
    const [repository, cacheDir] = [bench.closing(await startRepository()), bench.directory()];
    const publish = (version: string, values: string) =>
      repository.put(`${version}.tgz`, archiveOf(chartFiles('web', version, { 'values.yaml': values })));
    const list = (...versions: string[]) =>
      repository.put('index.yaml', indexOf(...versions.map((version) => ({ version, urls: [`${version}.tgz`] }))));
    const dropAll = () => rmSync(cacheDir, { recursive: true });
    const [source, request] = [bench.source({ cacheDir }), fromRepository(repository.url)];
    publish('1.0.0', 'old');
    list('1.0.0');
    const chart = await source.resolve(request, now());

    dropAll();
    publish('2.0.0', 'newer');
    list('1.0.0', '2.0.0');
    expect(await Promise.all([1, 2, 3].map(() => source.use(request, chart, readValues)))).to.deep.equal([
      'old',
      'old',
      'old',
    ]);
    expect(repository.requests.filter(({ url }) => url === '/1.0.0.tgz')).to.have.length(2);

    dropAll();
    publish('1.0.0', 'replaced');
    await failureOf(source.use(request, chart, readValues), 'SourceUnavailable', 'no longer holds web 1.0.0');
    expect((await source.resolve(request, 0)).version).to.equal('2.0.0');
  });

  it('gives each request its own spelling of a chart whose digest another shares', async () => {
    const source = bench.source();
    const spellings = ['name: web\nversion: 1.0.0\n', 'version: 1.0.0\nname: web\n'];
    for (const text of spellings)
      expect(await fileOf(source, inline(archiveOf({ 'Chart.yaml': text })), 'Chart.yaml')).to.equal(text);
  });

  it('clears what a crashed process left, and nothing else in its directory', async () => {
    const [ended, running] = [spawnSync('true').pid, process.ppid];
    const kept = [`sources-${running}-1-a`, 'other'];
    const names = [`sources-${ended}-1-a`, `sources-${process.pid}-1-a`, ...kept];
    const cacheDir = bench.directory(Object.fromEntries(names.map((name) => [`${name}/file`, ''])));
    const [first, request] = [bench.source({ cacheDir }), inline(archiveOf(chartFiles()))];
    await first.use(request, await first.resolve(request, 0), async ({ archivePath }) => {
      await bench.source({ cacheDir }).close();
      expect(existsSync(archivePath)).to.equal(true);
    });
    await first.close();
    expect(readdirSync(cacheDir)).to.have.members(kept);
  });

  it('says so if its directory cannot be written', async () => {
    const source = bench.source({ cacheDir: join(bench.directory({ file: '' }), 'file/cache') });
    const error = await source.resolve(inline(archiveOf(chartFiles())), 0).catch((thrown) => thrown);
    expect(error).to.be.an('error').and.not.instanceOf(Failure);
    expect(error.message).to.include('--cache-dir').and.include('ENOTDIR');
    expect(error.cause.code).to.equal('ENOTDIR');
  });

  it('ends requests under way when it closes, while other sources went on', async () => {
    const dead = bench.closing(await startRepository());
    dead.setFault('hang');
    const source = bench.source({ timeoutMs: 600_000 });
    const waiting = failureOf(source.resolve(fromRepository(dead.url), 0), 'SourceUnavailable', 'stopping');
    await eventually(() => dead.requests.length > 0);
    await source.resolve(inline(archiveOf(chartFiles())), 0);
    await source.close();
    await waiting;
    await eventually(() => dead.openConnections() === 0);
  });
});
