/** `npm run test:notifications -- --programs DIR`: a Notifier of type Flux, through the real notification-controller. */
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect } from 'chai';
import { freePort, LOOPBACK } from '../../src/sandbox/addresses.js';
import { Workspace } from '../../src/sandbox/workspace.js';
import { deployment } from '../support/fixtures/templates.js';
import { inScene, SLOW_RETRY } from '../support/scene.js';
import { addNotifier, notifierReason, QUICK_NOTIFY, startReceiver } from '../support/servers/receiver.js';
import { eventually } from '../support/wait.js';
import { listensOnLoopback } from './support/listeners.js';
import { peer } from './support/programs.js';

const GROUP = 'notification.toolkit.fluxcd.io';

/** Gives the URL of its event server. */
async function startController(scene) {
  for (const file of await readdir(peer('crds')))
    if (file.startsWith(GROUP)) await scene.create(await readFile(join(peer('crds'), file), 'utf8'));
  for (const kind of ['v1beta3/Alert', 'v1beta3/Provider', 'v1/Receiver']) await scene.path(`${GROUP}/${kind}`);
  const workspace = new Workspace(scene.directory, process.env.PATH);
  scene.onClose(() => workspace.remove());
  const addresses = {};
  // Left alone, each of these would be on every interface.
  for (const flag of ['events-addr', 'receiverAddr', 'metrics-addr', 'health-addr'])
    addresses[flag] = `${LOOPBACK}:${await freePort()}`;
  const flags = [...Object.entries(addresses).map(([flag, at]) => `--${flag}=${at}`), '--watch-all-namespaces=false'];
  const env = { KUBECONFIG: scene.server.kubeconfig, RUNTIME_NAMESPACE: scene.namespace };
  await listensOnLoopback(workspace.start('notification-controller', peer('notification-controller'), flags, env), 4);
  return `http://${addresses['events-addr']}/`;
}

/** A Provider and an Alert, as for Flux's own HelmReleases. Gives the provider's receiver. */
async function alertTo(scene, type: string, eventSeverity: string) {
  const receiver = await startReceiver(scene);
  const resource = (kind, spec) => ({ apiVersion: `${GROUP}/v1beta3`, kind, metadata: { name: type }, spec });
  await scene.create(
    resource('Provider', { type, address: receiver.url }),
    resource('Alert', {
      providerRef: { name: type },
      eventSeverity,
      eventSources: [{ kind: 'HelmRelease', name: '*' }],
    }),
  );
  return receiver;
}

describe("Flux's notification-controller", function () {
  this.timeout(300_000);

  it('passes a failure and its recovery on to its providers, and a redelivery only once', () =>
    inScene(
      async (scene) => {
        const url = await startController(scene);
        const [all, errors] = [await alertTo(scene, 'generic', 'info'), await alertTo(scene, 'slack', 'error')];
        await scene.chart('web', { app: deployment('web') });
        await scene.release('web', { retry: SLOW_RETRY });
        await scene.ready('web', 1);
        await addNotifier(scene, 'flux', { url }, { type: 'Flux' });
        const witness = await startReceiver(scene, { answer: () => 'silence' });
        await addNotifier(scene, 'witness', { url: witness.url }, { type: 'Flux' });

        await scene.edit('web', { timeout: '3s', values: { image: 'sim/bad-pull:2' } });
        const { json: failure } = await all.message(1);
        expect(failure).to.deep.include({ severity: 'error', reason: 'Failed', metadata: { revision: '1.0.0' } });
        expect(failure.involvedObject).to.include({ apiVersion: 'windvane.dev/v1', kind: 'HelmRelease', name: 'web' });
        expect((await errors.message(1)).body).to.match(/sim\/bad-pull:2.*windvane rollback web/);

        // The witness's event is under way when its Secret turns to Flux, which has had that event by then.
        const { body } = await eventually(() => witness.requests[0]);
        expect((await fetch(url, { method: 'POST', body })).status).to.equal(202);
        await all.message(2);
        await scene.patch('Secret', 'witness', { stringData: { url } });
        witness.close();
        await notifierReason(scene, 'witness', 'Delivered');
        await scene.delete('Notifier', 'witness');

        await scene.edit('web', { timeout: '1m', values: { image: 'sim/ready:3' } });
        expect((await all.message(3)).json).to.include({ severity: 'info', reason: 'Recovered' });
        expect([all, errors].map(({ messages }) => messages.length)).to.eql([3, 2]);
      },
      { notifyTiming: { ...QUICK_NOTIFY, request: 120_000 } },
    ));
});
