import { expect } from 'chai';
import { claim, configMap, hook, job } from '../../support/fixtures/templates.js';
import { conditionOf, QUICK_RETRY, SLOW_RETRY } from '../../support/scene.js';
import { startWebhook } from '../../support/servers/admission.js';
import { sideBySide } from '../../support/side-by-side.js';

const TTL = 'ttlSecondsAfterFinished: 0';

/** The Jobs whose pods have started, in order. */
const jobsRun = (scene) => scene.startedPods().map((pod) => pod.replace(/-\w{5}$/, ''));

describe('hooks, Jobs and tests', () => {
  const scenario = sideBySide();

  scenario('runs hooks by numeric weight, and a Job after its prerequisites of equal weight', async (scene) => {
    const weighted = (name, weight, pod = '') => job(name, { metadata: hook('pre-install', { weight }), pod });
    await scene.chart('web', {
      a: weighted('a', 0, 'serviceAccountName: z'),
      z: `apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: z\n  ${hook('pre-install')}`,
      ten: weighted('b-ten', 10),
      two: weighted('c-two', 2),
      minus: weighted('d-minus', -5),
    });
    await scene.release('web');
    await scene.ready('web', 1);
    expect(jobsRun(scene)).to.eql(['d-minus', 'a', 'c-two', 'b-ten']);
  });

  scenario('keeps support objects until the Jobs end, leaves a failed Job, and retries', async (scene) => {
    const step = (weight) => hook('pre-install', { weight, policy: 'hook-succeeded' });
    const container = 'envFrom: [{configMapRef: {name: support}}]';
    await scene.chart('web', {
      support: configMap('support', undefined, step(0)),
      first: job('first', { metadata: step(1), container }),
      second: job('second', { metadata: step(2), container }),
    });
    scene.pods('second', 'never-ready');
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.reason('web', 'Progressing', /hook second/);
    expect(await scene.get('ConfigMap', 'support')).to.be.an('object');
    scene.pods('second', 'crash:1');
    await scene.reason('web', 'HookFailed', /hook second failed/);
    expect((await scene.list('Job')).map(({ metadata }) => metadata.name)).to.eql(['second']);

    scene.pods('second', undefined);
    await scene.reconcile('web');
    await scene.ready('web', 1);
    expect(jobsRun(scene)).to.eql(['first', 'second', 'second']);
    expect(await scene.list('Job')).to.eql([]);
    expect(await scene.get('ConfigMap', 'support')).to.equal(undefined);
  });

  scenario(
    'is never deployed past a failing pre-install hook, and runs both install hooks once fixed',
    async (scene) => {
      await scene.chart('web', {
        pre: job('pre', { metadata: hook('pre-install'), image: '{{ .Values.image }}' }),
        post: job('post', { metadata: hook('post-install') }),
        upgrade: job('upgrade', { metadata: hook('pre-upgrade,post-upgrade') }),
        config: configMap('web'),
      });
      await scene.release('web', { values: { image: 'sim/crash:1' }, retry: QUICK_RETRY });
      await scene.until('web', (release) => release.status.failures >= 2);
      expect(await scene.get('ConfigMap', 'web')).to.equal(undefined);
      expect((await scene.events('web')).map((event) => event.reason)).to.not.include('Deployed');
      await scene.edit('web', { values: { image: 'sim/ready' } });
      await scene.ready('web', 2);
      expect([...new Set(jobsRun(scene))]).to.eql(['pre', 'post']);
      expect((await scene.get('Job', 'pre')).status.succeeded).to.equal(1);
    },
  );

  for (const [what, metadata, reason] of [
    ['a hook', hook('post-install'), 'HookFailed'],
    ['an ordinary Job', '', 'NotReady'],
  ]) {
    scenario(`reports the true outcome of ${what} that is cleaned up at once`, async (scene) => {
      await scene.chart('good', { job: job('good', { metadata, spec: TTL }) });
      await scene.chart('bad', { job: job('bad', { metadata, spec: TTL, image: 'sim/crash:2' }) });
      for (const name of ['good', 'bad']) await scene.release(name, { retry: SLOW_RETRY, drift: { mode: 'Correct' } });
      await Promise.all([scene.ready('good', 1), scene.reason('bad', reason)]);
      await Promise.all([scene.gone('Job', 'good'), scene.gone('Job', 'bad')]);
      await scene.reconcile('good');
      expect(await scene.history('bad')).to.eql({ 1: 'failed' });
      expect(jobsRun(scene)).to.have.members(['good', 'bad']);

      await scene.start();
      await scene.reconcile('good');
      await scene.condition('good', 'Healthy', 'True');
      await scene.condition('good', 'Drifted', 'False');
      expect(scene.startedPods('good')).to.have.length(1);
      await scene.reason('bad', reason);
    });

    scenario(`does not take the deletion of ${what} for its success`, async (scene) => {
      await scene.chart('web', { job: job('work', { metadata, image: 'sim/never-ready' }) });
      await scene.release('web', { retry: SLOW_RETRY });
      await scene.reason('web', 'Progressing', /has not finished/);
      await scene.delete('Job', 'work');
      await scene.reason('web', reason, /deleted before it finished/);
    });
  }

  scenario("waits in one revision for the backend of the chart's own webhook", async (scene) => {
    const webhook = await startWebhook(scene);
    webhook.down = true;
    await scene.chart('web', {
      webhook: webhook.configuration(),
      pause: job('pause', { metadata: hook('post-install') }),
      guarded: configMap('guarded', undefined, hook('post-install', { weight: 1 })),
    });
    // The API server takes a moment to heed a new webhook.
    scene.pods('pause', 'never-ready');
    await scene.release('web', { retry: SLOW_RETRY });
    await webhook.refusing();
    scene.pods('pause', undefined);
    await scene.reason('web', 'Progressing', /Waiting for a webhook.*ConfigMap .*guarded.*guard\./);
    webhook.down = false;
    await scene.ready('web', 1);
    expect(await scene.get('ConfigMap', 'guarded')).to.be.an('object');
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
  });

  scenario('makes a protected hook object anew once the one that someone deleted has gone', async (scene) => {
    const kind = 'PersistentVolumeClaim';
    await scene.chart('web', { data: claim('data', { metadata: hook('pre-install,pre-upgrade') }) });
    await scene.release('web');
    await scene.ready('web', 1);
    const { uid } = (await scene.patch(kind, 'data', { metadata: { finalizers: ['example.com/slow'] } })).metadata;
    await scene.delete(kind, 'data');
    await scene.annotate('web', 'redeploy', 'again');
    await scene.reason('web', 'Progressing', /data: its deletion waits for the finalizer/);
    await scene.patch(kind, 'data', { metadata: { finalizers: null } });
    await scene.ready('web', 2);
    expect((await scene.get(kind, 'data')).metadata.uid).to.not.equal(uid);
  });

  scenario('says at once that it is uninstalling, and lets a running hook end first', async (scene) => {
    await scene.chart('web', { config: configMap('web'), seed: job('seed', { metadata: hook('post-install') }) });
    scene.pods('seed', 'never-ready');
    await scene.release('web');
    await scene.reason('web', 'Progressing', /hook seed/);
    await scene.delete('HelmRelease', 'web');
    await scene.exists('HelmRelease', 'web', ({ status }) => status.phase === 'UNINSTALLING');
    expect(await scene.history('web')).to.eql({ 1: 'pending-install' });
    scene.pods('seed', undefined);
    await scene.gone('HelmRelease', 'web');
    expect((await scene.get('Job', 'seed')).status.succeeded).to.equal(1);
    expect(await scene.get('ConfigMap', 'web')).to.equal(undefined);
  });

  scenario('runs no hook with hooks: false, and no test unless asked', async (scene) => {
    await scene.chart('web', {
      every: job('every', {
        metadata: hook('pre-install,post-install,pre-upgrade,post-upgrade,pre-delete,post-delete'),
      }),
      check: job('check', { metadata: hook('test') }),
      config: configMap('web'),
    });
    await scene.release('web', { hooks: false });
    await scene.ready('web', 1);
    await scene.edit('web', { values: { value: 'two' } });
    expect(conditionOf(await scene.ready('web', 2), 'Tested')).to.equal(undefined);
    await scene.remove('web');
    expect(await scene.list('Job')).to.eql([]);
    expect(jobsRun(scene)).to.eql([]);
  });

  scenario('runs the tests after each rollout, and fails on them unless told not to', async (scene) => {
    const check = `
apiVersion: v1
kind: Pod
metadata:
  name: check
  ${hook('test')}
spec:
  restartPolicy: Never
  containers: [{name: main, image: sim/ready, env: [{name: SIM_LOG, value: expected 200 but got 503}]}]`;
    await scene.chart('web', { check, config: configMap('web') });
    await scene.exists('ServiceAccount', 'default');
    await scene.release('web', { test: { enable: true }, retry: SLOW_RETRY });
    expect(conditionOf(await scene.ready('web', 1), 'Tested').status).to.equal('True');

    scene.pods('check', 'crash:1');
    await scene.edit('web', { values: { value: 'two' } });
    await scene.reason('web', 'TestFailed', /The test check failed.*expected 200 but got 503/);
    await scene.condition('web', 'Tested', 'False');
    expect(await scene.history('web')).to.eql({ 1: 'deployed', 2: 'failed' });

    await scene.edit('web', { values: { value: 'three' }, test: { ignoreFailures: true } });
    expect(conditionOf(await scene.ready('web', 3), 'Tested').status).to.equal('False');
    expect(scene.startedPods('check')).to.have.length(3);
  });

  scenario('cuts a long generateName to 58 characters, as the API server does', async (scene) => {
    const long = `${'m'.repeat(62)}-`;
    const template = job(long, { metadata: hook('pre-install') }).replace('name:', 'generateName:');
    await scene.chart('web', { template });
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.until('web', ({ status }) => status.failures || status.phase === 'DEPLOYED');
    expect((await scene.list('Job')).map(({ metadata }) => metadata.name).join()).to.match(/^m{58}\w{5}$/);
  });

  scenario(
    'awaits the Jobs in a List hook, retries the one that failed, and runs them anew next time',
    async (scene) => {
      const container = 'envFrom: [{configMapRef: {name: support}}]';
      const items = [job('first', { container }), job('second'), configMap('support')]
        .map((item) => `  - ${item.trim().replaceAll('\n', '\n    ')}`)
        .join('\n');
      const list = `apiVersion: v1\nkind: List\nmetadata:\n  ${hook('pre-install,pre-upgrade')}\nitems:\n${items}`;
      await scene.chart('web', { list, config: configMap('web') });
      scene.pods('second', 'crash:1');
      await scene.release('web', { retry: SLOW_RETRY });
      const failed = await scene.until('web', ({ status }) => status.failures || status.phase === 'DEPLOYED');
      expect(conditionOf(failed, 'Ready')).to.include({ reason: 'HookFailed' });
      expect(conditionOf(failed, 'Ready').message).to.include('hook second failed');
      expect(await scene.get('ConfigMap', 'web')).to.equal(undefined);

      scene.pods('second', undefined);
      await scene.reconcile('web');
      await scene.ready('web', 1);
      expect(jobsRun(scene).sort()).to.eql(['first', 'second', 'second']);
      await scene.edit('web', { values: { value: 'two' } });
      await scene.ready('web', 2);
      expect(jobsRun(scene).sort()).to.eql(['first', 'first', 'second', 'second', 'second']);
    },
  );
});
