import { fingerprint } from '../../api/json.js';
import type { HelmRelease, Settings } from '../../api/release.js';
import type { ChartSource } from '../../source/chart-source.js';
import type { Chart, ChartLocation } from '../../source/types.js';
import type { Layer } from '../../values/merge.js';
import type { ChartCopy, Inputs } from '../decide/snapshot.js';
import type { Running } from '../decide/versions.js';
import { type ChartChoice, isUpdateNext } from './chart-choice.js';
import type { SourceState } from './chart-follower.js';
import { type Ingredients, inputsOf } from './digests.js';
import { isExact, type StoredChartReader } from './stand-in.js';
import { type FileContext, fileLayers, leavesChart, type ValuesFile, valuesFilesIn } from './values-files.js';

interface Subject {
  /** Its status names the deployed chart. */
  resource: HelmRelease;
  settings: Settings;
  ingredients: Ingredients;
  /** See `specDigest`. */
  spec: string;
  running: Running | undefined;
  context: FileContext;
}

interface KnownFiles {
  key: string;
  layers?: Layer[];
  encrypted?: ValuesFile[];
  /** If some are no part of the chart: the check of the source after which they were read. */
  readAfter: Check | undefined;
}

interface Check {
  location: ChartLocation;
  chart: Chart;
}

/** A commit never changes. Local files may, so they are read again after each check, which gives a new `Chart`. */
function hasSameFilesNearby(before: Check, now: Check): boolean {
  if (now.location.kind !== 'git') return before.chart === now.chart;
  return (
    before.chart.sourceRevision === now.chart.sourceRevision &&
    fingerprint(before.location) === fingerprint(now.location)
  );
}

/** Turns the charts that a release may have into the inputs that it gets next. The operator and `diff` both ask. */
export class ChartInputs {
  /** Of the chart that is followed, and of one that waits for approval. What encrypted files give depends on the keys too. */
  #files: KnownFiles[] = [];

  constructor(
    private readonly source: ChartSource,
    private readonly storedChart: StoredChartReader,
  ) {}

  /** Gives no inputs while there is no chart to render. */
  async next(subject: Subject, choice: ChartChoice): Promise<{ source: SourceState; inputs: Inputs | undefined }> {
    const { resource, ingredients, spec, running } = subject;
    const { source, update, isWithdrawn } = choice;
    const { failure } = source;
    const isDown = !source.chart && failure?.reason === 'SourceUnavailable';
    const isLost = !source.chart && Boolean(isWithdrawn || update);
    // A record's copy of the chart has nothing around it.
    const isCopyEnough = !subject.settings.chart.valuesFiles?.some(leavesChart);
    const needsCopy = isCopyEnough && (isLost || (isDown && isExact(ingredients.request)));
    const standIn = needsCopy ? await this.storedChart.standIn(resource, ingredients.request, spec) : undefined;
    const fetched = source.chart && choice.request && { chart: source.chart, request: choice.request };
    const { chart = source.chart, copy = fetched, whyNot } = standIn ?? {};
    if (failure && whyNot) source.failure = { ...failure, message: `${failure.message}. ${whyNot}` };
    const inputs = chart && (await this.#inputsWith(subject, chart, copy));
    if (!update || !isUpdateNext({ inputs, spec }, running)) return { source, inputs };
    return {
      source: { ...source, chart: update.chart },
      inputs: { ...(await this.#inputsWith(subject, update.chart, undefined)), unchosen: update.why },
    };
  }

  async #inputsWith(subject: Subject, chart: Chart, copy: ChartCopy | undefined): Promise<Inputs> {
    const { ingredients, settings } = subject;
    const from = copy ?? { request: ingredients.request, chart };
    const files = await this.#valuesFiles(from, subject);
    return { ...(await inputsOf(ingredients, chart, files, settings)), copy };
  }

  async #valuesFiles({ request, chart }: ChartCopy, { resource, settings, context }: Subject): Promise<Layer[]> {
    const paths = settings.chart.valuesFiles ?? [];
    if (paths.length === 0) return [];
    const key = [chart.digest, ...paths].join('\n');
    const check = { location: request.location, chart };
    const known = this.#files.find(
      (each) => each.key === key && (!each.readAfter || hasSameFilesNearby(each.readAfter, check)),
    );
    if (known?.layers) return known.layers;
    const files = known?.encrypted ?? (await this.source.use(request, chart, (open) => valuesFilesIn(open, paths)));
    const layers = await fileLayers(files, resource, context);
    const kept = layers.some(({ plain }) => plain) ? { encrypted: files } : { layers };
    const readAfter = files.some(({ isNearby }) => isNearby) ? check : undefined;
    if (!known)
      this.#files = [...this.#files.filter((each) => each.key !== key).slice(-1), { key, readAfter, ...kept }];
    return layers;
  }
}
