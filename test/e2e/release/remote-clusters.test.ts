import { expect } from 'chai';
import { HELM_RELEASES } from '../../../src/api/release.js';
import { Discovery } from '../../../src/kube/discovery.js';
import { CRDS, pathOf } from '../../../src/kube/objects.js';
import { type Sandbox, startSandbox } from '../../../src/sandbox/sandbox.js';
import { cliIn } from '../../support/cli.js';
import { connect, Namespace, type Server } from '../../support/cluster.js';
import { createAccount, kubeconfigFor, secret, tokenOf, writeInScene } from '../../support/fixtures/accounts.js';
import { configMap, deployment, hook, job, widgetCrd } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { pinnedEnvironment } from '../../support/programs.js';
import { messageOf, SLOW_RETRY, scenario } from '../../support/scene.js';
import { startApiProxy } from '../../support/servers/api-proxy.js';
import { addNotifier, QUICK_NOTIFY, startReceiver } from '../../support/servers/receiver.js';
import { startRepository } from '../../support/servers/repository.js';
import { eventually } from '../../support/wait.js';

const kubeConfig = { secretRef: { name: 'remote' } };

describe('a second cluster', () => {
  let sandbox: Sandbox;
  let server: Server;

  before(async () => {
    sandbox = await startSandbox({ env: await pinnedEnvironment() });
    server = await connect(sandbox.kubeconfig);
  });

  after(async () => {
    await server?.client.close();
    await sandbox?.stop();
  });

  async function remoteFor(scene) {
    const remote = new Namespace(server, scene.namespace);
    await remote.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: scene.namespace } });
    return remote;
  }

  scenario(
    'gets a release once its kubeconfig comes, and keeps it through a new token and a restart',
    async (scene) => {
      const remote = await remoteFor(scene);
      const repository = await startRepository();
      scene.onClose(() => repository.close());
      const found = 'found: {{ (lookup "v1" "ServiceAccount" .Release.Namespace "deployer").metadata.name }}';
      await repository.publish(
        await scene.chart('web', {
          app: deployment('web'),
          config: configMap('web', found),
          migrate: job('migrate', { metadata: hook('pre-install') }),
        }),
      );
      await scene.release('web', {
        chart: { repository: repository.url, name: 'web' },
        kubeConfig,
        dependsOn: [{ kind: 'ServiceAccount', name: 'deployer' }],
        drift: { mode: 'Correct' },
      });
      const { status } = await scene.reason('web', 'ReferenceNotFound', /Waiting for a kubeconfig/);
      expect([status.phase, status.failures, repository.requests]).to.eql(['WAITING', undefined, []]);
      expect(await scene.metric('render_duration_seconds_count')).to.equal(0);

      await createAccount(remote, 'deployer');
      await scene.create(
        secret('remote', { value: kubeconfigFor(sandbox, { token: await tokenOf(remote, 'deployer') }) }),
      );
      await scene.ready('web', 1);
      expect((await remote.get('ConfigMap', 'web')).data).to.eql({ found: 'deployer' });
      expect([await scene.history('web'), await scene.list('Deployment')]).to.eql([{}, []]);
      const { labels } = (await remote.get('Secret', 'sh.helm.release.v1.web.v1')).metadata;
      expect(labels['windvane.dev/owner-cluster']).to.equal(await scene.uid('Namespace', 'kube-system'));

      await scene.create(secret('remote', { value: kubeconfigFor(sandbox, { token: sandbox.token }) }));
      await scene.reconcile('web');
      await sandbox.restartApiServer();
      await remote.delete('ConfigMap', 'web');
      await remote.exists('ConfigMap', 'web');
      expect(await remote.history('web')).to.eql({ 1: 'deployed' });

      await scene.remove('web');
      expect([await remote.history('web'), await remote.list('Deployment')]).to.eql([{}, []]);
    },
  );

  scenario(
    'is reached only by a plain kubeconfig that is allowed, as the account that the release names',
    async (scene) => {
      const remote = await remoteFor(scene);
      await scene.start({ allowedClusters: [sandbox.server] });
      await scene.chart('app', { config: configMap('{{ .Release.Name }}') });
      await createAccount(remote, 'weak', [{ apiGroups: [''], resources: ['secrets'], verbs: ['*'] }]);
      const { token } = sandbox;
      const cases = {
        exec: [{ exec: { command: 'true' } }, {}, /uses "exec"/],
        file: [{ tokenFile: scene.sandbox.kubeconfig }, {}, /uses "tokenFile"/],
        elsewhere: [{ token }, { server: scene.sandbox.server }, /not an allowed cluster/],
        proxied: [{ token }, { 'proxy-url': scene.sandbox.server }, /not an allowed cluster/],
        weak: [{ token }, {}, /serviceaccount:.*:weak.* cannot/],
      };
      await Promise.all(
        Object.entries(cases).map(async ([name, [user, cluster, message]]) => {
          await scene.create(secret(name, { value: kubeconfigFor(sandbox, user, cluster) }));
          const spec = { chart: { path: 'app' }, serviceAccountName: 'weak', retry: SLOW_RETRY };
          await scene.release(name, { ...spec, kubeConfig: { secretRef: { name } } });
          const failed = await scene.until(name, ({ status }) => status.phase === 'FAILED');
          expect(messageOf(failed)).to.match(message).and.not.include(token);
        }),
      );
      expect(await remote.get('ConfigMap', 'weak')).to.equal(undefined);
    },
    false,
  );

  scenario(
    "is trusted by the system's authorities if its kubeconfig names none",
    async (scene) => {
      const remote = await remoteFor(scene);
      const SSL_CERT_FILE = await writeInScene(scene, 'system.crt', sandbox.caCertificate);
      await spawnOperator(scene, sceneFlags(scene), { SSL_CERT_FILE });
      const value = kubeconfigFor(sandbox, { token: sandbox.token }, { 'certificate-authority-data': null });
      await scene.create(secret('remote', { value }));
      await scene.chart('web', { config: configMap('web') });
      await scene.release('web', { kubeConfig });
      await remote.exists('ConfigMap', 'web');
    },
    false,
  );

  scenario('serves a small release while all the writes of a large one hang', async (scene) => {
    await remoteFor(scene);
    const proxy = await startApiProxy(server.connection);
    scene.onClose(() => proxy.close());
    const held = [];
    proxy.intercept = ({ isWrite, path }) =>
      isWrite && path.includes('/configmaps/many-') ? new Promise((pass) => held.push(pass)) : undefined;
    await scene.create(secret('remote', { value: await proxy.kubeconfig() }));
    await scene.chart('large', { all: `{{ range until 300 }}\n---${configMap('many-{{ . }}', 'a: b')}{{ end }}` });
    await scene.chart('small', { config: configMap('small') });
    await scene.release('large', { kubeConfig });
    await eventually(() => held.length >= 32);
    await scene.release('small', { kubeConfig });
    await new Namespace(server, scene.namespace).exists('ConfigMap', 'small');
    expect(held).to.have.length(32);
  });

  scenario(
    'holds up only its own releases when it hangs',
    async (scene) => {
      await remoteFor(scene);
      const proxy = await startApiProxy(server.connection);
      scene.onClose(() => proxy.close());
      await scene.start({ concurrency: 1 });
      await scene.chart('app', { config: configMap('{{ .Release.Name }}') });
      await scene.create(secret('remote', { value: await proxy.kubeconfig() }));
      await scene.release('far', { chart: { path: 'app' }, kubeConfig });
      await scene.ready('far', 1);

      proxy.intercept = () => 'hold-request';
      const seen = proxy.requests.length;
      await scene.edit('far', { values: { value: 'two' } });
      await eventually(() => proxy.requests.length > seen, 'a request to the hanging cluster');
      await scene.release('near', { chart: { path: 'app' } });
      await scene.ready('near', 1);
      expect(proxy.requests.slice(seen).filter(({ isFromHelm }) => isFromHelm)).to.eql([]);

      proxy.intercept = () => 'drop-request';
      proxy.disconnect();
      await scene.reason('far', 'ClusterUnavailable');
      proxy.intercept = () => undefined;
      await scene.ready('far', 2);

      proxy.intercept = () => 'drop-request';
      await scene.delete('HelmRelease', 'far');
      await scene.reason('far', 'ClusterUnavailable', /Orphan/);
      await scene.edit('far', { deletionPolicy: 'Orphan' });
      await scene.gone('HelmRelease', 'far');
    },
    false,
  );

  describe('that a kubeconfig Secret comes to name', () => {
    const pointAt = (scene, target, token = target.token, cluster = {}) =>
      scene.create(secret('remote', { value: kubeconfigFor(target, { token }, cluster) }));

    /** Deploys `web` through a kubeconfig for the first cluster. */
    async function deployNear(scene, spec = {}, files = {}) {
      await scene.chart('web', { config: configMap('web') }, { files });
      await pointAt(scene, scene.sandbox);
      await scene.release('web', { kubeConfig, ...spec });
      await scene.ready('web', 1);
    }

    scenario('gets no write until the move is approved, also after a restart', async (scene) => {
      await deployNear(
        scene,
        { createNamespace: true, approval: 'Never' },
        { 'crds/widget.yaml': widgetCrd(scene.group) },
      );
      const proxy = await startApiProxy(server.connection);
      scene.onClose(() => proxy.close());
      await scene.create(secret('remote', { value: await proxy.kubeconfig() }));
      const { status } = await scene.reason('web', 'AwaitingApproval', /move to another cluster/);
      await scene.start();
      expect((await scene.reconcile('web')).status.plan.id).to.equal(status.plan.id);
      expect(proxy.requests.filter(({ method }) => method !== 'GET')).to.eql([]);
      const { stdout } = await cliIn(scene).expecting(1, ['diff', 'web']);
      expect(stdout).to.match(/install web 1\.0\.0.*\n# It needs approval to move to another cluster/);

      await scene.annotate('web', 'approve', status.plan.id);
      await new Namespace(server, scene.namespace).exists('ConfigMap', 'web');
      expect((await scene.ready('web', 1)).status.plan).to.equal(undefined);
      expect(await scene.history('web')).to.eql({ 1: 'deployed' });
    });

    scenario('holds a deletion, which uninstalls once the Secret is put back', async (scene) => {
      await deployNear(scene);
      await pointAt(scene, sandbox);
      await scene.reason('web', 'AwaitingApproval');
      await scene.delete('HelmRelease', 'web');
      await scene.reason('web', 'AwaitingApproval', /put a kubeconfig .* Orphan/);
      await pointAt(scene, scene.sandbox);
      await scene.gone('HelmRelease', 'web');
      expect(await scene.get('ConfigMap', 'web')).to.equal(undefined);
    });

    scenario(
      'is told from a new address of the same one, by an account that may not read kube-system',
      async (scene) => {
        const remote = await remoteFor(scene);
        await Promise.all([createAccount(scene, 'deployer'), createAccount(remote, 'deployer')]);
        const token = await tokenOf(scene, 'deployer');
        await scene.chart('web', { config: configMap('web') });
        await pointAt(scene, scene.sandbox, token);
        await scene.release('web', { kubeConfig });
        await scene.ready('web', 1);
        await pointAt(scene, scene.sandbox, token, { 'tls-server-name': 'kubernetes' });
        await scene.edit('web', { values: { value: 'two' } });
        await scene.ready('web', 2);
        await pointAt(scene, sandbox, await tokenOf(remote, 'deployer'));
        await scene.reason('web', 'AwaitingApproval', /another cluster/);
        expect(await remote.history('web')).to.eql({});
      },
    );
  });

  // The rest would disturb other tests' cluster.
  scenario(
    'with a broken API group still takes releases, and does not have that group pass for gone',
    async (scene) => {
      const remote = await remoteFor(scene);
      await remote.create({
        apiVersion: 'apiregistration.k8s.io/v1',
        kind: 'APIService',
        metadata: { name: `v1.${scene.group}` },
        spec: {
          ...{ group: scene.group, version: 'v1', groupPriorityMinimum: 1, versionPriority: 1 },
          service: { namespace: scene.namespace, name: 'absent' },
        },
      });
      const discovery = new Discovery(server.client);
      await eventually(() =>
        discovery.findAnyVersion({ apiVersion: `${scene.group}/v1`, kind: 'Widget' }).then(
          () => false,
          (error) => /registered but does not answer/.test(error.message),
        ),
      );
      expect(await discovery.find({ apiVersion: 'absent.example.com/v1', kind: 'Widget' })).to.equal(undefined);
      await scene.chart('web', { config: configMap('web') });
      await scene.create(secret('remote', { value: kubeconfigFor(sandbox, { token: sandbox.token }) }));
      await scene.release('web', { kubeConfig });
      await scene.ready('web', 1);
    },
  );

  scenario(
    "without Windvane's CRD has an operator that is alive but not ready, until the CRD comes",
    async (scene) => {
      const path = pathOf(CRDS, undefined, `${HELM_RELEASES.plural}.windvane.dev`);
      await server.client.request('DELETE', path);
      await eventually(async () => !(await server.client.get(path)));
      const operator = await spawnOperator(scene, sceneFlags(scene, sandbox.kubeconfig));
      const isReady = async () => (await operator.fetch('/readyz')).status === 200;
      await eventually(async () => /CRD is not installed/.test((await operator.fetch('/readyz')).text));
      expect([await isReady(), (await operator.fetch('/healthz')).status]).to.eql([false, 200]);
      await (await connect(sandbox.kubeconfig)).client.close();
      await eventually(isReady);
      await server.client.request('DELETE', path);
      await eventually(async () => !(await isReady()));
    },
    false,
  );

  scenario(
    "without the Notifier's CRD has an operator that says what to apply, and takes no lease until then",
    async (scene) => {
      await (await connect(sandbox.kubeconfig)).client.close();
      const path = pathOf(CRDS, undefined, 'notifiers.windvane.dev');
      await server.client.request('DELETE', path);
      const served = () => server.client.request('GET', '/apis/windvane.dev/v1');
      await eventually(async () => !JSON.stringify(await served()).includes('notifiers'));
      const flags = [...sceneFlags(scene, sandbox.kubeconfig), '--leader-elect', '--operator-namespace=default'];
      const operator = await spawnOperator(scene, flags);
      const advice = 'the Notifier CRD is not installed; run: kubectl apply --server-side -f crds/';
      await operator.logged(advice);
      expect((await operator.fetch('/readyz')).text).to.include(advice);
      expect(operator.entries().map(({ msg }) => msg)).to.eql(['started', advice]);
      await (await connect(sandbox.kubeconfig)).client.close();
      await operator.logged('leading');
    },
    false,
  );

  scenario(
    "without the set's CRD starts no operator, while one that is at work goes on deploying and notifying",
    async (scene) => {
      await (await connect(sandbox.kubeconfig)).client.close();
      await server.client.request('DELETE', pathOf(CRDS, undefined, 'helmreleasesets.windvane.dev'));
      const served = () => server.client.request('GET', '/apis/windvane.dev/v1');
      await eventually(async () => !JSON.stringify(await served()).includes('helmreleasesets'));
      const operator = await spawnOperator(scene, sceneFlags(scene, sandbox.kubeconfig));
      await operator.logged('the HelmReleaseSet CRD is not installed; run: kubectl apply --server-side -f crds/');

      // As a standby does that takes the lease now.
      const [remote, receiver] = await Promise.all([remoteFor(scene), startReceiver(scene)]);
      await scene.chart('web', { config: configMap('web') });
      await scene.start({ connection: server.connection, notifyTiming: QUICK_NOTIFY });
      await addNotifier(remote, 'team', { url: receiver.url }, { events: ['Deployed'] });
      const spec = { chart: { path: 'web' } };
      await remote.create({ apiVersion: 'windvane.dev/v1', kind: 'HelmRelease', metadata: { name: 'web' }, spec });
      await receiver.hears('Deployed web');
    },
    false,
  );
});
