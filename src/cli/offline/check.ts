import { Failure, isWaiting } from '../../api/failure.js';
import { digestOf } from '../../api/json.js';
import { secretFree } from '../../api/masked.js';
import type { HelmRelease } from '../../api/release.js';
import type { UnknownValue } from '../../source/types.js';
import { mapScalars } from '../../values/integers.js';
import { formatPath, type Path } from '../../values/paths.js';
import { Redactor } from '../../values/redactor.js';
import type { Estate } from './estate.js';
import type { Remark, Severity } from './findings.js';
import { causeOf, gapsOf, OfflineRelease, type Opened } from './render.js';
import type { OfflineTools } from './tools.js';
import { schemaComplaints, unusedValues, writtenAt } from './value-checks.js';
import type { Written } from './written.js';

const CHART: Path = ['spec', 'chart'];

/** Finding mistyped keys takes several renders, so the targets of a set whose values have the same keys share the answer. */
export type UnusedByKeys = Map<string, Promise<UnknownValue[]>>;

export interface Verdict {
  remarks: Remark[];
  /** Its source did not answer, which says nothing of the files. */
  couldNotRun: boolean;
}

/** Fetches and renders one release, and collects what there is to say of it. */
export class Check {
  readonly #remarks: Remark[] = [];
  #couldNotRun = false;
  readonly #release: OfflineRelease;

  constructor(
    tools: OfflineTools,
    { find }: Estate,
    private readonly written: Written<HelmRelease>,
    private readonly unused: UnusedByKeys = new Map(),
  ) {
    this.#release = new OfflineRelease(tools, find, written.resource, new Redactor(), written.guess);
  }

  async run(): Promise<Verdict> {
    const open = await this.#release
      .use((opened) => this.#checkRender(opened).then(() => opened.open))
      .catch((error: unknown) => this.#sayUnfetched(error));
    for (const { path, text } of gapsOf(this.#release, open)) this.#say('note', path, text);
    return { remarks: this.#remarks, couldNotRun: this.#couldNotRun };
  }

  async #checkRender(opened: Opened): Promise<void> {
    try {
      await opened.render();
    } catch (error) {
      return this.#sayUnrendered(error, opened);
    }
    const keys = digestOf(mapScalars(opened.values, () => null));
    const unused = this.unused.get(keys) ?? unusedValues(this.#release, opened);
    this.unused.set(keys, unused);
    for (const { path, meant } of await unused) {
      const text = `the chart does not know the value ${formatPath(path)}${meant ? `; did you mean ${formatPath(meant)}?` : ''}`;
      const place = (await writtenAt(this.#release, opened, path)) ?? CHART;
      // A key that the spec shows is no secret, although a Secret may hold a part of it.
      if (place[1] === 'values' || place[1] === 'set')
        this.#remarks.push({ severity: 'warning', path: place, message: secretFree(text) });
      else this.#say('warning', place, text);
    }
  }

  /** What a missing value or a `lookup` may have caused is only a warning. */
  async #sayUnrendered(error: unknown, opened: Opened): Promise<void> {
    if (!(error instanceof Failure)) throw error;
    const lacksValues =
      this.#release.mayBeOfGuess(error) || this.#release.inputs.gaps.some(({ of }) => of === 'values');
    const complaints = schemaComplaints(error, opened);
    for (const { path, text } of complaints) {
      const place = await writtenAt(this.#release, opened, path);
      const isSure = !lacksValues || (place?.[1] === 'values' && !text.includes('missing propert'));
      this.#say(isSure ? 'error' : 'warning', place ?? ['spec', 'values'], text);
    }
    if (complaints.length > 0) return;
    const template = /\btemplates\/[^:\s]+(?=:\d)/.exec(error.message)?.[0];
    const looksUp = template && (await opened.open.readFile(template))?.includes('lookup');
    if (lacksValues || looksUp) this.#say('warning', CHART, `it does not render without the cluster: ${error.message}`);
    else this.#say('error', CHART, `it does not render: ${error.message}`);
  }

  #sayUnfetched(error: unknown): undefined {
    if (!(error instanceof Failure)) throw error;
    const isDown = error.reason === 'SourceUnavailable';
    const setting = /^set\[(\d+)\]/.exec(error.message)?.[1];
    const isOfGuess = setting !== undefined && this.#release.mayBeOfGuess(error);
    const isGap =
      isWaiting(error.reason) || isOfGuess || (isDown && this.#release.inputs.gaps.some(({ of }) => of === 'login'));
    this.#couldNotRun = isDown && !isGap;
    const source = this.written.resource.spec.valuesFrom ? 'valuesFrom' : 'values';
    const ofLayers = /valuesFiles|the chart/.test(error.message) ? CHART : ['spec', source];
    const ofValues = setting ? ['spec', 'set', Number(setting)] : ofLayers;
    const text = isGap ? `it was not rendered: ${causeOf(error)}` : error.message;
    this.#say(isGap ? 'warning' : 'error', error.reason === 'InvalidValues' ? ofValues : CHART, text);
    return undefined;
  }

  #say(severity: Severity, path: Path, text: string): void {
    this.#remarks.push({ severity, path, message: this.#release.redactor.redact(text) });
  }
}
