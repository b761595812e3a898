import { expect } from 'chai';
import { secret } from '../../support/fixtures/accounts.js';
import { configMap, deployment, hook, job } from '../../support/fixtures/templates.js';
import { conditionOf } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { statesOf } from '../../support/states.js';

const FLUX = { labels: { 'kustomize.toolkit.fluxcd.io/name': 'apps' } };
const ARGO_CD = { annotations: { 'argocd.argoproj.io/tracking-id': 'apps:windvane.dev/HelmRelease:apps/web' } };

/** A resource for the release `web`, with the values of its second revision. */
const resource = (name, metadata, spec = {}) => ({
  apiVersion: 'windvane.dev/v1',
  kind: 'HelmRelease',
  metadata: { name, ...metadata },
  spec: { chart: { path: 'web' }, releaseName: 'web', values: { value: 'two' }, ...spec },
});

const valueIn = async (scene) => (await scene.get('ConfigMap', 'web')).data.value;

/** What an uninstall, an upgrade or a restart of a pod would change. */
async function footprint(scene) {
  const objects = await Promise.all(['Deployment', 'ConfigMap', 'Secret'].map((kind) => scene.list(kind)));
  const uids = objects.flat().map(({ metadata }) => `${metadata.name} ${metadata.uid}`);
  return { uids, pods: scene.startedPods(), history: await scene.history('web') };
}

/** Deploys two revisions through the resource `old`, and gives their footprint. */
async function deployOld(scene, marks, spec = {}) {
  await scene.chart('web', {
    app: deployment('web'),
    config: configMap('web'),
    farewell: job('farewell', { metadata: hook('pre-delete') }),
  });
  await scene.create(resource('old', marks, { ...spec, values: {} }));
  await scene.ready('old', 1);
  await scene.create(resource('old', marks, spec));
  await scene.ready('old', 2);
  return footprint(scene);
}

/** Creates `new` beside `old`, and deletes `old` once `new` has been refused. Gives every state of its `Stalled`. */
async function createThenPrune(scene, metadata) {
  await scene.create(resource('new', metadata));
  const stalled = await statesOf(scene, 'HelmRelease', 'new', (release) => conditionOf(release, 'Stalled')?.status);
  await scene.reason('new', 'OwnedByAnother');
  await scene.remove('old');
  await scene.ready('new');
  return stalled;
}

async function expectUninstalled(scene) {
  expect([await scene.list('Deployment'), await scene.history('web')]).to.eql([[], {}]);
  expect(scene.startedPods('farewell')).to.have.length(1);
}

async function expectFullControl(scene) {
  await scene.edit('new', { values: { value: 'three' } });
  await scene.ready('new', 3);
  expect(await valueIn(scene)).to.equal('three');
  await scene.annotate('new', 'rollback-to', '1');
  await scene.reason('new', 'HeldAtRevision');
  expect(await valueIn(scene)).to.equal('one');
  await scene.patch('HelmRelease', 'new', { metadata: { labels: null, annotations: null }, spec: { values: null } });
  await scene.ready('new', 4);
  await scene.remove('new');
  await expectUninstalled(scene);
}

describe('a HelmRelease that is renamed', () => {
  const scenario = sideBySide();

  scenario('is uninstalled after a wait if it is synced from git and no successor comes', async (scene) => {
    const before = await deployOld(scene, ARGO_CD);
    await scene.delete('HelmRelease', 'old');
    await scene.reason('old', 'AwaitingSuccessor', /set deletionPolicy to Orphan/);
    expect(await footprint(scene)).to.eql(before);
    await scene.gone('HelmRelease', 'old');
    await expectUninstalled(scene);
  });

  scenario('hands its release over when the new one is created first, as by Flux', async (scene) => {
    const before = await deployOld(scene, FLUX);
    const stalled = await createThenPrune(scene, FLUX);
    expect(await footprint(scene)).to.eql(before);
    expect(stalled).to.not.include('True');
    await expectFullControl(scene);
  });

  scenario('hands its release over when the old one is pruned first, as by Argo CD', async (scene) => {
    const before = await deployOld(scene, ARGO_CD);
    await scene.delete('HelmRelease', 'old');
    await scene.until('old', ({ status }) => status.phase === 'UNINSTALLING');
    await scene.create(resource('new', ARGO_CD));
    await scene.gone('HelmRelease', 'old');
    await scene.ready('new');
    expect(await footprint(scene)).to.eql(before);
    await expectFullControl(scene);
  });

  scenario('is never Stalled on the way through Orphan and adopt', async (scene) => {
    const before = await deployOld(scene, {}, { deletionPolicy: 'Orphan' });
    const stalled = await createThenPrune(scene, { annotations: { 'windvane.dev/adopt': 'true' } });
    expect(stalled).to.not.include('True');
    expect(await footprint(scene)).to.eql(before);
  });

  scenario('hands its release over when its kubeconfig Secret is renamed with it', async (scene) => {
    const remote = await proxyFor(scene);
    const through = (name) => ({ kubeConfig: { secretRef: { name } } });
    for (const name of ['old', 'new']) await scene.create(secret(name, { value: await remote.kubeconfig() }));
    const before = await deployOld(scene, {}, through('old'));
    await scene.create(resource('new', {}, through('new')));
    await scene.reason('new', 'OwnedByAnother', /delete that resource, which then hands/);
    await scene.remove('old');
    await scene.ready('new');
    expect(await footprint(scene)).to.eql(before);
  });

  scenario('has no successor in another namespace', async (scene) => {
    const { namespace } = await scene.addNamespace('other');
    await scene.start();
    await deployOld(scene, {});
    const uid = await scene.uid('Deployment', 'web');
    await scene.create(resource('new', { namespace }, { targetNamespace: scene.namespace }));
    await scene.reason('new', 'OwnedByAnother', /./, namespace);
    await scene.remove('old');
    expect(scene.startedPods('farewell')).to.have.length(1);
    await scene.ready('new', 1, namespace);
    expect(await scene.uid('Deployment', 'web')).to.not.equal(uid);
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
  });
});
