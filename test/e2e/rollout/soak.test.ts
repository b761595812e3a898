import { expect } from 'chai';
import { statefulSet } from '../../support/fixtures/stateful-set.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';

const UNPROBED = { probe: '', container: 'env: [{name: SIM_LOG, value: no licence key}]' };
const SOAKING = /stay ready for/;

const restarts = (pod) => pod.status.containerStatuses[0].restartCount;
const attemptOf = async (scene, revision) =>
  (await scene.get('Secret', `sh.helm.release.v1.web.v${revision}`)).metadata.labels['windvane.dev/attempt'];

describe('soaking', () => {
  const scenario = sideBySide();

  for (const [title, template, image, cause] of [
    ['crashes at once', deployment, 'sim/crash:3', 'code 3'],
    ['is killed for memory after two seconds', statefulSet, 'sim/oom:2', 'code 137 \\(out of memory\\)'],
  ]) {
    scenario(`fails a release whose container ${title}, and holds its dependents`, async (scene) => {
      await scene.chart('web', { app: template('web', { ...UNPROBED, image }) });
      await scene.chart('next', { config: configMap('next') });
      await scene.release('web', { timeout: '4s', retry: SLOW_RETRY });
      await scene.release('next', { dependsOn: [{ name: 'web' }] });
      await scene.reason('web', 'NotReady', new RegExp(`${cause}; its log ends: no licence key`));
      expect(await scene.history('web')).to.eql({ 1: 'failed' });
      expect(await scene.get('ConfigMap', 'next')).to.equal(undefined);
    });
  }

  scenario('rolls back an upgrade whose container crashes at once', async (scene) => {
    await scene.chart('web', { app: deployment('web', UNPROBED) });
    await scene.release('web', { onFailure: 'Rollback', timeout: '4s', retry: SLOW_RETRY });
    await scene.ready('web', 1);
    await scene.edit('web', { values: { image: 'sim/crash:3' } });
    await scene.reason('web', 'RolledBack', /no licence key/);
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'failed', 3: 'deployed' });
    expect((await scene.get('Deployment', 'web')).spec.template.spec.containers[0].image).to.equal('sim/ready');
  });

  scenario('starts no attempt for the instant in which a crash loop is ready, but one once it ends', async (scene) => {
    await scene.chart('web', { app: deployment('web', UNPROBED) });
    scene.pods('web', 'crash:3');
    await scene.release('web', { timeout: '3s', retry: { limit: 0 } });
    await scene.reason('web', 'RetryLimitReached', /no licence key/);
    const [pod] = await scene.list('Pod');
    const hasCrashedAgain = (live) => restarts(live) > restarts(pod) && live.status.containerStatuses[0].state.waiting;
    await scene.exists('Pod', pod.metadata.name, hasCrashedAgain);
    expect(await scene.history('web')).to.eql({ 1: 'failed' });
    expect(await attemptOf(scene, 1)).to.equal('1');
    scene.pods('web', undefined);
    await scene.ready('web', 1);
    expect(await attemptOf(scene, 1)).to.equal('2');
  });

  scenario('soaks again after the operator restarts', async (scene) => {
    await scene.chart('web', { app: deployment('web', UNPROBED) });
    await scene.release('web', { timeout: '4s', retry: SLOW_RETRY });
    await scene.reason('web', 'Progressing', SOAKING);
    await scene.stop();
    scene.pods('web', 'oom:2.5');
    await scene.start();
    await scene.reason('web', 'NotReady', /out of memory/);
    expect(await scene.history('web')).to.eql({ 1: 'failed' });
  });

  scenario('holds probed containers to a soak that is set, also past the timeout', async (scene) => {
    await scene.chart('web', { app: deployment('web') });
    await scene.release('web', { soak: '6s', timeout: '3s', retry: SLOW_RETRY });
    await scene.reason('web', 'Progressing', /stay ready for 6s/);
    await scene.ready('web', 1);
    expect(await attemptOf(scene, 1)).to.equal('1');
    await scene.edit('web', { values: { image: 'sim/oom:4' } });
    await scene.reason('web', 'NotReady', /out of memory/);
    expect(await scene.history('web')).to.eql({ 1: 'deployed', 2: 'failed' });
  });

  scenario('notices a restart that never showed as unready', async (scene) => {
    await scene.chart('web', { app: deployment('web') });
    await scene.release('web', { soak: '6s', timeout: '4s', retry: SLOW_RETRY });
    await scene.reason('web', 'Progressing', SOAKING);
    const [pod] = await scene.list('Pod');
    await scene.kubectl('set', 'image', `pod/${pod.metadata.name}`, 'main=sim/ready:2');
    await scene.reason('web', 'NotReady', /container main restarted/);
    expect(await scene.history('web')).to.eql({ 1: 'failed' });
  });

  for (const [title, spec] of [
    ['soak: 0s', { soak: '0s' }],
    ['wait: false', { wait: false }],
    ['an exemption in healthChecks', { healthChecks: [{ target: { kind: 'Deployment' }, ready: 'true' }] }],
  ]) {
    scenario(`does not soak with ${title}`, async (scene) => {
      await scene.chart('web', { app: deployment('web', { ...UNPROBED, image: 'sim/oom:2.5' }) });
      await scene.release('web', { ...spec, retry: SLOW_RETRY });
      await scene.ready('web', 1);
    });
  }

  scenario('refuses a soak beside wait: false', async (scene) => {
    const refusal = await scene.release('web', { wait: false, soak: '1m' }).catch((error) => error);
    expect(refusal?.message).to.include('remove wait: false');
    await scene.release('web', { wait: false, soak: '0s' });
  });

  scenario(
    'reads no pod and does not soak when a rollout starts no container',
    async (scene) => {
      const proxy = await proxyFor(scene);
      await scene.start({ connection: proxy.connection });
      const labelled = deployment('web', UNPROBED).replace('name: web', 'name: web\n  labels: {v: "{{ .Values.v }}"}');
      await scene.chart('web', { app: labelled });
      await scene.release('web', { values: { v: 'a' } });
      await scene.ready('web', 1);
      const readsOfPods = () => proxy.requests.filter(({ path, isWatch }) => path.endsWith('/pods') && !isWatch).length;
      const before = readsOfPods();
      expect(before).to.be.above(0);
      await scene.edit('web', { values: { v: 'b' } });
      await scene.ready('web', 2);
      expect((await scene.get('Deployment', 'web')).metadata.labels.v).to.equal('b');
      expect(readsOfPods()).to.equal(before);
    },
    false,
  );
});
