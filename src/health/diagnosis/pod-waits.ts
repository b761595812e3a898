import type { Problem } from '../../api/failure.js';
import { dig, objectsAt, stringAt } from '../../api/json.js';
import { conditionOf, type KubeObject } from '../../kube/objects.js';
import { containerStatusesOf } from '../readiness/containers.js';
import type { Notice } from './events.js';
import { type Finding, isPastSetUp } from './pod-problems.js';

/** The kubelet's warnings that keep it from getting as far as a pod's containers. */
const SET_UP_FAILURES = [
  'Failed',
  'FailedAttachVolume',
  'FailedCreatePodContainer',
  'FailedCreatePodSandBox',
  'FailedMapVolume',
  'FailedMount',
  'FailedPrepareDynamicResources',
  'FailedSync',
  'FailedValidation',
  'NetworkNotReady',
];

function failedSetUp(pod: KubeObject, warnings: readonly Notice[]): Finding | undefined {
  if (isPastSetUp(pod) || conditionOf(pod, 'PodReadyToStartContainers')?.status === 'True') return undefined;
  return warnings.find(({ reason, container }) => !container && SET_UP_FAILURES.includes(reason));
}

function failedProbe(pod: KubeObject, warnings: readonly Notice[]): Finding | undefined {
  for (const { name, started, ready, state } of containerStatusesOf(pod)) {
    if (ready || !dig(state, 'running')) continue;
    const probe = started === false ? 'Startup' : 'Readiness';
    const warning = warnings.find(
      ({ reason, container, message }) => reason === 'Unhealthy' && container === name && message.startsWith(probe),
    );
    if (warning) return { reason: 'Unhealthy', message: `container ${name} is not ready: ${warning.message}` };
  }
  return undefined;
}

/** The init container that has its turn: the last that runs, since the sidecars before it run on. */
function unfinishedInit(pod: KubeObject): Finding | undefined {
  if (conditionOf(pod, 'Initialized')?.status === 'True') return undefined;
  const status = objectsAt(pod, 'status', 'initContainerStatuses').findLast((each) => dig(each, 'state', 'running'));
  const container = stringAt(status, 'name');
  const spec = objectsAt(pod, 'spec', 'initContainers').find(({ name }) => name === container);
  if (!container || spec?.restartPolicy === 'Always') return undefined;
  const log = { container, previous: false, isGrowing: true };
  return { reason: 'Initializing', message: `init container ${container} has not finished`, log };
}

function closedGate(pod: KubeObject): Finding | undefined {
  if (conditionOf(pod, 'ContainersReady')?.status !== 'True') return undefined;
  const gates = objectsAt(pod, 'spec', 'readinessGates').map(({ conditionType }) => String(conditionType));
  const gate = gates.find((each) => conditionOf(pod, each)?.status !== 'True');
  return gate ? { reason: 'ReadinessGate', message: `it waits for its readiness gate ${gate}` } : undefined;
}

/**
 * What holds up an unready pod whose status shows no fault. A warning counts only if it is about the step that the pod
 * is at: most others block nothing, and the rest are of steps that it has passed since. `warnings` are newest first.
 */
export function podWait(pod: KubeObject, warnings: readonly Notice[]): Finding | undefined {
  return failedSetUp(pod, warnings) ?? unfinishedInit(pod) ?? failedProbe(pod, warnings) ?? closedGate(pod);
}

/** Whether a sound pod shows this too, while it starts or waits for another. */
export function isSymptom({ kind, reason }: Pick<Problem, 'kind' | 'reason'>): boolean {
  return kind === 'Pod' && ['Initializing', 'Unhealthy', 'ReadinessGate'].includes(reason);
}
