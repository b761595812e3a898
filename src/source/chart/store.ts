import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import { workLine } from '../../shares/fair-line.js';
import type { MemoryBudget } from '../../shares/memory-budget.js';
import type { DiskCache } from '../disk-cache.js';
import { hashOf } from '../hashes.js';
import type { Asker, Freshness } from '../lookup-cache.js';
import type { ChartTraits } from '../types.js';
import { unpackArchive, writeArchive } from './archive.js';
import { type ChartContent, contentDigest, flatten, hashesOf, loadContent } from './content.js';
import { asInvalidChart, Budget, FIRST_BYTES } from './files.js';
import { type SchemaRisks, schemaRisksOf } from './schema-risks.js';
import { traitsOf } from './traits.js';

export interface StoredChart {
  /**
   * Its entry in the cache, named after the exact bytes of its files. The content digest overlooks how Chart.yaml is
   * spelled, and one tenant's spelling must never reach another's render.
   */
  id: string;
  digest: string;
  name: string;
  version: string;
  appVersion: string | undefined;
  traits: ChartTraits;
  schemaRisks: SchemaRisks;
}

const CONCURRENT_UNPACKS = 2;

/** Checks charts and keeps them. Each is packed anew, so helm loads exactly the files that were checked. */
export class ChartStore {
  readonly #line = workLine(CONCURRENT_UNPACKS);

  constructor(
    private readonly cache: DiskCache,
    private readonly memory: MemoryBudget,
  ) {}

  /** Runs work that holds a chart's files, in its turn and within the memory budget. It may be run again. */
  unpacking<T>({ party }: Asker, work: (budget: Budget) => Promise<T>): Promise<T> {
    const inLine = this.#line.run.bind(this.#line);
    return this.memory.runInLine(inLine, { party }, FIRST_BYTES, (room) => work(new Budget(room)));
  }

  /** Whether a chart that has not changed at its source can serve again without being fetched. */
  serves(stored: StoredChart, freshness: Freshness): boolean {
    return !freshness.needsArchive || this.cache.find(stored.id) !== undefined;
  }

  /** `archive` is the bytes or their path; `origin` names the chart in messages. */
  addArchive(archive: Buffer | string, origin: string, asker: Asker): Promise<StoredChart> {
    return this.unpacking(asker, async (budget) => {
      return this.add(
        await asInvalidChart(origin, async () => loadContent(await unpackArchive(archive, budget), budget)),
        origin,
      );
    });
  }

  async add(content: ChartContent, origin: string): Promise<StoredChart> {
    const files = flatten(content);
    const id = `${hashOf(await hashesOf(files))}.tgz`;
    if (!this.cache.find(id)) {
      await this.cache.scratch(async (directory) => {
        const path = join(directory, id);
        await writeArchive(files, path);
        await this.cache.add(id, path, (await stat(path)).size);
      });
    }
    // A slice of a string keeps the whole Chart.yaml alive.
    const { name, version, appVersion } = structuredClone(content.metadata);
    return {
      id,
      digest: contentDigest(content),
      name,
      version,
      appVersion,
      traits: traitsOf(content),
      schemaRisks: schemaRisksOf(content, origin),
    };
  }
}
