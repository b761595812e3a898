import { expect } from 'chai';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { conditionOf, scenario } from '../../support/scene.js';
import { startFlux } from '../support/flux.js';
import { listensOnLoopback } from '../support/listeners.js';

const FLUX_RELEASE = 'helm.toolkit.fluxcd.io/v2/HelmRelease';

describe("a release of Flux's helm-controller", () => {
  scenario('is left alone whenever its Flux HelmRelease is not suspended', async (scene) => {
    const charts = await scene.repository();
    await charts.publish(await scene.chart('web', { app: deployment('web'), config: configMap('web') }));
    await listensOnLoopback((await startFlux(scene, { 'helm-controller': [] }))['helm-controller'], 2);
    await scene.create(`
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts}
spec: {url: "${charts.url}", interval: 1h}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: old}
spec:
  interval: 1h
  releaseName: web
  chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}
`);
    await scene.exists(FLUX_RELEASE, 'old', (flux) => conditionOf(flux, 'Ready')?.status === 'True');
    const suspend = (value: boolean) => scene.patch(FLUX_RELEASE, 'old', { spec: { suspend: value } });

    await scene.release('web', { chart: { repository: charts.url, name: 'web' } }, { adopt: 'true' });
    const { message } = conditionOf(await scene.reason('web', 'ManagedByFlux'), 'Ready');
    await scene.kubectl(...message.split('run: kubectl ')[1].replaceAll("'", '').split(' '));
    await scene.ready('web', 1);
    await scene.edit('web', { values: { value: 'two' } });
    await scene.ready('web', 2);

    await suspend(false);
    await scene.exists(FLUX_RELEASE, 'old', (flux) => flux.status.history[0].version === 3);
    await scene.reason('web', 'ManagedByFlux', /manages this release too/);
    await scene.reconcile('web');
    expect(Object.keys(await scene.history('web'))).to.eql(['1', '2', '3']);
    await suspend(true);
    await scene.ready('web', 4);

    await scene.delete(FLUX_RELEASE, 'old');
    await scene.gone(FLUX_RELEASE, 'old');
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'two' });
    expect(scene.startedPods()).to.have.length(1);
  });
});
