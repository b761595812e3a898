import { execFile, execSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { helm3 } from '../../support/programs.js';
import { archiveOf, chartFiles, type Files, tarOf, under } from '../../support/source/fixtures.js';
import { inline, local } from '../../support/source/requests.js';
import { failureOf, workbench } from '../../support/source/workbench.js';

const ECHO = 'chart: {{ toJson .Chart }}\nvalues: {{ toJson .Values }}\nfiles: {{ toJson .Files }}';
const chart = (extra: Files = {}, name = 'web') =>
  chartFiles(name, '1.0.0', { 'templates/config.yaml': ECHO, ...extra });
const HEAD = 'apiVersion: v2\nname: web\nversion: 1.0.0\n';
const DB = archiveOf(chart({ 'values.yaml': 'exports: {shared: {port: 1}}' }, 'db'));
const APPLE_DOUBLE = Buffer.from('0005160700020000', 'hex');
const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, 'utf16le');

const DIRECTORIES: Record<string, Files> = {
  'numbers for versions': { 'Chart.yaml': 'name: web\nversion: 1.10\nappVersion: 2.0' },
  'a v before its version': { 'Chart.yaml': 'apiVersion: v2\nname: web\nversion: v01.2.3' },
  'a Chart.yaml in UTF-16': { 'Chart.yaml': utf16(HEAD.replaceAll('\n', '\r\n')) },
  'text that is no YAML after the first document of Chart.yaml': { 'Chart.yaml': `# a\n---\n${HEAD}---\n{{ notes` },
  'aliases, tags, conditions and imports in requirements.yaml': {
    'Chart.yaml': 'name: web\nversion: 1.0.0',
    'requirements.yaml': `dependencies:
      - {name: db, version: 1.0, alias: a, import-values: [shared]}
      - {name: db, version: ^1, alias: b, tags: [extra]}
      - {name: db, version: ^1, alias: c, tags: [extra], condition: "c.none,c.enabled"}`,
    'values.yaml': 'tags: {extra: no}\nc: {enabled: yes}',
    'charts/db.tgz': DB,
  },
  'a stale lock, and a subchart out of range': {
    'Chart.yaml': `${HEAD}dependencies: [{name: db, version: 2.0.0, repository: "@team"}]`,
    'Chart.lock': 'dependencies: [{name: other}]',
    'charts/db.tgz': DB,
  },
};

describe('an untidy chart', () => {
  const bench = workbench(helm3);
  const LONG = { [`files/${'é'.repeat(120)}`]: 'x' };
  const byTar = (command: string, extra: Files = {}) =>
    execSync(command, { cwd: bench.directory(under('web', chart(extra))) });

  const ARCHIVES: Record<string, () => Buffer> = {
    './ for its top directory': () => byTar('tar -C web -cz .'),
    "GNU's long names": () => byTar('tar --format=gnu -cz web', LONG),
    'PAX headers': () => byTar('tar --format=posix --pax-option=comment=abc -cz web', LONG),
    'links that lead out of it': () => byTar('ln -s ../../LICENSE web/a; ln -s /etc/passwd web/b; tar -cz web'),
    backslashes: () =>
      gzipSync(
        tarOf(
          Object.fromEntries(Object.entries(chart()).map(([path, data]) => [`a b\\${path.replace('/', '\\')}`, data])),
        ),
      ),
    "macOS's ._ files": () =>
      archiveOf(chart({ '._Chart.yaml': APPLE_DOUBLE, 'charts/._db.tgz': APPLE_DOUBLE, 'charts/db.tgz': DB })),
    'a line break after its end': () => Buffer.concat([archiveOf(chart()), Buffer.from('\r\n')]),
    'a file of line breaks, stored as it is': () =>
      gzipSync(tarOf(under('web', chart({ a: '\n'.repeat(200_000) }))), { level: 0 }),
  };

  async function render(chartRoot: string, path: string) {
    const source = bench.source({ chartRoot });
    const found = await source.resolve(local(path), 0);
    return source.use(local(path), found, ({ archivePath }) => bench.helm('template', archivePath));
  }

  async function expectAsHelm(files: Files, path: string) {
    const root = bench.directory(files);
    expect(await render(root, path)).to.equal(await bench.helm('template', join(root, path)));
  }

  for (const [what, make] of Object.entries(ARCHIVES))
    it(`renders as with helm from an archive with ${what}`, () => expectAsHelm({ 'web.tgz': make() }, 'web.tgz'));

  for (const [what, extra] of Object.entries(DIRECTORIES))
    it(`renders as with helm from a directory with ${what}`, () => expectAsHelm(chart(extra), '.'));

  for (const [what, values] of Object.entries({
    'are in UTF-16': utf16('a: café\r\nb: 2\r\n'),
    'end in a line of 4,096 bytes': `b: 2\na: ${'x'.repeat(4093)}`,
  })) {
    it(`has the defaults that Helm 3 reads when they ${what}`, async () => {
      const files = { 'values.yaml': values, 'templates/config.yaml': 'values: {{ toJson .Values }}' };
      const root = bench.directory(chart({ ...files, 'charts/db.tgz': archiveOf(chart(files, 'db')) }));
      const { stdout } = await promisify(execFile)(await helm3(), ['template', root], { env: { HOME: root } });
      const valuesIn = (manifest: string) => manifest.match(/^values: .*/gm);
      expect(valuesIn(await render(root, '.')))
        .to.have.length(2)
        .and.deep.equal(valuesIn(stdout));
    });
  }

  for (const format of ['gnu', 'posix']) {
    it(`is refused, and never read in part, if a ${format} archive has a sparse file`, async () => {
      const archive = byTar(`truncate -s 1M web/hole; tar --format=${format} --sparse -cz web`);
      await failureOf(bench.source().resolve(inline(archive), 0), 'InvalidChart', 'sparse file');
    });
  }
});
