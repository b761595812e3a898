import { execFile } from 'node:child_process';
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { parseManifest } from '../../../src/helm/manifest.js';
import { withOwnership } from '../../../src/helm/ownership.js';
import { RecordStore } from '../../../src/helm/records/store.js';
import { APPLY_PATCH } from '../../../src/kube/client.js';
import { parseYamlDocuments, toYaml } from '../../../src/yaml/yaml.js';
import { cliIn } from '../../support/cli.js';
import { configMap, deployment, hook, job, when } from '../../support/fixtures/templates.js';
import { kubectl, pinnedProgram } from '../../support/programs.js';
import { Scene } from '../../support/scene.js';
import { cloudFor } from '../../support/servers/cloud/scene.js';
import { startGitServer } from '../../support/servers/git-server.js';
import { startRepository } from '../../support/servers/repository.js';

const RELEASE = 'helm.toolkit.fluxcd.io/v2';
const SOURCE = 'source.toolkit.fluxcd.io/v1';
const object = (apiVersion, kind, name, spec) => ({
  apiVersion,
  kind,
  metadata: { name },
  spec: { interval: '1h', ...spec },
});
const fromRepository = (chart, sourceRef, more = {}) => ({
  chart: { spec: { chart, sourceRef: { kind: 'HelmRepository', ...sourceRef }, ...more } },
});

describe('windvane import --from-flux', () => {
  let scene: Scene;
  let cli: ReturnType<typeof cliIn>;

  /** Leaves what Flux leaves: its labels in the manifest, its field manager, and the record in the storage namespace. */
  async function installAsFlux(chart, { name, target, storage, owner, set }) {
    const record = JSON.parse(
      await target.helm4('install', name, chart, '--set', set, '--dry-run=server', '-o', 'json'),
    );
    const labels = { 'helm.toolkit.fluxcd.io/name': owner, 'helm.toolkit.fluxcd.io/namespace': scene.namespace };
    const objects = parseManifest(record.manifest).map(({ object: each }) => ({
      ...each,
      metadata: { ...each.metadata, labels },
    }));
    for (const each of objects) {
      const body = withOwnership(each, { name, namespace: target.namespace });
      await target.patch(each.kind, each.metadata.name, body, { manager: 'helm-controller', contentType: APPLY_PATCH });
    }
    const manifest = objects.map((each) => `---\n${toYaml(each)}`).join('');
    const release = { ...record, manifest, info: { ...record.info, status: 'deployed' } };
    await new RecordStore({ name, namespace: storage.namespace })
      .create(scene.server.client, release, {})
      .then(({ info }) =>
        storage.patch('Secret', `sh.helm.release.v1.${name}.v${info.revision}`, {
          metadata: { labels: { 'windvane.dev/revision': null } },
        }),
      );
    await target.exists('Deployment', name, ({ status }) => status.readyReplicas === 1);
  }

  before(async function () {
    this.timeout(300_000);
    scene = await Scene.open();
    cli = cliIn(scene);
    await cli.refuses(['import', '--from-flux'], /does not have Flux's HelmRelease CRD/);
    const args = ['install', '--export', '--components=source-controller,helm-controller'];
    const options = { env: { HOME: scene.directory }, maxBuffer: 2 ** 26 };
    const { stdout } = await promisify(execFile)(await pinnedProgram('flux', 'flux=2.8.8'), args, options);
    const crds = parseYamlDocuments(stdout).filter((each) => each?.kind === 'CustomResourceDefinition');
    await scene.create(...crds);
    scene.onClose(async () => {
      for (const { kind, metadata } of crds) await scene.delete(kind, metadata.name);
      for (const { kind, metadata } of crds) await scene.gone(kind, metadata.name);
    });
  });

  after(() => scene.close());

  it('adopts with no new revision and no restart, also when the records are in another namespace', async () => {
    const [apps, sources] = [await scene.addNamespace('apps'), await scene.addNamespace('sources')];
    const repository = await startRepository();
    scene.onClose(() => repository.close());
    const name = '"{{ .Release.Name }}"';
    const chart = await scene.chart('web', {
      app: deployment(name),
      login: `apiVersion: v1\nkind: Secret\nmetadata: {name: ${name}}\nstringData: {url: "db://me:{{ .Values.seed }}@db"}`,
      config: configMap(name, `{always: here, ${when('not .Values.slim', '  extra: here').replaceAll('\n', ' ')} }`),
    });
    await repository.publish(chart);
    const far = `${apps.namespace}-far`;
    await installAsFlux(chart, {
      name: 'near',
      owner: 'near',
      target: scene,
      storage: scene,
      set: 'count=3,tag=v1,token=marker1',
    });
    await installAsFlux(chart, { name: far, owner: 'far', target: apps, storage: scene, set: 'count=1' });
    await sources.create(object(SOURCE, 'HelmRepository', 'charts', { url: repository.url }));
    const template = fromRepository('web', { name: 'charts', namespace: sources.namespace }, { version: '1.x' });
    const valuesFrom = ['count', 'tag'].map((key) => ({
      kind: 'ConfigMap',
      name: 'knobs',
      valuesKey: key,
      targetPath: key,
    }));
    await scene.create(
      configMap('knobs', '{count: "3", tag: v1}'),
      object(RELEASE, 'HelmRelease', 'near', { ...template, values: { count: 0, token: 'marker1' }, valuesFrom }),
      object(RELEASE, 'HelmRelease', 'far', {
        ...template,
        targetNamespace: apps.namespace,
        values: { count: 1 },
        dependsOn: [{ name: 'near' }],
      }),
    );
    await scene.start();

    const { stdout, stderr } = await cli.expecting(0, ['import', '--from-flux']);
    expect(stderr)
      .to.match(/1\. Suspend.*windvane diff.*3\. Apply.*4\. Wait.*5\. Only then delete/s)
      .and.not.include('warning');
    expect(stdout + stderr).to.not.include('marker');
    const [suspend, , remove] = [...stderr.matchAll(/^ +kubectl (.*)/gm)].map(([, line]) =>
      line.replaceAll("'", '').split(' '),
    );
    await scene.kubectl(...suspend);
    expect(
      (await cli.expecting(0, ['diff', '-f', '-'], { stdin: stdout })).stdout.match(/adopted as it is/g),
    ).to.have.length(2);
    await scene.in('').run(kubectl(), ['apply', '-f', '-'], stdout);
    await scene.ready('near');
    await scene.ready('far');
    await scene.kubectl(...remove);
    expect(await scene.list(`${RELEASE}/HelmRelease`)).to.eql([]);
    expect([await scene.history('near'), await apps.history(far), await scene.history(far)]).to.eql([
      { 1: 'deployed' },
      { 1: 'deployed' },
      {},
    ]);
    expect([scene.namespace, apps.namespace].map((each) => scene.sandbox.node.startedPods(each).length)).to.eql([1, 1]);

    await scene.edit('far', { values: { slim: true } });
    await scene.ready('far', 2);
    expect((await apps.get('ConfigMap', far)).data).to.eql({ always: 'here' });
    await scene.stop();
  });

  it('leaves out a release whose secret or whose chart would change by the move', async () => {
    const view = await scene.addNamespace('changing');
    const chart = await scene.chart('plain', { app: deployment('"{{ .Release.Name }}"') });
    await installAsFlux(chart, { name: 'newer', owner: 'newer', target: view, storage: view, set: 'token=marker1' });
    const repository = await scene.repository({ auth: { username: 'me', password: 'marker3' } });
    await repository.publish(chart);
    const release = (name, spec, more = {}) =>
      object(RELEASE, 'HelmRelease', name, { ...fromRepository('plain', { name: 'charts' }, more), ...spec });
    const values = { token: 'marker2' };
    await view.create(
      object(SOURCE, 'HelmRepository', 'charts', { url: repository.url.replace('//', '//me:marker3@') }),
      configMap('knobs', '{values.yaml: "token: other", list: "{a,b}"}'),
      release('newer', { values }),
      release('shadowing', { values, valuesFrom: [{ kind: 'ConfigMap', name: 'knobs' }] }),
      release('list', { valuesFrom: [{ kind: 'ConfigMap', name: 'knobs', valuesKey: 'list', targetPath: 'a' }] }),
      release('keyless', {}, { verify: { provider: 'cosign' } }),
      release('uninstalled', { values }),
    );
    const options = { namespace: view.namespace };
    const [{ stdout, stderr }, shown] = await Promise.all([
      cli.expecting(1, ['import', '--from-flux'], options),
      cli.expecting(0, ['import', '--from-flux', 'newer', '--show-secrets'], options),
    ]);
    expect(stdout + stderr).to.not.include('marker');
    expect(shown.stdout).to.include('token: marker2');
    expect(parseYamlDocuments(stdout).map(({ metadata }) => metadata.name)).to.eql(['charts', 'uninstalled']);
    expect(stderr)
      .to.include('newer is left out: its secret value token is not the deployed one')
      .and.include('shadowing is left out: its secret value token overrides one in valuesFrom')
      .and.match(/list is left out: .* uses the syntax of --set/)
      .and.include('uninstalled: it will wait until you create Secret')
      .and.include('keyless is left out: Windvane needs the exact issuer of a keyless signature')
      .and.include('uninstalled: not printed: token. No revision is deployed');
  });

  it('keeps what Flux did otherwise: the order of values, the suffix of a version, hooks unpatched, and a rollback', async () => {
    const view = await scene.addNamespace('mends');
    const name = '"{{ .Release.Name }}"';
    const env = 'env: [{name: CHART, value: "{{ .Chart.Version }}"}, {name: LEVEL, value: "{{ .Values.level }}"}]';
    const templates = {
      app: deployment(name, { container: env }),
      check: job('check', { metadata: hook('post-upgrade') }),
    };
    const repository = await scene.repository();
    await repository.publish(await scene.chart('app', templates));
    const suffixed = await scene.chart('suffixed', templates, { chartName: 'app', version: '1.0.0+0a1b2c' });
    await installAsFlux(suffixed, { name: 'web', owner: 'web', target: view, storage: view, set: 'level=warn' });
    await view.helm4('install', 'undone', join(scene.chartRoot, 'app'));
    await view.helm4('upgrade', 'undone', join(scene.chartRoot, 'app'), '--set=level=bad', '--no-hooks');
    await view.helm4('rollback', 'undone');
    const knobs = { kind: 'ConfigMap', name: 'knobs' };
    const template = fromRepository('app', { name: 'charts' });
    await view.create(
      object(SOURCE, 'HelmRepository', 'charts', { url: repository.url }),
      configMap('knobs', '{level: debug, values.yaml: "level: warn"}'),
      object(RELEASE, 'HelmRelease', 'undone', { ...template, suspend: true, values: { level: 'bad' } }),
      object(RELEASE, 'HelmRelease', 'web', {
        ...template,
        suspend: true,
        valuesFrom: [{ ...knobs, valuesKey: 'level', targetPath: 'level' }, knobs],
        postRenderers: [
          {
            kustomize: {
              patches: [{ patch: '- {op: add, path: /spec/suspend, value: true}', target: { kind: 'Job' } }],
            },
          },
        ],
      }),
    );
    const { stdout } = await cli.expecting(0, ['import', '--from-flux', '--resume'], { namespace: view.namespace });
    const templatesOf = async () => (await view.list('Deployment')).map(({ spec }) => spec.template);
    const before = await templatesOf();
    await scene.start();
    await view.create(stdout);
    await scene.reason('undone', 'HeldAtRevision', /./, view.namespace);
    await scene.ready('web', 1, view.namespace);
    await cli.expecting(0, ['redeploy', 'web'], { namespace: view.namespace });
    expect(await view.get('Job', 'check')).to.have.nested.property('spec.suspend', false);
    expect(await templatesOf()).to.eql(before);
    await scene.stop();
  });

  it('proves a chart in git with the login that Flux keeps in another namespace, and prints that only if asked', async () => {
    const [view, system] = [await scene.addNamespace('git'), await scene.addNamespace('system')];
    const login = { username: 'me', password: 'marker4' };
    const git = await startGitServer({ auth: login });
    scene.onClose(() => git.close());
    const chart = await scene.chart('web', { app: deployment('web') });
    await installAsFlux(chart, { name: 'web', owner: 'web', target: view, storage: view, set: 'a=b' });
    await cp(chart, join(git.directory, 'web'), { recursive: true });
    const commit = await git.commit({ 'web/logo.png': 'picture' });
    await system.create(
      { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'login' }, stringData: login },
      object(SOURCE, 'GitRepository', 'code', { url: git.url, ref: { commit }, secretRef: { name: 'login' } }),
    );
    const sourceRef = { kind: 'GitRepository', name: 'code', namespace: system.namespace };
    await view.create(
      object(RELEASE, 'HelmRelease', 'web', { ...fromRepository('web', sourceRef), values: { a: 'b' } }),
    );
    const options = { namespace: view.namespace };
    const [{ stdout, stderr }, shown] = await Promise.all([
      cli.expecting(0, ['import', '--from-flux'], options),
      cli.expecting(0, ['import', '--from-flux', '--show-secrets'], options),
    ]);
    expect(stdout + stderr).to.not.match(/marker|bWFya2Vy/);
    expect(stderr).to.match(
      /create Secret .*-git\/code-git, with the keys password, username of Secret .*-system\/login/,
    );
    const diff = await cli.expecting(0, ['diff', '-f', '-'], { ...options, stdin: shown.stdout });
    expect(diff.stdout).to.include('adopted as it is');
  });

  it('keeps effective settings for every kind of source, and lists what it cannot carry over', async () => {
    const view = await scene.addNamespace('settings');
    const long = 'a-name-that-is-far-too-long-for-helm-to-take-as-it-is';
    await view.create(
      object(SOURCE, 'HelmRepository', 'charts', {
        url: 'https://charts.example.com',
        provider: 'aws',
        secretRef: { name: 'login' },
      }),
      object(SOURCE, 'OCIRepository', 'image', {
        url: 'oci://example.com/charts/web',
        ref: { semver: '^2' },
        verify: { provider: 'cosign' },
      }),
      object(SOURCE, 'GitRepository', 'code', { url: 'https://example.com/code.git' }),
      object(SOURCE, 'HelmChart', 'shared', {
        chart: 'db',
        version: '3.1.0',
        sourceRef: { kind: 'HelmRepository', name: 'charts' },
      }),
      object(RELEASE, 'HelmRelease', 'tuned', {
        ...fromRepository('web', { name: 'charts' }, { interval: '2m' }),
        suspend: true,
        timeout: '1m',
        install: { createNamespace: true, disableHooks: true },
        upgrade: { crds: 'CreateReplace', force: true, disableWait: true, timeout: '9m', remediation: { retries: 2 } },
        test: { enable: true },
        driftDetection: { mode: 'enabled', ignore: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }] },
        healthCheckExprs: [
          { apiVersion: 'example.com/v1', kind: 'Db', current: "status.phase == 'status' && has(spec.status)" },
        ],
        dependsOn: [{ name: 'elsewhere' }],
      }),
      object(RELEASE, 'HelmRelease', long, {
        chartRef: { kind: 'OCIRepository', name: 'image' },
        targetNamespace: 'apps',
      }),
      object(RELEASE, 'HelmRelease', 'of-chart', { chartRef: { kind: 'HelmChart', name: 'shared' } }),
      object(
        RELEASE,
        'HelmRelease',
        'of-git',
        fromRepository(
          './charts/web',
          { kind: 'GitRepository', name: 'code' },
          { valuesFiles: ['charts/web/values.yaml', './charts/web/prod.yaml', 'envs/eu.yaml'] },
        ),
      ),
      object(RELEASE, 'HelmRelease', 'of-bucket', fromRepository('web', { kind: 'Bucket', name: 'files' })),
    );
    const digest = `sha256:${'1'.repeat(64)}`;
    const [time, verified] = ['2026-01-01T00:00:00Z', { type: 'SourceVerified', status: 'True', reason: 'Succeeded' }];
    const status = {
      artifact: { revision: `2.0.0@${digest}`, digest, lastUpdateTime: time, path: 'web.tgz', url: 'web.tgz' },
      conditions: [{ ...verified, message: '', lastTransitionTime: time }],
    };
    const patch = ['--subresource=status', '--type=merge', '-p', JSON.stringify({ status })];
    await view.kubectl('patch', 'ocirepository', 'image', ...patch);
    const options = { namespace: view.namespace };
    const [{ stdout, stderr }, resumed] = await Promise.all([
      cli.expecting(1, ['import', '--from-flux'], options),
      cli.expecting(0, ['import', '--from-flux', 'tuned', '--resume'], options),
    ]);
    await view.run(kubectl(), ['apply', '--dry-run=server', '-f', '-'], stdout);
    const specs = Object.fromEntries(parseYamlDocuments(stdout).map(({ metadata, spec }) => [metadata.name, spec]));
    expect(specs).to.have.keys('charts', 'image-oci', 'tuned', long, 'of-chart', 'of-git');
    expect(specs.charts).to.eql({ url: 'https://charts.example.com', secretRef: { name: 'login' } });
    expect(specs.tuned).to.eql({
      chart: { repository: 'charts', name: 'web' },
      interval: '2m',
      suspend: true,
      createNamespace: true,
      dependsOn: [{ name: 'elsewhere' }],
      timeout: '9m',
      maxHistory: 5,
      crds: 'Apply',
      wait: false,
      onFailure: 'Rollback',
      retry: { limit: 2 },
      test: { enable: true },
      drift: { mode: 'Correct', ignore: [{ paths: ['/spec/replicas'], target: { kind: 'Deployment' } }] },
      healthChecks: [
        {
          target: { group: 'example.com', kind: 'Db' },
          ready: "self.status.phase == 'status' && has(self.spec.status)",
        },
      ],
    });
    expect(resumed.stdout).to.not.include('suspend');
    expect(specs['of-chart']).to.eql({
      chart: { repository: 'charts', name: 'db', version: '3.1.0' },
      interval: '1h',
      maxHistory: 5,
      crds: 'Create',
      drift: { mode: 'Off' },
    });
    expect(specs[long].chart).to.eql({ repository: 'image-oci', name: 'web', version: '^2', digest });
    expect(specs[long].releaseName).to.equal('apps-a-name-that-is-far-too-long-for-hel-4da8350b2b31');
    expect(specs['of-git'].chart).to.eql({
      git: { url: 'https://example.com/code.git', ref: 'master' },
      path: 'charts/web',
      valuesFiles: ['prod.yaml', '../../envs/eu.yaml'],
    });
    expect(stderr)
      .to.match(/^error: .*\/of-bucket is left out: its chart comes from the Bucket files/m)
      .and.match(/tuned: not carried over from HelmRelease .*: spec.install.disableHooks, spec.upgrade.force$/m)
      .and.match(/not carried over from HelmRepository .*: spec.provider$/m)
      .and.match(/tuned: it will wait until .*\/elsewhere is imported too/)
      .and.include('the digest that Flux verified is pinned')
      .and.not.match(/kubectl .*of-bucket/);
  });

  it("carries over a cloud's login to a registry and a cluster, and adopts with it", async () => {
    const view = await scene.addNamespace('cloud');
    const cloud = await cloudFor(scene, 'Azure');
    const chart = await scene.chart('cloudy', { app: deployment('"{{ .Release.Name }}"') });
    await Promise.all([cloud.storage.push(chart), cloud.account('shop', view)]);
    for (const name of ['near', 'far'])
      await installAsFlux(chart, { name, owner: name, target: view, storage: view, set: 'a=b' });
    const url = `oci://${cloud.registry}/charts/cloudy`;
    const common = { chartRef: { kind: 'OCIRepository', name: 'cloudy' }, values: { a: 'b' }, suspend: true };
    const kubeConfig = { configMapRef: { name: 'edge' } };
    await view.create(
      configMap('edge', JSON.stringify({ provider: 'azure', cluster: cloud.cluster, serviceAccountName: 'shop' })),
      object(SOURCE, 'OCIRepository', 'cloudy', {
        url,
        ref: { tag: '1.0.0' },
        provider: 'azure',
        serviceAccountName: 'shop',
      }),
      object(RELEASE, 'HelmRelease', 'far', { ...common, kubeConfig }),
      object(RELEASE, 'HelmRelease', 'near', common),
      object(RELEASE, 'HelmRelease', 'narrow', { ...common, kubeConfig, serviceAccountName: 'reader' }),
    );
    const args = ['import', '--from-flux', '--resume'];
    const { stdout, stderr } = await cliIn(scene, cloud.env).expecting(1, args, { namespace: view.namespace });
    expect(stderr)
      .to.match(/narrow is left out: it may gain rights: Flux acts as the account reader in the other cluster/)
      .and.match(
        /near: before you apply it, let Windvane's operator pull its chart in Azure, as ServiceAccount \S+shop/,
      )
      .and.match(/near: there is no Azure login for its registry here, so it was compared with the chart in its record/)
      .and.not.match(/far: (before|there is no)|not carried over/);

    await scene.start({ env: await cloud.podEnvironment('operator') });
    await view.create(stdout);
    for (const name of ['near', 'far']) await scene.ready(name, 1, view.namespace);
    expect(scene.sandbox.node.startedPods(view.namespace)).to.have.length(2);
    expect([...cloud.clusterUsers]).to.eql(['shop']);
    await scene.stop();
  });

  it('gives a keyless signature the identities that Flux admits, or fewer', async () => {
    const view = await scene.addNamespace('keyless');
    const issuer = '^https://token\\.actions.example.com$';
    const signedBy = (name, matchOIDCIdentity, more = {}) => [
      object(SOURCE, 'HelmChart', name, {
        ...fromRepository('web', { name: 'charts' }).chart.spec,
        verify: { provider: 'cosign', matchOIDCIdentity, ...more },
      }),
      object(RELEASE, 'HelmRelease', name, { chartRef: { kind: 'HelmChart', name } }),
    ];
    const subjects = ['^https://git.example.com/shop/.*$', 'shop/web', '^a|b$'];
    await view.create(
      object(SOURCE, 'HelmRepository', 'charts', { url: 'oci://example.com/charts', type: 'oci' }),
      ...signedBy(
        'named',
        subjects.map((subject) => ({ issuer, subject })),
      ),
      ...signedBy('keyed', [{ issuer, subject: '.*' }], { secretRef: { name: 'keys' } }),
      ...signedBy('open', [{ issuer: '^https://.*$', subject: '.*' }]),
    );
    const { stdout, stderr } = await cli.expecting(1, ['import', '--from-flux'], { namespace: view.namespace });
    await view.run(kubectl(), ['apply', '--dry-run=server', '-f', '-'], stdout);
    const [, keyed, named, ...rest] = parseYamlDocuments(stdout).map(({ spec }) => spec.chart?.verify);
    expect([keyed, rest]).to.eql([{ provider: 'Cosign', secretRef: { name: 'keys' } }, []]);
    expect(named.identities).to.eql(
      [subjects[0], '.*(?:shop/web).*', '.*(?:^a|b$).*'].map((subjectRegex) => ({
        issuer: 'https://token.actions.example.com',
        subjectRegex,
      })),
    );
    expect(stderr).to.include('open is left out: Windvane needs the exact issuer');
  });

  it('keeps the account that Flux gives a release which names none', async () => {
    const locked = await scene.addNamespace('locked');
    const controller = deployment('helm-controller', {
      image: 'sim/ready',
      spec: 'replicas: 0',
      container: 'args: [--log-level=info, --default-service-account=tenant, --default-kubeconfig-service-account=far]',
    }).replace('metadata:', 'metadata:\n  labels: {app.kubernetes.io/component: helm-controller}');
    const template = fromRepository('web', { name: 'charts' }, { version: '1.x' });
    await locked.create(
      controller,
      object(SOURCE, 'HelmRepository', 'charts', { url: 'https://charts.example.com' }),
      object(RELEASE, 'HelmRelease', 'plain', template),
      object(RELEASE, 'HelmRelease', 'named', { ...template, serviceAccountName: 'own' }),
    );
    scene.onClose(() => locked.delete('Deployment', 'helm-controller'));
    const { stdout } = await cli.expecting(0, ['import', '--from-flux'], { namespace: locked.namespace });
    const releases = parseYamlDocuments(stdout).filter(({ kind }) => kind === 'HelmRelease');
    expect(releases.map(({ spec }) => spec.serviceAccountName)).to.eql(['own', 'tenant']);

    const cloud = await cloudFor(scene, 'Azure');
    await cloud.account('far', locked);
    await locked.create(
      configMap('edge', JSON.stringify({ provider: 'azure', cluster: cloud.cluster })),
      object(RELEASE, 'HelmRelease', 'remote', { ...template, kubeConfig: { configMapRef: { name: 'edge' } } }),
    );
    const remote = ['import', '--from-flux', 'remote', '--allow-changes'];
    const printed = await cliIn(scene, cloud.env).expecting(0, remote, { namespace: locked.namespace });
    expect(printed.stdout).to.include('serviceAccountName: far');

    await locked.create(controller.replaceAll('name: helm-controller', 'name: shard').replace('=tenant', '=other'));
    scene.onClose(() => locked.delete('Deployment', 'shard'));
    const args = ['import', '--from-flux', 'plain'];
    const [, told] = await Promise.all([
      cli.refuses(args, /plain is left out: it may gain rights/, { namespace: locked.namespace }),
      cli.expecting(0, [...args, '--flux-default-account', 'other'], { namespace: locked.namespace }),
    ]);
    expect(told.stdout).to.include('serviceAccountName: other');
  });
});
