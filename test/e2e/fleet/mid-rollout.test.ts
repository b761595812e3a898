import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import {
  addTarget,
  DEV,
  Fleet,
  fleetChart,
  localTemplate,
  onNamespaces,
  running,
  selecting,
} from '../../support/fleet.js';
import { sideBySide } from '../../support/side-by-side.js';

const relabel = (scene, { namespace }, labels) => scene.patch('Namespace', namespace, { metadata: { labels } });
const behave = (scene, { namespace }, how, namePrefix = '') =>
  scene.sandbox.node.setBehaviour({ namespace, namePrefix }, how);

describe('a set that is changed under its feet', () => {
  const scenario = sideBySide();

  scenario('keeps each target as it was when a label and what reads it are renamed together', async (scene) => {
    const by = (key) => ({
      overrides: [{ ...selecting({ [key]: 'prod' }), values: { replicas: 3 } }],
      setFromTarget: [{ path: 'env', expr: `target.labels.${key}` }],
    });
    const { fleet, dev, prod } = await onNamespaces(scene, { ...by('env'), onFailure: 'Rollback' });
    const generation = async () => (await fleet.generations())[prod.namespace];
    const before = await generation();
    await relabel(scene, dev, { tier: 'dev' });
    await relabel(scene, prod, { tier: 'prod', env: 'other' });
    await fleet.edit({
      ...by('tier'),
      template: localTemplate({ values: { n: 2 } }),
      stages: [{ ...DEV, soak: '1h' }, { name: 'prod' }],
    });
    await fleet.reason('Soaking');
    await relabel(scene, prod, { env: null });
    await scene.start();
    await fleet.reconcile();
    expect(await generation()).to.equal(before);
    await scene.edit(`shop-${prod.namespace}`, { values: { replicas: 1 } });
    await scene.until(`shop-${prod.namespace}`, ({ spec }) => spec.values.replicas === 3);

    await fleet.edit({ stages: [{ name: 'dev', ...selecting({ tier: 'dev' }), soak: '1h' }, { name: 'prod' }] });
    await relabel(scene, dev, { env: null });
    await fleet.reason('Soaking');
    const pod = (await dev.list('Pod'))[0].metadata.name;
    behave(scene, dev, 'crash:1', pod);
    await fleet.reason('RolledBack');
    behave(scene, dev, undefined, pod);
    await fleet.reason('RolledBack', /^Rolled back to revision 1 \(app 1.0.0\), since/);
    await scene.ready(`shop-${prod.namespace}`);
    expect([(await running(dev)).values, (await running(prod)).values]).to.eql([
      { env: 'dev' },
      { env: 'prod', replicas: 3 },
    ]);
  });

  scenario("applies a target's new label without a revision", async (scene) => {
    const { fleet, prod } = await onNamespaces(scene, {
      overrides: [{ ...selecting({ size: 'large' }), values: { replicas: 9 } }],
    });
    await relabel(scene, prod, { size: 'large' });
    await prod.exists('ConfigMap', 'app', ({ data }) => data.values === '{"replicas":9}');
    await fleet.deployed(1);
  });

  for (const [how, lose] of Object.entries({
    'fall into the last stage': { env: null },
    'are let go': { scene: null },
  })) {
    scenario(`skips a stage whose targets ${how} only on approval`, async (scene) => {
      const { fleet, dev, prod } = await onNamespaces(scene, { removal: 'Orphan' });
      await fleet.edit({
        template: localTemplate({ values: { n: 2 } }),
        stages: [{ ...DEV, soak: '1h' }, { name: 'prod' }],
      });
      await fleet.reason('Soaking');
      await relabel(scene, dev, lose);
      await fleet.reason('AwaitingApproval', /revision 2 .* skips stage dev, which has lost all its targets/);
      expect((await running(prod)).values).to.eql({});
      await fleet.approve();
      await fleet.deployed(2);
      expect((await running(prod)).values).to.eql({ n: 2 });
    });
  }

  scenario('gives a new target the last complete revision while it is halted', async (scene) => {
    const { fleet, dev, prod } = await onNamespaces(scene);
    await fleet.edit({ template: localTemplate({ values: { n: 2 } }), stages: [DEV, { name: 'prod', soak: '1h' }] });
    await fleet.reason('Soaking');
    behave(scene, prod, 'crash:1');
    await fleet.reason('Halted');
    const late = await addTarget(scene, 'late', 'dev');
    await late.exists('ConfigMap', 'app');
    expect([(await running(dev)).values, (await running(late)).values]).to.eql([{ n: 2 }, {}]);
  });

  scenario("does not take the old pods' crash for a failure of their fix, with wait: false", async (scene) => {
    const { fleet, dev, prod } = await onNamespaces(scene, {
      onFailure: 'Rollback',
      template: localTemplate({ wait: false }),
    });
    for (const place of [dev, prod]) behave(scene, place, 'crash:1', (await place.list('Pod'))[0].metadata.name);
    await Promise.all(
      [dev, prod].map(({ namespace }) => scene.condition(`shop-${namespace}`, 'Healthy', 'False', /exiting/)),
    );
    await fleet.setValues({ image: 'sim/slow:2' });
    await fleet.deployed(2);
    expect(await dev.history('shop')).to.eql({ 1: 'superseded', 2: 'deployed' });
  });

  scenario("adopts its targets' Helm releases, and lets one of them be redeployed", async (scene) => {
    const [dev, path] = await Promise.all([addTarget(scene, 'dev'), fleetChart(scene)]);
    await dev.helm3('install', 'shop', path);
    const fleet = new Fleet(scene);
    await fleet.apply({ targets: [{ name: 'dev', targetNamespace: dev.namespace }], template: localTemplate() });
    await fleet.reason('Halted', /windvane.dev\/adopt/);
    await fleet.annotate('adopt', 'true');
    await fleet.deployed(1);
    expect(await dev.history('shop')).to.eql({ 1: 'deployed' });
    await fleet.annotate('adopt', null);
    await scene.until('shop-dev', ({ metadata }) => !metadata.annotations['windvane.dev/adopt']);

    await fleet.edit({ template: { metadata: { annotations: { 'windvane.dev/redeploy': 'all' } } } });
    await fleet.deployed(2);
    expect(await cliIn(scene).ok('redeploy', 'shop-dev')).to.include('Revision 3 is deployed');
    await fleet.reconcile();
    expect(await dev.history('shop')).to.eql({ 1: 'superseded', 2: 'superseded', 3: 'deployed' });
  });

  scenario('leaves its releases running when its namespace is deleted', async (scene) => {
    const { dev, prod } = await onNamespaces(scene);
    await scene.delete('Namespace', scene.namespace);
    await scene.gone('HelmReleaseSet', 'shop');
    for (const place of [dev, prod]) {
      await scene.gone('HelmRelease', `shop-${place.namespace}`);
      expect([(await running(place)).version, await place.history('shop')]).to.eql(['1.0.0', { 1: 'deployed' }]);
    }
  });
});
