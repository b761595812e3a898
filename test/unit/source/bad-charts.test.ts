import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { expect } from 'chai';
import { outsideReferences } from '../../../src/source/chart/schema-references.js';
import { LIMITS, MIB } from '../../../src/source/limits.js';
import { startServer } from '../../support/servers/repository.js';
import { archiveOf, chartFiles, type Files, tarOf, under } from '../../support/source/fixtures.js';
import { fromRepository, inline } from '../../support/source/requests.js';
import { failureOf, workbench } from '../../support/source/workbench.js';

const GOOD = under('web', chartFiles());
const withChartYaml = (text: string) => archiveOf({ 'Chart.yaml': text });
const numbered = (count: number, content: Buffer): Files =>
  Object.fromEntries(Array.from({ length: count }, (_, n) => [`files/${n}`, content]));
const nested = (depth: number): Buffer =>
  archiveOf(chartFiles('a', '1.0.0', depth ? { 'charts/a.tgz': nested(depth - 1) } : {}));

describe('a bad chart', () => {
  const bench = workbench();
  const laughs = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`)}]`).join('\n');

  const CASES: [what: string, make: () => Buffer, cause: string][] = [
    ['a web page', () => Buffer.from('<html>'), 'not a gzipped archive'],
    ['an archive that is cut short', () => archiveOf(chartFiles()).subarray(0, -12), 'corrupt or cut short'],
    [
      'a tar file that is cut short',
      () => gzipSync(tarOf({ ...GOOD, 'web/z': 'z'.repeat(4000) }).subarray(0, -3000)),
      'corrupt or cut short',
    ],
    ['gzip of something else', () => gzipSync('text '.repeat(500)), 'corrupt'],
    ['gzip of gzip', () => gzipSync(archiveOf(chartFiles())), 'gzipped twice'],
    ['an entry that climbs out', () => gzipSync(tarOf({ ...GOOD, 'web/a/../../x': '' })), 'leads outside'],
    ['an entry that climbs out by backslashes', () => gzipSync(tarOf({ ...GOOD, 'web\\..\\x': '' })), 'leads outside'],
    ['an absolute entry', () => gzipSync(tarOf({ ...GOOD, '/x/y': '' })), 'leads outside'],
    ['no top directory', () => gzipSync(tarOf(chartFiles())), 'helm package'],
    ['no Chart.yaml', () => archiveOf({ 'values.yaml': '' }), 'no Chart.yaml'],
    ['an empty Chart.yaml', () => withChartYaml(''), 'has no name'],
    ['a broken Chart.yaml', () => withChartYaml('name: a\n  version: 1'), 'line 2'],
    ['a name that is a path', () => withChartYaml('name: ../a\nversion: 1.0.0'), 'must not be a path'],
    ['a version that is none', () => withChartYaml('name: a\nversion: next'), '"next"'],
    ['aliases that multiply', () => withChartYaml(`k0: &a0 [x]\n${laughs}`), 'aliases'],
    [
      'an alias to itself',
      () => withChartYaml('name: a\nversion: 1.0.0\ndependencies: &a [{name: b, import-values: *a}]'),
      'alias',
    ],
    [
      'a broken subchart',
      () => archiveOf(chartFiles('a', '1.0.0', { 'charts/b.tgz': 'text' })),
      'in "charts/b.tgz", it is not',
    ],
    ['subcharts nested too deep', () => nested(LIMITS.subchartDepth + 1), 'more than 10 deep'],
    [
      'a file that is too large',
      () => archiveOf({ big: Buffer.alloc(LIMITS.fileBytes + 1) }),
      '"big" is larger than 5 MiB',
    ],
    ['too many files', () => archiveOf(numbered(LIMITS.files + 1, Buffer.alloc(0))), 'more than 20000 files'],
    [
      'subcharts that are too large together',
      () => {
        const subchart = archiveOf(chartFiles('b', '1.0.0', numbered(2, Buffer.alloc(4 * MIB))));
        return archiveOf(
          chartFiles(
            'a',
            '1.0.0',
            Object.fromEntries(Array.from({ length: 13 }, (_, n) => [`charts/${n}.tgz`, subchart])),
          ),
        );
      },
      'larger than 100 MiB',
    ],
  ];
  for (const [what, make, cause] of CASES) {
    it(`is refused: ${what}`, async () => {
      const source = bench.source();
      await failureOf(source.resolve(inline(make()), 0), 'InvalidChart', 'the archive is not a valid chart', cause);
      expect(source.cacheBytes()).to.equal(0);
    });
  }

  it('is refused by its announced size, or once an endless download passes the limit', async () => {
    const chunk = Buffer.alloc(MIB);
    const server = bench.closing(
      await startServer(({ url }, response) => {
        if (url === '/index.yaml') response.writeHead(200, { 'content-length': LIMITS.indexBytes + 1 }).flushHeaders();
        else response.on('drain', () => response.write(chunk)).write(chunk);
      }),
    );
    const source = bench.source();
    await failureOf(source.resolve(fromRepository(server.url), 0), 'SourceUnavailable', 'limit of 256 MiB');
    await failureOf(
      source.resolve({ location: { kind: 'archive', url: server.url } }, 0),
      'InvalidChart',
      'limit of 50 MiB',
    );
  });
});

describe('a values.schema.json', () => {
  const bench = workbench();
  const DRAFT_7 = 'http://json-schema.org/draft-07/schema#';
  const kinds = (schema: object) => outsideReferences(Buffer.from(JSON.stringify(schema))).map(({ kind }) => kind);
  const withSchema = (schema: object | string) =>
    chartFiles('web', '1.0.0', { 'values.schema.json': typeof schema === 'string' ? schema : JSON.stringify(schema) });

  /** Each makes helm read `file`. */
  const reading = (file: string): (object | string)[] => [
    { $ref: `file://${file}` },
    { $ref: `FILE://localhost${file}` },
    { $ref: file },
    { $ref: file.slice(1) },
    { $dynamicRef: `../..${file}` },
    `\uFEFF{"\\u0024ref": "\\u0066ile://${file}"}`,
    { $id: `file://${file}.other`, $ref: 'secret.json' },
    { $id: `file://${file}?`, allOf: [{ $ref: '#' }] },
    { $schema: `file://${file}` },
    { $ref: '#/default', default: { $ref: file } },
    { $ref: '#/properties/a%2Fdefault', properties: { a: { default: { $ref: file } } } },
    { $ref: '#/$defs', $defs: { properties: { default: { $ref: file } } } },
    { properties: { default: { $ref: file } } },
    { $ref: file, examples: [{ $id: file }] },
    { $schema: DRAFT_7, $id: 'https://schemas.test/a', $ref: file },
    { $schema: DRAFT_7, allOf: [{ $ref: file }], $defs: { a: { $id: file } } },
    { id: 'https://schemas.test/a', $ref: file },
  ];

  it('cannot read a local file by any spelling with which helm would', async () => {
    const file = join(bench.directory({ 'secret.json': 'not JSON' }), 'secret.json');
    const source = bench.source();
    for (const schema of reading(file)) {
      const said = await bench.helm('template', bench.directory(withSchema(schema))).catch((error) => error.stderr);
      expect(said, JSON.stringify(schema)).to.include('failing loading').and.include('invalid character');
      await failureOf(source.resolve(inline(archiveOf(withSchema(schema))), 0), 'InvalidChart', 'local file');
    }
  });

  it('is refused only while helm would load it, as helm refuses a reference to a file of the chart', async () => {
    const source = bench.source();
    for (const [schema, cause] of [
      [{ properties: { image: { $ref: './image.json' } } }, '"./image.json"'],
      ['['.repeat(9999) + ']'.repeat(9999), '200 deep'],
    ] as const) {
      const request = inline(archiveOf({ ...withSchema(schema), 'image.json': '{}' }));
      const skipping = { ...request, skipSchemaValidation: true };
      await source.use(skipping, await source.resolve(skipping, 0), async ({ archivePath }) => {
        expect(await bench.helm('template', archivePath, '--skip-schema-validation')).to.include('kind: ConfigMap');
        expect(await bench.helm('template', archivePath).catch((error) => error.stderr)).to.include('Error: ');
      });
      await failureOf(source.resolve(request, 0), 'InvalidChart', cause, 'skipSchemaValidation');
    }
  });

  it('is checked in every subchart', async () => {
    const inner = archiveOf(chartFiles('inner', '1.0.0', { 'values.schema.json': '{"$ref": "other.json"}' }));
    const chart = chartFiles(
      'web',
      '1.0.0',
      under('charts/middle', chartFiles('middle', '1.0.0', { 'charts/inner.tgz': inner })),
    );
    await failureOf(bench.source().resolve(inline(archiveOf(chart)), 0), 'InvalidChart', '"inner"', '"other.json"');
  });

  it('may refer within itself, as generated and bundled schemas do', () => {
    for (const schema of [
      {
        $schema: 'http://json-schema.org/schema#',
        $id: 'http://example.com/example.json',
        properties: { a: { $id: '#/properties/a', $ref: '#/$defs/b' } },
      },
      {
        $schema: DRAFT_7,
        $defs: { a: { $id: 'a', items: { $ref: '#' } } },
        properties: { $ref: { type: 'string' }, a: { default: { id: 'any text' } } },
      },
      {
        $ref: 'common.json#/$defs/a',
        $defs: { common: { $id: 'common.json', $defs: { a: { $ref: 'values.schema.json' } } } },
      },
      {
        $ref: 'https://schemas.test/v1/a.json',
        $defs: {
          a: { $id: 'https://schemas.test/v1/a.json', $ref: 'b.json' },
          b: { $id: 'https://schemas.test/v1/b.json' },
        },
      },
      { properties: { schema: { $ref: DRAFT_7 } } },
    ]) {
      expect(kinds(schema), JSON.stringify(schema)).to.deep.equal([]);
    }
  });

  it('may have any usual $id, and examples that look like references, from which helm loads nothing', async () => {
    const starts = ['', '/', 'file:///', 'file://host/', 'oci://127.0.0.1:1/', 'https://127.0.0.1:1/'];
    const ends = ['a.json', 'my chart', 'a/../b c/', './a', 'a.json?raw=true', 'my%20chart/a:1.0'];
    const ids = starts.flatMap((start) => ends.slice(0, start.includes(':') ? 6 : 4).map((end) => [start, end]));
    const resource = ($id: string) => ({ $id, properties: { a: { $ref: '#/$defs/a' } }, $defs: { a: {} } });
    const schema = {
      ...resource('file://values.schema.json'),
      allOf: ids.map(([start, end], index) => resource(`${start}${index}/${end}`)),
      default: { openapi: { $ref: 'pet.json#/components/pet' } },
      examples: [{ $schema: 'https://127.0.0.1:1/renovate.json' }],
    };
    expect(await bench.helm('template', bench.directory(withSchema(schema)))).to.include('kind: ConfigMap');
    expect(kinds(schema)).to.deep.equal([]);
  });

  it('may refer to a remote schema unless the operator refuses those', async () => {
    const schemas = [
      { $ref: 'https://schemas.test/a.json?token=abc' },
      { $id: 'https://schemas.test/a', $ref: 'b' },
      { $schema: 'https://schemas.test/meta' },
    ];
    for (const schema of schemas) {
      const request = inline(archiveOf(withSchema(schema)));
      await bench.source().resolve(request, 0);
      await bench.source({ refuseRemoteSchemas: true }).resolve({ ...request, skipSchemaValidation: true }, 0);
      const { message } = await failureOf(
        bench.source({ refuseRemoteSchemas: true }).resolve(request, 0),
        'NotAllowed',
        'remote',
      );
      expect(message).not.to.include('token');
    }
  });
});
