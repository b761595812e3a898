import { join } from 'node:path';
import { expect } from 'chai';
import fc from 'fast-check';
import { dump } from 'js-yaml';
import { MemoryBudget } from '../../../src/shares/memory-budget.js';
import { readIndexFile } from '../../../src/source/kinds/repository/index-file.js';
import { JsonIndexReader } from '../../../src/source/kinds/repository/index-json.js';
import { parseWholeIndex } from '../../../src/source/kinds/repository/index-parser.js';
import { IndexError } from '../../../src/source/kinds/repository/index-table.js';
import { YamlIndexReader } from '../../../src/source/kinds/repository/index-yaml.js';
import { indexOf } from '../../support/source/fixtures.js';
import { workbench } from '../../support/source/workbench.js';
import { compareChoices } from './compare-with-helm.js';
import { rangeText, versionText } from './version-samples.js';

const SMALL = 'apiVersion: v1\nentries:\n  web:\n  - name: web\n    version: 1.0.0\n    urls:\n    - wéb.tgz\n';

function largeIndex() {
  const description = 'Looks like structure:\n- name: fake\n  version: 9.9.9\n# and a comment\n\nentries:\n';
  const entry = (name: string, n: number) => ({
    name,
    version: `1.${n}.0`,
    description,
    urls: [`${name}-${n}-é.tgz`],
    digest: 'a'.repeat(64),
  });
  const chart = (name: string, count: number) => [name, Array.from({ length: count }, (_, n) => entry(name, n))];
  return {
    apiVersion: 'v1',
    entries: Object.fromEntries([chart('few', 2), chart('many', 2500), chart('__proto__', 1), chart('last', 300)]),
    generated: '2024-01-01T00:00:00Z',
  };
}

describe('repository indexes', () => {
  const bench = workbench();
  const read = (text: string | Buffer) =>
    readIndexFile(join(bench.directory({ index: text }), 'index'), { memory: new MemoryBudget() });
  const errorIn = (text: string) =>
    read(text).then(
      () => 'none',
      (error) => (error instanceof IndexError ? error.message : Promise.reject(error)),
    );

  it('yield the archive that helm picks, for seeded versions and ranges', async () => {
    const versions = fc.sample(versionText, { seed: 4, numRuns: 12 });
    const index = indexOf(...versions.map((version, n) => ({ version, urls: [`${n}.tgz`] })));
    const ranges = ['', ...versions.slice(0, 5), ...fc.sample(rangeText, { seed: 5, numRuns: 25 })];
    const choices = await compareChoices(
      index,
      ranges.map((range) => ['web', range]),
    );
    expect(choices.filter(({ helm, windvane }) => helm !== windvane)).to.deep.equal([]);
    expect(choices.filter(({ helm }) => helm)).to.have.length.above(15);
  });

  for (const [form, text, isUsable] of [
    ['a BOM', `\uFEFF${SMALL}`, true],
    ['CRLF', SMALL.replaceAll('\n', '\r\n'), true],
    [
      'tabs in comments',
      `#\ttop\n${SMALL.replace('entries:', 'entries: #\tall').replace('1.0.0', '1.0.0\t# first\n#\tnote')}`,
      true,
    ],
    ['several documents', `---\n${SMALL}---\n${SMALL.replace('1.0.0', '2.0.0').replace('wéb', 'second')}`, true],
    [
      'JSON and a BOM',
      `\uFEFF{"apiVersion": "v1", "entries": {"web": [{"name": "web", "version": "1.0.0", "urls": ["a.tgz"]}]}}`,
      true,
    ],
    ['an unindented bracket', SMALL.replace('urls:\n    - wéb.tgz', 'urls: [\n  a.tgz\n]'), true],
    ['a broken second document', `${SMALL.replace('entries:', 'entries: &all')}---\n[`, true],
    ['an empty first document', `---\n---\n${SMALL}`, false],
    ['no apiVersion', SMALL.replace('apiVersion: v1\n', ''), false],
    ['only a comment', '# nothing\n', false],
    ['nothing at all', '', false],
  ] as const) {
    it(`with ${form} are read as helm reads them`, async () => {
      const [choice] = await compareChoices(text, [['web', '']]);
      expect(choice?.windvane).to.equal(choice?.helm);
      expect([choice?.helm !== undefined, (await errorIn(text)) === 'none']).to.deep.equal([isUsable, isUsable]);
    });
  }

  const entry = (version: string, more = {}) => ({ name: 'web', version, urls: [`${version}.tgz`], ...more });
  const listing = (...web: unknown[]) => ({ apiVersion: 'v1', entries: { web } });
  const besideFirst = (more: object) => dump(listing(entry('1.0.0'), entry('2.0.0', more)));
  const capitals = { APIVersion: 'v1', Entries: { web: [{ Name: 'web', Version: '1.0.0', URLs: ['1.0.0.tgz'] }] } };
  for (const [form, text, path = '/stable/1.0.0.tgz'] of [
    ['null and empty entries', dump(listing(null, {}, entry('1.0.0'), entry('latest')))],
    ['one version twice', dump(listing(entry('1.0.0'), entry('1.0.0', { urls: ['again.tgz'] })))],
    ['anchors', `${SMALL.replace('- name', '- &web\n    name').replace('wéb', '1.0.0')}  db: [{<<: *web}]\n`],
    ['an alias that no chart may have', besideFirst({ dependencies: [{ name: 'db', alias: 'a.b' }] })],
    ['a dependency twice', besideFirst({ dependencies: [{ name: 'db' }, { name: 'db' }, null] }), '/stable/2.0.0.tgz'],
    ['capitals in their keys', dump(capitals)],
    ['capitals in their keys, as JSON', JSON.stringify(capitals)],
    [
      'JSON that escapes an emoji and a half',
      JSON.stringify(listing(entry('1.0.0', { home: 'E' }))).replace('"E"', '"\\ud83d\\ude42\\ud83d"'),
    ],
    ['JSON that is no YAML', JSON.stringify(listing(entry('1.0.0'))).replaceAll(':', '\n:')],
    ['a URL above the repository', besideFirst({ urls: ['../a b+é.tgz?x=1'] }), '/a%20b+%C3%A9.tgz'],
  ]) {
    it(`with ${form} yield the archive that helm picks`, async () => {
      expect((await compareChoices(text, [['web', '']]))[0]).to.include({ helm: path, windvane: path });
    });
  }

  it('give the same table in pieces as whole, in every layout', async () => {
    const index = largeIndex();
    const block = dump(index, { seqNoIndent: true });
    const expected = parseWholeIndex(block).rows();
    expect([...expected.values()].map((rows) => rows.length)).to.deep.equal([2, 2500, 1, 300]);
    for (const text of [block, `---\n${dump(index, { indent: 4 })}`.replaceAll('\n', '\r\n')]) {
      const reader = new YamlIndexReader();
      for (let start = 0; start < text.length; start += 9973) reader.write(text.slice(start, start + 9973));
      expect(reader.end().rows()).to.deep.equal(expected);
    }
    expect((await read(JSON.stringify(index))).rows()).to.deep.equal(expected);
  });

  it('are read in pieces as JSON, whatever their strings hold', () => {
    const { apiVersion, entries } = largeIndex();
    const odd = [{ name: 'odd', version: '1.0.0', description: '"],{\\', urls: ["#'\x7f\x85\u2028 🙂\\"] }];
    const index = { entries: { 'a"[,': odd, ...entries }, apiVersion };
    const expected = parseWholeIndex(dump(index)).rows();
    for (const text of [
      JSON.stringify(index),
      `\t${JSON.stringify(index, null, '\t')}\n`,
      JSON.stringify(index).replaceAll('"name":', '"name"\n:'),
    ]) {
      const reader = new JsonIndexReader();
      for (let start = 0; start < text.length; start += 97) reader.write(text.slice(start, start + 97));
      expect(reader.end().rows()).to.deep.equal(expected);
    }
  });

  it('are refused as JSON that is cut short', async () => {
    expect(await errorIn(JSON.stringify(largeIndex()).slice(0, -1))).to.include('never closed');
  });

  it('keep a version that looks like a number as it was written', async () => {
    expect((await read(SMALL.replace('1.0.0', '1.10'))).entriesOf('web')[0]?.version).to.equal('1.10');
  });

  it('are read whole when an alias reaches far back', async () => {
    const text = dump(largeIndex()).replace('name: few', 'name: &first few').replace('name: last', 'name: *first');
    expect((await read(text)).entriesOf('last')).to.have.length(300);
  });

  it('are refused for an error anywhere in them, with its line', async () => {
    const text = dump(largeIndex());
    expect(await errorIn(`${text}\nbroken: [\n`)).to.match(new RegExp(`line ${text.split('\n').length + 1}:`));
    expect(await errorIn('apiVersion: v1\nentries: [a]\n')).to.include('not a mapping');
  });

  it('cannot multiply their entries through aliases', async () => {
    const entries = Array.from({ length: 2000 }, () => '*e').join(',');
    const charts = Array.from({ length: 2000 }, (_, n) => `  c${n}: *l\n`).join('');
    expect(
      await errorIn(`apiVersion: v1\nentries:\n  a: &l [&e {name: a, version: 1.0.0}, ${entries}]\n${charts}`),
    ).to.include('alias');
  });
});
