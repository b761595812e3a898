/** When the stages in a set's status can be believed. */
import type { HelmReleaseSet } from '../../api/set.js';
import type { StageStatus } from '../../api/set-status.js';
import { stateOf } from '../state.js';

const ROLLOUT_REASONS = [
  'Deployed',
  'Progressing',
  'Soaking',
  'AwaitingApproval',
  'Frozen',
  'Suspended',
  'TargetsUnavailable',
  'Halted',
  'RolledBack',
];

/** Whether a fault of the set itself stops it, such as a bad spec or a missing chart. It then counts no targets. */
export function isBlocked(set: HelmReleaseSet): boolean {
  const { current, reason } = stateOf(set);
  return current && !ROLLOUT_REASONS.includes(reason);
}

/** Undefined where status only has what was counted before the last edit, or before the set was blocked. */
export function currentStages(set: HelmReleaseSet): StageStatus[] | undefined {
  return stateOf(set).current && !isBlocked(set) ? set.status?.stages : undefined;
}
