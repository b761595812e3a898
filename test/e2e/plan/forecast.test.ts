import { expect } from 'chai';
import {
  claim,
  configMap,
  deployment,
  either,
  service,
  when,
  widget,
  widgetCrd,
} from '../../support/fixtures/templates.js';
import { messageOf } from '../../support/scene.js';
import { sideBySide } from '../../support/side-by-side.js';
import { install, upgrade } from '../../support/upgrades.js';
import { eventually } from '../../support/wait.js';

/** The server draws from the upper part of the range first, so the lowest ports are free for tests to name. */
const nodePort = (name, port) => service(name, `type: NodePort\n  ports: [{name: http, port: 80, nodePort: ${port} }]`);
const portsOf = async (scene) =>
  Object.fromEntries(
    (await scene.list('Service')).map(({ metadata, spec }) => [metadata.name, spec.ports[0].nodePort]),
  );
const quota = (hard) =>
  `apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: budget}\nspec: {hard: {persistentvolumeclaims: ${hard} }}`;

describe('a refusal that depends on other objects', () => {
  const scenario = sideBySide();

  scenario('does not stop a node port from changing hands, nor two from being swapped', async (scene) => {
    await install(scene, {
      a: nodePort('a', either(30001, 30003)),
      b: nodePort('b', either(30002, 30001)),
      c: nodePort('c', either(30004, 30005)),
      d: nodePort('d', either(30005, 30004)),
    });
    await upgrade(scene);
    expect(await portsOf(scene)).to.eql({ a: 30003, b: 30001, c: 30005, d: 30004 });
    expect((await scene.list('Service')).map(({ spec }) => spec.ports[0].name)).to.eql(Array(4).fill('http'));
  });

  scenario('does not stop a Service from being renamed, nor from being rolled back', async (scene) => {
    await install(scene, { service: nodePort(either('old', 'new'), 30006) });
    await upgrade(scene);
    expect(await portsOf(scene)).to.eql({ new: 30006 });
    await scene.annotate('web', 'rollback-to', '1');
    await scene.reason('web', 'HeldAtRevision');
    expect(await portsOf(scene)).to.eql({ old: 30006 });
  });

  scenario("stops the upgrade while the port is someone else's", async (scene) => {
    await scene.create(nodePort('theirs', 30007));
    await install(scene, {
      config: configMap('web', `a: ${either('x', 'z')}`),
      service: nodePort(either('old', 'new'), either(30008, 30007)),
    });
    await scene.edit('web', { values: { next: true } });
    await scene.reason('web', 'Rejected', /already allocated/);
    expect([await portsOf(scene), await scene.history('web')]).to.eql([
      { old: 30008, theirs: 30007 },
      { 1: 'deployed' },
    ]);
  });

  scenario('does not stop a claim that fits a quota once its predecessor has gone', async (scene) => {
    await scene.create(quota(1));
    await scene.exists('ResourceQuota', 'budget', ({ status }) => status.used);
    await install(scene, { data: claim(either('old', 'new')) }, { approval: 'Never' });
    await upgrade(scene);
    expect((await scene.list('PersistentVolumeClaim')).map(({ metadata }) => metadata.name)).to.eql(['new']);
  });

  scenario('stops the upgrade, and prunes nothing, when the quota would still be short', async (scene) => {
    await scene.create(
      quota(9).replace('{persistent', '{requests.storage: 5Gi, services.loadbalancers: 0, persistent'),
    );
    await scene.exists('ResourceQuota', 'budget', ({ status }) => status.used);
    await install(
      scene,
      {
        data: claim(either('old', 'new')).replace('1Gi', either('1Gi', '50Gi')),
        service: service(either('old', 'new'), `type: ${either('ClusterIP', 'LoadBalancer')}\n  ports: [{port: 80}]`),
      },
      { approval: 'Never' },
    );
    await scene.edit('web', { values: { next: true } });
    const { status } = await scene.reason('web', 'Rejected', /exceeded quota/);
    expect(status.problems).to.have.length(2);
    for (const kind of ['PersistentVolumeClaim', 'Service'])
      expect((await scene.get(kind, 'old')).metadata, kind).to.not.have.property('deletionTimestamp');
  });

  scenario('does not stop what a raised limit or a new class will allow', async (scene) => {
    const name = scene.namespace;
    await install(
      scene,
      {
        limits: `apiVersion: v1\nkind: LimitRange\nmetadata: {name: sizes}\nspec: {limits: [{type: PersistentVolumeClaim, max: {storage: ${either('1Mi', '2Gi')} }}]}`,
        data: when('.Values.next', claim('data')),
        class: when(
          '.Values.next',
          `apiVersion: scheduling.k8s.io/v1\nkind: PriorityClass\nmetadata: {name: ${name}}\nvalue: 5`,
        ),
        pod: when(
          '.Values.next',
          `apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {priorityClassName: ${name}, containers: [{name: main, image: sim/ready}]}`,
        ),
      },
      { soak: '0s' },
    );
    await upgrade(scene);
    expect((await scene.get('Pod', 'web')).spec.priority).to.equal(5);
    expect((await scene.get('PersistentVolumeClaim', 'data')).status.phase).to.equal('Bound');
  });
});

describe('an admission policy', () => {
  const scenario = sideBySide();

  /** Denies Deployments with more replicas than the ConfigMap `limits` allows. */
  async function limitReplicas(scene) {
    const [apiVersion, name] = ['admissionregistration.k8s.io/v1', scene.namespace];
    const resourceRules = [
      { apiGroups: ['apps'], apiVersions: ['v1'], operations: ['CREATE', 'UPDATE'], resources: ['deployments'] },
    ];
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': name } };
    const validations = [
      { expression: 'object.spec.replicas <= int(params.data.most)', message: 'ask the registry team' },
    ];
    const paramRef = { name: 'limits', namespace: name, parameterNotFoundAction: 'Allow' };
    scene.onClose(() => scene.delete('ValidatingAdmissionPolicyBinding', name));
    await scene.create(
      {
        apiVersion,
        kind: 'ValidatingAdmissionPolicy',
        metadata: { name },
        spec: {
          paramKind: { apiVersion: 'v1', kind: 'ConfigMap' },
          matchConstraints: { resourceRules, namespaceSelector },
          validations,
        },
      },
      {
        apiVersion,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata: { name },
        spec: { policyName: name, validationActions: ['Deny'], paramRef },
      },
    );
    const patch = () => scene.kubectl('patch', 'deployment/web', '--patch={"spec":{"replicas":2}}', '--dry-run=server');
    await eventually(
      () =>
        patch().then(
          () => false,
          (error) => error.message.includes('denied'),
        ),
      'the policy to take effect',
    );
  }

  const app = deployment('web', { spec: `replicas: ${either(1, 2)}` });

  scenario('does not stop a revision that changes its parameters', async (scene) => {
    await install(scene, { app, limits: configMap('limits', `most: "${either(1, 2)}"`) });
    await limitReplicas(scene);
    await upgrade(scene);
    expect((await scene.get('Deployment', 'web')).spec.replicas).to.equal(2);
  });

  scenario('gets nothing pruned by the words of its denial', async (scene) => {
    await install(scene, {
      app,
      limits: configMap('limits', 'most: "1"'),
      old: when('not .Values.next', configMap('registry')),
    });
    await limitReplicas(scene);
    await scene.edit('web', { values: { next: true } });
    await scene.reason('web', 'Rejected', /ask the registry team/);
    expect([Boolean(await scene.get('ConfigMap', 'registry')), await scene.history('web')]).to.eql([
      true,
      { 1: 'deployed' },
    ]);
  });
});

describe('pruning', () => {
  const scenario = sideBySide();
  const FINALIZER = 'finalizers: [example.com/tidy]';
  const lift = (scene, kind, name) => scene.patch(kind, name, { metadata: { finalizers: null } });

  scenario('awaits a custom resource before it deletes its controller', async (scene) => {
    const kind = `${scene.group}/v1/Widget`;
    await install(scene, {
      crd: widgetCrd(scene.group),
      both: when('not .Values.next', `${deployment('controller')}---${widget(scene.group, 'served', '{}', FINALIZER)}`),
    });
    await scene.edit('web', { values: { next: true } });
    await scene.reason('web', 'Progressing', /Widget \S+served.*finalizer example.com\/tidy/);
    expect((await scene.get('Deployment', 'controller')).metadata).to.not.have.property('deletionTimestamp');
    await lift(scene, kind, 'served');
    await scene.ready('web', 2);
    expect([await scene.list(kind), await scene.list('Deployment')]).to.eql([[], []]);
  });

  scenario('says what is still going, until it has gone', async (scene) => {
    await install(scene, { slow: when('not .Values.next', configMap('slow', 'a: b', FINALIZER)) });
    const going = /ConfigMap \S+slow is still being deleted, and waits for example.com\/tidy/;
    expect(messageOf(await upgrade(scene))).to.match(going);
    await scene.start();
    expect(messageOf(await scene.reconcile('web'))).to.match(going);
    await lift(scene, 'ConfigMap', 'slow');
    await scene.reason('web', 'Deployed', /^Revision 2 is deployed$/);
  });
});
