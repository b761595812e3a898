import { expect } from 'chai';
import { createAccount, grant, kubeconfigFor, tokenOf, userOf, writeInScene } from '../../support/fixtures/accounts.js';
import { renderChart } from '../../support/fixtures/own-chart.js';
import { configMap } from '../../support/fixtures/templates.js';
import { button, confirm, expectUsable, shows, startUi, useBrowser } from '../../support/page.js';
import { scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { eventually } from '../../support/wait.js';

const rule = (resources, verbs) => ({ apiGroups: ['windvane.dev'], resources, verbs });
const liveValue = async (scene) => (await scene.get('ConfigMap', 'web')).data.value;
const reasonOf = (page, name) =>
  page
    .locator('.with-reason', { has: button(page, name) })
    .locator('[role=tooltip]')
    .textContent();

/** The release `web`, at revision 2. */
async function deployWeb(scene) {
  await scene.chart('web', { config: configMap('web') });
  for (const [index, value] of ['one', 'two'].entries()) {
    await scene.release('web', { values: { value } });
    await scene.ready('web', index + 1);
  }
}

/** Starts the page with no `-n`, as an account whose context has the scene's namespace. */
async function startAs(scene, account: string) {
  const config = JSON.parse(kubeconfigFor(scene.sandbox, { token: await tokenOf(scene, account) }));
  config.contexts[0].context.namespace = scene.namespace;
  const KUBECONFIG = await writeInScene(scene, account, JSON.stringify(config));
  return (await startUi(scene, [], { namespace: '', env: { KUBECONFIG } })).url;
}

describe('the page', () => {
  const open = useBrowser();

  scenario('reconciles, redeploys, rolls back, suspends and freezes, and asks before what is risky', async (scene) => {
    const [{ url }] = await Promise.all([startUi(scene), deployWeb(scene)]);
    const page = await open(`${url}#/releases/${scene.namespace}/web`);
    const ask = async (name: string) => {
      await button(page, name).click();
      await confirm(page);
      await page.locator('dialog').waitFor({ state: 'detached' });
    };
    await button(page, 'Reconcile').click();
    await scene.until('web', ({ status }) => status.lastHandled?.reconcile);

    await button(page, 'Redeploy').click();
    await page.keyboard.press('Escape');
    await page.locator('dialog').waitFor({ state: 'detached' });
    expect((await scene.get('HelmRelease', 'web')).metadata.annotations).to.have.keys('windvane.dev/reconcile');
    await ask('Redeploy');
    await shows(page, /3, deployed/);

    await button(page, 'Roll back').click();
    await page.getByLabel('Go back to').selectOption('1');
    await confirm(page);
    await shows(page, /Held back.*4, deployed/s);
    expect(await liveValue(scene)).to.equal('one');
    await ask('End hold');
    await shows(page, /Revision 5 is deployed/);
    expect(await liveValue(scene)).to.equal('two');

    await button(page, 'Suspend').click();
    await shows(page, /web\s+Suspended/);
    await eventually(() => button(page, 'Redeploy').isDisabled());
    await scene.edit('web', { values: { value: 'three' } });
    await scene.reason('web', 'Suspended');
    await ask('Resume');
    await scene.ready('web', 6);

    scene.onClose(() => scene.delete('ReleasePolicy', `freeze-${scene.namespace}`));
    await page.getByRole('navigation', { name: 'Screens' }).getByRole('link', { name: 'Releases' }).click();
    await shows(page, /1 release/);
    await button(page, 'Freeze').click();
    await page.getByLabel('Reason').fill('<i>stocktaking</i>');
    await page.getByLabel('Where').selectOption(scene.namespace);
    await page.getByLabel('Ends by itself').fill('soon');
    await confirm(page);
    await shows(page, /Not done: .*a duration, a date or a time/, 'dialog');
    await page.getByLabel('Ends by itself').fill('2h');
    await confirm(page);
    await page.locator('dialog').waitFor({ state: 'detached' });
    await scene.edit('web', { values: { value: 'four' } });
    await shows(
      page,
      new RegExp(`Frozen: namespace ${scene.namespace}.* until .*<i>stocktaking</i>.*Frozen\\s+web`, 's'),
    );
    await expectUsable(page);
    expect(await liveValue(scene)).to.equal('three');
    await ask('Unfreeze');
    await shows(page, /^(?!.*Frozen).*Revision 7 is deployed/s);
    expect(await liveValue(scene)).to.equal('four');
  });

  scenario('works with rights in one namespace, and says what each missing right keeps back', async (scene) => {
    await Promise.all([deployWeb(scene), createAccount(scene, 'viewer', [rule(['notifiers'], ['get'])])]);
    const url = await startAs(scene, 'viewer');
    const page = await open(url);
    await shows(
      page,
      new RegExp(`You may not list and watch helmreleases in namespace ${scene.namespace}.*windvane ui -n`, 's'),
    );
    await expectUsable(page);
    await grant(scene, userOf(scene, 'viewer'), [rule(['helmreleases'], ['get', 'list', 'watch'])]);
    await shows(page, /may not list and watch releasepolicies.*Deployed\s+web/s);
    expect(await reasonOf(page, 'Freeze')).to.equal('You may not create releasepolicies');

    await page.getByRole('link', { name: 'web' }).click();
    await shows(
      page,
      /You may not patch helmreleases.*objects are not known: Helm keeps revisions in Secrets.*may not list and watch events/s,
    );
    for (const name of ['Reconcile', 'Redeploy', 'Suspend', 'Roll back'])
      expect(await button(page, name).isDisabled(), name).to.equal(true);
    await page.getByRole('link', { name: 'Values' }).click();
    await shows(page, /You may not read the values.*Ask an administrator/s);
    await page.getByRole('link', { name: 'History' }).click();
    await shows(page, /Only the newest revision is shown.*Revision 2 deployed/s);
    await page.getByRole('link', { name: 'Fleets' }).click();
    await shows(page, /You may not list and watch helmreleasesets/);
  });

  scenario('lets only an approver approve, where the chart asks for that', async (scene) => {
    const objects = await renderChart({ approvers: { enabled: true }, watchNamespaces: [scene.namespace] });
    const policy = objects.filter(({ kind }) => kind.startsWith('ValidatingAdmissionPolicy'));
    await scene.create(...policy);
    scene.onClose(() => Promise.all(policy.map(({ kind, metadata }) => scene.delete(kind, metadata.name))));
    await Promise.all([
      deployWeb(scene),
      createAccount(scene, 'approver', objects.find(({ metadata }) => metadata.name === 'windvane-approver').rules),
      createAccount(scene, 'editor', [rule(['helmreleases'], ['get', 'list', 'watch', 'update', 'patch'])]),
    ]);
    await scene.edit('web', { approval: 'Always', values: { value: 'three' } });
    await scene.reason('web', 'AwaitingApproval');
    const [editor, approver] = await Promise.all(
      ['editor', 'approver'].map(async (name) => open(`${await startAs(scene, name)}#/approvals`)),
    );
    await shows(editor, /You cannot approve this.*needs the verb approve.*update\s+ConfigMap\s+web\s+data\.value/s);
    await button(approver, 'Approve').click();
    await confirm(approver);
    await scene.ready('web', 3);
    await approver.getByRole('link', { name: 'See how it stands' }).click();
    expect(await reasonOf(approver, 'Suspend')).to.include('may change only the annotation');
  });

  scenario('shows a lost connection, acts on nothing meanwhile, and recovers by itself', async (scene) => {
    const proxy = await proxyFor(scene);
    const KUBECONFIG = await writeInScene(scene, 'config', await proxy.kubeconfig());
    const [ui] = await Promise.all([startUi(scene, [], { env: { KUBECONFIG } }), deployWeb(scene)]);
    const page = await open(`${ui.url}#/releases/${scene.namespace}/web`);
    const isLive = () => shows(page, /^Live$/, '.connection-mark');
    await shows(page, /Redeploy.*Revision 2 is deployed/s);
    await button(page, 'Redeploy').click();

    proxy.intercept = () => 'drop-request';
    proxy.disconnect();
    await shows(page, /^Connection lost\. This is as of .* The cluster does not answer/);
    expect(await page.locator('dialog [type=submit]').isDisabled()).to.equal(true);
    await button(page, 'Cancel').click();
    expect(await button(page, 'Redeploy').isDisabled()).to.equal(true);
    await expectUsable(page);
    await scene.edit('web', { values: { value: 'three' } });
    await scene.ready('web', 3);
    proxy.intercept = () => undefined;
    await shows(page, /^(?!Connection lost).*Revision 3 is deployed/s);

    // A stopped process keeps its connections open, so only its silence tells.
    ui.child.kill('SIGSTOP');
    scene.onClose(() => ui.child.kill('SIGCONT'));
    await shows(page, /^Connection lost.*windvane ui does not answer/);
    ui.child.kill('SIGCONT');
    await isLive();

    expect(await ui.stop()).to.include({ code: 0 });
    await startUi(scene, ['--listen', new URL(ui.url).host]);
    await shows(page, /^Connection lost.*Open the URL that it has printed/);
  });

  scenario('has no action with --read-only, and its server takes none', async (scene) => {
    const proxy = await proxyFor(scene);
    const KUBECONFIG = await writeInScene(scene, 'config', await proxy.kubeconfig());
    const { url } = await startUi(scene, ['--read-only'], { env: { KUBECONFIG } });
    const page = await open(url);
    await shows(page, /No releases yet.*windvane import/s);
    await deployWeb(scene);
    await page.getByRole('link', { name: 'web' }).click();
    await shows(page, /ConfigMap\s+web/);
    expect(await page.locator('main button').count()).to.equal(0);

    const named = { kind: 'release', namespace: scene.namespace, name: 'web' };
    for (const command of [
      { ...named, action: 'suspend' },
      { action: 'freeze', reason: 'all' },
    ]) {
      const response = await fetch(url.replace('/?', '/command?'), { method: 'POST', body: JSON.stringify(command) });
      expect([response.status, await response.json()]).to.eql([
        403,
        { message: 'This page was started with --read-only' },
      ]);
    }
    expect(proxy.requests.filter(({ method, path }) => method !== 'GET' && !/selfsubject/.test(path))).to.eql([]);
  });
});
