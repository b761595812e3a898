import { expect } from 'chai';
import { createAccount } from '../../support/fixtures/accounts.js';
import { claim, configMap, when } from '../../support/fixtures/templates.js';
import { addTarget, Fleet, selecting } from '../../support/fleet.js';
import { button, confirm, shows, startUi, useBrowser } from '../../support/page.js';
import { scenario } from '../../support/scene.js';
import { eventually } from '../../support/wait.js';

const NEVER = [{ kind: 'Deny', from: '2000-01-01' }];
const DATABASE = { config: configMap('db'), data: when('not .Values.slim', claim('data')) };

describe('an approval on the page says all that it does', () => {
  const open = useBrowser();

  async function deployDb(scene, spec = {}) {
    await scene.chart('db', DATABASE);
    await scene.release('db', spec);
    const [{ url }] = await Promise.all([startUi(scene), scene.ready('db', 1)]);
    return open(`${url}#/approvals/release/${scene.namespace}/db`);
  }

  scenario('when wider rights let a new spec, or an uninstall, go ahead', async (scene) => {
    await createAccount(scene, 'deployer');
    const page = await deployDb(scene, { serviceAccountName: 'deployer' });
    await scene.edit('db', { serviceAccountName: null, values: { value: 'unseen' } });
    await shows(page, /ran as ServiceAccount .*To go back.*Whatever its spec says.*\+\s+value: unseen/s, 'article');
    await scene.delete('HelmRelease', 'db');
    await shows(page, /own rights, and uninstall the release\s+Can lose data/, 'nav.queue');
    expect((await scene.get('ConfigMap', 'db')).data.value).to.equal('one');
  });

  scenario('when it overrides a window, or waits for the end of a freeze', async (scene) => {
    const page = await deployDb(scene);
    await scene.edit('db', { windows: NEVER, values: { value: 'two' } });
    await shows(page, /If you approve: It is applied at once, outside its maintenance window/, 'article');

    const { namespace: name } = scene;
    const namespaceSelector = { matchLabels: { 'kubernetes.io/metadata.name': name } };
    scene.onClose(() => scene.delete('ReleasePolicy', name));
    await scene.create({
      apiVersion: 'windvane.dev/v1',
      kind: 'ReleasePolicy',
      metadata: { name },
      spec: { namespaceSelector, windows: NEVER },
    });
    await shows(page, /If you approve: It is applied when the freeze ends/, 'article');
    await button(page, 'Approve').click();
    await confirm(page);
    await shows(page, /It is approved\. It is applied when the freeze ends/, 'article');
    await eventually(() => page.locator('article').getByRole('button', { name: 'Approve' }).isDisabled());
  });

  scenario("when a stage loses one target's data, and the source has moved on since", async (scene) => {
    const [repository, , second] = await Promise.all([
      scene.repository(),
      addTarget(scene, 'a'),
      addTarget(scene, 'b'),
    ]);
    await repository.publish(await scene.chart('db', DATABASE));
    const fleet = new Fleet(scene);
    const chart = { repository: repository.url, name: 'db', version: '^1' };
    await fleet.apply({
      targets: [{ namespaces: selecting({ scene: scene.namespace }) }],
      template: { spec: { chart } },
    });
    const [{ url }] = await Promise.all([startUi(scene), fleet.deployed(1)]);
    await fleet.edit({
      template: { spec: { values: { value: 'two' } } },
      overrides: [{ ...selecting({ env: 'b' }), values: { slim: true } }],
      stages: [{ name: 'all', approval: true }],
    });
    await fleet.reason('AwaitingApproval');
    await repository.publish(
      await scene.chart('db', { ...DATABASE, more: configMap('from-later') }, { version: '1.1.0' }),
    );
    const page = await open(`${url}#/approvals`);
    const [text] = await shows(
      page,
      new RegExp(`.*${second.namespace}.*Can lose data.*${scene.namespace}-a.*value: two.*`, 's'),
      'article',
    );
    expect(text).to.not.include('from-later');
  });
});
