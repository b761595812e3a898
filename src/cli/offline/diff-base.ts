import pLimit from 'p-limit';
import { Failure } from '../../api/failure.js';
import { sameJson } from '../../api/json.js';
import { joined, secretFree, words } from '../../api/masked.js';
import { type HelmRelease, requestsOf } from '../../api/release.js';
import { Redactor } from '../../values/redactor.js';
import { type Outcome, type Report, reportOf } from '../diff/report.js';
import type { Environment } from '../environment.js';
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
  const isSound = ({ errors }: Written<HelmRelease>): boolean => errors.length === 0;
  const left = new Map(base.releases.map((each) => [each.name, each]));
  const pairs = head.releases.map((each): Pair => ({ base: left.get(each.name), head: each }));
  for (const { name } of head.releases) left.delete(name);
  const successorKey = ({ resource }: Written<HelmRelease>): string =>
    `${resource.metadata.namespace} ${releaseKey(resource)}`;
  const removed = new Map([...left.values()].filter(isSound).map((each) => [successorKey(each), each]));
  for (const pair of pairs) {
    if (pair.base || !pair.head || !isSound(pair.head)) continue;
    pair.base = removed.get(successorKey(pair.head));
    removed.delete(successorKey(pair.head));
  }
  // What could not be applied was never there.
  const applied = pairs.map((pair) => ({ ...pair, base: pair.base && isSound(pair.base) ? pair.base : undefined }));
  return [...applied, ...[...removed.values()].map((each) => ({ base: each, head: undefined }))];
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
  const redactor = new Redactor();
  const sides = (): (OfflineRelease | undefined)[] =>
    (['base', 'head'] as const).map((side) => {
      const { tools, estate } = trees[side];
      return pair[side] && new OfflineRelease(tools, estate.find, pair[side].resource, redactor);
    });
  const withChart = trees.base.tools !== trees.head.tools;
  const [before, after] = await Promise.all(sides().map((side) => side && madeFrom(side, withChart)));
  if (sameJson(before, after)) return undefined;
  const [base, head] = sides();
  return new Comparison(base, head).outcome();
}

/** The releases that differ between two sets of files. No cluster is asked. */
export async function diffAgainstBase(
  name: string | undefined,
  flags: BaseFlags,
  environment: Environment,
): Promise<Report[]> {
  const paths = flags.kustomization ? { filename: undefined, kustomization: flags.base } : { filename: flags.base };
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
