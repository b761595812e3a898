import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '../../api/failure.js';
import { type Json, type JsonObject, sameJson, toJson } from '../../api/json.js';
import { pace } from '../../api/pace.js';
import { MemoryBudget, type Room } from '../../shares/memory-budget.js';
import type { ReleaseId } from '../ownership.js';
import { type ProgramOptions, runProgram } from '../program.js';
import type { Release } from '../records/release.js';
import { SharedScratch } from '../scratch.js';
import { unpackWithoutTemplates, writeWithPrelude, writeWithVersion } from './chart-edits.js';
import { classify } from './errors.js';
import { RecordFilter } from './output.js';
import { PRELUDE_TEMPLATE, preludeFor } from './prelude.js';
import { RenderSlots, type SlotRequest } from './slots.js';

export interface RenderRequest extends ReleaseId, SlotRequest {
  chartPath: string;
  /** In place of the chart's own. */
  chartVersion?: string | undefined;
  /** Templates see a `bigint` as an integer, and any other number as a double. */
  values: JsonObject;
  revision: number;
  upgrade: boolean;
  skipSchemaValidation?: boolean | undefined;
  /** The release's own identity, asked for only when helm is about to start. */
  kubeconfig(): Promise<string>;
}

export type OfflineRequest = Omit<RenderRequest, 'kubeconfig'>;

/** What templates are told of a cluster. */
export interface Capabilities {
  /** By default, the one that helm was built for. */
  kubeVersion: string | undefined;
  apiVersions: string[];
}

export type RenderLimits = Partial<typeof DEFAULT_LIMITS>;

export interface RendererOptions {
  helm: string;
  kustomize: string;
  /** The `PATH` on which the two are found. */
  path: string | undefined;
  concurrency: number;
  /** By default, one without a limit. */
  memory?: MemoryBudget | undefined;
  /** For each run of either program. */
  renderLimits?: RenderLimits | undefined;
  onRender?: ((seconds: number) => void) | undefined;
}

/** Where one run of a program works, and the memory that it may take. */
interface Place {
  directory: string;
  room: Room;
}

const DEFAULT_LIMITS = { timeoutMs: 60_000, maxMemoryBytes: 1024 * 1024 * 1024 };
/** The environment in which a short run of helm takes the least CPU. */
export const QUICK_START = {
  // No directory can be made here, which spares helm writing a discovery cache that nothing would read.
  KUBECACHEDIR: '/dev/null',
  // Collecting garbage is a quarter of a short run's work.
  GOGC: '400',
  HELM_NO_PLUGINS: '1',
  // Templates run on one thread, and the others would mostly spin.
  GOMAXPROCS: '1',
  // Helm links kubectl, which parses the translations of its own help at start-up: a third of a short run's work in
  // English. The French ones are a few lines, none of which helm prints.
  LANG: 'fr_FR.UTF-8',
};
/** Well within what the kernel allows for one argument. */
const API_VERSIONS_PER_FLAG = 200;

/** The only code that starts helm and kustomize to render. Neither writes to the cluster or reads release records. */
export class Renderer {
  readonly slots: RenderSlots;
  readonly #options: RendererOptions;
  readonly #limits: typeof DEFAULT_LIMITS;
  readonly #scratch = new SharedScratch('render');
  #checked: Promise<void> | undefined;

  constructor(options: RendererOptions) {
    this.#options = options;
    const { concurrency, memory = new MemoryBudget(), renderLimits } = options;
    const limits = { ...DEFAULT_LIMITS, ...renderLimits };
    this.#limits = { ...limits, maxMemoryBytes: Math.min(limits.maxMemoryBytes, memory.largest) };
    this.slots = new RenderSlots(concurrency, memory);
  }

  /** The record that helm would store, rendered against the live cluster. */
  async render(request: RenderRequest): Promise<Release> {
    await this.check();
    return this.#inDirectory(request, async (place) => {
      const { directory } = place;
      await writeFile(join(directory, 'kubeconfig'), await request.kubeconfig(), { mode: 0o600 });
      const startedAt = performance.now();
      const release = await this.#dryRun(place, request);
      this.#options.onRender?.((performance.now() - startedAt) / 1000);
      return release;
    });
  }

  /** The objects and hooks as one manifest, rendered with no cluster: `lookup` finds nothing. */
  offline(request: OfflineRequest, { kubeVersion, apiVersions }: Capabilities): Promise<string> {
    return this.#inDirectory(request, async (place) => {
      const { directory } = place;
      const chartPath = await editedChart(directory, request, request.revision);
      const flags = [`--namespace=${request.namespace}`, ...versionFlag(kubeVersion)];
      if (request.skipSchemaValidation) flags.push('--skip-schema-validation');
      if (request.upgrade) flags.push('--is-upgrade');
      for (let start = 0; start < apiVersions.length; start += API_VERSIONS_PER_FLAG)
        flags.push(`--api-versions=${apiVersions.slice(start, start + API_VERSIONS_PER_FLAG)}`);
      return this.#helm(place, ['template', ...flags, '--values=-', '--', request.name, chartPath], request);
    });
  }

  /** The `crds/` of the chart and of the subcharts that these values turn on, as a manifest. */
  crds(
    request: Pick<RenderRequest, 'chartPath' | 'values'> & SlotRequest,
    kubeVersion: string | undefined,
  ): Promise<string> {
    return this.#inDirectory(request, async (place) => {
      const { directory } = place;
      await unpackWithoutTemplates(request.chartPath, join(directory, 'chart'));
      const flags = ['--include-crds', '--skip-schema-validation', ...versionFlag(kubeVersion), '--values=-'];
      return this.#helm(place, ['template', 'crds', join(directory, 'chart'), ...flags], request);
    });
  }

  /** `kustomize build` on a directory that holds these files. */
  kustomize(files: Record<string, string>, turn: SlotRequest): Promise<string> {
    return this.#inDirectory({ ...turn, priority: 'follow-up' }, async (place) => {
      const { directory } = place;
      await Promise.all(Object.entries(files).map(([name, text]) => writeFile(join(directory, name), text)));
      return this.#run('kustomize', ['build', directory], {
        env: { HOME: directory },
        signal: turn.signal,
        room: place.room,
      });
    });
  }

  /**
   * Renders lean on helm's memory driver and its stub file, a little-used facility. This refuses a helm that does not
   * honour them. A refusal is not remembered, so a helm that is put in place later is found.
   */
  check(): Promise<void> {
    this.#checked ??= this.#inDirectory({}, (place) => this.#probe(place)).catch((error: unknown) => {
      this.#checked = undefined;
      throw error;
    });
    return this.#checked;
  }

  async #probe(place: Place): Promise<void> {
    const history = [stub({ name: 'probe', namespace: 'probe' }, 41)];
    const listed = await this.#helm(place, ['history', 'probe', '--namespace=probe', '--output=json'], {}, history);
    if (!/"revision":\s*41\b/.test(listed)) {
      const advice = 'does not read stub histories as Helm 3.19 and 4 do; set --helm to one of those';
      throw new Failure('RenderFailed', `${this.#options.helm} ${advice}`);
    }
  }

  async #dryRun(place: Place, request: RenderRequest): Promise<Release> {
    const { name, namespace, revision, upgrade } = request;
    // An upgrade takes its number from the stub history, while helm has no way to number an install.
    const chartPath = await editedChart(place.directory, request, !upgrade && revision > 1 ? revision : undefined);
    const history = upgrade ? [stub(request, revision - 1)] : [];
    const flags = ['--install', '--dry-run=server', '--reset-values', '--values=-', '--output=json'];
    if (request.skipSchemaValidation) flags.push('--skip-schema-validation');
    const args = ['upgrade', `--namespace=${namespace}`, ...flags, '--', name, chartPath];
    const output = await this.#helm(place, args, { ...request, keep: new RecordFilter().keep }, history);
    await pace();
    const release = JSON.parse(output) as Release;
    // The record holds every number as a double, which is also what parsing makes of a long integer.
    if (!sameJson(release.config ?? {}, JSON.parse(toJson(request.values))))
      throw new Failure('RenderFailed', 'helm rendered with other values than it was given; check the --helm program');
    const templates = release.chart.templates?.filter((template) => template.name !== PRELUDE_TEMPLATE);
    // A record without its templates must not pass for the whole chart.
    const files = release.chart.templates?.length === 0 ? [] : release.chart.files;
    return { ...release, version: revision, chart: { ...release.chart, templates, files } };
  }

  async #helm(
    { directory, room }: Place,
    args: string[],
    input: Partial<RenderRequest> & Pick<ProgramOptions, 'keep'>,
    history: Json[] = [],
  ): Promise<string> {
    const { values, signal, keep, allowance } = input;
    await writeFile(join(directory, 'history'), JSON.stringify(history));
    const env = {
      ...QUICK_START,
      HOME: directory,
      KUBECONFIG: join(directory, 'kubeconfig'),
      GOMEMLIMIT: String(Math.floor(Math.min(DEFAULT_LIMITS.maxMemoryBytes, this.#limits.maxMemoryBytes) / 2)),
      HELM_DRIVER: 'memory',
      HELM_MEMORY_DRIVER_DATA: join(directory, 'history'),
    };
    // Helm 4 drops a last line that has no newline and fills its read buffer exactly.
    const output = await this.#run('helm', args, { env, stdin: values && `${toJson(values)}\n`, signal, room, keep });
    allowance?.fit(output.length);
    return output;
  }

  async #run(program: 'helm' | 'kustomize', args: string[], run: Omit<ProgramOptions, 'timeoutMs'>): Promise<string> {
    const options = { ...this.#limits, ...run, env: { ...run.env, PATH: this.#options.path } };
    return runProgram(this.#options[program], args, options).then(String, (error: unknown) => {
      throw classify(error, program);
    });
  }

  #inDirectory<T>(turn: SlotRequest, work: (place: Place) => Promise<T>): Promise<T> {
    return this.slots.run(turn, (room) => this.#scratch.use((directory) => work({ directory, room })));
  }
}

function versionFlag(kubeVersion: string | undefined): string[] {
  return kubeVersion ? [`--kube-version=${kubeVersion}`] : [];
}

/** The chart's archive, or a copy in `directory` with what helm has no flag for. */
async function editedChart(
  directory: string,
  { chartPath, chartVersion, values }: OfflineRequest,
  revision: number | undefined,
): Promise<string> {
  const versioned = chartVersion ? await writeWithVersion(chartPath, chartVersion, directory) : chartPath;
  const prelude = preludeFor(values, revision);
  if (!prelude) return versioned;
  const copy = join(directory, 'chart.tgz');
  await writeWithPrelude(versioned, prelude, copy);
  return copy;
}

/** A history of one deployed revision, after which helm renders an upgrade. */
function stub({ name, namespace }: ReleaseId, version: number): JsonObject {
  const info = { status: 'deployed', last_deployed: '2000-01-01T00:00:00Z' };
  return { name, namespace, version, info, chart: { metadata: { name, version: '0.0.0' } } };
}
