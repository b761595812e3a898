import { createHmac } from 'node:crypto';
import { expect } from 'chai';
import pLimit from 'p-limit';
import { secret } from '../../support/fixtures/accounts.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { QUICK_RETRY, SLOW_RETRY } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { createAuthority } from '../../support/servers/certificates.js';
import {
  addNotifier,
  HOOK_SECRET,
  notifierReason,
  QUICK_NOTIFY,
  startReceiver,
} from '../../support/servers/receiver.js';
import { sideBySide } from '../../support/side-by-side.js';
import { eventually } from '../../support/wait.js';

const QUICK = { notifyTiming: QUICK_NOTIFY };

/** A release whose chart does not exist. */
async function fail(scene, name: string) {
  await scene.release(name, { retry: SLOW_RETRY });
  return scene.until(name, ({ status }) => status.phase === 'FAILED');
}

async function repair(scene, name: string) {
  await scene.chart(name, { config: configMap(name) });
  await scene.reconcile(name);
  await scene.ready(name);
}

/** A release that no operator of the test selects, with the status that another shard would write. */
async function inOtherShard(view, name: string, phase: string, labels = {}) {
  const spec = { chart: { path: 'absent' } };
  await view.create({ apiVersion: 'windvane.dev/v1', kind: 'HelmRelease', metadata: { name, labels }, spec });
  const [status, reason] = phase === 'DEPLOYED' ? ['True', 'Deployed'] : ['False', 'SourceUnavailable'];
  const ready = { type: 'Ready', status, reason, message: 'the cause', lastTransitionTime: new Date().toISOString() };
  const body = { status: { phase, observedGeneration: 1, conditions: [ready] } };
  await view.patch('HelmRelease', name, body, { subresource: 'status' });
}

async function expectNoLeak(scene, ...others: string[]) {
  const statuses = (await scene.list('Notifier')).map(({ status }) => status);
  const all = JSON.stringify([statuses, await scene.list('Event'), scene.logs]);
  for (const word of [HOOK_SECRET, '127.0.0.1', ...others]) expect(all).to.not.include(word);
}

describe('a Notifier', function () {
  this.timeout(180_000);
  const scenario = sideBySide();

  scenario(
    'tells each type of receiver once of a bad image, however often it is retried, and once of the fix',
    async (scene) => {
      await scene.chart('web', { app: deployment('web') });
      await scene.release('web', { timeout: '2s', retry: QUICK_RETRY });
      await scene.ready('web', 1);
      const receivers = {};
      for (const type of ['Slack', 'Teams', 'Webhook', 'Flux']) {
        receivers[type] = await startReceiver(scene);
        const keys = { url: `${receivers[type].url}\n`, hmacKey: 'signing-key', token: 'bearer-token' };
        await addNotifier(scene, type.toLowerCase(), keys, { type });
      }
      await scene.edit('web', { timeout: '2s', values: { image: 'sim/bad-pull:2' } });
      await scene.until('web', ({ status }) => status.failures >= 3);
      await scene.edit('web', { timeout: '1m', values: { image: 'sim/ready:3' } });
      await scene.ready('web');
      for (const [type, receiver] of Object.entries(receivers)) {
        await receiver.message(2);
        await scene.exists('Notifier', type.toLowerCase(), ({ status }) => !status.ledger.outbox);
        const [failure, recovery, ...others] = receiver.requests.map(({ body }) => body);
        expect(failure, type)
          .to.match(/Pod \S+\/web-.*sim\/bad-pull:2/)
          .and.include('Revision 2 (web 1.0.0) was to replace revision 1. Cause: Values (image)')
          .and.include(`windvane rollback web -n ${scene.namespace}`);
        expect(recovery, type)
          .to.match(/recovered/i)
          .and.include('Revision 3 (web 1.0.0) is deployed');
        expect(others, type).to.eql([]);
      }
      const [{ headers, body, json }] = receivers.Webhook.messages;
      expect(headers).to.include({
        authorization: 'Bearer bearer-token',
        'content-type': 'application/json',
        'x-windvane-signature': `sha256=${createHmac('sha256', 'signing-key').update(body).digest('hex')}`,
      });
      expect(json.events[0])
        .to.include({ type: 'Failed', kind: 'HelmRelease', namespace: scene.namespace, name: 'web', revision: 2 })
        .and.include({ reason: 'NotReady', chart: 'web', version: '1.0.0' })
        .and.include.keys('id', 'time', 'message');
      expect(await scene.metric('notifications_total', { result: 'delivered' })).to.equal(8);
      await expectNoLeak(scene, 'signing-key', 'bearer-token');
    },
    QUICK,
  );

  scenario(
    'tells of deployments, lost health, drift and a held plan, with the command that approves it',
    async (scene) => {
      const receiver = await startReceiver(scene);
      const events = ['Deployed', 'Unhealthy', 'Recovered', 'Drifted', 'AwaitingApproval'];
      await addNotifier(scene, 'team', { url: receiver.url }, { events });
      await scene.chart('web', { app: deployment('web'), config: configMap('web') });
      await scene.release('web');
      await receiver.hears('Deployed web');
      scene.pods('web', 'crash:1');
      await receiver.hears('Unhealthy web');
      scene.pods('web', undefined);
      await receiver.hears('Recovered web');
      await scene.patch('ConfigMap', 'web', { data: { value: 'by hand' } });
      await receiver.hears('Drifted web');
      await scene.edit('web', { approval: 'Always', values: { image: 'sim/ready:2' } });
      const [, , name, id] = (await receiver.message(5)).json.events[0].commands.at(-1).split(' ');
      await scene.annotate(name, 'approve', id);
      await receiver.message(6);
      expect(receiver.told()).to.eql([...events, 'Deployed'].map((type) => `${type} web`));
    },
    QUICK,
  );

  scenario(
    'repeats only the message that was under way at a restart, misses nothing meanwhile, and then writes nothing',
    async (scene) => {
      const receiver = await startReceiver(scene);
      const shard = { selector: '!elsewhere', ...QUICK };
      const elsewhere = { elsewhere: 'true' };
      await scene.start(shard);
      await addNotifier(scene, 'team', { url: receiver.url });
      await fail(scene, 'told');
      await inOtherShard(scene, 'mended', 'FAILED', elsewhere);
      await receiver.hears('Failed mended');
      await scene.exists('Notifier', 'team', ({ status }) => !status.ledger.outbox);
      receiver.answer = () => 'silence';
      await fail(scene, 'cut');
      const cut = await eventually(() => receiver.requests.find(({ body }) => body.includes('"cut"')));
      await scene.stop();

      receiver.answer = () => 200;
      await inOtherShard(scene, 'mended', 'DEPLOYED', elsewhere);
      await inOtherShard(scene, 'meanwhile', 'FAILED', elsewhere);
      await scene.start(shard);
      await receiver.hears('Failed meanwhile');
      await receiver.hears('Recovered mended');
      await scene.exists('Notifier', 'team', ({ status }) => !status.ledger.outbox);
      expect(receiver.messages.flatMap(({ json }) => json.events)).to.deep.include(cut.json.events[0]);

      const proxy = await proxyFor(scene);
      await scene.start({ ...shard, connection: proxy.connection });
      await eventually(() => proxy.requests.some(({ path }) => path.endsWith('/secrets/team')));
      await scene.reconcile('told');
      // A second Notifier shows that there was time for the first to act.
      const witness = await startReceiver(scene);
      await addNotifier(scene, 'witness', { url: witness.url }, { selector: { matchLabels: { no: 'match' } } });
      expect(proxy.requests.filter(({ isWrite, path }) => isWrite && path.includes('/notifiers/team'))).to.eql([]);
      const failed = ['told', 'mended', 'cut', 'meanwhile'].map((name) => `Failed ${name}`);
      expect(receiver.told()).to.have.members([...failed, 'Recovered mended']);
    },
    false,
  );

  scenario(
    'keeps old news to itself, also its end, and tells what changed while it was suspended',
    async (scene) => {
      const { status } = await fail(scene, 'old');
      const since = Date.parse(status.conditions[0].lastTransitionTime);
      await eventually(() => Date.now() > since + 1000, 'the next second');
      const receiver = await startReceiver(scene);
      await addNotifier(scene, 'team', { url: receiver.url }, { suspend: true });
      await notifierReason(scene, 'team', 'Suspended');
      await fail(scene, 'new');
      expect(receiver.requests).to.eql([]);
      await scene.patch('Notifier', 'team', { spec: { suspend: false } });
      await receiver.hears('Failed new');
      await repair(scene, 'old');
      await repair(scene, 'new');
      await receiver.hears('Recovered new');
      expect(receiver.told()).to.eql(['Failed new', 'Recovered new']);
    },
    QUICK,
  );

  scenario(
    'retries 429 and 5xx up to a bound, and shows a dead receiver, which delays nothing else',
    async (scene) => {
      const answers = [[429, { 'retry-after': '1' }], 503];
      const busy = await startReceiver(scene, { answer: () => answers.shift() ?? 200 });
      const [broken, wrong, silent, gone] = await Promise.all(
        [500, 404, 'silence', 200].map((status) => startReceiver(scene, { answer: () => status })),
      );
      for (const [name, { url }] of Object.entries({ silent, busy, broken, wrong, gone }))
        await addNotifier(scene, name, { url });
      gone.close();
      await fail(scene, 'web');

      await notifierReason(scene, 'busy', 'Delivered');
      expect(busy.requests.map(({ body }) => body)).to.eql(Array(3).fill(busy.messages[0].body));
      expect(busy.requests[1].at - busy.requests[0].at).to.be.at.least(1000);
      await notifierReason(scene, 'broken', 'DeliveryFailed', /answered 500 .*given up/);
      await notifierReason(scene, 'wrong', 'DeliveryFailed', /answered 404 .*given up/);
      await notifierReason(scene, 'gone', 'DeliveryFailed', /connection was refused.*given up/);
      expect([broken, wrong].map(({ requests }) => requests.length)).to.eql([4, 1]);
      expect(await scene.metric('notifications_total', { result: 'dropped' })).to.equal(3);
      await expectNoLeak(scene);

      const right = await startReceiver(scene);
      await scene.create(secret('wrong', { url: right.url }));
      await right.hears('Failed web');
      await repair(scene, 'web');
      await busy.hears('Recovered web');
      expect([broken, silent].map(({ requests }) => requests.length)).to.eql([4, 1]);
    },
    { notifyTiming: { ...QUICK_NOTIFY, attempts: 4, request: 600_000 } },
  );

  scenario(
    'says what is wrong with its Secret, its certificate or a silent receiver',
    async (scene) => {
      const authority = await createAuthority();
      const receiver = await startReceiver(scene, { tls: authority.server, answer: () => 'silence' });
      await addNotifier(scene, 'team', {}, { secretRef: { name: 'hook' } });
      await notifierReason(scene, 'team', 'ReferenceNotFound', /Secret \S+\/hook/);
      await fail(scene, 'web');
      for (const [keys, reason, message] of [
        [{ address: receiver.url }, 'InvalidSecret', /in the key url/],
        [{ url: HOOK_SECRET }, 'InvalidSecret', /must start with https/],
        [{ url: receiver.url }, 'DeliveryFailed', /unknown authority; put that authority in the Secret as ca.crt/],
        [{ 'ca.crt': 'text' }, 'InvalidSecret', /no certificate/],
        [{ 'ca.crt': String(authority.ca) }, 'DeliveryFailed', /no answer within 1s/],
      ]) {
        await scene.create(secret('hook', { ...('ca.crt' in keys && { url: receiver.url }), ...keys }));
        await notifierReason(scene, 'team', reason, message);
        await expectNoLeak(scene);
      }
      receiver.answer = () => 200;
      await receiver.hears('Failed web');
    },
    { notifyTiming: { ...QUICK_NOTIFY, attempts: 1000, request: 1000 } },
  );

  scenario(
    'sends only where --allowed-notifier says, also after a redirect, and for tenants nowhere by default',
    async (scene) => {
      const [listed, unlisted] = [await startReceiver(scene), await startReceiver(scene)];
      const front = await startReceiver(scene, {
        answer: ({ path }) => [307, { location: path === '/in' ? listed.url : unlisted.url }],
      });
      const urls = { inside: `${front.origin}/in`, outside: `${front.origin}/out`, direct: unlisted.url };
      const tenants = { ...QUICK, multiTenant: true, selector: '!elsewhere' };
      await scene.start(tenants);
      for (const [name, url] of Object.entries(urls)) await addNotifier(scene, name, { url, token: 'bearer-token' });
      await inOtherShard(scene, 'web', 'FAILED', { elsewhere: 'true' });
      for (const name of Object.keys(urls)) await notifierReason(scene, name, 'NotAllowed', /--allowed-notifier/);
      expect(front.requests).to.eql([]);

      await scene.start({ ...tenants, allowedNotifiers: [front.origin, `${listed.origin}/hooks`] });
      await listed.hears('Failed web');
      expect(listed.messages[0].headers).to.not.have.property('authorization');
      await notifierReason(scene, 'outside', 'DeliveryFailed', /redirects to a place that is not allowed/);
      await notifierReason(scene, 'direct', 'NotAllowed');

      await scene.start({ ...tenants, allowedNotifiers: ['public'] });
      await notifierReason(scene, 'direct', 'DeliveryFailed', /private address.*--allowed-notifier/);
      expect(unlisted.requests).to.eql([]);
      await expectNoLeak(scene, 'bearer-token');
    },
    false,
  );

  for (const [mode, config] of Object.entries({ namespaced: {}, 'cluster-wide': { watchNamespaces: [] } })) {
    scenario(
      `is run by one shard for all, and hears of other namespaces only from the operator's, ${mode}`,
      async (scene) => {
        const [chosen, other] = [await scene.addNamespace('chosen'), await scene.addNamespace('other')];
        const mine = { shard: scene.namespace };
        await scene.patch('Namespace', chosen.namespace, { metadata: { labels: mine } });
        await scene.start({ ...QUICK, ...config, operatorNamespace: scene.namespace, selector: `shard=${mine.shard}` });
        const [platform, tenant] = [await startReceiver(scene), await startReceiver(scene)];
        const selector = { matchExpressions: [{ key: 'quiet', operator: 'DoesNotExist' }] };
        await addNotifier(
          scene,
          'all',
          { url: platform.url },
          { selector, namespaceSelector: { matchLabels: mine } },
          mine,
        );
        await addNotifier(other, 'nosy', { url: tenant.url }, { namespaceSelector: {} }, mine);
        const spec = { type: 'Webhook', secretRef: { name: 'all' } };
        await scene.create({ apiVersion: 'windvane.dev/v1', kind: 'Notifier', metadata: { name: 'theirs' }, spec });
        await inOtherShard(chosen, 'quiet', 'FAILED', { quiet: 'true' });
        await inOtherShard(chosen, 'chosen', 'FAILED');
        await inOtherShard(other, 'other', 'FAILED');
        await inOtherShard(scene, 'home', 'FAILED');
        await platform.hears('Failed home');
        await notifierReason(other, 'nosy', 'Delivered', /namespaceSelector is ignored/);
        expect(platform.told()).to.have.members(['Failed chosen', 'Failed home']);
        expect(tenant.told()).to.eql(['Failed other']);
        expect((await scene.get('Notifier', 'theirs')).status).to.eql({ observedGeneration: -1 });
      },
      false,
    );
  }

  scenario(
    'makes a few messages of 500 failures at once',
    async (scene) => {
      scene.onClose(async () => scene.server.client.request('DELETE', await scene.path('HelmRelease')));
      const [chat, hook] = [await startReceiver(scene), await startReceiver(scene)];
      await addNotifier(scene, 'chat', { url: chat.url }, { type: 'Slack' });
      await addNotifier(scene, 'hook', { url: hook.url });
      const names = Array.from({ length: 500 }, (_, index) => `web-${index}`);
      await pLimit(10).map(names, (name) => inOtherShard(scene, name, 'FAILED', { elsewhere: 'true' }));
      const failuresIn = (text) => Number(/Releases: (\d+) failed/.exec(text)?.[1] ?? text.match(/ failed$/gm).length);
      const counted = () => chat.messages.reduce((sum, { json }) => sum + failuresIn(json.text), 0);
      await eventually(() => hook.told().length >= 500 && counted() >= 500);
      expect(hook.told()).to.have.members(names.map((name) => `Failed ${name}`));
      expect(counted()).to.equal(500);
      expect(chat.messages).to.have.length.below(4);
    },
    { selector: '!elsewhere', notifyTiming: { quiet: 4000, gather: 60_000, maxPause: 1000 } },
  );
});
