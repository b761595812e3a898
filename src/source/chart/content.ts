import { canonicalJson } from '../../api/json.js';
import { pacedMap } from '../../api/pace.js';
import { sha256 } from '../hashes.js';
import { LIMITS } from '../limits.js';
import { unpackArchive } from './archive.js';
import { readableDefaults } from './defaults.js';
import { type Budget, ChartError, type ChartFiles, quoted } from './files.js';
import { type Metadata, readMetadata } from './metadata.js';

/** A chart as Helm's loader sees it, whether its subcharts came packed or unpacked. */
export interface ChartContent {
  metadata: Metadata;
  /** Its own files: nothing under `charts/`. */
  files: ChartFiles;
  subcharts: ChartContent[];
}

/** `helm package` rewrites or drops these, and what they mean for a render is in the metadata and the subcharts. */
const REWRITTEN_FILES = new Set(['Chart.yaml', 'Chart.lock', 'requirements.yaml', 'requirements.lock']);

const hashes = new WeakMap<Buffer, string>();

function hashOfFile(data: Buffer): string {
  const hash = hashes.get(data) ?? sha256(data);
  hashes.set(data, hash);
  return hash;
}

/** Each file's path and hash. Other work gets its turn meanwhile, and `contentDigest` need not hash these again. */
export function hashesOf(files: ChartFiles): Promise<[string, string][]> {
  return pacedMap(files, ([path, data]) => [path, hashOfFile(data)]);
}

export async function loadContent(all: ChartFiles, budget: Budget, depth = 0): Promise<ChartContent> {
  if (depth > LIMITS.subchartDepth) throw new ChartError(`subcharts nest more than ${LIMITS.subchartDepth} deep`);
  const files: ChartFiles = new Map();
  const bySubchart = new Map<string, ChartFiles>();
  for (const [path, data] of all) {
    const [top, subchart, ...rest] = path.split('/');
    // Helm gives a subchart's provenance files to the chart above it, or not, depending on how it was packed.
    if (path.endsWith('.prov') && (depth > 0 || top === 'charts')) continue;
    if (top !== 'charts' || subchart === undefined) files.set(path, data);
    else if (!/^[_.]/.test(subchart))
      bySubchart.set(subchart, (bySubchart.get(subchart) ?? new Map()).set(rest.join('/'), data));
  }

  const metadata = readMetadata(files);
  const subcharts: ChartContent[] = [];
  for (const [name, entries] of bySubchart) {
    try {
      const archive = name.endsWith('.tgz') ? entries.get('') : undefined;
      subcharts.push(await loadContent(archive ? await unpackArchive(archive, budget) : entries, budget, depth + 1));
    } catch (error) {
      throw error instanceof ChartError ? new ChartError(`in ${quoted(`charts/${name}`)}, ${error.message}`) : error;
    }
  }
  return { metadata, files, subcharts };
}

/**
 * Equal for a directory, its package and any re-pack. Releases store it and upgrade when it differs, so the result
 * for a given chart must never change.
 */
export function contentDigest({ metadata, files, subcharts }: ChartContent): string {
  const own = [...files].filter(([path]) => !REWRITTEN_FILES.has(path)).map(([path, data]) => [path, hashOfFile(data)]);
  return sha256(
    canonicalJson({ metadata, files: Object.fromEntries(own), charts: subcharts.map(contentDigest).sort() }),
  );
}

/** The chart and all below it. */
export function everyChart(content: ChartContent): ChartContent[] {
  return [content, ...content.subcharts.flatMap(everyChart)];
}

/** What helm is given: all files in a fixed order, with subcharts unpacked. Helm names a subchart by its Chart.yaml, not its directory. */
export function flatten({ files, subcharts }: ChartContent): ChartFiles {
  const all = [...files].map(([path, data]): [string, Buffer] => [
    path,
    path === 'values.yaml' ? readableDefaults(data) : data,
  ]);
  const label = ({ metadata }: ChartContent): string => `${metadata.name}-${metadata.version}`.replace(/[^\w-]/g, '_');
  for (const [index, subchart] of subcharts.toSorted((a, b) => (label(a) < label(b) ? -1 : 1)).entries()) {
    for (const [path, data] of flatten(subchart)) all.push([`charts/${index}-${label(subchart)}/${path}`, data]);
  }
  return new Map(all.sort(([a], [b]) => (a < b ? -1 : 1)));
}
