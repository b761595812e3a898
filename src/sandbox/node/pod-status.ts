import { dig, type JsonObject, objectsAt, stringAt } from '../../api/json.js';
import { conditionOf, type KubeObject } from '../../kube/objects.js';
import { LOOPBACK } from '../addresses.js';
import { type ContainerStatus, timestamp } from './container.js';
import { hasEnded, type PodRun } from './pod.js';

interface Lack {
  reason: string;
  message?: string;
}

/** A condition for a strategic merge patch: true unless something lacks, with nulls to clear an old reason. */
export function conditionPatch(pod: JsonObject, type: string, lack: Lack | undefined, now: number): JsonObject {
  const status = lack ? 'False' : 'True';
  const old = objectsAt(pod, 'status', 'conditions').find((it) => it.type === type && it.status === status);
  const lastTransitionTime = old?.lastTransitionTime ?? timestamp(now);
  return { type, status, lastTransitionTime, reason: lack?.reason ?? null, message: lack?.message ?? null };
}

function lackOfReadiness(run: PodRun, initStatuses: ContainerStatus[]): Lack | undefined {
  if (hasEnded(run)) return { reason: run.phase === 'Succeeded' ? 'PodCompleted' : 'PodFailed' };
  const unready = [...initStatuses, ...run.containers.map(({ status }) => status)].filter(({ ready }) => !ready);
  if (unready.length === 0) return undefined;
  const names = unready.map(({ name }) => name).join(' ');
  return { reason: 'ContainersNotReady', message: `containers with unready status: [${names}]` };
}

/** The readiness gates whose conditions nobody has made true. */
export function closedGatesOf(pod: KubeObject): string[] {
  const gates = objectsAt(pod, 'spec', 'readinessGates').map(({ conditionType }) => String(conditionType));
  return gates.filter((gate) => conditionOf(pod, gate)?.status !== 'True');
}

function lackOfInitialization({ incomplete }: PodRun): Lack | undefined {
  if (incomplete.length === 0) return undefined;
  return {
    reason: 'ContainersNotInitialized',
    message: `containers with incomplete status: [${incomplete.join(' ')}]`,
  };
}

/** The status that a kubelet would report, as a strategic merge patch. */
export function statusPatch(pod: KubeObject, run: PodRun, address: string, now: number): JsonObject {
  const ip = dig(pod, 'spec', 'hostNetwork') === true ? LOOPBACK : address;
  // An init container counts as ready once it has succeeded.
  const initContainerStatuses = run.initContainers.map(({ status }) => ({
    ...status,
    ready: status.ready || status.state.terminated?.exitCode === 0,
  }));
  const unready = lackOfReadiness(run, initContainerStatuses);
  const gated = closedGatesOf(pod).length > 0 ? { reason: 'ReadinessGatesNotReady' } : undefined;
  return {
    phase: run.phase,
    ...run.failure,
    observedGeneration: dig(pod, 'metadata', 'generation'),
    startTime: stringAt(pod, 'status', 'startTime') ?? timestamp(now),
    hostIP: LOOPBACK,
    hostIPs: [{ ip: LOOPBACK }],
    podIP: ip,
    podIPs: [{ ip }],
    conditions: [
      conditionPatch(pod, 'PodScheduled', undefined, now),
      conditionPatch(pod, 'Initialized', lackOfInitialization(run), now),
      conditionPatch(pod, 'ContainersReady', unready, now),
      conditionPatch(pod, 'Ready', unready ?? gated, now),
    ],
    initContainerStatuses,
    containerStatuses: run.containers.map(({ status }) => status),
  };
}
