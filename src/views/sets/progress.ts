import type { HelmReleaseSet } from '../../api/set.js';
import type { StageStatus } from '../../api/set-status.js';
import { stateOf } from '../state.js';

/** Undefined where status only has what was counted before the last edit. */
export function currentStages(set: HelmReleaseSet): StageStatus[] | undefined {
  return stateOf(set).current ? set.status?.stages : undefined;
}
