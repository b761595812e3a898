import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { toYaml } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { createAccount, secret } from '../../support/fixtures/accounts.js';
import { claim, configMap, deployment, hook, job, when, widgetCrd } from '../../support/fixtures/templates.js';
import { kubectl } from '../../support/programs.js';
import { Scene } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';

const resource = (name, spec = {}, metadata = {}) =>
  toYaml({
    apiVersion: 'windvane.dev/v1',
    kind: 'HelmRelease',
    metadata: { name, ...metadata },
    spec: { chart: { path: name }, ...spec },
  });
const RANDOM = configMap('{{ .Release.Name }}-random', 'value: {{ randAlpha 20 }}');

describe('windvane diff', () => {
  let scene: Scene;
  let cli: ReturnType<typeof cliIn>;
  let proxy: Awaited<ReturnType<typeof proxyFor>>;
  const diffOf = async (code, stdin, ...args) =>
    (await cli.expecting(code, ['diff', '-f', '-', ...args], { stdin })).stdout;

  before(async () => {
    scene = await Scene.open();
    proxy = await proxyFor(scene);
    const KUBECONFIG = join(scene.directory, 'kubeconfig');
    await writeFile(KUBECONFIG, await proxy.kubeconfig());
    cli = cliIn(scene, { KUBECONFIG });
    await scene.start();
    await scene.chart('web', {
      app: deployment('web'),
      config: configMap('web'),
      random: RANDOM,
      data: when('not .Values.slim', claim('data')),
      extra: when('.Values.slim', configMap('extra')),
      migrate: job('migrate', { metadata: hook('pre-upgrade') }),
    });
    await scene.release('web');
    await scene.ready('web', 1);
  });

  afterEach('writes nothing', () => {
    expect(proxy.requests).to.not.eql([]);
    expect(proxy.requests.filter(({ isWrite }) => isWrite).map(({ method, path }) => `${method} ${path}`)).to.eql([]);
  });

  after(() => scene.close());

  it('agrees with the operator on a null that a client-side apply dropped', async () => {
    const files = { 'values.yaml': 'value: default\n' };
    await scene.chart('nulled', { config: configMap('nulled') }, { files });
    const nulled = resource('nulled', { values: { value: null } });
    await scene.run(kubectl(), ['apply', '-f', '-'], nulled);
    await scene.ready('nulled', 1);
    expect((await scene.get('ConfigMap', 'nulled')).data.value).to.equal('one');
    await cli.ok('diff', 'nulled');
    await diffOf(0, nulled);
    expect(await diffOf(1, resource('nulled'))).to.match(/\+ +value: default/);
  });

  it('finds no change in a settled release, though its chart renders differently each time', async () => {
    expect(await cli.ok('diff', 'web')).to.equal(`# HelmRelease ${scene.namespace}/web: no changes\n`);
  });

  it('shows a unified diff for each object, as text, Markdown and JSON', async () => {
    const edited = resource('web', { values: { value: '```\u001b[2J', image: 'sim/ready:2', slim: true } });
    const [text, markdown, json] = await Promise.all(
      [[], ['-o', 'markdown'], ['-o', 'json']].map((args) => diffOf(1, edited, ...args)),
    );
    const at = (kind, name) => `${kind}/${scene.namespace}/${name}`;
    expect(text)
      .to.include('upgrade to web 1.0.0 as revision 2: 1 to create, 3 to update, 1 to delete')
      .and.include('Hooks that would run: pre-upgrade Job/migrate')
      .and.include(`--- /dev/null\n+++ planned/${at('ConfigMap', 'extra')}\n@@ -0,0 +1,`)
      .and.include('(can lose data)\n# The data on its volume would be lost. To keep it,')
      .and.include(`\n--- live/${at('PersistentVolumeClaim', 'data')}\n+++ /dev/null`)
      .and.match(/^- +- image: sim\/ready\n\+ +- image: sim\/ready:2$/m)
      .and.not.include('\u001b');
    expect(markdown).to.match(
      /^### HelmRelease .*<details><summary>update ConfigMap [^\n]*\n\n````diff\n.*<details open>/s,
    );
    const [{ changes }] = JSON.parse(json).releases;
    expect(changes.filter(({ destructive }) => destructive).map(({ action, name }) => [action, name])).to.eql([
      ['delete', 'data'],
    ]);
  });

  it('shows the saved render of a held plan, which is what an approval applies', async () => {
    await scene.chart('held', { random: RANDOM });
    await scene.release('held', { approval: 'Always' });
    const { id } = (await scene.reason('held', 'AwaitingApproval')).status.plan;
    const { stdout } = await cli.expecting(1, ['diff', 'held']);
    expect(stdout).to.include(`windvane approve held ${id}`);
    await scene.annotate('held', 'approve', id);
    await scene.ready('held', 1);
    expect(stdout).to.include(`+  value: ${(await scene.get('ConfigMap', 'held-random')).data.value}\n`);
  });

  it('masks Secrets, and both the old and the new values that came from one', async () => {
    await scene.chart('db', {
      config: configMap('db', '{url: "db://app:{{ .Values.password }}@db", size: {{ .Values.size }} }'),
      secret: `${toYaml(secret('db', { fixed: 'in-the-chart', pin: 'PIN' }))}`.replace(
        'PIN',
        '{{ .Values.pin | quote }}',
      ),
      check: '{{ if .Values.fail }}{{ fail .Values.password }}{{ end }}',
    });
    await scene.create(secret('db-values', { 'values.yaml': 'password: old-marker\npin: q7' }));
    const valuesFrom = [{ kind: 'Secret', name: 'db-values' }];
    await scene.release('db', { valuesFrom, values: { size: 'small' } });
    await scene.ready('db', 1);
    await scene.edit('db', { suspend: true });
    await scene.reason('db', 'Deployed', /^Suspended/);
    await scene.create(secret('db-values', { 'values.yaml': 'password: new-marker\npin: z9' }));
    const [text, detached, failure] = await Promise.all([
      diffOf(1, resource('db', { valuesFrom, values: { size: 'large' } })),
      diffOf(1, resource('db', { values: { size: 'large', password: 'in-the-open', pin: 'x' } })),
      cli.expecting(2, ['diff', '-f', '-'], { stdin: resource('db', { valuesFrom, values: { fail: true } }) }),
    ]);
    expect(text)
      .to.include('-  size: small\n-  url: db://app:***@db\n+  size: large\n+  url: db://app:***@db')
      .and.include('   fixed: "***"\n-  pin: "*** (before)"\n+  pin: "*** (after)"');
    expect(failure.stderr).to.match(/^error: .*check\.yaml.*\*\*\*.*\n$/);
    for (const hidden of ['old-marker', 'new-marker', 'in-the-chart', ': q7', ': z9'])
      expect(text + detached + failure.stderr)
        .to.not.include(hidden)
        .and.not.include(btoa(hidden));
  });

  it('reads files as people save them, and takes values from the objects beside the release', async () => {
    await scene.chart('new', { config: configMap('new') }, { files: { 'crds/widgets.yaml': widgetCrd(scene.group) } });
    const spec = {
      valuesFrom: [{ kind: 'ConfigMap', name: 'beside' }],
      targetNamespace: `${scene.namespace}-new`,
      createNamespace: true,
    };
    const documents = [
      '# only a comment\n',
      configMap('beside', 'values.yaml: "value: from-beside"'),
      'apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: of-flux}\n',
      resource('new', spec),
      '',
    ];
    const directory = join(scene.directory, 'manifests');
    await mkdir(directory);
    await writeFile(join(directory, 'a.yaml'), `\ufeff${documents.join('---\n')}`.replaceAll('\n', '\r\n'));
    await writeFile(join(directory, 'b.yml'), `\ufeff${resource('web')}`, 'utf16le');
    await writeFile(join(directory, 'kustomization.yaml'), 'resources: [a.yaml]');
    const args = ['diff', '-f', directory, '--chart-root', scene.chartRoot];
    const { stdout } = await cli.expecting(1, args, { env: { WINDVANE_CHART_ROOT: undefined } });
    expect(stdout)
      .to.include('/new: install new 1.0.0 as revision 1: 2 to create')
      .and.include(`# create CustomResourceDefinition widgets.${scene.group}`)
      .and.include('+  value: from-beside')
      .and.include('/web: no changes')
      .and.not.include('of-flux');
  });

  it('names all that a release waits for', async () => {
    const dependsOn = [{ name: 'absent' }, { name: 'web' }, { kind: 'Service', name: 'gateway' }];
    const valuesFrom = ['Secret', 'ConfigMap'].map((kind) => ({ kind, name: 'made-later' }));
    const chart = { name: 'stable/web', verify: { provider: 'PGP', secretRef: { name: 'keys' } } };
    const [text, { stderr }] = await Promise.all([
      diffOf(0, resource('web', { dependsOn, valuesFrom: valuesFrom.map((each) => ({ ...each, optional: true })) })),
      cli.expecting(2, ['diff', '-f', '-'], { stdin: resource('web', { chart, dependsOn, valuesFrom }) }),
    ]);
    const waitsIn = (output) => output.replaceAll(`${scene.namespace}/`, '').match(/(?<=Waiting for )\w+ [\w-]+/g);
    const dependencies = ['HelmRelease absent', 'Service gateway'];
    expect(waitsIn(text)).to.eql(dependencies);
    expect(waitsIn(stderr)).to.eql([
      'Secret keys',
      'HelmRepository stable',
      'Secret made-later',
      'ConfigMap made-later',
      ...dependencies,
    ]);
  });

  it('knows the dependencies that are in the same files', async () => {
    const like = (name, ...dependsOn) => resource(name, { chart: { path: 'plain' }, dependsOn });
    await scene.chart('plain', { random: RANDOM });
    const objects = [
      { kind: 'Service', name: 'gateway' },
      { kind: 'Namespace', name: 'made-with-it' },
    ];
    const files = [
      like('front', { name: 'back' }, { name: 'web' }, { name: 'back', namespace: 'default' }, ...objects),
      like('back'),
      resource('web'),
      ...objects.map(({ kind, name }) => toYaml({ apiVersion: 'v1', kind, metadata: { name } })),
    ];
    const [report] = JSON.parse(await diffOf(1, files.join('---\n'), 'front', '-o', 'json')).releases;
    expect(report.notes).to.eql([
      `It goes after HelmRelease ${scene.namespace}/back, which the files create`,
      'Waiting for HelmRelease default/back: it does not exist',
      `It goes after Service ${scene.namespace}/gateway, which the files create`,
      'It goes after Namespace made-with-it, which the files create',
    ]);
    const stdin = `${like('front', { name: 'back' })}---\n${like('back', { name: 'front' })}`;
    expect(await diffOf(1, stdin, 'front')).to.include('dependsOn forms a cycle');
  });

  it('reads the objects that kubectl reads, and refuses those that it refuses', async () => {
    await scene.chart('listed', { random: RANDOM });
    const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
    const type = { apiVersion: 'windvane.dev/v1', kind: 'HelmRelease' };
    const untyped = (name) => ({ metadata: { name }, spec: { chart: { path: 'listed' }, values: { text: '"}{' } } });
    const [first, second] = ['first', 'second'].map((name) => ({ ...type, ...untyped(name) }));
    const afterFirst = (document) => `${toYaml(first)}---\n${toYaml(document)}`;
    const read = [
      json(first) + json(second),
      `\ufeff${JSON.stringify(first)}${JSON.stringify(second)}`,
      `${json(first)}---\n${toYaml(second)}`,
      json({ ...type, kind: 'HelmReleaseList', items: [first, untyped('second')] }),
      json(first) + json({ apiVersion: 'v1', kind: 'List', items: [second] }),
    ];
    const refused = [
      json(first) + json(second).slice(0, -5),
      afterFirst([second]),
      ...[
        { kind: 'Helmrelease' },
        { kind: undefined },
        { apiVersion: undefined },
        ...['windvane.dev/v2', 'windvane.dev', 'windvane.io/v1', 'v1'].map((apiVersion) => ({ apiVersion })),
      ].map((slip) => afterFirst({ ...second, ...slip })),
    ];
    for (const stdin of [...read, ...refused]) {
      const applied = await scene
        .run(kubectl(), ['apply', '--dry-run=server', '-f', '-'], stdin)
        .catch(() => 'refused');
      if (read.includes(stdin)) {
        expect(applied, stdin).to.include('/second created');
        expect((await diffOf(1, stdin)).match(/\w+(?=: install)/g), stdin).to.eql(['first', 'second']);
      } else {
        expect(applied, stdin).to.equal('refused');
        await cli.refuses(['diff', '-f', '-'], /standard input/, { stdin });
      }
    }
  });

  it("reads and plans as the release's account, or as the default one", async () => {
    await createAccount(scene, 'reader', [{ apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] }]);
    await createAccount(scene, 'deployer');
    const edited = (spec) => resource('web', { values: { value: 'two' }, ...spec });
    const byDefault = ['diff', '-f', '-', '--default-service-account', 'reader'];
    const [text] = await Promise.all([
      diffOf(1, edited({ serviceAccountName: 'deployer' }), ...byDefault.slice(3)),
      cli.refuses(byDefault, /reader.* (cannot|may not) /, { stdin: edited({}) }),
      cli.refuses(byDefault, /Waiting for ServiceAccount .*\/absent/, {
        stdin: edited({ serviceAccountName: 'absent' }),
      }),
    ]);
    expect(text).to.include('+  value: two');
  });

  it('exits with 2 and one line for input that the cluster or the operator would refuse', async () => {
    const refuses = (stdin, message) => cli.refuses(['diff', '-f', '-'], message, { stdin });
    const besideWeb = (fields) =>
      `${resource('web')}\n---\n${JSON.stringify({ apiVersion: 'windvane.dev/v1', ...fields })}`;
    await Promise.all([
      refuses('a: [', /standard input is not valid YAML/),
      refuses(configMap('other', 'a: b'), /hold no HelmRelease/),
      refuses(besideWeb({ kind: 'helmrelease', metadata: { name: 'db' } }), /"helmrelease", which is no kind of/),
      refuses(besideWeb({ kind: 'HelmRelease', metadata: null }), /has no metadata.name/),
      refuses(resource('web', { valeus: {} }), /unknown field "spec.valeus"/),
      refuses(resource('web', { windows: [{ schedule: 'never', duration: '1h' }] }), /never/),
      refuses(resource('twin', { chart: { path: 'web' }, releaseName: 'web' }), /is owned by HelmRelease .*\/web/),
      cli.refuses(['diff', '--bogus'], /unknown option/),
    ]);
  });
});
