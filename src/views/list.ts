import { type AllMasked, secretFree } from '../api/masked.js';
import { findCondition, type HelmRelease } from '../api/release.js';
import type { Condition } from '../api/status.js';
import { oneLine } from '../api/text.js';
import { type State, stateOf, WARNS_WHEN } from './state.js';

/** One release in a list. */
export type ReleaseRow = AllMasked<{
  namespace: string;
  name: string;
  chart: string | undefined;
  version: string | undefined;
  revision: number | undefined;
  createdAt: string | undefined;
  state: State;
  /** The status of its `Healthy` condition, if it has one. */
  healthy: Condition['status'] | undefined;
  /** What is most wrong with a release that is deployed. It is shown in place of the state's message. */
  warning: string | undefined;
}>;

const WORST_FIRST = ['Healthy', 'Drifted', 'UpdatePending', 'SourceReady'] as const;

export function releaseRow(release: HelmRelease): ReleaseRow {
  const { metadata, spec, status } = release;
  const state = stateOf(release);
  const type = WORST_FIRST.find((each) => findCondition(status, each)?.status === WARNS_WHEN[each]);
  const condition = type && state.phase === 'DEPLOYED' && state.current ? findCondition(status, type) : undefined;
  return secretFree({
    namespace: metadata.namespace,
    name: metadata.name,
    chart: status?.release?.chart ?? spec.chart.name ?? spec.chart.path,
    version: status?.release?.version,
    revision: status?.release?.revision,
    createdAt: metadata.creationTimestamp,
    state,
    healthy: findCondition(status, 'Healthy')?.status,
    warning: condition && oneLine(`${condition.reason}: ${condition.message}`),
  });
}

export interface Filter {
  problems?: boolean | undefined;
  chart?: string | undefined;
}

/** A rollout or an uninstall that is under way is no problem until it names something that blocks it. */
function hasProblem(release: HelmRelease): boolean {
  const { state, warning } = releaseRow(release);
  if (state.phase === 'DEPLOYED') return warning !== undefined;
  if (state.phase !== 'DEPLOYING' && state.phase !== 'UNINSTALLING') return true;
  const { failures, problems = [] } = release.status ?? {};
  return (
    Boolean(failures) ||
    findCondition(release.status, 'Stalled')?.status === 'True' ||
    problems.some(({ reason }) => reason !== 'NotReady')
  );
}

/** A chart is known by the name in the newest revision, or the last part of what the spec asks for. */
export function passes(release: HelmRelease, { problems, chart }: Filter): boolean {
  const asked = release.spec.chart.name ?? release.spec.chart.path;
  const names = [release.status?.release?.chart, asked, asked?.split('/').findLast(Boolean)];
  return (!problems || hasProblem(release)) && (chart === undefined || names.includes(chart));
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
