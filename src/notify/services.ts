import type { KubeClient } from '../kube/client.js';
import type { Clock } from '../operator/clock.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { Courier } from './courier.js';
import type { NamespaceLabels } from './namespaces.js';
import type { AllowedReceivers } from './receiver.js';
import type { Watches } from './secret.js';
import type { Subjects } from './subjects.js';
import type { Timing } from './timing.js';

/** What the operator lends to notifications. */
export interface Host {
  client: KubeClient;
  watches: Watches;
  clock: Clock;
  logger: Logger;
  metrics: Metrics;
  /** Whether every resource that a Notifier can tell of has been listed. */
  hasListed(): boolean;
  /** See `LeaderOptions`. A message counts as a write. */
  beforeWrite?: (() => AbortSignal) | undefined;
}

/** What all Notifiers share. */
export interface Services extends Host {
  operatorNamespace: string;
  timing: Timing;
  subjects: Subjects;
  namespaces: NamespaceLabels;
  allowed: AllowedReceivers;
  courier: Courier;
}
