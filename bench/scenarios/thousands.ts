/** Ten thousand settled releases: memory, a scrape and a restart. The builds take turns on one cluster of copies. */
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../src/api/failure.js';
import { slotsFor } from '../batch.js';
import { cloneOriginal, ORIGINAL } from '../clones.js';
import { Windvane } from '../contenders/windvane.js';
import { readyBatch, secondsOf } from '../measure/measure.js';
import { ownMemoryMiB, peakMemoryMiB } from '../measure/processes.js';
import { countRequests, requestsBetween } from '../measure/requests.js';
import { measureScrape, untilAllSeen } from '../measure/scrapes.js';
import { verify } from '../measure/verify.js';
import { say } from '../progress.js';
import type { Figure } from '../results.js';
import { ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';

const RELEASES = 10_000;
const MAX_MIB = 512;
const SCRAPES = 5;
const PATIENCE_SECONDS = { firstLook: 900, restart: 300 };

function figure(measure: string, value: number, unit: string, atMost?: number): Figure {
  return { measure, value, unit, target: atMost === undefined ? undefined : { atMost } };
}

/** The operator compares every copy with its record. That it renders none shows that it finds them settled. */
async function firstLook(windvane: Windvane, total: number): Promise<Figure[]> {
  if (!(await untilAllSeen(windvane, total, PATIENCE_SECONDS.firstLook)))
    throw new Error(`${windvane.name} did not get through the releases`);
  const { count } = await windvane.renders();
  if (count > 0) throw new Error(`${windvane.name} did not find the copies settled, and rendered ${count}`);
  return [figure('peak memory of the first look', peakMemoryMiB(windvane.pid), 'MiB', MAX_MIB)];
}

async function settled({ run }: Testbed, windvane: Windvane): Promise<Figure[]> {
  const scrapes = [];
  while (scrapes.length < SCRAPES) {
    await sleep((run.options.quietSeconds * 1000) / SCRAPES);
    scrapes.push(await measureScrape(windvane.address));
  }
  const longestPauseMs = Math.max(...scrapes.map((scrape) => scrape.longestPauseMs));
  return [
    figure(`memory when settled, after ${SCRAPES} scrapes`, ownMemoryMiB(windvane.pid), 'MiB', MAX_MIB),
    figure('longest pause during a scrape', longestPauseMs, 'ms', 100),
    figure('size of a scrape that accepts gzip', (scrapes[0]?.bytes ?? 0) / 1024, 'KiB'),
  ];
}

/** A restart that does not end within its patience counts as infinitely long. */
async function idleRestart(testbed: Testbed, windvane: Windvane, total: number): Promise<Figure[]> {
  await windvane.stop();
  await testbed.comeToRest();
  const before = await countRequests(testbed.admin);
  const startedAt = performance.now();
  await windvane.launch();
  const isThrough = await untilAllSeen(windvane, total, PATIENCE_SECONDS.restart);
  const seconds = isThrough ? (performance.now() - startedAt) / 1000 : Number.POSITIVE_INFINITY;
  const { own } = windvane.cpu();
  await testbed.comeToRest();
  const { read, write, status } = requestsBetween(before, await countRequests(testbed.admin));
  return [
    figure('restart: until all are seen', seconds, 's', 180),
    figure("restart: the operator's CPU", own, 's'),
    figure('restart: reads for each release', read / total, ''),
    figure('restart: renders', (await windvane.renders()).count, '', 0),
    figure('restart: writes besides the lease', write + status, '', 0),
    figure('restart: peak memory', peakMemoryMiB(windvane.pid), 'MiB', MAX_MIB),
  ];
}

/** The new release is listed after all the others. */
async function restartWithNewcomer(testbed: Testbed, windvane: Windvane): Promise<Figure[]> {
  await windvane.stop();
  await testbed.comeToRest();
  const batch = await readyBatch(testbed, windvane, [{ name: windvane.name.toLowerCase(), namespace: 'zz-last' }]);
  await windvane.apply(batch);
  const seconds = await secondsOf(() => windvane.launch().then(() => windvane.resources.allReady()));
  await verify(testbed, batch);
  return [figure('restart: until a new release is Ready', seconds, 's', 15)];
}

export async function thousands(run: Run): Promise<void> {
  const { releases = RELEASES, baseline } = run.options;
  const chart = await packageChart(run, run.options.chart ?? ownChart('no-pods'));
  // The older build goes first, since only a later one is sure to read what an earlier one has stored.
  const builds = baseline ? [baseline, undefined] : [undefined];
  await Testbed.use(run, async (testbed) => {
    const maker = await Windvane.start(testbed, chart, [], builds[0]);
    await maker.deploy(await readyBatch(testbed, maker, [ORIGINAL]));
    await maker.stop();
    maker.resources.stopWatching();
    say(`Copying one release ${releases - 1} times`);
    await cloneOriginal(testbed, slotsFor('app', releases - 1));

    for (const [newcomers, build] of builds.entries()) {
      const windvane = await Windvane.start(testbed, chart, [], build);
      const steps = {
        'the first look': () => firstLook(windvane, releases + newcomers),
        'at rest': () => settled(testbed, windvane),
        'a restart': () => idleRestart(testbed, windvane, releases + newcomers),
        'a restart with a new release': () => restartWithNewcomer(testbed, windvane),
      };
      for (const [title, step] of Object.entries(steps)) {
        say(`${windvane.name}: ${title}`);
        const figures = await step().catch((error: unknown) => {
          if (!build) throw error;
          say(`${windvane.name} did not finish: ${messageOf(error)}`);
          return [figure(title, Number.POSITIVE_INFINITY, 's')];
        });
        for (const { measure, target, ...result } of figures) {
          const named = `${releases} releases, ${windvane.name}: ${measure}`;
          run.results.figures.push({ ...result, measure: named, target: build ? undefined : target });
        }
      }
      await windvane.stop();
      windvane.resources.stopWatching();
    }
  });
}
