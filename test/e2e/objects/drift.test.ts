import { json } from 'node:stream/consumers';
import { expect } from 'chai';
import { JSON_PATCH } from '../../../src/kube/client.js';
import { configMap, deployment, hook, job, widget, widgetCrd } from '../../support/fixtures/templates.js';
import { conditionOf, scenario } from '../../support/scene.js';
import { startWebhook } from '../../support/servers/admission.js';
import { createAuthority } from '../../support/servers/certificates.js';
import { startServer } from '../../support/servers/repository.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

const CORRECT = { drift: { mode: 'Correct' } };
const setImage = (scene, image, manager) =>
  scene.patch('Deployment', 'web', [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: image }], {
    contentType: JSON_PATCH,
    manager,
  });

async function writes(scene) {
  const counts = await Promise.all(
    ['POST', 'PUT', 'PATCH', 'DELETE'].map((verb) => scene.metric('api_requests_total', { verb })),
  );
  return counts.reduce((sum, count) => sum + count);
}

/** Waits until the operator has checked the source, and gone through the release, this many more times. */
async function checks(scene, count) {
  const wanted = (await scene.metric('source_check_duration_seconds_count')) + count;
  await eventually(async () => (await scene.metric('source_check_duration_seconds_count')) >= wanted);
}

describe('drift', () => {
  const scenario = sideBySide();

  scenario('is corrected unasked once the server stops refusing the correction', async (scene) => {
    const webhook = await startWebhook(scene);
    await scene.chart('web', { config: configMap('guarded') });
    await scene.release('web', { ...CORRECT, interval: '1h' });
    await scene.ready('web', 1);
    webhook.refusal = 'changes are frozen';
    await scene.create(webhook.configuration());
    await webhook.refusing();
    await scene.delete('ConfigMap', 'guarded');
    await scene.condition('web', 'Drifted', 'True', /it was deleted; it cannot be put back: .*changes are frozen/);
    webhook.refusal = undefined;
    await scene.exists('ConfigMap', 'guarded');
    await scene.condition('web', 'Drifted', 'False');
  });

  scenario('is reported with its field and manager, and corrected with no revision and no hook', async (scene) => {
    await scene.chart('web', {
      app: deployment('web'),
      config: configMap('web', 'a: {{ randAlphaNum 12 }}\n  b: kept'),
      migrate: job('migrate', { metadata: hook('pre-install,pre-upgrade') }),
    });
    await scene.release('web');
    await scene.ready('web', 1);
    const { data } = await scene.get('ConfigMap', 'web');
    await scene.patch('ConfigMap', 'web', { data: { a: 'edited', b: null } }, { manager: 'kubectl-edit' });
    const drifted = await scene.condition(
      'web',
      'Drifted',
      'True',
      /ConfigMap .*\/web: data\.a was changed by kubectl-edit, data\.b was removed/,
    );
    expect(conditionOf(drifted, 'Ready').status).to.equal('True');
    await scene.event('web', 'Drifted');
    await scene.patch('ConfigMap', 'web', { data }, { manager: 'kubectl-edit' });
    await scene.condition('web', 'Drifted', 'False');
    await scene.patch('ConfigMap', 'web', { data: { a: 'again' } }, { manager: 'kubectl-edit' });
    await scene.delete('Deployment', 'web');
    await scene.condition('web', 'Drifted', 'True', /(?=.*data\.a was changed)(?=.*Deployment .*: it was deleted)/);
    await scene.condition('web', 'Healthy', 'False', /does not exist/);

    await scene.edit('web', CORRECT);
    await scene.until(
      'web',
      (release) =>
        conditionOf(release, 'Drifted').status === 'False' && conditionOf(release, 'Healthy').status === 'True',
    );
    expect((await scene.get('ConfigMap', 'web')).data).to.eql(data);
    expect((await scene.event('web', 'DriftCorrected')).message).to.include('data.a was changed by kubectl-edit');
    await setImage(scene, 'sim/ready:edited', 'kubectl-set');
    await scene.exists('Deployment', 'web', (app) => app.spec.template.spec.containers[0].image === 'sim/ready');
    expect(await scene.history('web')).to.eql({ 1: 'deployed' });
    expect(scene.startedPods('migrate')).to.have.length(1);
  });

  scenario('is found after a restart, when it happened in between', async (scene) => {
    await scene.chart('web', { app: deployment('web'), config: configMap('web') });
    await scene.release('web');
    await scene.ready('web', 1);
    await scene.stop();
    await setImage(scene, 'sim/ready:edited', 'kubectl-set');
    await scene.start();
    await scene.condition(
      'web',
      'Drifted',
      'True',
      /^Deployment \S+: spec\.template\.spec\.containers\[main\]\.image was changed by kubectl-set$/,
    );
  });

  scenario("is never others' additions, which also survive upgrades", async (scene) => {
    await scene.chart('web', {
      app: deployment('web'),
      config: configMap('web', 'value: {{ .Values.value | default "one" }}\n  token: ""'),
    });
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    const additions = { annotations: { 'net.example.com/ip': '1' }, labels: { 'cloud.example.com/zone': 'a' } };
    await scene.patch(
      'ConfigMap',
      'web',
      { metadata: additions, data: { extra: 'theirs', token: 'filled' } },
      { manager: 'plugin' },
    );
    await scene.patch('Deployment', 'web', { metadata: additions }, { manager: 'plugin' });
    await scene.kubectl('rollout', 'restart', 'deployment/web');
    await scene.kubectl('set', 'env', 'deployment/web', 'ADDED=1');
    await scene.patch('ConfigMap', 'web', { data: { value: 'edited' } });
    expect((await scene.event('web', 'DriftCorrected')).message).to.match(
      /^Put back: ConfigMap \S+: data\.value was changed by tester$/,
    );
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ value: 'one', token: 'filled', extra: 'theirs' });

    await scene.edit('web', { values: { value: 'two', image: 'sim/ready:2' } });
    await scene.ready('web', 2);
    const [config, app] = [await scene.get('ConfigMap', 'web'), await scene.get('Deployment', 'web')];
    for (const { metadata } of [config, app])
      expect({ ...metadata.labels, ...metadata.annotations }).to.include({
        ...additions.labels,
        ...additions.annotations,
      });
    expect(config.data.extra).to.equal('theirs');
    expect(app.spec.template.spec.containers[0].env).to.eql([{ name: 'ADDED', value: '1' }]);
  });

  scenario('leaves autoscaled replicas, ignored paths and finished Jobs alone', async (scene) => {
    const scaler =
      'apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: web}\nspec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}';
    await scene.chart('web', {
      app: deployment('web', { spec: 'replicas: 1' }),
      fixed: deployment('fixed', { spec: 'replicas: 1' }),
      config: configMap('web', '{tuned: chart, value: one}'),
      once: job('once', { spec: 'ttlSecondsAfterFinished: 0' }),
    });
    await scene.create(scaler);
    await scene.release('web', {
      drift: { mode: 'Correct', ignore: [{ target: { kind: 'ConfigMap' }, paths: ['/data/tuned'] }] },
    });
    await scene.ready('web', 1);
    await scene.gone('Job', 'once');
    for (const name of ['web', 'fixed'])
      await scene.patch('Deployment', name, { spec: { replicas: 3 } }, { subresource: 'scale' });
    await scene.patch('ConfigMap', 'web', { data: { tuned: 'by hand', value: 'edited' } });
    await scene.exists('Deployment', 'fixed', (app) => app.spec.replicas === 1);
    const config = await scene.exists('ConfigMap', 'web', ({ data }) => data.value === 'one');
    expect(conditionOf(await scene.reconcile('web'), 'Drifted').status).to.equal('False');
    expect(config.data.tuned).to.equal('by hand');
    expect((await scene.get('Deployment', 'web')).spec.replicas).to.equal(3);
    expect(scene.startedPods('once')).to.have.length(1);

    // Ignoring is about drift only: a new revision applies the whole manifest.
    await scene.annotate('web', 'redeploy', 'again');
    await scene.ready('web', 2);
    expect((await scene.get('ConfigMap', 'web')).data.tuned).to.equal('chart');
  });

  scenario('is no longer corrected when another controller keeps changing it back', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    const stopped = await eventually(async () => {
      await scene.patch('ConfigMap', 'web', { data: { value: 'theirs' } }, { manager: 'rival-controller' });
      const drifted = conditionOf(await scene.get('HelmRelease', 'web'), 'Drifted');
      return drifted.status === 'True' && drifted;
    });
    expect(stopped.message).to.match(/changed by rival-controller; .* so they have stopped/);
    expect(await scene.metric('drift_corrections_total')).to.equal(4);
    await scene.reconcile('web');
    await scene.exists('ConfigMap', 'web', ({ data }) => data.value === 'one');
  });

  scenario('is not looked for when Off, nor corrected while suspended', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { drift: { mode: 'Off' } });
    await scene.ready('web', 1);
    await scene.patch('ConfigMap', 'web', { data: { value: 'edited' } });
    expect(conditionOf(await scene.reconcile('web'), 'Drifted')).to.equal(undefined);
    await scene.edit('web', { ...CORRECT, suspend: true });
    await scene.condition('web', 'Drifted', 'True');
    expect((await scene.get('ConfigMap', 'web')).data.value).to.equal('edited');
  });
});

describe('a settled release', () => {
  scenario('costs no request and no render, whatever the server makes of its fields', async (scene) => {
    await scene.chart('web', {
      crd: `${widgetCrd(scene.group)}status: {acceptedNames: {kind: "", plural: ""}, conditions: [], storedVersions: []}`,
      widget: `${widget(scene.group, 'one', '{empty: [], nothing: null}')}status: {ready: false}`,
      app: deployment('web', {
        spec: 'strategy: {type: Recreate, rollingUpdate: null}',
        container: 'env: []\n          resources: {limits: {cpu: 0.5, memory: 1024Mi}}',
      }),
      secret: 'apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData: {password: {{ randAlphaNum 12 }}}',
    });
    await scene.release('web', { ...CORRECT, interval: '1s' });
    await scene.ready('web', 1);
    await scene.event('web', 'Deployed');
    await checks(scene, 1);
    const { resourceVersion } = (await scene.get('HelmRelease', 'web')).metadata;
    const requests = async () =>
      (await scene.metric('api_requests_total')) - (await scene.metric('api_requests_total', { verb: 'WATCH' }));
    const before = await requests();
    await checks(scene, 3);
    expect(await requests()).to.equal(before);

    await scene.start();
    await checks(scene, 3);
    expect([
      await writes(scene),
      await scene.metric('api_requests_total', { verb: 'DRY-RUN' }),
      await scene.metric('render_duration_seconds_count'),
    ]).to.eql([0, 0, 0]);
    expect((await scene.get('HelmRelease', 'web')).metadata.resourceVersion).to.equal(resourceVersion);

    await scene.kubectl('rollout', 'restart', 'deployment/web');
    await scene.kubectl('rollout', 'status', 'deployment/web');
    expect(conditionOf(await scene.reconcile('web'), 'Drifted').status).to.equal('False');
    expect(await scene.metric('drift_corrections_total')).to.equal(0);
  });

  scenario('shows no drift for what a mutating webhook changes', async (scene) => {
    const authority = await createAuthority();
    const server = await startServer(
      async (request, response) => {
        const { uid } = (await json(request)).request;
        const patch = [
          { op: 'replace', path: '/data/value', value: 'mutated' },
          { op: 'add', path: '/data/at', value: uid },
        ];
        const answer = {
          uid,
          allowed: true,
          patchType: 'JSONPatch',
          patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
        };
        response
          .setHeader('content-type', 'application/json')
          .end(JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response: answer }));
      },
      { authority },
    );
    scene.onClose(() => server.close());
    scene.onClose(() => scene.delete('MutatingWebhookConfiguration', scene.namespace));
    const webhook = {
      name: scene.group,
      admissionReviewVersions: ['v1'],
      sideEffects: 'None',
      clientConfig: { url: server.url, caBundle: Buffer.from(authority.ca).toString('base64') },
      objectSelector: { matchLabels: { mutate: scene.namespace } },
      rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE', 'UPDATE'] }],
    };
    await scene.create({
      apiVersion: 'admissionregistration.k8s.io/v1',
      kind: 'MutatingWebhookConfiguration',
      metadata: { name: scene.namespace },
      webhooks: [webhook],
    });
    const labels = `labels: {mutate: ${scene.namespace}}`;
    await eventually(async () => {
      await scene.create(configMap('probe', 'value: plain', labels));
      return (await scene.get('ConfigMap', 'probe')).data.value === 'mutated';
    });
    await scene.chart('web', { config: configMap('web', '{value: plain, other: one}', labels) });
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    await scene.patch('ConfigMap', 'web', { data: { other: 'edited' } });
    expect((await scene.event('web', 'DriftCorrected')).message).to.match(/: data\.other was changed by tester$/);
    expect(conditionOf(await scene.reconcile('web'), 'Drifted').status).to.equal('False');
    expect(await scene.metric('drift_corrections_total')).to.equal(1);
  });

  scenario('says when it stops being healthy, and why', async (scene) => {
    await scene.chart('web', {
      app: deployment('web', { container: 'env: [{name: SIM_LOG, value: out of connections}]' }),
      config: configMap('web'),
    });
    await scene.release('web', { healthChecks: [{ target: { kind: 'ConfigMap' }, ready: '!has(self.data.alarm)' }] });
    await scene.ready('web', 1);
    scene.pods('web', 'crash:2');
    const sick = await scene.condition('web', 'Healthy', 'False', /code 2; its log ends: out of connections/);
    expect(sick.status.phase).to.equal('DEPLOYED');
    expect(sick.status.problems.map(({ kind, reason }) => `${kind} ${reason}`)).to.eql(['Pod CrashLoop']);
    await scene.event('web', 'Unhealthy');
    scene.pods('web', undefined);
    expect((await scene.condition('web', 'Healthy', 'True')).status).to.not.have.property('problems');
    await scene.patch('ConfigMap', 'web', { data: { alarm: 'on' } });
    await scene.condition('web', 'Healthy', 'False', /ConfigMap .*alarm\) is false/);
  });
});
