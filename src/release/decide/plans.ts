import type { FailureInfo } from '../../api/failure.js';
import { digestOf } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/release.js';
import type { PlanStatus } from '../../api/status.js';
import { isPending, lastDeployed } from '../../helm/records/history.js';
import type { Snapshot } from './snapshot.js';

/** A saved render stays good while this is the same. One that is made beside a running revision is made again after it. */
export function planKey({ history, settings }: Pick<Snapshot, 'history' | 'settings'>, inputs: string): string {
  const newest = history.at(-1);
  const basis = [inputs, newest?.uid, settings.recreatePods ?? false];
  return digestOf(newest && isPending(newest) ? [...basis, newest.status] : basis);
}

/** Why an upgrade may not start now. An install never waits for a window. */
export function closedWindow({ window, history }: Snapshot): FailureInfo | undefined {
  if (window.open || !lastDeployed(history)) return undefined;
  const when =
    window.opensAt === undefined
      ? 'no window will open'
      : `the next window opens at ${new Date(window.opensAt).toISOString().replace('.000', '')}`;
  return { reason: 'OutsideWindow', message: `Upgrades are held; ${when}` };
}

/** When the first of the things that hold an upgrade by the clock may end. */
export function holdEnds({ window, rules }: Pick<Snapshot, 'window' | 'rules'>): number | undefined {
  return rules.freeze ? rules.freeze.until : window.open ? undefined : window.opensAt;
}

/**
 * A first install goes on during a freeze. One that would rewrite running objects, as after their records were deleted,
 * is an upgrade in all but name.
 */
export function frozen({ rules: { freeze }, history }: Snapshot, plan?: PlanStatus): FailureInfo | undefined {
  return freeze && (lastDeployed(history) || plan?.takesOver)
    ? { reason: 'Frozen', message: freeze.message }
    : undefined;
}

/** Why a plan may not be applied now. An approval overrides the release's own windows too, and no policy's. */
export function whyPlanWaits(snapshot: Snapshot, plan: PlanStatus): FailureInfo | undefined {
  const { settings, requests, state, wanted } = snapshot;
  const freeze = frozen(snapshot, plan);
  if (freeze || requests.approve === plan.id) return freeze;
  const how = `annotate with ${ANNOTATIONS.approve}=${plan.id}`;
  const stale =
    requests.approve && requests.approve !== state.lastHandled.approve
      ? ' (the present annotation names another plan)'
      : '';
  const unchosen = wanted.inputs?.unchosen;
  if (unchosen || settings.approval === 'Always' || (settings.approval === 'Destructive' && plan.destructive)) {
    const policy =
      snapshot.rules.approval?.level === settings.approval ? ` by ReleasePolicy ${snapshot.rules.approval.policy}` : '';
    const risky = plan.changes.find((change) => change.destructive);
    const risk = risky
      ? `; it would ${risky.action} ${risky.kind} ${risky.name}${risky.loss ? `. ${risky.loss}` : ''}`
      : '';
    return {
      reason: 'AwaitingApproval',
      message: `Plan ${plan.id} (${plan.summary}) needs approval${unchosen ? `: ${unchosen}` : policy}${risk}. To apply it, ${how}${stale}`,
    };
  }
  const closed = closedWindow(snapshot);
  return (
    closed && {
      ...closed,
      message: `${closed.message}. To apply plan ${plan.id} (${plan.summary}) now, ${how}${stale}`,
    }
  );
}

/** Why the plan for the wanted inputs may not be applied now, if one has been made and still stands. */
export function waitingPlan(snapshot: Snapshot): FailureInfo | undefined {
  const { state, wanted, generation } = snapshot;
  const { heldPlan } = state.ledger;
  if (!state.plan || !heldPlan || !wanted.inputs) return undefined;
  const stands =
    heldPlan.key === planKey(snapshot, wanted.inputs.digest) &&
    heldPlan.generation === generation &&
    heldPlan.drift === driftKey(snapshot);
  return stands ? whyPlanWaits(snapshot, state.plan) : undefined;
}

/** A waiting plan is made again when this changes: approving it would also undo the drift, and a policy says what is data. */
export function driftKey({ drift, rules }: Pick<Snapshot, 'drift' | 'rules'>): string | undefined {
  const basis = [...(drift ?? []).map(({ id, what }) => [id, what]), ...rules.protect];
  return basis.length > 0 ? digestOf(basis) : undefined;
}
