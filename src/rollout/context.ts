import type { Problem } from '../api/failure.js';
import type { Requests } from '../api/release.js';
import type { Ledger } from '../api/status.js';
import type { Cluster } from '../health/cluster.js';
import type { Tracker } from '../health/tracker.js';
import type { Revisions } from '../helm/records/revisions.js';
import type { ObjectAccess } from '../objects/access.js';
import type { Redactor } from '../values/redactor.js';

/** One release, and the way to its cluster. */
export interface ReleaseAccess extends ObjectAccess {
  cluster: Cluster;
}

export interface Progress {
  message: string;
  problems?: Problem[];
}

/** What a step of a rollout works with. */
export interface RolloutContext extends ReleaseAccess {
  requests: Requests;
  revisions: Revisions;
  tracker: Tracker;
  redactor: Redactor;
  /** Fires when the work is no longer wanted. It ends waits, while a write under way is left to finish. */
  signal: AbortSignal;
  /** Fires when the operator stops, and ends even the wait for a running hook. */
  shutdown: AbortSignal;
  report(progress: Progress): void;
  /** Tells the user of something that does not stop the work. */
  warn(reason: string, message: string): void;
  /** Like `warn`, for a difference from the chart that lasts. Status repeats it for as long as the revision stands. */
  remark(reason: string, message: string): void;
  /** Changes the ledger. That is safe from a crash only after `saveState`. */
  remember(change: Pick<Ledger, 'hookEdits' | 'made' | 'going'>): void;
  /** Writes status now. */
  saveState(): Promise<void>;
}
