import { expect } from 'chai';
import { secret } from '../../support/fixtures/accounts.js';
import { configMap, deployment, hook, job, widget, widgetCrd } from '../../support/fixtures/templates.js';
import { messageOf, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';

const TEMPLATES = { app: deployment('web'), setUp: job('set-up', { metadata: hook('pre-install') }) };

/** Deploys the release `web`, and gives the UID of its Deployment. */
async function deploy(scene, templates = {}) {
  await scene.chart('web', { ...TEMPLATES, ...templates });
  await scene.release('web', { timeout: '30m', retry: SLOW_RETRY });
  await scene.ready('web', 1);
  return scene.uid('Deployment', 'web');
}

/** Deletes the resource, follows the advice of the wait, and takes the release back without installing it again. */
async function deleteAndKeep(scene, uid, reason, cause) {
  await scene.delete('HelmRelease', 'web');
  expect(messageOf(await scene.reason('web', reason, cause))).to.match(/To keep .* set deletionPolicy to Orphan$/);
  await scene.edit('web', { deletionPolicy: 'Orphan' });
  await scene.gone('HelmRelease', 'web');
  expect((await scene.get('Deployment', 'web')).metadata)
    .to.include({ uid })
    .and.not.have.property('deletionTimestamp');
}

async function takeBack(scene, uid) {
  await scene.release('web', {}, { adopt: 'true' });
  await scene.ready('web');
  expect(await scene.uid('Deployment', 'web')).to.equal(uid);
  expect([scene.startedPods('web').length, scene.startedPods('set-up').length]).to.eql([1, 1]);
}

describe('a deletion says how to keep the release, and that works,', () => {
  const scenario = sideBySide();

  scenario('while it waits for a dependent', async (scene) => {
    const uid = await deploy(scene);
    await scene.chart('user', { config: configMap('user') });
    await scene.release('user', { dependsOn: [{ name: 'web' }] });
    await scene.ready('user', 1);
    await deleteAndKeep(scene, uid, 'DependencyNotReady', /user/);
    await takeBack(scene, uid);
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
  });

  scenario('while a delete hook runs', async (scene) => {
    const uid = await deploy(scene, { backup: job('backup', { metadata: hook('pre-delete') }) });
    scene.pods('backup', 'never-ready');
    await deleteAndKeep(scene, uid, 'Progressing', /pre-delete hook backup/);
    await takeBack(scene, uid);
  });

  scenario('but goes on waiting for the same hook after any other edit', async (scene) => {
    await deploy(scene, { backup: job('backup', { metadata: hook('pre-delete') }) });
    scene.pods('backup', 'never-ready');
    await scene.delete('HelmRelease', 'web');
    await scene.reason('web', 'Progressing', /pre-delete hook backup/);
    await scene.edit('web', { interval: '7m' });
    await scene.reason('web', 'Progressing', /pre-delete hook backup/);
    expect(await scene.list('Deployment')).to.have.length(1);
    scene.pods('backup', undefined);
    await scene.gone('HelmRelease', 'web');
    expect([await scene.list('Deployment'), scene.startedPods('backup').length]).to.eql([[], 1]);
  });

  scenario('after a delete hook has failed', async (scene) => {
    const uid = await deploy(scene, {
      backup: job('backup', { metadata: hook('pre-delete'), image: 'sim/crash:7' }),
    });
    await deleteAndKeep(scene, uid, 'HookFailed', /backup/);
    await takeBack(scene, uid);
  });

  scenario('while it waits for a finalizer', async (scene) => {
    const kind = `${scene.group}/v1/Widget`;
    scene.onClose(() => scene.delete('CustomResourceDefinition', `widgets.${scene.group}`));
    const uid = await deploy(scene, { crd: widgetCrd(scene.group), widget: widget(scene.group, 'served') });
    await scene.patch(kind, 'served', { metadata: { finalizers: ['example.com/tidy'] } });
    await deleteAndKeep(scene, uid, 'Progressing', /finalizer example.com\/tidy/);
    await scene.patch(kind, 'served', { metadata: { finalizers: null } });
    await scene.gone(kind, 'served');
    await takeBack(scene, uid);
    expect(await scene.get(kind, 'served')).to.have.property('spec');
  });

  for (const [when, refuses] of [
    ['everything', () => true],
    ['writes', ({ isWrite }) => isWrite],
  ]) {
    scenario(`while its remote cluster answers ${when} with 503`, async (scene) => {
      const remote = await proxyFor(scene);
      await scene.create(secret('remote', { value: await remote.kubeconfig() }));
      await scene.chart('web', { app: deployment('web') });
      await scene.release('web', { kubeConfig: { secretRef: { name: 'remote' } } });
      await scene.ready('web', 1);
      const uid = await scene.uid('Deployment', 'web');
      remote.intercept = (request) => (refuses(request) ? 503 : undefined);
      await deleteAndKeep(scene, uid, 'ClusterUnavailable', /503/);
      expect(await scene.history('web')).to.eql({ 1: 'deployed' });
    });
  }
});

describe('a deletion under Orphan', () => {
  sideBySide()('is what the label windvane.dev/keep asks for, while it is true', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    for (const [keep, left] of Object.entries({ true: { 1: 'deployed' }, false: {} })) {
      await scene.release('web', { deletionPolicy: 'Purge' }, { adopt: 'true' });
      await scene.patch('HelmRelease', 'web', { metadata: { labels: { 'windvane.dev/keep': keep } } });
      await scene.ready('web', 1);
      await scene.remove('web');
      expect(await scene.history('web')).to.eql(left);
    }
  });

  sideBySide()('does not wait for a remote cluster that answers 503', async (scene) => {
    const remote = await proxyFor(scene);
    await scene.create(secret('remote', { value: await remote.kubeconfig() }));
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { kubeConfig: { secretRef: { name: 'remote' } }, deletionPolicy: 'Orphan' });
    await scene.ready('web', 1);
    remote.intercept = () => 503;
    remote.disconnect();
    await scene.remove('web');
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'one' });
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
  });
});
