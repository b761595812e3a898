import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { helm4, kubectl } from '../../support/programs.js';
import { Scene } from '../../support/scene.js';
import { startRepository } from '../../support/servers/repository.js';

const VALUES_FILE = `
ratio: 0.5
words: ["yes", "0755", "1e3", "", "a\\nb\\n", null, {gone: null, kept: 1}]
nested: {"dotted.key": null, empty: {}, "[odd]": {none: null}}
`;

describe('windvane import', () => {
  let scene: Scene;
  let cli: ReturnType<typeof cliIn>;
  let url: string;
  let chart: string;
  const apply = (yaml, view = scene) => view.run(kubectl(), ['apply', '-f', '-'], yaml);
  const typed = async () => {
    const file = join(scene.directory, 'values.yaml');
    await writeFile(file, VALUES_FILE);
    return ['-f', file, '--set', 'count=3,on=true,removed=null', '--set-string', 'port=8080,flag=false'];
  };

  before(async () => {
    scene = await Scene.open();
    cli = cliIn(scene);
    const repository = await startRepository();
    scene.onClose(() => repository.close());
    const templates = {
      app: deployment('NAME', { container: 'env: [{name: VALUES, value: {{ toJson .Values | quote }} }]' }),
      config: configMap('NAME'),
    };
    const named = Object.entries(templates).map(([file, text]) => [
      file,
      text.replaceAll('NAME', '"{{ .Release.Name }}"'),
    ]);
    chart = await scene.chart('mariadb', Object.fromEntries(named), { files: { 'values.yaml': 'removed: default' } });
    await repository.publish(chart);
    await repository.publish(await scene.chart('newer', {}, { chartName: 'mariadb', version: '2.0.0' }));
    ({ url } = repository);
    await scene.create({
      apiVersion: 'windvane.dev/v1',
      kind: 'HelmRepository',
      metadata: { name: 'stable' },
      spec: { url },
    });
    await scene.start();
  });

  after(() => scene.close());

  it('prints a resource that adopts with no new revision and no restart, with every type and null kept', async () => {
    const name = 'my.db---1';
    await scene.helm3('install', name, chart, ...(await typed()));
    await scene.exists('Deployment', name, ({ status }) => status.readyReplicas === 1);
    const yaml = await cli.ok('import', name, '--chart', 'stable/mariadb');
    expect(parseYamlDocuments(yaml)[0].spec.chart).to.eql({ name: 'stable/mariadb', version: '1.0.0' });
    const { stdout } = await cli.expecting(0, ['diff', '-f', '-'], { stdin: yaml });
    expect(stdout).to.include('Revision 1 would be adopted as it is');

    // A second apply sends a merge patch, which is where nulls get lost.
    await apply(yaml);
    await apply(yaml);
    await scene.ready(name);
    expect(await scene.history(name)).to.eql({ 1: 'deployed' });
    expect(scene.startedPods(name)).to.have.length(1);

    const values = async () => JSON.parse(await scene.helm4('get', 'values', name, '-o', 'json'));
    const before = await values();
    expect(before).to.include({ count: 3, on: true, removed: null, port: '8080', flag: 'false', ratio: 0.5 });
    await scene.annotate(name, 'redeploy', 'now');
    await scene.ready(name, 2);
    expect(await values()).to.eql(before);
    await cli.refuses(['import', name, '--repository', url], /already manages it/);
  });

  it('imports all releases with their values in Secrets, and leaves out those that are managed or uninstalled', async () => {
    const view = await scene.addNamespace('all');
    await scene.start();
    const [options, flags] = [{ namespace: view.namespace }, await typed()];
    await Promise.all([
      view.helm4('install', 'one', chart, ...flags, '--set', 'password=marker'),
      view.helm3('install', 'two', chart),
      view.helm4('install', 'gone', chart).then(() => view.helm4('uninstall', 'gone', '--keep-history')),
    ]);
    const args = [
      'import',
      '--all',
      '--repository',
      `mariadb=${url}`,
      '--repository',
      'other',
      '--values-secret',
      '-ojson',
    ];
    const { stdout, stderr } = await cli.expecting(0, args, options);
    const { items } = JSON.parse(stdout);
    expect(items.map(({ kind, metadata }) => `${kind} ${metadata.name}`)).to.eql([
      'Secret one-values',
      'HelmRelease one',
      'HelmRelease two',
    ]);
    expect(JSON.stringify(items.slice(1))).to.not.include('marker');
    expect(stderr).to.match(/^note: .*\/gone is left out: it is uninstalled\n$/);
    await apply(stdout, view);
    for (const name of ['one', 'two']) {
      await scene.ready(name, undefined, view.namespace);
      expect(await view.history(name)).to.eql({ 1: 'deployed' });
    }
    expect(await cli.expecting(0, args, options)).to.include({ stdout: '' });
  });

  it("finds the repository among helm's own, keeps a large number an integer, and otherwise says what to give", async () => {
    await scene.helm4('install', 'plain', chart, '--set', 'value=12345678');
    const env = { HELM_CONFIG_HOME: join(scene.directory, 'config'), HELM_CACHE_HOME: join(scene.directory, 'cache') };
    const paths = [
      '--repository-config',
      join(env.HELM_CONFIG_HOME, 'repositories.yaml'),
      '--repository-cache',
      join(env.HELM_CACHE_HOME, 'repository'),
    ];
    await scene.run(helm4(), ['repo', 'add', 'mine', url, ...paths]);
    const [{ stdout, stderr }] = await Promise.all([
      cli.expecting(0, ['import', 'plain'], { env }),
      cli.refuses(['import', 'plain'], /give --repository URL or --chart REPOSITORY\/mariadb/),
      cli.refuses(['import', 'absent', '--repository', url], /no Helm release absent in namespace/),
      cli.refuses(['import'], /give a release name, --all, --from-flux/),
    ]);
    expect(parseYamlDocuments(stdout)[0].spec.chart).to.eql({ repository: url, name: 'mariadb', version: '1.0.0' });
    expect(parseYamlDocuments(stdout)[0].spec.set).to.eql([{ path: 'value', value: 12345678 }]);
    expect(stderr).to.equal('');

    await apply(await cli.ok('import', 'plain', '--repository', url, '--values-secret'));
    await scene.ready('plain', 1);
    await scene.annotate('plain', 'redeploy', 'now');
    await scene.ready('plain', 2);
    expect((await scene.get('ConfigMap', 'plain')).data.value).to.equal('12345678');
  });

  it('prints secrets only when asked, and nothing when --secret-path names no value', async () => {
    await scene.helm4('install', 'asked', chart, '--set', 'password=marker,value=9007199254740993');
    const args = ['import', 'asked', '--repository', url];
    const [hidden, shown, json] = await Promise.all([
      cli.ok(...args),
      cli.ok(...args, '--show-secrets'),
      cli.ok(...args, '-ojson'),
      cli.refuses([...args, '--secret-path', 'valeu'], /--secret-path valeu names no value/),
    ]);
    expect(shown).to.include('password: marker').and.not.include('reusePaths');
    for (const output of [hidden, json]) expect(output).to.include('9007199254740993').and.not.include('marker');
    await apply(json);
    await scene.ready('asked', 1);
    await scene.annotate('asked', 'redeploy', 'now');
    await scene.ready('asked', 2);
    expect((await scene.get('ConfigMap', 'asked')).data.value).to.equal('9007199254740993');
  });
});
