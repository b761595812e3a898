import { expect } from 'chai';
import { secret } from '../../support/fixtures/accounts.js';
import { claim, configMap, deployment, when } from '../../support/fixtures/templates.js';
import { DEV, localTemplate, onNamespaces, running } from '../../support/fleet.js';
import { button, confirm, expectUsable, shows, startUi, useBrowser } from '../../support/page.js';
import { Scene, SLOW_RETRY } from '../../support/scene.js';
import { eventually } from '../../support/wait.js';

const HTML = '<img src=x onerror=document.title=1><b>bold</b>';

describe("the page's screens", () => {
  const open = useBrowser();
  let scene: Scene;
  let url: string;
  let sets: Awaited<ReturnType<typeof onNamespaces>>;
  const at = (path: string, options = {}) => open(`${url}#${path.replace('NS', scene.namespace)}`, options);
  const names = (page) => page.getByRole('rowheader').allInnerTexts();

  before(async () => {
    scene = await Scene.open();
    await scene.start();
    const env = `env: [{name: SIM_LOG, value: "${HTML}"}]`;
    await Promise.all([
      scene.create(secret('extra', { 'values.yaml': 'region: north-by-northwest' })),
      scene.chart(
        'web',
        { app: deployment('web'), config: configMap('web'), 'NOTES.txt': `Visit ${HTML}` },
        { files: { 'values.yaml': 'size: small' } },
      ),
      scene.chart('broker', { app: deployment('broker', { container: env }) }),
      scene.chart('db', { config: configMap('db'), data: when('not .Values.slim', claim('data')) }),
      scene.chart('plain', { config: configMap('{{ .Release.Name }}') }),
    ]);
    await Promise.all([
      scene.release('web', { valuesFrom: [{ kind: 'Secret', name: 'extra' }] }),
      scene.release('broker', { values: { image: 'sim/crash:3' }, timeout: '2s', retry: SLOW_RETRY }),
      scene.release('db'),
      scene.release('billing', { chart: { path: 'plain' }, dependsOn: [{ name: 'broker' }, { name: 'web' }] }),
      scene.release('checkout', { chart: { path: 'plain' }, dependsOn: [{ name: 'billing' }] }),
    ]);
    [sets, { url }] = await Promise.all([
      onNamespaces(scene),
      startUi(scene),
      scene.ready('web', 1),
      scene.ready('db', 1),
    ]);
    await scene.edit('web', { values: { value: 'two' } });
    await scene.edit('db', { values: { slim: true, value: 'two' } });
    await sets.fleet.edit({
      stages: [
        { ...DEV, soak: '1h' },
        { name: 'prod', approval: true },
      ],
      template: localTemplate({ values: { colour: 'green' } }),
    });
    await Promise.all([
      scene.ready('web', 2),
      scene.reason('db', 'AwaitingApproval'),
      scene.reason('broker', 'NotReady', /code 3/),
      sets.fleet.reason('Soaking'),
    ]);
  });

  after(() => scene.close());

  it('lists releases with trouble first, and keeps the search and the filters through back and reload', async () => {
    const page = await at('/');
    await shows(
      page,
      /7 releases.*Failed\s+broker.*keeps exiting with code 3.*Waiting\s+billing.*Needs approval\s+db.*Deployed\s+web/s,
    );
    await page.keyboard.press('/');
    await page.keyboard.type('waiting FOR');
    await shows(page, /2 of 7 releases/);
    await page.getByLabel('Chart').selectOption('plain');
    await page.getByRole('link', { name: 'checkout' }).click();
    await shows(page, /What to do\. Fix the dependency/);
    await page.goBack();
    await page.reload();
    await shows(page, /2 of 7/);
    expect([await names(page), await page.getByRole('searchbox').inputValue()]).to.eql([
      ['billing', 'checkout'],
      'waiting FOR',
    ]);
    await button(page, 'Failed 0').click();
    await page.getByRole('link', { name: 'Clear the search and the filters' }).click();
    await button(page, 'In trouble 4').click();
    await shows(page, /4 of 7/);
    expect([await names(page), await page.getByRole('searchbox').inputValue()]).to.eql([
      ['broker', 'billing', 'checkout', 'db'],
      '',
    ]);
  });

  it('returns to where the list was scrolled, on back and on reload', async () => {
    const page = await at('/releases', { viewport: { width: 360, height: 400 } });
    const scrolled = () => page.evaluate('Math.round(scrollY)');
    await shows(page, /checkout/);
    await page.evaluate('new Promise((resolve) => { onscroll = resolve; scrollTo(0, 350); })');
    await page.getByRole('link', { name: 'billing' }).dispatchEvent('click');
    await shows(page, /What to do/);
    expect(await scrolled()).to.equal(0);
    for (const step of ['goBack', 'reload']) {
      await page[step]();
      await eventually(async () => (await scrolled()) === 350, `the position after ${step}`);
    }
  });

  it('shows what is wrong with a release down to its log, with HTML as text, by keyboard alone', async () => {
    const page = await at('/releases');
    const tabTo = async (name: RegExp) => {
      const focused = () => page.evaluate('document.activeElement.ariaLabel ?? document.activeElement.innerText');
      for (let presses = 0; !name.test(await focused()); presses++) {
        expect(presses, `presses of Tab to reach ${name}`).to.be.below(30);
        await page.keyboard.press('Tab');
      }
      await page.keyboard.press('Enter');
    };
    await shows(page, /broker/);
    await tabTo(/^broker$/);
    await shows(page, /code 3.*What to do\. Fix what keeps the pod.*Deployment\s+broker.*Pod\s+broker-.*NotReady/s);
    await tabTo(/^Log of broker-/);
    expect((await shows(page, /.+/, '.log-text'))[0]).to.equal(HTML);
    await page.goto(`${url}#/releases/${scene.namespace}/web/notes`);
    expect((await shows(page, /Visit.*/, 'pre'))[0]).to.equal(`Visit ${HTML}`);
    expect([await page.locator('main img, main b').count(), await page.title()]).to.eql([0, 'web · Windvane']);
  });

  it("follows a release's pods and drift with no reload", async () => {
    const page = await at('/releases/NS/web');
    const [, pod] = await shows(page, /Pod\s+(web-\S+)/);
    await scene.delete('Pod', pod);
    await shows(page, new RegExp(`^(?!.*${pod}).*Pod\\s+web-`, 's'));
    await scene.patch('ConfigMap', 'web', { data: { value: 'by hand' } });
    await shows(page, /Drifted.*ConfigMap.*What to do\. Someone has changed/s);
    await scene.patch('ConfigMap', 'web', { data: { value: 'two' } });
    await shows(page, /web\s+Deployed/);
  });

  it('gives values with their origins, and the difference between any two revisions', async () => {
    const page = await at('/releases/NS/web/values');
    await shows(page, /region\s+\*\*\*\s+valuesFrom.*Secret.*size\s+"small"\s+chart.*value\s+"two"\s+values/s);
    await page.getByRole('link', { name: 'History' }).click();
    await shows(
      page,
      /Revision 2 deployed.*Values by tester.*Revision 1 superseded.*ConfigMap\s+web.*-\s+value: one\s+\+\s+value: two/s,
    );
    await page.getByLabel('From').selectOption('2');
    await page.getByRole('combobox', { name: 'To' }).selectOption('1');
    await page.reload();
    await shows(page, /ConfigMap\s+web.*-\s+value: two\s+\+\s+value: one/s);
  });

  it('draws what blocks what', async () => {
    const page = await at('/dependencies');
    await shows(page, new RegExp(`/broker blocks ${scene.namespace}/billing, ${scene.namespace}/checkout\\..*code 3`));
    const boxes = await Promise.all(
      ['broker', 'billing', 'checkout'].map((name) =>
        page.locator('.node', { hasText: new RegExp(`^${name}`) }).boundingBox(),
      ),
    );
    expect(boxes.slice(1).map(({ x }, index) => x > boxes[index].x + boxes[index].width)).to.eql([true, true]);
    expect([await page.locator('.edge.blocks').count(), await page.locator('.edge.free').count()]).to.eql([2, 1]);
  });

  for (const [look, options] of Object.entries({
    'light, on a desk': { colorScheme: 'light' },
    'dark, on a phone': { colorScheme: 'dark', viewport: { width: 360, height: 740 } },
  })) {
    it(`has no fault that axe finds, ${look}`, async () => {
      const page = await at('/', options);
      for (const [path, text] of [
        ['/releases', /broker/],
        ['/releases/NS/broker', /Pod\s+broker-/],
        ['/releases/NS/web/history', /value: two/],
        ['/releases/NS/web/values', /"small"/],
        ['/releases/NS/No_Such', /There is no release .* Go to all releases/s],
        ['/fleets', /left/],
        ['/fleets/NS/shop', /Stages/],
        ['/dependencies', /blocks/],
        ['/approvals', /value: two/],
      ]) {
        await page.goto(`${url}#${path.replace('NS', scene.namespace)}`);
        await shows(page, text);
        await expectUsable(page);
      }
      await button(page, 'Approve').click();
      await expectUsable(page);
    });
  }

  it('puts what loses data first, and approves only the plan that was shown', async () => {
    const page = await at('/approvals');
    await shows(
      page,
      /delete\s+PersistentVolumeClaim\s+data\s+Can lose data.*update\s+ConfigMap\s+db.*\+\s+value: two/s,
      'article',
    );
    const { id } = (await scene.get('HelmRelease', 'db')).status.plan;
    await button(page, 'Approve').click();
    await scene.edit('db', { values: { value: 'three' } });
    await shows(page, /This has changed since you opened it.*value: three/s, 'article');
    await confirm(page);
    await shows(page, new RegExp(`Not done: .* not ${id}`), 'dialog');
    await button(page, 'Close').click();
    expect((await scene.get('HelmRelease', 'db')).metadata.annotations).to.equal(undefined);
    expect(await button(page, 'Approve').isDisabled()).to.equal(true);

    await button(page, 'I have read it').click();
    await button(page, 'Approve').click();
    await confirm(page);
    await shows(page, /Nothing of .*db waits now/);
    await scene.gone('PersistentVolumeClaim', 'data');
    expect((await scene.get('ConfigMap', 'db')).data.value).to.equal('three');
  });

  it("counts a fleet's soak down, says why it halted, and approves its stage and a removal", async () => {
    const { fleet, dev, prod } = sets;
    const page = await at('/fleets/NS/shop');
    const [, first] = await shows(
      page,
      /dev\s+Soaking.*?(\d+m \d+s) left.*-dev\s+Ready · 1.0.0 · rev. 2.*prod\s+Not started.*-prod\s+Ready · 1.0.0 · rev. 1/s,
    );
    await shows(page, new RegExp(`^(?!.*${first}).*left`, 's'));
    const behave = (how) => scene.sandbox.node.setBehaviour({ namespace: dev.namespace, namePrefix: '' }, how);
    behave('crash:7');
    await shows(page, /Halted, since revision 2 .* code 7.*What to do.*dev\s+Halted.*-dev\s+Failed/s);
    behave(undefined);
    await fleet.edit({ stages: [DEV, { name: 'prod', approval: true }] });
    await fleet.reason('AwaitingApproval');
    await page.getByRole('link', { name: 'Review what waits' }).click();
    await shows(page, /goes to stage prod.*ConfigMap\s+app.*\+.*green/s, 'article');
    await button(page, 'Approve').click();
    await confirm(page);
    await fleet.deployed(2);
    expect((await running(prod)).values).to.eql({ colour: 'green' });

    await scene.patch('Namespace', prod.namespace, { metadata: { labels: { scene: null } } });
    await shows(page, new RegExp(`Uninstalled from 1 target\\s+${prod.namespace}`), 'article');
    await button(page, 'I have read it').click();
    await button(page, 'Approve').click();
    await confirm(page);
    await prod.gone('ConfigMap', 'app');
  });
});
