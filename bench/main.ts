import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, loadavg, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { load } from 'js-yaml';
import { messageOf } from '../src/api/failure.js';
import { isObject, type Json, type JsonObject } from '../src/api/json.js';
import { Workspace } from '../src/sandbox/workspace.js';
import { say } from './progress.js';
import { report } from './report.js';
import { type Options, prepareRun, type Run } from './run.js';
import { churn } from './scenarios/churn.js';
import { GROWTH_INPUTS, growth } from './scenarios/growth.js';
import { latency, stuck } from './scenarios/latency.js';
import { many } from './scenarios/many.js';
import { memory } from './scenarios/memory.js';
import { neighbours } from './scenarios/neighbours.js';
import { page } from './scenarios/page.js';
import { clusters, set } from './scenarios/sets.js';
import { thousands } from './scenarios/thousands.js';
import { crds, large, throughput } from './scenarios/throughput.js';

/** Scenarios with the same function share their clusters. */
const SCENARIOS: Record<string, [play: (run: Run) => Promise<void>, about: string]> = {
  throughput: [throughput, '200 installs and upgrades of the small chart, by every contender'],
  large: [large, '8 installs and upgrades of the chart of 100 objects, by every contender'],
  latency: [latency, 'from one change to Ready, against Flux on its defaults'],
  chain: [latency, 'the install of 5 releases that each depend on the last, likewise'],
  scale: [many, 'the time per install of 1000 releases against that of 100'],
  settled: [many, 'memory, requests, renders and status writes with 1000 settled releases'],
  crowd: [many, 'one change among them'],
  restart: [many, 'a restart of the operator among them'],
  stuck: [stuck, 'one change beside 200 releases that never become ready'],
  set: [set, 'a HelmReleaseSet of 1000 namespaces, against as many HelmReleases (only when named)'],
  clusters: [clusters, 'the memory that each further cluster of a set costs (only when named)'],
  page: [page, 'windvane ui in Chromium, with 5000 releases (only when named)'],
  thousands: [thousands, 'memory, a scrape and a restart with 10000 settled releases (only when named)'],
  growth: [growth, 'CPU and the longest pause with each kind of input, at its usual size and at ten times that'],
  neighbours: [neighbours, 'one change beside 2,000 objects, a slow webhook and looping charts, against alone'],
  memory: [memory, 'the peak memory of the operator and its children with 20 charts at the size limits'],
  crds: [crds, '100 installs and upgrades with 500 extra CRDs against none (only when named)'],
  churn: [churn, 'steady changes to 31 releases, with an API server restart (only when named)'],
};
const BY_DEFAULT = Object.keys(SCENARIOS).filter((name) => !SCENARIOS[name]?.[1].endsWith('(only when named)'));

function refuse(advice: string): never {
  throw new InvalidArgumentError(advice);
}

function count(text: string): number {
  return /^[1-9]\d*$/.test(text) ? Number(text) : refuse('Write a whole number of at least 1.');
}

function amount(text: string): number {
  return Number(text) > 0 ? Number(text) : refuse('Write a number above 0.');
}

function among(known: string[]): (text: string) => string[] {
  return (text) => {
    const names = text.split(',');
    return names.every((name) => known.includes(name)) ? names : refuse(`Choose among ${known.join(', ')}.`);
  };
}

function values(text: string): JsonObject {
  const advice = 'Write a map, such as "{rollPods: false}".';
  try {
    const parsed = load(text) as Json;
    return isObject(parsed) ? parsed : refuse(advice);
  } catch {
    return refuse(advice);
  }
}

function pathWith(...entries: string[]): (path: string) => string {
  return (path) => {
    const missing = entries.map((entry) => join(path, entry)).find((each) => !existsSync(each));
    return missing ? refuse(`${missing} does not exist.`) : path;
  };
}

const options = new Command('npm run bench --')
  .description('Measures Windvane on the sandbox, against the helm CLI, Flux and the floor. Needs Linux.')
  .option('--only <a,b>', 'the scenarios to run', among(Object.keys(SCENARIOS)), BY_DEFAULT)
  .option('--inputs <a,b>', `for growth, some of ${GROWTH_INPUTS.join(', ')}`, among(GROWTH_INPUTS))
  .option('--releases <count>', "instead of each scenario's own number", count)
  .option('--chart <path>', "a directory or archive, instead of each scenario's own chart", pathWith(''))
  .option('--value-path <a.b>', 'the value that each upgrade changes', 'stamp')
  .option('--values <yaml>', 'more values for every release', values, {})
  .option(
    '--flux <directory>',
    'holds helm-controller, source-controller and crds/',
    pathWith('helm-controller', 'source-controller', 'crds'),
  )
  .option('--baseline <directory>', 'a built checkout of another commit, to measure beside this one', pathWith('dist'))
  .option('--windvane-only', 'leave out the helm CLI, Flux and the floor')
  .option('--cli-concurrency <count>', 'instead of probing for the best', count)
  .option('--flux-concurrency <count>', 'instead of probing for the best', count)
  .option('--windvane-concurrency <count>', 'instead of its default', count)
  .option('--extra-crds <count>', 'add this many CRDs to every cluster', count)
  .option('--repeats <count>', 'how often a single change is timed', count, 5)
  .option('--quiet-seconds <seconds>', 'how long settled releases are watched', amount, 20)
  .option('--interval <duration>', "spec.interval of Windvane's releases")
  .option('--minutes <minutes>', 'how long churn lasts', amount, 60)
  .option('--json <file>', 'write the results here too, after each scenario')
  .addHelpText(
    'after',
    ['\nScenarios:', ...Object.entries(SCENARIOS).map(([name, [, about]]) => `  ${name.padEnd(12)}${about}`)].join(
      '\n',
    ),
  )
  .parse()
  .opts<Options>();

const workspace = new Workspace(tmpdir(), process.env.PATH);
try {
  const run = await prepareRun(options, process.env, workspace);
  const { results } = run;
  Object.assign(results.setup, {
    node: process.version,
    processor: `${availableParallelism()} cores of ${cpus()[0]?.model}`,
    'load at the start': loadavg()[0]?.toFixed(2),
    arguments: process.argv.slice(2).join(' '),
  });
  const save = async (): Promise<void> => {
    if (options.json) await writeFile(options.json, `${JSON.stringify(results, undefined, 2)}\n`);
  };
  await save();
  const chosen = Object.entries(SCENARIOS).filter(([name]) => options.only.includes(name));
  for (const play of new Set(chosen.map(([, [each]]) => each))) {
    const title = chosen.flatMap(([name, [each]]) => (each === play ? name : [])).join(', ');
    say(`== ${title}`);
    await play(run).catch((error: unknown) => {
      results.failures.push(`${title}: ${messageOf(error)}`);
      say(`FAILED: ${messageOf(error)}`);
      process.exitCode = 1;
    });
    await save();
  }
  say('Done');
  console.log(`\n${report(results)}`);
} finally {
  await workspace.remove();
}
