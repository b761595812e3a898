import { expect } from 'chai';
import { parseYamlDocuments, toYaml } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { createAccount, kubeconfigFor, secret, tokenOf, writeInScene } from '../../support/fixtures/accounts.js';
import { configMap } from '../../support/fixtures/templates.js';
import { Fleet, selecting } from '../../support/fleet.js';
import { checkouts, objectOf, releaseOf, webChart } from '../../support/offline.js';
import { kubectl } from '../../support/programs.js';
import { scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';

const APP = configMap(
  'app',
  ['big', 'cluster', 'colour', 'replicas', 'size', 'url'].map((key) => `${key}: "{{ .Values.${key} }}"`).join('\n  '),
  'namespace: {{ .Release.Namespace }}',
);
const DEFAULTS = { 'values.yaml': 'cluster: ""\ncolour: grey\nreplicas: 1\nsize: small\n' };
const CHART = webChart(
  { 'app.yaml': APP },
  { ...DEFAULTS, 'values.schema.json': '{"properties": {"replicas": {"type": "integer"}}}' },
);

const document = (object) => `---\n${toYaml(object)}`;
const setOf = (name: string, { template = {}, ...spec }) =>
  document({
    apiVersion: 'windvane.dev/v1',
    kind: 'HelmReleaseSet',
    metadata: { name },
    spec: { ...spec, template: { spec: { chart: { path: 'web' }, ...template } } },
  });
const labelled = (kind: string, name: string, labels, { apiVersion = 'v1', namespace = undefined } = {}) =>
  document({ apiVersion, kind, metadata: { name, namespace, labels } });
const listed = (...names: string[]) => names.map((name) => ({ name, targetNamespace: name }));
const EDGE = { clusters: selecting({ fleet: 'edge' }) };
const FROM_SECRET = { kind: 'Secret', name: 'db', valuesKey: 'url', targetPath: 'url' };

const changedLines = ({ changes }) =>
  changes.flatMap(({ diff }) => diff.match(/^[-+].*/gm)).map((line) => line.replace(/ +/, ' '));
const reportsOf = ({ stdout }) => JSON.parse(stdout).releases;
const headlines = (reports) =>
  reports.map(({ name, targets = [], action, summary }) => `${name} [${targets}] ${action}: ${summary}`);

/** Each finding with the text of the line that it points at. */
function findingsIn(text: string, { stdout }) {
  const lines = text.split('\n');
  return JSON.parse(stdout).findings.map(
    ({ severity, resource, line, message }) =>
      `${severity} ${resource.split('/')[1]} at "${lines[line - 1].trim()}": ${message}`,
  );
}

function expectMatches(texts: string[], patterns: RegExp[]) {
  expect(texts, texts.join('\n')).to.have.length(patterns.length);
  for (const [index, pattern] of patterns.entries()) expect(texts[index]).to.match(pattern);
}

describe('sets in the offline commands', () => {
  const checkout = checkouts();

  it('validate names all that stops a set, at its line', async () => {
    const namespaces = Array.from({ length: 5001 }, (_, at) => labelled('Namespace', `n${at}`, { many: 'yes' }));
    const text = [
      setOf('share', { targets: [], stages: [{ name: 'all', maxParallel: '150%' }] }),
      setOf('stages', { targets: [], stages: [{ name: 'twice' }, { soak: '1m', name: 'twice' }] }),
      setOf('path', { targets: [], overrides: [{ set: [{ path: 'a..b', value: 1 }] }] }),
      setOf('label', {
        targets: [{ name: 'a', targetNamespace: 'a', labels: { zone: 'x' } }, ...listed('b', 'c')],
        setFromTarget: [{ path: 'cluster', expr: 'target.labels.zone' }],
      }),
      setOf('slip', { targets: [EDGE], setFromTarget: [{ path: 'cluster', expr: 'target.nmae' }] }),
      setOf('twins', { targets: [...listed('n7'), { namespaces: {} }] }),
      setOf('long', { targets: listed('x'.repeat(59)) }),
      setOf('many', { targets: [{ namespaces: selecting({ many: 'yes' }) }] }),
      setOf('shared', { targets: [{ name: 'one' }, { name: 'two' }] }),
      setOf('rival', { targets: listed('r') }),
      releaseOf('rival-r', { chart: { path: 'missing' } }),
      setOf('ring', { targets: listed('q'), template: { dependsOn: [{ name: 'ring-q' }] } }),
      ...namespaces,
    ].join('');
    const { run, helmCalls } = await checkout({ ...CHART, 'sets.yaml': text });
    expectMatches(findingsIn(text, await run(1, 'validate -f sets.yaml -o json')), [
      /^error share at "maxParallel: "150%"": spec.stages\[0\].maxParallel must /,
      /^error stages at "- soak: .*": two stages are named twice/,
      /^error path at "- path: a..b": "a..b" is no path/,
      /^error label at "expr: target.labels.zone": .* for the target b: there is no key "zone".*1 more target\)$/,
      /^error slip at "expr: target.nmae": .*no key "nmae"/,
      /^error twins at "- namespaces: {}": targets\[0\] and targets\[1\] both give a target named n7/,
      /^error long at "- name: x+": .* is too long/,
      /^error many at "- namespaces:": there are more than the limit of 5000 targets/,
      /^error shared at "- name: two": the targets one and two would both own the release default\/shared/,
      /^error rival at "- name: r": HelmRelease default\/rival-r also comes from sets.yaml:\d+/,
      /^error rival-r at "chart:"/,
      /^error ring at "dependsOn:": .*cycle/,
    ]);
    expect(helmCalls()).to.eql([]);
  });

  it('validate tells a finding once, and renders 2,000 clusters that are alike once', async () => {
    const clusters = Array.from({ length: 2000 }, (_, at) =>
      labelled('Secret', `c${at}`, { fleet: 'edge', env: at < 2 ? 'prod' : 'dev' }),
    );
    const text = [
      setOf('shop', {
        targets: [EDGE],
        template: { values: { colur: 'red' } },
        overrides: [
          { ...selecting({ env: 'prod' }), values: { sise: 'large' } },
          { ...selecting({ env: 'test' }), values: { replicas: 'many' } },
        ],
      }),
      setOf('blind', {
        targets: [{ namespaces: selecting({ team: 'a' }) }],
        setFromTarget: [
          { path: 'replicas', expr: 'int(target.labels.replicas)' },
          { path: 'clustr', expr: 'target.annotations["a/b"]' },
        ],
      }),
      setOf('sum', {
        targets: listed('a', 'b'),
        setFromTarget: [{ path: 'cluster', expr: 'target.name' }],
        overrides: [{ set: [{ path: 'size', expr: 'values.absent' }] }],
      }),
      ...clusters,
    ].join('');
    const { run, helmCalls } = await checkout({ ...CHART, 'sets.yaml': text });
    expectMatches(findingsIn(text, await run(1, 'validate -f sets.yaml -o json')), [
      /^note shop at "- clusters:": The answer is partial: .* the files have 2000$/,
      /^warning shop at "sise: large": .*did you mean size\? \(targets c0, c1\)$/,
      /^error shop at "replicas: many": the chart's schema refuses replicas: .*\(target <a Secret with env=test,fleet=edge>\)$/,
      /^warning shop at "colur: red": .*did you mean colour\? \(targets c0, c1, .* and 1990 more\)$/,
      /^note blind at "- namespaces:": The answer is partial: .* a stand-in is rendered$/,
      /^warning blind at "- path: clustr": .*did you mean cluster\?$/,
      /^error sum at "- path: size": overrides\[0\].set\[0\].expr, for size, fails/,
    ]);
    expect(helmCalls().length).to.be.below(20);
  });

  it("template prints each target's objects, with secrets masked", async () => {
    const cluster = { apiVersion: 'cluster.x-k8s.io/v1beta1' };
    const { run } = await checkout({
      ...CHART,
      'sets.yaml': [
        setOf('shop', {
          targets: [
            ...listed('dev'),
            EDGE,
            { clusters: { kind: 'Cluster' } },
            { namespaces: selecting({ team: 'a' }) },
          ],
          template: { valuesFrom: [FROM_SECRET] },
          setFromTarget: [{ path: 'cluster', expr: 'target.name' }],
        }),
        releaseOf('other'),
        objectOf('Secret', 'db', { url: 'very-secret-address' }),
        labelled('Secret', 'east', { fleet: 'edge' }),
        labelled('Secret', 'far', { fleet: 'edge' }, { namespace: 'elsewhere' }),
        labelled('Cluster', 'capi', null, cluster),
        labelled('Namespace', 'team', { team: 'a' }),
      ].join(''),
    });
    const placesOf = ({ stdout }) =>
      parseYamlDocuments(stdout).map(({ metadata, data }) => `${data.cluster} ${metadata.namespace} ${data.url}`);
    const all = await run(0, 'template set/shop -f sets.yaml');
    expect(placesOf(all)).to.eql(['capi default ***', 'dev dev ***', 'east default ***', 'team team ***']);
    expect(all.stdout).to.include('# HelmRelease default/shop-east, from');
    expect(all.stderr.match(/The answer is partial/g)).to.have.length(3);
    const one = await run(0, 'template shop-dev -f sets.yaml --show-secrets');
    expect([placesOf(one), one.stderr]).to.eql([['dev dev very-secret-address'], '']);
  });

  it('diff --base tells targets with the same change together, and renders no unchanged set', async () => {
    const files = (colour: string, url: string) =>
      [
        setOf('shop', {
          targets: [...listed('a', 'own'), { name: 'b' }],
          template: { values: { colour } },
          overrides: [{ ...selecting({ none: 'such' }), values: { size: colour } }],
          setFromTarget: [{ path: 'cluster', expr: `target.name == 'own' ? '${colour}' : target.name` }],
        }),
        setOf('blind', {
          targets: [EDGE],
          template: { valuesFrom: [FROM_SECRET] },
          setFromTarget: [{ path: 'replicas', expr: 'int(target.labels.replicas)' }],
        }),
        setOf('still', { targets: [...listed('a', 'b'), EDGE] }),
        objectOf('Secret', 'db', { url }),
      ].join('');
    const { run, helmCalls } = await checkout({
      ...CHART,
      'base.yaml': files('red', 'first-secret'),
      'head.yaml': files('blue', 'second-secret'),
    });
    const result = await run(1, 'diff -f head.yaml --base base.yaml -o json');
    const reports = reportsOf(result);
    expectMatches(headlines(reports), [
      /^shop \[a,b\] upgrade/,
      /^shop \[own\] upgrade/,
      /^blind \[\] none: The answer is partial/,
      /^blind \[<a Secret with fleet=edge>\] upgrade/,
    ]);
    expect(changedLines(reports[0])).to.eql(['- colour: red', '+ colour: blue']);
    expect(result.stdout).to.not.match(/(first|second)-secret/);
    expect(helmCalls().filter((call) => call.includes(' still '))).to.eql([]);
  });

  it('diff --base says what becomes of added and removed targets and sets', async () => {
    const [two, one] = [{ targets: listed('a', 'b') }, { targets: listed('a') }];
    const uninstall = { deletionPolicy: 'Uninstall' };
    const changes = {
      grown: [one, { targets: listed('a', 'b', 'c') }],
      waits: [two, one],
      orphans: [two, { ...one, removal: 'Orphan' }],
      goes: [two, { ...one, removal: 'Uninstall' }],
      wiped: [two, { targets: [], removal: 'Uninstall' }],
      staged: [one, { ...one, stages: [{ name: 'late', soak: '1h' }] }],
      moved: [one, { targets: [{ name: 'a', targetNamespace: 'b' }] }],
      left: [two],
      paused: [{ ...one, ...uninstall, suspend: true }],
      deleted: [{ ...one, ...uninstall }],
    };
    const side = (at: number) =>
      Object.entries(changes)
        .map(([name, specs]) => (specs[at] ? setOf(name, specs[at]) : ''))
        .join('');
    const { run } = await checkout({ ...CHART, 'base.yaml': side(0), 'head.yaml': side(1) });
    expectMatches(headlines(reportsOf(await run(2, 'diff -f head.yaml --base base.yaml -o json'))), [
      /^grown \[b,c\] install/,
      /^waits \[b\] none: .*stays until its removal is approved$/,
      /^orphans \[\] none: These settings change: removal$/,
      /^orphans \[b\] none: .*its release stay/,
      /^goes \[\] none/,
      /^goes \[b\] uninstall/,
      /^wiped \[\] none/,
      /^wiped \[a,b\] none: .*approved, since no target is left/,
      /^staged \[\] none: These settings change: stages$/,
      /^moved \[\] error: .*a release cannot move/,
      /^left \[\] none: the set is removed/,
      /^left \[a,b\] none: .*its release stay/,
      /^paused \[\] none/,
      /^paused \[a\] none: .*its release stay/,
      /^deleted \[\] none/,
      /^deleted \[a\] uninstall/,
    ]);
    const { stdout } = await run(0, 'diff set/waits -f head.yaml --base base.yaml -o markdown');
    expect(stdout).to.match(/^### HelmReleaseSet default\/waits, target b\n\n\*\*no longer a target.*\n$/);
  });
});

describe('a set in a diff against a cluster', () => {
  scenario('shows what the operator would do, and writes nothing', async (scene) => {
    const repository = await scene.repository();
    await repository.publish(await scene.chart('web', { app: APP }, { files: DEFAULTS }));
    const team = { team: scene.namespace };
    const join = async (suffix: string) => {
      const view = await scene.addNamespace(suffix);
      await scene.kubectl('label', 'namespace', view.namespace, `team=${scene.namespace}`);
      return view;
    };
    const [a, b] = await Promise.all(['a', 'b'].map(join));
    await scene.create(secret('db', { url: 'very-secret-address' }));
    const file = (colour: string, more = {}) =>
      setOf('shop', {
        targets: [{ namespaces: selecting(team) }],
        template: {
          chart: { repository: repository.url, name: 'web', version: '^1' },
          values: { colour, size: 'large' },
          valuesFrom: [FROM_SECRET],
        },
        overrides: [{ values: { size: null }, set: [{ path: 'big', value: 9007199254740993n }] }],
        setFromTarget: [{ path: 'cluster', expr: 'target.name' }],
        ...more,
      });
    await scene.run(kubectl(), ['apply', '-f', '-'], file('red'));
    await new Fleet(scene).deployed(1);

    const proxy = await proxyFor(scene);
    const cli = cliIn(scene, { KUBECONFIG: await writeInScene(scene, 'kubeconfig', await proxy.kubeconfig()) });
    const diff = (code: number, stdin: string, env = {}) =>
      cli.expecting(code, ['diff', '-f', '-', '-o', 'json'], { stdin, env });
    const both = `shop [${a.namespace},${b.namespace}]`;
    expect(headlines(reportsOf(await diff(0, file('red'))))).to.eql([`${both} none: no changes`]);
    expect(await cli.ok('diff', 'set/shop')).to.match(/^# HelmReleaseSet .*: no changes\n$/);

    const offline =
      file('red') + labelled('Namespace', a.namespace, team) + document(secret('db', { url: 'very-secret-address' }));
    const printed = await cli.expecting(0, ['template', '-f', '-', '--show-secrets'], { stdin: offline });
    const { data } = await a.get('ConfigMap', 'app');
    expect(parseYamlDocuments(printed.stdout)[0].data).to.eql(data);
    expect(data).to.include({ big: '9007199254740993', size: '' });

    const changed = await diff(1, file('blue'));
    expectMatches(headlines(reportsOf(changed)), [/-a,.*-b\] upgrade/]);
    expect(changedLines(reportsOf(changed)[0])).to.eql(['- colour: red', '+ colour: blue']);
    expect(changed.stdout).to.not.include('very-secret');
    const others = file('red', { targets: listed(a.namespace, scene.namespace) });
    expectMatches(headlines(reportsOf(await diff(1, others))), [
      /^shop \[[^,]*\] (none: no changes|install)/,
      /^shop \[[^,]*\] (none: no changes|install)/,
      /-b\] none: .*stays until its removal is approved$/,
    ]);
    expect(proxy.requests.filter(({ isWrite, path }) => isWrite && !path.endsWith('reviews'))).to.eql([]);

    await createAccount(scene, 'local');
    const narrow = kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, 'local') });
    const refused = await diff(2, file('red'), { KUBECONFIG: await writeInScene(scene, 'narrow', narrow) });
    expectMatches(headlines(reportsOf(refused)), [/^shop \[\] error: The Namespaces cannot be listed/]);
  });
});
