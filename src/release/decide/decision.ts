import type { FailureInfo } from '../../api/failure.js';
import type { Drift } from '../../health/drift/drift.js';
import type { RecordInfo } from '../../helm/records/history.js';
import type { Inputs } from './snapshot.js';

/** Nothing to do but to say why. */
export type Wait =
  | { kind: 'settled' }
  /** `asDeployed`: the spec asks for nothing but what is deployed. */
  | { kind: 'suspended'; asDeployed: boolean }
  | { kind: 'fetching' }
  /** More of one change may be on its way. */
  | { kind: 'quietPeriod'; until: number }
  /** Only a change outside helps, or the time `until`. */
  | { kind: 'blocked'; failure: FailureInfo; until?: number | undefined }
  /** A plan waits. `updateOnly`: the spec is as deployed, and only its source has moved on. */
  | { kind: 'planWaits'; failure: FailureInfo; updateOnly: boolean; until?: number | undefined }
  | { kind: 'backOff'; until: number };

/** A few quick writes, after which the next pass decides again. */
export type QuickAction =
  | { kind: 'leave' }
  | { kind: 'trust' }
  | { kind: 'moveRecords'; from: string }
  | { kind: 'close'; record: RecordInfo; why: string }
  | { kind: 'relabel'; record: RecordInfo; spec: string }
  | { kind: 'correctDrift'; record: RecordInfo; drifts: Drift[] };

/** Work that may wait and may fail. Failures are counted for its `subject`, which is usually the digest of the inputs. */
export type Task = { subject: string } & (
  | { kind: 'uninstall' }
  | { kind: 'adopt'; inputs: Inputs }
  | { kind: 'rollOut'; inputs: Inputs }
  /** Run a stored revision again: a pending one after a restart, or a failed one. */
  | { kind: 'rerun'; record: RecordInfo }
  /** Put a stored render into a new revision. */
  | { kind: 'restore'; record: RecordInfo; cause: 'requested' | 'failure' | 'retry' }
);

export type Decision = Wait | QuickAction | Task;

export function isTask(decision: Decision): decision is Task {
  return 'subject' in decision;
}

export function isQuickAction(decision: Decision): decision is QuickAction {
  return ['leave', 'trust', 'moveRecords', 'close', 'relabel', 'correctDrift'].includes(decision.kind);
}
