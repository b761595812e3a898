import type { LimitFunction } from 'p-limit';
import type { HelmRelease } from '../api/release.js';
import type { Renderer } from '../helm/render/renderer.js';
import type { EventRecorder } from '../operator/events.js';
import type { ChartSource } from '../source/types.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Clusters } from './clusters.js';
import type { OperatorConfig } from './config.js';
import type { KnownReleases } from './inputs/dependencies.js';

/** What all releases of one operator share. */
export interface Services {
  config: OperatorConfig;
  clusters: Clusters;
  source: ChartSource;
  renderer: Renderer;
  releases: KnownReleases & { dependentsOf(key: string): HelmRelease[] };
  events: EventRecorder;
  /** Rations the status writes that only tell of progress while renders queue. */
  crowdedWrites: LimitFunction;
  metrics: Metrics;
  logger: Logger;
  /** Fires when the operator stops. */
  shutdown: AbortSignal;
}
