import { expect } from 'chai';
import fc from 'fast-check';
import { dig, type Json } from '../../../src/api/json.js';
import { parseYamlDocuments, toYaml, YamlError } from '../../../src/yaml/yaml.js';
import { comparable, kubectlReadings, ourReading, REFUSED } from './kubectl-reading.js';

const joined = (pieces: string[], maxLength: number) =>
  fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength }).map((parts) => parts.join(''));

const WORDS = 'y N yes No ON oFF true False null NULL nUll ~ = << .inf -.Inf .NaN 2024-01-02 1:30 --- ...'.split(' ');
const numberLike = joined([...'00112789__..eE+-xXbBoOf', '0x', '0b', '0o', 'e38', '123456', '922337203685477580'], 5);
const textLike = joined([...'ab1  \t\n:#-?,[]{}&*!|>\'"%@`\\é😀\u00a0\u2028', ': ', '\n  ', '\\n', '\\x4', "''"], 6);
const scalarText = fc.oneof(fc.constantFrom(...WORDS), numberLike, numberLike, textLike, textLike);

const READ: [string, string, Json][] = [
  ['YAML 1.1 booleans', 'v: [yes, no, on, Off, y, n, "no", oN]', [true, false, true, false, true, false, 'no', 'oN']],
  ['integers', 'v: [0644, 0o644, 089, 0x1F, 0b11, 1_000, -0, "012"]', [420, 420, 89, 31, 3, 1000, 0, '012']],
  ['floats', 'v: [1e3, 1.0e3, 1.10, .5, 1e999]', [1000, 1000, 1.1, 0.5, '1e999']],
  ['dates and times', 'v: [1:30, 2024-01-02, 2024-01-02T03:04:05Z]', ['1:30', '2024-01-02', '2024-01-02T03:04:05Z']],
  ['big integers', 'v: [9007199254740993, -9223372036854775808]', [9007199254740993n, -(2n ** 63n)]],
  ['integers beyond 64 bits', 'v: 100000000000000000000000', 1e23],
  ['binary', 'v: !!binary |\n  aGVs\n  bG8=', 'hello'],
  ['unknown tags', 'v: !a [!foo bar, !foo 1, ! 2, !!set {a}]', ['bar', '1', '2', { a: null }]],
  ['known tags', 'v: [!!str 1, !!int "2", !!float 3, !<tag:yaml.org,2002:str> no, !!str ]', ['1', 2, 3, 'no', '']],
  ['<< before a key', 'v: {<<: {a: 1, b: 1}, b: 2}', { a: 1, b: 2 }],
  ['<< after a key', 'v: {a: 2, <<: {a: 1}}', { a: 1 }],
  ['<< with a list', 'a: &a {x: 1}\nv:\n  <<: [*a, {x: 2, z: 2}]', { x: 1, z: 2 }],
  ['<< in quotes', 'v: {"<<": 1}', { '<<': 1 }],
  ['duplicate keys', 'v: {a: {b: 1}, a: {c: 2}}', { a: { c: 2 } }],
  ['keys of other types', 'v: {on: 1, 0x10: 2, 1.10: 3, 1e6: 4}', { true: 1, 16: 2, 1.1: 3, '1e+06': 4 }],
  ['__proto__', 'a: &a {__proto__: {x: 1}}\nv: {<<: *a}', { ['__proto__']: { x: 1 } }],
  ['explicit keys', 'v:\n  ? a\n  : - b\n  ? c', { a: ['b'], c: null }],
  ['an alias as a key', 'a: &k name\nv: {*k: 1}', { name: 1 }],
  ['a redefined anchor', 'v: [&a 1, *a, &a 2, *a]', [1, 1, 2, 2]],
  ['anchors on a map and its first key', 'a: &m\n  &k b: 1\nv: [*m, *k]', [{ b: 1 }, 'b']],
  ['under-indented double quotes', 'v:\n  a: "one\ntwo\n\nthree"', { a: 'one two\nthree' }],
  ['under-indented single quotes', "v:\n  - 'it''s\nok'", ["it's ok"]],
  ['under-indented brackets', 'v:\n  a: [1,\n2, {b:\n3,\n},\n]', { a: [1, 2, { b: 3 }] }],
  ['a block scalar header under its key', 'v:\n  a:\n  |\n   text', { a: 'text\n' }],
  ['a list at its key', 'v:\n- a\n-\n- - b\nw: 1', ['a', null, ['b']]],
  ['pairs and colons in brackets', 'v: [a: b, "c":d, e:f, {g}]', [{ a: 'b' }, { c: 'd' }, 'e:f', { g: null }]],
  ['tabs between tokens', 'v:\t[a,\n\tb\tc]\t#\tnote', ['a', 'b\tc']],
  ['comments without a space', 'v:\n- "a"#c\n- [b]#c\n- c#d\n- |#c\n  e', ['a', ['b'], 'c#d', 'e\n']],
  ['escapes', 'v: "\\\'\\e\\0\\ \\_\\N\\x41\\u00e9\\U0001F600\\\n   z"', "'\x1b\0 \xa0\x85Aé😀z"],
  ['CRLF', 'v:\r\n  a: |\r\n    x\r\n    z\r\n  b: "c\r\n   d"\r\n', { a: 'x\nz\n', b: 'c d' }],
  ['Unicode line breaks', 'v: "a\x85b\u2028 c"', 'a b\u2028c'],
  ['a block scalar at the end of the input', 'v: |\n  a', 'a\n'],
  ['an empty block scalar', 'v: |\nw: 1', ''],
  ['chomping', 'v:\n- |+\n  a\n\n- |-\n  b\n\n- |1\n  c\n', ['a\n\n', 'b', ' c\n']],
  ['folding', 'v: >\n  a\n  b\n\n  c\n   d\n  e', 'a b\nc\n d\ne\n'],
  ['text after the end marker', 'v: 1\n...\nv: 2', 1],
];

const REFUSE: [string, string, string][] = [
  ['infinity', 'v: .inf', 'line 1: JSON has no infinity and no NaN; put the value in quotes'],
  ['a null key', 'v:\n  ~: hunter2', 'line 2: a key is empty or null; put it in quotes'],
  ['a map as a key', 'v: {{ hunter2 }}', 'line 1: a key is a map or a list; quote text that starts with {{'],
  ['an unknown alias', 'v: *hunter2', 'line 1: an alias has no anchor; quote text that starts with *'],
  ['a cycle', 'v: &hunter2 [*hunter2]', 'line 1: an anchor contains an alias of itself'],
  ['an unknown tag handle', 'v: !hunter2!x y', 'line 1: a value starts with a reserved character; put it in quotes'],
  ['a wrong tag', 'v: !!int hunter2', 'line 1: a value does not fit its tag'],
  ['bad base64', 'v: !!binary hunter2', 'line 1: a value does not fit its tag'],
  ['<< with a scalar', 'v: {<<: hunter2}', 'line 1: << takes a map or a list of maps'],
  ['an indenting tab', 'v:\n\ta: hunter2', 'line 2: a tab cannot indent; use spaces'],
  ['an open quote', 'v: "hunter2\nw: 1', 'line 1: a quote is never closed'],
  ['an open bracket', 'v: [hunter2,\n  1', 'line 1: a bracket is never closed with ]'],
  ['an unknown escape', 'v: "\\hunter2"', 'line 1: unknown escape in double quotes; write \\\\ for a backslash'],
  ['a second colon', 'v: a: hunter2', 'line 1: unexpected colon; check the indentation, or put the value in quotes'],
  ['uneven indentation', 'v:\n    a: 1\n  b: hunter2', 'line 3: expected a key; check the indentation'],
  ['a missing colon', 'v: 1\nhunter2', 'line 2: expected a key, followed by a colon and a space'],
  ['a code fence', '```yaml\nv: hunter2', 'line 1: remove the Markdown code fence'],
  [
    'a no-break space',
    'v: 1\nw:\xa0hunter2',
    'line 2: expected a key, followed by a colon and a space (a no-break space on this line or the one before is no space to YAML)',
  ],
  ['a control character', 'v: hunter2\x1b', 'line 1: control characters are not allowed'],
  ['a glued separator', 'v: 1\n---w: hunter2', 'line 2: --- must stand on a line of its own'],
];

async function differencesFromKubectl(bodies: string[]) {
  const theirs = await kubectlReadings(bodies);
  expect(theirs.filter((reading) => reading !== REFUSED)).to.have.length.above(bodies.length / 6);
  return bodies
    .map((body, index) => ({ body, kubectl: theirs[index], ours: ourReading(body) }))
    .filter(({ kubectl, ours }) => kubectl !== ours);
}

describe('reading YAML', () => {
  for (const [name, text, expected] of READ) {
    it(`reads ${name}`, () => expect(dig(parseYamlDocuments(text), 0, 'v')).to.deep.equal(expected));
  }

  for (const [name, text, message] of REFUSE) {
    it(`refuses ${name} without quoting the text`, () => {
      expect(() => parseYamlDocuments(text))
        .to.throw(YamlError)
        .with.property('message', message);
    });
  }

  it('agrees with kubectl on all of those', async () => {
    expect(await differencesFromKubectl([...READ, ...REFUSE].map(([, text]) => text))).to.deep.equal([]);
  });

  it('agrees with kubectl on generated scalars: plain, quoted, in blocks and as keys', async () => {
    const bodies = fc
      .sample(scalarText, { seed: 1, numRuns: 500 })
      .flatMap((s) => [`v: ${s}`, `v: "${s}"`, `v: '${s}'`, `v:\n  ${s}: 1`, `v: [${s}]`, `v: >\n  ${s}`]);
    expect(await differencesFromKubectl(bodies)).to.deep.equal([]);
  });

  it('agrees with kubectl on generated structures', async () => {
    const indent = fc.constantFrom('', ' ', '  ', '  ', '    ');
    const line = joined(
      ['a: ', 'b: ', '- ', '- ', 'c', '&x ', '*x', '<<: ', '|', '[d,', ']', '{}', '"e', '"', ' #'],
      3,
    );
    const lines = fc.array(fc.tuple(indent, line), { minLength: 1, maxLength: 3 });
    const bodies = fc
      .sample(lines, { seed: 2, numRuns: 1500 })
      .map((body) => `w: &x {k: 1}\nv:\n${body.map((parts) => parts.join('')).join('\n')}`);
    expect(await differencesFromKubectl(bodies)).to.deep.equal([]);
  });

  const STREAMS: [string, Json[]][] = [
    ['', []],
    ['# only a comment', []],
    ['# head\n---\na: 1\n---\n--- # note\nb: 2\n', [{ a: 1 }, null, { b: 2 }]],
    ['\ufeff---\r\na: 1\r\n---\r\n\ufeffb: 2', [{ a: 1 }, { b: 2 }]],
    ['%YAML 1.1\n--- {a: 1}', [{ a: 1 }]],
    ['a: |\n  ---\n  b', [{ a: '---\nb\n' }]],
    ['  a: 1\nb: 2', [{ a: 1 }]],
    ['{\n\t"a":"\\/\\ud83d\\uDE00"\n}', [{ a: '/😀' }]],
  ];
  for (const [text, expected] of STREAMS) {
    it(`reads the stream ${JSON.stringify(text)}`, () => expect(parseYamlDocuments(text)).to.deep.equal(expected));
  }

  it('counts lines from the start of the stream, and keeps anchors within their document', () => {
    expect(() => parseYamlDocuments('a: &a 1\n---\nb: 1\nc: *a')).to.throw('line 4: an alias has no anchor');
  });

  it('gives each alias its own copy', () => {
    const [document] = parseYamlDocuments('a: &a {b: {}}\nc: *a');
    expect(dig(document, 'c', 'b')).not.to.equal(dig(document, 'a', 'b'));
  });

  it('refuses alias bombs', () => {
    const levels = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`);
    const wide = (count: number) => `a: &a ${'x'.repeat(100_000)}\nb: [${'*a,'.repeat(count)}]\n`;
    for (const bomb of [['a0: &a0 []', ...levels].join('\n'), wide(1000), `${wide(50)}---\n`.repeat(3)]) {
      expect(() => parseYamlDocuments(bomb)).to.throw(YamlError, 'aliases expand to too much data');
    }
  });

  it('takes many small aliases', () => {
    const [document] = parseYamlDocuments(`a: &a {b: 1}\nc: [${'*a,'.repeat(20_000)}]`);
    expect(dig(document, 'c')).to.have.length(20_000);
  });

  it('refuses nesting that would overflow the stack', () => {
    const chain = `a: &a ${'['.repeat(400)}${']'.repeat(400)}\nb: ${'['.repeat(400)}*a${']'.repeat(400)}`;
    for (const text of ['['.repeat(100_000), '- '.repeat(100_000), chain]) {
      expect(() => parseYamlDocuments(text)).to.throw(YamlError, 'nested deeper than the limit');
    }
  });
});

describe('writing YAML', () => {
  it('writes blocks, without anchors or folded lines', () => {
    const shared = { mode: '0644' };
    const long = 'word '.repeat(40).trim();
    expect(toYaml({ a: [shared, shared, []], long, script: 'x\n\n  z\n', on: 2n ** 60n, absent: undefined })).to.equal(
      `a:\n  - mode: "0644"\n  - mode: "0644"\n  - []\nlong: ${long}\nscript: |\n  x\n\n    z\n"on": ${2n ** 60n}\n`,
    );
  });

  it('keeps the spellings that digests of post-rendered manifests cover', () => {
    const value = { a: ['1.2.3', '--v', 'é', "it's", '\x1b\xa0', ' x\ny', 'x\n\n'], 'k\n': [1e21, 2 ** 60, 1e-7] };
    expect(toYaml(value)).to.equal(
      'a:\n  - "1.2.3"\n  - "--v"\n  - "é"\n  - "it\'s"\n  - "\\u001b\xa0"\n  - " x\\ny"\n  - "x\\n\\n"\n' +
        '"k\\n":\n  - 1e+21\n  - 1.152921504606847e+18\n  - 1e-7\n',
    );
  });

  it('writes what both kubectl and our reader read back unchanged', async () => {
    const text = fc.oneof(
      scalarText,
      fc.string({ unit: 'binary', maxLength: 4 }),
      joined([...'ab \t\n\n\r\0\x7f\x85\ufeff#', '---'], 8),
      fc.constantFrom('', '__proto__', 'k'.repeat(1100), '漢'.repeat(900), '😀'.repeat(400)),
    );
    const double = fc.double({ noNaN: true, noDefaultInfinity: true }).map((number) => number || 0);
    const big = fc.bigInt(2n ** 53n, 2n ** 63n - 1n).chain((number) => fc.constantFrom(number, -number));
    const leaf = fc.oneof(text, text, fc.integer(), double, big, fc.constantFrom(true, false, null, 2 ** 60));
    const { json } = fc.letrec((tie) => ({
      json: fc.oneof(
        { maxDepth: 3 },
        leaf,
        fc.array(tie('json'), { maxLength: 3 }),
        fc.array(fc.tuple(text, tie('json')), { maxLength: 3 }).map(Object.fromEntries),
      ),
    }));
    const values = fc.sample(json, { seed: 3, numRuns: 600 }) as Json[];
    const theirs = await kubectlReadings(values.map((v) => toYaml({ v })));
    for (const [index, value] of values.entries()) {
      expect(parseYamlDocuments(toYaml(value)), toYaml(value)).to.deep.equal([value]);
      expect(theirs[index], toYaml(value)).to.equal(comparable(value));
    }
  });
});
