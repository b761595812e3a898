import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { Failure } from '../../../src/api/failure.js';
import { ChartSource } from '../../../src/source/chart-source.js';
import type { ChartRequest, SourceOptions } from '../../../src/source/types.js';
import { helm4 } from '../programs.js';
import { type Files, writeFiles } from './fixtures.js';
import { now } from './requests.js';

export async function failureOf(promise: Promise<unknown>, reason: string, ...phrases: string[]): Promise<Failure> {
  const outcome = await promise.then(
    (value) => new Error(`expected ${reason}, but got ${JSON.stringify(value)}`),
    (error) => error,
  );
  if (!(outcome instanceof Failure)) throw outcome;
  expect(outcome.reason, outcome.message).to.equal(reason);
  for (const phrase of phrases) expect(outcome.message).to.include(phrase);
  return outcome;
}

/** A file of the chart that the request stands for now. */
export async function fileOf(source: ChartSource, request: ChartRequest, path = 'values.yaml') {
  const chart = await source.resolve(request, now());
  return source.use(request, chart, async (open) => (await open.readFile(path))?.toString());
}

/** Directories, sources and servers that end with each test of the calling suite. `programs` are installed first. */
export function workbench(...programs: (() => Promise<unknown>)[]) {
  const cleanups: (() => unknown)[] = [];
  let helmPath = '';
  before(async function () {
    this.timeout(600_000);
    [helmPath] = await Promise.all([helm4(), ...programs.map((install) => install())]);
  });
  afterEach(async () => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  });

  const directory = (files: Files = {}): string => {
    const path = realpathSync(mkdtempSync(join(tmpdir(), 'windvane-source-')));
    cleanups.push(() => rmSync(path, { recursive: true, force: true }));
    return writeFiles(path, files);
  };
  const closing = <T extends { close(): unknown }>(thing: T): T => {
    cleanups.push(() => thing.close());
    return thing;
  };
  const helm = async (...args: string[]): Promise<string> =>
    (await promisify(execFile)(helmPath, args, { env: { HOME: directory() } })).stdout;

  return {
    directory,
    closing,
    helm,
    /** The path of the archive that `helm package` makes. */
    async pack(chart: string, ...flags: string[]): Promise<string> {
      return (await helm('package', chart, '--destination', directory(), ...flags)).replace(/^.*: /s, '').trim();
    },
    source: (options: Partial<SourceOptions> = {}): ChartSource =>
      closing(
        new ChartSource({
          cacheDir: directory(),
          cacheSizeBytes: 1 << 28,
          timeoutMs: 20_000,
          helm: helmPath,
          env: { PATH: process.env.PATH },
          allowedSources: [],
          refuseRemoteSchemas: false,
          ...options,
        }),
      ),
  };
}
