import { expect } from 'chai';
import { configMap, deployment, hook, KEEP, when, widget, widgetCrd } from '../../support/fixtures/templates.js';
import { conditionOf } from '../../support/scene.js';
import { createAuthority } from '../../support/servers/certificates.js';
import { sideBySide } from '../../support/side-by-side.js';
import { statesOf } from '../../support/states.js';
import { eventually } from '../../support/wait.js';

const CORRECT = { drift: { mode: 'Correct' } };

const containerOf = async (scene, name) => (await scene.get('Deployment', name)).spec.template.spec.containers[0];

/** Waits for an Event of this reason that says all these things. */
const warning = (scene, reason, ...parts) =>
  eventually(
    async () =>
      (await scene.events('web')).some(
        (event) => event.reason === reason && parts.every((part) => event.message.includes(part)),
      ),
    `a ${reason} Event that says ${parts}`,
  );

/** Has a new operator, which remembers nothing, look at the release, and expects that it finds no drift. */
async function expectNoDriftAfterRestart(scene) {
  await scene.start();
  await scene.reconcile('web');
  expect(conditionOf(await scene.ready('web'), 'Drifted').status).to.equal('False');
  expect((await scene.events('web')).filter((event) => /Drift/.test(event.reason))).to.eql([]);
}

describe('applying objects', () => {
  const scenario = sideBySide();

  scenario('keeps repeated env names and ports as the chart wrote them, with a warning', async (scene) => {
    const container = `env: [{name: A, value: x}, {name: B, value: $(A)}{{ if not .Values.tidy }}, {name: A, value: {{ .Values.last | default "z" }} }{{ end }}]
          ports: [{name: http, containerPort: 80}, {name: metrics, containerPort: 80, protocol: TCP}]`;
    const service =
      '{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80, targetPort: metrics}]}}';
    await scene.chart('web', { app: deployment('web', { container }), service: `\n# Service\n${service}` });
    const env = async () => (await containerOf(scene, 'web')).env.map(({ name, value }) => `${name}=${value}`);
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    expect(await env()).to.eql(['A=x', 'B=$(A)', 'A=z']);
    await warning(scene, 'UntidyObject', 'Deployment', 'containers[main].env', 'containers[main].ports');
    await expectNoDriftAfterRestart(scene);

    await scene.edit('web', { values: { last: 'w' } });
    await scene.ready('web', 2);
    expect(await env()).to.eql(['A=x', 'B=$(A)', 'A=w']);
    await scene.edit('web', { values: { tidy: true } });
    await scene.ready('web', 3);
    expect(await env()).to.eql(['A=x', 'B=$(A)']);
    expect((await containerOf(scene, 'web')).ports.map((port) => port.name)).to.eql(['http', 'metrics']);
    expect((await scene.get('Service', 'web')).spec.ports[0].targetPort).to.equal('metrics');
    expect(scene.startedPods()).to.have.length(3);
  });

  scenario('takes a null as absent, except where the schema allows it', async (scene) => {
    const schema = `properties: {config: {type: object, properties: {a: {type: string}}}, tags: {type: array, items: {type: string}},
              deep: {type: array, items: {type: object, properties: {size: {type: integer}}}}, labels: {type: object, additionalProperties: {type: string}},
              maybe: {type: string, nullable: true}, values: {type: object, x-kubernetes-preserve-unknown-fields: true}}`;
    const spec = `
  config: {{ with .Values.config }}{{ toJson . }}{{ end }}
  tags:
  deep: [{size: null}]
  labels: {gone: null, here: "yes"}
  maybe:
  values: {limits: {cpu: null}}`;
    await scene.create(widgetCrd(scene.group, { schema }));
    await scene.path(`${scene.group}/v1/Widget`);
    await scene.chart('web', {
      widget: widget(scene.group, 'web', spec, 'annotations:'),
      app: deployment('web', {
        spec: 'strategy:',
        container: 'resources:\n          env:',
        pod: 'volumes:\n      imagePullSecrets: [{name: null}]',
      }),
    });
    const live = async () => (await scene.get(`${scene.group}/v1/Widget`, 'web')).spec;
    const rest = { deep: [{}], labels: { here: 'yes' }, maybe: null, values: { limits: { cpu: null } } };
    await scene.release('web', { ...CORRECT, values: { config: { a: 'b' } } });
    await scene.ready('web', 1);
    expect(await live()).to.eql({ ...rest, config: { a: 'b' } });
    await scene.release('web', CORRECT);
    await scene.ready('web', 2);
    expect(await live()).to.eql(rest);
    await expectNoDriftAfterRestart(scene);
  });

  scenario('leaves out unknown fields, and names them in a warning', async (scene) => {
    await scene.chart('web', {
      app: deployment('web', { spec: 'colour: red', container: 'shade: {of: grey}' }),
      crd: widgetCrd(scene.group, { schema: 'properties: {size: {type: integer}}' }),
      widget: widget(scene.group, 'web', '{size: {{ .Values.size | default 1 }}, colour: red}', 'misplaced: here'),
    });
    await scene.release('web');
    await scene.ready('web', 1);
    await warning(scene, 'UntidyObject', 'Deployment', 'spec.colour', 'containers[main].shade');
    await warning(scene, 'UntidyObject', 'Widget', 'spec.colour', 'metadata.misplaced');
    await scene.edit('web', { values: { size: 2 } });
    await scene.ready('web', 2);
    expect((await scene.get(`${scene.group}/v1/Widget`, 'web')).spec).to.eql({ size: 2 });
  });

  scenario("removes a field that Helm 3 set on the first upgrade, and keeps other people's", async (scene) => {
    const path = await scene.chart('web', {
      config: configMap('{{ .Release.Name }}', 'a: x\n  {{ if not .Values.slim }}b: z{{ end }}'),
      app: deployment('{{ .Release.Name }}').replaceAll(/\{app: (.*)\}$/gm, '{app: "$1"}'),
    });
    await Promise.all(['web', 'same'].map((name) => scene.helm3('install', name, path)));
    await scene.patch('ConfigMap', 'web', { data: { c: 'by hand' } });
    await scene.release('web', { values: { slim: true } }, { adopt: 'true' });
    await scene.release('same', { chart: { path: 'web' } }, { adopt: 'true' });
    await Promise.all([scene.ready('web', 2), scene.ready('same', 1)]);
    expect((await scene.get('ConfigMap', 'web')).data).to.eql({ a: 'x', c: 'by hand' });
    await scene.condition('same', 'Healthy', 'True');
    expect(scene.startedPods()).to.have.length(2);
    expect((await scene.get('Deployment', 'same')).metadata.generation).to.equal(1);
  });

  scenario('removes a key that leaves stringData, also one that Helm 3 wrote', async (scene) => {
    const secret = `apiVersion: v1\nkind: Secret\nmetadata:\n  name: {{ .Release.Name }}\nstringData:\n  a: x\n  {{ if not .Values.slim }}b: z{{ end }}`;
    await scene.helm3('install', 'old', await scene.chart('web', { secret }));
    await scene.release('old', { chart: { path: 'web' }, values: { slim: true } }, { adopt: 'true' });
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    expect((await scene.get('Secret', 'web')).data).to.eql({ a: btoa('x'), b: btoa('z') });
    await scene.edit('web', { values: { slim: true } });
    for (const name of ['web', 'old']) {
      await scene.ready(name, 2);
      expect((await scene.get('Secret', name)).data, name).to.eql({ a: btoa('x') });
    }
    await expectNoDriftAfterRestart(scene);
  });

  const scaler = `
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec: {minReplicas: 3, maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}`;

  scenario('keeps the count when an autoscaler takes the place of replicas', async (scene) => {
    await scene.chart('web', {
      app: deployment('web', { spec: '{{ if not .Values.auto }}replicas: 3{{ end }}' }),
      scaler: when('.Values.auto', scaler),
    });
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    const counts = await statesOf(scene, 'Deployment', 'web', (live) => live.spec.replicas);
    await scene.edit('web', { values: { auto: true } });
    await scene.ready('web', 2);
    await scene.patch('Deployment', 'web', { spec: { replicas: 4 } }, { subresource: 'scale' });
    await eventually(() => counts.includes(4));
    expect([...new Set(counts)]).to.eql([3, 4]);
    await expectNoDriftAfterRestart(scene);
  });

  scenario('leaves the count to the autoscaler although the chart sets it', async (scene) => {
    await scene.chart('web', { app: deployment('web', { spec: 'replicas: 1' }), scaler });
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    await scene.patch('Deployment', 'web', { spec: { replicas: 3 } }, { subresource: 'scale' });
    const counts = await statesOf(scene, 'Deployment', 'web', (live) => live.spec.replicas);
    await expectNoDriftAfterRestart(scene);
    await scene.edit('web', { values: { image: 'sim/ready:2' } });
    await scene.ready('web', 2);
    expect([...new Set(counts)]).to.eql([3]);
  });

  scenario('never empties what a controller fills: aggregated rules and an injected caBundle', async (scene) => {
    const id = scene.namespace;
    const labels = 'labels: {round: "{{ .Release.Revision }}"}';
    const role = (name, metadata, body) =>
      `apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata:\n  name: ${id}-${name}\n  ${metadata}\n${body}`;
    const aggregation = `aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: ${id}}}]}`;
    await scene.chart('web', {
      bare: role('bare', labels, aggregation),
      empty: role('empty', labels, `${aggregation}\nrules: []`),
      part: role('part', `labels: {part-of: ${id}}`, 'rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]'),
      webhook: `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: ${id}
  ${labels}
webhooks:
  - {name: idle.${scene.group}, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: "https://127.0.0.1/", caBundle: Cg==}}`,
    });
    scene.onClose(() => scene.delete('ValidatingWebhookConfiguration', id));
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    const caBundle = (await createAuthority()).ca.toString('base64');
    const injection = { webhooks: [{ name: `idle.${scene.group}`, clientConfig: { caBundle } }] };
    await scene.patch('ValidatingWebhookConfiguration', id, injection, {
      contentType: 'application/strategic-merge-patch+json',
    });
    const histories = [];
    for (const [kind, name, isFilled] of [
      ['ClusterRole', `${id}-bare`, (live) => live.rules?.length === 1],
      ['ClusterRole', `${id}-empty`, (live) => live.rules?.length === 1],
      ['ValidatingWebhookConfiguration', id, (live) => live.webhooks[0].clientConfig.caBundle === caBundle],
    ]) {
      await scene.exists(kind, name, isFilled);
      histories.push(await statesOf(scene, kind, name, (live) => `${live.metadata.labels.round} ${isFilled(live)}`));
    }
    await scene.annotate('web', 'redeploy', 'again');
    await scene.ready('web', 2);
    await expectNoDriftAfterRestart(scene);
    for (const states of histories) expect(states).to.eql(['1 true', '2 true']);
  });

  scenario('uses the later of two templates for one object, and names both', async (scene) => {
    await scene.chart('web', { first: configMap('web', 'from: first'), second: configMap('web', 'from: second') });
    await scene.release('web', CORRECT);
    await scene.ready('web', 1);
    const states = await statesOf(scene, 'ConfigMap', 'web', (live) => live.data.from);
    await warning(scene, 'DuplicateObject', 'templates/first.yaml', 'templates/second.yaml');
    await scene.annotate('web', 'redeploy', 'again');
    await scene.ready('web', 2);
    await expectNoDriftAfterRestart(scene);
    expect(states).to.eql(['second']);
  });

  scenario('does not take an object for unchanged once another release has applied the same fields', async (scene) => {
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web');
    await scene.ready('web', 1);
    await scene.patch('ConfigMap', 'web', { metadata: { annotations: { 'meta.helm.sh/release-name': 'heir' } } });
    await scene.release('heir', { chart: { path: 'web' } });
    await scene.ready('heir', 1);
    await scene.annotate('web', 'redeploy', 'again');
    await scene.reason('web', 'ObjectConflict', /belongs to the release \S+\/heir/);
  });

  scenario('accepts one object as both a hook and an ordinary object', async (scene) => {
    const account = (metadata) => `apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: web\n  ${metadata}`;
    await scene.chart('web', { early: account(hook('pre-install,pre-upgrade')), account: account('') });
    await scene.release('web');
    for (const revision of [1, 2]) {
      await scene.ready('web', revision);
      const { annotations } = (await scene.get('ServiceAccount', 'web')).metadata;
      expect(annotations).to.include({ 'meta.helm.sh/release-name': 'web' });
      await scene.annotate('web', 'redeploy', 'again');
    }
    await scene.remove('web');
    expect(await scene.get('ServiceAccount', 'web')).to.equal(undefined);
  });

  scenario('applies, owns, prunes and keeps each item of a list by itself', async (scene) => {
    const item = (name, metadata = '') => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}, ${metadata}}}`;
    const list = (kind, ...items) => `apiVersion: v1\nkind: ${kind}\nitems: [${items.join(', ')}]`;
    await scene.chart('web', {
      plain: when('not .Values.slim', list('List', item('item-a'), item('item-kept', KEEP))),
      typed: list('ConfigMapList', item('item-b'), '{metadata: {name: item-c}}'),
      empty: list('List'),
      blank: 'apiVersion: v1\nkind: List\nitems:',
    });
    const owned = async () =>
      (await scene.list('ConfigMap', 'app.kubernetes.io/managed-by=Helm')).map(({ metadata }) => metadata.name);
    await scene.release('web');
    await scene.ready('web', 1);
    expect(await owned()).to.eql(['item-a', 'item-b', 'item-c', 'item-kept']);
    await scene.edit('web', { values: { slim: true } });
    await scene.ready('web', 2);
    expect(await owned()).to.eql(['item-b', 'item-c', 'item-kept']);
    await scene.remove('web');
    expect(await owned()).to.eql(['item-kept']);
  });
});
