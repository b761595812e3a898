import { slotsFor } from '../batch.js';
import type { StartContender } from '../contenders/contender.js';
import { startFloor } from '../contenders/floor.js';
import { startFlux } from '../contenders/flux.js';
import { startHelmCli } from '../contenders/helm-cli.js';
import { Windvane } from '../contenders/windvane.js';
import { measure, warmUp } from '../measure/measure.js';
import type { ContenderName } from '../results.js';
import { type Chart, ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';
import { bestConcurrency } from './probe.js';

const DEFAULT_EXTRA_CRDS = 500;

interface Entrant {
  name: ContenderName;
  start: StartContender;
  concurrency?: number | 'best';
}

const WINDVANE: Entrant = { name: 'Windvane', start: (testbed, chart) => Windvane.start(testbed, chart) };

function entrantsOf({ options }: Run): Entrant[] {
  const start: StartContender = (testbed, chart) => Windvane.start(testbed, chart, [], options.baseline);
  const builds: Entrant[] = options.baseline ? [WINDVANE, { name: 'baseline', start }] : [WINDVANE];
  if (options.windvaneOnly) return builds;
  const flux: Entrant = { name: 'Flux', start: startFlux, concurrency: options.fluxConcurrency ?? 'best' };
  return [
    ...builds,
    { name: 'helm CLI', start: startHelmCli, concurrency: options.cliConcurrency ?? 'best' },
    ...(options.flux ? [flux] : []),
    { name: 'floor', start: startFloor },
  ];
}

async function installAndUpgrade(
  testbed: Testbed,
  { start, concurrency }: { start: StartContender; concurrency?: number | undefined },
  { chart, label, releases }: { chart: Chart; label: string; releases: number },
): Promise<{ install: number; upgrade: number }> {
  const contender = await start(testbed, chart, concurrency);
  await warmUp(testbed, contender);
  const slots = slotsFor('app', releases);
  return {
    install: (await measure(testbed, contender, `install, ${label}`, slots)).seconds,
    upgrade: (await measure(testbed, contender, `upgrade, ${label}`, slots)).seconds,
  };
}

/** `targets` are Windvane's rate as a multiple of the CLI's. */
async function race(
  run: Run,
  path: string,
  releases: number,
  targets: { install?: number; upgrade: number },
): Promise<void> {
  const chart = await packageChart(run, run.options.chart ?? path);
  const job = { chart, label: `${chart.name} chart`, releases };
  let ours = { install: 0, upgrade: 0 };
  for (const { name, start, concurrency: wanted } of entrantsOf(run)) {
    const concurrency = wanted === 'best' ? await bestConcurrency(run, { name, start }, chart, releases) : wanted;
    const seconds = await Testbed.use(run, (testbed) => installAndUpgrade(testbed, { start, concurrency }, job));
    if (name === 'Windvane') {
      ours = seconds;
      continue;
    }
    for (const step of ['install', 'upgrade'] as const) {
      const atLeast =
        targets[step] && { 'helm CLI': targets[step], Flux: 1, baseline: undefined, floor: undefined }[name];
      run.results.figures.push({
        measure: `${releases} ${step}s, ${job.label}: rate against ${name}`,
        value: seconds[step] / ours[step],
        unit: 'x',
        target: atLeast ? { atLeast } : undefined,
      });
    }
  }
}

export function throughput(run: Run): Promise<void> {
  return race(run, ownChart('small'), run.options.releases ?? 200, { install: 1.5, upgrade: 2.5 });
}

export function large(run: Run): Promise<void> {
  return race(run, ownChart('large'), run.options.releases ?? 8, { upgrade: 5 });
}

/** Windvane alone, on a cluster without extra CRDs and on one with them. */
export async function crds(run: Run): Promise<void> {
  const { releases = 100, extraCrds = DEFAULT_EXTRA_CRDS } = run.options;
  const chart = await packageChart(run, run.options.chart ?? ownChart('small'));
  const secondsWith = (count: number): ReturnType<typeof installAndUpgrade> => {
    const job = { chart, label: `${count} extra CRDs`, releases };
    return Testbed.use(run, (testbed) => installAndUpgrade(testbed, { start: WINDVANE.start }, job), count);
  };
  const [plain, crowded] = [await secondsWith(0), await secondsWith(extraCrds)];
  for (const step of ['install', 'upgrade'] as const) {
    const measure = `${releases} ${step}s: time with ${extraCrds} extra CRDs against none`;
    run.results.figures.push({ measure, value: crowded[step] / plain[step], unit: 'x' });
  }
}
