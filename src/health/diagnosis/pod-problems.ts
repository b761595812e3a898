import type { Problem } from '../../api/failure.js';
import { dig, type JsonObject, numberAt, objectsAt, stringAt } from '../../api/json.js';
import { conditionOf, containersIn, type KubeObject } from '../../kube/objects.js';
import { containerStatusesOf, containersOf } from '../readiness/containers.js';
import type { Notice } from './events.js';

/** One run of a container. `isGrowing`: it has not ended. */
export type Log = { container: string; previous: boolean; isGrowing?: boolean };

export type Finding = Pick<Problem, 'reason' | 'message'> & {
  /** The log that explains it. */
  log?: Log;
};

/** The runtime has tried to start the container's process, and could not. */
export const START_ERROR = 'StartError';

const cannotPull = (image: string): string => `cannot pull the image ${image}`;
/** The kubelet alternates between a back-off and the error itself, with another message for each. */
const IMAGE_FAULTS = new Map([
  ['ErrImagePull', cannotPull],
  ['ImagePullBackOff', cannotPull],
  ['RegistryUnavailable', cannotPull],
  ['ErrImageNeverPull', (image) => `has imagePullPolicy Never, and its node does not have the image ${image}`],
  ['InvalidImageName', (image) => `has an invalid image name: ${image}`],
]);
const BEING_SET_UP = ['ContainerCreating', 'PodInitializing'];
/** What a container may wait with between two runs. The last run then tells more, and always in the same words. */
const BETWEEN_RUNS = ['CrashLoopBackOff', 'RunContainerError', 'PostStartHookError'];

/** Longer than a kubelet takes to report a run that it has ended, which it may do after starting the next. */
const RECOVERED_MS = 60_000;

function changeOf(pod: KubeObject, condition: string): number {
  return Date.parse(stringAt(conditionOf(pod, condition), 'lastTransitionTime') ?? '');
}

/** Whether the present run has been ready, so that an exit before it does not explain why it is unready now. */
function hasRecovered(pod: KubeObject, status: JsonObject): boolean {
  const startedAt = Date.parse(stringAt(status, 'state', 'running', 'startedAt') ?? '');
  return changeOf(pod, 'ContainersReady') - startedAt > RECOVERED_MS;
}

function waitingProblem(status: JsonObject, hasRun: boolean): Finding | undefined {
  const reason = stringAt(status, 'state', 'waiting', 'reason');
  if (!reason || BEING_SET_UP.includes(reason) || (hasRun && BETWEEN_RUNS.includes(reason))) return undefined;
  const imageFault = IMAGE_FAULTS.get(reason)?.(String(status.image));
  if (imageFault) return { reason: 'ImagePull', message: `container ${status.name} ${imageFault}` };
  const why = stringAt(status, 'state', 'waiting', 'message') ?? reason;
  return { reason, message: `container ${status.name} cannot start: ${why}` };
}

/** `isServer`: it is meant to keep running, so that even an exit with code 0 is a fault. */
function containerProblem(status: JsonObject, isServer: boolean): Finding | undefined {
  const container = String(status.name);
  const ended = dig(status, 'state', 'terminated');
  const exit = ended ?? (status.ready ? undefined : dig(status, 'lastState', 'terminated'));
  const code = numberAt(exit, 'exitCode');
  const waiting = waitingProblem(status, code !== undefined);
  if (waiting || code === undefined) return waiting;
  const cause = stringAt(exit, 'reason');
  // The second is the word of Docker's runtime.
  if (cause === START_ERROR || cause === 'ContainerCannotRun')
    return {
      reason: START_ERROR,
      message: `container ${container} cannot start: ${stringAt(exit, 'message') ?? cause}`,
    };
  const isBackingOff = BETWEEN_RUNS.includes(stringAt(status, 'state', 'waiting', 'reason') ?? '');
  const restarts = numberAt(status, 'restartCount') ?? 0;
  // One clean restart may have been asked for, as by a new image.
  if (code === 0 && !isBackingOff && !(isServer && (ended || restarts > 1))) return undefined;
  const looping = isBackingOff || restarts > 0;
  const outOfMemory = cause === 'OOMKilled' ? ' (out of memory)' : '';
  return {
    reason: looping ? 'CrashLoop' : 'ContainerFailed',
    message: `container ${container} ${looping ? 'keeps exiting' : 'exited'} with code ${code}${outOfMemory}`,
    log: { container, previous: !ended },
  };
}

/** Why a container went down, although it may be up again by now. */
export function restartProblem(status: JsonObject): Finding {
  const restarted = { reason: 'CrashLoop', message: `container ${status.name} restarted` };
  return containerProblem({ ...status, ready: false }, true) ?? restarted;
}

export function isCrash({ reason }: Pick<Problem, 'reason'>): boolean {
  return reason === 'CrashLoop' || reason === 'ContainerFailed';
}

/** Whether the kubelet may itself have ended the run that a finding is about. */
export function mayHaveBeenKilled(pod: KubeObject, finding: Finding): boolean {
  const spec = containersIn(pod.spec).find(({ name }) => name === finding.log?.container);
  return isCrash(finding) && Boolean(spec?.livenessProbe ?? spec?.startupProbe ?? dig(spec, 'lifecycle', 'postStart'));
}

/** Adds what only the kubelet's `Killing` Events tell. It writes few of them, so they may be about an earlier run. */
export function withKills(finding: Finding, kills: readonly Notice[]): Finding {
  for (const { container, message } of kills) {
    const check = message === 'FailedPostStartHook' ? 'postStart hook' : /failed (\w+ probe)/.exec(message)?.[1];
    if (check && container === finding.log?.container)
      return { ...finding, message: `${finding.message}, and has been restarted for failing its ${check}` };
  }
  return finding;
}

function containersProblem(pod: KubeObject): Finding | undefined {
  const hasEnded = ['Succeeded', 'Failed'].includes(stringAt(pod, 'status', 'phase') ?? '');
  const keepsRunning = !hasEnded && stringAt(pod, 'spec', 'restartPolicy') === 'Always';
  const servers = keepsRunning ? containersOf(pod).map(({ status }) => status.name) : [];
  const isSidecar = ({ name }: JsonObject): boolean =>
    objectsAt(pod, 'spec', 'initContainers').some((each) => each.name === name && each.restartPolicy === 'Always');
  // A sidecar is killed when the others have ended.
  return containerStatusesOf(pod)
    .filter((status) => !hasRecovered(pod, status))
    .sort((a, b) => Number(isSidecar(a)) - Number(isSidecar(b)))
    .map((status) => containerProblem(status, servers.includes(status.name)))
    .find(Boolean);
}

/** What a pod's own status says is wrong. It leaves out counts and times, so that one cause keeps one message. */
export function podProblem(pod: KubeObject): Finding | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False') {
    // The first sentence is the cause. The rest lists the remedies that the scheduler has tried.
    const why = String(scheduled.message ?? scheduled.reason).replace(/(nodes are available: .*?\.) .*/s, '$1');
    return { reason: 'Unschedulable', message: `it cannot be scheduled: ${why}` };
  }
  if (stringAt(pod, 'status', 'phase') !== 'Failed') return containersProblem(pod);
  // A pod has a reason if its node has ended it, as by an eviction. Its containers then only show that they were killed.
  const reason = stringAt(pod, 'status', 'reason');
  const message = stringAt(pod, 'status', 'message')?.trim() ?? 'it failed';
  const failure = { reason: reason ?? 'PodFailed', message };
  return reason ? failure : (containersProblem(pod) ?? failure);
}

/** Whether the kubelet has got as far as one of the pod's containers. */
export function isPastSetUp(pod: KubeObject): boolean {
  return containerStatusesOf(pod).some(
    (status) => !BEING_SET_UP.includes(stringAt(status, 'state', 'waiting', 'reason') ?? ''),
  );
}

/**
 * Whether an unready pod is on its way up for the first time. As for Argo CD, a wait for a node is no fault, since an
 * autoscaler may be adding one. Nor is a warning: probes fail while a container starts.
 */
export function isStarting(pod: KubeObject): boolean {
  const finding = podProblem(pod);
  if (finding) return finding.reason === 'Unschedulable';
  // A pod is unready from its first status on, so a later change means that it has been ready.
  return !(changeOf(pod, 'Ready') > changeOf(pod, 'Initialized'));
}

/** Whether a finding means that no container has run, so that ending the pod interrupts nothing. */
export function neverStarted({ kind, reason }: Pick<Problem, 'kind' | 'reason'>): boolean {
  if (kind === 'PersistentVolumeClaim') return true;
  return [
    'ImagePull',
    'Unschedulable',
    'CreateContainerConfigError',
    'FailedMount',
    'FailedCreate',
    START_ERROR,
  ].includes(reason);
}
