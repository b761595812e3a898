import { type Family, type Sample, seriesOf } from './series.js';

interface StageCounts {
  name: string;
  total: number;
  updated: number;
  ready: number;
  failed: number;
  unreachable?: number | undefined;
}

export interface SetSample extends Sample {
  /** The phase, with the reason of `Ready`. */
  state: { phase: string; reason: string } | undefined;
  /** Of the newest revision. */
  chart: { chart: string; version: string } | undefined;
  ready: boolean;
  stalled: boolean;
  suspended: boolean;
  updatePending: boolean;
  sourceReady: boolean | undefined;
  stages: readonly StageCounts[];
}

const SET_FAMILIES: Family<SetSample>[] = [
  ['phase', '1 for the phase that a set is in, with the reason.', ({ state }) => state],
  ['info', '1, with the chart of the newest revision.', ({ chart }) => chart],
  ['ready', '1 if the newest revision has been through every stage and matches the spec.', ({ ready }) => ready],
  ['stalled', '1 if the set has halted or rolled back, or otherwise needs a person.', ({ stalled }) => stalled],
  ['suspended', '1 if the set is suspended.', ({ suspended }) => suspended],
  ['update_pending', '1 if a newer chart waits for an approval.', ({ updatePending }) => updatePending],
  ['source_ready', '1 if the last check of the source worked.', ({ sourceReady }) => sourceReady],
];

const STAGE_FAMILIES: Family<StageCounts>[] = [
  ['targets', "A stage's targets.", ({ total }) => total],
  ['updated', 'Its targets that have been given the newest revision.', ({ updated }) => updated],
  ['ready', 'Its targets that are Ready and Healthy with the newest revision.', ({ ready }) => ready],
  ['failed', 'Its targets that have failed or are unhealthy.', ({ failed }) => failed],
  ['unreachable', 'Its targets whose cluster does not answer.', ({ unreachable = 0 }) => unreachable],
];

/** True of every set that an alert can name, and of one that has left targets behind. */
export function setHasProblem({ ready, suspended, updatePending, sourceReady, stages }: SetSample): boolean {
  const hasLeftBehind = stages.some((stage) => stage.ready < stage.total);
  return !ready || suspended || updatePending || sourceReady === false || hasLeftBehind;
}

export async function* setSeries(samples: readonly SetSample[]): AsyncGenerator<string> {
  yield* seriesOf('set', SET_FAMILIES, samples);
  const stages = samples.flatMap(({ namespace, name, stages }) =>
    stages.map((counts) => ({ ...counts, namespace, name, stage: counts.name })),
  );
  yield* seriesOf<StageCounts & Sample>('set_stage', STAGE_FAMILIES, stages);
}
