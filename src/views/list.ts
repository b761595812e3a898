import { type AllMasked, secretFree } from '../api/masked.js';
import { findCondition, type HelmRelease } from '../api/release.js';
import type { HelmReleaseSet } from '../api/set.js';
import type { SetStatus } from '../api/set-status.js';
import type { Condition } from '../api/status.js';
import { oneLine } from '../api/text.js';
import { isSet, type ReleaseOrSet } from './kinds.js';
import { currentStages } from './sets/progress.js';
import { type State, stateOf, WARNS_WHEN } from './state.js';

/** What a list shows of a release and of a set alike. */
export type Row = AllMasked<{
  namespace: string;
  name: string;
  chart: string | undefined;
  version: string | undefined;
  revision: number | undefined;
  createdAt: string | undefined;
  state: State;
  /** What is most wrong with one that is deployed. It is shown in place of the state's message. */
  warning: string | undefined;
}>;

export type ReleaseRow = Row & {
  /** The status of its `Healthy` condition, if it has one. */
  healthy: Condition['status'] | undefined;
};

export type SetRow = Row & {
  /** `ready` are Ready and Healthy with the newest revision. Undefined until the present spec has been counted. */
  targets: { ready: number; total: number } | undefined;
};

const WORST_FIRST = ['Healthy', 'Drifted', 'UpdatePending', 'SourceReady'] as const;

export type Warning = Condition & { type: (typeof WORST_FIRST)[number] };

/** What is most wrong with one that is deployed. */
export function worstCondition(resource: ReleaseOrSet): Warning | undefined {
  const { phase, current } = stateOf(resource);
  if (phase !== 'DEPLOYED' || !current) return undefined;
  const type = WORST_FIRST.find((each) => findCondition(resource.status, each)?.status === WARNS_WHEN[each]);
  return type && (findCondition(resource.status, type) as Warning);
}

function warningOf(resource: ReleaseOrSet): string | undefined {
  const condition = worstCondition(resource);
  return condition && oneLine(`${condition.reason}: ${condition.message}`);
}

function askedChartOf(resource: ReleaseOrSet): string | undefined {
  const { chart } = isSet(resource) ? resource.spec.template.spec : resource.spec;
  return chart.name ?? chart.path;
}

function newestOf(resource: ReleaseOrSet): Pick<SetStatus, 'chart' | 'version' | 'revision'> {
  return (isSet(resource) ? resource.status : resource.status?.release) ?? {};
}

function rowOf(resource: ReleaseOrSet): Row {
  const { namespace, name, creationTimestamp: createdAt } = resource.metadata;
  const { chart = askedChartOf(resource), version, revision } = newestOf(resource);
  const state = stateOf(resource);
  return secretFree({ namespace, name, chart, version, revision, createdAt, state, warning: warningOf(resource) });
}

export function releaseRow(release: HelmRelease): ReleaseRow {
  return { ...rowOf(release), healthy: findCondition(release.status, 'Healthy')?.status };
}

export function setRow(set: HelmReleaseSet): SetRow {
  const stages = currentStages(set);
  const sum = (key: 'ready' | 'total'): number => (stages ?? []).reduce((all, stage) => all + stage[key], 0);
  return { ...rowOf(set), targets: stages && { ready: sum('ready'), total: sum('total') } };
}

export interface Filter {
  problems?: boolean | undefined;
  chart?: string | undefined;
}

/** A rollout or an uninstall that is under way is no problem until it names something that blocks it. */
export function hasProblem(resource: ReleaseOrSet): boolean {
  const { phase } = stateOf(resource);
  const { problems = [] } = resource.status ?? {};
  // A set is deployed also with targets that it has left behind.
  if (isSet(resource) && problems.length > 0) return true;
  if (phase === 'DEPLOYED') return warningOf(resource) !== undefined;
  if (phase !== 'DEPLOYING' && phase !== 'UNINSTALLING') return true;
  return (
    (!isSet(resource) && Boolean(resource.status?.failures)) ||
    findCondition(resource.status, 'Stalled')?.status === 'True' ||
    problems.some(({ reason }) => reason !== 'NotReady')
  );
}

/** A chart is known by the name in the newest revision, or the last part of what the spec asks for. */
export function passes(resource: ReleaseOrSet, { problems, chart }: Filter): boolean {
  const asked = askedChartOf(resource);
  const names = [newestOf(resource).chart, asked, asked?.split('/').findLast(Boolean)];
  return (!problems || hasProblem(resource)) && (chart === undefined || names.includes(chart));
}

const PHASE_ORDER = ['DEPLOYED', 'DEPLOYING', 'WAITING', 'FAILED', 'UNINSTALLING', 'PENDING'] as const;

/** Only the phases that some release is in. */
export function countByPhase(rows: readonly ReleaseRow[]): { phase: State['phase']; count: number }[] {
  const counts = PHASE_ORDER.map((phase) => ({
    phase,
    count: rows.filter(({ state }) => state.phase === phase).length,
  }));
  return counts.filter(({ count }) => count > 0);
}
