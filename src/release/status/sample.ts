import { findCondition, type HelmRelease, isReady } from '../../api/release.js';
import type { Status } from '../../api/status.js';
import type { ReleaseSample } from '../../telemetry/release-series.js';

/** Undefined if there is no such condition. */
export function holdsIn(status: Pick<Status, 'conditions'> | undefined, type: string): boolean | undefined {
  const condition = findCondition(status, type);
  return condition && condition.status === 'True';
}

function sampleOf(release: HelmRelease): ReleaseSample {
  const holds = (type: string): boolean | undefined => holdsIn(release.status, type);
  const { chart, version = '', appVersion = '' } = release.status?.release ?? {};
  return {
    namespace: release.metadata.namespace,
    name: release.metadata.name,
    phase: release.status?.phase,
    chart: chart === undefined ? undefined : { name: chart, version, appVersion },
    ready: isReady(release),
    stalled: holds('Stalled') ?? false,
    suspended: release.spec.suspend ?? false,
    healthy: holds('Healthy'),
    drifted: holds('Drifted') ?? false,
    updatePending: holds('UpdatePending') ?? false,
    sourceReady: holds('SourceReady'),
    failures: release.status?.failures ?? 0,
  };
}

/** What the metrics say of each release. */
export function* samplesOf(releases: readonly HelmRelease[]): Generator<ReleaseSample> {
  for (const release of releases) yield sampleOf(release);
}
