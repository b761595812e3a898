import { cp, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { secret } from '../support/fixtures/accounts.js';
import { CHART } from '../support/fixtures/own-chart.js';
import { Fleet, selecting } from '../support/fleet.js';
import { messageOf, SLOW_RETRY } from '../support/scene.js';
import { addNotifier, notifierReason } from '../support/servers/receiver.js';
import { eventually, PATIENCE } from '../support/wait.js';
import type { Platform } from './platform.js';
import { podFaults } from './pod-faults.js';
import { Site, SYSTEM } from './site.js';

const CRD = ['CustomResourceDefinition', 'helmreleases.windvane.dev'] as const;
const SET_CRD = ['CustomResourceDefinition', 'helmreleasesets.windvane.dev'] as const;
const OPERATOR = `system:serviceaccount:${SYSTEM}:windvane`;
const RELEASES = { group: 'windvane.dev', resource: 'helmreleases', namespace: 'apps' };
const NOTIFIERS = { ...RELEASES, resource: 'notifiers' };
const SETS = { ...RELEASES, resource: 'helmreleasesets' };
const SETUP_MS = 20 * 60_000;
const STEP_MS = 3 * 60_000 * PATIENCE;

const binding = (name, role, subject) => ({
  apiVersion: 'rbac.authorization.k8s.io/v1',
  kind: 'RoleBinding',
  metadata: { name },
  roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: role },
  subjects: [subject],
});

const refusal = (attempt: Promise<unknown>) =>
  attempt.then(
    () => 'it was not refused',
    (error) => error.message,
  );

/** What is tried on every cluster. */
export function installScenarios(open: () => Promise<Platform>) {
  let platform: Platform;
  let site: Site;

  before(async function () {
    this.timeout(SETUP_MS);
    platform = await open();
    site = await Site.on(platform);
    await site.create(
      binding('editor', 'edit', { kind: 'User', name: 'editor' }),
      binding('admin', 'admin', { kind: 'User', name: 'admin' }),
      binding('deployer', 'edit', { kind: 'ServiceAccount', name: 'deployer', namespace: 'apps' }),
      { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'deployer' } },
    );
  });

  after(async function () {
    this.timeout(SETUP_MS);
    await site?.server.client.close();
    if (site) await rm(site.directory, { recursive: true, force: true });
    await platform?.close();
  });

  describe('names the cause of', function () {
    this.timeout(2 * STEP_MS);
    before(() => site.install(CHART, 'replicas=1'));
    podFaults(() => site);
    after(async () => {
      await site.system.helm4('uninstall', 'windvane');
      await site.rolledOut();
      await site.delete(...CRD);
      await site.gone(...CRD);
    });
  });

  describe('through its life', function () {
    this.timeout(STEP_MS);
    life(() => site);
  });
}

/** The life of one installation. Each step goes on from the one before. */
function life(siteOf: () => Site) {
  let site: Site;
  let working: string;
  let failing: string;
  before(() => {
    site = siteOf();
    [working, failing] = ['ready', 'crash:3'].map(site.platform.image);
  });

  const shortNames = async () => (await site.get(...CRD)).spec.names.shortNames;
  const setValue = (value: string) => site.edit('web', { values: { value } });

  async function deleteCrdAndCompare() {
    const before = await site.footprint('web');
    await site.delete(...CRD);
    await site.gone(...CRD);
    expect(await site.footprint('web')).to.eql(before);
  }

  /** Takes a set through two revisions and its deletion, which needs every right that a set can. */
  async function runSet(targets, template = {}) {
    const fleet = new Fleet(site);
    const values = (value: string) => secret('shop', { 'values.yaml': `value: ${value}` });
    const stored = async () => {
      const lists = ['ControllerRevision', 'ConfigMap', 'Secret'].map((kind) => site.list(kind, 'windvane.dev/set'));
      return (await Promise.all(lists)).map(({ length }) => length);
    };
    const chart = { configMapRef: { name: 'chart' } };
    const spec = { chart, valuesFrom: [{ kind: 'Secret', name: 'shop' }], ...template };
    await site.create(values('one'));
    await fleet.apply({ targets, template: { spec }, deletionPolicy: 'Uninstall' });
    await fleet.deployed(1);
    await site.create(values('two'));
    await fleet.deployed(2);
    expect((await site.get('ConfigMap', 'shop')).data.value).to.equal('two');
    await eventually(async () => expect(await stored()).to.eql([1, 1, 1]));
    await site.delete('HelmReleaseSet', 'shop');
    await site.gone('HelmReleaseSet', 'shop');
    expect([await site.get('ConfigMap', 'shop'), await stored()]).to.eql([undefined, [0, 0, 0]]);
  }

  it('starts cluster-wide, in a namespace that enforces restricted pod security', async () => {
    // A chart with an older CRD, for the upgrade further down.
    const older = join(site.directory, 'older');
    await cp(CHART, older, { recursive: true });
    const file = join(older, 'files/crds/helmreleases.yaml');
    await writeFile(file, (await readFile(file, 'utf8')).replace('- wvr\n', '- older\n'));
    await site.install(older);
    expect(await site.system.list('Pod')).to.have.length(2);
    expect(await refusal(site.system.kubectl('run', 'root', '--image=none', '--dry-run=server'))).to.include(
      'violates PodSecurity',
    );
  });

  it('installs, upgrades and uninstalls releases', async () => {
    await site.app('web', { values: { image: working, hook: { image: working, code: 0 } } });
    await site.app('brief', {}, 'other');
    await site.ready('web', 1);
    expect((await site.get('Deployment', 'web')).status.readyReplicas).to.equal(1);
    await setValue('two');
    await site.ready('web', 2);
    expect((await site.get('ConfigMap', 'web')).data.value).to.equal('two');

    await site.ready('brief', 1, 'other');
    await site.in('other').delete('HelmRelease', 'brief');
    await site.in('other').gone('HelmRelease', 'brief');
    expect(await site.in('other').get('ConfigMap', 'brief')).to.equal(undefined);
  });

  it('goes on when its pods are deleted', async () => {
    const leader = async () => (await site.system.get('Lease', 'windvane')).spec.holderIdentity;
    const before = await leader();
    await site.system.kubectl('delete', 'pods', '--all');
    await site.rolledOut();
    await setValue('three');
    await site.ready('web', 3);
    expect(await leader())
      .to.be.a('string')
      .that.does.not.equal(before);
  });

  it('lets only cluster administrators create HelmReleases', async () => {
    await eventually(() => site.may('admin', 'create', { resource: 'configmaps', namespace: 'apps' }));
    for (const user of ['editor', 'admin']) {
      for (const verb of ['create', 'patch'])
        for (const kind of [RELEASES, SETS]) expect(await site.may(user, verb, kind), user).to.equal(false);
    }
  });

  it('refuses to let tenants in beside an operator that would act with its own rights', async () => {
    const second = site.in('other').helm4('install', 'second', CHART, '--set', 'multiTenant=true,crds.install=false');
    expect(await refusal(second)).to.include(`${SYSTEM}/windvane runs Windvane with --multi-tenant=false`);
  });

  it('updates the CRDs with helm upgrade', async () => {
    expect(await shortNames()).to.eql(['older']);
    await site.edit('web', { serviceAccountName: 'deployer' });
    await site.install(CHART, 'multiTenant=true', 'replicas=1');
    expect(await shortNames()).to.eql(['wvr']);
  });

  it('with multiTenant, lets editors in and gives their releases only the rights of their account', async () => {
    await eventually(() => site.may('editor', 'create', RELEASES));
    expect(await site.may('admin', 'list', RELEASES)).to.equal(true);
    expect(await site.may('editor', 'create', { ...RELEASES, namespace: 'other' })).to.equal(false);
    expect(await site.may('admin', 'patch', { ...RELEASES, subresource: 'status' })).to.equal(false);
    expect(await site.may('editor', 'create', NOTIFIERS)).to.equal(true);
    expect(await site.may('admin', 'patch', { ...NOTIFIERS, subresource: 'status' })).to.equal(false);
    await addNotifier(site, 'team', { url: 'http://127.0.0.1:1/' }, { selector: { matchLabels: { no: 'match' } } });
    await notifierReason(site, 'team', 'NotAllowed');
    expect(await site.may(OPERATOR, 'create', { resource: 'configmaps', namespace: 'apps' })).to.equal(false);

    const asEditor = async (name, spec) =>
      site.server.client.as('editor').request('POST', await site.path('HelmRelease'), {
        body: {
          apiVersion: 'windvane.dev/v1',
          kind: 'HelmRelease',
          metadata: { name },
          spec: { chart: { configMapRef: { name: 'chart' } }, retry: SLOW_RETRY, ...spec },
        },
      });
    const serviceAccountName = 'deployer';
    await asEditor('own', { serviceAccountName, approval: 'Always', values: { image: working } });
    await asEditor('hook', { serviceAccountName, values: { hook: { image: failing, code: 3 } } });
    await asEditor('abroad', { serviceAccountName, values: { configIn: 'other' } });
    await asEditor('nameless', {});
    await site.annotate('own', 'approve', (await site.reason('own', 'AwaitingApproval')).status.plan.id);
    await site.ready('own', 1);
    await site.reason('hook', 'HookFailed', /exited with code 3/);
    await site.until('abroad', (release) => messageOf(release).includes('serviceaccount:apps:deployer'));
    await site.until('nameless', (release) => messageOf(release).includes('serviceaccount:apps:default'));
    expect(await site.in('other').get('ConfigMap', 'abroad')).to.equal(undefined);
    expect(await site.get('ConfigMap', 'nameless')).to.equal(undefined);

    await site.patch('ConfigMap', 'own', { data: { value: 'edited' } });
    await site.condition('own', 'Drifted', 'True');
    await site.edit('nameless', { serviceAccountName });
    await Promise.all(['own', 'hook', 'abroad', 'nameless'].map((name) => site.remove(name)));
    expect(await site.get('ConfigMap', 'own')).to.equal(undefined);
  });

  it('with multiTenant, runs a set with only the rights of its account', async () => {
    expect([await site.may('editor', 'create', SETS), await site.may('editor', 'watch', SETS)]).to.eql([true, true]);
    expect(await site.may('admin', 'patch', { ...SETS, subresource: 'status' })).to.equal(false);
    for (const verb of ['create', 'delete']) expect(await site.may(OPERATOR, verb, RELEASES), verb).to.equal(false);
    const [fleet, account] = [new Fleet(site, 'everywhere'), { serviceAccountName: 'deployer' }];
    const spec = { chart: { configMapRef: { name: 'chart' } }, ...account };
    await fleet.apply({ targets: [{ namespaces: selecting({}) }], template: { spec } });
    await runSet([{ name: 'here' }], account);
    await fleet.reason('TargetsUnavailable', /serviceaccount:apps:deployer may not/);
    await site.delete('HelmReleaseSet', fleet.name);
    await site.gone('HelmReleaseSet', fleet.name);
  });

  it('leaves every release, HelmRelease and CRD when the chart is removed', async () => {
    const state = async () => [await site.footprint('web'), await site.uid('HelmRelease', 'web')];
    const before = await state();
    await site.system.helm4('uninstall', 'windvane');
    await site.rolledOut();
    expect(await state()).to.eql(before);
    expect((await site.get(...CRD)).metadata).to.not.have.property('deletionTimestamp');
    expect((await site.get('HelmRelease', 'web')).metadata).to.not.have.property('deletionTimestamp');
    await eventually(async () => !(await site.may('editor', 'create', RELEASES)), 'editors to be shut out again');
  });

  it('takes the releases up again when installed for one namespace, with rights only there', async () => {
    await site.app('unwatched', {}, 'other');
    await site.install(CHART, 'watchNamespaces={apps}', 'replicas=1');
    await site.edit('web', { serviceAccountName: null, values: { value: 'four' } });
    const held = await site.reason('web', 'AwaitingApproval', /rights/);
    await site.annotate('web', 'approve', held.status.plan.id);
    await site.ready('web', 4);
    await notifierReason(site, 'team', 'Configured');
    expect(await site.list('ClusterRoleBinding', 'app.kubernetes.io/name=windvane')).to.eql([]);
    for (const namespace of ['other', SYSTEM])
      expect(await site.may(OPERATOR, 'list', { resource: 'secrets', namespace })).to.equal(false);
    expect((await site.in('other').get('HelmRelease', 'unwatched')).status).to.eql({ observedGeneration: -1 });
  });

  it('runs a set there with no role to deploy by, and goes on with releases when the CRD of sets is deleted', async () => {
    const { metadata, subjects } = await site.get('RoleBinding', `${SYSTEM}:windvane:deploy:cluster-admin`);
    await site.delete('RoleBinding', metadata.name);
    await eventually(async () => !(await site.may(OPERATOR, 'create', { resource: 'pods', namespace: 'apps' })));
    const account = { serviceAccountName: 'deployer' };
    await runSet([{ name: 'here' }], account);
    await site.create(binding(metadata.name, 'cluster-admin', subjects[0]));

    const fleet = new Fleet(site, 'kept');
    const spec = { chart: { configMapRef: { name: 'chart' } }, ...account };
    await fleet.apply({ targets: [{ name: 'here' }], template: { spec }, deletionPolicy: 'Uninstall' });
    await fleet.deployed(1);
    await site.delete(...SET_CRD);
    await site.gone(...SET_CRD);
    await site.edit('kept-here', { values: { value: 'alone' } });
    await site.ready('kept-here', 2);
    await site.remove('kept-here');
  });

  it('uninstalls no release when the CRD is deleted under a namespaced operator', deleteCrdAndCompare);

  it('installs from deploy/ with kubectl apply -k, and adopts what was left', async () => {
    await site.system.helm4('uninstall', 'windvane');
    await site.rolledOut();
    await site.applyManifests();
    const values = { image: working, hook: { image: working, code: 0 }, value: 'four' };
    await site.release('web', { chart: { configMapRef: { name: 'chart' } }, values }, { adopt: 'true' });
    await site.ready('web', 4);
  });

  it('uninstalls no release when the CRD is deleted under a cluster-wide operator', deleteCrdAndCompare);
}
