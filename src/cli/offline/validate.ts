import pLimit from 'p-limit';
import { Failure, isWaiting } from '../../api/failure.js';
import { type Masked, secretFree, words } from '../../api/masked.js';
import type { HelmRelease } from '../../api/release.js';
import { formatPath, type Path } from '../../values/paths.js';
import { Redactor } from '../../values/redactor.js';
import type { Environment } from '../environment.js';
import type { DataFormat } from '../flags.js';
import { placeOf } from '../manifests/manifest.js';
import { serialize } from '../output.js';
import { type Style, styled } from '../terminal.js';
import { type Estate, readEstate, type Written } from './estate.js';
import { type Finding, finding, findingText, isError, type Severity } from './findings.js';
import { causeOf, gapsOf, OfflineRelease, type Opened } from './render.js';
import { type OfflineFlags, type OfflineTools, RELEASES_AT_ONCE, withOfflineTools } from './tools.js';
import { schemaComplaints, unusedValues, writtenAt } from './value-checks.js';

interface ValidateFlags extends OfflineFlags {
  strict?: boolean;
  output?: DataFormat;
}

const STYLES: Record<Severity, Style> = { error: 'red', warning: 'yellow', note: 'dim' };
const CHART: Path = ['spec', 'chart'];

/** Fetches and renders one release, and collects what there is to say of it. */
class Check {
  readonly findings: Finding[] = [];
  /** Its source did not answer, which says nothing of the files. */
  couldNotRun = false;
  readonly #release: OfflineRelease;

  constructor(
    tools: OfflineTools,
    { find }: Estate,
    private readonly written: Written<HelmRelease>,
  ) {
    this.#release = new OfflineRelease(tools, find, written.resource, new Redactor());
  }

  async run(): Promise<this> {
    const open = await this.#release
      .use((opened) => this.#checkRender(opened).then(() => opened.open))
      .catch((error: unknown) => this.#sayUnfetched(error));
    for (const { path, text } of gapsOf(this.#release, open)) await this.#say('note', path, text);
    return this;
  }

  async #checkRender(opened: Opened): Promise<void> {
    try {
      await opened.render();
    } catch (error) {
      return this.#sayUnrendered(error, opened);
    }
    for (const { path, meant } of await unusedValues(this.#release, opened)) {
      const text = `the chart does not know the value ${formatPath(path)}${meant ? `; did you mean ${formatPath(meant)}?` : ''}`;
      const place = (await writtenAt(this.#release, opened, path)) ?? CHART;
      // A key that the spec shows is no secret, although a Secret may hold a part of it.
      if (place[1] === 'values' || place[1] === 'set')
        this.findings.push(await this.written.finding('warning', place, text));
      else await this.#say('warning', place, text);
    }
  }

  /** What a missing value or a `lookup` may have caused is only a warning. */
  async #sayUnrendered(error: unknown, opened: Opened): Promise<void> {
    if (!(error instanceof Failure)) throw error;
    const lacksValues = this.#release.inputs.gaps.some(({ of }) => of === 'values');
    const complaints = schemaComplaints(error, opened);
    for (const { path, text } of complaints) {
      const place = await writtenAt(this.#release, opened, path);
      const isSure = !lacksValues || (place?.[1] === 'values' && !text.includes('missing propert'));
      await this.#say(isSure ? 'error' : 'warning', place ?? ['spec', 'values'], text);
    }
    if (complaints.length > 0) return;
    const template = /\btemplates\/[^:\s]+(?=:\d)/.exec(error.message)?.[0];
    const looksUp = template && (await opened.open.readFile(template))?.includes('lookup');
    if (lacksValues || looksUp)
      await this.#say('warning', CHART, `it does not render without the cluster: ${error.message}`);
    else await this.#say('error', CHART, `it does not render: ${error.message}`);
  }

  async #sayUnfetched(error: unknown): Promise<undefined> {
    if (!(error instanceof Failure)) throw error;
    const isDown = error.reason === 'SourceUnavailable';
    const isGap = isWaiting(error.reason) || (isDown && this.#release.inputs.gaps.some(({ of }) => of === 'login'));
    this.couldNotRun = isDown && !isGap;
    const { valuesFrom, set } = this.written.resource.spec;
    const ofValues = /valuesFiles|the chart/.test(error.message)
      ? CHART
      : ['spec', /^set\[/.test(error.message) && set ? 'set' : valuesFrom ? 'valuesFrom' : 'values'];
    const text = isGap ? `it was not rendered: ${causeOf(error)}` : error.message;
    await this.#say(isGap ? 'warning' : 'error', error.reason === 'InvalidValues' ? ofValues : CHART, text);
    return undefined;
  }

  async #say(severity: Severity, path: Path, text: string): Promise<void> {
    const { manifest, name } = this.written;
    this.findings.push(finding(severity, await placeOf(manifest, path), name, this.#release.redactor.redact(text)));
  }
}

function counted(count: number, noun: string): Masked {
  return secretFree(`${count} ${noun}${count === 1 ? '' : 's'}`);
}

export async function validate(flags: ValidateFlags, environment: Environment): Promise<void> {
  const { terminal } = environment;
  const estate = await readEstate(flags, environment);
  if (estate.resourceCount === 0 && estate.errors.length === 0)
    throw new Error(
      `the files hold no resource of Windvane's${flags.recursive ? '' : '; -R looks in subdirectories too'}`,
    );
  const sound = estate.releases.filter(({ errors }) => errors.length === 0);
  const checks = await withOfflineTools(environment, flags, (tools) =>
    pLimit(RELEASES_AT_ONCE).map(sound, (written) => new Check(tools, estate, written).run()),
  );
  const findings = [
    ...estate.errors,
    ...estate.releases.flatMap(({ errors }) => errors),
    ...checks.flatMap((check) => check.findings),
  ].sort((a, b) => (a.file === b.file ? (a.line ?? 0) - (b.line ?? 0) : a.file < b.file ? -1 : 1));

  const [errors, warnings] = [findings.filter(isError), findings.filter(({ severity }) => severity === 'warning')];
  const fails = errors.length > 0 || (flags.strict && warnings.length > 0);
  process.exitCode = checks.some(({ couldNotRun }) => couldNotRun) ? 2 : Number(Boolean(fails));
  if (flags.output) return terminal.data(serialize({ findings }, flags.output));
  terminal.printAll([
    ...findings.map((each) => [styled(STYLES[each.severity], findingText(each))]),
    words`${counted(estate.resourceCount, 'resource')} checked: ${counted(errors.length, 'error')}, ${counted(warnings.length, 'warning')}`,
  ]);
}
