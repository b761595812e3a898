import { posix } from 'node:path';
import { MIB } from '../limits.js';
import type { ChartTraits, OpenChart } from '../types.js';
import { unpackArchive } from './archive.js';
import { loadContent } from './content.js';
import type { Budget, ChartFiles } from './files.js';
import { isSource } from './traits.js';
import { unknownValues } from './unknown-values.js';

const TEMPLATE_OR_VALUES = /(^|\/)(templates\/|values\.yaml$)/;
const MAX_OTHER_SOURCES_BYTES = 8 * MIB;

type Unpacking = <T>(read: (budget: Budget) => Promise<T>) => Promise<T>;

function sourcesIn(archivePath: string, budget: Budget): Promise<ChartFiles> {
  let others = 0;
  return unpackArchive(archivePath, budget, (path, bytes) => {
    if (!isSource(path) || TEMPLATE_OR_VALUES.test(path)) return isSource(path);
    if (others + bytes > MAX_OTHER_SOURCES_BYTES) return false;
    others += bytes;
    return true;
  });
}

/** Many charts are open at once, so each read goes through the archive anew and holds only what it was asked for. */
export function openChart(
  archivePath: string,
  { traits, version }: { traits: ChartTraits; version: string },
  unpacking: Unpacking,
): Omit<OpenChart, 'readNearby'> {
  return {
    ...traits,
    version,
    archivePath,
    readSources: () => unpacking(async (budget) => [...(await sourcesIn(archivePath, budget)).values()].join('\n')),
    unknownValues: (values, alsoRead) =>
      unpacking(async (budget) =>
        unknownValues(await loadContent(await unpackArchive(archivePath, budget), budget), values, alsoRead),
      ),
    async readFile(path) {
      const name = posix.normalize(path);
      if (name.startsWith('charts/')) return undefined;
      return (await unpacking((budget) => unpackArchive(archivePath, budget, (each) => each === name))).get(name);
    },
  };
}
