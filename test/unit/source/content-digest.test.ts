import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { archiveOf, chartFiles, type Files, tarOf, under } from '../../support/source/fixtures.js';
import { inline, local, now } from '../../support/source/requests.js';
import { workbench } from '../../support/source/workbench.js';

const UNTIDY_CHART = `# A comment
version: "1.2.3"
apiVersion: v2
name: web
appversion: 1.10
description: |
  Two
  lines\twith a tab
unknownField: dropped
deprecated: no
keywords: [yes, 7, 20240101.5]
sources: []
maintainers: [{name: Zoë, extra: 1}]
annotations: {b: "", a: 0.5, note: "kept\\nas it is"}
dependencies:
  - {name: db, version: 2.x, condition: db.enabled, import-values: [data, {child: a, parent: b}]}
  - {name: cache, version: "3.0.0", repository: "", tags: [], enabled: false}
`;

const FAMILY: Files = {
  ...chartFiles('web', '1.2.3', { 'Chart.yaml': UNTIDY_CHART, 'files/bom.txt': '\uFEFFtext', 'charts/_skipped/x': '' }),
  'Chart.lock': 'generated: 2024-01-01T00:00:00.000+00:00\ndigest: sha256:00\ndependencies: []\n',
  ...under('charts/any-name', chartFiles('db', '2.0.0', { 'charts/deep.tgz': archiveOf(chartFiles('deep')) })),
  'charts/cache-3.0.0.tgz': archiveOf(chartFiles('cache', '3.0.0', { 'crds/a.yaml': '# none\n' })),
  'charts/cache-3.0.0.tgz.prov': 'signature',
};

describe('the content digest', () => {
  const bench = workbench();
  const resolveArchive = (archive: Buffer) => bench.source().resolve(inline(archive), now());
  const resolveDirectory = (chartRoot: string) => bench.source({ chartRoot }).resolve(local('.'), now());

  for (const [kind, files] of Object.entries({
    'an untidy chart with subcharts': FAMILY,
    'a chart of API version 1': {
      ...chartFiles('old', '0.1.0', { 'Chart.yaml': 'name: old\nversion: 0.1\nappVersion: 1234e56\n' }),
      'requirements.yaml': 'dependencies: [{name: db, version: 1.0.0}]\n',
      ...under('charts/db', chartFiles('db')),
    },
  })) {
    it(`is the same for ${kind}, its package and a re-pack`, async () => {
      const directory = bench.directory(files);
      const { digest } = await resolveDirectory(directory);
      const reversed = Object.fromEntries(Object.entries(under('other', files)).reverse());
      expect((await resolveArchive(readFileSync(await bench.pack(directory)))).digest).to.equal(digest);
      expect((await resolveArchive(gzipSync(tarOf(reversed, {}, new Date())))).digest).to.equal(digest);
    });
  }

  it('never changes for a given chart, since releases store it', async () => {
    expect((await resolveArchive(archiveOf(FAMILY))).digest).to.equal(
      'sha256:1c56f2ede2f563cf534f4f30b413cd3b086aec2270802dc584d08731915e9c52',
    );
  });

  it('changes with anything that can change a render', async () => {
    const edits: Files[] = [
      {},
      { 'values.yaml': 'greeting: hi\n' },
      { 'files/new': '' },
      { 'Chart.yaml': UNTIDY_CHART.replace('1.10', '"1.10"') },
      { 'Chart.yaml': UNTIDY_CHART.replace('db.enabled', 'db.on') },
      { 'charts/any-name/charts/deep.tgz': archiveOf(chartFiles('deep', '1.0.0', { 'templates/more.yaml': '' })) },
    ];
    const charts = await Promise.all(edits.map((edit) => resolveArchive(archiveOf({ ...FAMILY, ...edit }))));
    expect(new Set(charts.map(({ digest }) => digest)).size).to.equal(edits.length);
  });

  it('stands for an archive that helm renders as it renders the original', async () => {
    const longPath = `files/${'long-name-'.repeat(15)}/größe-${'x'.repeat(120)}.txt`;
    const template = 'files: {{ .Files.Glob "files/**" | toJson }}\nchart: {{ toJson .Chart }}\n';
    const chartRoot = bench.directory({ ...FAMILY, [longPath]: 'far', 'templates/files.yaml': template });
    const source = bench.source({ chartRoot });
    const chart = await source.resolve(local('.'), now());
    expect(chart).to.include({ name: 'web', version: '1.2.3', appVersion: '1.1' });
    await source.use(local('.'), chart, async (open) => {
      const render = (path: string) => bench.helm('template', 'r', path, '--include-crds');
      expect(await render(open.archivePath)).to.equal(await render(chartRoot));
      expect(open.hasCrds).to.equal(true);
      expect(String(await open.readFile(`./${longPath}`))).to.equal('far');
      expect(await open.readFile('missing.yaml')).to.equal(undefined);
    });
  });
});
