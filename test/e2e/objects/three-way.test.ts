import { expect } from 'chai';
import { APPLY_PATCH, JSON_PATCH } from '../../../src/kube/client.js';
import { cliIn } from '../../support/cli.js';
import { statefulSet } from '../../support/fixtures/stateful-set.js';
import {
  autoscaler,
  claim,
  configMap,
  deployment,
  either,
  service,
  when,
  widget,
  widgetCrd,
} from '../../support/fixtures/templates.js';
import { kubectl } from '../../support/programs.js';
import { conditionOf, messageOf, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { install, podSpecOf, renameManager, upgrade } from '../../support/upgrades.js';

const CORRECT = { drift: { mode: 'Correct' } };
const dataOf = async (scene, name = 'web') => (await scene.get('ConfigMap', name)).data;
const editContainer = (scene, op, path, value) =>
  scene.patch('Deployment', 'web', [{ op, path: `/spec/template/spec/containers/0/${path}`, value }], {
    contentType: JSON_PATCH,
    manager: 'by-hand',
  });
const scale = (scene, replicas) => scene.patch('Deployment', 'web', { spec: { replicas } }, { subresource: 'scale' });
const replicasOf = async (scene) => (await scene.get('Deployment', 'web')).spec.replicas;

describe('a field that the chart has dropped', () => {
  const scenario = sideBySide();

  scenario('is removed whoever wrote it last, in a plan, an upgrade and a rollback', async (scene) => {
    await install(scene, { config: configMap('web', `a: x\n  ${either('level: info', 'colour: red')}`) });
    await scene.patch('ConfigMap', 'web', { data: { level: 'debug', theirs: 'stays' } });
    await scene.edit('web', { approval: 'Always', values: { next: true } });
    const { plan } = (await scene.reason('web', 'AwaitingApproval')).status;
    expect(plan.changes[0].fields).to.have.members(['data.level', 'data.colour']);
    expect((await cliIn(scene).expecting(1, ['diff', 'web'])).stdout).to.include('-  level: debug');
    await scene.annotate('web', 'approve', plan.id);
    await scene.ready('web', 2);
    expect(await dataOf(scene)).to.eql({ a: 'x', colour: 'red', theirs: 'stays' });

    await scene.patch('ConfigMap', 'web', { data: { colour: 'blue' } });
    await scene.annotate('web', 'rollback-to', '1');
    await scene.reason('web', 'HeldAtRevision');
    expect(await dataOf(scene)).to.eql({ a: 'x', level: 'info', theirs: 'stays' });
  });

  scenario("is removed with its defaults from what Terraform's provider wrote, and pods roll once", async (scene) => {
    const container = `env: [${either('{name: OLD, value: a}, ', '')}{name: BOTH, value: b}]
          ${either('livenessProbe: {httpGet: {port: 80}}', '')}`;
    const path = await scene.chart('web', {
      config: configMap('web', `a: x\n  ${either('b: z', '')}`),
      app: deployment('web', { container }),
    });
    await scene.helm3('install', 'web', path, '--wait');
    for (const kind of ['ConfigMap', 'Deployment']) await renameManager(scene, kind, 'web', 'terraform-provider-helm');
    await scene.release('web', { retry: SLOW_RETRY }, { adopt: 'true' });
    await scene.ready('web', 1);
    await upgrade(scene);
    expect(await dataOf(scene)).to.eql({ a: 'x' });
    const [main] = (await podSpecOf(scene)).containers;
    expect([main.env, main.livenessProbe]).to.eql([[{ name: 'BOTH', value: 'b' }], undefined]);
    expect((await scene.get('Deployment', 'web')).metadata.generation).to.equal(2);
  });

  scenario('is removed from an object that kubectl made first', async (scene) => {
    const ports = (port) => service('web', `ports: [{name: http, port: ${port} }]`);
    await scene.run(kubectl(), ['apply', '-f', '-'], ports(80));
    await scene.chart('web', { service: ports(either(80, 8080)) });
    await scene.release('web', { retry: SLOW_RETRY }, { 'adopt-objects': 'true' });
    await scene.ready('web', 1);
    await upgrade(scene);
    expect((await scene.get('Service', 'web')).spec.ports).to.eql([
      { name: 'http', port: 8080, protocol: 'TCP', targetPort: 8080 },
    ]);
  });

  scenario("takes the server's echoes with it", async (scene) => {
    await install(scene, {
      account: 'apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: mighty}',
      app: deployment('web', {
        pod: either('serviceAccountName: mighty', ''),
      }),
      alias: deployment('alias', { spec: 'replicas: 0', pod: `serviceAccount: ${either('mighty', 'meek')}` }),
      policy: `apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web}\nspec:\n  podSelector: {}\n  ${either('egress: [{}]', '')}`,
    });
    await upgrade(scene);
    const pod = await podSpecOf(scene);
    expect(pod).to.not.have.any.keys('serviceAccount', 'serviceAccountName');
    expect((await podSpecOf(scene, 'alias')).serviceAccountName).to.equal('meek');
    expect((await scene.get('networking.k8s.io/v1/NetworkPolicy', 'web')).spec.policyTypes).to.eql(['Ingress']);
  });

  scenario("leaves others' additions to the same map, list and selector", async (scene) => {
    await install(scene, {
      app: deployment('web', {
        spec: 'replicas: 0',
        container: either('env: [{name: A, value: a}]\n          resources: {limits: {cpu: 1}}', ''),
        pod: either('nodeSelector: {zone: a}', ''),
      }),
    });
    await editContainer(scene, 'add', 'env/-', { name: 'THEIRS', value: 'b' });
    await editContainer(scene, 'add', 'resources/requests', { memory: '1Gi' });
    await scene.patch('Deployment', 'web', { spec: { template: { spec: { nodeSelector: { disk: 'ssd' } } } } });
    await upgrade(scene);
    const { containers, nodeSelector } = await podSpecOf(scene);
    expect(containers[0].env).to.eql([{ name: 'THEIRS', value: 'b' }]);
    expect(containers[0].resources).to.eql({ requests: { memory: '1Gi' } });
    expect(nodeSelector).to.eql({ disk: 'ssd' });
  });

  scenario('leaves what others set in a map that they made, and in one that is replaced whole', async (scene) => {
    const env =
      'env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a}}}, {name: B, value: x}, {name: B, value: z}]';
    const container = `${env}\n          {{ if .Values.user }}securityContext: {runAsUser: 1}{{ end }}`;
    await install(scene, {
      app: deployment('web', { spec: 'replicas: 0', container, pod: either('nodeSelector: {zone: a}', '') }),
    });
    await editContainer(scene, 'add', 'securityContext', { readOnlyRootFilesystem: true });
    await editContainer(scene, 'add', 'env/0/valueFrom/secretKeyRef/optional', true);
    await editContainer(scene, 'add', 'env/-', { name: 'THEIRS', value: 'b' });
    await scene.patch('Deployment', 'web', { spec: { template: { spec: { nodeSelector: { disk: 'ssd' } } } } });
    for (const [index, user] of [true, false].entries()) {
      await scene.edit('web', { values: { next: true, user } });
      await scene.ready('web', index + 2);
    }
    const {
      containers: [main],
      nodeSelector,
    } = await podSpecOf(scene);
    expect([main.securityContext, nodeSelector]).to.eql([{ readOnlyRootFilesystem: true }, { disk: 'ssd' }]);
    expect(main.env.map(({ name }) => name)).to.eql(['A', 'B', 'B', 'THEIRS']);
    expect(main.env[0].valueFrom.secretKeyRef.optional).to.equal(true);
  });

  scenario('leaves an empty map where the chart has one', async (scene) => {
    const spec = (settings) => `replicas: 0\n  updateStrategy: {type: RollingUpdate, rollingUpdate: { ${settings} }}`;
    const path = await scene.chart('web', {
      emptied: statefulSet('emptied', { spec: spec(either('partition: 1', '')) }),
      always: statefulSet('always', { spec: spec('') }),
    });
    await scene.helm3('install', 'web', path);
    await scene.release('web', { retry: SLOW_RETRY }, { adopt: 'true' });
    await scene.ready('web', 1);
    await scene.annotate('web', 'redeploy', 'again');
    await scene.ready('web', 2);
    await upgrade(scene, 3);
    for (const { spec } of await scene.list('StatefulSet'))
      expect(spec.updateStrategy.rollingUpdate).to.eql({ partition: 0 });
  });

  scenario("takes kubectl's defaults with it where the server refuses them alone", async (scene) => {
    const app = (probe) => deployment('web', { image: 'sim/ready', spec: 'replicas: 0', probe });
    const probe = 'readinessProbe: {httpGet: {port: 80}}';
    await scene.run(kubectl(), ['apply', '-f', '-'], app(probe));
    await scene.chart('web', { app: app(either(probe, '')) });
    await scene.release('web', { retry: SLOW_RETRY }, { 'adopt-objects': 'true' });
    await scene.ready('web', 1);
    await upgrade(scene);
    expect((await podSpecOf(scene)).containers[0]).to.not.have.property('readinessProbe');
  });

  scenario('goes under its other name when an autoscaler changes its API version', async (scene) => {
    const v1 = autoscaler('web')
      .replace('autoscaling/v2', 'autoscaling/v1')
      .replace('max', 'targetCPUUtilizationPercentage: 50, max');
    await install(scene, { scaler: either(v1, autoscaler('web')) });
    await upgrade(scene);
    const { spec } = await scene.get('autoscaling/v2/HorizontalPodAutoscaler', 'web');
    expect(spec.metrics[0].resource.target.averageUtilization).to.equal(80);
  });

  scenario('is not passed over when the server would keep it in silence', async (scene) => {
    await install(scene, { service: service('web', `ports: [{port: 80}]\n  ${either('clusterIP: None', '')}`) });
    await scene.edit('web', { values: { next: true } });
    await scene.reason('web', 'ImmutableField', /spec\.clusterIP cannot be changed/);
    await scene.edit('web', { force: true });
    await scene.ready('web', 2);
    expect((await scene.get('Service', 'web')).spec.clusterIP).to.match(/^127\./);
  });
});

describe("someone else's field that the server refuses beside the chart's", () => {
  const scenario = sideBySide();
  const fromField = { name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } };

  scenario('gives way alone, and an Event names it', async (scene) => {
    await install(scene, {
      app: deployment('web', { container: `env: [{name: A, value: ${either('one', 'two')} }]` }),
    });
    await editContainer(scene, 'replace', 'env/0', fromField);
    await editContainer(scene, 'replace', 'readinessProbe', { httpGet: { port: 80 }, timeoutSeconds: 7 });
    await upgrade(scene);
    const [{ env, readinessProbe }] = (await podSpecOf(scene)).containers;
    expect(env).to.eql([{ name: 'A', value: 'two' }]);
    expect(readinessProbe)
      .to.deep.include({ tcpSocket: { port: 8080 }, timeoutSeconds: 7 })
      .and.not.have.property('httpGet');
    await scene.event('web', 'Deployed');
    const told = (await scene.events('web'))
      .filter(({ reason }) => reason === 'FieldRemoved')
      .map(({ message }) => message);
    expect(told.join('\n')).to.include('containers[main].env[A].valueFrom, set by by-hand');
  });

  scenario("gives way when it is a port with the node port of one of the chart's", async (scene) => {
    await install(scene, {
      service: service('web', 'type: NodePort\n  ports: [{name: http, port: 80, nodePort: 30009}]'),
    });
    await scene.patch('Service', 'web', { spec: { ports: [{ name: 'moved', port: 81, nodePort: 30009 }] } });
    await upgrade(scene);
    expect((await scene.get('Service', 'web')).spec.ports.map(({ port }) => port)).to.eql([80]);
  });

  scenario('gives way to the correction of drift too', async (scene) => {
    await install(scene, { app: deployment('web', { container: 'env: [{name: A, value: one}]' }) }, CORRECT);
    await editContainer(scene, 'replace', 'env/0', fromField);
    await scene.event('web', 'DriftCorrected');
    expect((await podSpecOf(scene)).containers[0].env).to.eql([{ name: 'A', value: 'one' }]);
  });

  scenario("stays when the fault is the chart's own, and no secret is quoted", async (scene) => {
    const secret = `apiVersion: v1\nkind: Secret\nmetadata: {name: web}\ndata: {key: ${either('aHVudGVyMg==', 'not base64')} }`;
    await install(scene, { app: deployment('web', { spec: either('', 'minReadySeconds: -1') }), secret });
    await editContainer(scene, 'add', 'env', [{ name: 'THEIRS', value: 'b' }]);
    await scene.patch('Secret', 'web', { stringData: { theirs: 'swordfish' } }, { manager: 'helm' });
    await scene.edit('web', { values: { next: true } });
    const { status } = await scene.reason('web', 'Rejected');
    expect(JSON.stringify(status))
      .to.include('minReadySeconds')
      .and.include('base64')
      .and.not.include(btoa('swordfish'));
    expect((await podSpecOf(scene)).containers[0].env).to.have.length(1);
  });
});

describe('what controllers own', () => {
  const scenario = sideBySide();

  scenario('stays where the chart has only ever left a placeholder', async (scene) => {
    const kind = `${scene.group}/v1/Widget`;
    const metadata = 'metadata: {name: web, labels: {round: "{{ .Release.Revision }}"}}';
    await install(scene, {
      crd: widgetCrd(scene.group),
      widget: widget(scene.group, 'web', `{caBundle: "", peers: [{name: a, key: ""}], size: ${either(1, 2)} }`),
      secret: `apiVersion: v1\nkind: Secret\n${metadata}\ndata: {tls.crt: "", emptied: "${either('eA==', '')}"}`,
      role: `apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n${metadata}\nrules: []`,
    });
    const spec = { caBundle: 'filled', peers: [{ name: 'a', key: 'filled' }] };
    const rules = [{ apiGroups: [''], resources: ['pods'], verbs: ['get'] }];
    await scene.patch(kind, 'web', { spec });
    await scene.patch('Secret', 'web', { data: { 'tls.crt': 'eQ==', emptied: 'eQ==' } });
    await scene.patch('Role', 'web', { rules });
    await upgrade(scene);
    await scene.annotate('web', 'redeploy', 'again');
    await scene.ready('web', 3);
    expect((await scene.get(kind, 'web')).spec).to.eql({ ...spec, size: 2 });
    expect((await scene.get('Secret', 'web')).data).to.eql({ 'tls.crt': 'eQ==', emptied: '' });
    expect((await scene.get('Role', 'web')).rules).to.eql(rules);
  });

  for (const [title, spec] of [
    ['gets its count', either('', 'replicas: 2')],
    ['has had its count all along', 'replicas: 2'],
  ]) {
    scenario(`is the chart's again when the autoscaler goes and the workload ${title}`, async (scene) => {
      await install(scene, { app: deployment('web', { spec }), scaler: when('not .Values.next', autoscaler('web')) });
      await scale(scene, 5);
      await scene.reconcile('web');
      await upgrade(scene);
      expect([await replicasOf(scene), await scene.list('autoscaling/v2/HorizontalPodAutoscaler')]).to.eql([2, []]);
    });
  }

  scenario("is the chart's while the autoscaler is idle at no replicas", async (scene) => {
    const spec = 'replicas: {{ .Values.replicas }}';
    await install(scene, { app: deployment('web', { spec }), scaler: autoscaler('web') }, { values: { replicas: 1 } });
    for (const [index, replicas] of [0, 2].entries()) {
      await scene.edit('web', { values: { replicas } });
      await scene.ready('web', index + 2);
      expect(await replicasOf(scene)).to.equal(replicas);
    }
  });
});

describe('what the helm CLI came to own without the chart setting it', () => {
  const scenario = sideBySide();

  scenario(
    'restarts no pod for its pull policy, which changes only for an image that must be pulled',
    async (scene) => {
      const path = await scene.chart('web', {
        config: configMap('web', `a: ${either('x', 'z')}`),
        pinned: deployment('pinned', { spec: 'replicas: 0' }),
        loose: deployment('loose', { spec: 'replicas: 0', image: either('sim/ready:1', 'sim/ready:latest') }),
      });
      await scene.helm3('install', 'web', path);
      await scene.helm3('upgrade', 'web', path, '--set=image=sim/ready:1');
      await scene.release('web', { values: { image: 'sim/ready:1' } }, { adopt: 'true' });
      await scene.ready('web', 2);
      const before = await podSpecOf(scene, 'pinned');
      await upgrade(scene, 3);
      expect(await podSpecOf(scene, 'pinned')).to.eql(before);
      expect((await podSpecOf(scene, 'loose')).containers[0].imagePullPolicy).to.equal('Always');
    },
  );

  scenario('stays where it cannot be changed, as the class of a claim that Helm 4 applied as null', async (scene) => {
    const data = claim('data', { spec: 'storageClassName:', metadata: `labels: {round: ${either('a', 'b')} }` });
    await scene.helm4('install', 'web', await scene.chart('web', { data }));
    await scene.release('web', { retry: SLOW_RETRY }, { adopt: 'true' });
    expect(conditionOf(await scene.ready('web', 1), 'Drifted').status).to.equal('False');
    await upgrade(scene);
    const { metadata, spec } = await scene.get('PersistentVolumeClaim', 'data');
    expect([metadata.labels.round, spec.storageClassName]).to.eql(['b', 'standard']);
  });
});

describe('drift', () => {
  const scenario = sideBySide();

  scenario('is all that an upgrade would put back, also in what the chart sets as empty', async (scene) => {
    const [policies, bindings] = ['networking.k8s.io/v1/NetworkPolicy', 'RoleBinding'];
    const subject = (name) => ({ apiGroup: 'rbac.authorization.k8s.io', kind: 'User', name });
    await install(
      scene,
      {
        policy:
          'apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web}\nspec: {podSelector: {}, ingress: []}',
        binding: `apiVersion: rbac.authorization.k8s.io/v1\nkind: RoleBinding\nmetadata: {name: web}\nroleRef: {kind: Role, name: web, apiGroup: rbac.authorization.k8s.io}\nsubjects: [${JSON.stringify(subject('app'))}]`,
        app: deployment('web', {
          spec: 'replicas: 0',
          container: 'env: [{name: DEBUG, value: ""}]',
          pod: 'volumes: [{name: tmp, emptyDir: {}}]',
        }),
      },
      CORRECT,
    );
    const contents = async () => [
      (await scene.get(policies, 'web')).spec,
      (await scene.get(bindings, 'web')).subjects,
      await podSpecOf(scene),
    ];
    const before = await contents();
    const byHand = { manager: 'kubectl-patch' };
    await scene.stop();
    await scene.patch(policies, 'web', { spec: { ingress: [{}] } }, byHand);
    await scene.patch(bindings, 'web', { subjects: [subject('app'), subject('intruder')] }, byHand);
    await scene.patch(
      'Deployment',
      'web',
      { spec: { template: { spec: { volumes: [{ name: 'tmp', hostPath: { path: '/tmp' } }] } } } },
      byHand,
    );
    await scene.kubectl('set', 'env', 'deployment/web', 'DEBUG=1');
    await scene.start();
    await scene.event('web', 'DriftCorrected');
    expect(await contents()).to.eql(before);
  });

  scenario("includes the count once someone else's autoscaler is deleted", async (scene) => {
    await scene.create(autoscaler('web'));
    await install(scene, { app: deployment('web', { spec: 'replicas: 1' }) }, CORRECT);
    await scale(scene, 3);
    await scene.exists('Deployment', 'web', ({ status }) => status.readyReplicas === 3);
    await scene.reconcile('web');
    await scene.delete('autoscaling/v2/HorizontalPodAutoscaler', 'web');
    await scene.exists('Deployment', 'web', ({ spec }) => spec.replicas === 1);
  });
});

describe('skipping an object', () => {
  const scenario = sideBySide();

  scenario('does not happen after Helm 4 has changed a value in it', async (scene) => {
    await install(scene, { config: configMap('web') });
    await scene.helm4('upgrade', 'web', `${scene.chartRoot}/web`, '--set=value=other');
    await scene.ready('web', 3);
    expect(await dataOf(scene)).to.eql({ value: 'one' });
    await scene.helm4('rollback', 'web', '2');
    await scene.ready('web', 5);
    expect(await dataOf(scene)).to.eql({ value: 'one' });
  });

  scenario("does not happen after a write under Helm's name, which is drift like any other", async (scene) => {
    await install(scene, { config: configMap('web'), other: configMap('other', `a: ${either('x', 'z')}`) });
    const { apiVersion, kind, metadata } = await scene.get('ConfigMap', 'web');
    const { name, labels, annotations } = metadata;
    const body = { apiVersion, kind, metadata: { name, labels, annotations }, data: { value: 'other' } };
    await scene.patch('ConfigMap', 'web', body, { manager: 'helm', contentType: APPLY_PATCH });
    await scene.condition('web', 'Drifted', 'True', /data\.value was changed/);
    await upgrade(scene);
    expect(await dataOf(scene)).to.eql({ value: 'one' });
  });

  scenario('leaves one write for a one-value upgrade, also after a restart and beside additions', async (scene) => {
    const proxy = await proxyFor(scene);
    await scene.start({ connection: proxy.connection });
    const others = Array.from({ length: 5 }, (_, index) => configMap(`same-${index}`, 'a: b')).join('---');
    await install(scene, { others, app: deployment('same-app'), config: configMap('web') });
    const upgradeWith = async (value, revision) => {
      proxy.requests.length = 0;
      await scene.edit('web', { values: { value } });
      await scene.ready('web', revision);
      expect(await dataOf(scene)).to.eql({ value });
      return proxy.requests.filter(({ path }) => path.includes('/same-'));
    };
    expect(await upgradeWith('two', 2)).to.eql([]);
    await scene.patch('ConfigMap', 'same-0', { data: { theirs: 'x' } });
    await scene.start({ connection: proxy.connection });
    expect((await upgradeWith('three', 3)).filter(({ isWrite }) => isWrite)).to.eql([]);
    expect(await upgradeWith('four', 4)).to.eql([]);
  });
});

describe('what the server makes of an object', () => {
  const scenario = sideBySide();

  scenario('is as with Helm 3 for a list of nothing but null', async (scene) => {
    await install(scene, {
      role: 'apiVersion: rbac.authorization.k8s.io/v1\nkind: Role\nmetadata: {name: web}\nrules:\n  - {apiGroups: [null], resources: [pods], verbs: [get]}',
      app: deployment('web', { spec: 'replicas: 0', container: 'args: [a, null, b]' }),
      blank: deployment('blank', { spec: 'replicas: 0', container: 'env: [null]' }),
    });
    expect((await scene.get('Role', 'web')).rules[0].apiGroups).to.eql(['']);
    expect((await podSpecOf(scene)).containers[0].args).to.eql(['a', '', 'b']);
    expect((await podSpecOf(scene, 'blank')).containers[0]).to.not.have.property('env');
    await scene.start();
    expect(conditionOf(await scene.reconcile('web'), 'Drifted').status).to.equal('False');
  });

  scenario('is told in status while it lacks a field', async (scene) => {
    await install(scene, { app: deployment('web', { spec: either('colour: red', '') }) });
    await scene.start();
    expect(messageOf(await scene.reconcile('web'))).to.match(/Deployment \S+: the server does not know spec\.colour/);
    expect(messageOf(await upgrade(scene))).to.equal('Revision 2 is deployed');
  });
});
