import { fileURLToPath } from 'node:url';
import { expect } from 'chai';
import { HELM_RELEASES } from '../../../src/api/release.js';
import { Watch } from '../../../src/kube/watch.js';
import { ACTIONS, DISCOVERY, HEALTH, runLua } from '../../support/argocd.js';
import { configMap, deployment, hook, job } from '../../support/fixtures/templates.js';
import { syncAsFlux } from '../../support/flux-sync.js';
import { kstatus } from '../../support/kstatus.js';
import { conditionOf, messageOf, QUICK_RETRY, Scene, SLOW_RETRY, scenario } from '../../support/scene.js';
import { startRepository } from '../../support/servers/repository.js';
import { eventually } from '../../support/wait.js';

describe('HelmReleases under GitOps', () => {
  describe('every version of a resource that the API server stored', () => {
    let scene: Scene;
    /** Each with the verdicts of kstatus and of the health script. */
    let steps = [];
    const of = (name) => steps.filter(({ object }) => object.metadata.name === name);
    /** The verdicts on one release, without repeats. */
    const course = (name, judge) =>
      of(name)
        .map(judge)
        .filter((verdict, index, all) => verdict !== all[index - 1]);
    const flux = (name) => course(name, (step) => step.flux);
    const argo = (name) => course(name, (step) => step.argo.status);

    const stories = {
      async upgraded(name) {
        await scene.chart(name, { app: deployment(name), config: configMap(name) });
        scene.pods(name, 'never-ready');
        await scene.release(name);
        await scene.reason(name, 'Progressing', /0 of 1/);
        scene.pods(name, undefined);
        await scene.ready(name, 1);
        await scene.edit(name, { values: { value: 'two' } });
        await scene.ready(name, 2);
        await scene.remove(name);
      },
      async retried(name) {
        await scene.chart(name, { migrate: job(name, { metadata: hook('pre-install') }) });
        scene.pods(name, 'crash:1');
        await scene.release(name, { retry: QUICK_RETRY });
        await scene.until(name, (release) => release.status.failures >= 2);
        scene.pods(name, undefined);
        await scene.ready(name, 1);
      },
      async reverted(name) {
        const check = job(name, { image: 'sim/crash:1', metadata: hook('post-upgrade') });
        await scene.chart(name, { config: configMap(name), check });
        await scene.release(name);
        await scene.ready(name, 1);
        const values = { value: 'two' };
        await scene.edit(name, { values, onFailure: 'Rollback', retry: { ...SLOW_RETRY, limit: 0 } });
        await scene.reason(name, 'RetryLimitReached');
        await scene.until(name, ({ status }) => status.lastDeployedRevision === 3);
      },
      async waiting(name) {
        await scene.chart(name, { config: configMap(name) });
        await scene.release(name, { valuesFrom: [{ kind: 'ConfigMap', name: 'late' }] });
        await scene.reason(name, 'ValuesNotFound');
        await scene.create(configMap('late', 'values.yaml: "value: late"'));
        await scene.ready(name, 1);
      },
      async held(name) {
        await scene.chart(name, { config: configMap(name) });
        await scene.release(name, { approval: 'Always' });
        await scene.annotate(name, 'approve', (await scene.reason(name, 'AwaitingApproval')).status.plan.id);
        await scene.ready(name, 1);
      },
      async sickened(name) {
        await scene.chart(name, { app: deployment(name) });
        await scene.release(name);
        await scene.ready(name, 1);
        scene.pods(name, 'crash:1');
        await scene.condition(name, 'Healthy', 'False', /code 1/);
      },
      async scaled(name) {
        await scene.chart(name, { app: deployment(name) });
        await scene.release(name, { values: { image: 'sim/slow:2' } });
        await scene.ready(name, 1);
        for (const command of [
          ['scale', '--replicas=2'],
          ['rollout', 'restart'],
        ]) {
          await scene.kubectl(...command, `deployment/${name}`);
          await scene.condition(name, 'Healthy', 'False');
          await scene.condition(name, 'Healthy', 'True');
        }
      },
      async stuck(name) {
        await scene.chart(name, { app: deployment(name) });
        await scene.release(name, { timeout: '6s' });
        await scene.ready(name, 1);
        await scene.patch('Deployment', name, { spec: { template: { spec: { nodeSelector: { no: 'node' } } } } });
        await scene.event(name, 'Unhealthy');
      },
      async unready(name) {
        await scene.chart(name, { app: deployment(name) });
        await scene.release(name);
        await scene.ready(name, 1);
        // A pod's times are in whole seconds.
        const readyAt = Date.now();
        await eventually(() => Date.now() > readyAt + 1000);
        scene.pods(name, 'never-ready');
        await scene.event(name, 'Unhealthy');
      },
    };

    before(async () => {
      scene = await Scene.open();
      const seen = [];
      const watch = new Watch(scene.server.client, {
        resource: HELM_RELEASES,
        namespace: scene.namespace,
        keep: (object) => object,
        onChange: (_key, object) => object && seen.push(object),
      });
      scene.onClose(() => watch.stop());
      await watch.started;
      await scene.start();
      await Promise.all(Object.entries(stories).map(([name, story]) => story(name)));
      await scene.stop();
      const last = await scene.list('HelmRelease');
      await eventually(() =>
        last.every(({ metadata }) => seen.some((each) => each.metadata.resourceVersion === metadata.resourceVersion)),
      );
      const health = await runLua(HEALTH, seen);
      steps = seen.map((object, index) => ({ object, flux: kstatus(object), argo: health[index] }));
    });

    after(() => scene.close());

    it('is Current to kstatus only once the revision that its spec asks for is deployed', () => {
      expect(flux('upgraded')).to.eql(['InProgress', 'Current', 'InProgress', 'Current', 'Terminating']);
      for (const { object } of steps.filter((step) => step.flux === 'Current'))
        expect(object.status.release).to.include({ status: 'deployed', revision: object.metadata.generation });
    });

    it('is InProgress to kstatus through waits and retries, and Failed when only a person can help', () => {
      for (const name of ['retried', 'waiting', 'held', 'sickened'])
        expect(flux(name), name).to.eql(['InProgress', 'Current']);
      expect(flux('reverted')).to.eql(['InProgress', 'Current', 'InProgress', 'Failed']);
    });

    it('has the right health in Argo CD', () => {
      expect(Object.fromEntries(Object.keys(stories).map((name) => [name, argo(name).join(' ')]))).to.deep.include({
        upgraded: 'Progressing Healthy Progressing Healthy Progressing',
        retried: 'Progressing Degraded Healthy',
        reverted: 'Progressing Healthy Progressing Degraded',
        waiting: 'Progressing Healthy',
      });
      expect(argo('sickened').join(' ')).to.match(/^Progressing Healthy (Progressing )?Degraded$/);
      expect(argo('scaled').join(' ')).to.equal('Progressing Healthy Progressing Healthy Progressing Healthy');
      for (const name of ['stuck', 'unready'])
        expect(argo(name).join(' '), name).to.equal('Progressing Healthy Progressing Degraded');
      expect(argo('held').join(' ')).to.match(/^Progressing Suspended (Progressing )?Healthy$/);
    });

    it('has no warning about pods that only start', async () => {
      expect((await scene.events('scaled')).map(({ reason }) => reason)).to.not.include.members(['Unhealthy']);
    });

    it('shows the cause in Argo CD', () => {
      const failed = of('retried').find((step) => step.argo.status === 'Degraded');
      expect(failed.argo.message).to.equal(messageOf(failed.object)).and.include('exited with code 1');
      const sick = of('sickened').at(-1);
      expect(sick.argo.message).to.equal(conditionOf(sick.object, 'Healthy').message);
    });
  });

  scenario("obeys each of Argo CD's actions, and offers only those that apply", async (scene) => {
    const run = async (script, params?) => (await runLua(script, [await scene.get('HelmRelease', 'web')], params))[0];
    const offered = async () =>
      Object.entries(await run(DISCOVERY)).flatMap(([name, { disabled }]) => (disabled ? [] : name));
    const act = async (name, params?) => {
      const { metadata, spec } = await run(ACTIONS[name], params);
      return scene.patch('HelmRelease', 'web', { metadata: { annotations: metadata.annotations }, spec });
    };
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { approval: 'Always' });
    const seen = (await scene.reason('web', 'AwaitingApproval')).status.plan;
    await scene.edit('web', { values: { value: 'unseen' } });
    const { plan } = (await scene.until('web', ({ status }) => status.plan && status.plan.id !== seen.id)).status;
    expect(await run(DISCOVERY)).to.have.all.keys(Object.keys(ACTIONS));
    expect(await offered()).to.have.members(['reconcile', 'redeploy', 'approve', 'suspend']);
    expect((await run(DISCOVERY)).approve.params).to.eql([{ name: 'plan' }]);
    for (const params of [undefined, {}, { plan: seen.id }])
      expect(String(await act('approve', params).catch((error) => error.stderr))).to.include('id of the plan');
    await act('approve', { plan: plan.id });
    await scene.ready('web', 1);
    expect(String(await act('approve').catch((error) => error.stderr))).to.include('No plan waits for approval');
    expect(await offered()).to.have.members(['reconcile', 'redeploy', 'suspend']);

    await scene.edit('web', { approval: 'Never' });
    for (const revision of [2, 3]) {
      await act('redeploy');
      await scene.ready('web', revision);
    }
    const token = (await act('reconcile')).metadata.annotations['windvane.dev/reconcile'];
    await scene.until('web', ({ status }) => status.lastHandled.reconcile === token);

    await act('suspend');
    await scene.reason('web', 'Deployed', /^Suspended/);
    expect((await run(HEALTH)).status).to.equal('Suspended');
    expect(await offered()).to.eql(['resume']);
    await act('resume');
    await scene.ready('web', 3);
    expect((await run(HEALTH)).status).to.equal('Healthy');
  });

  scenario(
    "keeps a hold that kubectl asked for through Flux's syncs, until the annotation is removed",
    async (scene) => {
      const ROLLBACK = 'windvane.dev/rollback-to';
      const sync = (value, annotations?) =>
        syncAsFlux(scene, 'web', { chart: { path: 'web' }, values: { value } }, annotations);
      const holds = async (revision) => {
        await scene.kubectl('annotate', 'wvr/web', `${ROLLBACK}=1`);
        await scene.reason('web', 'HeldAtRevision');
        expect((await sync('bad')).metadata.annotations).to.include({ [ROLLBACK]: '1' });
        expect((await scene.reconcile('web')).status.release.revision).to.equal(revision);
        expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'good' });
      };
      await scene.chart('web', { config: configMap('web') });
      await sync('good');
      await scene.ready('web', 1);
      await sync('bad');
      await scene.ready('web', 2);

      await holds(3);
      await scene.kubectl('annotate', 'wvr/web', `${ROLLBACK}-`);
      await scene.ready('web', 4);

      await holds(5);
      await sync('bad', { [ROLLBACK]: '1' });
      await scene.exists('HelmRelease', 'web', ({ metadata }) =>
        metadata.managedFields.every(({ manager }) => manager !== 'windvane-requests'),
      );
      await sync('bad');
      await scene.ready('web', 6);
    },
  );

  scenario('deploys the example releases, and keeps the database when they are pruned', async (scene) => {
    const repository = await startRepository();
    scene.onClose(() => repository.close());
    for (const name of ['web', 'database'])
      await repository.publish(await scene.chart(name, { config: configMap(name) }));
    const built = await scene.kubectl(
      'kustomize',
      fileURLToPath(new URL('../../../examples/gitops/releases', import.meta.url)),
    );
    expect(built.match(/\w+:\/\/\S+/g)).to.eql(['https://charts.example.com']);
    await scene.create(built.replace('https://charts.example.com', repository.url));
    await scene.ready('web', 1);
    await Promise.all([scene.remove('web'), scene.remove('database')]);
    expect([await scene.history('web'), await scene.history('database')]).to.eql([{}, { 1: 'deployed' }]);
  });
});
