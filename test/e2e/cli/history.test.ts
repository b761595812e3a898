import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import { createAccount, kubeconfigFor, secret, tokenOf, writeInScene } from '../../support/fixtures/accounts.js';
import { configMapWith } from '../../support/fixtures/objects.js';
import { configMap, hook, job, when } from '../../support/fixtures/templates.js';
import { SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';

const DATA = `value: {{ .Values.value | quote }}
  hash: {{ .Values.db.password | sha256sum | quote }}
  {{- range $token, $role := .Values.tokens }}
  {{ $token }}: {{ $role }}
  {{- end }}`;
const SECRETS = /hunter2|swordfish|correcthorse|batterystaple|k7f3a9x1q2|[0-9a-f]{64}/;
const readOnly = (...resources) => [
  {
    apiGroups: ['windvane.dev', ''],
    resources: ['helmreleases', 'helmrepositories', ...resources],
    verbs: ['get', 'list'],
  },
];

async function cliAs(scene, name: string, rules) {
  await createAccount(scene, name, rules);
  const kubeconfig = kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, name) });
  return cliIn(scene, { KUBECONFIG: await writeInScene(scene, name, kubeconfig) });
}

const storyOf = (json: string) =>
  JSON.parse(json).revisions.map(({ status, causes, changedValues }) =>
    [status, ...causes, ...changedValues].join(' '),
  );

describe('windvane history, values, diff --revisions and outdated', () => {
  const scenario = sideBySide();

  scenario('tell what changed and where values come from, with read-only rights and no secret', async (scene) => {
    const files = { 'values.yaml': 'value: one\nkept: 1\ndropped: 1\n', 'prod.yaml': 'tier: prod\nregion: file\n' };
    await scene.chart('web', { config: configMap('web', DATA) }, { files });
    const give = (text) => scene.create(secret('private', { 'values.yaml': text }));
    await give('db: {password: hunter2hunter2}\ntokens: {correcthorse: guest-role}');
    await scene.create(configMapWith('shared', { 'values.yaml': 'region: east\nvalue: shared' }));
    await scene.release('web', {
      chart: { path: 'web', valuesFiles: ['prod.yaml'] },
      valuesFrom: [
        { kind: 'ConfigMap', name: 'shared' },
        { kind: 'Secret', name: 'private' },
      ],
      values: { value: 'two' },
      set: [
        { path: 'dropped', value: null },
        { path: 'port', value: 8080 },
        { path: 'url', expr: '"db:" + values.db.password' },
      ],
    });
    await scene.ready('web', 1);
    await scene.kubectl('patch', 'wvr', 'web', '--type=merge', '-p', '{"spec":{"values":{"value":"three"}}}');
    await scene.ready('web', 2);
    await give('db: {password: swordfish9}\ntokens: {batterystaple: guest-role, k7f3a9x1q2: guest-role}');
    await scene.ready('web', 3);

    const [cli, viewer] = [await cliAs(scene, 'reader', readOnly('secrets')), await cliAs(scene, 'viewer', readOnly())];
    const [json, table, values, old, explained, partial, diff, same, seen] = await Promise.all([
      cli.ok('history', 'web', '-o', 'json'),
      cli.expecting(0, ['history', 'web'], { env: { TZ: 'Asia/Kolkata' } }),
      cli.ok('values', 'web', '-o', 'json'),
      cliIn(scene).ok('values', 'web', '--revision', '1', '--explain', '-o', 'json'),
      cliIn(scene).ok('values', 'web', '--explain'),
      cli.expecting(0, ['values', 'web', '--explain']),
      cli.expecting(1, ['diff', 'web', '--revisions', '1..3']),
      cli.expecting(0, ['diff', 'web', '--revisions', '2..2', '-o', 'json']),
      viewer.expecting(0, ['history', 'web', '-o', 'json']),
      viewer.refuses(['values', 'web'], /takes get and list on secrets in namespace t-/),
      cli.refuses(['diff', 'web', '--revisions', '1..9'], /has no revision 9; it has 1, 2, 3/),
      cli.refuses(['diff', 'web', '--revisions', '1-2'], /such as 3\.\.5/),
    ]);
    expect(JSON.stringify([json, table, values, old, explained, partial, diff, seen])).to.not.match(SECRETS);

    const last = 'deployed Values db.password tokens.*** url';
    expect(storyOf(json)).to.eql(['superseded Install', 'superseded Values value', last]);
    const second = JSON.parse(json).revisions[1];
    expect(second).to.include({ revision: 2, chart: 'web', version: '1.0.0', by: 'kubectl-patch' });
    const local = new Date(Date.parse(second.startedAt) + 330 * 60_000).toISOString().slice(11, 19);
    expect(table.stdout).to.match(
      new RegExp(`^2 +\\S+ ${local} \\+05:30 +\\d+s +superseded +web +1.0.0 +kubectl-patch +Values: value$`, 'm'),
    );
    expect(storyOf(seen.stdout)).to.eql([last]);
    expect(seen.stderr).to.match(/Only the newest revision.*get and list on secrets/);

    const tokens = { '***': '***', '*** #2': '***' };
    const plain = { kept: 1, port: 8080, region: 'east', tier: 'prod', value: 'three' };
    expect(JSON.parse(values)).to.eql({ ...plain, db: { password: '***' }, tokens, url: '***' });
    expect(explained.replaceAll(/ +/g, ' ').trimEnd().split('\n')).to.eql([
      'PATH VALUE ORIGIN',
      'db.password *** valuesFrom[1] (Secret private)',
      'kept 1 chart',
      'port 8080 set[1]',
      'region "east" valuesFrom[0] (ConfigMap shared)',
      'tier "prod" valuesFiles[0] (prod.yaml)',
      'tokens.*** *** valuesFrom[1] (Secret private)',
      'tokens.*** *** valuesFrom[1] (Secret private)',
      'url *** set[2]',
      'value "three" values',
    ]);
    expect(JSON.parse(old).values).to.deep.include({ path: 'value', value: 'two', origin: 'earlier' });
    expect(partial.stderr).to.match(/valuesFrom\[0\] was not read: .*may not read ConfigMap/);

    expect(diff.stdout).to.match(/^# HelmRelease .*: revision 1 to 3 \(web 1.0.0\): 1 to update$/m);
    expect(diff.stdout).to.match(/^- {2}password: "\*{3} \(before\)"\n\+ {2}password: "\*{3} \(after\)"$/m);
    expect(diff.stdout).to.match(/--- revision-1\/ConfigMap.*^- {2}hash: \*{3}$.*^\+ {2}value: three$/ms);
    expect(JSON.parse(same.stdout)).to.deep.include({ changedValues: [], values: '', changes: [] });
  });

  scenario('work out what the helm CLI did, and give the cause of a failure', async (scene) => {
    const check = when(
      '.Values.fail',
      job('check', { image: 'sim/crash:3', metadata: hook('pre-upgrade'), spec: 'backoffLimit: 0' }),
    );
    const path = await scene.chart('web', { config: configMap('web'), check });
    await scene.helm3('install', 'web', path, '--set', 'value=one,adminPassword=hunter2hunter2');
    await scene.helm4('upgrade', 'web', path, '--set', 'value=two');
    await scene.release(
      'web',
      { values: { value: 'two' }, retry: SLOW_RETRY, onFailure: 'Rollback' },
      { adopt: 'true' },
    );
    expect((await scene.ready('web', 2)).status.release.causes).to.eql(['External']);
    await scene.edit('web', { values: { fail: true } });
    await scene.reason('web', 'RolledBack');
    await scene.stop();
    await scene.helm3('rollback', 'web', '2');

    const cli = cliIn(scene);
    const [json, table, values, diff] = await Promise.all([
      cli.ok('history', 'web', '-o', 'json'),
      cli.ok('history', 'web'),
      cli.ok('values', 'web', '--revision', '1', '--explain'),
      cli.expecting(1, ['diff', 'web', '--revisions', '1..3']),
    ]);
    expect(storyOf(json)).to.eql([
      'superseded Install External',
      'superseded Values External adminPassword value',
      'failed Values fail',
      'superseded Rollback fail',
      'deployed Rollback External',
    ]);
    expect(JSON.parse(json).revisions[0].by).to.match(/helm/i);
    expect(table).to.match(/Values: fail\n {2}Upgrade "web" failed: .*check.*\n4 .* - +Rollback to 2: fail\n/);
    expect(values).to.match(/^adminPassword +\*{3} +external\nvalue +"one" +external$/m);
    expect(diff.stdout)
      .to.match(/^-value: one\n.*^\+value: two$.*^# create Job check$/ms)
      .and.not.match(SECRETS);
  });

  scenario('hide what templates made of secrets where the chart is gone', async (scene) => {
    const files = {
      'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
      'charts/sub/templates/a.yaml': configMap('sub'),
    };
    await scene.chart('web', { config: configMap('web', DATA) }, { files });
    await scene.create(secret('private', { 'values.yaml': 'db: {password: hunter2hunter2}' }));
    await scene.release('web', { valuesFrom: [{ kind: 'Secret', name: 'private' }], values: { value: 'one' } });
    await scene.ready('web', 1);
    await scene.edit('web', { values: { value: 'two' } });
    await scene.ready('web', 2);
    const args = ['diff', 'web', '--revisions', '1..2'];
    const [whole, without] = await Promise.all([
      cliIn(scene).expecting(1, args),
      cliIn(scene, { WINDVANE_CHART_ROOT: scene.directory }).expecting(1, args),
    ]);
    expect(whole.stdout).to.include('+  value: two');
    expect(without.stdout).to.include('values are hidden').and.include('+  value: ***');
    expect(whole.stdout + without.stdout).to.not.match(SECRETS);
  });

  scenario('compare deployed versions with the source, and list the rest when one fails', async (scene) => {
    const repository = await scene.repository();
    const publish = async (version) =>
      repository.publish(await scene.chart('app', { config: configMap('{{ .Release.Name }}') }, { version }));
    await publish('1.0.0');
    const chart = { repository: repository.url, name: 'app' };
    await scene.create(secret('login', { username: 'ann', password: 'swordfish9' }));
    const charts = {
      local: { path: 'app' },
      pinned: { ...chart, version: '1.0.0' },
      private: { ...chart, secretRef: { name: 'login' } },
      ranged: { ...chart, version: '^1' },
    };
    for (const [name, each] of Object.entries(charts)) await scene.release(name, { chart: each });
    for (const name of Object.keys(charts)) await scene.ready(name, 1);
    await scene.stop();
    for (const version of ['1.1.0', '2.0.0', '3.0.0-rc.1']) await publish(version);

    const viewer = await cliAs(scene, 'viewer', readOnly());
    const [json, table] = await Promise.all([
      cliIn(scene).ok('outdated', '-o', 'json'),
      viewer.expecting(1, ['outdated']),
    ]);
    expect(
      JSON.parse(json).releases.map(({ name, chart, current, inRange, latest }) => [
        name,
        chart,
        current,
        inRange,
        latest,
      ]),
    ).to.eql([
      ['local', 'app', '1.0.0', null, null],
      ['pinned', 'app', '1.0.0', '1.0.0', '2.0.0'],
      ['private', 'app', '1.0.0', '2.0.0', '2.0.0'],
      ['ranged', 'app', '1.0.0', '1.1.0', '2.0.0'],
    ]);
    expect(table.stdout).to.match(
      /^pinned .* newer outside the range\nprivate .* not known\nranged +app +1.0.0 +1.1.0 +2.0.0 +newer in range$/m,
    );
    expect(table.stderr).to.match(/^error: .*\/private: .*may not read Secret .*\/login; grant it get/);
  });
});
