import { expect } from 'chai';
import { Findings } from '../../../src/cli/import/draft.js';
import { Logins } from '../../../src/cli/import/secrets/logins.js';
import { refuseSecretPatches, withheldPaths } from '../../../src/cli/import/secrets/withhold.js';
import { formatPath } from '../../../src/values/paths.js';

const base64 = (text: string): string => Buffer.from(text).toString('base64');
const secret = (fields) =>
  JSON.stringify({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'web-login' }, ...fields });
const withheld = (values, release = {}, flags = {}) =>
  withheldPaths(values, { config: values, ...release }, flags).map(formatPath);
const each = (keys: string) => Object.fromEntries(keys.split(/\s+/).map((key, index) => [key, `value-${index}x`]));

describe('the values that import withholds', () => {
  it('are those whose key says so, in any spelling', () => {
    const values = each(`password adminPassword PGPASSWORD db_pass root-pwd password2 token authToken apiKey API_KEY
      secretKey SECRET_KEY_BASE secretAccessKey clientSecret privateKey licenseKey credentials passphrase sentryDSN
      dbpass bindpw requirepass STRIPE_KEY GITHUB_PAT`);
    expect(withheld(values)).to.eql(Object.keys(values));
    expect(withheld({ basicAuth: 'me:abc', auth: 'ldap' })).to.eql(['basicAuth']);
    expect(withheld({ model: `sk-${'a1'.repeat(12)}`, size: 'sk-small' })).to.eql(['model']);
    expect(withheld({ a: { password: 1234 }, secrets: { db: 'abc', create: true, name: 'x' } })).to.eql([
      'a.password',
      'secrets.db',
    ]);
    expect(withheld({ secureJsonData: { httpHeaderValue1: 'abc' }, tls: { key: 'MIIE'.repeat(20) } })).to.eql([
      'secureJsonData.httpHeaderValue1',
      'tls.key',
    ]);
  });

  it('are not names, settings, booleans or empty strings', () => {
    const values = {
      ...each(`existingSecret existingSecretPasswordKey secretName tlsSecret adminPasswordKey passwordFile tokenTTL
        tokenUrl SSH_PUBLIC_KEY secret.reloader.example.com/reload topologyKey key bypass compass username`),
      password: '',
      token: null,
      usePassword: true,
      automountServiceAccountToken: 'false',
      imagePullSecrets: ['one', { name: 'two' }],
      env: [{ name: 'DB_PASSWORD', valueFrom: { secretKeyRef: { name: 'db', key: 'password' } } }],
      args: ['--password=$(DB_PASSWORD)', '--token-file=/etc/token', '--use-token', '--verbose'],
      url: 'postgres://app@db:5432/app',
      certSecret: 'web-login',
      motd: 'Reset your password here\nPassword rules apply to all',
      nginx: 'proxy_pass http://backend;',
      tls: { key: 'tls.key' },
    };
    expect(withheld(values, { manifest: secret({ stringData: { tls: 'false', blank: '' } }) })).to.eql([]);
  });

  it('are texts with a secret inside, and copies of a password', () => {
    const values = {
      url: 'postgres://app:p%40ss@db/app',
      feed: 'https://0a1b2c@example.com/feed',
      jdbc: 'jdbc:mysql://db/app?user=app&password=abc',
      config: 'level: info\napi_key: "abc"\n',
      options: '-Xmx1g -Dstore.password=abc',
      pem: '-----BEGIN EC PRIVATE KEY-----\nabc',
      xml: '<server><password>abc</password></server>',
      redis: 'port 6379\nrequirepass abc',
      netrc: 'machine example.com login me password abc',
      encoded: base64('-----BEGIN RSA PRIVATE KEY-----\nabc'),
      password: 'hunter2',
      probe: 'redis-cli -a hunter2 ping',
    };
    expect(withheld(values)).to.eql(Object.keys(values));
  });

  const VALUE = `it's <a> "long"/odd one`;
  const SPELLINGS = {
    whole: { data: { a: base64(VALUE) } },
    'inside a text': { stringData: { a: `before${VALUE}after` } },
    "in Go's JSON": { stringData: { a: JSON.stringify({ a: VALUE }).replace('<', '\\u003c') } },
    'in folded YAML': { stringData: { a: `a: 'it''s <a>\n  "long"/odd one'` } },
    'in a URL': { stringData: { a: `db?${new URLSearchParams({ a: VALUE })}` } },
    'in base64 twice': { data: { a: base64(`{"auth":"${base64(`me:${VALUE}`)}"}`) } },
  };
  for (const [how, fields] of Object.entries(SPELLINGS)) {
    it(`are those that reach a Secret ${how}, or a hook's`, () => {
      const values = { seed: VALUE, image: 'web', replicas: 1, fullname: 'web-login' };
      expect(withheld(values, { manifest: secret(fields) })).to.eql(['seed']);
      expect(withheld(values, { hooks: [{ manifest: secret(fields) }] })).to.eql(['seed']);
    });
  }

  it('are short ones, numbers and those given in base64, if a Secret has them', () => {
    const values = { a: 'xy', b: 7, c: 12345678, d: base64('raw'), e: base64('decoded'), f: 'y', g: 8 };
    const manifest = secret({
      data: { d: values.d },
      stringData: { a: 'me:xy@db', b: '7', c: 'n=1.2345678e+07', e: 'decoded' },
    });
    expect(withheld(values, { manifest })).to.eql(['a', 'b', 'c', 'd', 'e']);
  });

  it('are single items of a list only where an item can be found again by its name', () => {
    const values = {
      env: [
        { name: 'LEVEL', value: 'info' },
        { name: 'API_TOKEN', value: 'abc' },
      ],
      args: ['--password', 'def'],
      nameless: [{ password: 'ghi' }],
      'dotted.key': { '': { token: 'jkl' } },
      plain: { code: 'mno', token: 'pqr' },
    };
    expect(withheld(values, {}, { secretPath: ['plain'] })).to.eql([
      'env[1].value',
      'args',
      'nameless',
      'dotted\\.key',
      'plain',
    ]);
  });

  it('include the login in the URL of a source', () => {
    const urls = ['https://me:abc@example.com/a', 'https://example.com/a?sv=1&sig=abc', 'ssh://git@example.com/a'];
    expect(urls.map((url) => new Logins({}, new Findings()).separate(url))).to.eql([
      { url: 'https://example.com/a', login: { username: Buffer.from('me'), password: Buffer.from('abc') } },
      { url: 'https://example.com/a', login: {} },
      { url: urls[2], login: {} },
    ]);
  });

  it('keep a release with a secret in a patch from being printed', () => {
    const check = (patch, kind) => () =>
      refuseSecretPatches(
        { postRenderers: [{ kustomize: { patches: [{ patch, target: { kind } }] } }] },
        undefined,
        {},
      );
    expect(check('[{op: add, path: /stringData/a, value: abc}]', 'Secret')).to.throw(/holds a secret/);
    expect(check('{kind: Secret, data: {a: YWJj}}', undefined)).to.throw(/holds a secret/);
    expect(check('[{op: add, path: /env/-, value: {name: TOKEN, value: abc}}]', 'Pod')).to.throw(/holds a secret/);
    check('[{op: add, path: /metadata/labels/a, value: b}]', 'Secret')();
    check('{kind: Pod, spec: {volumes: [{name: a, secret: {secretName: b, defaultMode: 256}}]}}', undefined)();
  });
});
