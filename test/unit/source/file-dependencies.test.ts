import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { archiveOf, chartFiles, type Files, under } from '../../support/source/fixtures.js';
import { local, now } from '../../support/source/requests.js';
import { failureOf, workbench } from '../../support/source/workbench.js';

const child = (name: string, version: string, mark: string, extra: Files = {}) =>
  chartFiles(name, version, {
    'templates/config.yaml': `mark: ${mark}\nchart: {{ toJson .Chart }}\nvalues: {{ toJson .Values }}\nat: {{ .Template.Name }}`,
    ...extra,
  });
const parent = (dependencies: string, extra: Files = {}) =>
  under('web', {
    ...child('web', '1.0.0', 'parent'),
    'Chart.yaml': `apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [${dependencies}]`,
    ...extra,
  });

describe('file:// dependencies', () => {
  const bench = workbench();

  async function render(chartRoot: string, path = 'web') {
    const source = bench.source({ chartRoot });
    const chart = await source.resolve(local(path), now());
    return source.use(local(path), chart, ({ archivePath }) => bench.helm('template', archivePath));
  }

  it('may lie in charts/ and lack a dependency of their own that nothing could fetch, as with helm', async () => {
    const metadata =
      'apiVersion: v2\nname: db\nversion: 1.0.0\ndependencies: [{name: extra, version: 1.0.0, repository: "@team", condition: extra.enabled}]';
    const db = under('charts/db', child('db', '1.0.0', 'in place', { 'Chart.yaml': metadata }));
    const root = bench.directory(parent('{name: db, version: 1.0.0, repository: "file://charts/db"}', db));
    expect(await render(root)).to.equal(await bench.helm('template', join(root, 'web')));
  });

  const PINNED = '{name: db, version: 1.0.0, repository: "file://../db"}';
  const COPY = { 'charts/db-1.0.0.tgz': archiveOf(child('db', '1.0.0', 'copy')) };
  for (const [what, directory] of Object.entries({
    'has moved on': child('db', '2.0.0', 'new'),
    'has moved on, to dependencies that are not at hand': {
      'Chart.yaml': 'name: db\nversion: 2.0.0\ndependencies: [{name: absent}]',
    },
    'holds another chart': child('other', '1.0.0', 'new'),
    'holds no chart any more': { 'README.md': 'moved' },
  })) {
    it(`give the copy in charts/, as helm does, when the directory ${what}`, async () => {
      const root = bench.directory({ ...parent(PINNED, COPY), ...under('db', directory) });
      expect(await render(root))
        .to.include('mark: copy')
        .and.equal(await bench.helm('template', join(root, 'web')));
    });
  }

  it('never fall back to the copy because an edit broke the directory', async () => {
    const root = bench.directory({ ...parent(PINNED, COPY), 'db/Chart.yaml': 'name: db\n  version: 1.0.0' });
    await failureOf(render(root), 'InvalidChart', 'in the dependency "db"', 'line 2');
  });

  const aliased = (range: string) =>
    `{name: db, alias: one, version: "${range}", repository: "file://../a", import-values: [shared]},
     {name: db, alias: two, version: "${range}", repository: "file://../b", condition: two.on},
     {name: db, alias: three, version: "${range}", repository: "file://../b", condition: three.enabled}`;
  const VALUES = { 'values.yaml': 'one: {greeting: hi}\nthree: {enabled: false}' };
  const EXPORTS = { 'values.yaml': 'exports: {shared: {from: a}}' };

  for (const [what, range, second, isV1] of [
    ['one name and version', '1.0.0', '1.0.0', false],
    ['one name and range', '^1', '1.1.0', false],
    ['one name and version in requirements.yaml', '1.0.0', '1.0.0', true],
  ] as const) {
    it(`of ${what} each render their own directory, as helm renders an alias`, async () => {
      const v1 = {
        'Chart.yaml': 'name: web\nversion: 1.0.0',
        'requirements.yaml': `dependencies: [${aliased(range)}]`,
      };
      const rootWith = (a: Files, b: Files) =>
        bench.directory({
          ...parent(aliased(range), { ...VALUES, ...(isV1 && v1) }),
          ...under('a', a),
          ...under('b', b),
        });
      const [a, b] = [child('db', '1.0.0', 'first', EXPORTS), child('db', second, 'second')];
      const documentOf = (manifest: string, path: string) =>
        manifest
          .split('---\n')
          .find((text) => text.startsWith(`# Source: web/${path}`))
          ?.trim();
      // Helm cannot hold both, so it is asked about each alone.
      const byHelm = (chart: Files) =>
        bench.helm(
          'template',
          join(
            bench.directory({
              ...parent(aliased(range), { ...VALUES, ...(isV1 && v1), ...under('charts/db', chart) }),
            }),
            'web',
          ),
        );
      const ours = await render(rootWith(a, b));
      expect(documentOf(ours, 'charts/one'))
        .to.include('mark: first')
        .and.equal(documentOf(await byHelm(a), 'charts/one'));
      expect(documentOf(ours, 'charts/two'))
        .to.include('mark: second')
        .and.equal(documentOf(await byHelm(b), 'charts/two'));
      expect(documentOf(ours, 'charts/three')).to.equal(undefined);
      expect(documentOf(ours, 'templates')).to.match(/"from":"a","one"/);
    });
  }

  it('of equal content stay the chart that helm packages', async () => {
    const db = child('db', '1.0.0', 'same', EXPORTS);
    const chartRoot = bench.directory({ ...parent(aliased('1.0.0')), ...under('a', db), ...under('b', db) });
    const { digest } = await bench.source({ chartRoot }).resolve(local('web'), 0);
    const archive = readFileSync(await bench.pack(join(chartRoot, 'web'), '--dependency-update'));
    const packed = bench.source({ chartRoot: bench.directory({ 'web.tgz': archive }) });
    expect((await packed.resolve(local('web.tgz'), 0)).digest).to.equal(digest);
  });
});
