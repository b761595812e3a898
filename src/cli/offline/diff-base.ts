import pLimit from 'p-limit';
import { Failure } from '../../api/failure.js';
import { sameJson } from '../../api/json.js';
import { joined, type Masked, secretFree, words } from '../../api/masked.js';
import { type HelmRelease, requestsOf } from '../../api/release.js';
import { describe, keyOf } from '../../kube/objects.js';
import { releaseDependencies } from '../../release/inputs/dependencies.js';
import { Redactor } from '../../values/redactor.js';
import { type Outcome, type Report, reportOf } from '../diff/report.js';
import type { Environment } from '../environment.js';
import { kustomizationIn } from '../manifests/kustomized.js';
import { Comparison } from './comparison.js';
import { type Estate, readEstate, releaseKey, type Written } from './estate.js';
import { findingText, placeText } from './findings.js';
import { OfflineRelease } from './render.js';
import { type OfflineFlags, type OfflineTools, RELEASES_AT_ONCE, withOfflineTools } from './tools.js';

export interface BaseFlags extends OfflineFlags {
  base?: string[] | undefined;
  baseChartRoot?: string | undefined;
}

interface Tree {
  estate: Estate;
  tools: OfflineTools;
}

type Pair = Record<'base' | 'head', Written<HelmRelease> | undefined>;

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

function dependentsNotes({ resource }: Written<HelmRelease>, head: Estate): Masked[] {
  return head.releases
    .filter((each) => each.isStorable && releaseDependencies(each.resource).includes(keyOf(resource.metadata)))
    .map(({ name }) => secretFree(`${name} depends on it, so the uninstall waits`));
}

/** All that a release is made from and that a change to the files can alter. Only a chart on this machine is read. */
async function madeFrom(release: OfflineRelease, withChart: boolean): Promise<unknown> {
  const { resource, inputs } = release;
  const chart = await release
    .prepare()
    .then(
      async ({ request }) =>
        withChart &&
        request.location.kind === 'local' &&
        release.use(async (opened) => [opened.chart.digest, opened.files]),
    )
    .catch((error: unknown) => (error instanceof Failure ? error.reason : Promise.reject(error)));
  const referenced = inputs.consulted.map((object) => object && { ...object, metadata: undefined });
  return [
    resource.metadata.name,
    resource.spec,
    requestsOf(resource),
    release.settings.deletionPolicy,
    referenced,
    chart,
  ];
}

/** Undefined if nothing changes for the release. */
async function outcomeOf(pair: Pair, trees: Record<keyof Pair, Tree>): Promise<Outcome | undefined> {
  const { errors = [] } = pair.head ?? {};
  if (errors.length > 0)
    return {
      action: 'error',
      summary: joined(
        errors.map((each) => words`${placeText(each)}: ${each.message}`),
        '; ',
      ),
    };
  // An earlier form of it may be running all the same.
  const isBaseUnknown = pair.base && !pair.base.isStorable;
  const notes = isBaseUnknown
    ? [words`The API server would refuse it as the base has it, so what runs now is not known`]
    : [];
  if (pair.base && !pair.head) notes.push(...dependentsNotes(pair.base, trees.head.estate));
  if (isBaseUnknown && !pair.head) return { action: 'uninstall', summary: words`its objects are not known`, notes };
  const redactor = new Redactor();
  const sides = (): (OfflineRelease | undefined)[] =>
    (['base', 'head'] as const).map((side) => {
      const { tools, estate } = trees[side];
      return pair[side]?.isStorable ? new OfflineRelease(tools, estate.find, pair[side].resource, redactor) : undefined;
    });
  const withChart = trees.base.tools !== trees.head.tools;
  const [before, after] = await Promise.all(sides().map((side) => side && madeFrom(side, withChart)));
  if (sameJson(before, after)) return undefined;
  const [base, head] = sides();
  const outcome = await new Comparison(base, head).outcome();
  const lost = head?.inputs.absent.filter(trees.base.estate.find).map(describe) ?? [];
  if (lost.length === 0) return { ...outcome, notes: [...notes, ...(outcome.notes ?? [])] };
  const wait = secretFree(`will wait for ${lost.join(' and ')}, which the files no longer have`);
  return sameJson(base?.resource.spec, head?.resource.spec)
    ? { action: 'none', summary: words`it ${wait}` }
    : { ...outcome, notes: [words`It ${wait}`, ...notes, ...(outcome.notes ?? [])] };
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
  const pairs = pairsOf(base, head).filter((pair) => name === undefined || resourceOf(pair).metadata.name === name);
  if (pairs.length === 0) throw new Error(`neither side holds a HelmRelease${name ? ` ${name}` : ''}`);

  const compare = (headTools: OfflineTools, baseTools: OfflineTools): Promise<Report[][]> =>
    pLimit(RELEASES_AT_ONCE).map(pairs, async (pair) => {
      const outcome = await outcomeOf(pair, {
        base: { estate: base, tools: baseTools },
        head: { estate: head, tools: headTools },
      });
      return outcome ? [reportOf(resourceOf(pair), outcome)] : [];
    });
  const { baseChartRoot: chartRoot } = flags;
  const compared = await withOfflineTools(environment, flags, (tools) =>
    chartRoot
      ? withOfflineTools(environment, { ...flags, chartRoot }, (own) => compare(tools, own))
      : compare(tools, tools),
  );
  return compared.flat();
}
