import { expect } from 'chai';
import { claim, configMap, deployment, hook, job, when } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

const valueIn = async (scene) => (await scene.get('ConfigMap', 'web')).data.value;

async function approve(scene) {
  const { id } = (await scene.until('web', ({ status }) => status.plan)).status.plan;
  await scene.annotate('web', 'approve', id);
  return id;
}

describe('a rollout that is under way', () => {
  const scenario = sideBySide();

  scenario('finishes when a newer chart appears whose plan is held', async (scene) => {
    const publish = (major) =>
      scene.chart(
        'web',
        {
          app: deployment('web', { image: `sim/ready:${major}` }),
          config: configMap('web', `value: v${major}`),
          finish: job('finish', { metadata: hook('post-upgrade') }),
        },
        { version: `${major}.0.0` },
      );
    await publish(1);
    await scene.release('web');
    await scene.ready('web', 1);
    await publish(2);
    await scene.edit('web', { approval: 'Always' });
    await scene.reconcile('web');
    scene.pods('web', 'never-ready');
    const approved = await approve(scene);
    await scene.reason('web', 'Progressing', /Deployment/);

    await publish(3);
    await scene.reconcile('web');
    const { status } = await scene.until('web', ({ status }) => status.plan && status.plan.id !== approved);
    expect(await scene.history('web')).to.eql({ 1: 'deployed', 2: 'pending-upgrade' });
    scene.pods('web', undefined);
    await scene.condition('web', 'UpdatePending', 'True', /3\.0\.0/);
    expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'deployed' });
    expect([await valueIn(scene), scene.startedPods('finish').length]).to.eql(['v2', 1]);

    const { plan } = (await scene.get('HelmRelease', 'web')).status;
    expect(plan.summary).to.equal(status.plan.summary);
    await scene.annotate('web', 'approve', plan.id);
    await scene.ready('web', 3);
    expect(await valueIn(scene)).to.equal('v3');
  });

  scenario(
    'keeps its ledger when it moves to another shard, before its record is written and after',
    async (scene) => {
      const assign = (shard) => scene.patch('HelmRelease', 'web', { metadata: { labels: { shard } } });
      const proxy = await proxyFor(scene);
      await scene.start({ connection: proxy.connection, selector: 'shard=a' });
      await spawnOperator(scene, [...sceneFlags(scene), '--selector=shard=b']).then(({ logged }) => logged('started'));
      await scene.chart('web', {
        config: configMap('web'),
        data: when('not .Values.value', claim('data')),
        migrate: job('migrate', { metadata: hook('pre-upgrade') }),
      });
      await scene.release('web');
      await assign('a');
      await scene.ready('web', 1);

      scene.pods('migrate', 'never-ready');
      proxy.intercept = async ({ path, body }) => {
        if (!path.endsWith('/status') || !body.includes('"mayDelete"')) return;
        proxy.intercept = () => undefined;
        await assign('b');
      };
      await scene.edit('web', { values: { value: 'two' } });
      await approve(scene);
      await eventually(() => scene.startedPods('migrate').length > 0, 'the hook');
      expect((await scene.get('HelmRelease', 'web')).metadata.labels).to.eql({ shard: 'b' });
      await assign('a');
      scene.pods('migrate', undefined);
      await scene.ready('web');
      await scene.gone('PersistentVolumeClaim', 'data');
      expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'deployed' });
      expect([await valueIn(scene), scene.startedPods('migrate').length]).to.eql(['two', 1]);
      await scene.annotate('web', 'rollback-to', '1');
      await scene.reason('web', 'HeldAtRevision');
      expect(await valueIn(scene)).to.equal('one');
    },
    false,
  );

  scenario(
    'is no success in the metrics when it stops for a dependency',
    async (scene) => {
      const proxy = await proxyFor(scene);
      await scene.start({ connection: proxy.connection });
      await scene.create(configMap('needed', 'a: b'));
      await scene.chart('web', { config: configMap('web') });
      proxy.intercept = async ({ isFromHelm }) => void (isFromHelm && (await scene.delete('ConfigMap', 'needed')));
      await scene.release('web', { dependsOn: [{ kind: 'ConfigMap', name: 'needed' }] });
      await scene.reason('web', 'DependencyNotReady');
      const counts = () =>
        Promise.all(
          ['success', 'failure', 'interrupted'].map((result) =>
            scene.metric('action_duration_seconds_count', { result }),
          ),
        );
      expect([await counts(), await scene.history('web')]).to.eql([[0, 0, 1], {}]);

      proxy.intercept = () => undefined;
      await scene.create(configMap('needed', 'a: b'));
      await scene.ready('web', 1);
      expect([await counts(), await valueIn(scene)]).to.eql([[1, 0, 1], 'one']);
    },
    false,
  );
});
