import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import {
  createAccount,
  kubeconfigFor,
  secret,
  tokenOf,
  userOf,
  writeInScene,
} from '../../support/fixtures/accounts.js';
import { configMap } from '../../support/fixtures/templates.js';
import { sceneFlags, spawnOperator } from '../../support/operator-process.js';
import { messageOf, QUICK_RETRY, SLOW_RETRY } from '../../support/scene.js';
import { startMoto } from '../../support/servers/cloud/aws.js';
import { cloudFor } from '../../support/servers/cloud/scene.js';
import { registryProgram } from '../../support/servers/registry.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

describe('cloud identity', () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  before(async function () {
    this.timeout(600_000);
    [moto] = await Promise.all([startMoto(), registryProgram()]);
  });
  const scenario = sideBySide();
  after(() => moto?.close());

  /** A cloud whose registry has a chart, and the spec that takes it from there. */
  async function withChart(scene, provider) {
    const cloud = await cloudFor(scene, provider, moto.host);
    const publish = async (version: string) =>
      cloud.storage.push(
        await scene.chart('web', { config: configMap('{{ .Release.Name }}', `version: v${version}`) }, { version }),
      );
    await publish('1.0.0');
    const chart = { name: `oci://${cloud.registry}/charts/web`, provider };
    return { cloud, publish, chart, spec: { chart, retry: QUICK_RETRY } };
  }

  const identitiesIn = ({ iam }) => new Set(iam.issued.map(({ identity }) => identity.replace(/.*:/, '')));

  async function expectNoTokenShown(scene, { iam }) {
    const shown = JSON.stringify([scene.logs, await scene.list('HelmRelease'), await scene.list('Event')]);
    for (const { token } of iam.issued) expect(shown).not.to.include(token.slice(-20));
    expect(shown).not.to.match(/Basic \w/);
  }

  for (const provider of ['AWS', 'GCP', 'Azure'] as const) {
    scenario(
      `${provider}: a tenant pulls as its own account, also through a shared HelmRepository, and never as the operator`,
      async (scene) => {
        const { cloud, chart, spec } = await withChart(scene, provider);
        const platform = await scene.addNamespace('platform');
        const env = await cloud.podEnvironment('operator');
        await scene.start({ env, multiTenant: true, allowedSources: [`oci://${cloud.registry}`] });
        await Promise.all([cloud.account('shop'), cloud.account('blog'), createAccount(scene, 'default')]);
        cloud.iam.pullers.delete('blog');
        await platform.create({
          apiVersion: 'windvane.dev/v1',
          kind: 'HelmRepository',
          metadata: { name: 'cloud' },
          spec: { url: `oci://${cloud.registry}/charts`, provider, allowedNamespaces: ['*'] },
        });
        const shared = { name: 'cloud/web', repositoryNamespace: platform.namespace };

        await scene.release('first', { chart, serviceAccountName: 'shop' });
        await scene.ready('first', 1);
        const tokens = cloud.iam.issued.length;
        await scene.release('second', { chart: shared, serviceAccountName: 'shop' });
        await scene.ready('second', 1);
        expect(cloud.iam.issued).to.have.length(tokens);

        // The chart is in the cache by now.
        await scene.release('blog', { ...spec, serviceAccountName: 'blog' });
        await scene.release('plain', { ...spec, chart: shared });
        await scene.reason(
          'blog',
          'SourceUnavailable',
          /403 Forbidden \(blog may not pull with \w+ \*\*\*\); give the release's cloud identity/,
        );
        await scene.until('plain', (release) =>
          /annotation .* on ServiceAccount \S+\/default$/.test(messageOf(release)),
        );
        await scene.patch('ServiceAccount', 'default', { metadata: { annotations: cloud.annotations('operator') } });
        await scene.reason(
          'plain',
          'SourceUnavailable',
          /identity of ServiceAccount \S+\/default: .*Not authorized to take this identity\.?$/,
        );
        const names = async () => (await scene.list('ConfigMap')).map(({ metadata }) => metadata.name);
        expect(await names())
          .to.include.members(['first', 'second'])
          .and.not.include('blog')
          .and.not.include('plain');
        expect(identitiesIn(cloud)).not.to.include('operator');
        await expectNoTokenShown(scene, cloud);

        cloud.iam.pullers.add('blog');
        await scene.exists('ConfigMap', 'blog');
      },
      false,
    );

    scenario(
      `${provider}: a release without an account has the operator's login, which is renewed before it expires`,
      async (scene) => {
        const { cloud, publish, spec } = await withChart(scene, provider);
        cloud.iam.lifeSeconds = 8;
        await scene.start({ env: await cloud.podEnvironment('operator') });
        await scene.release('web', { ...spec, interval: '1s' });
        await scene.ready('web', 1);
        const { use, expiresAt } = cloud.iam.issued.findLast((each) => each.use !== 'pull');
        await eventually(() => Date.now() > expiresAt, `the end of the first ${use} token`);
        await publish('1.1.0');
        await scene.exists('ConfigMap', 'web', ({ data }) => data.version === 'v1.1.0');
        expect([...identitiesIn(cloud)]).to.eql(['operator']);
      },
      false,
    );

    scenario(
      `${provider}: a cluster is found by its name and reached as the release's account, also by helm's lookup`,
      async (scene) => {
        const cloud = await cloudFor(scene, provider, moto.host);
        await scene.start({ env: await cloud.podEnvironment('operator'), allowedClusters: [cloud.endpoint.server] });
        await cloud.account('shop');
        const found = 'found: {{ (lookup "v1" "ServiceAccount" .Release.Namespace "shop").metadata.name }}';
        await scene.chart('web', { config: configMap('web', found) });
        const kubeConfig = { provider: { name: provider, cluster: cloud.cluster } };
        await scene.release('web', {
          kubeConfig,
          serviceAccountName: 'shop',
          drift: { mode: 'Correct' },
          retry: QUICK_RETRY,
        });
        await scene.ready('web', 1);
        expect((await scene.get('ConfigMap', 'web')).data).to.eql({ found: 'shop' });
        expect(cloud.front.requests.some(({ isFromHelm }) => isFromHelm)).to.equal(true);
        expect([...cloud.clusterUsers]).to.eql(['shop']);

        // The cloud revokes all that it gave out.
        for (const token of cloud.iam.issued) token.expiresAt = 0;
        await scene.delete('ConfigMap', 'web');
        await scene.exists('ConfigMap', 'web');
        expect(await cliIn(scene, cloud.env).ok('status', 'web')).to.include('✓ ConfigMap web');

        await scene.remove('web');
        expect([await scene.get('ConfigMap', 'web'), await scene.history('web')]).to.eql([undefined, {}]);
        expect([...identitiesIn(cloud)]).to.eql(['shop']);
        await expectNoTokenShown(scene, cloud);
      },
      false,
    );
  }

  scenario(
    "sends a login to no host but the cloud's registries, and no token to a cluster that is not allowed",
    async (scene) => {
      const { cloud, chart } = await withChart(scene, 'GCP');
      await scene.start({ env: await cloud.podEnvironment('operator'), allowedClusters: ['https://edge.example.com'] });
      const refused = {
        lookalike: { ...chart, name: `oci://${cloud.registry}.example.com/charts/web` },
        other: { ...chart, name: 'oci://shop.azurecr.io/charts/web' },
        port: { ...chart, name: `oci://${cloud.registry}:8443/charts/web` },
        plain: { ...chart, plainHTTP: true },
        index: { repository: `https://${cloud.registry}`, name: 'web', provider: 'GCP' },
      };
      for (const [name, each] of Object.entries(refused)) await scene.release(name, { chart: each });
      for (const name of Object.keys(refused)) await scene.reason(name, 'InvalidSpec', /logs in only to oci:/);
      const { server, ca } = cloud.endpoint;
      await scene.release('given', { kubeConfig: { provider: { name: 'GCP', server, caData: btoa(ca) } } });
      await scene.reason('given', 'NotAllowed', /is not an allowed cluster/);
      expect(cloud.internet.calls).to.eql([]);

      await scene.release('found', { kubeConfig: { provider: { name: 'GCP', cluster: cloud.cluster } } });
      await scene.release('misnamed', { kubeConfig: { provider: { name: 'GCP', cluster: 'edge' } } });
      const bucket = 'arn:aws:eks:s3:123456789012:cluster/edge';
      await scene.release('bucket', { kubeConfig: { provider: { name: 'AWS', cluster: bucket } } });
      await scene.reason('bucket', 'InvalidSpec', /eks:REGION/);
      await scene.reason('found', 'NotAllowed', /is not an allowed cluster/);
      await scene.reason('misnamed', 'InvalidSpec', /projects\/PROJECT\/locations/);
      expect(cloud.front.requests).to.eql([]);

      const pull = cloud.services[cloud.registry];
      const elsewhere = 'https://elsewhere.example.com/';
      cloud.services[cloud.registry] = (call) => {
        if (call.url.pathname.includes('/realm/'))
          return { status: 401, headers: { 'www-authenticate': `Bearer realm="${elsewhere}"` } };
        const isMoved = call.url.pathname.includes('/moved/') && call.headers.authorization;
        return isMoved ? { status: 307, headers: { location: elsewhere } } : pull(call);
      };
      for (const name of ['realm', 'moved']) {
        const from = { ...chart, name: `oci://${cloud.registry}/${name}/web`, passCredentials: true };
        await scene.release(name, { chart: from, retry: SLOW_RETRY });
        await scene.reason(name, 'SourceUnavailable', /elsewhere\.example\.com/);
      }
      const sent = cloud.internet.calls.filter(({ url }) => url.href === elsewhere);
      expect(sent.map(({ headers }) => headers.authorization)).to.eql([undefined]);
    },
    false,
  );

  scenario(
    "gives a directory's dependencies the login, and lets one in a Secret come first",
    async (scene) => {
      const { cloud, chart } = await withChart(scene, 'Azure');
      await scene.start({ env: await cloud.podEnvironment('operator') });
      await scene.create(secret('login', { username: 'team', password: 'outdated' }));
      await scene.release('own', { chart: { ...chart, secretRef: { name: 'login' } }, retry: SLOW_RETRY });
      await scene.reason('own', 'SourceUnavailable', /401.*check the credentials in the Secret/);
      expect(cloud.iam.issued).to.eql([]);

      const dependency = `dependencies: [{name: web, version: 1.0.0, repository: "oci://${cloud.registry}/charts"}]`;
      const files = { 'Chart.yaml': `apiVersion: v2\nname: umbrella\nversion: 1.0.0\n${dependency}` };
      await scene.chart('umbrella', {}, { files });
      await scene.release('umbrella', { chart: { path: 'umbrella', provider: 'Azure' } });
      await scene.exists('ConfigMap', 'umbrella', ({ data }) => data.version === 'v1.0.0');
    },
    false,
  );

  scenario(
    "sends a person's own login to a server that a release names only if they allow that server",
    async (scene) => {
      const cloud = await cloudFor(scene, 'GCP');
      const [env] = await Promise.all([
        cloud.podEnvironment('admin'),
        cloud.account('shop'),
        scene.chart('web', { config: configMap('web') }),
      ]);
      const { server, ca } = cloud.endpoint;
      const kubeConfig = { provider: { name: 'GCP', server, caData: ca } };
      await scene.release('web', { kubeConfig });
      await cliIn(scene, env).refuses(['diff', 'web'], /WINDVANE_ALLOWED_CLUSTER/);
      expect(cloud.front.requests).to.eql([]);

      await scene.release('web', { kubeConfig, serviceAccountName: 'shop' });
      await cliIn(scene, env).expecting(1, ['diff', 'web']);
      expect([...cloud.clusterUsers]).to.eql(['shop']);
      await cliIn(scene, { ...env, WINDVANE_ALLOWED_CLUSTER: `https://example.com,${server}` }).expecting(1, [
        'diff',
        'web',
      ]);
      expect([...cloud.clusterUsers]).to.eql(['shop', 'admin']);
    },
    false,
  );

  scenario(
    'refuses at once a spec that names no signer or cluster, or names one in two ways',
    async (scene) => {
      const issuer = 'https://ci.example.com';
      const verifying = (verify) => ({
        chart: { name: 'oci://example.com/web', verify: { provider: 'Cosign', ...verify } },
      });
      for (const [spec, message] of [
        [verifying({ identities: [] }), 'give secretRef or identities'],
        [verifying({ identities: [{ issuer }] }), 'give either subject or subjectRegex'],
        [verifying({ identities: [{ issuer, subject: 'a', subjectRegex: '.*' }] }), 'give either subject or'],
        [verifying({ provider: 'PGP', identities: [{ issuer, subject: 'a' }] }), 'needs provider: Cosign'],
        [{ kubeConfig: {} }, 'give either secretRef or provider'],
        [{ kubeConfig: { provider: { name: 'AWS', server: 'https://example.com' } } }, 'give cluster'],
      ])
        expect(await scene.release('web', spec).then(() => 'accepted', String)).to.include(message);
    },
    false,
  );

  scenario(
    'keeps a deployed release while its cloud refuses it, and deletes nothing',
    async (scene) => {
      const cloud = await cloudFor(scene, 'Azure');
      await scene.start({ env: cloud.env });
      await Promise.all([cloud.account('shop'), scene.chart('web', { config: configMap('web') })]);
      const { server, ca } = cloud.endpoint;
      const kubeConfig = { provider: { name: 'Azure', server, caData: ca } };
      await scene.release('web', { kubeConfig, serviceAccountName: 'shop', retry: QUICK_RETRY });
      await scene.ready('web', 1);
      const uid = await scene.uid('ConfigMap', 'web');

      cloud.iam.trusted.clear();
      for (const token of cloud.iam.issued) token.expiresAt = 0;
      await scene.edit('web', { values: { changed: true } });
      await scene.reason('web', 'ClusterUnavailable', /cannot get a token for the cluster .*Not authorized/);
      cloud.iam.trusted.set('shop', userOf(scene, 'shop'));
      await scene.ready('web', 2);
      expect(await scene.uid('ConfigMap', 'web')).to.equal(uid);
    },
    false,
  );

  scenario(
    'loads an SDK only when a release needs it, and takes the identity of its own ServiceAccount',
    async (scene) => {
      const { cloud, spec } = await withChart(scene, 'GCP');
      await cloud.account('operator');
      const kubeconfig = kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, 'operator') });
      const flags = sceneFlags(scene, await writeInScene(scene, 'kubeconfig', kubeconfig));
      // Node names each module that it loads.
      const operator = await spawnOperator(scene, flags, { ...cloud.env, NODE_DEBUG: 'esm' });
      let loaded = '';
      operator.child.stderr.on('data', (chunk) => {
        loaded += chunk;
      });
      const libraries = () => [
        ...new Set(loaded.match(/(?<=node_modules\/)(@aws-sdk|@azure|@sigstore|google-auth-library|undici)/g)),
      ];
      await scene.release('local', { chart: { path: 'web' } });
      await scene.ready('local', 1);
      expect(libraries()).to.eql(['undici']);

      await scene.release('web', spec);
      await scene.exists('ConfigMap', 'web');
      expect([libraries(), [...identitiesIn(cloud)]]).to.eql([['undici', 'google-auth-library'], ['operator']]);
    },
    false,
  );
});
