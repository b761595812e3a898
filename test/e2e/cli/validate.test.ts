import { readFileSync } from 'node:fs';
import { expect } from 'chai';
import { ROOT } from '../../install/platform.js';
import { configMap, deployment, when } from '../../support/fixtures/templates.js';
import { checkouts, objectOf, releaseOf, webChart } from '../../support/offline.js';
import { startRepository } from '../../support/servers/repository.js';
import { under } from '../../support/source/fixtures.js';

const VALUES = `replicaCount: 1
image: {repository: web, tag: v1}
resources: {limits: {cpu: 1}}
ingress:
  enabled: false
  annotations: {class: nginx}
  # host: example.com
`;
const CHART = {
  ...webChart(
    {
      'app.yaml': deployment('web', {
        spec: 'replicas: {{ .Values.replicaCount }}',
        image: '"{{ .Values.image.repository }}:{{ .Values.image.tag }}"',
        container: 'resources: {{ toJson .Values.resources }}',
      }),
      'ingress.yaml': when('.Values.ingress.enabled', configMap('in', '{{ toJson .Values.ingress.annotations }}')),
      'extra.yaml': configMap('extra', 'text: {{ tpl (.Values.text | default "") . | quote }}'),
      'needs.yaml': when('.Values.strict', '# {{ required "give a password" .Values.password }}'),
    },
    {
      'Chart.yaml':
        'apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [{name: db, version: 1.0.0, alias: store, condition: store.on}]',
      'values.yaml': VALUES,
      'values.schema.json': '{"properties": {"replicaCount": {"type": "integer"}}}',
    },
  ),
  ...under('charts/web/charts/db', {
    'Chart.yaml': 'apiVersion: v2\nname: db\nversion: 1.0.0\n',
    'values.yaml': 'size: 1Gi\n',
    'templates/db.yaml': configMap('db', 'size: {{ .Values.size }}'),
  }),
};

const WEB = `# The shop.
apiVersion: windvane.dev/v1
kind: HelmRelease
metadata: {name: web, namespace: apps}
spec:
  chart: {path: web}
  values:
    replicas: 3
    tag: v2
    image:
      tga: v2
    resources: {requests: {memory: 1Gi}}
    ingress: {host: a.example.com, annotations: {other: x}}
    store: {"on": true, sise: 2Gi}
    global: {anything: 1}
    text: "{{ .Values.mine }}"
    mine: hello
    domain: example.com
  set:
    - {path: image.repository, expr: values.domain}
    - {path: ingress.enbled, value: true}
`;

describe('windvane validate', () => {
  const checkout = checkouts();
  const linesOf = ({ stdout }) => stdout.trim().split('\n');

  it('warns of each key that the chart does not know, and of no free-form one, however the file was saved', async () => {
    const saved = Buffer.from(`\ufeff${WEB.replaceAll('\n', '\r\n')}`, 'utf16le');
    const { run } = await checkout({ ...CHART, 'web.yaml': WEB, 'saved.yaml': saved });
    const [clean, strict] = await Promise.all([
      run(0, 'validate -f web.yaml'),
      run(1, 'validate -f saved.yaml --strict'),
    ]);
    const warning = (line: number, path: string, meant: string) =>
      `web.yaml:${line}: warning: HelmRelease apps/web: the chart does not know the value ${path}; did you mean ${meant}?`;
    expect(linesOf(clean)).to.eql([
      warning(8, 'replicas', 'replicaCount'),
      warning(9, 'tag', 'image.tag'),
      warning(11, 'image.tga', 'image.tag'),
      warning(14, 'store.sise', 'store.size'),
      warning(21, 'ingress.enbled', 'ingress.enabled'),
      '1 resource checked: 0 errors, 5 warnings',
    ]);
    expect(strict.stdout.replaceAll('saved.yaml', 'web.yaml')).to.equal(clean.stdout);
  });

  it('gives the file, line and cause of every error, in all the files below a directory', async () => {
    const { run } = await checkout({
      ...CHART,
      'a/broken.yaml': 'a: 1\n---\nb:\n\tc: 1\n',
      'a/fields.yaml': releaseOf(
        'fields',
        { timeot: '5m', interval: '1d', version: '1' },
        { annotations: { a: true } },
      ),
      'a/kind.json':
        '{"kind": "ConfigMap", "apiVersion": "v1", "metadata": {"name": "a"}}\n{\n"kind": "HelmRelease",\n"apiVersion": "windvane.dev/v2", "metadata": {"name": "b"}}',
      'b/ring.yaml':
        releaseOf('one', { dependsOn: [{ name: 'two' }] }) + releaseOf('two', { dependsOn: [{ name: 'one' }] }),
      'b/same.yaml': releaseOf('fine') + releaseOf('again', { releaseName: 'fine' }) + releaseOf('fine'),
      'b/values.yaml':
        releaseOf('typed', { values: { replicaCount: 'two' } }) +
        releaseOf('fails', { values: { strict: true } }) +
        releaseOf('expr', { set: [{ path: 'a', expr: '1 +' }] }),
      '.git/ignored.yaml': ': [',
    });
    const { findings } = JSON.parse((await run(1, 'validate -f . -R -o json')).stdout);
    const expected = [
      ['a/broken.yaml:4', /a tab cannot indent/],
      ['a/fields.yaml:7', /^metadata.annotations.a must be text; put it in quotes$/],
      ['a/fields.yaml:11', /^spec.timeot is no known field; did you mean timeout\?$/],
      ['a/fields.yaml:12', /^spec.interval is refused: write a duration/],
      ['a/fields.yaml:13', /^spec.version is no known field; move it under chart$/],
      ['a/kind.json:4', /write apiVersion: windvane.dev\/v1/],
      ['b/ring.yaml:9', /cycle: default\/one → default\/two → default\/one/],
      ['b/ring.yaml:19', /cycle/],
      ['b/same.yaml:13', /fine at b\/same.yaml:2 names the Helm release default\/fine too/],
      ['b/same.yaml:22', /it is also at b\/same.yaml:2/],
      ['b/values.yaml:10', /schema refuses replicaCount: got string, want integer/],
      ['b/values.yaml:17', /does not render: .*give a password/],
      ['b/values.yaml:29', /CEL expression/],
    ] as const;
    expect(findings.map(({ file, line, severity }) => `${severity} ${file}:${line}`)).to.eql(
      expected.map(([at]) => `error ${at}`),
    );
    for (const [index, [, message]] of expected.entries()) expect(findings[index].message).to.match(message);
  });

  it('reads references from the files, says what it lacks, and shows no secret', async () => {
    const from = (kind, name, more = {}) => ({ valuesFrom: [{ kind, name, ...more }] });
    const { run } = await checkout({
      ...CHART,
      'all.yaml':
        objectOf('Secret', 'given', {
          'values.yaml': 'replicaCount: 2\ntext: "{{ fail .Values.password }}"\npassword: marker-one',
        }) +
        objectOf('ConfigMap', 'knobs', { 'values.yaml': 'replicaCuont: 2' }) +
        releaseOf('secret', from('Secret', 'given')) +
        releaseOf('knobs', from('ConfigMap', 'knobs')) +
        releaseOf('wrong-key', from('ConfigMap', 'knobs', { valuesKey: 'other' })) +
        releaseOf('placed', { values: { strict: true }, ...from('Secret', 'absent', { targetPath: 'password' }) }) +
        releaseOf('merged', { values: { strict: true }, ...from('Secret', 'absent') }) +
        releaseOf('named', { chart: { name: 'stable/web' } }),
    });
    const { stdout } = await run(1, 'validate -f all.yaml');
    expect(stdout)
      .to.match(/error: HelmRelease default\/secret: it does not render: .*\*\*\*/)
      .and.match(/warning: HelmRelease default\/knobs: .* replicaCuont; did you mean replicaCount/)
      .and.match(/error: HelmRelease default\/wrong-key: .*key other of ConfigMap default\/knobs/)
      .and.match(
        /note: HelmRelease default\/placed: Secret default\/absent is not in the files, so from-the-cluster stands for password/,
      )
      .and.match(/warning: HelmRelease default\/merged: it does not render without the cluster: .*give a password/)
      .and.match(/warning: HelmRelease default\/named: .*without HelmRepository default\/stable/)
      .and.include('6 resources checked: 2 errors, 3 warnings')
      .and.not.include('marker');
  });

  it("quotes no secret from helm's or kustomize's errors, masks no plain key, and checks a Secret's form", async () => {
    const login = 'apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData: {user: {{ .Values.adminUser }} }';
    const { run } = await checkout({
      ...webChart(
        { 'login.yaml': login },
        { 'values.yaml': 'adminUser: admin\n', 'values.schema.json': '{"properties": {"pin": {"maximum": 5}}}' },
      ),
      'all.yaml':
        objectOf('Secret', 'pin', { 'values.yaml': 'pin: 987654321' }) +
        objectOf('Secret', 'bare', { key: 12345678 }) +
        releaseOf('pin', { valuesFrom: [{ kind: 'Secret', name: 'pin' }] }) +
        releaseOf('web', { values: { adminUsr: 'me' } }),
      'made/kustomization.yaml': 'secretGenerator: [{name: s, literals: [oops, password=marker-one]}]\n',
    });
    expect((await run(1, 'validate -f all.yaml -k made')).stdout)
      .to.include('refuses pin: maximum: want 5')
      .and.match(/^all.yaml:14: error: Secret default\/bare: stringData.key must be text/m)
      .and.include('the value adminUsr; did you mean adminUser?')
      .and.match(/^made\/kustomization.yaml: error: .*generator/m)
      .and.not.match(/marker|87654|2345678/);
  });

  it('points into the overlay or the base of a kustomization, whichever has the fault', async () => {
    const { run } = await checkout({
      ...CHART,
      'base/kustomization.yaml': 'resources: [web.yaml]\n',
      'base/web.yaml': releaseOf('web', { values: { replicas: 2 } }),
      'prod/kustomization.yaml': 'resources: [../base]\nnamePrefix: eu-\npatches: [{path: patch.yaml}]\n',
      'prod/patch.yaml': `\n\n${releaseOf('web', { values: { image: { tga: 'v2' } } })}`,
      'bad/kustomization.yaml': 'resources: [absent.yaml]\n',
    });
    const lines = linesOf(await run(1, 'validate -k prod -k bad'));
    expect(lines.map((line) => line.split(': ', 2).join(' '))).to.eql([
      'bad/kustomization.yaml error',
      'base/web.yaml:10 warning',
      'prod/patch.yaml:13 warning',
      '1 resource checked 1 error, 2 warnings',
    ]);
  });

  it("ships schemas that take the examples and refuse a misspelt field, as judged by helm's validator", async () => {
    const { root } = await checkout({
      'Chart.yaml': 'apiVersion: v2\nname: judge\nversion: 1.0.0\n',
      '.helmignore': '*.values\n',
      'values.schema.json': readFileSync(`${ROOT}schemas/windvane.dev/helmrelease_v1.json`),
      'good.values': WEB,
      'shop.values': readFileSync(`${ROOT}examples/environments/base/shop.yaml`),
      'bad.values': releaseOf('web', { timeot: '1m' }),
    });
    const judge = (name: string) =>
      checkout.bench.helm('template', root, '-f', `${root}/${name}.values`).then(() => 'ok', String);
    const [first, second, third] = await Promise.all(['good', 'shop', 'bad'].map(judge));
    expect([first, second]).to.eql(['ok', 'ok']);
    expect(third).to.include("additional properties 'timeot' not allowed");
  });

  it('tells a chart that is not there from a source that is down, and from a missing helm', async () => {
    const [repository, down] = [
      checkout.bench.closing(await startRepository()),
      checkout.bench.closing(await startRepository()),
    ];
    const { run, root } = await checkout({
      ...CHART,
      'version.yaml': releaseOf('web', { chart: { repository: repository.url, name: 'web', version: '2.x' } }),
      'down.yaml': releaseOf('web', { chart: { repository: down.url, name: 'web' } }),
      'local.yaml': releaseOf('web'),
    });
    await repository.publish(`${root}/charts/web`);
    down.setFault('error');
    expect((await run(1, 'validate -f version.yaml')).stdout).to.match(/^version.yaml:7: error: .*1\.0\.0/);
    expect((await run(2, 'validate -f down.yaml')).stdout).to.include('500');
    expect((await run(2, 'validate -f local.yaml --helm ./absent')).stderr).to.include('install helm');
    expect((await run(2, 'validate -f absent.yaml')).stderr).to.include('absent.yaml does not exist');
    expect((await run(2, 'validate -f charts')).stderr).to.include('hold no resource');
  });
});
