import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { unpackArchive } from '../../../src/source/chart/archive.js';
import { listDirectory } from '../../../src/source/chart/directory.js';
import { Budget } from '../../../src/source/chart/files.js';
import { sha256 } from '../../../src/source/hashes.js';
import { startRepository } from '../../support/servers/repository.js';
import { archiveOf, chartFiles, type Files, indexOf, under, writeFiles } from '../../support/source/fixtures.js';
import { local, now, secret } from '../../support/source/requests.js';
import { failureOf, fileOf, workbench } from '../../support/source/workbench.js';
import { eventually } from '../../support/wait.js';

describe('local charts', () => {
  const bench = workbench();

  it('are the same chart at another path, relative or absolute, packed or not', async () => {
    const archive = archiveOf(chartFiles());
    const root = bench.directory({ ...under('a', chartFiles()), ...under('b/c', chartFiles()), 'web.tgz': archive });
    const chartRoot = join(bench.directory(), 'link');
    symlinkSync(root, chartRoot);
    const source = bench.source({ chartRoot });
    const charts = await Promise.all(
      ['web.tgz', 'a', './b/c/', join(root, 'a'), join(chartRoot, 'a')].map((path) => source.resolve(local(path), 0)),
    );
    expect(new Set(charts.map(({ digest }) => digest)).size).to.equal(1);
    expect(charts[0]?.sourceRevision).to.equal(sha256(archive));
  });

  it('are off without a chart root, and cannot leave it', async () => {
    const parent = bench.directory({ ...under('root/web', chartFiles()), ...under('root-2', chartFiles()) });
    symlinkSync('../root-2', join(parent, 'root/door'));
    symlinkSync('../../root-2/values.yaml', join(parent, 'root/web/leak.yaml'));
    await failureOf(bench.source().resolve(local(join(parent, 'root/web')), 0), 'NotAllowed', '--chart-root');
    const source = bench.source({ chartRoot: join(parent, 'root') });
    for (const path of ['../root-2', join(parent, 'root-2'), '../missing', 'door', 'web']) {
      await failureOf(source.resolve(local(path), 0), 'NotAllowed', 'outside --chart-root');
    }
    await failureOf(source.resolve(local('missing'), 0), 'ChartNotFound', '"missing"');
    writeFiles(parent, { 'root/web/.helmignore': 'leak.yaml' });
    await source.resolve(local('web'), 0);
  });

  it('follow links within the root, as a mounted ConfigMap has them', async () => {
    const chartRoot = bench.directory({ ...under('web/..2024_01_01', chartFiles()), 'common/note.txt': 'shared' });
    const links = {
      '..data': '..2024_01_01',
      'Chart.yaml': '..data/Chart.yaml',
      templates: '..data/templates',
      files: '../common',
    };
    for (const [name, target] of Object.entries(links)) symlinkSync(target, join(chartRoot, 'web', name));
    expect(await fileOf(bench.source({ chartRoot }), local('web'), 'files/note.txt')).to.equal('shared');
  });

  it('are refused with a circle of links, a pipe or a backslash in a name', async () => {
    const chartRoot = bench.directory({
      ...under('circle', chartFiles()),
      ...under('pipe', chartFiles()),
      ...under('slash', chartFiles('a', '1.0.0', { 'a\\b': '' })),
    });
    symlinkSync('..', join(chartRoot, 'circle/templates/up'));
    execFileSync('mkfifo', [join(chartRoot, 'pipe/.helmignore')]);
    const source = bench.source({ chartRoot });
    for (const [path, cause] of Object.entries({
      circle: 'in a circle',
      pipe: 'not a regular file',
      slash: 'backslash',
    })) {
      await failureOf(source.resolve(local(path), 0), 'InvalidChart', cause);
    }
  });

  for (const rules of [
    '\uFEFF*.bak\r\n# note\r\n /top.txt \r\nbuild/\r\nfiles/?.t[a-x]t\r\n\\[x].md\r\n[^a-z].md',
    '![Ct-v]*',
    'files/*/deep.txt\n.*',
  ]) {
    it(`leave out what helm leaves out for the .helmignore ${JSON.stringify(rules)}`, async () => {
      const names = [
        'a.bak',
        'top.txt',
        'files/top.txt',
        'build/out',
        'files/build',
        'files/a.txt',
        'files/ab.txt',
        'files/a/deep.txt',
      ];
      const extra = [
        ...names,
        'files/a/b/deep.txt',
        'templates/.swp',
        'templates/a.bak',
        '[x].md',
        '7.md',
        'é.md',
        'x.md',
      ];
      const path = bench.directory(
        chartFiles('web', '1.0.0', { ...Object.fromEntries(extra.map((name) => [name, ''])), '.helmignore': rules }),
      );
      const inHelm = await unpackArchive(readFileSync(await bench.pack(path)), new Budget());
      expect((await listDirectory({ path, name: 'root' }, path)).files.map((file) => file.path)).to.have.members([
        ...inHelm.keys(),
      ]);
    });
  }

  it('name the line of a .helmignore that helm refuses', async () => {
    for (const rule of ['**/a', '[a']) {
      const chartRoot = bench.directory(chartFiles('web', '1.0.0', { '.helmignore': `a\n${rule}` }));
      await failureOf(bench.source({ chartRoot }).resolve(local('.'), 0), 'InvalidChart', '.helmignore line 2');
    }
  });

  it('are not read again while unchanged, and show an edit that keeps size and time', async () => {
    const [chartRoot, cacheDir] = [bench.directory(chartFiles()), bench.directory()];
    const values = join(chartRoot, 'values.yaml');
    utimesSync(values, 1, 1);
    await eventually(async () => (await listDirectory({ path: chartRoot, name: 'root' }, chartRoot)).stamp);
    // With no room in the cache, every read of the chart ends in a write there.
    const source = bench.source({ chartRoot, cacheDir, cacheSizeBytes: 0 });
    const chart = await source.resolve(local('.'), now());
    const lastWrite = () => statSync(join(cacheDir, readdirSync(cacheDir)[0] ?? '')).mtimeMs;
    const before = lastWrite();
    expect(await source.resolve(local('.'), now())).to.deep.equal(chart);
    expect(lastWrite()).to.equal(before);
    writeFiles(chartRoot, { 'values.yaml': 'greeting: howdy\n' });
    utimesSync(values, 1, 1);
    expect(await fileOf(source, local('.'))).to.include('howdy');
  });
});

describe('dependencies of a directory', () => {
  const bench = workbench();

  async function parentOf(extra: (url: string) => Files = () => ({}), options = {}) {
    const repository = bench.closing(await startRepository(options));
    const publish = (...versions: string[]) => {
      for (const version of versions) repository.put(`${version}.tgz`, archiveOf(chartFiles('web', version)));
      repository.put('index.yaml', indexOf(...versions.map((version) => ({ version, urls: [`${version}.tgz`] }))));
    };
    publish('1.0.0', '1.1.0', '2.0.0');
    const declared = ['one', 'two'].map(
      (alias) => `{name: web, alias: ${alias}, version: ^1, repository: "${repository.url}"}`,
    );
    const chart = `apiVersion: v2\nname: parent\nversion: 1.0.0\ndependencies: [${declared}]\n`;
    return { repository, publish, chartRoot: bench.directory({ 'Chart.yaml': chart, ...extra(repository.url) }) };
  }
  const lockedAt = (version: string) => (url: string) => ({
    'Chart.lock': `dependencies: [{name: web, version: ${version}, repository: "${url}"}]`,
  });
  const versionsIn = async (source) =>
    source.use(local('.'), await source.resolve(local('.'), now()), async ({ archivePath }) => {
      const files = await unpackArchive(readFileSync(archivePath), new Budget());
      return [...files]
        .filter(([path]) => path.endsWith('/Chart.yaml'))
        .map(([, data]) => /version: (.*)/.exec(String(data))?.[1]);
    });

  it('make the chart that helm makes of it, and follow their range without a lock', async () => {
    const { chartRoot, publish } = await parentOf();
    const source = bench.source({ chartRoot });
    const { digest } = await source.resolve(local('.'), now());
    expect(readdirSync(chartRoot)).to.deep.equal(['Chart.yaml']);
    const copy = bench.directory({ 'Chart.yaml': readFileSync(join(chartRoot, 'Chart.yaml')) });
    await bench.helm('dependency', 'update', copy);
    publish('1.1.0', '1.2.0');
    expect(await versionsIn(source)).to.deep.equal(['1.2.0']);
    writeFiles(chartRoot, {
      'Chart.lock': readFileSync(join(copy, 'Chart.lock')),
      'web.tgz': readFileSync(await bench.pack(copy)),
      '.helmignore': '*.tgz\n.helmignore',
    });
    for (const path of ['.', 'web.tgz']) expect((await source.resolve(local(path), now())).digest).to.equal(digest);
  });

  it('honour Chart.lock, replacing a copy that is out of range, and refuse a lock that is out of date', async () => {
    const { chartRoot, repository } = await parentOf((url) => ({
      ...lockedAt('1.0.0')(url),
      'charts/web.tgz': archiveOf(chartFiles('web', '0.9.0')),
    }));
    const source = bench.source({ chartRoot });
    expect(await versionsIn(source)).to.deep.equal(['1.0.0']);
    writeFiles(chartRoot, {
      ...lockedAt('0.9.0')(repository.url),
      'charts/web.tgz': archiveOf(chartFiles('web', '0.9.0')),
    });
    await failureOf(
      source.resolve(local('.'), now()),
      'InvalidChart',
      'Chart.lock is out of date',
      'helm dependency update',
    );
  });

  it('come from the URL that helm wrote into the lock for the name of a repository', async () => {
    const { chartRoot, repository } = await parentOf();
    const named = readFileSync(join(chartRoot, 'Chart.yaml'), 'utf8').replaceAll(repository.url, '@team');
    const [copy, home] = [bench.directory({ 'Chart.yaml': named }), bench.directory()];
    const flags = [`--repository-config=${home}/repositories.yaml`, `--repository-cache=${home}`];
    await bench.helm('repo', 'add', 'team', repository.url, ...flags);
    await bench.helm('dependency', 'update', copy, ...flags);
    writeFiles(chartRoot, { 'Chart.yaml': named, 'Chart.lock': readFileSync(join(copy, 'Chart.lock')) });
    const [ours, helms] = [chartRoot, copy].map((root) => bench.source({ chartRoot: root }).resolve(local('.'), 0));
    expect((await ours).digest).to.equal((await helms).digest);
  });

  it('need no repository when they are in charts/, whatever the lock says', async () => {
    const { chartRoot, repository } = await parentOf((url) => ({
      ...lockedAt('1.1.0')(url),
      ...under('charts/web', chartFiles()),
    }));
    expect(await versionsIn(bench.source({ chartRoot }))).to.deep.equal(['1.0.0']);
    expect(repository.requests).to.deep.equal([]);
  });

  it('are bound to the allowed sources, and get credentials only with passCredentials', async () => {
    const auth = { username: 'team', password: 'hunter2' };
    const { chartRoot, repository } = await parentOf(undefined, { auth });
    const request = { ...local('.'), credentials: secret(auth) };
    await failureOf(
      bench.source({ chartRoot, allowedSources: [`${repository.url}/other`] }).resolve(request, 0),
      'NotAllowed',
      'the dependency "web"',
    );
    await failureOf(
      bench.source({ chartRoot }).resolve(request, 0),
      'SourceUnavailable',
      'the dependency "web"',
      '401',
    );
    expect(repository.requests.map(({ headers }) => headers.authorization)).to.deep.equal([undefined]);
    await bench.source({ chartRoot }).resolve({ ...request, passCredentials: true }, 0);
  });

  for (const [declared, cause] of Object.entries({
    '{name: db}': 'is not in charts/',
    '{name: db, repository: "@stable"}': 'is not in charts/',
    '{name: db, repository: "file://../none"}': 'no directory at "file://../none"',
    '{name: db, version: ^2, repository: "file://../db"}': 'holds "db" 1.0.0',
    '{name: web, repository: "file://."}': 'in a circle',
  })) {
    it(`are refused if declared as ${declared}`, async () => {
      const chartRoot = bench.directory({
        'web/Chart.yaml': `name: web\nversion: 1.0.0\ndependencies: [${declared}]`,
        ...under('db', chartFiles('db')),
      });
      await failureOf(bench.source({ chartRoot }).resolve(local('web'), 0), 'InvalidChart', cause);
    });
  }
});
