import { cp, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { writeInScene } from '../../support/fixtures/accounts.js';
import { configMapWith, secretWith } from '../../support/fixtures/objects.js';
import { configMap, deployment, hook, job } from '../../support/fixtures/templates.js';
import { kubectl } from '../../support/programs.js';
import { conditionOf, messageOf, SLOW_RETRY, scenario } from '../../support/scene.js';
import { startGitServer } from '../../support/servers/git-server.js';

const PRINT = { print: configMap('{{ .Release.Name }}-seen', 'values: {{ toJson .Values | quote }}') };
const seenBy = async (scene, name) => JSON.parse((await scene.get('ConfigMap', `${name}-seen`)).data.values);

describe('values', () => {
  scenario('merge in their stated order', async (scene) => {
    const layer = (name, ...keys) => Object.fromEntries(keys.map((key) => [key, name]));
    const files = {
      'values.yaml': JSON.stringify(layer('default', ...'abcdefg')),
      'env/prod.yaml': JSON.stringify(layer('file', ...'bcdefg')),
    };
    await scene.chart('web', PRINT, { files });
    await scene.create(configMapWith('first', { 'values.yaml': JSON.stringify(layer('first', ...'cdefg')) }));
    await scene.create(secretWith('second', { other: JSON.stringify(layer('second', ...'defg')), one: 'placed' }));
    await scene.release('web', {
      chart: { path: 'web', valuesFiles: ['env/prod.yaml'] },
      valuesFrom: [
        ...['f', 'g'].map((targetPath) => ({ kind: 'Secret', name: 'second', valuesKey: 'one', targetPath })),
        { kind: 'ConfigMap', name: 'first' },
        { kind: 'Secret', name: 'second', valuesKey: 'other' },
        { kind: 'Secret', name: 'absent', optional: true },
      ],
      values: layer('inline', ...'efg'),
      set: [
        { path: 'g', value: 7 },
        { path: 'list[1].x', value: true },
      ],
    });
    await scene.ready('web', 1);
    expect(await seenBy(scene, 'web')).to.eql({
      a: 'default',
      b: 'file',
      c: 'first',
      d: 'second',
      e: 'inline',
      f: 'placed',
      g: 7,
      list: [null, { x: true }],
    });
  });

  scenario('are placed at a targetPath exactly as they are', async (scene) => {
    const pem = '-----BEGIN CERTIFICATE-----\nMIIB,a=b\n-----END CERTIFICATE-----\n';
    await scene.chart('web', PRINT);
    await scene.create(secretWith('in', { odd: 'a,b={c}', pem, agent: '007', typed: '{port: 80, open: yes}' }));
    await scene.create({
      apiVersion: 'v1',
      kind: 'Service',
      metadata: { name: 'db' },
      spec: { ports: [{ port: 5432 }] },
    });
    const from = (valuesKey, targetPath, format?) => ({ kind: 'Secret', name: 'in', valuesKey, targetPath, format });
    const port = { kind: 'Service', name: 'db', fieldPath: 'spec.ports[0].port', targetPath: 'port' };
    await scene.release('web', {
      valuesFrom: [
        from('odd', 'ann.example\\.com/key'),
        from('pem', 'tls.ca'),
        from('agent', 'id'),
        from('typed', 'typed', 'YAML'),
        port,
      ],
    });
    await scene.ready('web', 1);
    expect(await seenBy(scene, 'web')).to.eql({
      ann: { 'example.com/key': 'a,b={c}' },
      tls: { ca: pem },
      id: '007',
      typed: { port: 80, open: true },
      port: 5432,
    });
  });

  scenario('remove a default when null, however they arrive', async (scene) => {
    const defaults = 'limits: {cpu: 1, memory: 2}\n';
    const print = (name) => configMap(name, 'values: {{ toJson .Values.limits | quote }}');
    await scene.chart(
      'web',
      { print: print('{{ .Release.Name }}-seen') },
      {
        files: {
          'values.yaml': defaults,
          'charts/sub/Chart.yaml': 'apiVersion: v2\nname: sub\nversion: 1.0.0\n',
          'charts/sub/values.yaml': defaults,
          'charts/sub/templates/print.yaml': print('{{ .Release.Name }}-sub-seen'),
        },
      },
    );
    const chart = { path: 'web' };
    const values = { limits: { cpu: null }, sub: { limits: { cpu: null } } };
    const set = [
      { path: 'limits.cpu', value: null },
      { path: 'sub.limits.cpu', value: null },
    ];
    const manifest = (name, spec) =>
      JSON.stringify({
        apiVersion: 'windvane.dev/v1',
        kind: 'HelmRelease',
        metadata: { name },
        spec: { chart, ...spec },
      });
    await scene.create(configMapWith('nulls', { 'values.yaml': 'limits:\n  cpu: ~\nsub: {limits: {cpu: null}}\n' }));
    await scene.run(kubectl(), ['create', '-f', '-'], manifest('created', { values }));
    await scene.release('server-side', { chart, values });
    await scene.release('referenced', { chart, valuesFrom: [{ kind: 'ConfigMap', name: 'nulls' }] });
    await scene.run(kubectl(), ['apply', '-f', '-'], manifest('client-side', {}));
    await scene.ready('client-side', 1);
    await scene.run(kubectl(), ['apply', '-f', '-'], manifest('client-side', { set }));
    for (const name of ['created', 'server-side', 'referenced', 'client-side']) {
      await scene.ready(name);
      expect([await seenBy(scene, name), await seenBy(scene, `${name}-sub`)], name).to.eql([
        { memory: 2 },
        { memory: 2 },
      ]);
    }
  });

  scenario('upgrade once for each real change of an input, and never for anything else', async (scene) => {
    await scene.chart('web', { ...PRINT, app: deployment('web') }, { files: { 'extra.yaml': 'extra: 1' } });
    await scene.create(secretWith('in', { 'values.yaml': 'a: 1' }));
    await scene.release('web', { interval: '1h', valuesFrom: [{ kind: 'Secret', name: 'in' }] });
    await scene.ready('web', 1);
    await scene.create(secretWith('in', { 'values.yaml': 'a: 2' }));
    await scene.ready('web', 2);
    expect(await seenBy(scene, 'web')).to.eql({ a: 2 });

    await scene.patch('Secret', 'in', { metadata: { labels: { team: 'shop' } } });
    await scene.create(secretWith('in', { 'values.yaml': '\ufeff# spelled otherwise\r\n---\r\n{"a": 0x2}\r\n' }));
    await scene.edit('web', { values: { a: 2 }, timeout: '4m', postRenderers: [{ kustomize: {} }] });
    await scene.reconcile('web');
    expect((await scene.ready('web')).status.release.revision).to.equal(2);

    const changes = [
      { set: [{ path: 'b', value: 1 }] },
      { chart: { valuesFiles: ['extra.yaml'] } },
      { commonMetadata: { labels: { team: 'shop' } } },
      { postRenderers: [{ kustomize: { images: [{ name: 'sim/ready', newTag: '2' }] } }] },
      { postRenderers: [{ kustomize: { images: [{ name: 'sim/ready', newTag: '3' }] } }] },
    ];
    for (const [index, change] of changes.entries()) {
      await scene.edit('web', change);
      await scene.ready('web', 3 + index);
    }
  });

  scenario('follow a file beside the chart, under the chart root and in git', async (scene) => {
    const git = await startGitServer();
    scene.onClose(() => git.close());
    await cp(await scene.chart('web', PRINT), join(git.directory, 'web'), { recursive: true });
    const save = (text) =>
      Promise.all([writeFile(join(scene.chartRoot, 'prod.yaml'), text), git.commit({ 'prod.yaml': text })]);
    await save('a: 1');
    const chart = { path: 'web', valuesFiles: ['../prod.yaml'] };
    await scene.release('local', { chart });
    await scene.release('git', { chart: { ...chart, git: { url: git.url } } });
    for (const [text, a] of [
      ['a: 1', 1],
      [Buffer.from('\ufeffa: 2\r\n', 'utf16le'), 2],
      ['a: 2 # again', 2],
    ]) {
      for (const name of ['local', 'git']) await scene.ready(name);
      await save(text);
      for (const name of ['local', 'git']) {
        await scene.reconcile(name);
        expect((await scene.ready(name, a)).status.release.revision).to.equal(a);
        expect(await seenBy(scene, name)).to.eql({ a });
      }
    }
    await scene.edit('git', { chart: { valuesFiles: ['../../prod.yaml'] } });
    await scene.reason('git', 'NotAllowed', /leads outside the git repository/);
    expect(await seenBy(scene, 'git')).to.eql({ a: 2 });
  });

  scenario('start from the last deployed ones with reuseValues', async (scene) => {
    await scene.chart('web', PRINT);
    await scene.release('web', { reuseValues: true, values: { a: 1, b: { c: 1 } } });
    await scene.ready('web', 1);
    await scene.release('web', { reuseValues: true, values: { b: { d: 2 } } });
    await scene.ready('web', 2);
    await scene.start();
    await scene.reconcile('web');
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'deployed' });
    expect(await seenBy(scene, 'web')).to.eql({ a: 1, b: { c: 1, d: 2 } });
    await scene.release('web', { values: { b: { d: 2 } } });
    await scene.ready('web', 3);
    expect(await seenBy(scene, 'web')).to.eql({ b: { d: 2 } });
  });

  scenario('are read from a ConfigMap as helm reads the same file', async (scene) => {
    const path = await scene.chart('web', PRINT);
    const text =
      '\ufeff#\ta comment\r\nenabled: no\r\nmode: 0644\r\nbuilt: 2024-03-01\r\n---\r\n---\r\nmillion: 1000000\r\n';
    await writeFile(join(scene.directory, 'values.yaml'), text);
    await scene.helm4('install', 'cli', path, '-f', join(scene.directory, 'values.yaml'));
    await scene.create(configMapWith('in', { 'values.yaml': text, empty: '' }));
    await scene.release('web', {
      valuesFrom: [
        { kind: 'ConfigMap', name: 'in' },
        { kind: 'ConfigMap', name: 'in', valuesKey: 'empty' },
      ],
    });
    await scene.ready('web', 1);
    expect(await seenBy(scene, 'web'))
      .to.eql(await seenBy(scene, 'cli'))
      .and.include({ enabled: false, mode: 420 });
  });

  scenario('that are missing or bad are named, and what is deployed stays', async (scene) => {
    await scene.chart('web', PRINT);
    await scene.release('web', { valuesFrom: [{ kind: 'ConfigMap', name: 'in' }] });
    const waiting = await scene.reason('web', 'ValuesNotFound', /ConfigMap .*\/in/);
    expect(waiting.status).to.include({ phase: 'WAITING' }).and.not.have.property('failures');
    await scene.create(configMapWith('in', { other: '' }));
    await scene.reason('web', 'ValuesNotFound', /key values\.yaml of/);
    await scene.create(configMapWith('in', { 'values.yaml': 'a: 1' }));
    await scene.ready('web', 1);

    const bomb = `a0: &a0 [x, x]\n${Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n')}`;
    for (const [text, message] of [
      ['a: [1', /not valid YAML: line/],
      ['just text', /must hold a map/],
      [bomb, /alias/],
      [`a: ${'['.repeat(200)}${']'.repeat(200)}`, /nested deeper/],
    ]) {
      await scene.create(configMapWith('in', { 'values.yaml': text }));
      await scene.reason('web', 'InvalidValues', message);
    }
    await scene.create(secretWith('binary', { key: Buffer.from([0xff, 0xfe, 0x41]) }));
    await scene.release('web', { valuesFrom: [{ kind: 'Secret', name: 'binary', valuesKey: 'key', targetPath: 'a' }] });
    await scene.reason('web', 'InvalidValues', /is not UTF-8 text/);
    await scene.release('web', {
      valuesFrom: [{ kind: 'Deployment', name: 'web', fieldPath: 'spec', optional: true }],
    });
    await scene.reason('web', 'ValuesNotFound', /set apiVersion to apps\/v1/);
    await scene.release('web', { chart: { path: 'web', valuesFiles: ['none.yaml'] } });
    await scene.reason('web', 'InvalidValues', /no file none\.yaml/);
    await scene.release('web', { set: [{ path: 'a..b', value: 1 }] });
    await scene.reason('web', 'InvalidValues', /"a\.\.b" is no path/);
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
  });

  scenario('from a Secret reach the objects, and no log, Event, status or command line', async (scene) => {
    const marker = 'hunter2-Marker!';
    const calls = join(scene.directory, 'calls');
    const recorder = `#!/bin/sh\necho "$@" >> '${calls}'\nexec '${scene.sandbox.programs.helm}' "$@"\n`;
    const helm = await writeInScene(scene, 'helm', recorder, 0o755);
    await scene.start({ helm });
    await scene.chart(
      'web',
      {
        secret: `apiVersion: v1\nkind: Secret\nmetadata: {name: web}\n{{ .Values.field | default "stringData" }}: {password: {{ .Values.password | quote }}}`,
        config: configMap(
          'web',
          'url: {{ printf "db://%s" .Values.password | quote }}',
          'labels: {note: {{ ternary .Values.password "ok" (eq .Values.break "label") | quote }}}',
        ),
        fail: '{{ if eq .Values.break "template" }}{{ fail (printf "bad %s or %s" .Values.password (b64enc .Values.password)) }}{{ end }}',
        app: deployment('web', {
          container: 'env: [{name: SIM_LOG, value: {{ printf "login %s" .Values.password | quote }}}]',
        }),
      },
      { files: { 'values.yaml': 'break: ""' } },
    );
    const said = [];
    const provoke = async (values, reason, message?) => {
      await scene.release('web', { values, valuesFrom: [{ kind: 'Secret', name: 'in' }], retry: SLOW_RETRY });
      said.push((await scene.reason('web', reason, message)).status);
    };
    await scene.create(secretWith('in', { 'values.yaml': `password: "${marker}` }));
    await provoke({}, 'InvalidValues');
    await scene.create(secretWith('in', { 'values.yaml': `password: "${marker}"` }));
    await provoke({}, 'Deployed');
    expect((await scene.get('ConfigMap', 'web')).data.url).to.equal(`db://${marker}`);
    await scene.patch('Secret', 'web', { stringData: { password: 'changed' } });
    await scene.patch('ConfigMap', 'web', { data: { url: 'changed' } });
    said.push((await scene.condition('web', 'Drifted', 'True', /(?=.*data\.password)(?=.*data\.url)/)).status);
    await provoke({ break: 'template' }, 'RenderFailed', /bad \*\*\* or \*\*\*/);
    await provoke({ break: 'label' }, 'Rejected', /metadata\.labels/);
    await provoke({ field: 'data' }, 'Rejected', /Secret/);
    await provoke({ image: 'sim/crash:1' }, 'Progressing', /login \*\*\*/);
    await scene.stop();
    await scene.release('web', { reuseValues: true, values: { break: 'template' }, retry: SLOW_RETRY });
    await scene.start({ helm });
    said.push((await scene.reason('web', 'RenderFailed', /bad /)).status);
    const commandLines = await readFile(calls, 'utf8');
    expect(commandLines).to.include('upgrade');
    const everything = JSON.stringify([said, commandLines, scene.logs, await scene.events('web')]);
    expect(everything).to.not.include('hunter2').and.not.include(Buffer.from(marker).toString('base64').slice(0, 12));
  });
});

describe('post-rendering', () => {
  scenario('passes objects and hooks through the real kustomize', async (scene) => {
    const account = (metadata) => `apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n  ${metadata}`;
    await scene.chart('web', {
      app: deployment('web'),
      config: configMap('web', '{flag: "yes", mode: "0644", date: "2024-03-01"}'),
      unwanted: configMap('unwanted'),
      migrate: job('migrate', { metadata: hook('pre-install') }),
      account: account(''),
      early: account(hook('pre-install', { weight: -1 })),
    });
    const patches = [
      { patch: 'apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec: {replicas: 2}' },
      { patch: '- {op: add, path: /data/added, value: "on"}', target: { kind: 'ConfigMap', name: 'web' } },
      { patch: '$patch: delete\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: unwanted}' },
    ];
    await scene.release('web', {
      postRenderers: [
        { kustomize: { patches } },
        { kustomize: { images: [{ name: 'sim/ready', newName: 'mirror/app', newTag: '1.10' }] } },
      ],
      commonMetadata: { labels: { team: 'true' }, annotations: { owner: 'shop' } },
    });
    await scene.ready('web', 1);
    const app = await scene.get('Deployment', 'web');
    expect(app.spec.replicas).to.equal(2);
    expect(app.metadata.labels).to.include({ team: 'true' });
    expect(app.metadata.annotations).to.include({ owner: 'shop' });
    expect(Object.keys(app.metadata.annotations).join()).not.to.include('position');
    expect(app.spec.template.metadata.labels).to.eql({ app: 'web' });
    for (const { spec } of [app, await scene.get('Job', 'migrate')])
      expect(spec.template.spec.containers[0].image).to.equal('mirror/app:1.10');
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({
      flag: 'yes',
      mode: '0644',
      date: '2024-03-01',
      added: 'on',
    });
    expect(await scene.get('ConfigMap', 'unwanted')).to.equal(undefined);
    expect(await scene.helm4('get', 'manifest', 'web'))
      .to.include('# Source: web/templates/app.yaml')
      .and.include('mirror/app:1.10');

    await scene.edit('web', {
      postRenderers: [
        { kustomize: { patches: [{ patch: '- {op: remove, path: /spec/none}', target: { kind: 'Deployment' } }] } },
      ],
    });
    const failed = await scene.reason('web', 'RenderFailed');
    expect(messageOf(failed)).to.match(/post-rendering failed: .*none/);
    expect(conditionOf(failed, 'Healthy').status).to.equal('True');
  });
});
