import { expect } from 'chai';
import { writeInScene } from '../../support/fixtures/accounts.js';
import { configMap, hook, job } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { eventually } from '../../support/wait.js';

const withoutOperator = (title, body) => scenario(title, body, false);
const isLease = ({ path }) => path.includes('/leases');

describe('replicas', () => {
  withoutOperator(
    'ride out an outage, and take over from a frozen leader, which writes nothing more',
    async (scene) => {
      const proxy = await proxyFor(scene);
      const kubeconfig = await writeInScene(scene, 'kubeconfig', await proxy.kubeconfig());
      const first = await spawnOperator(scene, [...sceneFlags(scene, kubeconfig), '--leader-elect']);
      await first.logged('leading');
      const second = await spawnOperator(scene, [...sceneFlags(scene), '--leader-elect']);
      await scene.chart('web', {
        config: configMap('web'),
        migrate: job('migrate', { metadata: hook('pre-upgrade') }),
      });
      await scene.release('web');
      await scene.ready('web', 1);
      await second.logged('standing by');
      expect((await second.fetch('/readyz')).status).to.equal(200);
      expect((await second.fetch('/metrics')).text).to.include('windvane_leader 0');

      const renewals = () =>
        proxy.requests.filter((request) => isLease(request) && request.isWrite && request.code).length;
      const nextRenewal = (before = renewals()) => eventually(() => renewals() > before, 'a renewal');
      await nextRenewal();
      const outageEnds = Date.now() + 5000;
      proxy.intercept = (request) => {
        if (Date.now() < outageEnds) return request.isWatch ? 'drop-request' : 'hold-request';
      };
      proxy.disconnect();
      await nextRenewal();
      expect(first.entries().map(({ msg }) => msg)).to.not.include('lost the lease');

      scene.pods('migrate', 'never-ready');
      await scene.edit('web', { values: { value: 'two' } });
      await eventually(() => scene.startedPods('migrate').length === 1, 'the hook');
      first.child.kill('SIGSTOP');
      await second.logged('leading');
      const seen = proxy.requests.length;
      // The old leader wakes to a finished hook, with the rest of the upgrade before it.
      second.child.kill('SIGSTOP');
      scene.pods('migrate', undefined);
      await scene.exists('Job', 'migrate', ({ status }) => status.succeeded);
      first.child.kill('SIGCONT');
      second.child.kill('SIGCONT');
      await first.logged('lost the lease');
      await scene.ready('web', 2);
      expect(proxy.requests.slice(seen).filter(({ isWrite }) => isWrite)).to.eql([]);
      expect(await scene.history('web')).to.eql({ 1: 'superseded', 2: 'deployed' });
      expect(scene.startedPods('migrate')).to.have.length(1);

      expect((await second.end('SIGTERM')).code).to.equal(0);
      await scene.edit('web', { values: { value: 'three' } });
      await scene.ready('web', 3);
    },
  );

  withoutOperator('act as shards with a lease each, which they give up when stopped', async (scene) => {
    const shard = (name) => spawnOperator(scene, [...sceneFlags(scene), '--leader-elect', `--selector=shard=${name}`]);
    const [a, b] = [await shard('a'), await shard('b')];
    const assign = (name, shard) => scene.patch('HelmRelease', name, { metadata: { labels: { shard } } });
    const releasesOf = (operator) =>
      operator.entries().flatMap(({ reason, release }) => (reason === 'Deployed' ? release.split('/')[1] : []));
    await scene.chart('app', { config: configMap('{{ .Release.Name }}') });
    const chart = { path: 'app' };
    await scene.release('web', { chart, dependsOn: [{ name: 'db' }] });
    await Promise.all(['db', 'nobodys'].map((name) => scene.release(name, { chart })));
    await assign('web', 'a');
    await scene.reason('web', 'DependencyNotReady');
    await assign('db', 'b');
    await scene.ready('web', 1);

    await scene.patch('HelmRelease', 'web', {
      metadata: { labels: { shard: 'b' } },
      spec: { values: { value: 'two' } },
    });
    await scene.ready('web', 2);
    expect((await scene.get('HelmRelease', 'nobodys')).metadata.finalizers).to.equal(undefined);
    const holders = async () => (await scene.list('Lease')).map(({ spec }) => Boolean(spec.holderIdentity));
    expect(await holders()).to.eql([true, true]);
    await Promise.all([a.end('SIGTERM'), b.end('SIGTERM')]);
    expect(await holders()).to.eql([false, false]);
    expect([releasesOf(a), releasesOf(b)]).to.eql([['web'], ['db', 'web']]);
  });
});
