import { expect } from 'chai';
import pLimit from 'p-limit';
import { KubeClient } from '../../../src/kube/client.js';
import { CONFIG_MAPS, pathOf } from '../../../src/kube/objects.js';
import { Watch } from '../../../src/kube/watch.js';
import { WatchPool } from '../../../src/kube/watch-pool.js';
import { grant } from '../../support/fixtures/accounts.js';
import { scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { startServer } from '../../support/servers/repository.js';
import { eventually } from '../../support/wait.js';

const withoutOperator = (title, body) => scenario(title, body, false);
const item = (name) => ({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, labels: { watched: 'yes' } } });

async function proxied(scene) {
  const proxy = await proxyFor(scene);
  const client = new KubeClient(proxy.connection);
  scene.onClose(() => client.close());
  const lists = () => proxy.requests.filter(({ isWatch }) => !isWatch);
  const streams = () => proxy.requests.filter(({ isWatch, code }) => isWatch && code === 200);
  return { proxy, client, lists, streams };
}

function watchIn(scene, client, options = {}) {
  const changes: string[] = [];
  const errors: string[] = [];
  const watch = new Watch(client, {
    resource: CONFIG_MAPS,
    namespace: scene.namespace,
    query: { labelSelector: 'watched' },
    keep: (object) => object.metadata.name,
    onChange: (_, now, last) => changes.push(now ? `+${now}` : `-${last}`),
    onError: (error) => errors.push(error.message),
    ...options,
  });
  scene.onClose(() => watch.stop());
  return { watch, changes, errors };
}

function poolOf(scene, client, options = {}) {
  const pool = new WatchPool(client, {
    namespaced: false,
    shape: () => ({ metadataOnly: true }),
    keep: (object) => object.metadata.name,
    groupOf: () => undefined,
    onError: () => {},
    ...options,
  });
  scene.onClose(() => pool.stop());
  return pool;
}

describe('a watch', () => {
  withoutOperator('lists in pages, and shows nothing until the list is whole', async (scene) => {
    const all = pathOf(CONFIG_MAPS, scene.namespace);
    scene.onClose(() => scene.server.client.request('DELETE', all));
    const names = Array.from({ length: 501 }, (_, index) => `item-${index}`);
    await pLimit(16).map(names, (name) => scene.server.client.request('POST', all, { body: item(name) }));
    const { proxy, client, lists } = await proxied(scene);
    const sizes: number[] = [];
    proxy.intercept = ({ query }) => {
      if (query.has('continue') && sizes.push(watch.items.size) === 1) return 410;
    };
    const { watch } = watchIn(scene, client);
    await eventually(() => watch.synced);
    expect([...watch.items.values()]).to.have.members(names);
    expect([sizes, lists().length]).to.eql([[0, 0], 4]);
  });

  withoutOperator('resumes after a broken stream, and lists again after a 410', async (scene) => {
    await scene.create(item('old'));
    const { proxy, client, lists, streams } = await proxied(scene);
    const { watch, changes } = watchIn(scene, client);
    await eventually(() => streams().length === 1);
    proxy.intercept = () => 'drop-request';
    proxy.disconnect();
    await scene.create(item('missed'));
    proxy.intercept = () => undefined;
    await eventually(() => changes.includes('+missed'));
    expect([changes, lists().length]).to.eql([['+old', '+missed'], 1]);

    proxy.intercept = () => 'drop-request';
    proxy.disconnect();
    await scene.delete('ConfigMap', 'old');
    proxy.intercept = ({ isWatch }) => (isWatch && lists().length === 1 ? 410 : undefined);
    await eventually(() => changes.includes('-old'));
    expect([[...watch.items.values()], lists().length]).to.eql([['missed'], 2]);
  });

  for (const refused of ['list', 'stream']) {
    withoutOperator(`reports a 410 that a new ${refused} does not cure`, async (scene) => {
      const { proxy, client } = await proxied(scene);
      proxy.intercept = ({ isWatch }) => (isWatch === (refused === 'stream') ? 410 : undefined);
      const { errors } = watchIn(scene, client);
      await eventually(() => proxy.requests.length >= 4);
      expect(errors).to.include('injected 410');
    });
  }

  withoutOperator('notices a connection that never opens, and one that has gone silent', async (scene) => {
    let streams = 0;
    const server = await startServer((request, response) => {
      if (!request.url.includes('watch=true')) response.end('{"metadata": {"resourceVersion": "7"}}');
      else if (++streams > 1) response.flushHeaders();
    });
    const client = new KubeClient({ server: server.url, credentials: async () => ({}) });
    scene.onClose(() => Promise.all([server.close(), client.close()]));
    const { errors } = watchIn(scene, client, { streamSeconds: 1 });
    await eventually(() => streams === 3);
    expect(errors).to.eql(['the watch of configmaps got no answer', 'the watch of configmaps went silent']);
    expect(server.requests.map(({ url }) => url.includes('resourceVersion=7'))).to.eql([false, true, true, true]);
  });
});

describe('a watch of a server that may be restored from a snapshot', () => {
  /** Watches a server that lists `state`. Its streams tell nothing, and stay open until the test ends them. */
  async function watching(scene, version: string, versions: Record<string, string>) {
    const state = { version, versions, expired: false };
    const streams = [];
    const server = await startServer(({ url }, response) => {
      const items = Object.entries(state.versions).map(([name, resourceVersion]) => ({
        metadata: { name, resourceVersion },
      }));
      if (!url.includes('watch=true'))
        response.end(JSON.stringify({ items, metadata: { resourceVersion: state.version } }));
      else if (state.expired) response.writeHead(410).end();
      else streams.push(response) && response.flushHeaders();
      state.expired = false;
    });
    const client = new KubeClient({ server: server.url, credentials: async () => ({}) });
    scene.onClose(() => Promise.all([server.close(), client.close()]));
    const heard: string[] = [];
    const { watch } = watchIn(scene, client, {
      streamSeconds: 1,
      onRewind: () => heard.push('rewind'),
      onSync: () => heard.push('listed'),
    });
    await watch.started;
    const nextStream = () => eventually(() => streams.shift(), 'a stream');
    const probes = () => server.requests.filter(({ url }) => url.endsWith('limit=1')).length;
    return { state, watch, heard, nextStream, probes };
  }

  withoutOperator('lists again and says so, when a broken stream leads to a server that is behind', async (scene) => {
    const { state, watch, heard, nextStream } = await watching(scene, '20', { old: '5', lost: '15' });
    const stream = await nextStream();
    Object.assign(state, { version: '10', versions: { old: '5' } });
    stream.destroy();
    await eventually(() => watch.resourceVersion === '10');
    expect([heard, [...watch.items.values()]]).to.eql([['listed', 'rewind', 'listed'], ['old']]);
  });

  for (const [title, before, version, versions, rewound] of [
    ['an object that has gone back', '20', '1000', { a: '12' }, true],
    ['a deleted object that has returned', '20', '1000', { a: '15', b: '8' }, true],
    ['objects that are the same or new', '20', '30', { a: '15', b: '25' }, false],
    ['versions that have no order', 'z', 'y', { a: 'x', b: 'w' }, false],
  ]) {
    withoutOperator(`takes ${title} for ${rewound ? 'a' : 'no'} rewind`, async (scene) => {
      const { state, watch, heard, nextStream } = await watching(scene, before, { a: '15' });
      const stream = await nextStream();
      Object.assign(state, { version, versions, expired: true });
      stream.end();
      await eventually(() => watch.resourceVersion === version);
      expect(heard.includes('rewind')).to.equal(rewound);
    });
  }

  withoutOperator('asks a server that stays quiet only once in ten streams', async (scene) => {
    const { state, heard, nextStream, probes } = await watching(scene, '20', {});
    state.version = '10';
    for (let count = 0; count < 10; count++) {
      const stream = await nextStream();
      expect(probes()).to.equal(0);
      stream.setTimeout(1100, () => stream.end());
    }
    await eventually(() => heard.includes('rewind'));
    expect(probes()).to.equal(1);
  });
});

describe('the pool of watches', () => {
  withoutOperator('keeps one watch for a kind, also through a passing refusal', async (scene) => {
    const { proxy, client, streams } = await proxied(scene);
    const pool = poolOf(scene, client);
    const heard: string[] = [];
    const mine = pool.subscribe(CONFIG_MAPS, scene.namespace, { name: 'mine' }, (name) => name && heard.push(name));
    const others = pool.subscribe(CONFIG_MAPS, 'default', { all: true }, () => {});
    await eventually(() => streams().length === 1);
    proxy.intercept = () => 403;
    proxy.disconnect();
    await eventually(() => !mine.informed && !others.informed);
    proxy.intercept = () => undefined;
    await scene.create(item('other'), item('mine'));
    await eventually(() => mine.get('mine'));
    expect([heard, pool.size, streams().length]).to.eql([['mine'], 1, 2]);
  });

  withoutOperator('watches by namespace where it must, and ends the watches that nobody uses', async (scene) => {
    await grant(scene, scene.namespace);
    const pool = poolOf(scene, scene.server.client.as(scene.namespace), { lingerMs: 10 });
    const allowed = pool.subscribe(CONFIG_MAPS, scene.namespace, { all: true }, () => {});
    const refused = pool.subscribe(CONFIG_MAPS, 'default', { all: true }, () => {});
    await Promise.all([allowed.started(), refused.started()]);
    expect([allowed.informed, refused.informed, pool.size]).to.eql([true, false, 2]);
    pool.subscribe(CONFIG_MAPS, scene.namespace, { all: true }, () => {}).close();
    refused.close();
    await eventually(() => pool.size === 1);
    expect(allowed.informed).to.equal(true);
    allowed.close();
    await eventually(() => pool.size === 0);
  });
});
