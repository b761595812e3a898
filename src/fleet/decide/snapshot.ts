import type { ReconcileTokens } from '../../api/release.js';
import type { SetSpec, StageSpec } from '../../api/set.js';
import type { SetLedger, SetRevision } from '../../api/set-status.js';
import type { Freeze } from '../../release/policy/rules.js';
import type { Cause, Verdict } from '../standing.js';

/** A revision as a HelmRelease names it. Two numbers may have one id, as after a revert. */
export type RevisionRef = Pick<SetRevision, 'number' | 'id'>;

/** One target, with its HelmRelease. */
export interface Member extends Verdict {
  name: string;
  /** The index of its stage. */
  stage: number;
  /** The revision that the set last gave it. */
  has?: RevisionRef | undefined;
  /** Why its HelmRelease is not what that revision gives: someone has edited it, or the target itself has changed. */
  differs?: 'edited' | 'outdated' | undefined;
  /** Its annotations are out of date, as after a stage is renamed. Its spec is not. */
  hasOldMarks?: boolean | undefined;
  /** The ids of earlier revisions that give nothing for it, as when an expression fails or their content is lost. */
  unfit?: readonly string[] | undefined;
  /** The set has sent it back to an earlier revision, where it has not been seen ready yet. */
  isReturning?: boolean | undefined;
  /** The `observe` token that it has been given, and the one that its status answers. */
  asked?: string | undefined;
  answered?: string | undefined;
}

/** A HelmRelease of the set whose target no longer matches. */
export interface Stray extends Pick<Verdict, 'isPaused' | 'cause'> {
  name: string;
  uid: string;
  /** The name of the stage that it was in. */
  stage: string;
  isGoing: boolean;
}

export interface Wanted extends Pick<SetRevision, 'id' | 'chart' | 'version' | 'parts'> {
  source: SetLedger['source'];
}

/** All that one decision is made from. */
export interface Snapshot extends Pick<SetSpec, 'onFailure' | 'removal' | 'deletionPolicy' | 'suspend'> {
  /** Epoch ms. */
  now: number;
  /** When this operator began. What a status said before that may be long out of date. */
  startedAt: number;
  stages: readonly StageSpec[];
  ledger: SetLedger;
  lineage: string;
  account?: string | undefined;
  /** The annotation. */
  approve?: string | undefined;
  /** A `reconcile` token that status does not have yet, unless the source is still being checked for it. */
  retry?: ReconcileTokens | undefined;
  /** Why nothing may be written: bad input, a read that failed, or inputs that are not known yet. */
  obstacle?: (Cause & { until?: number | undefined }) | undefined;
  /** Set unless there is an obstacle. */
  wanted?: Wanted | undefined;
  /** A chart that the source offers and that nobody has chosen. */
  update?: { digest: string; why: string } | undefined;
  /** By name. */
  members: readonly Member[];
  strays: readonly Stray[];
  /** An entry of `targets` that discovers has found nothing. */
  hasEmptyDiscovery?: boolean | undefined;
  freeze?: Freeze | undefined;
  /** `isForced`: its CRD or its namespace is going, and nobody has asked for an uninstall. */
  deletion?: { isForced: boolean } | undefined;
}
