import { expect } from 'chai';
import { KubeClient } from '../../../src/kube/client.js';
import { Election } from '../../../src/kube/leader.js';
import { scenario } from '../../support/scene.js';
import { proxyFor } from '../../support/servers/api-proxy.js';
import { eventually } from '../../support/wait.js';

/** A contender with a way of its own to the API server. */
async function contender(scene, identity: string, durationSeconds?: number) {
  const proxy = await proxyFor(scene);
  const client = new KubeClient(proxy.connection);
  const stop = new AbortController();
  scene.onClose(() => {
    stop.abort();
    return client.close();
  });
  const election = new Election(client, {
    namespace: scene.namespace,
    name: 'lease',
    identity,
    durationSeconds,
    onError: () => {},
  });
  const reads = () => proxy.requests.filter(({ method, isWatch }) => method === 'GET' && !isWatch).length;
  const acquire = () => election.acquire(stop.signal).catch(() => {});
  return { proxy, election, reads, acquire, hold: () => election.hold(stop.signal).catch(() => {}) };
}

describe('an election', () => {
  scenario(
    'waits for a holder whose lease was deleted, but not for one that let go',
    async (scene) => {
      const [first, second] = [await contender(scene, 'first', 3600), await contender(scene, 'second')];
      await first.acquire();
      const acquired = second.acquire();
      await eventually(() => second.reads() >= 3);
      await scene.delete('Lease', 'lease');
      const before = second.reads();
      await eventually(() => second.reads() >= before + 2);
      expect(second.election.assertLeading).to.throw('does not hold the lease');

      await first.acquire();
      await first.election.release();
      expect(first.election.assertLeading).to.throw('does not hold the lease');
      await acquired;
      expect((await scene.get('Lease', 'lease')).spec.holderIdentity).to.equal('second');
    },
    false,
  );

  scenario(
    'gives up a lease that it cannot renew, and ends its writes, before a standby leads',
    async (scene) => {
      const [leader, standby] = [await contender(scene, 'leader', 3), await contender(scene, 'standby')];
      const writer = new KubeClient(leader.proxy.connection, { beforeWrite: leader.election.assertLeading });
      scene.onClose(() => writer.close());
      await leader.acquire();
      leader.proxy.retryAfterSeconds = 30;
      leader.proxy.intercept = ({ path }) => (path === '/unanswered' ? 'hold-request' : 429);
      const ended: string[] = [];
      void leader.hold().then(() => ended.push('hold'));
      for (const path of ['/unanswered', '/throttled'])
        writer.request('POST', path, { body: {} }).catch(({ message }) => ended.push(`${path}: ${message}`));

      await standby.acquire();
      expect(ended).to.have.members([
        'hold',
        '/unanswered: this replica does not hold the lease',
        '/throttled: this replica does not hold the lease',
      ]);
      expect((await scene.get('Lease', 'lease')).spec.holderIdentity).to.equal('standby');
    },
    false,
  );

  scenario(
    'keeps its writes going through renewals, and ends them when the lease is taken',
    async (scene) => {
      const { proxy, election, acquire, hold } = await contender(scene, 'leader', 6);
      await acquire();
      const term = election.assertLeading();
      const held = hold();
      // Six renewals take longer than a leader may go without one.
      await eventually(() => proxy.requests.filter(({ method, code }) => method === 'PUT' && code).length >= 6);
      expect(term.aborted).to.equal(false);
      await scene.patch('Lease', 'lease', { spec: { holderIdentity: 'other' } });
      await held;
      expect(term.aborted).to.equal(true);

      await scene.patch('Lease', 'lease', { spec: { holderIdentity: null } });
      await acquire();
      expect(election.assertLeading().aborted).to.equal(false);
    },
    false,
  );

  scenario(
    'does not wait on a throttling server to let go',
    async (scene) => {
      const { proxy, election, acquire } = await contender(scene, 'leader');
      await acquire();
      proxy.retryAfterSeconds = 30;
      proxy.intercept = () => 429;
      await election.release();
      expect(proxy.requests.filter(({ isWatch, code }) => !isWatch && !code)).to.have.length(1);
    },
    false,
  );
});
