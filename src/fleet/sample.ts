import { findCondition, isReady } from '../api/release.js';
import type { HelmReleaseSet } from '../api/set.js';
import { holdsIn } from '../release/status/sample.js';
import type { SetSample } from '../telemetry/set-series.js';

/** What the metrics say of a set. */
export function sampleOfSet(set: HelmReleaseSet): SetSample {
  const { metadata, spec, status = {} } = set;
  const { phase, chart, version = '', stages = [] } = status;
  return {
    namespace: metadata.namespace,
    name: metadata.name,
    state: phase && { phase, reason: findCondition(status, 'Ready')?.reason ?? '' },
    chart: chart === undefined ? undefined : { chart, version },
    ready: isReady(set),
    stalled: holdsIn(status, 'Stalled') ?? false,
    suspended: spec.suspend ?? false,
    updatePending: holdsIn(status, 'UpdatePending') ?? false,
    sourceReady: holdsIn(status, 'SourceReady'),
    stages,
  };
}
