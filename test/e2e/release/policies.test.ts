import { expect } from 'chai';
import { cliIn } from '../../support/cli.js';
import { configMap, deployment, when } from '../../support/fixtures/templates.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { sideBySide } from '../../support/side-by-side.js';

const NAMED = configMap('{{ .Release.Name }}');
const FOR_EVER = { windows: [{ kind: 'Deny', from: '2000-01-01' }] };

describe('release policies', () => {
  const scenario = sideBySide();

  /** Policies are cluster-scoped, so each is named after its scene and selects only that. */
  async function policy(
    scene,
    spec,
    namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': scene.namespace } },
  ) {
    const { namespace: name } = scene;
    scene.onClose(() => scene.delete('ReleasePolicy', name));
    await scene.create({
      apiVersion: 'windvane.dev/v1',
      kind: 'ReleasePolicy',
      metadata: { name },
      spec: { namespaceSelector, ...spec },
    });
    return scene.exists(
      'ReleasePolicy',
      name,
      ({ metadata, status }) => status?.observedGeneration === metadata.generation,
    );
  }
  const valueIn = async (scene, name = 'web') => (await scene.get('ConfigMap', name)).data.value;

  scenario(
    'a freeze holds upgrades whoever approves, says who and why, and lets installs and rollbacks go on',
    async (scene) => {
      const cli = cliIn(scene);
      const [name, chart] = [scene.namespace, { path: 'web' }];
      scene.onClose(() => scene.delete('ReleasePolicy', name));
      await scene.chart('web', { config: NAMED });
      await scene.release('web');
      await scene.ready('web', 1);
      await scene.edit('web', { values: { value: 'two' } });
      await scene.ready('web', 2);

      expect(await cli.ok('freeze', '--name', name, '--reason', 'stocktaking')).to.include('It selects 1 of');
      await scene.edit('web', { values: { value: 'three' } });
      const { status } = await scene.reason('web', 'Frozen', /frozen by ReleasePolicy t-\w+ of \S+: stocktaking$/);
      expect(await cli.ok('approve', 'web')).to.include('stocktaking');
      await scene.release('fresh', { chart });
      await scene.ready('fresh', 1);
      expect([await valueIn(scene), (await scene.get('HelmRelease', 'web')).status.plan.id]).to.eql([
        'two',
        status.plan.id,
      ]);

      await cli.ok('rollback', 'web', '1');
      expect(await valueIn(scene)).to.equal('one');
      await cli.expecting(1, ['rollback', 'web', '--clear']);
      await cli.refuses(['freeze', '--name', name, '--reason', 'less', '-l', 'a=b'], /holds other releases/);
      await cli.refuses(['freeze', '--name', name, '--reason', 'lunch', '--until', '1h'], /lasts longer/);
      expect(await valueIn(scene)).to.equal('one');
      await cli.ok('unfreeze', '--name', name);
      await scene.exists('ConfigMap', 'web', ({ data }) => data.value === 'three');
      expect(await scene.get('ReleasePolicy', name)).to.equal(undefined);
    },
  );

  scenario('a freeze ends by itself, and writes nothing to a settled release', async (scene) => {
    scene.onClose(() => scene.delete('ReleasePolicy', scene.namespace));
    await scene.chart('web', { config: NAMED });
    await Promise.all(['web', 'idle'].map((name) => scene.release(name, { chart: { path: 'web' } })));
    const [, idle] = await Promise.all([scene.ready('web', 1), scene.ready('idle', 1)]);
    await cliIn(scene).ok('freeze', '--name', scene.namespace, '--reason', 'a moment', '--until', '5s');
    const [{ until }] = (await scene.get('ReleasePolicy', scene.namespace)).spec.windows;
    await scene.edit('web', { values: { value: 'two' } });
    await scene.exists('ConfigMap', 'web', ({ data }) => data.value === 'two');
    expect(Date.now()).to.be.at.least(Date.parse(until));
    expect((await scene.get('HelmRelease', 'idle')).status.conditions).to.eql(idle.status.conditions);
  });

  scenario(
    'a tenant escapes it neither by labels, by deleting the records, nor from another namespace',
    async (scene) => {
      const other = await scene.addNamespace('other');
      await scene.start();
      const decoy = when('.Values.decoy', deployment('decoy', { image: 'sim/bad-pull' }));
      await scene.chart('web', { config: when('not .Values.decoy', NAMED), decoy });
      await scene.release('web');
      await scene.release('far', { chart: { path: 'web' }, targetNamespace: scene.namespace }, {}, other.namespace);
      await Promise.all([scene.ready('web', 1), scene.ready('far', 1, other.namespace)]);
      await scene.patch('Namespace', scene.namespace, { metadata: { labels: { tier: scene.namespace } } });
      await policy(scene, FOR_EVER, { matchExpressions: [{ key: 'tier', operator: 'In', values: [scene.namespace] }] });

      await other.patch('HelmRelease', 'far', { spec: { values: { value: 'two' } } });
      await scene.patch('HelmRelease', 'web', {
        metadata: { labels: { tier: 'none' } },
        spec: { values: { value: 'two' } },
      });
      await scene.reason('far', 'Frozen', /./, other.namespace);
      const { status } = await scene.reason('web', 'Frozen');
      await scene.delete('Secret', 'sh.helm.release.v1.web.v1');
      await scene.until('web', (now) => now.status.plan?.id !== status.plan.id && now.status.phase === 'WAITING');
      // An install that fails on other objects would leave a record behind.
      await scene.edit('web', { values: { decoy: true }, timeout: '1s' });
      await scene.reason('web', 'NotReady');
      await scene.edit('web', { values: { decoy: false } });
      await scene.reason('web', 'Frozen');
      expect([await valueIn(scene), await valueIn(scene, 'far')]).to.eql(['one', 'one']);

      await scene.patch('Namespace', scene.namespace, { metadata: { labels: { tier: null } } });
      for (const name of ['web', 'far']) await scene.exists('ConfigMap', name, ({ data }) => data.value === 'two');
    },
    false,
  );

  scenario('the stricter approval wins, and what a policy protects outlasts a purge', async (scene) => {
    await scene.chart('web', { config: NAMED, ledger: when('not .Values.slim', configMap('ledger')) });
    await scene.release('web', { approval: 'Never', deletionPolicy: 'Purge' });
    await scene.ready('web', 1);
    await policy(scene, { protect: [{ kind: 'ConfigMap', name: 'ledger' }] });
    await scene.edit('web', { values: { slim: true } });
    await scene.reason('web', 'AwaitingApproval', /by ReleasePolicy t-\w+; it would delete ConfigMap ledger/);

    await policy(scene, { approval: 'Always', protect: [{ kind: 'ConfigMap', name: 'ledger' }] });
    await scene.edit('web', { values: { slim: false, value: 'two' } });
    await scene.reason('web', 'AwaitingApproval', /\(2 to update\)/);
    await cliIn(scene).ok('approve', 'web');
    await scene.remove('web');
    expect([await scene.get('ConfigMap', 'web'), await valueIn(scene, 'ledger')]).to.eql([undefined, 'two']);
  });

  scenario('one that is not valid holds upgrades, and says so', async (scene) => {
    await scene.chart('web', { config: NAMED });
    await scene.release('web');
    await scene.ready('web', 1);
    const { status } = await policy(scene, { windows: [{ schedule: 'at night', duration: '1h' }] });
    expect(status.conditions.map(({ type, status, reason }) => `${type} ${status} ${reason}`)).to.eql([
      'Ready False InvalidSpec',
      'Stalled True InvalidSpec',
    ]);
    await scene.edit('web', { values: { value: 'two' } });
    await scene.reason('web', 'Frozen', /is corrected: .*no cron line/);
    await policy(scene, {});
    await scene.ready('web', 2);
  });

  scenario(
    'upgrades are held while policies cannot be read, unless the operator never had the right',
    async (scene) => {
      const proxy = await proxyFor(scene);
      const answering = (code: number | undefined) => {
        proxy.intercept = ({ path }) => (path.includes('/releasepolicies') ? code : undefined);
      };
      await scene.chart('web', { config: NAMED });
      answering(500);
      await scene.start({ connection: proxy.connection });
      await scene.release('web');
      await scene.ready('web', 1);
      await scene.edit('web', { values: { value: 'two' } });
      await scene.reason('web', 'Frozen', /ReleasePolicies cannot be read/);
      answering(undefined);
      await scene.ready('web', 2);
      await scene.stop();

      answering(403);
      await scene.start({ connection: proxy.connection });
      await scene.until('web', ({ status }) => status.ledger.ignoresPolicies);
      scene.onClose(() => scene.delete('ReleasePolicy', scene.namespace));
      await cliIn(scene).refuses(
        ['freeze', '--name', scene.namespace, '--reason', 'all'],
        /does not reach t-\w+\/web, /,
      );
      await scene.edit('web', { values: { value: 'three' } });
      await scene.ready('web', 3);
      expect(JSON.stringify(scene.logs).match(/may not list ReleasePolicies/g)).to.have.length(1);
      answering(undefined);
      await scene.until('web', ({ status }) => !status.ledger.ignoresPolicies);
    },
    false,
  );
});
