import type { FailureInfo, FailureReason } from '../../api/failure.js';
import type { Drift } from '../../health/drift/drift.js';
import type { RecordInfo } from '../../helm/records/history.js';
import type { Inputs, Offer } from './snapshot.js';

/** Only a change outside helps, or the time `until`. */
interface Blocked {
  kind: 'blocked';
  failure: FailureInfo;
  until?: number | undefined;
  /** The reason usually needs a person, but this time it is about to pass. */
  isPassing?: boolean;
  /** It is usually over within moments, so status tells of it only if it lasts. */
  isBrief?: boolean;
  /** The UID of the resource to which the release is offered. */
  successor?: string | undefined;
}

/** Nothing to do but to say why. */
export type Wait =
  | { kind: 'settled' }
  /** `asDeployed`: the spec asks for nothing but what is deployed. */
  | { kind: 'suspended'; asDeployed: boolean }
  | { kind: 'fetching' }
  /** More of one change may be on its way. */
  | { kind: 'quietPeriod'; until: number }
  | Blocked
  /** For an approval or a window. `updateOnly`: the spec is as deployed, and only its source has moved on. */
  | { kind: 'planWaits'; failure: FailureInfo; updateOnly: boolean; until?: number | undefined }
  | { kind: 'backOff'; until: number };

/** A few writes, after which the next pass decides again. */
export type QuickAction =
  /** Let the deleted resource go, and leave its release in place. */
  | { kind: 'leave' }
  | { kind: 'trust' }
  | { kind: 'updateNamespace' }
  | { kind: 'takeOver'; offer: Offer }
  | { kind: 'moveRecords'; from: string }
  | { kind: 'close'; record: RecordInfo; why: string }
  | { kind: 'relabel'; record: RecordInfo; spec: string }
  | { kind: 'correctDrift'; record: RecordInfo; drifts: Drift[] };

/** Work that may wait and may fail. Failures are counted for its `subject`, which is usually the digest of the inputs. */
export type Task = { subject: string } & (
  | { kind: 'uninstall' }
  | { kind: 'adopt'; inputs: Inputs }
  | { kind: 'rollOut'; inputs: Inputs }
  /** Run a stored revision again: one that was interrupted, or one that failed. */
  | { kind: 'rerun'; record: RecordInfo; whyNewerInputsWait?: string | undefined }
  /** Make the objects that a revision from a backup lacks. */
  | { kind: 'complete'; record: RecordInfo; missing: Drift[] }
  /** Put a stored render into a new revision. */
  | { kind: 'restore'; record: RecordInfo; cause: 'requested' | 'failure' | 'retry' }
);

export type Decision = Wait | QuickAction | Task;

/** Whether status may not tell of this wait yet. */
export function isBrief(wait: Wait): boolean {
  return wait.kind === 'quietPeriod' || (wait.kind === 'blocked' && Boolean(wait.isBrief));
}

export function isTask(decision: Decision): decision is Task {
  return 'subject' in decision;
}

export function isQuickAction(decision: Decision): decision is QuickAction {
  return ['leave', 'trust', 'updateNamespace', 'takeOver', 'moveRecords', 'close', 'relabel', 'correctDrift'].includes(
    decision.kind,
  );
}

/** Whether the task is an automatic rollback, which belongs to the failure that it undoes. */
export function isUndo(task: Task): boolean {
  return task.kind === 'restore'
    ? task.cause === 'failure'
    : task.kind === 'rerun' && task.record.marks.undoes !== undefined;
}

export function blocked(reason: FailureReason, message: string, more?: Omit<Blocked, 'kind' | 'failure'>): Blocked {
  return { kind: 'blocked', failure: { reason, message }, ...more };
}
