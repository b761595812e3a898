import { type Masked, secretFree } from '../api/masked.js';
import { findCondition } from '../api/release.js';
import type { Phase, Status } from '../api/status.js';
import { oneLine } from '../api/text.js';
import type { ReleaseOrSet } from './kinds.js';

/** The state of a release or a set in a few words. */
export interface State {
  /** `PENDING` until an operator has written a status. */
  phase: Phase | 'PENDING';
  reason: Masked;
  message: Masked;
  /** Whether it describes the present spec. */
  current: boolean;
}

export function stateOf({ metadata, status }: ReleaseOrSet): State {
  const ready = findCondition(status, 'Ready');
  const current = status?.observedGeneration === metadata.generation;
  const unseen = ready ? 'The operator has not seen the latest change yet' : 'No operator has seen this resource yet';
  return secretFree({
    phase: status?.phase ?? 'PENDING',
    reason: (current && ready?.reason) || '',
    message: current && ready ? oneLine(ready.message) : unseen,
    current,
  });
}

/** The conditions besides Ready, each with the status in which it is a warning. */
export const WARNS_WHEN = {
  SourceReady: 'False',
  Healthy: 'False',
  Drifted: 'True',
  Tested: 'False',
  UpdatePending: 'True',
} as const;

export interface ConditionView {
  type: keyof typeof WARNS_WHEN;
  message: string;
  isWarning: boolean;
}

export function conditionsOf(status: Pick<Status, 'conditions'> | undefined): ConditionView[] {
  return (Object.keys(WARNS_WHEN) as ConditionView['type'][]).flatMap((type) => {
    const found = findCondition(status, type);
    return found ? [{ type, message: found.message, isWarning: found.status === WARNS_WHEN[type] }] : [];
  });
}
