import { sameJson } from '../api/json.js';
import { type HelmRelease, requestsOf } from '../api/release.js';
import type { Priority } from '../operator/queue.js';
import type { ReleaseState, Snapshot } from './decide/snapshot.js';

/** The part of a resource whose change makes a running task, or a back-off, pointless. */
export function askedBy(resource: HelmRelease): unknown {
  const { rollbackTo, adopt, adoptObjects } = requestsOf(resource);
  return [resource.metadata.generation, resource.metadata.deletionTimestamp, rollbackTo, adopt, adoptObjects];
}

/** Someone waits for an edit or a `reconcile`. Nobody waits for a retry, or for a chart that a periodic check found. */
export function priorityOf(
  { status }: HelmRelease,
  { generation, requests, history, wanted, state }: Snapshot,
): Priority {
  const handled = status?.lastHandled?.reconcile;
  const unanswered = status?.observedGeneration !== generation || (requests.reconcile ?? handled) !== handled;
  const specIsNew = history.at(-1)?.marks.spec !== wanted.spec && state.failures === 0;
  return unanswered || specIsNew ? 'urgent' : 'background';
}

/** Notices when a resource asks for something new. */
export class Demands {
  #asked: unknown;
  #reconcile: string | undefined;

  constructor(
    resource: HelmRelease,
    private readonly state: ReleaseState,
  ) {
    this.#reconcile = state.lastHandled.reconcile;
    this.#asked = resource.status?.observedGeneration === resource.metadata.generation ? askedBy(resource) : undefined;
  }

  /** Says what is new. Either kind ends a back-off; a `reconcile` token also resets the count and renews a held plan. */
  take(resource: HelmRelease): 'reconcile' | 'change' | undefined {
    const { state } = this;
    const { reconcile = this.#reconcile } = requestsOf(resource);
    const asked = askedBy(resource);
    const news = reconcile !== this.#reconcile ? 'reconcile' : sameJson(asked, this.#asked) ? undefined : 'change';
    if (news) state.nextRetryAt = undefined;
    if (news === 'reconcile') {
      state.failures = 0;
      if (state.ledger.heldPlan) state.ledger.heldPlan.generation = 0;
    }
    this.#reconcile = reconcile;
    this.#asked = asked;
    return news;
  }

  /** ReleaseState that the source has been checked since the last `reconcile` token. Says whether that is news. */
  answer(): boolean {
    const answered = this.state.lastHandled.reconcile;
    this.state.lastHandled.reconcile = this.#reconcile;
    return answered !== this.#reconcile;
  }
}
