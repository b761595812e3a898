import { digestOf } from '../../api/json.js';
import type { HelmRelease, Requests } from '../../api/release.js';
import type { Status, TrustedRender } from '../../api/status.js';
import { oneLine, shortened } from '../../api/text.js';
import type { History } from '../../helm/records/history.js';
import { idOf, type ObjectRef } from '../../kube/objects.js';
import type { ReleaseState } from '../decide/snapshot.js';

const MAX_OUTSIDE = 500;
const MAX_REMARKS = 3;
const MAX_REMARK_LENGTH = 400;

export function stateFrom(status: Status | undefined): ReleaseState {
  return {
    ledger: structuredClone(status?.ledger ?? {}),
    failures: status?.ledger?.failure ? (status.failures ?? 0) : 0,
    nextRetryAt: status?.ledger?.failure && status.nextRetryAt ? Date.parse(status.nextRetryAt) : undefined,
    problems: status?.ledger?.failure ? (status.problems ?? []) : [],
    lastHandled: { ...status?.lastHandled },
    plan: status?.plan,
  };
}

export function clearFailure(state: ReleaseState): void {
  Object.assign(state, { failures: 0, nextRetryAt: undefined, problems: [] });
  state.ledger.failure = undefined;
}

export function trustedRender({ ledger }: Readonly<ReleaseState>, revision: number): TrustedRender | undefined {
  return ledger.renders?.find((render) => render.revision === revision);
}

/** Lists renders that may be applied from now on, and drops those whose records are gone. */
export function trust(state: ReleaseState, history: History, renders: TrustedRender[]): void {
  const stays = ({ revision }: TrustedRender): boolean =>
    history.some((record) => record.revision === revision) && !renders.some((render) => render.revision === revision);
  state.ledger.renders = [...(state.ledger.renders ?? []).filter(stays), ...renders];
}

/** Keeps a remark with the newest revision, and lets go of the older revisions'. */
export function noteRemark(state: ReleaseState, history: History, message: string): void {
  const newest = history.at(-1)?.revision;
  for (const render of state.ledger.renders ?? []) {
    const remarks = new Set([...(render.remarks ?? []), shortened(oneLine(message), MAX_REMARK_LENGTH)]);
    render.remarks = render.revision === newest ? [...remarks].slice(0, MAX_REMARKS) : undefined;
  }
}

/** A new `rollback-to` starts a hold, which ends when the spec changes or the annotation goes. */
export function noteRollbackRequest(
  state: ReleaseState,
  { spec }: HelmRelease,
  { rollbackTo }: Requests,
  history: History,
): void {
  if (rollbackTo === undefined && state.lastHandled.rollbackTo === undefined) return;
  const current = digestOf({ ...spec, suspend: undefined });
  if (rollbackTo !== state.lastHandled.rollbackTo) {
    // With status lost, as in a restore from backup, only the records can tell that the request is an old one.
    const done = state.ledger.renders
      ? undefined
      : history.findLast(({ marks }) => marks.restores === rollbackTo && !marks.undoes);
    const newest = history.at(-1);
    const holds = rollbackTo !== undefined && (!done || done === newest);
    state.ledger.hold = holds ? { spec: current, after: (newest?.revision ?? 0) - (done ? 1 : 0) } : undefined;
    state.lastHandled.rollbackTo = rollbackTo;
  } else if (state.ledger.hold?.spec !== current) {
    state.ledger.hold = undefined;
  }
}

/** Lists the objects that would outlive the records if the target namespace were deleted. */
export function rememberOutside(state: ReleaseState, namespace: string, refs: readonly ObjectRef[]): void {
  const outside = new Map(refs.filter((ref) => ref.namespace !== namespace).map((ref) => [idOf(ref), ref]));
  const sorted = [...outside].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, ref]) => ref);
  state.ledger.outside = sorted.length > 0 ? sorted.slice(0, MAX_OUTSIDE) : undefined;
}
