/** All that notifications know of HelmReleaseSets. */
import type { EventType } from '../api/notifier.js';
import { findCondition } from '../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../api/set.js';
import type { SetStatus } from '../api/set-status.js';
import type { Condition } from '../api/status.js';
import { printable } from '../api/text.js';
import { commandIn, noticeOf, withProblems } from './notices.js';
import type { Fleet, Notice, Subject } from './subject.js';

/** More than two for each stage that a set can have. */
const STEPS_PER_REVISION = 100;

const isComplete = ({ revision, lastCompleteRevision }: SetStatus): boolean =>
  revision !== undefined && revision === lastCompleteRevision;

/** A listing that fails is `TargetsUnavailable` too, and names no target. */
function blamesTargets(status: SetStatus): boolean {
  const { reason } = findCondition(status, 'Ready') ?? {};
  const areUnavailable = reason === 'TargetsUnavailable' && status.problems !== undefined;
  return status.phase === 'FAILED' && (reason === 'Halted' || reason === 'RolledBack' || areUnavailable);
}

function revisionIn({ revision, chart, version }: SetStatus): string {
  return printable(`Revision ${revision} (${chart} ${version})`);
}

function changeIn(status: SetStatus): string | undefined {
  const { revision, lastCompleteRevision, phase, ledger } = status;
  if (revision === undefined) return undefined;
  if (!lastCompleteRevision) return `${revisionIn(status)} is the first install`;
  if (isComplete(status) && phase !== 'DEPLOYED') return `${revisionIn(status)} has been through every stage`;
  const state = isComplete(status)
    ? 'is deployed'
    : `${phase === 'FAILED' ? 'was' : 'is'} to replace revision ${lastCompleteRevision}`;
  const causes = ledger?.revisions?.at(-1)?.causes ?? [];
  return `${revisionIn(status)} ${state}${causes.length > 0 ? `. Cause: ${causes.join(', ')}` : ''}`;
}

/** In each stage, a trouble of the targets comes after one of the set's inputs, which would have kept it from them. */
function progressIn(status: SetStatus): number {
  const { revision = 0, stages = [] } = status;
  const open = stages.findIndex(({ state }) => state !== 'Complete' && state !== 'Empty');
  return revision * STEPS_PER_REVISION + 2 * (open < 0 ? stages.length : open) + Number(blamesTargets(status));
}

function troubleTypesIn(status: SetStatus): EventType[] {
  if (status.phase !== 'FAILED') return [];
  if (findCondition(status, 'Stalled')?.status === 'True') return ['Stalled', 'Failed'];
  // A running fleet fails whenever a pod is not ready, and `Unhealthy` is told only if that lasts.
  return blamesTargets(status) && isComplete(status) ? ['Unhealthy', 'Failed'] : ['Failed'];
}

/** Set while the newest revision is deployed. A removal that waits for its approval takes nothing from that. */
function deploymentIn(status: SetStatus, ready: Condition): Condition | undefined {
  const { phase, approval, stages = [] } = status;
  if (phase === 'DEPLOYED') return ready;
  const awaitsRemoval = approval?.destructive && ready.reason === 'AwaitingApproval';
  return awaitsRemoval && isComplete(status) && stages.every((stage) => stage.ready === stage.total)
    ? { ...ready, reason: 'Deployed', message: `${revisionIn(status)} is deployed` }
    : undefined;
}

function fleetOf({ metadata, spec, status = {} }: HelmReleaseSet): Fleet | undefined {
  const { phase, approval, problems = [], moreProblems, ledger } = status;
  if (!ledger?.lineage || spec.suspend || metadata.deletionTimestamp) return undefined;
  const isFollowing = phase === 'DEPLOYED' || phase === 'DEPLOYING' || approval !== undefined;
  return {
    lineage: ledger.lineage,
    revisionOnTrial: isComplete(status) ? undefined : status.revision,
    blamesTargets: blamesTargets(status),
    isProgressing: findCondition(status, 'Ready')?.reason === 'Progressing',
    lagsBehind: (name) => isFollowing && !moreProblems && !problems.some((problem) => problem.name === name),
  };
}

export function subjectOfSet(set: HelmReleaseSet): Subject {
  const { metadata, status = {} } = set;
  const { name, namespace, uid = '', labels } = metadata;
  const { revision, chart, version, approval, lastCompleteRevision, problems, moreProblems } = status;
  const command = (verb: string, ...words: string[]): string => commandIn(namespace, verb, `set/${name}`, ...words);
  const ready = findCondition(status, 'Ready');
  const deployed = ready && deploymentIn(status, ready);
  const trouble = (type: EventType, condition: Condition): Notice => {
    const blamed = blamesTargets(status) ? (problems ?? []) : [];
    const ofTarget = blamed.slice(0, 1).map((problem) => commandIn(namespace, 'status', problem.name));
    const message = withProblems(condition.message, blamed, blamed.length > 0 ? moreProblems : 0);
    return noticeOf(type, condition, [command('status'), ...ofTarget], message);
  };
  return {
    about: { kind: HELM_RELEASE_SETS.kind, namespace, name, uid, revision, chart, version, change: changeIn(status) },
    labels,
    generation: Math.max(status.observedGeneration ?? 0, 0),
    fleet: fleetOf(set),
    progress: progressIn(status),
    troubles: ready ? troubleTypesIn(status).map((type) => trouble(type, ready)) : [],
    recovery: deployed && noticeOf('Recovered', deployed, []),
    healthyAgain: undefined,
    // An approval leaves the status while a read fails, and comes back the same.
    approval:
      approval && ready
        ? {
            mark: approval.id,
            notice: noticeOf(
              'AwaitingApproval',
              { ...ready, reason: 'AwaitingApproval' },
              [command('status'), command('approve', approval.id)],
              `Approval ${approval.id} is needed: ${approval.summary}`,
            ),
          }
        : deployed && null,
    drift: null,
    deployed: lastCompleteRevision
      ? { mark: String(lastCompleteRevision), notice: deployed && noticeOf('Deployed', deployed, []) }
      : undefined,
  };
}
