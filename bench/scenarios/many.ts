/** The scenarios about many settled releases. They share one cluster, since filling it takes most of their time. */
import { setTimeout as sleep } from 'node:timers/promises';
import { slotsFor } from '../batch.js';
import { Windvane } from '../contenders/windvane.js';
import { measure, measureLatency, readyBatch, secondsOf, warmUp } from '../measure/measure.js';
import { ownMemoryMiB } from '../measure/processes.js';
import { countRequests, requestsBetween } from '../measure/requests.js';
import { verify } from '../measure/verify.js';
import { say } from '../progress.js';
import type { Figure } from '../results.js';
import { type Chart, ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';

const BASELINE_RELEASES = 100;
/** The targets for memory and for a restart's time hold up to this many releases. */
const RELEASES = 1000;
/** For the last Events and status writes of a rollout. */
const AFTERMATH_MS = 2000;

function mustBeNone(measure: string, value: number): Figure {
  return { measure, value, unit: '', target: { atMost: 0 } };
}

function targetAtFullSize(count: number, atMost: number): Figure['target'] {
  return count <= RELEASES ? { atMost } : undefined;
}

async function fill(testbed: Testbed, windvane: Windvane, count: number): Promise<number> {
  const { seconds } = await measure(testbed, windvane, `install of ${count}`, slotsFor('app', count));
  return seconds / count;
}

function baseline(run: Run, chart: Chart, count: number): Promise<number> {
  return Testbed.use(run, async (testbed) => {
    const windvane = await Windvane.start(testbed, chart);
    await warmUp(testbed, windvane);
    return fill(testbed, windvane, count);
  });
}

async function watchSettled({ admin, run }: Testbed, windvane: Windvane, count: number): Promise<Figure[]> {
  const { quietSeconds } = run.options;
  say(`Leaving ${count} settled releases alone for ${quietSeconds} s`);
  const [before, renders] = [await countRequests(admin), await windvane.renders()];
  const cpu = windvane.cpu().own;
  await sleep(quietSeconds * 1000);
  const [memory, cores] = [ownMemoryMiB(windvane.pid), (windvane.cpu().own - cpu) / quietSeconds];
  const { read, write, status, watch, lease } = requestsBetween(before, await countRequests(admin));
  const title = `${count} settled for ${quietSeconds} s`;
  return [
    { measure: `${title}: the operator's memory`, value: memory, unit: 'MiB', target: targetAtFullSize(count, 250) },
    { measure: `${title}: the operator's CPU`, value: cores * 1000, unit: 'millicores' },
    { measure: `${title}: watch and lease requests`, value: watch + lease, unit: '' },
    mustBeNone(`${title}: other requests`, read + write + status),
    mustBeNone(`${title}: renders`, (await windvane.renders()).count - renders.count),
    mustBeNone(`${title}: status writes`, status),
  ];
}

/** Restarts twice: once with nothing to do, and once with a new release that is listed after all the others. */
async function restart(testbed: Testbed, windvane: Windvane, count: number): Promise<Figure[]> {
  const title = `restart with ${count}`;
  say(title);
  await windvane.stop();
  const before = await countRequests(testbed.admin);
  await windvane.launch();
  await windvane.untilMetric('windvane_reconcile_duration_seconds_count', count);
  await testbed.comeToRest();
  await sleep(AFTERMATH_MS);
  const { read, write, status } = requestsBetween(before, await countRequests(testbed.admin));
  const renders = await windvane.renders();

  await windvane.stop();
  const batch = await readyBatch(testbed, windvane, [{ name: 'newcomer', namespace: 'zz-last' }]);
  await windvane.apply(batch);
  const seconds = await secondsOf(() => windvane.launch().then(() => windvane.resources.allReady()));
  await verify(testbed, batch);
  return [
    mustBeNone(`${title}: renders`, renders.count),
    mustBeNone(`${title}: writes besides the lease`, write + status),
    { measure: `${title}: reads`, value: read, unit: '' },
    {
      measure: `${title}: from start to a new release Ready`,
      value: seconds,
      unit: 's',
      target: targetAtFullSize(count, 5),
    },
  ];
}

export async function many(run: Run): Promise<void> {
  const { only, releases: count = RELEASES } = run.options;
  const { figures } = run.results;
  const chart = await packageChart(run, run.options.chart ?? ownChart('small'));
  const few = Math.min(BASELINE_RELEASES, count);
  const secondsEachOfFew = only.includes('scale') && (await baseline(run, chart, few));

  await Testbed.use(run, async (testbed) => {
    const windvane = await Windvane.start(testbed, chart);
    const single = await warmUp(testbed, windvane);
    const alone = only.includes('crowd') && (await measureLatency(testbed, windvane, 'one change, alone', single));
    const secondsEach = await fill(testbed, windvane, count);
    if (secondsEachOfFew) {
      const measure = `${count} releases against ${few}: time per install`;
      figures.push({ measure, value: secondsEach / secondsEachOfFew, unit: 'x', target: { atMost: 1.2 } });
    }
    await testbed.comeToRest();
    await sleep(AFTERMATH_MS);
    if (only.includes('settled')) figures.push(...(await watchSettled(testbed, windvane, count)));
    if (alone) {
      const work = `one change among ${count}`;
      const value = (await measureLatency(testbed, windvane, work, single)) / alone;
      figures.push({ measure: `${work}: time against alone`, value, unit: 'x', target: { atMost: 1.5 } });
    }
    if (only.includes('restart')) figures.push(...(await restart(testbed, windvane, count)));
  });
}
