import { expect } from 'chai';
import { compileExpression, evaluated } from '../../../src/values/expressions.js';
import { mergeLayers } from '../../../src/values/merge.js';
import { Redactor } from '../../../src/values/redactor.js';

const VALUES = {
  domain: 'example.com',
  replicas: 3,
  account: 123456789012,
  ratio: 0.5,
  nothing: null,
  db: { user: 'shopkeeper', password: 'hunter2-xyzzy' },
  env: [{ name: 'A', value: 'hunter2-xyzzy' }],
  words: [['hunter2-xyzzy']],
  tokens: { ghp_1a2b3c4d5e6f7: 'admin' },
};

describe('an expression in set', () => {
  let redactor: Redactor;

  /** Each expression goes to `out`, where the next finds it. */
  async function resultOf(...expressions: string[]) {
    redactor = new Redactor();
    redactor.addValues(['hunter2-xyzzy', 'ghp_1a2b3c4d5e6f7']);
    const layers = expressions.map(async (expr) => ({
      path: ['out'],
      expr,
      evaluate: await compileExpression(expr, 'it', redactor),
    }));
    return mergeLayers(await evaluated([{ merge: VALUES }], await Promise.all(layers))).out;
  }

  async function failureOf(...expressions: string[]) {
    const error = await resultOf(...expressions).catch((thrown) => thrown);
    expect(error.reason, expressions[0]).to.equal('InvalidValues');
    return error.message;
  }

  it('gives any value, and keeps integers apart from doubles', async () => {
    for (const [expr, value] of [
      ['"cdn." + values.domain', 'cdn.example.com'],
      ['values.replicas * 2 + 1', 7n],
      ['values.account', 123456789012n],
      ['"arn:" + string(values.account)', 'arn:123456789012'],
      ['9007199254740993', 9007199254740993n],
      ['values.ratio * 4.0', 2],
      ['values.nothing', null],
      ['values.db', VALUES.db],
      ['values.db == {"user": "shopkeeper", "password": "hunter2-xyzzy"} && size(values.db) == 2', true],
      ['values.env + [{"name": "B", "value": 1u}]', [...VALUES.env, { name: 'B', value: 1n }]],
      ['values.db.map(key, key.upperAscii()).join("+")', 'USER+PASSWORD'],
      ['has(values.region) || "constructor" in values ? values.region : "%s-%d".format(["eu", 1])', 'eu-1'],
    ])
      expect(await resultOf(expr), expr).to.eql(value);
    expect(await resultOf('values.replicas', 'values.out + 1')).to.equal(4n);
  });

  it('makes a secret of a secret, and of nothing else', async () => {
    for (const expressions of [
      ['values.db.password.upperAscii()'],
      ['values["db"].map(key, values.db[key].substring(3))'],
      ['values.env.map(each, each.value.replace("2", "3"))'],
      ['values.words[0][0].split("-")[1]'],
      ['values.tokens.map(key, key.upperAscii())'],
      ['"%s".format([values.db]).upperAscii()'],
      ['values.db.password.substring(2)', 'values.out.upperAscii()'],
    ]) {
      const result = await resultOf(...expressions);
      expect(redactor.isSecret(result), expressions[0]).to.equal(true);
    }
    for (const expr of ['values.db.user + "@" + values.domain', 'values.env[0].name + "-suffix"']) {
      const result = await resultOf(expr);
      expect(redactor.isSecret(result), expr).to.equal(false);
    }
  });

  it('says why it fails, without quoting what it made of a secret', async () => {
    for (const [expr, message] of [
      ['values.db.host', 'there is no key "host". It sees'],
      ['values.db.password + values.domian', 'there is no key "domian"'],
      ['domain', 'its only variable is values'],
      ['values.db.password + values.replicas', 'no matching overload'],
      ['int(values.domain)', 'example.com'],
      ['int(values.db.password.upperAscii())', 'the error is hidden'],
      ['values.db[values.db.password.upperAscii()]', 'the error is hidden'],
      ['duration("1h")', 'wrap that in string()'],
      ['1.0 / 0.0', 'no finite number'],
    ])
      expect(await failureOf(expr), expr)
        .to.include(message)
        .and.not.match(/hunter/i);
  });

  it('is stopped before it takes much time or memory', async () => {
    const doubled = (start, twice) => `[${start}]${`.map(a, ${twice})`.repeat(28)}`;
    const ten = '[0,1,2,3,4,5,6,7,8,9]';
    for (const expr of [
      `${doubled('"x"', 'a + a')}.map(a, size(a))`,
      doubled('[1]', 'a + a'),
      `"%s".format(${doubled('"x"', '[a, a]')})`,
      `${`${ten}.all(a, `.repeat(9)}true${')'.repeat(9)}`,
    ])
      expect(await failureOf(expr)).to.match(/it made more than 32 MiB|it ran for more than 250 ms/);
    expect(await failureOf('"x"', ...Array(30).fill('values.out + values.out'))).to.include('limit of 8 MiB');
  });
});
