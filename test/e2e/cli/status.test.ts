import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { cliIn, startCli } from '../../support/cli.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { Scene, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';

describe('windvane status and graph', () => {
  let scene: Scene;
  let cli: ReturnType<typeof cliIn>;
  let other: string;

  before(async () => {
    scene = await Scene.open();
    other = (await scene.addNamespace('other')).namespace;
    cli = cliIn(scene);
    await scene.start();
    const container = 'env: [{name: SIM_LOG, value: "no database"}]';
    await scene.chart('app', {
      app: deployment('{{ .Release.Name }}', { container }).replaceAll(/\{app: (.*?\}\})\}/g, '{app: "$1"}'),
      config: configMap('{{ .Release.Name }}'),
    });
    const chart = { path: 'app' };
    const dependsOn = (...names) => names.map((name) => ({ name }));
    await scene.release('db', { chart }, {}, other);
    await scene.release('web', { chart, dependsOn: [{ name: 'db', namespace: other }] });
    await scene.release('broken', { chart, values: { image: 'sim/crash:3' }, timeout: '2s', retry: SLOW_RETRY });
    await scene.release('late', { chart, dependsOn: [...dependsOn('web', 'absent'), { kind: 'Secret', name: 'key' }] });
    await scene.release('hen', { chart, dependsOn: dependsOn('egg') });
    await scene.release('egg', { chart, dependsOn: dependsOn('hen') });
    await scene.ready('web', 1);
    await scene.reason('broken', 'NotReady', /no database/);
    await scene.reason('late', 'DependencyNotReady', /absent/);
  });

  after(() => scene.close());

  it('lists releases in plain aligned text, for one namespace or all', async () => {
    const [table, all] = await Promise.all([cli.ok('status'), cli.ok('status', '-A')]);
    const [heading, ...rows] = table.trimEnd().split('\n');
    expect(rows.pop()).to.match(/^5 releases: 1 DEPLOYED, (\d [A-Z]+(, |$))+$/);
    expect(heading).to.match(/^NAME +CHART +VERSION +REVISION +PHASE +HEALTHY +AGE +MESSAGE$/);
    expect(rows.map((row) => row.split(' ')[0])).to.eql(['broken', 'egg', 'hen', 'late', 'web']);
    expect(rows[0].slice(heading.indexOf('PHASE'))).to.match(/^FAILED .*code 3/);
    expect(rows[4]).to.match(/^web +app +1\.0\.0 +1 +DEPLOYED +True +\d+[sm] +Revision 1 is deployed$/);
    expect(all).to.match(new RegExp(`^NAMESPACE .*^${other} +db +app`, 'ms'));
  });

  it('filters by problems and by chart', async () => {
    const [problems, ofChart, none] = await Promise.all([
      cli.ok('status', '--problems'),
      cli.ok('status', '--chart', 'app', '-o', 'json'),
      cli.expecting(0, ['status', '--chart', 'ap', '--problems']),
      cli.refuses(['status', 'web', '--problems'], /without a name/),
    ]);
    expect(problems.match(/^\w+/gm)).to.eql(['NAME', 'broken', 'egg', 'hen', 'late', '4']);
    expect(JSON.parse(ofChart).items).to.have.length(5);
    expect(none).to.include({
      stdout: '',
      stderr: `No HelmReleases of chart ap with problems in namespace ${scene.namespace}.\n`,
    });
  });

  it('shows a failing release down to the pod and its log', async () => {
    const text = await cli.ok('status', 'broken');
    expect(text).to.match(/^Status: +FAILED \(NotReady\)$/m);
    expect(text).to.match(
      /├─ ✓ ConfigMap broken\n└─ … Deployment broken .*\n +└─ ✗ Pod broken-.*\n.*code 3.*no database/,
    );
  });

  it('prints JSON and YAML, and selects by label', async () => {
    await scene.patch('HelmRelease', 'web', { metadata: { labels: { team: 'a' } } });
    const [json, yaml] = await Promise.all([
      cli.ok('status', '-l', 'team=a', '-o=json'),
      cli.ok('status', 'web', '-oyaml'),
    ]);
    const { items } = JSON.parse(json);
    expect(items.map(({ metadata, status }) => [metadata.name, status.phase])).to.eql([['web', 'DEPLOYED']]);
    expect(parseYamlDocuments(yaml)[0].spec).to.eql(items[0].spec);
    expect(json).to.not.include('managedFields');
  });

  it('follows changes with --watch, and takes Ctrl-C or a closed pipe for no error', async () => {
    const table = await cli.start(['status', '--watch']);
    const tree = await cli.start(['status', 'web', '--watch']);
    const data = await cli.start(['status', 'web', '--watch', '-o', 'json']);
    const problems = await cli.start(['status', '--watch', '--problems']);
    for (const { child } of [table, tree, data, problems]) scene.onClose(() => child.kill());
    await problems.shows(/^late /m);
    expect(problems.output.stdout).to.not.match(/^web /m);
    problems.child.kill('SIGINT');
    await Promise.all([table.shows(/^web .* Revision 1/m), tree.shows(/✓ Pod web-/), data.shows(/"DEPLOYED"/)]);
    data.child.stdout.destroy();
    await scene.edit('web', { values: { value: 'two' } });
    await Promise.all([table.shows(/^web .* Revision 2/m), tree.shows(/Revision: +2, deployed/)]);
    for (const { child } of [table, tree]) child.kill('SIGINT');
    for (const { done } of [table, tree, data]) expect(await done).to.include({ code: 0, stderr: '' });
    expect(table.output.stdout.match(/^NAME/gm)).to.have.length(1);
  });

  it('draws dependencies across namespaces, with what is missing and with cycles', async () => {
    const [tree, mermaid, json] = await Promise.all([
      cli.ok('graph'),
      cli.ok('graph', 'web', '-o', 'mermaid'),
      cli.ok('graph', 'hen', '-o', 'json'),
    ]);
    const here = scene.namespace;
    expect(
      tree
        .replaceAll(/ {2}(DEPLOYED|DEPLOYING|FAILED|WAITING)/g, '')
        .trimEnd()
        .split('\n'),
    ).to.eql([
      `${here}/broken`,
      `${here}/late`,
      `├─ ${here}/web`,
      `│  └─ ${other}/db`,
      `├─ ${here}/absent  MISSING`,
      '└─ Secret key',
      `${here}/egg`,
      `└─ ${here}/hen`,
      `   └─ ${here}/egg  (cycle)`,
    ]);
    expect(mermaid).to.match(
      /^flowchart TD\n {2}n0\["[^"]*\/web<br\/>\w+"\]\n {2}n1\[".*\/db<br\/>DEPLOYED"\]\n {2}n0 --> n1\n$/,
    );
    expect(JSON.parse(json).nodes.map(({ dependsOn }) => dependsOn)).to.eql([[`${here}/egg`], [`${here}/hen`]]);
  });

  it('says in one line what is wrong with a name, a flag, the kubeconfig or the cluster', async () => {
    const [bare, dead] = [await proxyFor(scene), await proxyFor(scene)];
    bare.intercept = ({ path }) => (path.startsWith('/apis/windvane.dev') ? 404 : undefined);
    dead.intercept = () => 'drop-request';
    const through = async (proxy, name) => {
      await writeFile(join(scene.directory, name), await proxy.kubeconfig());
      return ['--kubeconfig', join(scene.directory, name)];
    };
    await Promise.all([
      cli.refuses(['status', 'wbe'], /no HelmRelease .*\/wbe; this namespace has broken, egg, hen, late, web/),
      cli.refuses(['status', '-o', 'wide'], /choices are json, yaml/),
      cli.refuses(['graph', '--context', 'nowhere'], /no context "nowhere"/),
      cli.refuses(['status', 'web', ...(await through(bare, 'bare'))], /CRDs are not installed/),
      cli.refuses(['status', ...(await through(dead, 'dead'))], /cannot reach https:\/\/127\.0\.0\.1/),
    ]);
  });

  it('gives examples in the help of every command', async () => {
    const help = async (...args) => (await (await startCli([...args, '--help'])).done).stdout;
    const commands = [...(await help()).split('Commands:')[1].matchAll(/^ {2}(?!help)(\w+)/gm)].map(([, name]) => name);
    expect(commands).to.have.length(21);
    await Promise.all(
      commands.map(async (name) => expect(await help(name)).to.include(`Examples:\n  windvane ${name}`)),
    );
  });

  it('lets no control code in a status reach the output', async () => {
    await scene.stop();
    const evil = 'a\u001b]0;title\u0007\u001b[2J\u009b31m\r\u202eb';
    const { status } = await scene.get('HelmRelease', 'broken');
    const forged = {
      conditions: status.conditions.map((condition) => ({ ...condition, message: evil })),
      problems: [{ kind: evil, name: evil, reason: evil, message: evil }],
      release: { chart: evil },
    };
    await scene.patch('HelmRelease', 'broken', { status: forged }, { subresource: 'status' });
    const [table, tree, json] = await Promise.all(
      [[], ['broken'], ['broken', '-ojson']].map((args) => cli.ok('status', ...args)),
    );
    expect(table + tree + json).to.not.match(/[^\P{Cc}\n]|\u202e/u);
    expect(tree).to.match(/^Message: +ab$/m);
    expect(JSON.parse(json).status.release.chart).to.equal(evil);
  });
});
