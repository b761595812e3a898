import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { create } from 'tar';
import { setMarksOf } from '../../../src/api/set-marks.js';
import { cliIn } from '../../support/cli.js';
import { kubeconfigFor, secret, writeInScene } from '../../support/fixtures/accounts.js';
import {
  addTarget,
  DEV,
  Fleet,
  fleetChart,
  onNamespaces,
  running,
  localTemplate as template,
} from '../../support/fleet.js';
import { conditionOf } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';

describe('a set on namespaces', () => {
  const scenario = sideBySide();

  scenario('stops with a message at bad input, and changes no HelmRelease', async (scene) => {
    const { fleet, spec, dev } = await onNamespaces(scene);
    await scene.create({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: 'bad' },
      data: { 'values.yaml': 'a: [' },
    });
    const generations = await fleet.generations();
    const listed = (...names) => ({
      targets: [...spec.targets, ...names.map((name) => ({ name, targetNamespace: 'elsewhere' }))],
    });
    const values = { changed: true };
    for (const [more, reason, message] of [
      [
        { ...listed('plain'), setFromTarget: [{ path: 'env', expr: 'target.labels.env' }] },
        'InvalidSpec',
        /fails for the target plain: there is no key "env"/,
      ],
      [{ setFromTarget: [{ path: 'env', expr: 'target.' }] }, 'InvalidSpec', /./],
      [listed(dev.namespace), 'InvalidSpec', /both give a target named/],
      [listed('x'.repeat(60)), 'InvalidSpec', /is too long/],
      [listed('Big_One'), 'InvalidSpec', /lower-case/],
      [listed('one', 'two'), 'InvalidSpec', /one and two would both own the release/],
      [listed(...Array.from({ length: 4999 }, (_, index) => `n${index}`)), 'InvalidSpec', /limit of 5000/],
      [{ stages: [{ name: 'canary' }, { name: 'rest' }] }, 'InvalidSpec', /canary has no selector/],
      [{ stages: [DEV, DEV] }, 'InvalidSpec', /two stages are named dev/],
      [{ template: template({ values, releaseName: 'other' }) }, 'InvalidSpec', /a release cannot move/],
      [{ template: template({ valuesFrom: [{ kind: 'ConfigMap', name: 'bad' }] }) }, 'InvalidValues', /bad/],
      [{ template: template({ valuesFrom: [{ kind: 'Secret', name: 'none' }] }) }, 'ValuesNotFound', /none/],
      [{ template: template({ chart: { path: 'none' } }) }, 'ChartNotFound', /none/],
    ]) {
      await fleet.apply({ ...spec, template: template({ values }), ...more });
      await fleet.reason(reason, message);
      expect((await fleet.reconcile()).status.stages, 'stages that are not being counted').to.equal(undefined);
      expect(await fleet.generations(), `${message}`).to.eql(generations);
    }
    await fleet.apply(spec);
    await fleet.deployed(1);
    expect(await fleet.generations()).to.eql(generations);
  });

  scenario('gives a new target what its stage has completed, and starts a newer revision afresh', async (scene) => {
    const { fleet, dev, prod } = await onNamespaces(scene);
    await fleet.edit({ stages: [DEV, { name: 'prod', approval: true }], template: template({ values: { n: 2 } }) });
    const { status } = await fleet.reason('AwaitingApproval');
    await scene.exists('HelmRelease', `shop-${prod.namespace}`, (child) => setMarksOf(child).stage === 'prod');
    const late = await addTarget(scene, 'late', 'prod');
    await late.exists('ConfigMap', 'app');
    expect((await running(late)).values).to.eql({});

    await fleet.setValues({ n: 3 });
    await fleet.until((set) => set.status.revision === 3 && set.status.approval);
    await fleet.annotate('approve', status.approval.id);
    await fleet.reconcile();
    const seen = () => Promise.all([dev, prod, late].map(async (each) => (await running(each)).values.n));
    expect(await seen()).to.eql([3, undefined, undefined]);
    await fleet.approve();
    const { ledger } = (await fleet.deployed(3)).status;
    expect(await seen()).to.eql([3, 3, 3]);
    expect(ledger.revisions.map(({ outcome }) => outcome)).to.eql(['Complete', 'Superseded', 'Complete']);
    expect(await prod.history('shop')).to.eql({ 1: 'superseded', 2: 'deployed' });
  });

  scenario('leaves as many failed targets behind as maxFailed says, and they catch up', async (scene) => {
    const { fleet, dev } = await onNamespaces(scene, { stages: [{ name: 'all', maxFailed: 1, maxParallel: '50%' }] });
    const behave = (how) => scene.sandbox.node.setBehaviour({ namespace: dev.namespace, namePrefix: '' }, how);
    behave('crash:1');
    await fleet.edit({ template: template({ values: { image: 'sim/ready:2' }, timeout: '2s' }) });
    const { status } = await fleet.deployed(2, /on 1 of 2 targets. Left behind: .*-dev$/);
    expect(status.stages).to.eql([{ name: 'all', total: 2, updated: 2, ready: 1, failed: 1, state: 'Complete' }]);
    behave(undefined);
    await scene.annotate(`shop-${dev.namespace}`, 'reconcile', 'now');
    await fleet.deployed(2, /on 2 targets$/);
  });

  scenario('writes nothing while it is suspended or frozen, but rolls back in a freeze', async (scene) => {
    const { fleet, dev } = await onNamespaces(scene, { onFailure: 'Rollback', stages: [DEV, { name: 'prod' }] });
    const generations = await fleet.generations();
    await fleet.edit({ suspend: true, template: template({ values: { n: 2 } }) });
    await fleet.reason('Suspended');
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': scene.namespace } };
    const freeze = async () => {
      const spec = { namespaceSelector, windows: [{ kind: 'Deny', from: '2000-01-01' }], reason: 'stocktaking' };
      await scene.create({
        apiVersion: 'windvane.dev/v1',
        kind: 'ReleasePolicy',
        metadata: { name: scene.namespace },
        spec,
      });
      await scene.exists('ReleasePolicy', scene.namespace, ({ status }) => status?.observedGeneration > 0);
    };
    const thaw = () => scene.delete('ReleasePolicy', scene.namespace);
    scene.onClose(thaw);
    await freeze();
    await fleet.edit({ suspend: false, stages: [{ ...DEV, soak: '1h' }, { name: 'prod' }] });
    await fleet.reason('Frozen', /stocktaking/);
    expect(await fleet.generations()).to.eql(generations);

    await thaw();
    await fleet.reason('Soaking');
    await freeze();
    await scene.sandbox.node.setBehaviour({ namespace: dev.namespace, namePrefix: '' }, 'crash:1');
    await fleet.reason('RolledBack');
    await dev.exists('ConfigMap', 'app', ({ data }) => data.values === '{}');
  });

  scenario(
    'passes a stage with a target that is suspended once it has the revision, and waits for its own plan',
    async (scene) => {
      const { fleet, dev, prod } = await onNamespaces(scene);
      const stages = [DEV, { name: 'prod', approval: true }];
      await fleet.edit({ stages, template: template({ values: { n: 2 }, approval: 'Always' }) });
      const approvePlan = async ({ namespace }) => {
        await fleet.reason('AwaitingApproval', new RegExp(`${namespace}: `));
        await scene.annotate(`shop-${namespace}`, 'approve', (await fleet.child(namespace)).status.plan.id);
      };
      await approvePlan(dev);
      await fleet.until(({ status }) => status.approval);
      await scene.edit(`shop-${dev.namespace}`, { suspend: true });
      await fleet.approve();
      await approvePlan(prod);
      const { status } = await fleet.deployed(2);
      expect([status.problems.map(({ reason }) => reason), (await running(prod)).values]).to.eql([
        ['Suspended'],
        { n: 2 },
      ]);
    },
  );

  scenario('is not deployed for `wait` until it has taken up an edit of its values', async (scene) => {
    await scene.create(secret('shared', { 'values.yaml': 'n: 1' }));
    const valuesFrom = [{ kind: 'Secret', name: 'shared' }];
    const { prod } = await onNamespaces(scene, { template: template({ valuesFrom }) });
    await scene.stop();
    await scene.create(secret('shared', { 'values.yaml': 'colour: green' }));
    await cliIn(scene).refuses(['wait', 'set/shop', '--timeout', '1s'], /timed out/);
    await scene.start();
    await cliIn(scene).ok('wait', 'set/shop');
    expect((await running(prod)).values).to.eql({ colour: 'green' });
  });

  scenario('holds a new major version for approval, and then takes it through the stages', async (scene) => {
    const repository = await scene.repository();
    await repository.publish(await fleetChart(scene));
    const chart = { repository: repository.url, name: 'app' };
    const { fleet, prod } = await onNamespaces(scene, { template: template({ chart }) });
    await repository.publish(await fleetChart(scene, '2.0.0'));
    await fleet.reconcile();
    const held = await fleet.until((set) => conditionOf(set, 'UpdatePending'));
    expect([held.status.phase, (await running(prod)).version]).to.eql(['DEPLOYED', '1.0.0']);
    await fleet.approve(/2\.0\.0/);
    await fleet.deployed(2);
    expect((await running(prod)).version).to.equal('2.0.0');
  });

  scenario('keeps nulls and large integers as they were written, and stages a chart in a ConfigMap', async (scene) => {
    const [dev, prod] = await Promise.all([addTarget(scene, 'dev'), addTarget(scene, 'prod')]);
    const store = async (version) => {
      const config =
        '{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {version: {{ .Chart.Version }}, values: {{ .Values | toJson | quote }}}}';
      await scene.chart('app', { config }, { version, files: { 'values.yaml': 'a: 1\nb: 2\nc: 3\n' } });
      const file = join(scene.directory, 'app.tgz');
      await create({ gzip: true, cwd: scene.chartRoot, file }, ['app']);
      const binaryData = { 'chart.tgz': (await readFile(file)).toString('base64') };
      await scene.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'chart' }, binaryData });
    };
    await store('1.0.0');
    const text = `
apiVersion: windvane.dev/v1
kind: HelmReleaseSet
metadata: {name: shop}
spec:
  targets: [{namespaces: {selector: {matchLabels: {scene: ${scene.namespace}}}}}]
  template:
    spec:
      chart: {configMapRef: {name: chart}}
      values: {a: null}
      set: [{path: id, value: 9007199254740993}]
  overrides: [{selector: {matchLabels: {env: prod}}, values: {b: null}}]
  stages: [{name: dev, selector: {matchLabels: {env: dev}}}, {name: prod, approval: true}]`;
    await scene.kubectl('apply', '-f', await writeInScene(scene, 'set.yaml', text));
    const fleet = new Fleet(scene);
    await fleet.approve();
    await fleet.deployed(1);
    const data = () => Promise.all([dev, prod].map(async (each) => (await each.get('ConfigMap', 'app')).data));
    const values = ['{"b":2,"c":3,"id":9007199254740993}', '{"c":3,"id":9007199254740993}'];
    expect((await data()).map((each) => each.values)).to.eql(values);

    await scene.start();
    await store('1.1.0');
    await fleet.reason('AwaitingApproval');
    expect(await data()).to.eql([
      { version: '1.1.0', values: values[0] },
      { version: '1.0.0', values: values[1] },
    ]);
  });

  scenario("finds Cluster API's clusters, and lets go of one with removal: Orphan", async (scene) => {
    const version = { name: 'v1beta2', served: true, storage: true, schema: { openAPIV3Schema: { type: 'object' } } };
    const fleet = new Fleet(scene);
    const target = await addTarget(scene, 'dev');
    await fleetChart(scene);
    const targets = [{ clusters: { kind: 'Cluster' }, targetNamespace: target.namespace }];
    await fleet.apply({ targets, template: template(), removal: 'Orphan' });
    await fleet.reason('TargetsUnavailable', /install Cluster API/);
    await scene.create({
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'clusters.cluster.x-k8s.io' },
      spec: {
        group: 'cluster.x-k8s.io',
        scope: 'Namespaced',
        names: { kind: 'Cluster', plural: 'clusters' },
        versions: [version],
      },
    });
    await scene.create({ apiVersion: 'cluster.x-k8s.io/v1beta2', kind: 'Cluster', metadata: { name: 'one' } });
    await fleet.reason('TargetsUnavailable', /out of reach.*Waiting for a kubeconfig/);
    await scene.create(
      secret('one-kubeconfig', { value: kubeconfigFor(scene.sandbox, { token: scene.sandbox.token }) }),
    );
    await fleet.deployed(1);

    await scene.delete('cluster.x-k8s.io/v1beta2/Cluster', 'one');
    const { metadata } = await scene.exists('HelmRelease', 'shop-one', ({ metadata }) => !metadata.labels);
    expect([metadata.annotations, (await running(target)).version]).to.eql([undefined, '1.0.0']);
  });

  scenario(
    'keeps its HelmReleases in its shard, and writes nothing once it has settled, not even after a restart',
    async (scene) => {
      const proxy = await proxyFor(scene);
      const config = { connection: proxy.connection, selector: 'shard=a' };
      await scene.start(config);
      const elsewhere = new Fleet(scene, 'elsewhere');
      await elsewhere.apply({ targets: [{ name: 'one' }], template: template() }, { labels: { shard: 'b' } });
      const { fleet, dev } = await onNamespaces(
        scene,
        { stages: [DEV, { name: 'prod' }] },
        { labels: { shard: 'a', team: 'web' } },
      );
      expect((await fleet.child(dev.namespace)).metadata.labels).to.have.keys(
        'shard',
        'windvane.dev/set',
        'windvane.dev/target',
      );
      expect((await fleet.child(dev.namespace)).metadata.annotations['argocd.argoproj.io/sync-options']).to.include(
        'Prune=false',
      );
      expect([(await elsewhere.get()).status, await elsewhere.generations()]).to.eql([{ observedGeneration: -1 }, {}]);

      await scene.stop();
      proxy.requests.length = 0;
      await scene.start(config);
      await fleet.reconcile();
      const writes = proxy.requests
        .filter(({ isWrite }) => isWrite)
        .map(({ path }) => path.split('/').slice(-3).join('/'));
      expect(writes).to.eql(['helmreleasesets/shop/status']);
    },
    false,
  );
});
