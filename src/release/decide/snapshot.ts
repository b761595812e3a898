import type { FailureInfo, Problem } from '../../api/failure.js';
import type { JsonObject } from '../../api/json.js';
import {
  asksToReconcile,
  type HelmRelease,
  isSyncedByGitOps,
  type Requests,
  requestsOf,
  type Settings,
  settingsOf,
} from '../../api/release.js';
import type { FoundRender, Ledger } from '../../api/status.js';
import type { WindowState } from '../../api/windows.js';
import type { Drift } from '../../health/drift/drift.js';
import type { FluxOrigin } from '../../helm/ownership.js';
import type { History } from '../../helm/records/history.js';
import type { Priority } from '../../operator/queue.js';
import type { Chart, ChartRequest } from '../../source/types.js';
import type { SourceState } from '../inputs/chart-follower.js';
import { NO_RULES, type Rules } from '../policy/rules.js';
import { askedBy, type ReleaseState } from '../state/state.js';
import type { Move } from './moves.js';
import type { Running } from './versions.js';

/** What a deleted resource hands to its successor along with the release. */
export interface Offer {
  ledger: Ledger;
  /** The revision at which the release is held, if the successor's spec does not end that hold. */
  heldAt: string | undefined;
}

export type Ownership =
  /** There is no release, and no other resource claims the name. */
  | { kind: 'free' }
  | { kind: 'ours' }
  /** A release exists, and no existing resource owns it. */
  | { kind: 'unowned' }
  | {
      kind: 'taken';
      by: string;
      isDeleted?: boolean;
      /** The owner has `deletionPolicy: Orphan`. */
      orphans?: boolean;
      /** The owner's name, if it is in this namespace and so can hand the release over. */
      predecessor?: string | undefined;
      offer?: Offer | undefined;
    };

/** The Flux HelmRelease that made a release, and still names it. */
export interface FluxRelease {
  origin: FluxOrigin;
  state: 'active' | 'suspended' | 'unreadable';
  isDeleted?: boolean;
  /** It is in the cluster that `kubeConfig` names. */
  isRemote: boolean;
}

/** Merged values, and the digest of the inputs that have them. */
export interface Digested {
  values: JsonObject;
  digest: string;
}

/** A chart, and the request by which it can be opened. */
export interface ChartCopy {
  chart: Chart;
  request: ChartRequest;
}

/** Inputs that are fully known, and so can be rendered. */
export interface Inputs extends Digested, ChartCopy {
  /** What is rendered in place of the chart, while its source is down or offers another. */
  copy?: ChartCopy | undefined;
  /** Why the chart's version needs an approval. */
  unchosen?: string | undefined;
  redeploy: string | undefined;
  /** Some of the values come only from an earlier revision. */
  hasReused?: boolean;
  /** The digest if small integers were doubles. Undefined where `digest` is that one, to match an old record. */
  looseDigest?: string | undefined;
  /** Where that differs: the same with every number a double, and without the nulls that a client dropped. */
  untyped?: Digested | undefined;
}

/** What the spec asks for, as far as that can be told now. */
export interface Wanted {
  /** A dependency that is not ready. */
  blockedBy?: string | undefined;
  /** A dependency that is being reconciled. That puts off a start, and changes no other wait. */
  delayedBy?: string | undefined;
  /** A reference that is missing, or values that are invalid. */
  failure?: FailureInfo | undefined;
  spec?: string | undefined;
  source?: SourceState | undefined;
  inputs?: Inputs | undefined;
  /** Changes with the spec and with what its references give. Undefined where it has none, or they have a failure. */
  fingerprint?: string | undefined;
  /** The inputs have just changed, and more of the same change may come until then. */
  changingUntil?: number | undefined;
}

export interface Deletion {
  /** The HelmRelease CRD itself is being deleted, which deletes every resource. */
  crdIsGoing: boolean;
  /** It is a set's, its release is elsewhere, and it goes only because the set's namespace does. */
  outlivesSet?: boolean;
  /** The resource's own namespace is being deleted, with the accounts and Secrets in it. */
  namespaceIsGoing: boolean;
  targetNamespaceIsGoing: boolean;
  dependents: string[];
  /** Another resource in the same namespace that names the same release. */
  successor?: { name: string; uid?: string } | undefined;
}

/** All that one decision is made from. */
export interface Snapshot {
  now: number;
  generation: number;
  settings: Settings;
  requests: Requests;
  /** See `askedBy`. */
  asked: string;
  /** Set if Argo CD or Flux syncs the resource. */
  gitOps?: { createdAt: number } | undefined;
  state: ReleaseState;
  deletion?: Deletion | undefined;
  /** Why the release cannot even be looked at. The history is then empty and means nothing. */
  inaccessible?: FailureInfo | undefined;
  /** Set, with `inaccessible`, while wider rights or another cluster wait for approval. */
  move?: Move | undefined;
  invalid?: FailureInfo | undefined;
  history: History;
  running?: Running | undefined;
  /** The revisions that count as the resource's own, among those that a decision may use. See `mayApply`. */
  trusted: ReadonlySet<number>;
  /** Those that were there before the resource, and are not applied. A `plausible` one is trusted while it is deployed. */
  unproven: ReadonlyMap<number, NonNullable<FoundRender['check']> | 'unchecked'>;
  ownership: Ownership;
  /** Records in the namespace that `adopt-from` names. */
  elsewhere: History;
  /** Looked for only if the release is the resource's own, or is to be adopted. */
  flux?: FluxRelease | undefined;
  wanted: Wanted;
  window: WindowState;
  /** Of the ReleasePolicies that select it. `settings` is already under them. */
  rules: Rules;
  /** Of the newest revision's objects. Undefined where they are not followed or could not be read. */
  health?: Problem[] | undefined;
  /** Set while `health` shows only pods that are starting. From then on, that counts as a fault. */
  startingUntil?: number | undefined;
  drift?: Drift[] | undefined;
  /** Those of them that do not exist, in any drift mode. It is looked for only while `ledger.restored` is set. */
  missing?: Drift[] | undefined;
  /** The newest revision has not been compared with a render yet, and an object that it names is not there. */
  lacksObjects?: boolean;
  /** Whether it rests on something that no watch reports. */
  isUnwatched?: boolean;
}

/** The snapshot of a resource whose release and inputs have not been looked at yet. */
export function emptySnapshot(resource: HelmRelease, state: ReleaseState, now: number): Snapshot {
  const { generation = 0, creationTimestamp = '' } = resource.metadata;
  return {
    now,
    generation,
    settings: settingsOf(resource),
    requests: requestsOf(resource),
    asked: askedBy(resource),
    gitOps: isSyncedByGitOps(resource) ? { createdAt: Date.parse(creationTimestamp) } : undefined,
    state,
    history: [],
    trusted: new Set(),
    unproven: new Map(),
    ownership: { kind: 'free' },
    elsewhere: [],
    wanted: {},
    window: { open: true },
    rules: NO_RULES,
  };
}

/** A user waits for an edit or a `reconcile`. Nobody waits for a retry, or for a chart that a periodic check found. */
export function priorityOf(
  { status }: HelmRelease,
  { generation, requests, history, wanted, state }: Snapshot,
): Priority {
  const unanswered = status?.observedGeneration !== generation || asksToReconcile(requests, status?.lastHandled);
  const specIsNew = history.at(-1)?.marks.spec !== wanted.spec && state.failures === 0;
  return unanswered || specIsNew ? 'urgent' : 'background';
}
