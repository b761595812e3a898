import type { Problem } from '../../api/failure.js';
import { dig, type JsonObject, numberAt, stringAt } from '../../api/json.js';
import { conditionOf, type KubeObject } from '../../kube/objects.js';
import { containerStatusesOf } from '../readiness/containers.js';

export type Finding = Pick<Problem, 'reason' | 'message'> & {
  /** The container whose log explains it. */
  log?: { container: string; previous: boolean };
};

const PULL_FAILURES = ['ErrImagePull', 'ImagePullBackOff', 'InvalidImageName', 'ErrImageNeverPull'];
const STARTING = ['ContainerCreating', 'PodInitializing', 'CrashLoopBackOff'];

function containerProblem(status: JsonObject): Finding | undefined {
  const container = String(status.name);
  const waitingFor = stringAt(status, 'state', 'waiting', 'reason');
  if (waitingFor && PULL_FAILURES.includes(waitingFor)) {
    // The kubelet alternates between two reasons and messages for one cause.
    return { reason: 'ImagePull', message: `container ${container} cannot pull the image ${status.image}` };
  }
  if (waitingFor && !STARTING.includes(waitingFor)) {
    const why = stringAt(status, 'state', 'waiting', 'message') ?? waitingFor;
    return { reason: waitingFor, message: `container ${container} cannot start: ${why}` };
  }
  const ended = dig(status, 'state', 'terminated');
  const exit = ended ?? (status.ready ? undefined : dig(status, 'lastState', 'terminated'));
  const code = numberAt(exit, 'exitCode');
  if (code === undefined || (code === 0 && waitingFor !== 'CrashLoopBackOff')) return undefined;
  const looping = waitingFor === 'CrashLoopBackOff' || Boolean(status.restartCount);
  const outOfMemory = stringAt(exit, 'reason') === 'OOMKilled' ? ' (out of memory)' : '';
  return {
    reason: looping ? 'CrashLoop' : 'ContainerFailed',
    message: `container ${container} ${looping ? 'keeps exiting' : 'exited'} with code ${code}${outOfMemory}`,
    log: { container, previous: !ended },
  };
}

/** Why a container went down, although it may be up again by now. */
export function restartProblem(status: JsonObject): Finding {
  const restarted = { reason: 'CrashLoop', message: `container ${status.name} restarted` };
  return containerProblem({ ...status, ready: false }) ?? restarted;
}

export function isCrash({ reason }: Pick<Problem, 'reason'>): boolean {
  return reason === 'CrashLoop' || reason === 'ContainerFailed';
}

/** What a pod's own status says is wrong. It leaves out counts and times, so that one cause keeps one message. */
export function podProblem(pod: KubeObject): Finding | undefined {
  const scheduled = conditionOf(pod, 'PodScheduled');
  if (scheduled?.status === 'False') {
    const why = String(scheduled.message ?? scheduled.reason).replace(/ preemption:.*/s, '');
    return { reason: 'Unschedulable', message: `it cannot be scheduled: ${why}` };
  }
  const found = containerStatusesOf(pod).map(containerProblem).find(Boolean);
  if (found || stringAt(pod, 'status', 'phase') !== 'Failed') return found;
  return {
    reason: stringAt(pod, 'status', 'reason') ?? 'PodFailed',
    message: stringAt(pod, 'status', 'message') ?? 'it failed',
  };
}

/**
 * Whether an unready pod is on its way up for the first time. As for Argo CD, a wait for a node is no fault, since an
 * autoscaler may be adding one. Nor is a warning: probes fail while a container starts.
 */
export function isStarting(pod: KubeObject): boolean {
  const finding = podProblem(pod);
  if (finding) return finding.reason === 'Unschedulable';
  const changed = (type: string): number => Date.parse(stringAt(conditionOf(pod, type), 'lastTransitionTime') ?? '');
  // A pod is unready from its first status on, so a later change means that it has been ready.
  return !(changed('Ready') > changed('Initialized'));
}

/** Whether a finding means that no container has run, so that ending the pod interrupts nothing. */
export function neverStarted({ kind, reason }: Pick<Problem, 'kind' | 'reason'>): boolean {
  if (kind === 'PersistentVolumeClaim') return true;
  return ['ImagePull', 'Unschedulable', 'CreateContainerConfigError', 'FailedMount', 'FailedCreate'].includes(reason);
}
