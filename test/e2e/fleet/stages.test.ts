import { expect } from 'chai';
import { secret } from '../../support/fixtures/accounts.js';
import { DEV, EDGE_CLUSTERS, Fleet, fleetChart, running, selecting, useThreeClusters } from '../../support/fleet.js';
import { conditionOf, messageOf, QUICK_RETRY, SLOW_RETRY, scenario } from '../../support/scene.js';
import { eventually } from '../../support/wait.js';

const LABELS = { dev: { env: 'dev' }, east: { env: 'prod' }, west: { env: 'prod' } };
const versionsOn = (clusters) => Promise.all(clusters.map(async (each) => (await running(each))?.version));
const statesOf = ({ status }) => status.stages.map(({ state }) => state);
const valuesMap = (text) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name: 'shared' },
  data: { 'values.yaml': text },
});

describe('a set on three clusters, in stages', () => {
  const join = useThreeClusters();

  async function open(scene, spec, template = {}, labels = LABELS) {
    const [clusters, repository] = await Promise.all([join(scene, labels), scene.repository()]);
    const publish = async (...args) => repository.publish(await fleetChart(scene, ...args));
    await publish();
    const chart = { repository: repository.url, name: 'app', version: '^1' };
    const fleet = new Fleet(scene);
    await fleet.apply({
      targets: EDGE_CLUSTERS,
      template: { spec: { chart, retry: SLOW_RETRY, ...template } },
      ...spec,
    });
    return { fleet, clusters, publish, repository };
  }

  scenario(
    'takes a new version, new values and a republished archive through dev, soak and approval',
    async (scene) => {
      await scene.create(valuesMap('colour: blue'), secret('login', { 'values.yaml': 'password: first-secret' }));
      const { fleet, clusters, publish } = await open(
        scene,
        {
          stages: [
            { ...DEV, soak: '2s' },
            { name: 'prod', approval: true },
          ],
          overrides: [{ ...selecting({ env: 'prod' }), values: { replicas: 5 } }],
          setFromTarget: [{ path: 'cluster', expr: 'target.name' }],
        },
        {
          valuesFrom: [
            { kind: 'ConfigMap', name: 'shared' },
            { kind: 'Secret', name: 'login' },
          ],
        },
      );
      const [dev, ...production] = clusters;
      const untouched = async () => [
        production.map(({ writes }) => writes),
        { ...(await fleet.generations()), dev: undefined },
      ];
      const changes = [
        [() => undefined, (app) => app.version === '1.0.0'],
        [() => publish('1.1.0').then(() => fleet.reconcile()), (app) => app.version === '1.1.0'],
        [() => scene.create(valuesMap('colour: green')), (app) => app.values.colour === 'green'],
        [
          async () => {
            await publish('1.1.0', { build: 'second' });
            // Production looks at the source itself, and must not take what it finds there.
            await scene.reconcile('shop-east');
            await fleet.reconcile();
          },
          (app) => app.build === 'second',
        ],
      ];
      for (const [index, [change, isNew]] of changes.entries()) {
        const revision = index + 1;
        const before = revision === 1 ? [[[], []], { dev: undefined }] : await untouched();
        await change();
        const held = await fleet.until(({ status }) => status.revision === revision && status.approval);
        expect(statesOf(held)).to.eql(['Complete', 'AwaitingApproval']);
        const record = await dev.get('Secret', `sh.helm.release.v1.shop.v${revision}`);
        expect(Date.now() - Date.parse(record.metadata.creationTimestamp)).to.be.at.least(2000);
        expect(isNew(await running(dev))).to.equal(true);
        expect(await untouched()).to.eql(before);

        await fleet.annotate('approve', held.status.approval.id);
        await fleet.deployed(revision);
        for (const cluster of production) expect(isNew(await running(cluster))).to.equal(true);
      }
      const common = { colour: 'green', password: 'first-secret' };
      expect(await Promise.all(clusters.map(async (each) => (await running(each)).values))).to.eql([
        { ...common, cluster: 'dev' },
        { ...common, cluster: 'east', replicas: 5 },
        { ...common, cluster: 'west', replicas: 5 },
      ]);
      const { status } = await fleet.get();
      expect(status.ledger.revisions.map(({ causes }) => causes.join())).to.eql([
        'Install',
        'Chart',
        'Values',
        'Chart',
      ]);
      const snapshots = (kind) => scene.list(kind, 'windvane.dev/set=shop');
      await eventually(async () => (await snapshots('ConfigMap')).length === 1, 'unused snapshots to go');
      const plain = await Promise.all(
        ['ConfigMap', 'ControllerRevision', 'HelmRelease', 'Event'].map((k) => scene.list(k)),
      );
      expect(JSON.stringify([plain, status, scene.logs])).not.to.match(/first-secret|Zmlyc3Qtc2VjcmV0/);
    },
  );

  for (const onFailure of ['Halt', 'Rollback']) {
    scenario(
      `keeps a version that turns unhealthy in the soak from the next stage, with ${onFailure}`,
      async (scene) => {
        const labels = { a: { env: 'dev' }, b: { env: 'test' }, c: { env: 'prod' } };
        const stages = (soak) => [DEV, { name: 'test', ...selecting({ env: 'test' }), soak }, { name: 'prod' }];
        const { fleet, clusters, publish } = await open(scene, { stages: stages('0s'), onFailure }, {}, labels);
        const [, test, production] = clusters;
        await fleet.deployed(1);
        const { writes } = production;
        await fleet.edit({ stages: stages('1h') });
        await publish('1.1.0');
        await fleet.reconcile();
        await fleet.reason('Soaking', /Stage test/);
        const pods = await test.list('Pod');
        const { name: namePrefix } = pods.find(({ spec }) => spec.containers[0].image.endsWith('1.1.0')).metadata;
        const behave = (how) => test.sandbox.node.setBehaviour({ namespace: test.namespace, namePrefix }, how);
        behave('crash:1');

        if (onFailure === 'Halt') {
          const halted = await fleet.reason('Halted', /1 of 1 target in stage test. b: .*keeps exiting with code 1/);
          expect([statesOf(halted), conditionOf(halted, 'Stalled').status]).to.eql([
            ['Complete', 'Halted', 'Pending'],
            'True',
          ]);
          await fleet.edit({ stages: stages('0s') });
          await fleet.reason('Halted');
          expect([await versionsOn(clusters), production.writes]).to.eql([['1.1.0', '1.1.0', '1.0.0'], writes]);

          await fleet.edit({ stages: stages('1h') });
          const recoveredAfter = Date.now();
          behave(undefined);
          const { status } = await fleet.reason('Soaking');
          expect(Date.parse(status.stages[1].soakEndsAt)).to.be.at.least(recoveredAfter + 3_600_000);
          return;
        }
        await fleet.reason('RolledBack', /^Rolled back to revision 1 \(app 1.0.0\), since revision 2 .* stage test/);
        expect([await versionsOn(clusters), production.writes]).to.eql([['1.0.0', '1.0.0', '1.0.0'], writes]);
        const times = await Promise.all(
          clusters.slice(0, 2).map(async (cluster) => {
            const [, , last, ...more] = JSON.parse(await cluster.helm3('history', 'shop', '-o', 'json'));
            expect([last.description, last.status, more]).to.eql(['Rollback to 1', 'deployed', []]);
            return Date.parse(last.updated);
          }),
        );
        expect(times[1], 'the later stage returns first').to.be.at.most(times[0]);
        await Promise.all(['a', 'b'].map((name) => scene.ready(`shop-${name}`, 3)));

        await fleet.edit({ stages: stages('0s') });
        await publish('1.2.0');
        await fleet.reconcile();
        await fleet.deployed(3);
        expect(await versionsOn(clusters)).to.eql(['1.2.0', '1.2.0', '1.2.0']);
      },
    );
  }

  scenario('waits for a cluster that is down only as maxUnreachable says, and lets it catch up', async (scene) => {
    const labels = { a: { env: 'dev' }, b: { env: 'dev' }, c: { env: 'prod' } };
    const stages = (maxUnreachable) => [{ ...DEV, maxUnreachable }, { name: 'prod' }];
    const { fleet, clusters, publish } = await open(scene, { stages: stages(0) }, { retry: QUICK_RETRY }, labels);
    await fleet.deployed(1);
    clusters[0].goDown();
    await publish('1.1.0');
    await fleet.reconcile();
    const waiting = await fleet.reason('TargetsUnavailable', /1 target out of reach, and maxUnreachable is 0/);
    expect(waiting.status.problems.map(({ target, reason }) => [target, reason])).to.eql([['a', 'ClusterUnavailable']]);
    expect((await running(clusters[2])).version).to.equal('1.0.0');

    await fleet.edit({ stages: stages('50%') });
    expect(messageOf(await fleet.deployed(2))).to.match(/on 2 of 3 targets. Left behind: a$/);
    expect(await versionsOn(clusters)).to.eql(['1.0.0', '1.1.0', '1.1.0']);

    clusters[0].comeBack();
    await fleet.deployed(2, /on 3 targets$/);
    expect(await versionsOn(clusters)).to.eql(['1.1.0', '1.1.0', '1.1.0']);
  });

  scenario('counts a cluster that is down as rolled back only once it has returned', async (scene) => {
    const stages = (soak) => [{ name: 'all', soak, maxUnreachable: 1 }];
    const { fleet, clusters, publish } = await open(
      scene,
      { stages: stages('0s'), onFailure: 'Rollback' },
      { retry: QUICK_RETRY },
    );
    const [dev, east] = clusters;
    await fleet.deployed(1);
    await fleet.edit({ stages: stages('1h') });
    await publish('1.1.0');
    await fleet.reconcile();
    await fleet.reason('Soaking');
    dev.goDown();
    const { name: namePrefix } = (await east.list('Pod')).find(({ spec }) =>
      spec.containers[0].image.endsWith('1.1.0'),
    ).metadata;
    east.sandbox.node.setBehaviour({ namespace: east.namespace, namePrefix }, 'crash:1');
    await fleet.reason('RolledBack', /^Rolled back to revision 1 \(app 1.0.0\), except on dev \(ClusterUnavailable\)/);
    expect(await versionsOn(clusters)).to.eql(['1.1.0', '1.0.0', '1.0.0']);
    dev.comeBack();
    await fleet.reason('RolledBack', /^Rolled back to revision 1 \(app 1.0.0\), since/);
    expect(await versionsOn(clusters)).to.eql(['1.0.0', '1.0.0', '1.0.0']);
  });

  scenario('does not pass a stage on the old word of a cluster that has gone since', async (scene) => {
    const stages = (approval) => [DEV, { name: 'prod', approval }];
    const { fleet, clusters } = await open(scene, { stages: stages(true) }, { retry: QUICK_RETRY });
    await fleet.reason('AwaitingApproval');
    // The watches stay open and silent, so nothing tells of it.
    clusters[0].proxy.intercept = () => 'drop-request';
    await fleet.approve();
    await fleet.reason('TargetsUnavailable', /Stage dev has 1 target out of reach/);
    expect(await fleet.generations()).to.have.keys('dev');
    clusters[0].comeBack();
    await fleet.deployed(1);
  });

  scenario('puts a hand edit back, and leaves a suspended or rolled back HelmRelease alone', async (scene) => {
    const { fleet, clusters } = await open(scene, {}, { values: { colour: 'blue' } });
    const colours = () => Promise.all(clusters.map(async (each) => (await running(each)).values.colour));
    await fleet.deployed(1);
    await fleet.setValues({ colour: 'green' });
    await fleet.deployed(2);

    await scene.edit('shop-east', { suspend: true, values: { colour: 'pink' } });
    await scene.annotate('shop-west', 'rollback-to', '1');
    await scene.reason('shop-west', 'HeldAtRevision');
    const { spec } = await fleet.child('dev');
    await scene.patch('HelmRelease', 'shop-dev', {
      metadata: { labels: { 'windvane.dev/set': null, team: 'web' } },
      spec: { values: { colour: 'red' }, timeout: '1h' },
    });
    const repaired = await scene.until('shop-dev', (child) => child.spec.values.colour === 'green');
    expect([repaired.spec, repaired.metadata.labels]).to.eql([
      spec,
      { 'windvane.dev/set': 'shop', 'windvane.dev/target': 'dev', team: 'web' },
    ]);

    await fleet.setValues({ colour: 'gold' });
    const { status } = await fleet.reason('TargetsUnavailable', /2 targets left behind, and maxFailed is 0/);
    expect(status.problems.map(({ target, reason }) => [target, reason])).to.eql([
      ['east', 'Suspended'],
      ['west', 'HeldAtRevision'],
    ]);
    expect(await colours()).to.eql(['gold', 'green', 'blue']);
    expect((await fleet.child('east')).spec).to.deep.include({ suspend: true, values: { colour: 'pink' } });

    await scene.edit('shop-east', { suspend: null });
    await scene.annotate('shop-west', 'rollback-to', null);
    await fleet.deployed(3);
    expect(await colours()).to.eql(['gold', 'gold', 'gold']);
  });
});
