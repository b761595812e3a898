import type { Notice } from './cluster.js';
import type { ContainerRun } from './container.js';
import type { Obstacles, PodRun } from './pod.js';

const REFUSED = 'dial tcp :8080: connect: connection refused';

function ofContainer(list: string, { status, behaviour, restartAt }: ContainerRun): Notice[] {
  const { name, state, started } = status;
  const notice = (type: Notice['type'], reason: string, message: string): Notice[] => [
    { type, reason, message, fieldPath: `spec.${list}{${name}}` },
  ];
  if (state.running && behaviour?.kind === 'bad-probe')
    return notice('Warning', 'Unhealthy', `${started ? 'Readiness' : 'Startup'} probe failed: ${REFUSED}`);
  if (restartAt === undefined) return [];
  return [
    ...(behaviour?.kind === 'hung'
      ? notice('Normal', 'Killing', `Container ${name} failed liveness probe, will be restarted`)
      : []),
    ...(behaviour?.kind === 'bad-hook' ? notice('Normal', 'Killing', 'FailedPostStartHook') : []),
    ...(state.waiting?.reason === 'CrashLoopBackOff'
      ? notice('Warning', 'BackOff', `Back-off restarting failed container ${name}`)
      : []),
  ];
}

/** What a kubelet tells of a pod in Events. */
export function noticesOf(run: PodRun, { mountError, missingPullSecrets }: Obstacles): Notice[] {
  if (mountError) return [{ type: 'Warning', reason: 'FailedMount', message: mountError }];
  const notices = [
    ...run.initContainers.flatMap((container) => ofContainer('initContainers', container)),
    ...run.containers.flatMap((container) => ofContainer('containers', container)),
  ];
  if (!missingPullSecrets) return notices;
  // A kubelet repeats this at each look at the pod, so it is mostly the newest.
  const message = `Unable to retrieve some image pull secrets (${missingPullSecrets.join(', ')}); attempting to pull the image may not succeed.`;
  return [...notices, { type: 'Warning', reason: 'FailedToRetrieveImagePullSecret', message }];
}
