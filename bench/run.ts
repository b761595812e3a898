import { execFile } from 'node:child_process';
import { cp, mkdir, realpath, stat, symlink } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { load } from 'js-yaml';
import type { JsonObject } from '../src/api/json.js';
import { QUICK_START } from '../src/helm/render/renderer.js';
import type { Environment } from '../src/sandbox/environment.js';
import { findPrograms } from '../src/sandbox/programs.js';
import type { Workspace } from '../src/sandbox/workspace.js';
import { cpuOf } from './measure/processes.js';
import { say } from './progress.js';
import type { Results } from './results.js';

const PROJECT = fileURLToPath(new URL('..', import.meta.url));
const START_UP_RUNS = 10;

export const execute = promisify(execFile);

export interface Options {
  only: string[];
  inputs?: string[];
  releases?: number;
  chart?: string;
  valuePath: string;
  values: JsonObject;
  flux?: string;
  baseline?: string;
  windvaneOnly?: boolean;
  cliConcurrency?: number;
  fluxConcurrency?: number;
  windvaneConcurrency?: number;
  extraCrds?: number;
  repeats: number;
  quietSeconds: number;
  interval?: string;
  minutes: number;
  json?: string;
}

export interface Chart {
  name: string;
  version: string;
  archive: string;
}

/** What all scenarios of one run share. */
export interface Run {
  options: Options;
  env: Environment;
  results: Results;
  /** A private copy of the built program, which a rebuild leaves alone. */
  program: string;
  helm: string;
  helmStartUpCpuSeconds: number;
  chartRoot: string;
}

export function ownChart(name: 'small' | 'large' | 'no-pods' | 'growth'): string {
  return join(PROJECT, 'bench', 'charts', name);
}

/** Puts an archive of the chart into the run's chart root. `version` applies to a directory only. */
export async function packageChart({ helm, chartRoot }: Run, path: string, version?: string): Promise<Chart> {
  const metadata = load((await execute(helm, ['show', 'chart', resolve(path)])).stdout) as Omit<Chart, 'archive'>;
  const chart = { name: metadata.name, version: version ?? String(metadata.version) };
  const archive = join(chartRoot, `${chart.name}-${chart.version}.tgz`);
  if ((await stat(path)).isDirectory()) {
    await execute(helm, ['package', resolve(path), '--destination', chartRoot, '--version', chart.version]);
  } else {
    await cp(path, archive);
  }
  return { ...chart, archive };
}

export async function prepareRun(options: Options, env: Environment, { directory }: Workspace): Promise<Run> {
  for (const name of ['dist', 'package.json']) {
    await cp(join(PROJECT, name), join(directory, name), { recursive: true });
  }
  await symlink(await realpath(join(PROJECT, 'node_modules')), join(directory, 'node_modules'));
  const chartRoot = join(directory, 'charts');
  await mkdir(chartRoot);

  const { helm } = await findPrograms({ env, onProgress: say });
  const helmVersion = async (): Promise<string> =>
    (await execute(helm, ['version', '--short'], { env: QUICK_START })).stdout.trim();
  const setup = { helm: await helmVersion() };
  const before = cpuOf(process.pid).children;
  for (let count = 0; count < START_UP_RUNS; count++) await helmVersion();

  return {
    options,
    env,
    results: { setup, probes: [], measurements: [], latencies: [], churn: [], figures: [], failures: [] },
    program: join(directory, 'dist', 'cli', 'main.js'),
    helm,
    helmStartUpCpuSeconds: (cpuOf(process.pid).children - before) / START_UP_RUNS,
    chartRoot,
  };
}

/** This checkout, and then that of `--baseline`. */
export function buildsOf({ options }: Run): { name: string; directory: string | undefined }[] {
  const own = { name: 'Windvane', directory: undefined };
  return options.baseline ? [own, { name: 'baseline', directory: options.baseline }] : [own];
}
