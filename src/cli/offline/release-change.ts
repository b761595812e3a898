/** Whether a change to the files touches one release, and what it then does. */
import { Failure } from '../../api/failure.js';
import { sameJson } from '../../api/json.js';
import { joined, type Masked, secretFree, words } from '../../api/masked.js';
import { type HelmRelease, requestsOf } from '../../api/release.js';
import { prototypeOf } from '../../fleet/check-set.js';
import { describe, keyOf } from '../../kube/objects.js';
import { releaseDependencies } from '../../release/inputs/dependencies.js';
import { Redactor } from '../../values/redactor.js';
import type { Outcome } from '../diff/report.js';
import { Comparison } from './comparison.js';
import type { Estate } from './estate.js';
import { type Finding, placeText } from './findings.js';
import { OfflineRelease } from './render.js';
import type { OfflineTools } from './tools.js';
import type { Written } from './written.js';

interface Tree {
  estate: Estate;
  tools: OfflineTools;
}

export type Pair = Record<'base' | 'head', Written<HelmRelease> | undefined>;

export type Trees = Record<keyof Pair, Tree>;

export function dependentsNotes({ resource }: Written<HelmRelease>, head: Estate): Masked[] {
  const sets = head.sets.flatMap(({ written }) =>
    written.isStorable ? { name: written.name, resource: prototypeOf(written.resource) } : [],
  );
  return [...head.releases.filter(({ isStorable }) => isStorable), ...sets]
    .filter((each) => releaseDependencies(each.resource).includes(keyOf(resource.metadata)))
    .map(({ name }) => secretFree(`${name} depends on it, so the uninstall waits`));
}

export function refusal(errors: readonly Finding[]): Outcome {
  const summary = joined(
    errors.map((each) => words`${placeText(each)}: ${each.message}`),
    '; ',
  );
  return { action: 'error', summary };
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
export async function outcomeOf(pair: Pair, trees: Trees): Promise<Outcome | undefined> {
  const { errors = [] } = pair.head ?? {};
  if (errors.length > 0) return refusal(errors);
  // An earlier form of it may be running all the same.
  const isBaseUnknown = pair.base && !pair.base.isStorable;
  const notes = isBaseUnknown
    ? [words`The API server would refuse it as the base has it, so what runs now is not known`]
    : [];
  if (isBaseUnknown && !pair.head) return { action: 'uninstall', summary: words`its objects are not known`, notes };
  const redactor = new Redactor();
  const sides = (): (OfflineRelease | undefined)[] =>
    (['base', 'head'] as const).map((side) => {
      const { tools, estate } = trees[side];
      const written = pair[side];
      return written?.isStorable
        ? new OfflineRelease(tools, estate.find, written.resource, redactor, written.guess)
        : undefined;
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
