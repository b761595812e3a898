import { findCondition, type HelmRelease, isReady } from '../../api/release.js';
import type { ReleaseSample } from '../../telemetry/metrics.js';

/** What the metrics say of a release. */
export function sampleOf(release: HelmRelease): ReleaseSample {
  const holds = (type: string): boolean | undefined => {
    const condition = findCondition(release.status, type);
    return condition && condition.status === 'True';
  };
  return {
    namespace: release.metadata.namespace,
    name: release.metadata.name,
    phase: release.status?.phase,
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
