import { type Family, type Sample, seriesOf } from './series.js';

export const RELEASE_SELECTIONS = ['all', 'problems', 'none'] as const;
/** Which releases and sets have series of their own. */
export type ReleaseSelection = (typeof RELEASE_SELECTIONS)[number];

export interface ReleaseSample extends Sample {
  phase: string | undefined;
  /** Of the newest revision. */
  chart: { name: string; version: string; appVersion: string } | undefined;
  ready: boolean;
  stalled: boolean;
  suspended: boolean;
  /** Undefined while it is not known. */
  healthy: boolean | undefined;
  drifted: boolean;
  updatePending: boolean;
  sourceReady: boolean | undefined;
  failures: number;
}

const FAMILIES: Family<ReleaseSample>[] = [
  ['phase', '1 for the phase that a release is in.', ({ phase }) => (phase ? { phase } : undefined)],
  [
    'info',
    '1, with the chart of the newest revision.',
    ({ chart }) => chart && { chart: chart.name, version: chart.version, app_version: chart.appVersion },
  ],
  ['ready', '1 if the newest revision is deployed and matches the spec.', ({ ready }) => ready],
  ['stalled', '1 if only a person can help.', ({ stalled }) => stalled],
  ['suspended', '1 if the release is suspended.', ({ suspended }) => suspended],
  ['healthy', "1 if the release's objects are ready now.", ({ healthy }) => healthy],
  ['drifted', '1 if a live object differs from the deployed manifest.', ({ drifted }) => drifted],
  ['update_pending', '1 if a newer chart waits for a window or an approval.', ({ updatePending }) => updatePending],
  ['source_ready', '1 if the last check of the source worked.', ({ sourceReady }) => sourceReady],
  ['failures', 'Failed attempts with the current inputs.', ({ failures }) => failures],
];

/** True of every release that an alert can name. */
export function releaseHasProblem(sample: ReleaseSample): boolean {
  const { phase, ready, stalled, suspended, healthy, drifted, updatePending, sourceReady, failures } = sample;
  const isWell = phase === 'DEPLOYED' && ready && healthy !== false && sourceReady !== false && failures === 0;
  return !isWell || stalled || suspended || drifted || updatePending;
}

export function releaseSeries(samples: readonly ReleaseSample[]): AsyncGenerator<string> {
  return seriesOf('release', FAMILIES, samples);
}
