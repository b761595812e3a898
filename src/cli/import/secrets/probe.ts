/** Finds the values that reach a Secret in a form that matching cannot see through, such as a hash. */
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { dig, type JsonObject } from '../../../api/json.js';
import type { Release, StoredChart } from '../../../helm/records/release.js';
import { textOf } from '../../../helm/render/comparison.js';
import { makeScratch } from '../../../helm/scratch.js';
import { allSettled } from '../../../kube/timing.js';
import { archiveOf } from '../../../source/chart/from-record.js';
import { formatPath, type Path } from '../../../values/paths.js';
import { recordedValues } from '../../../values/recorded.js';
import { splitValues } from '../../../views/diff/secret-values.js';
import type { Tools } from '../../tools.js';
import { leavesOf, secretPathsIn } from './find.js';
import { RenderedSecrets } from './rendered.js';
import { printsSecrets, type SecretFlags } from './withhold.js';

/** For each key of a render's Secrets, the lines of its data. */
type Lines = Map<string, Set<string>>;
/** Renders with stand-ins at these paths. Undefined if the chart does not render so. */
type Render = (swapped: readonly Path[]) => Promise<Lines | undefined>;

const ACTION = /\{\{.*?\}\}/gs;
/** These give another result each time, which would hide what their arguments do to it. */
const SALTED = /(?<=[\s(|{])(?:(bcrypt)|htpasswd|encryptAES)(?=[\s)|}])/g;
const HASH = /\$(?:2[aby]|apr1|[156])\$\S+|\{S?SHA\}\S+|[\da-f]{32,}/g;

function withoutSalt(chart: StoredChart): StoredChart {
  const templates = (chart.templates ?? []).map(({ name, data }) => {
    const text = Buffer.from(data ?? '', 'base64')
      .toString()
      .replace(ACTION, (action) => action.replace(SALTED, (_, isUnary) => (isUnary ? 'sha256sum' : 'printf `%x%x`')));
    return { name, data: Buffer.from(text).toString('base64') };
  });
  // A record has no subcharts, and the chart's own templates may do without them.
  return { ...chart, templates, metadata: { ...chart.metadata, dependencies: [] } };
}

function linesOf({ entries }: RenderedSecrets): Lines {
  const lines: Lines = new Map();
  for (const [key, text] of entries) lines.set(key, new Set([...(lines.get(key) ?? []), ...text.split('\n')]));
  return lines;
}

/** Halves the paths until each that changes a line is found. `steady` has the lines that are not random. */
async function search(render: Render, steady: Lines, paths: readonly Path[]): Promise<Path[]> {
  const swapped = await render(paths);
  const changed = [...steady].filter(([key, lines]) => [...lines].some((line) => !swapped?.get(key)?.has(line)));
  if (changed.length === 0) return [];
  // A value that only decides whether there is such a key does not reach it.
  if (paths.length === 1) return changed.some(([key]) => swapped?.has(key)) ? [...paths] : [];
  const halves = [paths.slice(0, paths.length >> 1), paths.slice(paths.length >> 1)];
  return (await allSettled(halves.map((half) => search(render, steady, half)))).flat();
}

/** Runs `work` with a way to render the chart that a record stores, with no cluster. */
async function withRender<T>(
  { session, renderer, clusters: { local } }: Tools,
  release: Release,
  work: (render: Render) => Promise<T>,
): Promise<T> {
  const { signal } = session;
  const [kubeVersion, { served }] = await Promise.all([local.version(), local.discovery.apiVersions()]);
  const capabilities = { kubeVersion, apiVersions: [...served] };
  const scratch = await makeScratch('render');
  try {
    const chartPath = join(scratch.path, 'chart.tgz');
    await writeFile(chartPath, await archiveOf(withoutSalt(release.chart)));
    const { name, namespace } = release;
    const request = { name, namespace, chartPath, revision: 1, upgrade: false, signal, kubeconfig: async () => '' };
    return await work(async (paths) => {
      const chosen = new Set(paths.map(formatPath));
      const { swapped } = splitValues(recordedValues(release), (path) => chosen.has(formatPath(path)));
      try {
        const manifest = await renderer.offline({ ...request, values: swapped }, capabilities);
        return linesOf(new RenderedSecrets({ ...release, manifest, hooks: [] }));
      } catch {
        signal.throwIfAborted();
        return undefined;
      }
    });
  } finally {
    await scratch.remove();
  }
}

/** Where no render tells what a hash was made from, it may be any text that the release's objects do not show. */
function unseenAmong(paths: readonly Path[], values: JsonObject, release: Release): Path[] {
  const text = textOf(release);
  return paths.filter((path) => !text.includes(String(dig(values, ...path))));
}

/** The paths of a revision's values that do not look secret, and that change the data of its Secrets all the same. */
export async function probedPaths(tools: Tools, release: Release | undefined, flags: SecretFlags): Promise<Path[]> {
  if (!release || printsSecrets(flags)) return [];
  const [rendered, values] = [new RenderedSecrets(release), release.config ?? {}];
  const known = new Set(secretPathsIn(values, rendered).map(formatPath));
  const leaves = leavesOf(values);
  const open = leaves.map(({ path }) => path).filter((path) => !known.has(formatPath(path)));
  if (rendered.entries.length === 0 || open.length === 0) return [];
  return withRender(tools, release, async (render) => {
    const [first, second] = await allSettled([render([]), render([])]);
    const steady: Lines = new Map();
    for (const [key, lines] of first ?? [])
      steady.set(key, new Set([...lines].filter((line) => second?.get(key)?.has(line))));
    const hasUnexplainedHash = rendered.entries
      .flatMap(([key, text]) => (steady.has(key) ? [] : (text.match(HASH) ?? [])))
      .some((hash) => !leaves.some(({ value }) => String(value).includes(hash)));
    return [
      ...(steady.size > 0 ? await search(render, steady, open) : []),
      ...(hasUnexplainedHash ? unseenAmong(open, values, release) : []),
    ];
  });
}
