/** Compares the archive that Windvane picks from an index with the helm CLI's. As a command it takes index files. */
import { execFile } from 'node:child_process';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { ChartSource } from '../../../src/source/chart-source.js';
import { helm4 } from '../../support/programs.js';
import { startRepository } from '../../support/servers/repository.js';
import { rangesAround } from './version-samples.js';

export interface Choice {
  name: string;
  range: string;
  /** The path that each asked for, if any. */
  helm: string | undefined;
  windvane: string | undefined;
}

/** Serves the index on loopback, with every absolute URL in it turned into a path on the same server. */
export async function compareChoices(index: string, questions: [name: string, range: string][]): Promise<Choice[]> {
  const [helm, repository, home] = await Promise.all([
    helm4(),
    startRepository(),
    mkdtemp(join(tmpdir(), 'windvane-compare-')),
  ]);
  const settings = { cacheSizeBytes: 0, timeoutMs: 30_000, env: {}, allowedSources: [], refuseRemoteSchemas: false };
  const source = new ChartSource({ ...settings, cacheDir: home, helm });
  const url = `${repository.url}/stable`;
  repository.put('stable/index.yaml', index.replace(/\b(https?|oci):\/\//g, `${repository.url}/$1/`));
  const askedFor = async (ask: () => Promise<unknown>) => {
    repository.requests.length = 0;
    await ask().catch(() => {});
    return repository.requests.find((request) => !request.url.endsWith('/index.yaml'))?.url;
  };
  try {
    const choices: Choice[] = [];
    for (const [name, range] of questions) {
      const args = ['pull', name, '--repo', url, `--version=${range}`, '--destination', home];
      choices.push({
        name,
        range,
        helm: await askedFor(() => new Promise((resolve) => execFile(helm, args, { env: { HOME: home } }, resolve))),
        windvane: await askedFor(() =>
          source.resolve({ location: { kind: 'repository', url, name, version: range } }, 0),
        ),
      });
    }
    return choices;
  } finally {
    await Promise.all([source.close(), repository.close()]);
    await rm(home, { recursive: true });
  }
}

function questionsFor(index: string): [string, string][] {
  const { entries } = load(index) as { entries: Record<string, { version: string }[]> };
  return Object.entries(entries).flatMap(([name, list]) => {
    const exact = fc.constantFrom(...list.map(({ version }) => String(version)));
    const bound = fc.oneof(
      exact,
      exact.map((version) => version.split('.').slice(0, 2).join('.')),
    );
    const numRuns = Math.min(5 + list.length, 30);
    const ranges = [
      '',
      '>=0.0.0-0',
      ...fc.sample(fc.oneof(bound, rangesAround(bound), rangesAround(bound)), { seed: 1, numRuns }),
    ];
    return [...new Set(ranges)].map((range): [string, string] => [name, range]);
  });
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  for (const file of process.argv.slice(2)) {
    const index = await readFile(file, 'utf8');
    const choices = await compareChoices(index, questionsFor(index));
    const differences = choices.filter(({ helm, windvane }) => helm !== windvane);
    console.log(
      `${file}: ${choices.length} ranges, ${choices.filter(({ helm }) => helm).length} with a match, ${differences.length} differences`,
    );
    for (const difference of differences) console.log(`  ${JSON.stringify(difference)}`);
    if (differences.length > 0) process.exitCode = 1;
  }
}
