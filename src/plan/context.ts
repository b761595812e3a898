import type { Requests } from '../api/release.js';
import type { ReleaseAccess } from '../health/access.js';
import type { Revisions } from '../helm/records/revisions.js';
import type { Redactor } from '../values/redactor.js';

/** What planning works with. Nothing in it writes, so the operator and `windvane diff` can both plan. */
export interface PlanContext extends ReleaseAccess {
  requests: Requests;
  revisions: Revisions;
  redactor: Redactor;
  /** Tells the user of something that does not stop the work. */
  warn(reason: string, message: string): void;
}
