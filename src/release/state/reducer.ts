import { asksToReconcile, type HelmRelease, requestsOf } from '../../api/release.js';
import type { Accounts, ClusterMarks, FoundRender, Ledger, PlanStatus, TrustedRender } from '../../api/status.js';
import { oneLine, shortened } from '../../api/text.js';
import type { History } from '../../helm/records/history.js';
import { idOf, type ObjectRef } from '../../kube/objects.js';
import type { Chart } from '../../source/types.js';
import { type Decision, isTask } from '../decide/decision.js';
import type { Offer, Ownership, Snapshot } from '../decide/snapshot.js';
import { placeDigest, subchartsOf } from '../decide/versions.js';
import { withFollowers } from './followers.js';
import { holdFor } from './hold.js';
import { accountsSeen, clusterSeen, withMove } from './moves.js';
import { withRestoration } from './restored.js';
import { type Attempt, attemptEnded, attemptStarted, withoutFailure } from './retries.js';
import { askedBy, type ReleaseState, stateFrom, trustedRender } from './state.js';

const MAX_OUTSIDE = 500;
const MAX_REMARKS = 3;
const MAX_REMARK_LENGTH = 400;

/** All that can change a release's state. */
export type StateEvent =
  | { kind: 'resourceSeen'; resource: HelmRelease; now: number }
  /** `approved` is the id of the move that it took. */
  | { kind: 'accountsSeen'; accounts: Accounts; approved: string | undefined }
  | { kind: 'clusterSeen'; cluster: ClusterMarks; approved: string | undefined }
  | { kind: 'recordsSeen'; resource: HelmRelease; history: History; ownership: Ownership }
  | { kind: 'recordWritten'; history: History }
  /** The source has been checked since the last `reconcile` token. */
  | { kind: 'sourceChecked' }
  | { kind: 'decided'; decision: Decision; snapshot: Snapshot }
  | ({ kind: 'attemptEnded' } & Attempt)
  /** These renders were there before the resource. */
  | { kind: 'found'; renders: FoundRender[] }
  /** A render of the spec did not prove one of those. */
  | { kind: 'checked'; revision: number; check: FoundRender['check'] }
  /** `adopt` is set, which makes those trusted. */
  | { kind: 'consented' }
  /** These renders may be applied from now on. */
  | { kind: 'trusted'; renders: TrustedRender[]; history: History }
  /** The release is being taken over from a predecessor. */
  | { kind: 'inherited'; offer: Offer }
  | { kind: 'planSaved'; plan: PlanStatus; heldPlan: Ledger['heldPlan'] }
  | { kind: 'planApproved'; id: string }
  | { kind: 'planDropped' }
  /** The newest revision's objects differ from its chart in a way that lasts. */
  | { kind: 'remarked'; message: string; history: History }
  /** The release in `namespace` has these objects. */
  | { kind: 'objectsListed'; refs: readonly ObjectRef[]; namespace: string }
  | {
      kind: 'remembered';
      change: Pick<
        Ledger,
        | 'chart'
        | 'hookEdits'
        | 'made'
        | 'going'
        | 'remaking'
        | 'appliedFields'
        | 'ignoresPolicies'
        | 'namespaceMetadata'
      >;
    }
  /** The server will not store this state, so the one that it has stands. */
  | { kind: 'statusRefused'; resource: HelmRelease };

function withLedger(state: ReleaseState, change: Ledger): ReleaseState {
  return { ...state, ledger: { ...state.ledger, ...change } };
}

function withHandled(state: ReleaseState, change: ReleaseState['lastHandled']): ReleaseState {
  return { ...state, lastHandled: { ...state.lastHandled, ...change } };
}

/** Any new request ends a back-off. A `reconcile` token also resets the count, and has a waiting plan made again. */
function resourceSeen(state: ReleaseState, resource: HelmRelease, now: number): ReleaseState {
  const { reconcile: own, requestedAt = state.seen.requestedAt } = requestsOf(resource);
  const reconcile = own ?? (requestedAt === state.seen.requestedAt ? state.seen.reconcile : requestedAt);
  const seen = { asked: askedBy(resource), reconcile, requestedAt };
  const deletedAt = resource.metadata.deletionTimestamp ? (state.deletedAt ?? now) : undefined;
  const afresh = { ...state, deletedAt, seen, nextRetryAt: undefined };
  if (!asksToReconcile(seen, state.seen)) return seen.asked === state.seen.asked ? { ...state, deletedAt } : afresh;
  const { heldPlan } = state.ledger;
  return withLedger({ ...afresh, failures: 0 }, { heldPlan: heldPlan && { ...heldPlan, generation: 0 } });
}

function recordsSeen(state: ReleaseState, resource: HelmRelease, history: History, ownership: Ownership): ReleaseState {
  const { kind } = ownership;
  const { renders, outside } = state.ledger;
  return withLedger(withHandled(state, { rollbackTo: requestsOf(resource).rollbackTo }), {
    hold: holdFor(state, resource, history),
    predecessor: kind === 'taken' ? ownership.predecessor : undefined,
    // Only the records of a release that is ours at first sight are listed as found. Consent does not renew when its labels go.
    renders: kind === 'ours' ? renders : (renders ?? []),
    // Objects that another resource's release has made are not this one's to clean up.
    outside: kind === 'taken' ? undefined : outside,
  });
}

/** A revision that was adopted or restored gets its subcharts from the chart that it turns out to match. */
function withSubcharts(state: ReleaseState, history: History, chart: Chart): ReleaseState {
  if (!chart.subcharts) return state;
  const renders = state.ledger.renders?.map((render) =>
    render.revision === history.at(-1)?.revision ? { ...render, subcharts: subchartsOf(chart) } : render,
  );
  return withLedger(state, { renders });
}

function decided(
  before: ReleaseState,
  decision: Decision,
  { requests, wanted, settings, move, history, flux, inaccessible }: Snapshot,
): ReleaseState {
  let state = withLedger(withMove(before, move), {
    successor: decision.kind === 'blocked' ? decision.successor : undefined,
    // The first upgrade removes the labels that name it.
    flux: inaccessible ? before.ledger.flux : flux?.origin,
  });
  if (decision.kind === 'settled' || (decision.kind === 'planWaits' && decision.updateOnly))
    state = withLedger(state, { place: placeDigest(settings.chart) });
  if (decision.kind === 'settled' || decision.kind === 'rollOut')
    state = withHandled(state, { redeploy: requests.redeploy ?? state.lastHandled.redeploy });
  if (isTask(decision)) return attemptStarted(state, decision);
  // While the chart is not known, a newer one may still be failing.
  return decision.kind === 'settled' && wanted.inputs
    ? withSubcharts(withoutFailure(state), history, wanted.inputs.chart)
    : state;
}

/** Drops the renders whose records are gone. */
function trusted(state: ReleaseState, renders: TrustedRender[], history: History): ReleaseState {
  const stays = ({ revision }: TrustedRender): boolean =>
    history.some((record) => record.revision === revision) && !renders.some((render) => render.revision === revision);
  const found = state.ledger.found?.filter(({ revision }) => history.some((record) => record.revision === revision));
  return withLedger(state, {
    renders: [...(state.ledger.renders ?? []).filter(stays), ...renders],
    found: found?.length ? found : undefined,
  });
}

/** Only records that were the resource's own at first sight come from a backup. The others are being adopted. */
function recordsFound(state: ReleaseState, renders: FoundRender[]): ReleaseState {
  if (renders.length === 0) return withLedger(state, { renders: [], found: undefined });
  return withLedger(state, { renders: [], found: renders, restored: state.ledger.renders ? undefined : 'unchecked' });
}

/** Consent covers the records as they were found, and not what has been made of them since. */
function consented(state: ReleaseState): ReleaseState {
  const { found, renders = [], hookEdits } = state.ledger;
  if (!found) return state;
  const added = found.filter(({ revision }) => !trustedRender(state, revision));
  return withLedger(state, {
    found: undefined,
    renders: [...added.map(({ revision, digest }) => ({ revision, digest })), ...renders],
    hookEdits: renders.length > 0 ? hookEdits : found.at(-1)?.hookEdits,
  });
}

function inherited(state: ReleaseState, { ledger, heldAt }: Offer): ReleaseState {
  const { failure, heldPlan, heldMove, hold, successor, ...ofTheRelease } = ledger;
  if (heldAt === undefined) return withLedger(state, ofTheRelease);
  return withLedger(withHandled(state, { rollbackTo: heldAt }), { ...ofTheRelease, hold });
}

/** Only the newest revision keeps its remarks. */
function remarked(state: ReleaseState, message: string, history: History): ReleaseState {
  const renders = state.ledger.renders?.map((render) => {
    const remarks = new Set([...(render.remarks ?? []), shortened(oneLine(message), MAX_REMARK_LENGTH)]);
    const isNewest = render.revision === history.at(-1)?.revision;
    return { ...render, remarks: isNewest ? [...remarks].slice(0, MAX_REMARKS) : undefined };
  });
  return withLedger(state, { renders });
}

/** Keeps those that would outlive the records if the target namespace were deleted. */
function objectsListed(state: ReleaseState, refs: readonly ObjectRef[], namespace: string): ReleaseState {
  const outside = new Map(refs.filter((ref) => ref.namespace !== namespace).map((ref) => [idOf(ref), ref]));
  const sorted = [...outside].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, ref]) => ref);
  return withLedger(state, { outside: sorted.length > 0 ? sorted.slice(0, MAX_OUTSIDE) : undefined });
}

/** The state after an event. Pure. */
export function reduce(state: ReleaseState, event: StateEvent): ReleaseState {
  switch (event.kind) {
    case 'resourceSeen':
      return resourceSeen(state, event.resource, event.now);
    case 'accountsSeen':
      return accountsSeen(state, event.accounts, event.approved);
    case 'clusterSeen':
      return clusterSeen(state, event.cluster, event.approved);
    case 'recordsSeen':
      return withFollowers(recordsSeen(state, event.resource, event.history, event.ownership), event.history);
    case 'recordWritten':
      return withFollowers(state, event.history);
    case 'sourceChecked':
      return withHandled(state, { reconcile: state.seen.reconcile, requestedAt: state.seen.requestedAt });
    case 'decided':
      return withRestoration(decided(state, event.decision, event.snapshot), event.decision, event.snapshot);
    case 'attemptEnded':
      return attemptEnded(state, event);
    case 'found':
      return recordsFound(state, event.renders);
    case 'checked': {
      const { revision, check } = event;
      const found = state.ledger.found?.map((each) => (each.revision === revision ? { ...each, check } : each));
      return withLedger(state, { found });
    }
    case 'consented':
      return consented(state);
    case 'trusted':
      return trusted(state, event.renders, event.history);
    case 'inherited':
      return inherited(state, event.offer);
    case 'planSaved':
      return withLedger({ ...withoutFailure(state), plan: event.plan }, { heldPlan: event.heldPlan });
    case 'planApproved':
      return withHandled(state, { approve: event.id });
    case 'planDropped':
      return withLedger({ ...state, plan: undefined }, { heldPlan: undefined });
    case 'remarked':
      return remarked(state, event.message, event.history);
    case 'objectsListed':
      return objectsListed(state, event.refs, event.namespace);
    case 'remembered':
      return withLedger(state, event.change);
    case 'statusRefused':
      return { ...state, ...stateFrom(event.resource), seen: state.seen };
  }
}

/** Holds one release's state, which changes only through the reducer. */
export class StateStore {
  #state: ReleaseState;

  constructor(resource: HelmRelease | undefined) {
    this.#state = stateFrom(resource);
  }

  get state(): ReleaseState {
    return this.#state;
  }

  dispatch(event: StateEvent): void {
    this.#state = reduce(this.#state, event);
  }
}
