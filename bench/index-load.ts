/**
 * Measures what 30 releases on one 60 MB repository index cost: downloads, added peak memory and the longest stall of
 * the event loop. The built chart source runs in a fresh process for each run, and the server in this one.
 */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { dump } from 'js-yaml';
import { startRepository } from '../test/support/servers/repository.js';
import { archiveOf, chartFiles } from '../test/support/source/fixtures.js';

const INDEX_BYTES = 60_000_000;
const RELEASES = 30;
const RUNS = 3;

/** Plain JavaScript, so that no TypeScript loader takes part in the measurement. */
const MEASURE = `
  import { monitorEventLoopDelay } from 'node:perf_hooks';
  const [module, cacheDir, wanted] = process.argv.slice(1);
  const { ChartSource } = await import(module);
  const settings = { cacheSizeBytes: 2 ** 30, timeoutMs: 30000, helm: 'helm', allowedSources: [] };
  const source = new ChartSource({ ...settings, cacheDir, env: {}, refuseRemoteSchemas: false });
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  await new Promise((resolve) => setTimeout(resolve, 200));
  const [rss, start] = [process.memoryUsage.rss(), performance.now()];
  await Promise.all(JSON.parse(wanted).map((location) => source.resolve({ location }, Date.now())));
  const seconds = (performance.now() - start) / 1000;
  await source.close();
  const addedMiB = (process.resourceUsage().maxRSS * 1024 - rss) / 2 ** 20;
  console.log(JSON.stringify({ seconds, addedMiB, stallMs: delay.max / 1e6 }));
`;

interface Measurement {
  seconds: number;
  addedMiB: number;
  stallMs: number;
}

/** Shaped like an entry of a large public repository, about 1 kB. */
function entry(name: string, number: number): object {
  const version = `${Math.floor(number / 100)}.${number % 100}.0`;
  return {
    annotations: {
      category: 'Database',
      images: `- name: ${name}\n  image: registry.example.com/${name}:${version}-r0\n`,
    },
    apiVersion: 'v2',
    appVersion: version,
    created: new Date(1.7e12 + number * 1e7).toISOString(),
    dependencies: [
      { name: 'common', repository: 'oci://registry.example.com/charts', tags: ['common'], version: '2.x.x' },
    ],
    description: `${name} is a fast, reliable and scalable server for mission-critical, heavy-load production systems, and for embedding into mass-deployed software.`,
    digest: createHash('sha256')
      .update(name + version)
      .digest('hex'),
    home: `https://example.com/${name}`,
    icon: `https://example.com/assets/${name}/icon-220x234.png`,
    keywords: [name, 'database', 'sql', 'cluster', 'high availability'],
    maintainers: [{ name: 'Example, Inc.', url: 'https://example.com/charts' }],
    name,
    sources: [`https://example.com/charts/tree/main/${name}`],
    urls: [`${name}-${version}.tgz`],
    version,
  };
}

function generateIndex(charts: number, write: (index: object) => string): string {
  const indexWith = (versions: number): string => {
    const names = Array.from({ length: charts }, (_, n) => `chart${n}`);
    const entries = names.map((name) => [
      name,
      Array.from({ length: versions }, (_, n) => entry(name, versions - n - 1)),
    ]);
    return write({ apiVersion: 'v1', entries: Object.fromEntries(entries) });
  };
  return indexWith(Math.ceil((INDEX_BYTES / indexWith(20).length) * 20));
}

async function measure(url: string, charts: number): Promise<Measurement> {
  const wanted = Array.from({ length: RELEASES }, (_, n) => ({
    kind: 'repository',
    url,
    name: `chart${n % charts}`,
    version: `~1.${n}`,
  }));
  const cacheDir = await mkdtemp(join(tmpdir(), 'windvane-bench-'));
  const module = new URL('../dist/source/chart-source.js', import.meta.url).href;
  try {
    // A child of this large process would inherit its peak memory; a grandchild starts from nothing.
    const node = [process.execPath, '--input-type=module', '--eval', MEASURE, module, cacheDir, JSON.stringify(wanted)];
    return JSON.parse((await promisify(execFile)('sh', ['-c', '"$@"; exit', 'sh', ...node])).stdout) as Measurement;
  } finally {
    await rm(cacheDir, { recursive: true });
  }
}

const asYaml = (index: object): string => dump(index, { seqNoIndent: true });
const asJson = (index: object): string => JSON.stringify(index);

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0]?.model}; the worst of ${RUNS} runs\n`);
console.log('| Index | Downloads | Added peak memory | Longest stall | Time |\n|---|---|---|---|---|');
for (const [format, charts, write] of [
  ['YAML', 150, asYaml],
  ['JSON', 150, asJson],
  ['YAML', 1, asYaml],
] as const) {
  const repository = await startRepository();
  const index = generateIndex(charts, write);
  repository.put('index.yaml', index);
  for (let n = 0; n < RELEASES; n++) {
    const name = `chart${n % charts}`;
    repository.put(`${name}-1.${n}.0.tgz`, archiveOf(chartFiles(name, `1.${n}.0`)));
  }
  const runs: (Measurement & { downloads: number })[] = [];
  for (let run = 0; run < RUNS; run++) {
    repository.requests.length = 0;
    const measurement = await measure(repository.url, charts);
    runs.push({ ...measurement, downloads: repository.requests.filter(({ url }) => url === '/index.yaml').length });
  }
  await repository.close();
  const worst = (key: keyof (typeof runs)[number], digits = 0): string =>
    Math.max(...runs.map((run) => run[key])).toFixed(digits);
  const name = `${format}, ${(index.length / 1e6).toFixed(0)} MB, ${charts} chart${charts > 1 ? 's' : ''}`;
  console.log(
    `| ${name} | ${worst('downloads')} | ${worst('addedMiB')} MiB | ${worst('stallMs')} ms | ${worst('seconds', 1)} s |`,
  );
}
