import { createHash } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { type Json, type JsonObject, stringAt } from '../../src/api/json.js';
import { HELM_RELEASES, type HelmRelease, isReady } from '../../src/api/release.js';
import { MERGE_PATCH } from '../../src/kube/client.js';
import { CONFIG_MAPS, type KubeObject, pathOf } from '../../src/kube/objects.js';
import { inParallel } from '../batch.js';
import { Windvane } from '../contenders/windvane.js';
import { warmUp } from '../measure/measure.js';
import { cpuOf } from '../measure/processes.js';
import { say, until } from '../progress.js';
import { formatNumber } from '../results.js';
import { type Chart, execute, ownChart, packageChart, type Run } from '../run.js';
import { Testbed } from '../testbed.js';

const FACTOR = 10;
const TARGETS = { cpu: { atMost: 12 }, pause: { atMost: 250 } };
/** `/proc` counts in steps of this. */
const CPU_STEP_SECONDS = 0.01;
const PROBE = new URL('../measure/pause-probe.mjs', import.meta.url);

/** One kind of input. It is installed and then upgraded, unless it says otherwise. */
interface Input {
  /** Follows the size, in the report. */
  unit: string;
  usual: number;
  /** One spec for each release. They are named `r0`, `r1` and so on. */
  specs(size: number): JsonObject[];
  /** The values in the Secret `values`. */
  secret?(size: number): JsonObject;
  /** Whether FAILED is an outcome too. */
  mayFail?: boolean;
  /** What is measured is `windvane diff` of the upgrade. */
  isDiff?: boolean;
  /** After the upgrade, so many keys of its ConfigMap are edited, and put back. */
  drifts?: boolean;
}

function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

function keys(count: number, value: (index: number) => Json): JsonObject {
  return Object.fromEntries(times(count, (index) => [`key${index}`, value(index)]));
}

const byValue = (name: string) => (size: number) => [{ values: { [name]: size } }];
const nested = (depth: number): JsonObject => ({ ...keys(50, String), ...(depth > 1 && { below: nested(depth - 1) }) });
const SECRET_LINES = {
  usual: 100,
  specs: (size: number) => [{ values: { lines: 3 * size }, valuesFrom: [{ kind: 'Secret', name: 'values' }] }],
  secret: (size: number) => ({ secrets: keys(size, (index) => createHash('md5').update(`${index}`).digest('hex')) }),
};

const INPUTS: Record<string, Input> = {
  values: {
    unit: 'keys of values, with a set entry for every 20',
    usual: 1000,
    specs: (size) => [{ values: keys(size, String), set: times(size / 20, (at) => ({ path: `set${at}`, value: at })) }],
  },
  nesting: { unit: 'levels of values', usual: 9, specs: (size) => [{ values: nested(size) }] },
  list: { unit: 'items in one list', usual: 300, specs: byValue('variables') },
  drift: {
    unit: 'keys that drift',
    usual: 1000,
    specs: (size) => [{ values: { keys: size }, drift: { mode: 'Correct' } }],
    drifts: true,
  },
  secrets: { unit: 'secret values', ...SECRET_LINES },
  diff: { unit: 'secret values, in a diff of three times as many lines', ...SECRET_LINES, isDiff: true },
  dependencies: {
    unit: 'releases that each depend on all before',
    usual: 7,
    specs: (size) => times(size, (index) => ({ dependsOn: times(index, (before) => ({ name: `r${before}` })) })),
  },
  objects: { unit: 'objects', usual: 200, specs: byValue('objects') },
  crds: { unit: 'CRDs of 250 KB', usual: 2, specs: byValue('crds') },
  notes: { unit: 'MB of notes', usual: 6, specs: byValue('notesMegabytes'), mayFail: true },
  error: { unit: 'KB of error', usual: 300, specs: byValue('errorKilobytes'), mayFail: true },
  anchors: { unit: 'documents with 7 MB of aliases', usual: 5, specs: byValue('anchoredDocuments'), mayFail: true },
};

export const GROWTH_INPUTS = Object.keys(INPUTS);

/** Puts inputs to one operator, and says what each cost it. */
class Trial {
  constructor(
    private readonly testbed: Testbed,
    private readonly windvane: Windvane,
    private readonly chart: Chart,
    private readonly pauses: string,
  ) {}

  /** The CPU is without helm's. The CLI's is with it, and has no pause. */
  async cost(name: string, input: Input, size: number): Promise<{ cpu: number; pause: number | undefined }> {
    const namespace = `${name}-${size}`;
    await this.testbed.addNamespaces([{ name, namespace }]);
    const stringData = { 'values.yaml': JSON.stringify(input.secret?.(size) ?? {}) };
    await this.testbed.apply({ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'values', namespace }, stringData });
    const releases = (stamp: string): KubeObject[] =>
      input.specs(size).map((spec, index) => ({
        apiVersion: HELM_RELEASES.apiVersion,
        kind: HELM_RELEASES.kind,
        metadata: { name: `r${index}`, namespace },
        spec: {
          ...spec,
          // The CRDs of two sizes must not meet.
          releaseName: `r${index}-${size}`,
          chart: { path: basename(this.chart.archive) },
          values: { ...(spec.values as JsonObject), stamp },
          retry: { limit: 0 },
        },
      }));
    await writeFile(this.pauses, '');
    const before = this.windvane.cpu().own;
    await this.#deploy(releases('first'), input);
    if (input.isDiff) return { cpu: await this.#diff(releases('second')), pause: undefined };
    await this.#deploy(releases('second'), input);
    if (input.drifts) await this.#drift(pathOf(CONFIG_MAPS, namespace, `r0-${size}`), size);
    const pause = Math.max(0, ...(await readFile(this.pauses, 'utf8')).split('\n').map(Number));
    return { cpu: this.windvane.cpu().own - before, pause };
  }

  async #deploy(releases: KubeObject[], { mayFail }: Input): Promise<void> {
    await inParallel(releases, (release) => this.testbed.apply(release));
    for (const { metadata } of releases) {
      await until(`${metadata.namespace}/${metadata.name}`, async () => {
        const path = pathOf(HELM_RELEASES, metadata.namespace, metadata.name);
        const release = (await this.testbed.admin.get(path)) as unknown as HelmRelease;
        if (release.status?.observedGeneration !== release.metadata.generation) return false;
        if (release.status?.phase !== 'FAILED') return isReady(release);
        if (!mayFail) throw new Error(`${metadata.namespace} failed: ${JSON.stringify(release.status.conditions)}`);
        return true;
      });
    }
  }

  async #drift(path: string, size: number): Promise<void> {
    const { admin } = this.testbed;
    await admin.request('PATCH', path, { body: { data: keys(size, () => 'edited') }, contentType: MERGE_PATCH });
    await until(`${path} to be put back`, async () => stringAt(await admin.get(path), 'data', 'key0') === 'kept');
  }

  async #diff([release]: KubeObject[]): Promise<number> {
    const { run, kubeconfig, workspace } = this.testbed;
    const file = join(workspace.directory, 'release.json');
    await writeFile(file, JSON.stringify(release));
    const flags = [`--kubeconfig=${kubeconfig}`, `--chart-root=${run.chartRoot}`, `--helm=${run.helm}`];
    const before = cpuOf(process.pid).children;
    const args = [this.windvane.program, 'diff', '-f', file, ...flags];
    // Its exit status tells that there are changes.
    const { stdout, stderr } = await execute(process.execPath, args, { maxBuffer: 2 ** 26 }).catch(
      (error: { stdout: string; stderr: string }) => error,
    );
    if (!stdout.includes('second')) throw new Error(`the diff shows no change: ${stderr}`);
    return cpuOf(process.pid).children - before;
  }
}

async function measureInputs(testbed: Testbed, chart: Chart, baseline: string | undefined): Promise<void> {
  const { options, results } = testbed.run;
  const pauses = join(testbed.workspace.directory, 'pauses');
  const probe = `--import=${PROBE}?file=${encodeURIComponent(pauses)}`;
  const windvane = await Windvane.start(testbed, chart, [], baseline, probe);
  await warmUp(testbed, windvane);
  const trial = new Trial(testbed, windvane, chart, pauses);
  for (const [name, input] of Object.entries(INPUTS).filter(([each]) => options.inputs?.includes(each) ?? true)) {
    const usual = await trial.cost(name, input, input.usual);
    const { cpu, pause } = await trial.cost(name, input, input.usual * FACTOR);
    const title = `${baseline ? 'baseline, ' : ''}${input.usual * FACTOR} ${input.unit}`;
    const targets: Partial<typeof TARGETS> = baseline ? {} : TARGETS;
    say(`${title}: ${formatNumber(cpu)} CPU s, against ${formatNumber(usual.cpu)} for a tenth`);
    const ratio = cpu / Math.max(usual.cpu, CPU_STEP_SECONDS);
    results.figures.push({ measure: `${title}: CPU against a tenth`, value: ratio, unit: 'x', target: targets.cpu });
    if (pause !== undefined)
      results.figures.push({ measure: `${title}: longest pause`, value: pause, unit: 'ms', target: targets.pause });
  }
}

/** Each input at its usual size and at ten times that. */
export async function growth(run: Run): Promise<void> {
  const chart = await packageChart(run, ownChart('growth'));
  for (const baseline of new Set([undefined, run.options.baseline]))
    await Testbed.use(run, (testbed) => measureInputs(testbed, chart, baseline));
}
