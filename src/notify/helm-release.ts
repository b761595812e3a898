/** All that notifications know of HelmReleases. */
import type { EventType } from '../api/notifier.js';
import { findCondition, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { setMarksOf } from '../api/set-marks.js';
import type { Condition, Status } from '../api/status.js';
import { printable, shortened } from '../api/text.js';
import { commandIn, noticeOf, withProblems } from './notices.js';
import type { Membership, Notice, Subject } from './subject.js';

const MAX_CHANGE_LENGTH = 400;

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

function membershipOf(resource: HelmRelease): Membership | undefined {
  const marks = setMarksOf(resource);
  return (
    marks && {
      lineage: marks.lineage,
      revision: marks.revision,
      isStale: resource.status?.observedGeneration !== resource.metadata.generation,
      isRollingBack: marks.rollbackTo !== undefined,
    }
  );
}

export function subjectOfRelease(resource: HelmRelease): Subject {
  const { metadata, status = {} } = resource;
  const { name, namespace, uid = '', labels } = metadata;
  const { phase, release, plan, lastDeployedRevision } = status;
  const [ready, stalled, healthy, drifted, update] = ['Ready', 'Stalled', 'Healthy', 'Drifted', 'UpdatePending'].map(
    (type) => findCondition(status, type),
  );
  const command = (verb: string, ...words: string[]): string => commandIn(namespace, verb, name, ...words);
  const canRollBack = lastDeployedRevision !== undefined && lastDeployedRevision !== release?.revision;
  const trouble = (type: EventType, condition: Condition): Notice => {
    const commands = [command('status'), ...(canRollBack ? [command('rollback')] : [])];
    return noticeOf(type, condition, commands, withProblems(condition.message, status.problems));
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
    membership: membershipOf(resource),
    generation: Math.max(status.observedGeneration ?? 0, 0),
    troubles: [
      ...(stalled?.status === 'True' ? [trouble('Stalled', stalled)] : []),
      ...(phase === 'FAILED' && ready ? [trouble('Failed', ready)] : []),
      ...(isUnhealthy ? [trouble('Unhealthy', healthy)] : []),
    ],
    recovery: isWell
      ? noticeOf('Recovered', { ...deployed, lastTransitionTime: (healthy ?? deployed).lastTransitionTime }, [])
      : undefined,
    healthyAgain: isRunning && healthy?.status === 'True' ? noticeOf('Recovered', healthy, []) : undefined,
    approval: plan
      ? held && {
          mark: plan.id,
          notice: noticeOf('AwaitingApproval', held, [command('status'), command('approve', plan.id)]),
        }
      : noPlan,
    drift: hasDrift ? { mark: 'Drifted', notice: noticeOf('Drifted', drifted, [command('status')]) } : deployed && null,
    deployed: lastDeployedRevision
      ? { mark: String(lastDeployedRevision), notice: deployed && noticeOf('Deployed', deployed, []) }
      : undefined,
  };
}
