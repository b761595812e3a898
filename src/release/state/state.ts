import type { Problem } from '../../api/failure.js';
import { type HelmRelease, type ReconcileTokens, requestsOf } from '../../api/release.js';
import type { Ledger, PlanStatus, Status, TrustedRender } from '../../api/status.js';

/** What status stores of the state, so that it outlives the process. */
interface StoredState {
  ledger: Readonly<Ledger>;
  /** Failed attempts in a row at what `ledger.failure` names. */
  failures: number;
  /** Epoch ms. */
  nextRetryAt: number | undefined;
  /** What blocked the last failed attempt. */
  problems: Problem[];
  lastHandled: NonNullable<Status['lastHandled']>;
  plan: PlanStatus | undefined;
}

/** What the operator remembers of a release between passes. Only the reducer makes a new one. */
export type ReleaseState = Readonly<
  StoredState & {
    /** What the resource last asked for, and its last tokens for a reconcile. */
    seen: { asked: string | undefined } & ReconcileTokens;
    /** When this process first saw that the resource is being deleted. Epoch ms. */
    deletedAt?: number | undefined;
  }
>;

/** The part of a resource whose change makes a running task, or a back-off, pointless. */
export function askedBy(resource: HelmRelease): string {
  const { rollbackTo, adopt, adoptObjects } = requestsOf(resource);
  const { generation, deletionTimestamp } = resource.metadata;
  return JSON.stringify([generation, deletionTimestamp, rollbackTo, adopt, adoptObjects]);
}

/** Undefined stands for a resource that the cluster does not have. */
export function stateFrom(resource: HelmRelease | undefined): ReleaseState {
  const { ledger = {}, lastHandled = {}, plan, observedGeneration } = resource?.status ?? {};
  const { failures = 0, nextRetryAt, problems = [] } = (ledger.failure && resource?.status) ?? {};
  const asked = resource && observedGeneration === resource.metadata.generation ? askedBy(resource) : undefined;
  return {
    ledger,
    failures,
    nextRetryAt: nextRetryAt ? Date.parse(nextRetryAt) : undefined,
    problems,
    lastHandled,
    plan,
    seen: { asked, reconcile: lastHandled.reconcile, requestedAt: lastHandled.requestedAt },
  };
}

export function trustedRender({ ledger }: ReleaseState, revision: number): TrustedRender | undefined {
  return ledger.renders?.find((render) => render.revision === revision);
}

/** Whether the resource has had a release, as far as its status tells. */
export function hasRevisions({ ledger }: ReleaseState): boolean {
  return Boolean(ledger.renders?.length || ledger.found?.length);
}
