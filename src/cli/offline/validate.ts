import pLimit from 'p-limit';
import { type Masked, secretFree, words } from '../../api/masked.js';
import type { HelmRelease } from '../../api/release.js';
import type { Environment } from '../environment.js';
import type { DataFormat } from '../flags.js';
import { serialize } from '../output.js';
import { type Style, styled } from '../terminal.js';
import { Check, type UnusedByKeys } from './check.js';
import { type Estate, readEstate } from './estate.js';
import { type Finding, findingText, isError, type Severity } from './findings.js';
import { oncePerRender } from './sets/child.js';
import type { WrittenSet } from './sets/expansion.js';
import { toldOnce } from './sets/told-once.js';
import { type OfflineFlags, type OfflineTools, RELEASES_AT_ONCE, withOfflineTools } from './tools.js';
import type { Written } from './written.js';

interface ValidateFlags extends OfflineFlags {
  strict?: boolean;
  output?: DataFormat;
}

const STYLES: Record<Severity, Style> = { error: 'red', warning: 'yellow', note: 'dim' };

function counted(count: number, noun: string): Masked {
  return secretFree(`${count} ${noun}${count === 1 ? '' : 's'}`);
}

interface Checked {
  findings: Finding[];
  couldNotRun: boolean;
}

/** Renders the releases and the sets that have no errors so far. */
function checkAll(tools: OfflineTools, estate: Estate): Promise<Checked[]> {
  const limit = pLimit(RELEASES_AT_ONCE);
  const checkRelease = async (written: Written<HelmRelease>): Promise<Checked> => {
    const { remarks, couldNotRun } = await limit(() => new Check(tools, estate, written).run());
    return { findings: await written.placed(remarks), couldNotRun };
  };
  const checkSet = async (set: WrittenSet): Promise<Checked> => {
    const unused: UnusedByKeys = new Map();
    const check = oncePerRender((child) => limit(() => new Check(tools, estate, child, unused).run()));
    const checks = await Promise.all(
      [...set.children, ...set.standIns].map(async (child) => ({ child, ...(await check(child)) })),
    );
    const findings = [...set.notes, ...(await toldOnce(set, checks))];
    return { findings, couldNotRun: checks.some(({ couldNotRun }) => couldNotRun) };
  };
  return Promise.all([
    ...estate.releases.filter(({ errors }) => errors.length === 0).map(checkRelease),
    ...estate.sets.filter(({ written }) => written.errors.length === 0).map(checkSet),
  ]);
}

export async function validate(flags: ValidateFlags, environment: Environment): Promise<void> {
  const { terminal } = environment;
  const estate = await readEstate(flags, environment);
  if (estate.resourceCount === 0 && estate.errors.length === 0)
    throw new Error(
      `the files hold no resource of Windvane's${flags.recursive ? '' : '; -R looks in subdirectories too'}`,
    );
  const checks = await withOfflineTools(environment, flags, (tools) => checkAll(tools, estate));
  const findings = [
    ...estate.errors,
    ...estate.releases.flatMap(({ errors }) => errors),
    ...estate.sets.flatMap(({ written }) => written.errors),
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
