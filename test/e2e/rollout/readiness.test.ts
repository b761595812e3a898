import { expect } from 'chai';
import { statefulSet } from '../../support/fixtures/stateful-set.js';
import { claim, configMap, deployment, widget, widgetCrd } from '../../support/fixtures/templates.js';
import { scenario as alone, conditionOf, SLOW_RETRY } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';

const blockersOf = (release) => (release.status.problems ?? []).map(({ kind, name }) => `${kind}/${name}`);
const blockedBy = (scene, ...blockers) =>
  scene.until('web', (release) => blockersOf(release).sort().join() === blockers.join());
const exempt = (kind, name) => ({ target: { kind, name }, ready: 'true' });

describe('waiting for readiness', () => {
  const scenario = sideBySide();

  scenario('waits for the new pod, although the strategy tolerates its absence', async (scene) => {
    const spec = 'replicas: 1\n  strategy: {rollingUpdate: {maxUnavailable: 1}}';
    await scene.chart('web', { app: deployment('web', { spec }) });
    await scene.release('web');
    await scene.ready('web', 1);
    await scene.edit('web', { values: { image: 'sim/never-ready' } });
    await scene.reason('web', 'Progressing', /0 of 1 pods are ready/);
    expect(conditionOf(await scene.get('Deployment', 'web'), 'Available').status).to.equal('True');
    expect(await scene.history('web')).to.eql({ 1: 'deployed', 2: 'pending-upgrade' });
    scene.pods('web', 'ready');
    await scene.ready('web', 2);
  });

  scenario("waits for a StatefulSet's pods, but not for replacements that never come", async (scene) => {
    await scene.chart('web', {
      manual: statefulSet('manual', { spec: 'updateStrategy: {type: OnDelete}' }),
      staged: statefulSet('staged', { spec: 'replicas: 3\n  updateStrategy: {rollingUpdate: {partition: 3}}' }),
    });
    scene.pods('manual', 'never-ready');
    await scene.release('web');
    await scene.exists('StatefulSet', 'staged', (live) => live.status.readyReplicas === 3);
    await blockedBy(scene, 'StatefulSet/manual');
    scene.pods('manual', undefined);
    await scene.ready('web', 1);
    await scene.annotate('web', 'redeploy', 'unchanged');
    await scene.ready('web', 2);
    await scene.edit('web', { values: { image: 'sim/ready:2' } });
    await scene.ready('web', 3);
    expect(scene.startedPods()).to.have.length(4);
  });

  scenario('does not wait for a claim that binds on first use, but names one that should bind now', async (scene) => {
    const storageClass = (name, mode) =>
      `apiVersion: storage.k8s.io/v1\nkind: StorageClass\nmetadata: {name: ${scene.namespace}-${name}}\nprovisioner: example.com/none\nvolumeBindingMode: ${mode}`;
    await scene.create(storageClass('lazy', 'WaitForFirstConsumer'), storageClass('eager', 'Immediate'));
    await scene.chart('web', {
      claim: claim('{{ .Values.class }}', { spec: `storageClassName: ${scene.namespace}-{{ .Values.class }}` }),
      backup: `
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: 0 0 29 2 *
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: sim/ready}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: "{{ .Values.class }}"}}]`,
    });
    await scene.release('web', { values: { class: 'lazy' }, approval: 'Never' });
    await scene.ready('web', 1);
    expect((await scene.get('PersistentVolumeClaim', 'lazy')).status.phase).to.equal('Pending');
    await scene.edit('web', { values: { class: 'eager' } });
    await scene.reason('web', 'Progressing', /PersistentVolumeClaim \S+\/eager: no volume is bound/);
  });

  scenario('names a load balancer with no address, which can be exempted while it is awaited', async (scene) => {
    const service = (name, spec) => `apiVersion: v1\nkind: Service\nmetadata: {name: ${name}}\nspec: {${spec}}`;
    const unserved =
      'type: LoadBalancer, loadBalancerClass: example.com/none, allocateLoadBalancerNodePorts: false, ports: [{port: 80}]';
    await scene.chart('web', {
      bare: service('bare', unserved),
      external: service('external', `${unserved}, externalIPs: [192.0.2.1]`),
      alias: service('alias', 'type: ExternalName, externalName: db.invalid'),
    });
    await scene.release('web');
    await scene.reason('web', 'Progressing', /Service \S+\/bare: its load balancer has no address.*healthChecks$/);
    await scene.edit('web', { healthChecks: [exempt('Service', 'bare')] });
    await scene.ready('web', 1);
  });

  scenario(
    'is not hung by odd status on a custom resource, and waits for one that says it is not ready',
    async (scene) => {
      const statuses = {
        unready: { conditions: [{ type: 'Ready', status: 'False', message: 'standing by' }] },
        textual: { observedGeneration: 'abc123' },
        shapeless: { conditions: { Ready: false }, observedGeneration: [] },
        junk: { conditions: [null, 'Ready', { type: 7 }] },
      };
      const names = ['silent', ...Object.keys(statuses)];
      await scene.chart('web', {
        crd: widgetCrd(scene.group),
        gate: deployment('gate'),
        ...Object.fromEntries(names.map((name) => [name, widget(scene.group, name)])),
      });
      scene.pods('gate', 'never-ready');
      await scene.release('web');
      await blockedBy(scene, 'Deployment/gate');
      for (const [name, status] of Object.entries(statuses))
        await scene.patch(`${scene.group}/v1/Widget`, name, { status }, { subresource: 'status' });
      await blockedBy(scene, 'Deployment/gate', 'Widget/unready');
      scene.pods('gate', undefined);
      await scene.reason('web', 'Progressing', /Widget \S+\/unready: standing by$/);
      await scene.edit('web', { healthChecks: [exempt('Widget', 'unready')] });
      await scene.ready('web', 1);
    },
  );

  scenario("waits until a custom resource's conditions describe its generation", async (scene) => {
    const report = (...conditions) =>
      scene.patch(`${scene.group}/v1/Widget`, 'web', { status: { conditions } }, { subresource: 'status' });
    await scene.chart('web', {
      crd: widgetCrd(scene.group),
      widget: widget(scene.group, 'web', '{size: {{ .Values.size }}}'),
    });
    await scene.release('web', { values: { size: 1 }, retry: SLOW_RETRY });
    await scene.ready('web', 1);
    for (const [generation, type] of [
      [2, 'Ready'],
      [3, 'Stalled'],
      [4, 'Programmed'],
    ]) {
      await report({ type, status: 'True', observedGeneration: generation - 1 });
      await scene.edit('web', { values: { size: generation } });
      await scene.reason('web', 'Progressing', /Widget \S+: its controller has not seen the change/);
      expect((await scene.history('web'))[generation]).to.equal('pending-upgrade');
      await report(
        { type: 'Ready', status: 'True', observedGeneration: generation },
        { type: 'Reconciling', status: 'False', observedGeneration: 1 },
      );
      await scene.ready('web', generation);
    }
  });

  scenario('fails on a progress deadline, but not on one that passed before the rollout began', async (scene) => {
    await scene.chart('web', { app: deployment('web', { spec: 'progressDeadlineSeconds: 5' }) });
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.ready('web', 1);
    await scene.edit('web', { values: { image: 'sim/bad-pull' } });
    await scene.reason('web', 'NotReady', /cannot pull the image/);
    await scene.edit('web', { values: { image: 'sim/ready' } });
    await scene.ready('web', 3);
    const { labels } = (await scene.get('Secret', 'sh.helm.release.v1.web.v3')).metadata;
    expect(labels['windvane.dev/attempt']).to.equal('1');
  });

  scenario('judges an object by healthChecks: not yet, failed, then ready', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    const check = {
      target: { kind: 'ConfigMap' },
      ready: 'self.data.state == "up"',
      failed: 'self.data.state == "broken"',
    };
    await scene.release('web', { healthChecks: [check], retry: SLOW_RETRY });
    await scene.reason('web', 'Progressing', /ConfigMap \S+: self.data.state == "up" cannot be evaluated/);
    await scene.patch('ConfigMap', 'web', { data: { state: 'broken' } });
    await scene.reason('web', 'NotReady', /"broken" is true/);
    await scene.patch('ConfigMap', 'web', { data: { state: 'up' } });
    await scene.ready('web', 1);
  });

  scenario('shows a crash loop without failing on it, and deploys when the pod recovers', async (scene) => {
    await scene.chart('web', { app: deployment('web') });
    scene.pods('web', 'crash:1');
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.reason('web', 'Progressing', /keeps exiting with code 1/);
    scene.pods('web', 'crash:2');
    await scene.reason('web', 'Progressing', /keeps exiting with code 2/);
    scene.pods('web', undefined);
    await scene.ready('web', 1);
    expect((await scene.list('Pod'))[0].status.containerStatuses[0].restartCount).to.be.at.least(2);
    expect((await scene.events('web')).map((event) => event.reason)).to.not.include('NotReady');
  });

  scenario('deploys at once with wait: false, and still tells of health', async (scene) => {
    await scene.chart('web', { app: deployment('web', { image: 'sim/bad-pull' }) });
    await scene.release('web', { wait: false });
    await scene.ready('web', 1);
    const release = await scene.condition('web', 'Healthy', 'False', /cannot pull the image/);
    expect(release.status.phase).to.equal('DEPLOYED');
  });

  scenario('restarts the workloads on an upgrade only with recreatePods', async (scene) => {
    await scene.chart('web', { app: deployment('app'), db: statefulSet('db'), config: configMap('web') });
    await scene.release('web');
    await scene.ready('web', 1);
    for (const [revision, recreatePods, podsEach] of [
      [2, false, 1],
      [3, true, 2],
      [4, true, 3],
    ]) {
      await scene.edit('web', { recreatePods, values: { value: `v${revision}` } });
      await scene.ready('web', revision);
      expect([scene.startedPods('app').length, scene.startedPods('db').length]).to.eql([podsEach, podsEach]);
    }
  });
});

describe('waiting for readiness while the controllers are stopped', () => {
  alone('does not trust the status of the generation before', async (scene) => {
    await scene.chart('web', { app: deployment('web') });
    await scene.release('web');
    await scene.ready('web', 1);
    await scene.sandbox.pauseControllers();
    try {
      await scene.edit('web', { values: { image: 'sim/ready:2' } });
      await scene.reason('web', 'Progressing', /its controller has not seen the change/);
      expect(await scene.history('web')).to.eql({ 1: 'deployed', 2: 'pending-upgrade' });
    } finally {
      await scene.sandbox.resumeControllers();
    }
    await scene.ready('web', 2);
  });
});
