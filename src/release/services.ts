import type { LimitFunction } from 'p-limit';
import type { Renderer } from '../helm/render/renderer.js';
import type { Clock } from '../operator/clock.js';
import type { EventRecorder } from '../operator/events.js';
import type { MemoryBudget } from '../shares/memory-budget.js';
import type { ChartSource } from '../source/chart-source.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Sops } from '../values/sops/program.js';
import type { Clusters } from './clusters.js';
import type { OperatorConfig } from './config.js';
import type { Policies } from './policy/policies.js';

/** What all releases of one operator share. */
export interface Services {
  config: OperatorConfig;
  clusters: Clusters;
  policies: Policies;
  source: ChartSource;
  /** By the key of a release: has it check its source, because a dependent has found this new chart. */
  sourceChecks: Map<string, (chartDigest: string) => void>;
  renderer: Renderer;
  sops: Sops;
  /** What the releases' allowances draw on. */
  manifestMemory: MemoryBudget;
  /** Whether every HelmRelease of a namespace is among the peers. */
  isWatched(namespace: string): boolean;
  clock: Clock;
  /** Epoch ms. */
  startedAt: number;
  events: EventRecorder;
  /** Rations the status writes that only tell of progress while renders queue. */
  crowdedWrites: LimitFunction;
  metrics: Metrics;
  logger: Logger;
  /** Fires when the operator stops. */
  shutdown: AbortSignal;
}
