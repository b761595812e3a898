import { sameJson } from '../../api/json.js';
import type { Masked } from '../../api/masked.js';
import type { EventType } from '../../operator/events.js';
import { conditionIn, type MaskedStatus } from './masking.js';

export interface StateChange {
  type: EventType;
  reason: string;
  message: Masked;
  /** It is a change of `Ready`. */
  isHeadline?: boolean;
}

/** Conditions besides `Ready` that are worth an Event: their usual status, and the Event when they leave it. */
const WATCHED = [
  { condition: 'SourceReady', usual: 'True', type: 'Warning', reason: undefined },
  { condition: 'Healthy', usual: 'True', type: 'Warning', reason: 'Unhealthy' },
  { condition: 'Drifted', usual: 'False', type: 'Warning', reason: 'Drifted' },
  { condition: 'UpdatePending', usual: 'False', type: 'Normal', reason: 'UpdatePending' },
] as const;

function stateOf(status: MaskedStatus | undefined): unknown {
  const reason = conditionIn(status, 'Ready')?.reason;
  return [
    status?.phase,
    reason,
    reason === 'Deployed' && status?.lastDeployedRevision,
    reason === 'AwaitingApproval' && status?.plan?.id,
  ];
}

/** One entry for each change of state between two statuses. A new message or another failed attempt is none. */
export function changesOfState(previous: MaskedStatus | undefined, status: MaskedStatus): StateChange[] {
  const ready = conditionIn(status, 'Ready');
  const failed = status.phase === 'FAILED';
  const headline: StateChange[] =
    ready && !sameJson(stateOf(previous), stateOf(status))
      ? [{ type: failed ? 'Warning' : 'Normal', reason: ready.reason, message: ready.message, isHeadline: true }]
      : [];
  // While the release is failed, `Ready` has told of the cause.
  const others = (failed ? [] : WATCHED).flatMap(({ condition, usual, type, reason }): StateChange[] => {
    const now = conditionIn(status, condition);
    // Pods that are only starting are no news.
    const isUsual = (each: typeof now): boolean => !each || each.status === usual || each.reason === 'Progressing';
    if (!now || isUsual(now) === isUsual(conditionIn(previous, condition))) return [];
    return [
      isUsual(now)
        ? { type: 'Normal', reason: now.reason, message: now.message }
        : { type, reason: reason ?? now.reason, message: now.message },
    ];
  });
  return [...headline, ...others];
}
