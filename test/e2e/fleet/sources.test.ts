import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { secret } from '../../support/fixtures/accounts.js';
import { DEV, fleetChart, localTemplate, onNamespaces, running } from '../../support/fleet.js';
import { conditionOf } from '../../support/scene.js';
import { startGitServer } from '../../support/servers/git-server.js';
import { startRegistry } from '../../support/servers/registry.js';
import { sideBySide } from '../../support/side-by-side.js';
import { encrypt, newAgeKey } from '../../support/sops.js';

describe("a change at a set's source waits for each stage's turn", () => {
  const scenario = sideBySide();

  /** `publish` is called with `first` and then with `second`, and `read` finds that word in what a target runs. */
  async function expectStaged(scene, spec, publish, read = ({ build }) => build) {
    await publish('first');
    const { fleet, dev, prod } = await onNamespaces(scene, { template: localTemplate(spec) });
    const both = () => Promise.all([dev, prod].map(async (each) => read(await running(each))));
    await fleet.edit({ stages: [DEV, { name: 'prod', approval: true }] });
    await publish('second');
    await fleet.reconcile();
    await fleet.reason('AwaitingApproval');
    await scene.start();
    const child = await scene.reconcile(`shop-${prod.namespace}`);
    expect([child.status.phase, await both()]).to.eql(['DEPLOYED', ['second', 'first']]);
    await fleet.approve();
    await fleet.deployed(2);
    expect(await both()).to.eql(['second', 'second']);
    return fleet;
  }

  scenario('a tag that is pushed again', async (scene) => {
    const registry = await startRegistry();
    scene.onClose(() => registry.close());
    const chart = { repository: `oci://${registry.host}/charts`, name: 'app', plainHTTP: true };
    await expectStaged(scene, { chart }, async (build) => registry.push(await fleetChart(scene, '1.0.0', { build })));
  });

  scenario('a commit, unless it leaves the chart as it is', async (scene) => {
    const git = await startGitServer();
    scene.onClose(() => git.close());
    const fleet = await expectStaged(scene, { chart: { git: { url: git.url }, path: 'app' } }, async (build) => {
      await cp(await fleetChart(scene, '1.0.0', { build }), join(git.directory, 'app'), { recursive: true });
      await git.commit({});
    });
    const generations = await fleet.generations();
    await git.commit({ README: 'elsewhere' });
    expect([(await fleet.reconcile()).status.revision, await fleet.generations()]).to.eql([2, generations]);

    await git.close();
    const { status } = await fleet.reconcile();
    expect([status.phase, conditionOf({ status }, 'SourceReady').status]).to.eql(['DEPLOYED', 'False']);
  });

  scenario('an edit of a local directory', (scene) =>
    expectStaged(scene, { chart: { path: 'own' } }, async (build) => {
      await cp(await fleetChart(scene, '1.0.0', { build }), join(scene.chartRoot, 'own'), { recursive: true });
    }),
  );

  scenario('values that SOPS encrypted, which stay encrypted in their snapshot', async (scene) => {
    const key = await newAgeKey();
    await scene.create(secret('keys', { 'age.agekey': key.file }));
    const spec = { decryption: { secretRef: { name: 'keys' } }, valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] };
    const publish = async (word) => {
      const data = { 'values.yaml': await encrypt(`password: ${word}`, [key]) };
      await scene.create({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'values' }, data });
    };
    await expectStaged(scene, spec, publish, ({ values }) => values.password);
    const [snapshot] = await scene.list('ConfigMap', 'windvane.dev/set');
    expect(snapshot.data['values.yaml']).to.match(/^password: ENC\[/);
  });
});
