/** How each target of a set stands, and which of many deserve a line of their own. */
import { messageOf } from '../../api/failure.js';
import { HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import { type HelmReleaseSet, SET_LABEL } from '../../api/set.js';
import { type SetMarks, setMarksOf } from '../../api/set-marks.js';
import { oneLine } from '../../api/text.js';
import { type Cause, type Standing, verdictOn } from '../../fleet/standing.js';
import type { Query } from '../../kube/client.js';
import { type KubeObject, pathOf } from '../../kube/objects.js';
import type { Reader } from '../reader.js';
import { stateOf } from '../state.js';

/** What is kept of one HelmRelease of a set. It has no spec, so thousands take little memory. */
export interface Child extends Pick<SetMarks, 'lineage' | 'target' | 'stage' | 'revision' | 'id'> {
  standing: Standing;
  cause: Cause | undefined;
}

/** A set's HelmReleases, or why they are not known. */
export type Children = { found: readonly Child[]; error?: undefined } | { found?: undefined; error: string };

export interface TargetView {
  name: string;
  /** The name of its HelmRelease. */
  release: string;
  /** `unknown` where its HelmRelease cannot be read. */
  standing: Standing | 'unknown';
  /** The set's revision whose content it has, and that revision's chart version. */
  revision?: number | undefined;
  version?: string | undefined;
  /** It has been given what the newest revision has. */
  isUpdated: boolean;
  cause?: Cause | undefined;
}

export interface TargetCount extends Pick<TargetView, 'standing' | 'revision' | 'isUpdated'> {
  count: number;
}

export interface TargetGroup {
  /** All whose names are known, the gravest first. */
  targets: TargetView[];
  /** How many of the first deserve a line in a list. */
  named: number;
  /** All the others, also those whose names are not known. */
  rest: TargetCount[];
  /** Some of the rest are in trouble. */
  hidesTrouble: boolean;
}

const MAX_NAMED = 10;
const TROUBLE = ['failed', 'unreachable', 'held', 'waiting'] as const;
const GRAVITY: readonly TargetView['standing'][] = [
  ...TROUBLE,
  'progressing',
  'starting',
  'ready',
  'unknown',
  'absent',
];

export function childrenQuery({ metadata }: HelmReleaseSet): Query {
  return { labelSelector: `${SET_LABEL}=${metadata.name}` };
}

/** Undefined for a HelmRelease that no set has made. */
export function asChild(object: KubeObject): Child | undefined {
  const release = object as unknown as HelmRelease;
  const marks = setMarksOf(release);
  if (!marks) return undefined;
  const { lineage, target, stage, revision, id } = marks;
  const verdict = verdictOn(release, marks, Date.now());
  const state = stateOf(release);
  // A rollout names what it waits for, such as an image that cannot be pulled, long before it fails.
  const cause = verdict.cause ?? (state.current && state.phase === 'DEPLOYING' ? state : undefined);
  return {
    ...{ lineage, target, stage, revision, id },
    standing: verdict.standing,
    cause: cause && { reason: cause.reason, message: oneLine(cause.message) },
  };
}

/** A user who may not list HelmReleases still gets the set's own status. */
export async function readChildren({ client, signal }: Reader, set: HelmReleaseSet): Promise<Children> {
  try {
    const path = pathOf(HELM_RELEASES, set.metadata.namespace);
    const { items } = await client.listing(path, { query: childrenQuery(set) }, asChild);
    return { found: items.filter((child) => child !== undefined) };
  } catch (error) {
    signal.throwIfAborted();
    return { error: messageOf(error) };
  }
}

function isInTrouble({ standing }: TargetView): boolean {
  return (TROUBLE as readonly string[]).includes(standing);
}

function isAtRest(target: TargetView): boolean {
  return !target.cause && GRAVITY.indexOf(target.standing) >= GRAVITY.indexOf('ready');
}

function byGravity(a: TargetView, b: TargetView): number {
  return (
    Number(isAtRest(a)) - Number(isAtRest(b)) ||
    GRAVITY.indexOf(a.standing) - GRAVITY.indexOf(b.standing) ||
    (a.name < b.name ? -1 : 1)
  );
}

function countsOf(targets: readonly TargetView[], nameless: number): TargetCount[] {
  const counts = new Map<string, TargetCount>();
  const add = ({ standing, revision, isUpdated }: Omit<TargetCount, 'count'>, more: number): void => {
    const key = `${standing} ${revision}`;
    counts.set(key, { standing, revision, isUpdated, count: (counts.get(key)?.count ?? 0) + more });
  };
  for (const target of targets) add(target, 1);
  if (nameless > 0) add({ standing: 'absent', isUpdated: false }, nameless);
  return [...counts.values()];
}

/** A small group is named whole, and a large one only where something happens. `nameless` have no HelmRelease yet. */
export function groupOf(members: readonly TargetView[], nameless = 0): TargetGroup {
  const targets = members.toSorted(byGravity);
  const notable = targets.length <= MAX_NAMED ? targets : targets.filter((target) => !isAtRest(target));
  const named = Math.min(notable.length, MAX_NAMED);
  const others = targets.slice(named);
  return { targets, named, rest: countsOf(others, nameless), hidesTrouble: others.some(isInTrouble) };
}
