import pLimit from 'p-limit';
import { secretFree } from '../../api/masked.js';
import type { HelmRelease } from '../../api/release.js';
import { type Report, reportOf, withNotes } from '../diff/report.js';
import type { Environment } from '../environment.js';
import { kustomizationIn } from '../manifests/kustomized.js';
import { Selection } from '../manifests/selection.js';
import { type Estate, readEstate, releaseKey } from './estate.js';
import { findingText } from './findings.js';
import { dependentsNotes, outcomeOf, type Pair } from './release-change.js';
import { SetChange, setPairsOf } from './sets/change.js';
import { Handovers } from './sets/handovers.js';
import { type OfflineFlags, type OfflineTools, RELEASES_AT_ONCE, withOfflineTools } from './tools.js';
import type { Written } from './written.js';

export interface BaseFlags extends OfflineFlags {
  base?: string[] | undefined;
  baseChartRoot?: string | undefined;
}

/** A resource goes with its earlier self, or else with the one whose release it takes over. */
function pairsOf(base: Estate, head: Estate): Pair[] {
  const left = new Map(base.releases.map((each) => [each.name, each]));
  const pairs = head.releases.map((each): Pair => ({ base: left.get(each.name), head: each }));
  for (const { name } of head.releases) left.delete(name);
  const successorKey = ({ resource }: Written<HelmRelease>): string =>
    `${resource.metadata.namespace} ${releaseKey(resource)}`;
  const removed = new Map(
    [...left.values()].filter(({ isStorable }) => isStorable).map((each) => [successorKey(each), each]),
  );
  for (const pair of pairs) {
    if (pair.base || !pair.head?.isStorable) continue;
    pair.base = removed.get(successorKey(pair.head));
    left.delete(pair.base?.name ?? '');
  }
  return [...pairs, ...[...left.values()].map((each) => ({ base: each, head: undefined }))];
}

/** The releases that differ between two sets of files. No cluster is asked. */
export async function diffAgainstBase(
  name: string | undefined,
  flags: BaseFlags,
  environment: Environment,
): Promise<Report[]> {
  const kustomization = flags.kustomization ? flags.base?.filter(kustomizationIn) : undefined;
  const paths = { kustomization, filename: flags.base?.filter((path) => !kustomization?.includes(path)) };
  const base = await readEstate({ ...flags, ...paths }, environment);
  const head = await readEstate(flags, environment, base);
  // A release in a file that can't be read would pass for one that is uninstalled.
  if (head.errors.length > 0) throw new Error(head.errors.map(findingText).join('; '));
  for (const error of base.errors)
    environment.terminal.note(secretFree(`note: left out of the base: ${findingText(error)}`));
  const resourceOf = (pair: Pair): HelmRelease => ((pair.head ?? pair.base) as Written<HelmRelease>).resource;
  const only = new Selection(
    name,
    head.releases.map(({ resource }) => resource),
  );
  const pairs = pairsOf(base, head).filter((pair) => only.hasRelease(resourceOf(pair)));
  const setPairs = setPairsOf(base, head, only);
  if (pairs.length + setPairs.length === 0) throw new Error(`neither side holds a ${only.description}`);

  const [limit, handovers] = [pLimit(RELEASES_AT_ONCE), new Handovers(base, head)];
  const compare = (headTools: OfflineTools, baseTools: OfflineTools): Promise<Report[][]> => {
    const trees = { base: { estate: base, tools: baseTools }, head: { estate: head, tools: headTools } };
    const compareRelease = async (pair: Pair): Promise<Report[]> => {
      const outcome = await limit(outcomeOf, pair, trees);
      const dependents = pair.base && !pair.head ? dependentsNotes(pair.base, head) : [];
      return outcome
        ? [reportOf(resourceOf(pair), withNotes(outcome, [...dependents, ...handovers.notesOn(pair)]))]
        : [];
    };
    return Promise.all([
      ...pairs.map(compareRelease),
      ...setPairs.map((pair) => new SetChange(pair, { trees, limit, only, handovers }).reports()),
    ]);
  };
  const { baseChartRoot: chartRoot } = flags;
  const compared = await withOfflineTools(environment, flags, (tools) =>
    chartRoot
      ? withOfflineTools(environment, { ...flags, chartRoot }, (own) => compare(tools, own))
      : compare(tools, tools),
  );
  return compared.flat();
}
