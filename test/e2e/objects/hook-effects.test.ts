import { expect } from 'chai';
import { configMap, deployment, hook, job } from '../../support/fixtures/templates.js';
import { conditionOf, SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

const CORRECT = { drift: { mode: 'Correct' }, retry: SLOW_RETRY };
const config = configMap('web', '{policy: Ignore, other: one}');
const certgen = job('certgen', { metadata: hook('post-install') });
const dataOf = async (scene) => (await scene.get('ConfigMap', 'web')).data;

/** Does what the hook's container would do, while its Job runs. */
async function editInHook(scene) {
  await scene.exists('Job', 'certgen');
  await scene.patch('ConfigMap', 'web', { data: { policy: 'Fail' } }, { manager: 'certgen' });
}

async function expectEditToStand(scene) {
  await scene.ready('web', 1);
  await scene.start();
  await scene.reconcile('web');
  expect(conditionOf(await scene.ready('web'), 'Drifted').status).to.equal('False');
  expect(await dataOf(scene)).to.eql({ policy: 'Fail', other: 'one' });
}

describe("what a revision's own hooks change", () => {
  const scenario = sideBySide();

  scenario('stands, while hand edits before and after are corrected', async (scene) => {
    await scene.chart('web', { config, certgen, app: deployment('app') });
    for (const prefix of ['app', 'certgen']) scene.pods(prefix, 'never-ready');
    await scene.release('web', CORRECT);
    await scene.reason('web', 'Progressing', /Deployment/);
    await scene.patch('ConfigMap', 'web', { data: { other: 'by hand' } });
    scene.pods('app', undefined);
    await editInHook(scene);
    scene.pods('certgen', undefined);
    await scene.event('web', 'DriftCorrected');
    await expectEditToStand(scene);
    await scene.patch('ConfigMap', 'web', { data: { policy: 'by hand' } });
    await scene.exists('ConfigMap', 'web', ({ data }) => data.policy === 'Fail');
  });

  scenario('stands through a restart during the hook, and the retry of a later one', async (scene) => {
    await scene.chart('web', { config, certgen, seed: job('seed', { metadata: hook('post-install', { weight: 1 }) }) });
    scene.pods('certgen', 'never-ready');
    scene.pods('seed', 'crash:1');
    await scene.release('web', CORRECT);
    await editInHook(scene);
    await scene.start();
    scene.pods('certgen', undefined);
    await scene.reason('web', 'HookFailed');
    scene.pods('seed', undefined);
    await scene.reconcile('web');
    await expectEditToStand(scene);
  });

  scenario('stands in a release that Helm 3 installed', async (scene) => {
    scene.pods('certgen', 'never-ready');
    const installing = scene.helm3('install', 'web', await scene.chart('web', { config, certgen }));
    await editInHook(scene);
    scene.pods('certgen', undefined);
    await installing;
    await scene.release('web', CORRECT, { adopt: 'true' });
    await expectEditToStand(scene);
  });
});

describe('the order of hooks and readiness', () => {
  const scenario = sideBySide();

  scenario('runs two hooks of one name in turn', async (scene) => {
    const step = (weight) => job('step', { metadata: hook('pre-install', { weight }), image: `sim/ready:${weight}` });
    await scene.chart('web', { first: step(1), second: step(2) });
    await scene.release('web');
    await scene.ready('web', 1);
    expect(scene.startedPods('step')).to.have.length(2);
    expect((await scene.get('Job', 'step')).spec.template.spec.containers[0].image).to.equal('sim/ready:2');
  });

  scenario('runs a post hook that the pods wait for, and then still needs them ready', async (scene) => {
    await scene.chart('web', { app: deployment('app'), migrate: job('migrate', { metadata: hook('post-install') }) });
    scene.pods('app', 'never-ready');
    await scene.release('web', { timeout: '8s', retry: SLOW_RETRY });
    await scene.exists('Job', 'migrate', ({ status }) => status.succeeded);
    await eventually(async () => (await scene.list('Secret', 'windvane.dev/progress=post-install.1')).length > 0);
    expect(await scene.history('web')).to.not.eql({ 1: 'deployed' });
    scene.pods('app', undefined);
    await scene.ready('web', 1);
    expect(scene.startedPods('migrate')).to.have.length(1);
  });

  scenario('runs no post hook beside a bad image', async (scene) => {
    const app = deployment('app', { image: 'sim/bad-pull' });
    await scene.chart('web', { app, migrate: job('migrate', { metadata: hook('post-install') }) });
    await scene.release('web', { timeout: '4s', retry: SLOW_RETRY });
    await scene.reason('web', 'NotReady', /cannot pull/);
    expect(await scene.list('Job')).to.eql([]);
  });
});
