import { type FailureInfo, isStalled, isWaiting, type Problem } from '../../api/failure.js';
import type { Phase } from '../../api/status.js';
import { currentLife, type History, lastDeployed } from '../../helm/records/history.js';
import { describe } from '../../kube/objects.js';
import { summarize } from '../../objects/problems.js';
import type { Progress } from '../../rollout/context.js';
import { isUndo, type Task, type Wait } from '../decide/decision.js';
import type { Snapshot } from '../decide/snapshot.js';
import { trustedRender } from '../state/state.js';

/** The moment that a status describes. */
export interface Situation {
  snapshot: Snapshot;
  decision: Wait | Task;
  /** Newer than the snapshot's while a task runs. */
  history: History;
  progress?: Progress | undefined;
  /** The error that ended the last try of the task, at no cost of an attempt. */
  interruption?: FailureInfo | undefined;
}

/** The phase, and the `Ready` condition that goes with it. */
export interface Headline {
  phase: Phase;
  reason: string;
  message: string;
  problems?: Problem[] | undefined;
}

export function headlineOfFailure({ reason, message }: FailureInfo): Headline {
  return { phase: isWaiting(reason) ? 'WAITING' : 'FAILED', reason, message };
}

/** Where the cluster differs from the chart all the same, the message says so. */
function deployed({ history, snapshot: { state } }: Situation): Headline {
  const revision = lastDeployed(history)?.revision ?? 0;
  const going = (state.ledger.going ?? []).map(
    (ref) => `${describe(ref)} is still being deleted${ref.finalizers ? `, and waits for ${ref.finalizers}` : ''}`,
  );
  const sentences = [`Revision ${revision} is deployed`, ...going, ...(trustedRender(state, revision)?.remarks ?? [])];
  return { phase: 'DEPLOYED', reason: 'Deployed', message: sentences.join('. ') };
}

function doing(task: Task, history: History): string {
  if (task.kind === 'uninstall') return 'Uninstalling';
  if (task.kind === 'adopt') return 'Adopting the release';
  if (task.kind === 'restore' && task.cause !== 'retry') return `Rolling back to revision ${task.record.revision}`;
  if (task.kind === 'rerun' && task.record.marks.restores)
    return `Rolling back to revision ${task.record.marks.restores}`;
  return lastDeployed(history) ? 'Upgrading' : 'Installing';
}

function failed({ snapshot: { state, health }, history }: Situation): Headline {
  const { reason = 'Rejected', message = '' } = state.ledger.failure ?? {};
  const newest = currentLife(history).at(-1);
  if (newest?.marks.undoes && newest.status === 'deployed') {
    return {
      phase: 'FAILED',
      reason: 'RolledBack',
      message: `Rolled back to revision ${newest.marks.restores}. ${message}`,
      problems: state.problems,
    };
  }
  // What is not ready is still followed, so it can be named as it is now.
  if (reason === 'NotReady' && newest?.status === 'failed' && health?.length) {
    return { phase: 'FAILED', reason, message: `Not ready: ${summarize(health)}`, problems: health };
  }
  return { phase: 'FAILED', reason, message, problems: state.problems };
}

function working(situation: Situation, task: Task): Headline {
  const { snapshot, history, progress } = situation;
  const activity = progress?.message ?? doing(task, history);
  if (task.kind === 'rerun' && task.whyNewerInputsWait !== undefined) {
    const meanwhile = `Revision ${task.record.revision} goes on meanwhile`;
    if (snapshot.state.ledger.failure && snapshot.state.ledger.failure.inputs !== task.subject)
      return { ...failed(situation), message: `${task.whyNewerInputsWait}. ${meanwhile}` };
    const message = `${activity}. Newer inputs wait: ${task.whyNewerInputsWait}`;
    return { phase: 'DEPLOYING', reason: 'Progressing', message, problems: progress?.problems };
  }
  if (snapshot.state.ledger.failure?.inputs !== task.subject) {
    return { phase: 'DEPLOYING', reason: 'Progressing', message: activity, problems: progress?.problems };
  }
  const last = failed({ ...situation, snapshot: { ...snapshot, health: undefined } });
  if (isUndo(task)) return { ...last, message: `${doing(task, history)}. ${snapshot.state.ledger.failure.message}` };
  return progress && last.reason === 'NotReady'
    ? { ...last, message: `Retrying. ${activity}`, problems: progress.problems }
    : last;
}

function suspended(situation: Situation, asDeployed: boolean): Headline {
  if (asDeployed) return { ...deployed(situation), message: `Suspended. ${deployed(situation).message}` };
  return {
    phase: 'WAITING',
    reason: 'Suspended',
    message: 'Suspended, so the spec is not applied; set spec.suspend to false to go on',
  };
}

export function headlineOf(situation: Situation): Headline {
  const { decision, snapshot } = situation;
  switch (decision.kind) {
    case 'settled':
      return deployed(situation);
    case 'suspended':
      return suspended(situation, decision.asDeployed);
    case 'fetching':
      return { phase: 'DEPLOYING', reason: 'Progressing', message: 'Fetching the chart' };
    case 'quietPeriod':
      return { phase: 'DEPLOYING', reason: 'Progressing', message: 'Waiting for the inputs to stop changing' };
    case 'planWaits':
      return decision.updateOnly ? deployed(situation) : headlineOfFailure(decision.failure);
    case 'blocked':
      return {
        ...headlineOfFailure(decision.failure),
        ...(decision.isPassing && { phase: 'WAITING' }),
        problems: decision.failure.reason === 'RetryLimitReached' ? snapshot.state.problems : undefined,
      };
    case 'backOff':
      return failed(situation);
    default:
      return situation.interruption ? headlineOfFailure(situation.interruption) : working(situation, decision);
  }
}

/** Whether only a person can help. */
export function needsPerson({ phase, reason }: Headline): boolean {
  return phase === 'FAILED' && isStalled(reason);
}
