import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { toYaml } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { configMap } from '../../support/fixtures/templates.js';
import { cliOutputs, expectNoneOf, operatorOutputs, secret } from '../../support/outputs.js';
import { scenario } from '../../support/scene.js';
import { type AgeKey, encrypt, newAgeKey, runSops } from '../../support/sops.js';

const TEMPLATES = {
  config: configMap(
    'web',
    '{user: "{{ .Values.user }}", password: "{{ .Values.password }}", token: "{{ .Values.token }}"}',
  ),
  check:
    '{{ if .Values.fails }}{{ fail (print .Values.user " has " .Values.password " and " .Values.token) }}{{ end }}',
};
const decryption = { secretRef: { name: 'keys' } };
const valuesFrom = [{ kind: 'ConfigMap', name: 'values' }];
const PARTLY = { flags: ['--encrypted-regex=^password$'] };
const values = (text) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'values' },
  data: { 'values.yaml': text },
});
const release = (spec) => ({
  apiVersion: 'windvane.dev/v1',
  kind: 'HelmRelease',
  metadata: { name: 'web' },
  spec: { chart: { path: 'web' }, ...spec },
});
const deployed = async (scene) => (await scene.get('ConfigMap', 'web')).data;

describe('values that SOPS encrypted', () => {
  let [key, other] = [] as AgeKey[];

  before(async () => {
    [key, other] = [await newAgeKey(), await newAgeKey()];
  });

  async function keyFile(scene, { file, recipient }: AgeKey) {
    const SOPS_AGE_KEY_FILE = join(scene.directory, recipient);
    await writeFile(SOPS_AGE_KEY_FILE, file);
    return { SOPS_AGE_KEY_FILE };
  }

  scenario('are deployed only with their key and their MAC, and stay masked', async (scene) => {
    const file = await encrypt('user: shopkeeper\npassword: hunter2-xyzzy\n', [key], PARTLY);
    await scene.chart('web', TEMPLATES, { files: { 'secrets.yaml': await encrypt('token: plugh-4711\n', [key]) } });
    await scene.create(values(file));
    await scene.release('web', { chart: { path: 'web', valuesFiles: ['secrets.yaml'] } });
    await scene.reason('web', 'InvalidValues', /^secrets.yaml in the chart is encrypted with SOPS; set decryption/);
    await scene.edit('web', { valuesFrom, decryption });
    await scene.reason('web', 'ReferenceNotFound', /Waiting for Secret .*\/keys, which decryption names/);
    await scene.create(secret('keys', { 'age.agekey': other.file }));
    await scene.reason('web', 'InvalidValues', /do not open key values.yaml of ConfigMap/);
    expect(await scene.list('Secret', 'owner=helm')).to.eql([]);

    await scene.create(secret('keys', { 'age.agekey': key.file }));
    await scene.ready('web', 1);
    const wanted = { user: 'shopkeeper', password: 'hunter2-xyzzy', token: 'plugh-4711' };
    expect(await deployed(scene)).to.eql(wanted);

    await scene.create(values(file.replace('shopkeeper', 'intruder')));
    await scene.reason('web', 'InvalidValues', /was changed or cut after SOPS encrypted it: its MAC does not match/);
    await scene.create(values(file));
    await scene.edit('web', { values: { fails: true } });
    await scene.reason('web', 'RenderFailed', /shopkeeper has \*\*\* and \*\*\*/);
    expect(await deployed(scene)).to.eql(wanted);
    const outputs = { ...(await operatorOutputs(scene)), ...(await cliOutputs(scene, ['diff', 'web'])) };
    expectNoneOf(['xyzzy', 'plugh', key.identity, other.identity], outputs);
  });

  scenario("are not deployed as a chart's defaults, unless valuesFiles has them decrypted", async (scene) => {
    await scene.chart('web', TEMPLATES, { files: { 'values.yaml': await encrypt('password: hunter2\n', [key]) } });
    await scene.create(secret('keys', { 'age.agekey': key.file }));
    await scene.release('web', { decryption });
    await scene.reason('web', 'InvalidValues', /the chart's default for password is SOPS ciphertext/);
    await scene.edit('web', { chart: { valuesFiles: ['values.yaml'] } });
    await scene.ready('web', 1);
    expect((await deployed(scene)).password).to.equal('hunter2');
  });

  scenario(
    'are decrypted once, and make no revision when their key is rotated',
    async (scene) => {
      const [sops, runs] = [join(scene.directory, 'sops'), join(scene.directory, 'runs')];
      await writeFile(sops, `#!/bin/sh\nprintf x >> ${runs}\nexec ${scene.sandbox.programs.sops} "$@"\n`, {
        mode: 0o755,
      });
      await scene.start({ sops });
      const file = await encrypt('password: hunter2-xyzzy\n', [key]);
      await scene.chart('web', TEMPLATES, { files: { 'secrets.yaml': await encrypt('token: plugh\n', [key, other]) } });
      await scene.create(values(file));
      await scene.create(secret('keys', { 'old.agekey': key.file }));
      await scene.release('web', { chart: { path: 'web', valuesFiles: ['secrets.yaml'] }, valuesFrom, decryption });
      await scene.ready('web', 1);
      for (const _ of [1, 2]) await scene.reconcile('web');
      expect(await readFile(runs, 'utf8')).to.equal('xx');

      await scene.patch('Secret', 'keys', { data: { 'old.agekey': null }, stringData: { 'new.agekey': other.file } });
      await scene.reason('web', 'InvalidValues', /do not open/);
      const rotation = ['rotate', `--add-age=${other.recipient}`, `--rm-age=${key.recipient}`];
      await scene.create(values(await runSops(rotation, file, { files: { keys: key.file } })));
      await scene.ready('web', 1);
      await scene.create(values(await encrypt('password: changed\n', [other])));
      await scene.ready('web', 2);
      expect(await deployed(scene)).to.include({ password: 'changed', token: 'plugh' });
    },
    false,
  );

  scenario("are decrypted by diff, with the operator's keys or else the user's", async (scene) => {
    const cli = cliIn(scene);
    await scene.chart('web', TEMPLATES);
    await scene.create(values(await encrypt('user: shopkeeper\npassword: hunter2-xyzzy\n', [key], PARTLY)));
    await scene.create(secret('keys', { 'age.agekey': key.file }));
    await scene.release('web', { valuesFrom, decryption });
    await scene.ready('web', 1);
    expect(await cli.ok('diff', 'web')).to.include('no changes');

    const edited = values(await encrypt('user: manager\npassword: correct-horse\n', [other], PARTLY));
    const files = (spec) => [edited, release(spec)].map((each) => toYaml(each)).join('---\n');
    const [args, env] = [['diff', '-f', '-'], await keyFile(scene, other)];
    await cli.refuses(args, /do not open/, { stdin: files({ valuesFrom, decryption }) });
    await cli.refuses(args, /set decryption.secretRef/, { stdin: files({ valuesFrom }), env });
    const { stdout } = await cli.expecting(1, args, { stdin: files({ valuesFrom, decryption }), env });
    expect(stdout).to.include('user: shopkeeper').and.include('user: manager');
    expect(stdout).to.include('decrypted with SOPS_AGE_KEY_FILE, which the operator does not have');
    expectNoneOf(['xyzzy', 'horse'], { stdout });
  });

  scenario("in a manifest are decrypted by diff, or else the cluster's copy is used", async (scene) => {
    const cli = cliIn(scene);
    const spec = { valuesFrom: [{ kind: 'Secret', name: 'login' }] };
    const login = (password) => secret('login', { 'values.yaml': `password: ${password}\n` });
    await scene.chart('web', TEMPLATES);
    await scene.create(login('hunter2-xyzzy'));
    await scene.release('web', spec);
    await scene.ready('web', 1);

    const [env, otherEnv] = [await keyFile(scene, key), await keyFile(scene, other)];
    const asFluxHasIt = { flags: ['--encrypted-regex=^(data|stringData)$'] };
    const unrelated = await encrypt(toYaml(secret('unrelated', { a: 'b' })), [key], asFluxHasIt);
    const changed = await encrypt(
      `${toYaml(login('correct-horse'))}---\n${toYaml(secret('more', { a: 'b' }))}`,
      [key],
      asFluxHasIt,
    );
    const diff = async (code, manifest, options = {}) => {
      const stdin = [manifest, toYaml(release(spec)), unrelated].join('---\n');
      const { stdout, stderr } = await cli.expecting(code, ['diff', '-f', '-'], { stdin, ...options });
      expectNoneOf(['xyzzy', 'horse', 'ENC['], { stdout, stderr });
      return stdout + stderr;
    };
    for (const options of [{}, { env: otherEnv }])
      expect(await diff(0, changed, options))
        .to.match(/Secret \S+\/login is encrypted .* the cluster's copy is used/)
        .and.not.include('unrelated');
    expect(await diff(1, changed, { env }))
      .to.include('password:')
      .and.not.include("the cluster's copy");
    expect(await diff(2, changed.replace('name: more', 'name: less'), { env })).to.include('its MAC does not match');
    expect(await diff(2, changed.slice(0, changed.indexOf('sops:')))).to.include('changed or cut');

    const whole = await encrypt(toYaml(login('hunter2-xyzzy')), [key]);
    expect(await diff(0, whole, { env })).to.not.include('encrypted');
    expect(await diff(0, whole)).to.include('An object in standard input has its kind or name encrypted');
    const fromConfigMap = [
      await encrypt(toYaml(values('password: correct-horse')), [key], asFluxHasIt),
      toYaml(release({ valuesFrom })),
    ];
    const shown = await cli.expecting(1, ['diff', '-f', '-'], { stdin: fromConfigMap.join('---\n'), env });
    expectNoneOf(['xyzzy', 'horse'], { stdout: shown.stdout });
    const inline = await encrypt(toYaml(release({ values: { password: 'correct-horse' } })), [key], PARTLY);
    await cli.refuses(['diff', '-f', '-'], /HelmRelease web .* is encrypted/, { stdin: inline });
    const { stdout } = await cli.expecting(1, ['diff', '-f', '-'], { stdin: inline, env });
    expectNoneOf(['xyzzy', 'horse'], { stdout });
  });
});
