import { isUtf8 } from 'node:buffer';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { expect } from 'chai';
import { toJson } from '../../../src/api/json.js';
import { makeScratch } from '../../../src/helm/scratch.js';
import { Decryptor } from '../../../src/release/inputs/decryption.js';
import { valueLayers } from '../../../src/release/inputs/values-from.js';
import { mergeLayers, parseValuesFile } from '../../../src/values/merge.js';
import { Redactor } from '../../../src/values/redactor.js';
import { Sops } from '../../../src/values/sops/program.js';
import { sops } from '../../support/programs.js';
import { type AgeKey, encrypt, newAgeKey, runSops } from '../../support/sops.js';

const VALUES = `# About the database
database:
  user: shop # who logs in
  password: hunter2-xyzzy
  port: 5432
  ratio: 0.25
  tls: true
  nothing: null
  empty: ""
  word: "yes"
  code: "007"
hosts:
  # the first
  - a.example.com
  - b.example.com
"10": ten
"2": two
key: |
  -----BEGIN KEY-----
    indented "é😀" <&>
  -----END KEY-----
`;
const CHANGED = /^key values.yaml of ConfigMap apps\/values .*changed or cut/;
const base64 = (content) => Buffer.from(content).toString('base64');
const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le');

describe('files that the real sops wrote', () => {
  let [key, other] = [] as AgeKey[];
  let encrypted: string;
  let redactor: Redactor;

  before(async () => {
    [key, other] = [await newAgeKey(), await newAgeKey()];
    encrypted = await encrypt(VALUES, [key]);
  });

  /** The values that a release gets from a ConfigMap with this content. */
  async function valuesOf(content, { keys = { 'age.agekey': key.file }, source = {}, spec = {}, program = '' } = {}) {
    const objects = {
      // As `kubectl create configmap --from-file` stores it.
      ConfigMap: isUtf8(Buffer.from(content))
        ? { kind: 'ConfigMap', data: { 'values.yaml': String(content) } }
        : { kind: 'ConfigMap', binaryData: { 'values.yaml': base64(content) } },
      Secret: { data: Object.fromEntries(Object.entries(keys).map(([name, text]) => [name, base64(text)])) },
    };
    redactor = new Redactor();
    const decryptor = new Decryptor(new Sops({ sops: program || (await sops()), path: '', concurrency: 1 }), {});
    const valuesFrom = [{ kind: 'ConfigMap', name: 'values', ...source }];
    const release = {
      metadata: { name: 'web', namespace: 'apps' },
      spec: { valuesFrom, decryption: { secretRef: { name: 'keys' } }, ...spec },
    };
    const read = async (_as, { kind }) => ({ apiVersion: 'v1', ...objects[kind] });
    return mergeLayers(await valueLayers(release, { read, redactor, decryptor }));
  }

  async function refusalOf(...args: Parameters<typeof valuesOf>) {
    const error = await valuesOf(...args).catch((thrown) => thrown);
    expect(error.reason, error.stack ?? toJson(error)).to.equal('InvalidValues');
    expect(error.message).to.not.match(/hunter2|AGE-SECRET/);
    return error.message;
  }

  const plain = (text = VALUES) => parseValuesFile(text, 'plain');

  it('give the values of the plain file, however they were saved', async () => {
    const json = await encrypt('{"b": {"10": "x", "2": [1.5, 123456789012, "\\t\\n \\"},"]}, "1": true}', [key], {
      name: 'values.json',
    });
    const inJson = { b: { 10: 'x', 2: [1.5, 123456789012, '\t\n "},'] }, 1: true };
    for (const [text, values] of [
      [encrypted, plain()],
      [json, inJson],
    ])
      for (const saved of [text, `\ufeff${text.replaceAll('\n', '\r\n')}`, utf16(text), text.trimEnd()])
        expect(await valuesOf(saved)).to.eql(values);
    for (const saved of [`---\n${encrypted}`, `# Edit with sops\n\n---\n${encrypted}---\n`])
      expect(await valuesOf(saved)).to.eql(plain());
  });

  it('may hold several documents, or be wrapped as a file of unknown kind', async () => {
    const several = `${VALUES}---\n---\ndatabase: {user: other}\n`;
    expect(await valuesOf(await encrypt(several, [key]))).to.eql(plain(several));
    expect(await valuesOf(await encrypt(utf16(VALUES), [key], { name: 'values.yaml.enc' }))).to.eql(plain());
    expect(redactor.isSecret('hunter2-xyzzy')).to.equal(true);
  });

  it('make secret just the values that were encrypted', async () => {
    const text = '# sops:enc\npassword: hunter2-xyzzy\nuser_clear: shopkeeper\n';
    for (const rule of [
      'encrypted_regex: ^password$',
      'unencrypted_regex: ^user',
      'unencrypted_suffix: _clear',
      'encrypted_suffix: word',
      'encrypted_comment_regex: "sops:enc"',
      'encrypted_regex: password, mac_only_encrypted: true',
    ]) {
      const files = { '.sops.yaml': `creation_rules: [{age: ${key.recipient}, ${rule}}]` };
      expect(await valuesOf(await runSops(['encrypt'], text, { files })), rule).to.eql(plain(text));
      expect(redactor.redact('shopkeeper has hunter2-xyzzy'), rule).to.equal('shopkeeper has ***');
    }
  });

  it('go to a targetPath as sops prints them, or parsed', async () => {
    const source = { targetPath: 'file' };
    for (const [name, text] of [
      ['password.txt', ' \thunter2-xyzzy\r\n\n'],
      ['account.json', '{"type": "account", "key": "hunter2-xyzzy"}'],
      ['config.yaml', VALUES],
    ]) {
      const file = await encrypt(text, [key], { name });
      const printed = await runSops(['decrypt'], file, { name, files: { keys: key.file } });
      expect(await valuesOf(`\ufeff${file}`, { source }), name).to.eql({ file: printed });
      expect(redactor.redact('it is hunter2-xyzzy'), name).to.equal('it is ***');
    }
    const { file } = await valuesOf(encrypted, { source: { ...source, format: 'YAML' } });
    expect(file.database).to.include({ password: 'hunter2-xyzzy', port: 5432n });
    expect(await refusalOf(await encrypt(Buffer.from([0xff, 0]), [key], { name: 'a.bin' }), { source })).to.include(
      'not UTF-8',
    );
    expect(await refusalOf(await encrypt('A=b\n', [key], { name: 'a.env' }), { source })).to.include('dotenv');
  });

  it('open with any key of any .agekey entry', async () => {
    const quantum = await newAgeKey('-pq');
    const forTwo = await encrypt(VALUES, [other, key]);
    expect(await valuesOf(forTwo)).to.eql(plain());
    const keys = {
      'old.agekey': other.file,
      'new.agekey': utf16(`${quantum.file}\n${key.file}`.replaceAll('\n', '\r\n')),
    };
    expect(await valuesOf(encrypted, { keys })).to.eql(plain());
    expect(await valuesOf(await encrypt(VALUES, [quantum]), { keys })).to.eql(plain());
  });

  it('need a key of enough groups', async () => {
    const groups = [key, other].map(({ recipient }) => `{age: [${recipient}]}`);
    const files = { '.sops.yaml': `creation_rules: [{key_groups: [${groups}]}]` };
    const split = await runSops(['encrypt'], VALUES, { files });
    expect(await valuesOf(split, { keys: { 'a.agekey': key.file + other.file } })).to.eql(plain());
    expect(await refusalOf(split)).to.include('do not open');
  });

  it('say what is wrong with the keys', async () => {
    const typo = key.identity.replace(/.$/, (last) => (last === 'Q' ? 'P' : 'Q'));
    for (const [options, message] of [
      [{ spec: { decryption: undefined } }, 'is encrypted with SOPS; set decryption.secretRef'],
      [{ keys: { 'keys.txt': key.file } }, 'Secret apps/keys holds no age key'],
      [{ keys: { 'a.agekey': 'AGE-PLUGIN-YUBIKEY-1QQQ' } }, 'Plugins and SSH keys are not used'],
      [{ keys: { 'a.agekey': other.file } }, `which is encrypted for ${key.recipient}`],
      [{ keys: { 'a.agekey': typo } }, 'an age key in Secret apps/keys is damaged'],
    ])
      expect(await refusalOf(encrypted, options)).to.include(message);
  });

  it('are refused once they are changed or cut', async () => {
    const partly = await encrypt(VALUES, [key], { flags: ['--encrypted-regex=^password$'] });
    const several = await encrypt('a: one\n---\nb: two\n', [key]);
    const json = await encrypt('{"a": "one", "b": "two"}', [key], { name: 'values.json' });
    const [password = ''] = /password: .*/.exec(encrypted) ?? [];
    const damaged = {
      'a value removed': encrypted.replace(/ +port: .*\n/, ''),
      'a value added': `extra: 1\n${encrypted}`,
      'a value moved': encrypted.replace(/user: ENC\S*/, password.replace('password', 'user')),
      'a plain value edited': partly.replace('5432', '5433'),
      'the MAC removed': encrypted.replace(/ +mac: .*\n/, ''),
      'the sops block cut off': encrypted.slice(0, encrypted.indexOf('\nsops:')),
      'cut within the sops block': encrypted.slice(0, encrypted.indexOf('-----END AGE')),
      'cut within a value': partly.slice(0, partly.indexOf('data:') + 8),
      'cut after a comment': encrypted.slice(0, encrypted.indexOf('\n')),
      'a document cut off': several.slice(0, several.indexOf('\n---\n')),
      'a document added': `${encrypted}---\nextra: 1\n`,
      'two files joined': `${encrypted}---\n${partly}`,
      'JSON cut': json.slice(0, json.indexOf('"sops"')),
      'a JSON value removed': json.replace(/"a": .*/, ''),
    };
    for (const [how, text] of Object.entries(damaged))
      for (const source of [{}, { targetPath: 'file' }])
        expect(await refusalOf(text, { source }), how).to.match(CHANGED);
  });

  it('never pass as values of the spec, unless they are whole documents for another tool', async () => {
    const document = plain(encrypted);
    expect(await refusalOf('', { spec: { values: document } })).to.include('spec.values gives SOPS ciphertext for');
    const set = [{ path: 'a.b', value: document.database.password }];
    expect(await refusalOf('', { spec: { set } })).to.include('set[0] gives SOPS ciphertext for a.b;');
    const passing = { extraObjects: [document], file: encrypted, sops: { enabled: true, mac: 'on' } };
    expect(await valuesOf(toJson(passing), { spec: { decryption: undefined } })).to.eql(passing);
    expect(await valuesOf('', { spec: { values: passing } })).to.eql(passing);
  });

  it('reach sops with no key service, no plugin, no environment and no key in its arguments', async () => {
    let calls = 0;
    const vault = createServer((socket) => {
      calls++;
      socket.end('HTTP/1.1 403 Forbidden\r\nConnection: close\r\n\r\n');
    }).listen(0, '127.0.0.1');
    await once(vault, 'listening');
    const scratch = await makeScratch('test');
    try {
      const entry = { vault_address: `http://127.0.0.1:${vault.address().port}`, engine_path: 'sops', key_name: 'k' };
      const service = toJson([{ ...entry, created_at: '2024-01-01T00:00:00Z', enc: 'vault:v1:x' }]);
      const yaml = encrypted.replace('\nsops:\n', `\nsops:\n    hc_vault: ${service}\n`);
      const json = (await encrypt('{"a": "b"}', [key], { name: 'a.json' })).replace(
        '"sops": {',
        `"sops": {"hc_vault": ${service},`,
      );
      const grouped = encrypted.replace('\nsops:\n', `\nsops:\n    key_groups: [{hc_vault: ${service}}]\n`);
      const wrong = { keys: { 'a.agekey': other.file } };
      expect(await valuesOf(yaml)).to.eql(plain());
      expect(await valuesOf(json)).to.eql({ a: 'b' });
      for (const text of [yaml, json, grouped]) expect(await refusalOf(text, wrong)).to.include('do not open');
      expect(await refusalOf(yaml.replace('    age:', '    other:'))).to.include('calls no key service');
      expect(calls).to.equal(0);
      await runSops(['decrypt'], yaml, { files: { keys: other.file } }).catch(() => {});
      expect(calls, 'sops by itself').to.be.above(0);

      const [program, seen] = [join(scratch.path, 'sops'), join(scratch.path, 'seen')];
      const script = `#!/bin/sh\n{ echo "$@"; /usr/bin/env -u PWD -u SHLVL -u _; /bin/cat keys; } > ${seen}\nexec ${await sops()} "$@"\n`;
      await writeFile(program, script, { mode: 0o755 });
      await valuesOf(encrypted, { program, keys: { 'a.agekey': `AGE-PLUGIN-YUBIKEY-1QQQ\n${key.file}` } });
      const [args, ...rest] = (await readFile(seen, 'utf8')).split('\n');
      expect(args).to.not.include('AGE-');
      expect(rest).to.eql(['SOPS_AGE_KEY_FILE=keys', key.identity]);
    } finally {
      vault.close();
      await scratch.remove();
    }
  });
});
