import { expect } from 'chai';
import { JSON_PATCH } from '../../../src/kube/client.js';
import {
  claim,
  configMap,
  deployment,
  hook,
  job,
  KEEP,
  when,
  widget,
  widgetCrd,
} from '../../support/fixtures/templates.js';
import { conditionOf, QUICK_RETRY, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

const PVC = 'PersistentVolumeClaim';
const RBAC = 'rbac.authorization.k8s.io';

/** The names of the releases' objects of a kind that exist and are not being deleted. */
async function standing(scene, kind) {
  const objects = await scene.list(kind, 'app.kubernetes.io/managed-by=Helm');
  return objects.filter(({ metadata }) => !metadata.deletionTimestamp).map(({ metadata }) => metadata.name);
}

/** A ServiceAccount `deployer` in `home` that may do anything in `namespace`. */
function deployer(home, namespace = home) {
  return [
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'deployer', namespace: home } },
    {
      apiVersion: `${RBAC}/v1`,
      kind: 'RoleBinding',
      metadata: { name: 'deployer', namespace },
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'admin' },
      subjects: [{ kind: 'ServiceAccount', name: 'deployer', namespace: home }],
    },
  ];
}

describe('ownership', () => {
  const scenario = sideBySide();

  scenario('spares an object that has moved to another release, in an upgrade and an uninstall', async (scene) => {
    await scene.chart('a', { first: when('not .Values.slim', configMap('first')), second: configMap('second') });
    await scene.chart('b', { first: configMap('first'), second: when('.Values.both', configMap('second')) });
    const uids = () => Promise.all(['first', 'second'].map((name) => scene.uid('ConfigMap', name)));
    const moveToB = async (name, values, revision) => {
      await scene.patch('ConfigMap', name, { metadata: { annotations: { 'meta.helm.sh/release-name': 'b' } } });
      await scene.release('b', { values });
      await scene.ready('b', revision);
    };
    await scene.release('a');
    await scene.ready('a', 1);
    const before = await uids();
    await moveToB('first', {}, 1);
    await scene.edit('a', { values: { slim: true } });
    await scene.ready('a', 2);
    await moveToB('second', { both: true }, 2);
    await scene.remove('a');
    expect(await uids()).to.eql(before);
  });

  scenario('takes objects of no release only with adopt-objects, and never those of another', async (scene) => {
    await scene.create(configMap('web', 'value: mine'));
    const uid = await scene.uid('ConfigMap', 'web');
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.reason('web', 'ObjectConflict', /adopt-objects/);
    await scene.remove('web');
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.reason('web', 'ObjectConflict');
    expect((await scene.get('ConfigMap', 'web')).data.value).to.equal('mine');
    await scene.annotate('web', 'adopt-objects', 'true');
    await scene.ready('web', 1);

    await scene.release('rival', { chart: { path: 'web' }, values: { value: 'two' } }, { 'adopt-objects': 'true' });
    await scene.reason('rival', 'ObjectConflict', /belongs to the release \S+\/web/);
    await scene.remove('rival');
    const { metadata, data } = await scene.get('ConfigMap', 'web');
    expect([metadata.uid, data.value]).to.eql([uid, 'one']);
  });

  scenario('refuses a second resource for one release, whose deletion removes nothing', async (scene) => {
    for (const name of ['first', 'second']) await scene.chart(name, { config: configMap(name) });
    await scene.release('first', { releaseName: 'shared' });
    await scene.ready('first', 1);
    await scene.release('second', { releaseName: 'shared', deletionPolicy: 'Purge' }, { adopt: 'true' });
    const refused = await scene.reason('second', 'OwnedByAnother', new RegExp(`${scene.namespace}/first`));
    expect(conditionOf(refused, 'Stalled').status).to.equal('True');
    await scene.remove('second');
    expect(await standing(scene, 'ConfigMap')).to.eql(['first']);
    expect(await scene.history('shared')).to.eql({ 1: 'deployed' });
  });

  scenario('gives a release to one of two resources that are created at once', async (scene) => {
    await scene.stop();
    for (const name of ['first', 'second']) {
      await scene.chart(name, { config: configMap(name) });
      await scene.release(name, { releaseName: 'shared' });
    }
    await scene.start();
    const settled = (name) => scene.until(name, ({ status }) => ['DEPLOYED', 'FAILED'].includes(status.phase));
    const byReason = Object.fromEntries(
      (await Promise.all(['first', 'second'].map(settled))).map((release) => [
        conditionOf(release, 'Ready').reason,
        release.metadata.name,
      ]),
    );
    expect(byReason).to.have.keys('Deployed', 'OwnedByAnother');
    expect(await standing(scene, 'ConfigMap')).to.eql([byReason.Deployed]);
    await scene.remove(byReason.Deployed);
    await scene.ready(byReason.OwnedByAnother, 2);
    expect(await standing(scene, 'ConfigMap')).to.eql([byReason.OwnedByAnother]);
  });

  scenario('upgrades in place to a new chart name, and keeps its claim', async (scene) => {
    for (const name of ['web', 'renamed']) await scene.chart(name, { data: claim('data') });
    await scene.release('web');
    await scene.ready('web', 1);
    const uid = await scene.uid(PVC, 'data');
    await scene.edit('web', { chart: { path: 'renamed' } });
    expect((await scene.ready('web', 2)).status.release.chart).to.equal('renamed');
    expect(await scene.uid(PVC, 'data')).to.equal(uid);
  });

  scenario(
    'honours keep in the template or on the live object, in a prune, a rollback and an uninstall',
    async (scene) => {
      const claims = { template: claim('template', { metadata: KEEP }), live: claim('live'), plain: claim('plain') };
      await scene.chart(
        'web',
        Object.fromEntries(Object.entries(claims).map(([name, text]) => [name, when('.Values.claims', text)])),
      );
      // With these, keep is all that stands between a claim and its deletion.
      const spec = (claims) => ({ approval: 'Never', deletionPolicy: 'Purge', values: { claims } });
      const uids = new Set();
      const deployClaims = async (revision) => {
        await scene.release('web', spec(true));
        await scene.ready('web', revision);
        const policy = (value) => ({ metadata: { annotations: { 'helm.sh/resource-policy': value } } });
        uids.add((await scene.patch(PVC, 'template', policy(null))).metadata.uid);
        uids.add((await scene.patch(PVC, 'live', policy('keep'))).metadata.uid);
      };
      const expectKept = async () => {
        await scene.gone(PVC, 'plain');
        expect(await standing(scene, PVC)).to.eql(['live', 'template']);
      };
      await deployClaims(1);
      await scene.release('web', spec(false));
      await scene.ready('web', 2);
      await expectKept();

      await deployClaims(3);
      await scene.annotate('web', 'rollback-to', '2');
      await scene.reason('web', 'HeldAtRevision');
      await expectKept();

      await scene.annotate('web', 'rollback-to', null);
      await deployClaims(5);
      await scene.remove('web');
      await expectKept();

      await deployClaims(1);
      expect(uids.size).to.equal(2);
    },
  );
});

async function deployStore(scene, spec) {
  await scene.chart('db', { data: claim('data'), config: configMap('db'), precious: configMap('precious') });
  await scene.release('db', { protect: [{ kind: 'ConfigMap', name: 'precious' }], ...spec });
  await scene.ready('db', 1);
}

/** A release with a ClusterRole and a pre-delete hook, whose account and values are in the namespace that then goes. */
async function deleteNamespaceOf(scene, { asAccount }) {
  const doomed = await scene.addNamespace('doomed');
  const name = doomed.namespace;
  scene.onClose(() => Promise.all([scene.delete('ClusterRole', name), scene.delete('ClusterRoleBinding', name)]));
  await scene.start();
  await scene.chart('web', {
    config: configMap('web'),
    role: `apiVersion: ${RBAC}/v1\nkind: ClusterRole\nmetadata: {name: ${name}}`,
    backup: job('backup', { metadata: hook('pre-delete') }),
  });
  const [account, binding] = deployer(name);
  await doomed.create(account, binding, {
    apiVersion: 'v1',
    kind: 'Secret',
    metadata: { name: 'values' },
    stringData: { 'values.yaml': 'value: two' },
  });
  await scene.create({
    ...binding,
    kind: 'ClusterRoleBinding',
    metadata: { name },
    roleRef: { ...binding.roleRef, name: 'cluster-admin' },
  });
  const spec = {
    valuesFrom: [{ kind: 'Secret', name: 'values' }],
    retry: QUICK_RETRY,
    serviceAccountName: asAccount ? 'deployer' : undefined,
  };
  await scene.release('web', spec, {}, name);
  await scene.ready('web', 1, name);
  await scene.stop();
  if (asAccount) await scene.delete('ClusterRoleBinding', name);
  await scene.delete('Namespace', name);
  await doomed.gone('Secret', 'sh.helm.release.v1.web.v1');
  await doomed.gone('RoleBinding', 'deployer');
  await doomed.exists('HelmRelease', 'web', ({ metadata }) => metadata.deletionTimestamp);
  await scene.start();
  await doomed.gone('HelmRelease', 'web');
  await scene.gone('Namespace', name);
  return name;
}

describe('deletion', () => {
  const scenario = sideBySide();

  scenario('of the namespace removes cluster-scoped objects, though the records went first', async (scene) => {
    const name = await deleteNamespaceOf(scene, { asAccount: false });
    expect(await scene.get('ClusterRole', name)).to.equal(undefined);
  });

  scenario(
    'of the namespace does not hang on an account that lost its rights, and reports what is left',
    async (scene) => {
      const name = await deleteNamespaceOf(scene, { asAccount: true });
      await scene.exists('ClusterRole', name);
      await eventually(async () =>
        (await scene.in('default').events('web')).some(
          ({ reason, message }) => reason === 'ObjectsLeft' && message.includes(`ClusterRole ${name}`),
        ),
      );
    },
  );

  scenario(
    'takes custom resources before their controller, says what it awaits, and goes on after a restart',
    async (scene) => {
      const kind = `${scene.group}/v1/Widget`;
      scene.onClose(() => scene.delete('CustomResourceDefinition', `widgets.${scene.group}`));
      await scene.chart('web', {
        crd: widgetCrd(scene.group),
        controller: deployment('controller'),
        widget: widget(scene.group, 'served', '{}', 'finalizers: [example.com/tidy]'),
      });
      await scene.release('web');
      await scene.ready('web', 1);
      await scene.delete('HelmRelease', 'web');
      const { status } = await scene.reason('web', 'Progressing', /Widget \S+served.*finalizer example.com\/tidy/);
      expect(status.phase).to.equal('UNINSTALLING');
      await scene.start();
      expect(await standing(scene, 'Deployment')).to.eql(['controller']);
      await scene.patch(kind, 'served', [{ op: 'remove', path: '/metadata/finalizers' }], { contentType: JSON_PATCH });
      await scene.gone('HelmRelease', 'web');
      expect(await scene.list('Deployment')).to.eql([]);
      await scene.exists('CustomResourceDefinition', `widgets.${scene.group}`);
    },
  );

  scenario('by default leaves protected objects, names them, and a reinstall takes them back', async (scene) => {
    await deployStore(scene, {});
    const uids = () => Promise.all([scene.uid(PVC, 'data'), scene.uid('ConfigMap', 'precious')]);
    const before = await uids();
    await scene.remove('db');
    expect(await standing(scene, 'ConfigMap')).to.eql(['precious']);
    expect(await scene.history('db')).to.eql({});
    expect((await scene.event('db', 'ObjectsKept')).message).to.match(
      /ConfigMap \S+precious, PersistentVolumeClaim \S+data/,
    );
    await deployStore(scene, {});
    expect(await uids()).to.eql(before);
  });

  scenario('under Purge removes protected objects too', async (scene) => {
    await deployStore(scene, { deletionPolicy: 'Purge' });
    await scene.remove('db');
    expect([await standing(scene, 'ConfigMap'), await standing(scene, PVC), await scene.history('db')]).to.eql([
      [],
      [],
      {},
    ]);
  });

  scenario('under Orphan leaves a release that another resource can adopt', async (scene) => {
    await deployStore(scene, { deletionPolicy: 'Orphan' });
    await scene.remove('db');
    expect(await standing(scene, 'ConfigMap')).to.eql(['db', 'precious']);
    await scene.release('db');
    await scene.reason('db', 'ReleaseExists');
    await scene.remove('db');
    await scene.release('heir', { releaseName: 'db', chart: { path: 'db' } }, { adopt: 'true' });
    await scene.ready('heir', 1);
  });

  scenario('that is turned to Orphan half-way leaves a release that the helm CLI can upgrade', async (scene) => {
    const path = await scene.chart('web', {
      backup: job('backup', { image: 'sim/crash:7', metadata: hook('pre-delete') }),
    });
    await scene.release('web', { retry: SLOW_RETRY });
    await scene.ready('web', 1);
    await scene.delete('HelmRelease', 'web');
    await scene.reason('web', 'HookFailed');
    await scene.edit('web', { deletionPolicy: 'Orphan' });
    await scene.gone('HelmRelease', 'web');
    await scene.helm4('upgrade', 'web', path);
    expect(await scene.history('web')).to.include({ 2: 'deployed' });
  });

  scenario('cuts short an install that waits', async (scene) => {
    await scene.chart('web', { app: deployment('web', { image: 'sim/never-ready' }) });
    await scene.release('web', { timeout: '30m' });
    await scene.reason('web', 'Progressing', /0 of 1 pods/);
    await scene.remove('web');
    expect([await scene.list('Deployment'), await scene.history('web')]).to.eql([[], {}]);
  });
});

describe('createNamespace', () => {
  const scenario = sideBySide();

  scenario('creates the namespace, where its absence would be refused, and leaves it behind', async (scene) => {
    const targetNamespace = `${scene.namespace}-new`;
    await scene.chart('web', { config: configMap('web') });
    await scene.release('web', { targetNamespace, retry: SLOW_RETRY });
    await scene.reason('web', 'Rejected', /createNamespace/);
    await scene.edit('web', { createNamespace: true });
    await scene.ready('web', 1);
    expect(await scene.in(targetNamespace).history('web')).to.eql({ 1: 'deployed' });
    await scene.remove('web');
    expect((await scene.get('Namespace', targetNamespace)).status.phase).to.equal('Active');
  });

  scenario("goes with the chart's own Namespace", async (scene) => {
    const targetNamespace = `${scene.namespace}-own`;
    await scene.chart('web', {
      config: configMap('web'),
      namespace: 'apiVersion: v1\nkind: Namespace\nmetadata: {name: "{{ .Release.Namespace }}", labels: {tier: web}}',
    });
    await scene.release('web', { targetNamespace, createNamespace: true });
    await scene.ready('web', 1);
    expect((await scene.get('Namespace', targetNamespace)).metadata.labels).to.include({ tier: 'web' });
  });

  scenario('writes nothing to an existing namespace, and needs no rights over it', async (scene) => {
    const { namespace: targetNamespace } = await scene.addNamespace('old');
    const before = await scene.patch('Namespace', targetNamespace, { metadata: { labels: { team: 'blue' } } });
    await scene.create(...deployer(scene.namespace, targetNamespace));
    const proxy = await proxyFor(scene);
    await scene.start({ connection: proxy.connection });
    await scene.chart('app', { config: configMap('{{ .Release.Name }}') });
    const spec = { chart: { path: 'app' }, targetNamespace, createNamespace: true, retry: QUICK_RETRY };
    await scene.release('admin', spec);
    await scene.release('tenant', { ...spec, serviceAccountName: 'deployer' });
    await Promise.all([scene.ready('admin', 1), scene.ready('tenant', 1)]);
    expect(proxy.requests.filter(({ isWrite, path }) => isWrite && /\/namespaces(\/[^/]+)?$/.test(path))).to.eql([]);
    expect(await scene.get('Namespace', targetNamespace)).to.eql(before);
  });

  for (const [wait, metadata] of [
    ['the readiness wait', ''],
    ['a hook', hook('post-install')],
  ]) {
    scenario(`names a namespace that is deleted during ${wait}, and makes it again at no attempt`, async (scene) => {
      const targetNamespace = `${scene.namespace}-new`;
      const target = scene.in(targetNamespace);
      const pods = (behaviour) =>
        scene.sandbox.node.setBehaviour({ namespace: targetNamespace, namePrefix: '' }, behaviour);
      pods('never-ready');
      await scene.chart('web', {
        config: configMap('web'),
        work: metadata ? job('web', { metadata }) : deployment('web'),
      });
      await scene.release('web', { targetNamespace, createNamespace: true, retry: { limit: 0 } });
      await scene.reason('web', 'Progressing', /Waiting for .*(Deployment|Job) /);
      const first = await scene.uid('Namespace', targetNamespace);
      await scene.patch('Namespace', targetNamespace, { metadata: { finalizers: ['example.com/slow'] } });
      await scene.delete('Namespace', targetNamespace);
      await scene.reason('web', 'Progressing', new RegExp(`Namespace ${targetNamespace}: .*delet`));
      expect((await scene.event('web', 'NamespaceDeleted')).message).to.include(targetNamespace);

      pods(undefined);
      await scene.patch('Namespace', targetNamespace, { metadata: { finalizers: null } });
      await scene.ready('web', 1);
      expect(await scene.uid('Namespace', targetNamespace)).to.not.equal(first);
      expect((await target.get('ConfigMap', 'web')).data).to.eql({ value: 'one' });
    });
  }
});
