/** What one release's load costs the others in time. */
import { once } from 'node:events';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Json, stringAt } from '../../src/api/json.js';
import { CONFIG_MAPS, pathOf } from '../../src/kube/objects.js';
import { createAuthority } from '../../test/support/servers/certificates.js';
import { newBatch, type Slot, slotsFor } from '../batch.js';
import { Windvane } from '../contenders/windvane.js';
import { chartOf, configMaps } from '../made-charts.js';
import { measureLatency, warmUp } from '../measure/measure.js';
import { childrenOf } from '../measure/processes.js';
import { until } from '../progress.js';
import { buildsOf, type Chart, ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';

const WEBHOOK_MS = 10_000;
const LOOP = '{{ range until 100000 }}{{ range until 100000 }}{{ end }}{{ end }}';

/** Gives the number of requests that it has had. */
async function slowWebhook(testbed: Testbed, namespace: string): Promise<() => number> {
  const authority = await createAuthority();
  let requests = 0;
  const server = createServer(authority.server, async (request, response) => {
    const review = (await json(request)) as Record<string, Json>;
    requests++;
    await sleep(WEBHOOK_MS, undefined, { ref: false });
    const { apiVersion, kind } = review;
    response.writeHead(200, { 'content-type': 'application/json' });
    response.end(
      JSON.stringify({ apiVersion, kind, response: { uid: stringAt(review, 'request', 'uid'), allowed: true } }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  testbed.cleanUps.push(() => server.close().closeAllConnections());
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const webhook = {
    name: 'slow.example.com',
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    timeoutSeconds: 30,
    clientConfig: { url, caBundle: authority.ca.toString('base64') },
    namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['CREATE', 'UPDATE'] }],
  };
  const type = { apiVersion: 'admissionregistration.k8s.io/v1', kind: 'ValidatingWebhookConfiguration' };
  await testbed.apply({ ...type, metadata: { name: 'slow' }, webhooks: [webhook] });
  return () => requests;
}

/** Starts releases that nobody waits for. */
async function start(testbed: Testbed, windvane: Windvane, chart: Chart, slots: Slot[]): Promise<void> {
  await testbed.addNamespaces(slots);
  await windvane.apply(newBatch({ values: {}, valuePath: 'stamp' }, slots), chart);
  windvane.resources.forget(slots);
}

/** Each starts a load and returns once it is under way. It gives the check that it still was when the edit had ended. */
const LOADS: Record<string, (testbed: Testbed, windvane: Windvane) => Promise<() => Promise<boolean>>> = {
  '2,000 objects': async (testbed, windvane) => {
    const chart = await chartOf(testbed.run, 'many', { 'templates/all.yaml': configMaps(2000) });
    const slot = { name: 'many', namespace: 'many' };
    const has = async (index: number): Promise<boolean> =>
      Boolean(await testbed.admin.get(pathOf(CONFIG_MAPS, slot.namespace, `many-${index}`)));
    await start(testbed, windvane, chart, [slot]);
    await until('the first of 2,000 objects', () => has(0));
    return async () => !(await has(1999));
  },
  'a webhook that takes 10 s': async (testbed, windvane) => {
    const chart = await chartOf(testbed.run, 'guarded', { 'templates/all.yaml': configMaps(500) });
    const slot = { name: 'guarded', namespace: 'guarded' };
    await testbed.addNamespaces([slot]);
    const requests = await slowWebhook(testbed, slot.namespace);
    await start(testbed, windvane, chart, [slot]);
    await until('requests to the webhook', () => requests() >= 32);
    return async () => true;
  },
  '8 looping charts': async (testbed, windvane) => {
    await start(
      testbed,
      windvane,
      await chartOf(testbed.run, 'loop', { 'templates/loop.yaml': LOOP }),
      slotsFor('loop', 8),
    );
    await until('helm to loop', () => childrenOf(windvane.pid).length >= 3);
    return async () => childrenOf(windvane.pid).length >= 3;
  },
};

/** One change beside each load, against the same change alone, on a new cluster each. */
export async function neighbours(run: Run): Promise<void> {
  const chart = await packageChart(run, ownChart('small'));
  for (const { name, directory } of buildsOf(run)) {
    for (const [load, begin] of Object.entries(LOADS)) {
      await Testbed.use(run, async (testbed) => {
        const windvane = await Windvane.start(testbed, chart, [], directory);
        // A build that is killed may leave its looping helm behind, which would slow all that follows.
        testbed.cleanUps.push(() => windvane.stop());
        const single = await warmUp(testbed, windvane);
        const alone = await measureLatency(testbed, windvane, 'one change, alone', single);
        const isUnderWay = await begin(testbed, windvane);
        const work = `one change beside ${load}`;
        // A build that makes the change wait outlasts the load, so only its first change says anything.
        const beside = await measureLatency(testbed, windvane, work, single, {
          repeats: directory ? 1 : 3,
          atOnce: true,
        });
        if (!directory && !(await isUnderWay())) throw new Error(`the load of ${load} ended before the changes did`);
        const target = directory ? undefined : { atMost: 2 };
        run.results.figures.push({
          measure: `${work}: ${name} against alone`,
          value: beside / alone,
          unit: 'x',
          target,
        });
      });
    }
  }
}
