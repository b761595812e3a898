/** What a HelmReleaseSet costs beyond its HelmReleases. */
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { type JsonObject, stringAt } from '../../src/api/json.js';
import { pathOf, SERVICE_ACCOUNTS } from '../../src/kube/objects.js';
import { startRepository } from '../../test/support/servers/repository.js';
import { type Batch, inParallel, type Slot } from '../batch.js';
import type { Contender } from '../contenders/contender.js';
import { SET, SetDriver } from '../contenders/set.js';
import { Windvane } from '../contenders/windvane.js';
import { measure, readyBatch, warmUp } from '../measure/measure.js';
import { ownMemoryMiB } from '../measure/processes.js';
import { countRequests, requestsBetween } from '../measure/requests.js';
import { verify } from '../measure/verify.js';
import { say } from '../progress.js';
import { median } from '../results.js';
import { ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';

const NAMESPACES = 1000;
const CLUSTERS = 200;
const MEMORY_SAMPLES = 10;
const RBAC = 'rbac.authorization.k8s.io';

function slotsIn(count: number): Slot[] {
  return Array.from({ length: count }, (_, index) => ({ name: SET.name, namespace: `target-${index}` }));
}

/** The same operator, driven in another way. */
function drivenBy(windvane: Windvane, deploy: Contender['deploy']): Contender {
  const { name, concurrency } = windvane;
  return { name, concurrency, deploy, pids: () => windvane.pids(), cpu: () => windvane.cpu() };
}

export async function set(run: Run): Promise<void> {
  const slots = slotsIn(run.options.releases ?? NAMESPACES);
  const [warmUpChart, chart] = [
    await packageChart(run, ownChart('no-pods')),
    await packageChart(run, run.options.chart ?? ownChart('small')),
  ];
  const title = `a set of ${slots.length} namespaces`;
  const add = (measure: string, value: number, unit: string, atMost: number): void => {
    run.results.figures.push({ measure: `${title}: ${measure}`, value, unit, target: { atMost } });
  };
  const [byHand = [], bySet = []] = await pLimit(1).map([false, true], (isSet) =>
    Testbed.use(run, async (testbed) => {
      const repository = await startRepository();
      testbed.cleanUps.push(() => repository.close());
      await repository.publish(chart.archive);
      const source = { repository: repository.url, name: chart.name, version: `^${chart.version}` };
      const windvane = await Windvane.start(testbed, warmUpChart);
      await warmUp(testbed, windvane);
      const driver = new SetDriver(testbed, source);
      const others = ['default', 'single', 'kube-system', 'kube-public', 'kube-node-lease'];
      const matchExpressions = [{ key: 'kubernetes.io/metadata.name', operator: 'NotIn', values: others }];
      const contender = drivenBy(windvane, (batch: Batch) =>
        isSet
          ? driver.deploy(batch, [{ namespaces: { selector: { matchExpressions } } }])
          : windvane.resources.apply(batch, { chart: source }).then(() => windvane.resources.allReady()),
      );
      const seconds: number[] = [];
      for (const work of ['install', 'upgrade'])
        seconds.push((await measure(testbed, contender, `${work} ${isSet ? 'by a set' : 'by hand'}`, slots)).seconds);
      if (!isSet) return seconds;

      await testbed.comeToRest();
      const before = await countRequests(testbed.admin);
      await sleep(run.options.quietSeconds * 1000);
      const { read, write, status } = requestsBetween(before, await countRequests(testbed.admin));
      add('downloads of the chart', repository.requests.filter(({ url }) => url.endsWith('.tgz')).length, '', 1);
      add('the largest status', driver.statusBytes / 1024, 'KiB', 64);
      add(`settled for ${run.options.quietSeconds} s: writes besides the lease`, write + status, '', 0);
      add(`settled for ${run.options.quietSeconds} s: reads besides watches`, read, '', 0);
      return seconds;
    }),
  );
  for (const [index, work] of ['install', 'upgrade'].entries())
    add(`time to ${work}, against by hand`, (bySet[index] ?? 0) / (byHand[index] ?? 0), 'times', 1.2);
}

/**
 * A namespace stands in for a cluster. Its kubeconfig has rights there alone, so the operator keeps a connection and
 * watches for it, and sees only that release's objects through them.
 */
async function addCluster(testbed: Testbed, { namespace }: Slot): Promise<void> {
  const { admin, sandbox } = testbed;
  await testbed.apply({
    apiVersion: `${RBAC}/v1`,
    kind: 'RoleBinding',
    metadata: { name: 'deployer', namespace },
    roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name: 'cluster-admin' },
    subjects: [{ kind: 'ServiceAccount', name: 'default', namespace }],
  });
  const reply = await admin.request('POST', `${pathOf(SERVICE_ACCOUNTS, namespace, 'default')}/token`, {
    body: { spec: {} },
  });
  const value = (await admin.kubeconfig()).replace(sandbox.token, stringAt(reply, 'status', 'token') ?? '');
  const metadata = { name: namespace, namespace: SET.namespace };
  await testbed.apply({ apiVersion: 'v1', kind: 'Secret', metadata, stringData: { value } });
}

export async function clusters(run: Run): Promise<void> {
  const count = run.options.releases ?? CLUSTERS;
  const chart = await packageChart(run, run.options.chart ?? ownChart('small'));
  await Testbed.use(run, async (testbed) => {
    const windvane = await Windvane.start(testbed, chart);
    const driver = new SetDriver(testbed, { path: basename(chart.archive) });
    const memoryWith = async (slots: Slot[]): Promise<number> => {
      const batch = await readyBatch(testbed, windvane, slots);
      await inParallel(slots, (slot) => addCluster(testbed, slot));
      const targets = slots.map(
        ({ namespace: name }): JsonObject => ({ name, targetNamespace: name, kubeConfig: { secretRef: { name } } }),
      );
      await driver.deploy(batch, targets);
      await verify(testbed, batch);
      const samples: number[] = [];
      while (samples.length < MEMORY_SAMPLES) {
        await sleep((run.options.quietSeconds * 1000) / MEMORY_SAMPLES);
        samples.push(ownMemoryMiB(windvane.pid));
      }
      say(`${slots.length} clusters have settled`);
      run.results.figures.push({
        measure: `a set of ${slots.length} clusters: memory`,
        value: median(samples),
        unit: 'MiB',
      });
      return median(samples);
    };
    const few = Math.ceil(count / 10);
    const [small, large] = [await memoryWith(slotsIn(few)), await memoryWith(slotsIn(count))];
    const value = (large - small) / (count - few);
    run.results.figures.push({ measure: 'memory for each further cluster, with its release', value, unit: 'MiB' });
  });
}
