import { expect } from 'chai';
import { RecordStore } from '../../../src/helm/records/store.js';
import { cliIn } from '../../support/cli.js';
import { createAccount, kubeconfigFor, secret, tokenOf, writeInScene } from '../../support/fixtures/accounts.js';
import { configMap, widgetCrd } from '../../support/fixtures/templates.js';
import { Scene, scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

const GROUP = 'helm.toolkit.fluxcd.io';
const FLUX = `${GROUP}/v2/HelmRelease`;
const CRD = widgetCrd(GROUP, { versions: ['v2'] })
  .replaceAll('widgets', 'helmreleases')
  .replace('Widget', 'HelmRelease');
const ADOPT = { adopt: 'true' };
const isAboutFlux = ({ path }) => path.includes(GROUP);

/** Installs `web` with the labels that Flux's resource `old` in `home` would give it. */
async function installAsFlux(scene, home = scene, target = scene) {
  const labels = `{${GROUP}/name: old, ${GROUP}/namespace: ${home.namespace}}`;
  const script = await writeInScene(scene, 'label', `#!/bin/sh\nsed 's|^metadata:|&\\n  labels: ${labels}|'\n`, 0o755);
  const chart = await scene.chart('web', { config: configMap('web') });
  await target.helm3('install', 'web', chart, '--post-renderer', script);
}

const createFlux = (view, spec = {}, metadata = {}) =>
  view.create({ apiVersion: `${GROUP}/v2`, kind: 'HelmRelease', metadata: { name: 'old', ...metadata }, spec });
const suspendFlux = (view, suspend = true) => view.patch(FLUX, 'old', { spec: { suspend } });
const recordVersions = async (view) =>
  (await view.list('Secret', 'owner=helm')).map(({ metadata }) => metadata.resourceVersion);

describe('a release that Flux made', () => {
  describe("in a cluster with Flux's CRD", () => {
    let world: Scene;
    const scenario = sideBySide();

    before(async () => {
      world = await Scene.open();
      await world.create(CRD);
      await eventually(() => world.list(FLUX));
    });

    after(async () => {
      await world.delete('CustomResourceDefinition', `helmreleases.${GROUP}`);
      await world.gone('CustomResourceDefinition', `helmreleases.${GROUP}`);
      await world.close();
    });

    scenario('is adopted only once Flux is suspended, and left alone whenever Flux is resumed', async (scene) => {
      await installAsFlux(scene);
      await createFlux(scene);
      const before = await recordVersions(scene);
      await scene.release('web', { drift: { mode: 'Correct' } }, ADOPT);
      const { status } = await scene.reason('web', 'ManagedByFlux', /old still manages this release.*kubectl patch/);
      expect(status.phase).to.equal('WAITING');
      expect(await cliIn(scene).ok('diff', 'web'))
        .to.include('old still manages this release')
        .and.include('would be adopted as it is');
      expect(await recordVersions(scene)).to.eql(before);
      await suspendFlux(scene);
      await scene.ready('web', 1);

      await scene.edit('web', { values: { value: 'two' } });
      await scene.ready('web', 2);
      await scene.start();
      await suspendFlux(scene, false);
      await scene.reason('web', 'ManagedByFlux', /manages this release too/);
      await scene.patch('ConfigMap', 'web', { data: { value: 'of-flux' } });
      await scene.condition('web', 'Drifted', 'True');
      await scene.remove('web');
      expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'of-flux' });
      expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'deployed' });
    });

    scenario("keeps its records in place until Flux's deleted resource has gone", async (scene) => {
      const apps = await scene.addNamespace('apps');
      await installAsFlux(scene, scene, apps);
      const { client } = scene.server;
      const [from, to] = [apps, scene].map(({ namespace }) => new RecordStore({ name: 'web', namespace }));
      const [record] = await from.refresh(client);
      await to.copy(client, await from.read(client, 1));
      await from.delete(client, record);
      await createFlux(scene, { targetNamespace: apps.namespace, suspend: true }, { finalizers: ['example.com/flux'] });
      await scene.delete(FLUX, 'old');
      await scene.release('web', { targetNamespace: apps.namespace }, { ...ADOPT, 'adopt-from': scene.namespace });
      await scene.reason('web', 'ManagedByFlux', /is being deleted/);
      expect([await scene.history('web'), await apps.history('web')]).to.eql([{ 1: 'deployed' }, {}]);
      await scene.patch(FLUX, 'old', { metadata: { finalizers: null } });
      await scene.ready('web', 1);
      expect([await scene.history('web'), await apps.history('web')]).to.eql([{}, { 1: 'deployed' }]);
    });

    scenario('waits after a helm upgrade too, but not for a resource that now has another release', async (scene) => {
      await installAsFlux(scene);
      await scene.helm3('upgrade', 'web', `${scene.chartRoot}/web`);
      await createFlux(scene);
      await scene.release('web', {}, ADOPT);
      await scene.reason('web', 'ManagedByFlux');
      const history = [{ name: 'other', namespace: scene.namespace }];
      await scene.patch(FLUX, 'old', { status: { history } }, { subresource: 'status' });
      await scene.ready('web', 2);
    });

    scenario(
      'is not adopted while the read fails, nor while it is forbidden',
      async (scene) => {
        await installAsFlux(scene);
        const before = await recordVersions(scene);
        const proxy = await proxyFor(scene);
        let fault: number | undefined = 500;
        proxy.intercept = (request) => (isAboutFlux(request) ? fault : undefined);
        await scene.start({ connection: proxy.connection });
        await scene.release('web', {}, ADOPT);
        await scene.reason('web', 'ClusterUnavailable');
        fault = 403;
        await scene.reason('web', 'NotAllowed', /grant get on helmreleases.helm.toolkit.fluxcd.io/);
        expect(await recordVersions(scene)).to.eql(before);
        fault = undefined;
        await scene.ready('web', 1);
        fault = 403;
        await scene.start({ connection: proxy.connection });
        await scene.reconcile('web');
        await scene.ready('web', 1);
      },
      false,
    );

    scenario("waits for a resource that the release's account may not read", async (scene) => {
      const system = await scene.addNamespace('system');
      await installAsFlux(scene, system);
      await createFlux(system, { targetNamespace: scene.namespace });
      await createAccount(scene, 'tenant');
      await scene.release('web', { serviceAccountName: 'tenant' }, ADOPT);
      await scene.reason('web', 'ManagedByFlux');
      await suspendFlux(system);
      await scene.ready('web', 1);
    });

    scenario('looks for Flux in a remote cluster and in the managing one', async (scene) => {
      await installAsFlux(scene);
      await createFlux(scene);
      await createAccount(scene, 'remote');
      const value = kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, 'remote') });
      await scene.create(secret('remote', { value }));
      const kubeConfig = { secretRef: { name: 'remote' } };
      await scene.release('web', { kubeConfig }, ADOPT);
      await scene.reason('web', 'ManagedByFlux', /old in the remote cluster still manages/);
      await scene.patch(FLUX, 'old', { spec: { kubeConfig } });
      await scene.reason('web', 'ManagedByFlux', /old still manages/);
      await scene.delete(FLUX, 'old');
      await scene.ready('web', 1);
    });

    scenario(
      'is the only kind of release that costs a request about Flux',
      async (scene) => {
        const proxy = await proxyFor(scene);
        await scene.helm3('install', 'web', await scene.chart('web', { config: configMap('web') }));
        await scene.start({ connection: proxy.connection });
        await scene.release('web', {}, ADOPT);
        await scene.ready('web', 1);
        expect(proxy.requests.filter(isAboutFlux)).to.eql([]);
      },
      false,
    );
  });

  scenario("is adopted in a cluster without Flux's CRD", async (scene) => {
    await installAsFlux(scene);
    await scene.release('web', {}, ADOPT);
    await scene.ready('web', 1);
  });
});
