import { expect } from 'chai';
import { claim, configMap, deployment, hook, when } from '../../support/fixtures/templates.js';
import { conditionOf, messageOf, QUICK_RETRY, SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';

/** A hook that fails after the objects are applied, while `broken` is set or the scene says so. */
const check = (events = 'post-install,post-upgrade') => `
apiVersion: v1
kind: Pod
metadata:
  name: check
  ${hook(events)}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  containers: [{name: main, image: "sim/{{ if .Values.broken }}crash:3{{ else }}ready{{ end }}"}]
`;

const valueIn = async (scene) => (await scene.get('ConfigMap', 'web')).data.value;

async function deployed(scene, templates = {}, spec = {}) {
  await scene.chart('web', { config: configMap('web'), check: check(), ...templates });
  await scene.release('web', spec);
  await scene.ready('web', 1);
}

async function failTenTimes(scene, first) {
  for (let revision = first; revision < first + 10; revision++) {
    await scene.release('web', { maxHistory: 3, retry: SLOW_RETRY, values: { broken: true, revision } });
    await scene.until(
      'web',
      ({ status }) => status.release?.revision === revision && status.release.status === 'failed',
    );
    expect(Object.keys(await scene.history('web'))).to.have.length.at.most(3);
  }
}

describe('retries', () => {
  const scenario = sideBySide();

  scenario('outlast a quota, with a capped back-off', async (scene) => {
    await scene.create({
      apiVersion: 'v1',
      kind: 'ResourceQuota',
      metadata: { name: 'none' },
      spec: { hard: { configmaps: '0' } },
    });
    await scene.exists('ResourceQuota', 'none', (quota) => quota.status.used);
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { retry: QUICK_RETRY });
    const failing = await scene.until('web', ({ status }) => status.failures >= 6 && status.nextRetryAt);
    expect(messageOf(failing)).to.include('exceeded quota: none');
    expect(conditionOf(failing, 'Stalled')).to.equal(undefined);
    // Without the cap, the sixth pause would be several seconds.
    expect(Date.parse(failing.status.nextRetryAt)).to.be.below(Date.now() + 1000);
    await scene.delete('ResourceQuota', 'none');
    await scene.ready('web', 1);
  });

  scenario('wait for their time across a restart, unless the reconcile annotation asks for one now', async (scene) => {
    await scene.chart('web', { check: check() });
    scene.pods('check', 'crash:3');
    await scene.release('web', { retry: SLOW_RETRY });
    const { status } = await scene.until('web', (release) => release.status.nextRetryAt);
    scene.pods('check', undefined);
    await scene.start();
    await scene.patch('HelmRelease', 'web', { status: { phase: 'WAITING' } }, { subresource: 'status' });
    const again = await scene.until('web', (release) => release.status.phase === 'FAILED');
    expect(again.status).to.include({ failures: 1, nextRetryAt: status.nextRetryAt });
    await scene.annotate('web', 'reconcile', 'now');
    await scene.ready('web', 1);
    // The request also checks the source, which may answer after the retry has ended.
    const answered = await scene.until('web', (release) => release.status.lastHandled);
    expect(answered.status.lastHandled).to.eql({ reconcile: 'now' });
    expect(scene.startedPods()).to.have.length(2);
  });

  scenario('stop at their limit, and start afresh on reconcile or new inputs', async (scene) => {
    await scene.chart('web', { check: check() });
    await scene.release('web', { values: { broken: true }, retry: { ...QUICK_RETRY, limit: 1 } });
    const stalled = await scene.reason('web', 'RetryLimitReached', /after 2 attempts.*code 3/);
    expect(stalled.status).to.include({ phase: 'FAILED', failures: 2 }).and.not.have.property('nextRetryAt');
    expect(conditionOf(stalled, 'Stalled').status).to.equal('True');
    expect(conditionOf(stalled, 'Reconciling')).to.equal(undefined);
    expect(scene.startedPods()).to.have.length(2);

    await scene.start();
    await scene.reconcile('web');
    await scene.reason('web', 'RetryLimitReached');
    expect(scene.startedPods()).to.have.length(4);
    await scene.edit('web', { values: { broken: false } });
    await scene.ready('web', 2);
  });

  scenario('are not waited for once a release that failed on readiness is ready', async (scene) => {
    await scene.chart('web', { app: deployment('web') });
    scene.pods('web', 'never-ready');
    await scene.release('web', { timeout: '1s', retry: { ...SLOW_RETRY, limit: 0 } });
    await scene.reason('web', 'RetryLimitReached');
    await scene.start();
    scene.pods('web', undefined);
    await scene.ready('web', 1);
  });
});

describe('onFailure: Rollback', () => {
  const scenario = sideBySide();

  scenario('rolls back between attempts, and ends rolled back after three retries', async (scene) => {
    await deployed(scene, {
      extra: when('.Values.broken', configMap('extra')),
      data: when('.Values.broken', claim('data')),
    });
    const uid = await scene.uid('ConfigMap', 'web');
    await scene.edit('web', { onFailure: 'Rollback', retry: QUICK_RETRY, values: { value: 'two', broken: true } });
    const { status } = await scene.reason('web', 'RetryLimitReached', /after 4 attempts/);
    expect(status).to.include({ phase: 'FAILED', lastDeployedRevision: 9 });
    expect(messageOf({ status })).to.match(/Revision 9 is running, a rollback to revision 7\..*code 3/);
    const failedThen = (end) => ['failed', end];
    expect(Object.values(await scene.history('web'))).to.eql([
      'superseded',
      ...['superseded', 'superseded', 'superseded', 'deployed'].flatMap(failedThen),
    ]);
    expect(await valueIn(scene)).to.equal('one');
    expect(await scene.uid('ConfigMap', 'web')).to.equal(uid);
    expect(await scene.get('ConfigMap', 'extra')).to.equal(undefined);
    expect((await scene.get('PersistentVolumeClaim', 'data')).metadata).to.not.have.property('deletionTimestamp');

    await scene.edit('web', { values: null });
    await scene.ready('web', 9);
  });

  scenario('says RolledBack with the cause, and deploys the failed render once the cause is gone', async (scene) => {
    await deployed(scene);
    scene.pods('check', 'crash:3');
    await scene.edit('web', { onFailure: 'Rollback', retry: SLOW_RETRY, values: { value: 'two' } });
    const { status } = await scene.reason('web', 'RolledBack', /^Rolled back to revision 1\..*code 3/);
    expect(status).to.include({ phase: 'FAILED', failures: 1 }).and.have.property('nextRetryAt');
    expect(await valueIn(scene)).to.equal('one');
    scene.pods('check', undefined);
    await scene.start();
    await scene.annotate('web', 'reconcile', 'now');
    await scene.ready('web', 4);
    expect(await valueIn(scene)).to.equal('two');
  });

  scenario('retries in place while nothing has been deployed', async (scene) => {
    await scene.chart('web', { config: configMap('web'), check: check() });
    await scene.release('web', { onFailure: 'Rollback', retry: QUICK_RETRY, values: { broken: true } });
    await scene.until('web', ({ status }) => status.failures >= 2);
    expect(await scene.history('web')).to.have.keys('1');
    expect(await valueIn(scene)).to.equal('one');
  });

  scenario('finishes a rollback that failed on readiness the moment it is ready', async (scene) => {
    await deployed(scene, { app: deployment('web') }, { hooks: false });
    scene.pods('web', 'never-ready');
    await scene.exists('Deployment', 'web', ({ status }) => !status.readyReplicas);
    await scene.edit('web', { onFailure: 'Rollback', timeout: '1s', retry: SLOW_RETRY, values: { value: 'two' } });
    await scene.until('web', ({ status }) => status.release.revision === 3 && status.release.status === 'failed');
    scene.pods('web', undefined);
    await scene.reason('web', 'RolledBack');
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'failed', 3: 'deployed' });
  });

  scenario('keeps trying a rollback that fails itself', async (scene) => {
    await deployed(scene, { check: check('post-upgrade,post-rollback') });
    scene.pods('check', 'crash:3');
    await scene.edit('web', { onFailure: 'Rollback', retry: { ...QUICK_RETRY, limit: 0 }, values: { value: 'two' } });
    await scene.reason('web', 'HookFailed', /rollback failed too/);
    scene.pods('check', undefined);
    await scene.reason('web', 'RetryLimitReached');
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'failed', 3: 'deployed' });
    expect(await valueIn(scene)).to.equal('one');
  });
});

describe('history', () => {
  const scenario = sideBySide();

  scenario('keeps the last good revision through ten failures', async (scene) => {
    await deployed(scene);
    await failTenTimes(scene, 2);
    expect(await scene.history('web')).to.eql({ 1: 'deployed', 10: 'failed', 11: 'failed' });
    await scene.release('web', { maxHistory: 3, values: { value: 'two' } });
    await scene.ready('web', 12);
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 11: 'failed', 12: 'deployed' });
  });

  scenario('of nothing but failures stays bounded, forgets no object and takes the fix', async (scene) => {
    await scene.chart('web', { config: configMap('made-by-{{ .Release.Revision }}'), check: check() });
    await failTenTimes(scene, 1);
    await scene.release('web', { maxHistory: 3 });
    await scene.ready('web', 11);
    expect(await scene.history('web')).to.eql({ 9: 'failed', 10: 'failed', 11: 'deployed' });
    const left = await scene.list('ConfigMap', 'app.kubernetes.io/managed-by=Helm');
    expect(left.map(({ metadata }) => metadata.name)).to.eql(['made-by-11']);
  });

  scenario(
    'gets one revision for each redeploy token, and meets a lowered maxHistory at the next one',
    async (scene) => {
      await deployed(scene);
      for (const [token, revision] of [
        ['a', 2],
        ['b', 3],
      ]) {
        await scene.annotate('web', 'redeploy', token);
        expect((await scene.ready('web', revision)).status.lastHandled.redeploy).to.equal(token);
      }
      await scene.annotate('web', 'redeploy', null);
      await scene.start();
      await scene.reconcile('web');
      expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'superseded', 3: 'deployed' });
      await scene.edit('web', { maxHistory: 1 });
      await scene.ready('web', 3);
      expect(await scene.history('web')).to.have.keys('1', '2', '3');
      await scene.annotate('web', 'redeploy', 'c');
      await scene.ready('web', 4);
      expect(await scene.history('web')).to.eql({ 4: 'deployed' });
    },
  );
});

async function upgraded(scene) {
  await deployed(scene);
  await scene.edit('web', { values: { value: 'two' } });
  await scene.ready('web', 2);
}

describe('rollback-to', () => {
  const scenario = sideBySide();

  scenario('needs no source, and holds until the annotation goes', async (scene) => {
    await upgraded(scene);
    await scene.start({ chartRoot: undefined });
    await scene.annotate('web', 'rollback-to', '1');
    const { status } = await scene.reason('web', 'HeldAtRevision');
    expect(status).to.deep.include({ phase: 'WAITING', lastDeployedRevision: 3, lastHandled: { rollbackTo: '1' } });
    await scene.start();
    await scene.reconcile('web');
    expect(await valueIn(scene)).to.equal('one');
    expect(JSON.parse(await scene.helm4('history', 'web', '-o', 'json')).at(-1)).to.include({
      revision: 3,
      description: 'Rollback to 1',
    });
    await scene.annotate('web', 'rollback-to', null);
    await scene.ready('web', 4);
    expect(await valueIn(scene)).to.equal('two');
  });

  scenario('works while suspended, outlasts resuming, and ends with a change of the spec', async (scene) => {
    await upgraded(scene);
    await scene.edit('web', { suspend: true });
    await scene.annotate('web', 'rollback-to', '1');
    await scene.reason('web', 'HeldAtRevision');
    await scene.edit('web', { suspend: false });
    await scene.reason('web', 'HeldAtRevision');
    await scene.edit('web', { values: { value: 'three' } });
    await scene.ready('web', 4);
    expect(await valueIn(scene)).to.equal('three');
  });

  scenario('is not carried out again when status is lost', async (scene) => {
    const loseStatus = async () => {
      await scene.stop();
      await scene.patch('HelmRelease', 'web', { status: null }, { subresource: 'status' });
      await scene.start();
    };
    await upgraded(scene);
    await scene.annotate('web', 'rollback-to', '1');
    await scene.reason('web', 'HeldAtRevision');
    await loseStatus();
    expect((await scene.reason('web', 'HeldAtRevision')).status.release.revision).to.equal(3);
    await scene.edit('web', { values: { value: 'three' } });
    await scene.ready('web', 4);
    await loseStatus();
    await scene.ready('web', 4);
  });

  scenario('cuts short an upgrade that waits', async (scene) => {
    await deployed(scene, { app: deployment('web') });
    await scene.edit('web', { timeout: '30m', values: { image: 'sim/bad-pull' } });
    await scene.reason('web', 'Progressing', /cannot pull/);
    await scene.annotate('web', 'rollback-to', '1');
    await scene.reason('web', 'HeldAtRevision');
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'failed', 3: 'deployed' });
  });

  scenario('holds although maxHistory drops the revision that it names', async (scene) => {
    await upgraded(scene);
    await scene.edit('web', { maxHistory: 2 });
    await scene.annotate('web', 'rollback-to', '1');
    await scene.reason('web', 'HeldAtRevision');
    expect(await scene.history('web')).to.eql({ 2: 'superseded', 3: 'deployed' });
  });

  scenario('lists the stored revisions when it names none', async (scene) => {
    await upgraded(scene);
    await scene.annotate('web', 'rollback-to', 'previous');
    await scene.reason('web', 'InvalidSpec', /those are: 1, 2$/);
    await scene.annotate('web', 'rollback-to', null);
    await scene.ready('web', 2);
  });
});
