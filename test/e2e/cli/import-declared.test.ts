import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { parseYamlDocuments } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { configMap } from '../../support/fixtures/templates.js';
import { kubectl } from '../../support/programs.js';
import { Scene } from '../../support/scene.js';

const LOGIN = { username: 'team', password: 'marker-login' };
const VALUES = 'zone=eu,site=marker-site,code=marker-code,link=https://marker-code/,size=3,fetched=marker-fetched';

/** As PowerShell's `>` saves it. */
const asUtf16 = (text) => Buffer.from(`\ufeff${text.replaceAll('\n', '\r\n')}`, 'utf16le');

/* `npm run test:migration` has these files from the real tools. Here they are cut down to what each test is about. */
describe('windvane import, from Terraform and Helmfile', () => {
  let scene: Scene;
  let cli: ReturnType<typeof cliIn>;
  let url: string;

  async function specsFrom(flag, content, code = 0, more = []) {
    const { stdout, stderr } = await cli.expecting(code, ['import', flag, '-', ...more], { stdin: content });
    if (more.length === 0) expect(stdout + stderr).to.not.match(/marker|bWFya2Vy/);
    const specs = Object.fromEntries(parseYamlDocuments(stdout).map(({ metadata, spec }) => [metadata.name, spec]));
    return { specs, stdout, stderr };
  }

  before(async () => {
    scene = await Scene.open();
    cli = cliIn(scene);
    const repository = await scene.repository({ auth: LOGIN });
    const chart = await scene.chart('app', {
      config: configMap('{{ .Release.Name }}', 'all: {{ toJson .Values | quote }}'),
    });
    await Promise.all([
      repository.publish(chart),
      scene.helm3('install', 'web', chart, '--set', VALUES),
      scene.helm3('install', 'db', chart),
    ]);
    ({ url } = repository);
  });

  after(() => scene.close());

  it("takes Helmfile's settings, and withholds what its files do not show in clear", async () => {
    const write = (name, text) => writeFile(join(scene.directory, name), text);
    await write('secrets.yaml', 'site: ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]');
    await write('web.yaml.gotmpl', 'zone: {{ .Values.zone }}\nlink: https://{{ .Values.code }}/');
    await write('helmfile.yaml', 'zone: eu\nsize: 3\ncode: {{ fetchSecretValue "ref+file://vault.yaml" }}');
    await write('vault.yaml', 'marker-fetched');
    const built = `---
#  Source: ${scene.directory}/helmfile.yaml

filepath: helmfile.yaml
environments: {default: {values: [{zone: eu}], secrets: [unreadable.yaml]}}
helmDefaults: {wait: false, timeout: 90, atomic: true}
repositories: [{name: ours, url: "${url}/", username: team, password: ${LOGIN.password}}]
releases:
  - name: web
    chart: ours/app
    needs: ["arn:aws:eks:cluster/prod/${scene.namespace}/db", gone]
    values: [web.yaml.gotmpl, {code: marker-code, fetched: marker-fetched}]
    secrets: [secrets.yaml]
    set: [{name: size, value: "3"}]
    hooks: [{command: echo}]
  - {name: db, namespace: ${scene.namespace}, chart: ours/app, atomic: false, wait: false}
  - {name: gone, chart: ours/app, installed: false}
  - {name: optional, chart: ours/app, condition: optional.enabled}
renderedvalues: {zone: eu, code: marker-code}
`;
    const [{ specs, stdout, stderr }, saved] = await Promise.all([
      specsFrom('--from-helmfile', built),
      specsFrom('--from-helmfile', asUtf16(built)),
      cli.refuses(['import', '--from-helmfile', '-'], /without filepath; give the output/, { stdin: 'releases: []' }),
      cli.refuses(['import', '--from-helmfile', '-'], /^(?!.*marker).*not valid YAML/, { stdin: 'a: [marker' }),
    ]);
    expect(saved.stdout).to.equal(stdout);
    expect(specs.web).to.eql({
      chart: { repository: url, name: 'app', version: '1.0.0', secretRef: { name: 'web-repository' } },
      createNamespace: true,
      dependsOn: [{ name: 'db' }],
      timeout: '90s',
      crds: 'Create',
      onFailure: 'Rollback',
      retry: { limit: 0 },
      values: { zone: 'eu', size: 3 },
      reusePaths: ['code', 'fetched', 'link', 'site'],
    });
    expect(specs.db).to.include({ wait: false }).and.not.have.property('onFailure');
    expect(stderr)
      .to.include('web: not carried over: hooks')
      .and.match(/^note: .*optional is left out: it is not installed/m);
  });

  it("finds a nested helmfile's own chart, and prints no patch that holds an environment's secret", async () => {
    const chart = await scene.chart('team/own', { config: configMap('own') }, { chartName: 'own' });
    const edit = join(scene.directory, 'edit.sh');
    await writeFile(edit, "#!/bin/sh\nsed 's/one/marker-code/'", { mode: 0o755 });
    await scene.helm3('install', 'own', chart, '--post-renderer', edit);
    const built = `#  Source: ${scene.chartRoot}/team/helmfile.yaml
filepath: helmfile.yaml
releases: [{name: own, chart: own, strategicMergePatches: [patch.yaml.gotmpl]}]
renderedvalues: {code: marker-code}`;
    const [{ stderr }, shown] = await Promise.all([
      specsFrom('--from-helmfile', built, 1),
      specsFrom('--from-helmfile', built, 0, ['--show-secrets']),
    ]);
    expect(stderr).to.include('a patch would hold a secret value');
    expect(shown.specs.own.chart).to.eql({ path: 'team/own' });
  });

  it("takes Terraform's settings and login, and withholds what is sensitive or write-only", async () => {
    const resource = (address, values, more = {}) => ({
      address,
      mode: 'managed',
      type: 'helm_release',
      values: {
        namespace: scene.namespace,
        chart: 'app',
        repository: url,
        repository_username: LOGIN.username,
        repository_password: LOGIN.password,
        postrender: null,
        timeout: 300,
        max_history: 0,
        ...values,
      },
      ...more,
    });
    const web = resource(
      'helm_release.web',
      {
        name: 'web',
        values: ['zone: eu', 'site: marker-site'],
        set: [{ name: 'size', value: '3' }],
        set_sensitive: [{ name: 'code', value: 'marker-code' }],
      },
      { sensitive_values: { values: [false, true] }, depends_on: ['module.data.helm_release.this', 'random_id.a'] },
    );
    const inModule = [
      resource('module.data["a"].helm_release.this[0]', { name: 'db', disable_webhooks: true, skip_crds: true }),
      resource('module.data["a"].helm_release.other', { name: 'elsewhere' }),
    ];
    const root_module = { resources: [web], child_modules: [{ resources: inModule }] };
    const state = JSON.stringify({ format_version: '1.0', values: { root_module } }, null, 1);
    const [{ specs, stdout, stderr }, saved, shown] = await Promise.all([
      specsFrom('--from-terraform', state, 1),
      specsFrom('--from-terraform', asUtf16(state), 1),
      specsFrom('--from-terraform', state, 1, ['--values-secret']),
      cli.refuses(['import', '--from-terraform', '-'], /give the output of "terraform show/, {
        stdin: '{"version": 4}',
      }),
      cli.refuses(['import', '--from-terraform', '-'], /^(?!.*marker).*is not JSON/, { stdin: 'marker' }),
      cli.refuses(['import', 'other', '--from-terraform', '-'], /declares no Helm release other/, { stdin: state }),
    ]);
    expect(saved.stdout).to.equal(stdout);
    expect(specs.web).to.eql({
      chart: { repository: url, name: 'app', version: '1.0.0', secretRef: { name: 'web-repository' } },
      dependsOn: [{ name: 'db' }],
      maxHistory: 0,
      crds: 'Create',
      values: { zone: 'eu', size: 3 },
      reusePaths: ['code', 'fetched', 'link', 'site'],
    });
    expect(specs.db).to.include({ hooks: false, crds: 'Skip' });
    expect(stderr)
      .to.include('elsewhere is left out: this cluster has no such Helm release')
      .and.match(/web: it will wait until you create Secret .*web-repository, with the keys username, password/)
      .and.include(`terraform state rm helm_release.web 'module.data["a"].helm_release.this[0]'\n`);

    const before = (await scene.get('ConfigMap', 'web')).data;
    await scene.start();
    await scene.run(kubectl(), ['apply', '--server-side', '-f', '-'], shown.stdout);
    await scene.ready('web', 1);
    await scene.annotate('web', 'redeploy', 'now');
    await scene.ready('web', 2);
    expect((await scene.get('ConfigMap', 'web')).data).to.eql(before);
  });
});
