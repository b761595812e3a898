/** All that notifications know of HelmReleases. */
import type { EventType } from '../api/notifier.js';
import { findCondition, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import type { Condition, Status } from '../api/status.js';
import { printable, shortened } from '../api/text.js';
import { describe } from '../kube/objects.js';
import type { Notice, Subject } from './subject.js';

const MAX_PROBLEMS = 3;
const MAX_MESSAGE_LENGTH = 1800;
const MAX_CHANGE_LENGTH = 400;

/** The message, and the objects to blame that it does not quote. */
function withProblems(message: string, { problems = [] }: Status): string {
  const others = problems.filter((problem) => !message.includes(problem.message));
  const lines = others.slice(0, MAX_PROBLEMS).map((problem) => `${describe(problem)}: ${problem.message}`);
  const more = others.length > MAX_PROBLEMS ? [`and ${others.length - MAX_PROBLEMS} more`] : [];
  return [message, ...lines, ...more].join('\n');
}

function causesOf({ causes = [], changedValues = [], moreChangedValues, by }: NonNullable<Status['release']>): string {
  const paths = [...changedValues, ...(moreChangedValues ? [`${moreChangedValues} more`] : [])].join(', ');
  const each = causes.map((cause) => (cause === 'Values' && paths ? `Values (${paths})` : cause));
  return each.length > 0 ? `. Cause: ${each.join(', ')}${by ? `, by ${by}` : ''}` : '';
}

function changeIn({ release, lastDeployedRevision, phase }: Status): string | undefined {
  if (!release) return undefined;
  const chart = release.chart ? ` (${[release.chart, release.version].filter(Boolean).join(' ')})` : '';
  const revision = `Revision ${release.revision}${chart}`;
  if (!lastDeployedRevision) return `${revision} is the first install`;
  const isDeployed = release.revision === lastDeployedRevision;
  // The change that failed or waits has no revision, and the causes are those of an earlier one.
  if (isDeployed && phase !== 'DEPLOYED') return `${revision} stays deployed`;
  const state = isDeployed ? 'is deployed' : `was to replace revision ${lastDeployedRevision}`;
  return shortened(printable(`${revision} ${state}${causesOf(release)}`), MAX_CHANGE_LENGTH);
}

export function subjectOfRelease({ metadata, status = {} }: HelmRelease): Subject {
  const { name, namespace, uid = '', labels } = metadata;
  const { phase, release, plan, lastDeployedRevision } = status;
  const [ready, stalled, healthy, drifted, update] = ['Ready', 'Stalled', 'Healthy', 'Drifted', 'UpdatePending'].map(
    (type) => findCondition(status, type),
  );
  const command = (verb: string, ...words: string[]): string =>
    ['windvane', verb, name, ...words, '-n', namespace].join(' ');
  const notice = (type: EventType, condition: Condition, commands: string[], message = condition.message): Notice => ({
    type,
    reason: condition.reason,
    message: shortened(printable(message), MAX_MESSAGE_LENGTH),
    commands,
    since: Date.parse(condition.lastTransitionTime),
  });
  const canRollBack = lastDeployedRevision !== undefined && lastDeployedRevision !== release?.revision;
  const trouble = (type: EventType, condition: Condition): Notice => {
    const commands = [command('status'), ...(canRollBack ? [command('rollback')] : [])];
    return notice(type, condition, commands, withProblems(condition.message, status));
  };

  const deployed = phase === 'DEPLOYED' ? ready : undefined;
  // Pods that are only starting are no news.
  const isRunning = deployed ?? (phase === 'WAITING' && lastDeployedRevision);
  const isUnhealthy = isRunning && healthy?.status === 'False' && healthy.reason !== 'Progressing';
  const isWell = deployed && healthy?.status !== 'False';
  const held = [ready, update].find((condition) => condition?.reason === 'AwaitingApproval');
  // A plan may be made again, and come out the same.
  const noPlan = phase === 'DEPLOYING' ? undefined : null;
  const hasDrift = drifted?.status === 'True';
  return {
    about: {
      kind: HELM_RELEASES.kind,
      namespace,
      name,
      uid,
      revision: release?.revision,
      chart: release?.chart,
      version: release?.version,
      change: changeIn(status),
    },
    labels,
    generation: Math.max(status.observedGeneration ?? 0, 0),
    troubles: [
      ...(stalled?.status === 'True' ? [trouble('Stalled', stalled)] : []),
      ...(phase === 'FAILED' && ready ? [trouble('Failed', ready)] : []),
      ...(isUnhealthy ? [trouble('Unhealthy', healthy)] : []),
    ],
    recovery: isWell
      ? notice('Recovered', { ...deployed, lastTransitionTime: (healthy ?? deployed).lastTransitionTime }, [])
      : undefined,
    healthyAgain: isRunning && healthy?.status === 'True' ? notice('Recovered', healthy, []) : undefined,
    approval: plan
      ? held && {
          mark: plan.id,
          notice: notice('AwaitingApproval', held, [command('status'), command('approve', plan.id)]),
        }
      : noPlan,
    drift: hasDrift ? { mark: 'Drifted', notice: notice('Drifted', drifted, [command('status')]) } : deployed && null,
    deployed: lastDeployedRevision
      ? { mark: String(lastDeployedRevision), notice: deployed && notice('Deployed', deployed, []) }
      : undefined,
  };
}
