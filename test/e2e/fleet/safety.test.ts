import { expect } from 'chai';
import { installCrds } from '../../../src/cli/install-crds.js';
import { createAccount, grant, secret, userOf } from '../../support/fixtures/accounts.js';
import { DEV, EDGE_CLUSTERS, Fleet, fleetChart, running, useThreeClusters } from '../../support/fleet.js';
import { messageOf, QUICK_RETRY, SLOW_RETRY, scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { eventually } from '../../support/wait.js';

const LABELS = { dev: { env: 'dev' }, east: { env: 'prod' }, west: { env: 'prod' } };
const uidsOn = (clusters) =>
  Promise.all(clusters.map(async (each) => (await each.get('Deployment', 'app'))?.metadata.uid));
const label = (scene, name, fleet) => scene.patch('Secret', name, { metadata: { labels: { fleet } } });

describe('a set on three clusters', () => {
  const join = useThreeClusters();

  async function open(scene, more = {}, template = {}) {
    const [clusters, repository, proxy] = await Promise.all([join(scene, LABELS), scene.repository(), proxyFor(scene)]);
    await repository.publish(await fleetChart(scene));
    const chart = { repository: repository.url, name: 'app', version: '^1' };
    const spec = { targets: EDGE_CLUSTERS, template: { spec: { chart, retry: SLOW_RETRY, ...template } }, ...more };
    return { fleet: new Fleet(scene), spec, clusters, repository, proxy };
  }

  scenario(
    'uninstalls nothing when every label goes, the listing fails, or the set or its CRD is deleted',
    async (scene) => {
      const { fleet, spec, clusters, proxy } = await open(scene);
      await scene.start({ connection: proxy.connection });
      await fleet.apply(spec);
      await fleet.deployed(1);
      const [uids, generations] = [await uidsOn(clusters), await fleet.generations()];
      const expectUntouched = async () => {
        expect([await uidsOn(clusters), await fleet.generations()]).to.eql([uids, generations]);
        const deletes = proxy.requests.filter(
          ({ method, path }) => method === 'DELETE' && path.includes('helmreleases/'),
        );
        expect(deletes).to.eql([]);
      };

      for (const name of Object.keys(LABELS)) await label(scene, name, null);
      await fleet.reason('AwaitingApproval', /uninstalled from 3 targets .* \(dev, east, west\)/);
      await fleet.edit({ removal: 'Uninstall' });
      expect((await fleet.reason('AwaitingApproval')).status.approval.destructive).to.equal(true);
      await expectUntouched();
      for (const name of Object.keys(LABELS)) await label(scene, name, 'edge');
      await fleet.deployed(1);

      for (const code of [500, 403, 404]) {
        proxy.intercept = ({ path, query }) =>
          path.endsWith('/secrets') && query.get('labelSelector') === 'owner!=helm' ? code : undefined;
        await scene.patch('Secret', 'dev', { metadata: { labels: { round: `${code}` } } });
        await fleet.reason('TargetsUnavailable', code === 403 ? /cannot be listed.*grant/ : new RegExp(`${code}`));
        await expectUntouched();
      }
      proxy.intercept = () => undefined;
      await fleet.deployed(1);

      await scene.delete('HelmReleaseSet', 'shop');
      await scene.gone('HelmReleaseSet', 'shop');
      await expectUntouched();
      await fleet.apply({ ...spec, deletionPolicy: 'Uninstall' });
      await fleet.reason('TargetsUnavailable', /3 targets left behind.*annotate the set with windvane.dev\/adopt/);
      await fleet.annotate('adopt', 'true');
      await fleet.deployed(1);
      await fleet.annotate('adopt', null);
      await expectUntouched();

      scene.onClose(() => installCrds(scene.server.client));
      await scene.kubectl('delete', 'crd/helmreleasesets.windvane.dev');
      await expectUntouched();
      await installCrds(scene.server.client);
      await fleet.apply(spec);
      await fleet.until(({ status }) => status.phase === 'DEPLOYED');
      await expectUntouched();
      for (const cluster of clusters) expect(await cluster.history('shop')).to.eql({ 1: 'deployed' });
    },
    false,
  );

  scenario('uninstalls what was approved or asked for, last stage first', async (scene) => {
    const { fleet, spec, clusters } = await open(scene, { stages: [DEV, { name: 'prod' }] });
    const isInstalled = async () => (await uidsOn(clusters)).map(Boolean);
    await fleet.apply(spec);
    await fleet.deployed(1);

    await label(scene, 'east', null);
    const { status } = await fleet.reason('AwaitingApproval', /\(east\)/);
    await label(scene, 'west', null);
    await fleet.reason('AwaitingApproval', /\(east, west\)/);
    await fleet.annotate('approve', status.approval.id);
    await fleet.reconcile();
    expect(await isInstalled(), 'after an approval of other removals').to.eql([true, true, true]);
    await label(scene, 'east', 'edge');
    await fleet.approve(/\(west\)/);
    await scene.gone('HelmRelease', 'shop-west');
    expect(await isInstalled()).to.eql([true, true, false]);

    await fleet.edit({ deletionPolicy: 'Uninstall' });
    await scene.patch('HelmRelease', 'shop-east', {
      metadata: { finalizers: ['windvane.dev/finalizer', 'example.com/hold'] },
    });
    await scene.delete('HelmReleaseSet', 'shop');
    await clusters[1].gone('Deployment', 'app');
    await fleet.reason('Progressing', /^Uninstalling from east/);
    expect((await fleet.child('dev')).metadata.deletionTimestamp).to.equal(undefined);
    await scene.patch('HelmRelease', 'shop-east', { metadata: { finalizers: null } });
    await scene.gone('HelmReleaseSet', 'shop');
    expect([await isInstalled(), await scene.list('ControllerRevision')]).to.eql([[false, false, false], []]);
  });

  scenario(
    'skips no stage, cuts no soak and keeps to maxParallel when the operator is killed at every write',
    async (scene) => {
      const SOAK_MS = 2000;
      const stages = (soak) => [
        { ...DEV, soak },
        { name: 'prod', maxParallel: 1, approval: soak !== '0s' },
      ];
      const opened = await open(scene, { stages: stages('0s') }, { retry: QUICK_RETRY });
      const { fleet, spec, clusters, repository, proxy } = opened;
      const [dev, east, west] = clusters;
      const config = { connection: proxy.connection, cacheDir: `${scene.directory}/cache` };
      await scene.start(config);
      await fleet.apply(spec);
      await fleet.deployed(1);
      await scene.stop();
      await repository.publish(await fleetChart(scene, '1.1.0'));
      await fleet.edit({ stages: stages(`${SOAK_MS}ms`), template: { spec: { chart: { version: '1.1.0' } } } });

      const isDone = async (cluster) => (await cluster.history('shop'))[2] === 'deployed';
      const faults: string[] = [];
      const given: string[] = [];
      let devDoneAt: number | undefined;
      /** Looks at the clusters themselves, just before the API server hears of the write. */
      async function judge({ path, body }) {
        if (path.endsWith('.shop.v2') && body.includes('"status":"deployed"')) devDoneAt ??= Date.now();
        const target = /helmreleases\/shop-(east|west)$/.exec(path)?.[1];
        if (!target || !body.includes('"/spec"')) return;
        const [other, otherName] = target === 'east' ? [west, 'west'] : [east, 'east'];
        if (!(await isDone(dev))) faults.push(`${target} came before dev`);
        if (!(Date.now() - devDoneAt >= SOAK_MS)) faults.push(`${target} came before the soak's end`);
        if (!(await fleet.get()).metadata.annotations?.['windvane.dev/approve'])
          faults.push(`${target} was not approved`);
        if (given.includes(otherName) && !(await isDone(other))) faults.push(`${target} came beside ${otherName}`);
        given.push(target);
      }

      // The server gets the write, and the operator never hears of that, nor sends anything more.
      const killedAt = new Set<string>();
      let fatal: { code?: number } | undefined;
      const intercept = async (request) => {
        if (fatal) return 'drop-request';
        if (!request.isWrite || request.path.includes('/events')) return undefined;
        const gist = request.body.replace(/"(resourceVersion|\w+(At|Time)|release)":"[^"]*"|"value":"\d+"/g, '');
        const write = `${request.headers.host} ${request.method} ${request.path} ${gist}`;
        const isNew = !killedAt.has(write);
        if (isNew) fatal = request;
        killedAt.add(write);
        await judge(request);
        return isNew ? 'hold-reply' : undefined;
      };
      for (const each of [proxy, ...clusters.map((cluster) => cluster.proxy)]) each.intercept = intercept;
      const isOver = async () => {
        const { metadata, status } = await fleet.get();
        if (status.approval && !metadata.annotations) await fleet.annotate('approve', status.approval.id);
        return status.lastCompleteRevision === 2;
      };
      while (!(await isOver())) {
        fatal = undefined;
        await scene.start(config);
        await eventually(async () => fatal?.code || (await isOver()), 'the next write');
        await scene.stop();
      }
      expect([faults, given]).to.eql([[], ['east', 'west']]);
      expect([...killedAt].filter((write) => write.includes('/helmreleasesets/'))).to.have.length.above(8);
      for (const cluster of clusters) {
        expect((await running(cluster)).version).to.equal('1.1.0');
        expect(await cluster.history('shop')).to.eql({ 1: 'superseded', 2: 'deployed' });
      }
    },
    false,
  ).timeout(400_000);

  scenario(
    "of a tenant reaches no namespace, Secret or cluster that the tenant's account could not",
    async (scene) => {
      const { fleet, spec, clusters, repository } = await open(scene);
      const other = await scene.addNamespace('other');
      await other.create(secret('private', { 'values.yaml': 'password: not-for-the-tenant' }));
      const rule = (apiGroup, resources, verbs, more = {}) => ({ apiGroups: [apiGroup], resources, verbs, ...more });
      const rights = (...rules) => grant(scene, userOf(scene, 'default'), rules);
      await createAccount(scene, 'default', [rule('', ['configmaps'], ['*'])]);
      const allowedClusters = clusters.slice(0, 2).map(({ proxy }) => proxy.connection.server);
      await scene.start({ multiTenant: true, allowedSources: [repository.url], allowedClusters });
      const withTemplate = (more) => ({ ...spec, template: { spec: { ...spec.template.spec, ...more } } });
      const expectNoChild = async () => expect(await scene.list('HelmRelease')).to.eql([]);

      await fleet.apply(spec);
      await fleet.reason('TargetsUnavailable', /Secrets .* cannot be listed.*:default may not/);
      await fleet.apply({ ...spec, targets: [{ namespaces: {} }] });
      expect(JSON.stringify(await fleet.reason('TargetsUnavailable', /Namespaces cannot/))).not.to.include(
        'kube-system',
      );
      const listed = [{ name: 'theirs', targetNamespace: other.namespace }];
      await fleet.apply({
        ...withTemplate({ valuesFrom: [{ kind: 'Secret', name: 'dev', valuesKey: 'value' }] }),
        targets: listed,
      });
      await fleet.reason('NotAllowed', /Secret/);
      await fleet.apply({ ...withTemplate({ chart: { path: 'app' } }), targets: listed });
      await fleet.reason('NotAllowed', /local|path/i);
      await fleet.apply({ ...spec, targets: listed });
      await fleet.reason('NotAllowed', /HelmRelease shop-theirs cannot be written/);
      await expectNoChild();

      await rights(rule('windvane.dev', ['helmreleases'], ['*']), rule('', ['secrets', 'configmaps'], ['*']));
      await fleet.annotate('reconcile', 'again');
      await scene.reason('shop-theirs', 'NotAllowed');
      await fleet.apply({ ...spec, removal: 'Orphan' });
      expect(messageOf(await scene.reason('shop-west', 'NotAllowed'))).to.include('--allowed-cluster');
      await Promise.all(['dev', 'east'].map((name) => scene.until(`shop-${name}`, ({ status }) => status.release)));
      expect(clusters[2].proxy.requests).to.eql([]);
      expect([await other.list('Deployment'), await other.history('shop')]).to.eql([[], {}]);
      expect(JSON.stringify(await scene.list('Secret', 'windvane.dev/set'))).to.equal('[]');
    },
    false,
  );
});
