import { slotsFor } from '../batch.js';
import type { StartContender } from '../contenders/contender.js';
import { startFloor } from '../contenders/floor.js';
import { startFlux } from '../contenders/flux.js';
import { startHelmCli } from '../contenders/helm-cli.js';
import { Windvane } from '../contenders/windvane.js';
import { measure, warmUp } from '../measure/measure.js';
import { type ContenderName, type Figure, type Measurement, sum } from '../results.js';
import { type Chart, ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';
import { bestConcurrency } from './probe.js';

const DEFAULT_EXTRA_CRDS = 500;

const STEPS = ['install', 'upgrade'] as const;
type Step = (typeof STEPS)[number];

interface Targets {
  /** Windvane's rate as a multiple of the CLI's. */
  rate: Partial<Record<Step, number>>;
  /** Its CPU as a share of Flux's. */
  cpu?: Record<Step, number>;
  requests?: Record<Step, number>;
}

interface Entrant {
  name: ContenderName;
  start: StartContender;
  concurrency?: number | 'best';
}

const WINDVANE: Entrant = { name: 'Windvane', start: (testbed, chart) => Windvane.start(testbed, chart) };

function entrantsOf({ options }: Run): Entrant[] {
  const start: StartContender = (testbed, chart) => Windvane.start(testbed, chart, [], options.baseline);
  const baseline: Entrant[] = options.baseline ? [{ name: 'baseline', start }] : [];
  if (options.windvaneOnly) return [WINDVANE, ...baseline];
  const flux: Entrant = { name: 'Flux', start: startFlux, concurrency: options.fluxConcurrency ?? 'best' };
  // A shared machine's speed drifts, so the closest comparison comes first.
  return [
    WINDVANE,
    ...(options.flux ? [flux] : []),
    ...baseline,
    { name: 'helm CLI', start: startHelmCli, concurrency: options.cliConcurrency ?? 'best' },
    { name: 'floor', start: startFloor },
  ];
}

async function installAndUpgrade(
  testbed: Testbed,
  { start, concurrency }: { start: StartContender; concurrency?: number | undefined },
  { chart, label, releases }: { chart: Chart; label: string; releases: number },
): Promise<Record<Step, Measurement>> {
  const contender = await start(testbed, chart, concurrency);
  await warmUp(testbed, contender);
  const slots = slotsFor('app', releases);
  return {
    install: await measure(testbed, contender, `install, ${label}`, slots),
    upgrade: await measure(testbed, contender, `upgrade, ${label}`, slots),
  };
}

function requestsEach(step: Step, { requests, releases }: Measurement, targets: Targets): Figure {
  const atMost = targets.requests?.[step];
  const value = sum(Object.values(requests)) / releases;
  return { measure: 'requests each', value, unit: '', target: atMost ? { atMost } : undefined };
}

function comparisons(step: Step, ours: Measurement, theirs: Measurement, targets: Targets): Figure[] {
  const { contender: name, seconds, cpuSeconds } = theirs;
  const rate = targets.rate[step];
  const atLeast = rate && { 'helm CLI': rate, Flux: 1 }[name as string];
  const atMost = name === 'Flux' && targets.cpu?.[step];
  const figures: Figure[] = [
    {
      measure: `rate against ${name}`,
      value: seconds / ours.seconds,
      unit: 'x',
      target: atLeast ? { atLeast } : undefined,
    },
  ];
  if (cpuSeconds && ours.cpuSeconds) {
    const value = ours.cpuSeconds / cpuSeconds;
    figures.push({ measure: `CPU against ${name}`, value, unit: 'x', target: atMost ? { atMost } : undefined });
  }
  return figures;
}

async function race(run: Run, path: string, releases: number, targets: Targets): Promise<void> {
  const chart = await packageChart(run, run.options.chart ?? path);
  const job = { chart, label: `${chart.name} chart`, releases };
  let ours: Record<Step, Measurement> | undefined;
  for (const { name, start, concurrency: wanted } of entrantsOf(run)) {
    const concurrency = wanted === 'best' ? await bestConcurrency(run, { name, start }, chart, releases) : wanted;
    const costs = await Testbed.use(run, (testbed) => installAndUpgrade(testbed, { start, concurrency }, job));
    for (const step of STEPS) {
      const figures = ours
        ? comparisons(step, ours[step], costs[step], targets)
        : [requestsEach(step, costs[step], targets)];
      for (const figure of figures)
        run.results.figures.push({ ...figure, measure: `${releases} ${step}s, ${job.label}: ${figure.measure}` });
    }
    ours ??= costs;
  }
}

export function throughput(run: Run): Promise<void> {
  return race(run, ownChart('small'), run.options.releases ?? 200, {
    rate: { install: 1.5, upgrade: 2.5 },
    cpu: { install: 0.38, upgrade: 0.22 },
    requests: { install: 17, upgrade: 20 },
  });
}

export function large(run: Run): Promise<void> {
  return race(run, ownChart('large'), run.options.releases ?? 8, { rate: { upgrade: 5 } });
}

/** Windvane alone, on a cluster without extra CRDs and on one with them. */
export async function crds(run: Run): Promise<void> {
  const { releases = 100, extraCrds = DEFAULT_EXTRA_CRDS } = run.options;
  const chart = await packageChart(run, run.options.chart ?? ownChart('small'));
  const costsWith = (count: number): ReturnType<typeof installAndUpgrade> => {
    const job = { chart, label: `${count} extra CRDs`, releases };
    return Testbed.use(run, (testbed) => installAndUpgrade(testbed, { start: WINDVANE.start }, job), count);
  };
  const [plain, crowded] = [await costsWith(0), await costsWith(extraCrds)];
  for (const step of STEPS) {
    const measure = `${releases} ${step}s: time with ${extraCrds} extra CRDs against none`;
    run.results.figures.push({ measure, value: crowded[step].seconds / plain[step].seconds, unit: 'x' });
  }
}
