import { digestOf } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/release.js';
import type { Approval, SetLedger, StageStatus } from '../../api/set-status.js';
import type { Phase } from '../../api/status.js';
import type { Cause } from '../standing.js';
import type { RevisionRef, Snapshot } from './snapshot.js';

export type Action = { target: string } & (
  | /** Write its HelmRelease as that revision has it. */ { kind: 'give'; revision: RevisionRef }
  | /** The same, by a rollback where Helm still has that revision. */ { kind: 'return'; revision: RevisionRef }
  | /** Have it look at its cluster now. */ { kind: 'ask'; token: string }
  | { kind: 'delete' }
  | { kind: 'orphan' }
);

export interface Headline extends Cause {
  phase: Phase;
  /** It needs a person. */
  isStalled?: boolean;
}

export interface Decision {
  /** It must be stored before any action. */
  ledger: SetLedger;
  actions: Action[];
  headline: Headline;
  /** Undefined if they are not known just now. */
  stages?: StageStatus[] | undefined;
  approval?: Approval | undefined;
  /** The id of the approval that this decision has used. */
  approved?: string | undefined;
  /** Epoch ms at which the decision changes by the clock alone. */
  until?: number | undefined;
  /** Let the deleted set go. */
  isLeaving?: boolean;
}

/** An id stands for exactly these facts, so an annotation that is left behind approves nothing else. */
export function approvalOf({ lineage }: Snapshot, facts: unknown[], summary: string): Approval {
  return { id: digestOf([lineage, ...facts]).slice(0, 12), summary };
}

export function awaiting({ id, summary }: Approval): Headline {
  const message = `Waiting for approval: ${summary}. To go on, annotate with ${ANNOTATIONS.approve}=${id}`;
  return { phase: 'WAITING', reason: 'AwaitingApproval', message };
}

export function progressing(message: string): Headline {
  return { phase: 'DEPLOYING', reason: 'Progressing', message };
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

const MAX_NAMES = 5;

export function namesOf(all: readonly { name: string }[]): string {
  const names = all.slice(0, MAX_NAMES).map(({ name }) => name);
  return names.join(', ') + (all.length > MAX_NAMES ? ` and ${all.length - MAX_NAMES} more` : '');
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const time = Math.min(...times.map((each) => each ?? Infinity));
  return Number.isFinite(time) ? time : undefined;
}
