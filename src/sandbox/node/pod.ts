import { dig, type JsonObject, numberAt, objectsAt, stringAt } from '../../api/json.js';
import { type Behaviour, behaviourOfImage } from './behaviour.js';
import {
  advanceContainer,
  type ContainerPlan,
  type ContainerRun,
  exitCodeOf,
  notStarted,
  stopContainer,
} from './container.js';

/** What keeps a scheduled pod's containers from being created. */
export interface Obstacles {
  mountError?: string | undefined;
  /** By container name. */
  configErrors: Map<string, string>;
  /** These stop nothing, but the kubelet warns of them. */
  missingPullSecrets?: string[];
}

export interface PodRun {
  phase: 'Pending' | 'Running' | 'Succeeded' | 'Failed';
  initContainers: ContainerRun[];
  containers: ContainerRun[];
  /** The names of the init containers that the others still wait for. */
  incomplete: string[];
  /** When its `activeDeadlineSeconds` are over. */
  deadline?: number | undefined;
  /** Why the node has ended it. */
  failure?: { reason: string; message: string } | undefined;
}

export interface Circumstances {
  obstacles: Obstacles;
  override: Behaviour | undefined;
  now: number;
}

const DEADLINE_EXCEEDED = {
  reason: 'DeadlineExceeded',
  message: 'Pod was active on the node longer than the specified deadline',
};

const EVICTED = { reason: 'Evicted', message: 'Usage of EmptyDir volume "scratch" exceeds the limit "1Mi". ' };

function rootRefusal(pod: JsonObject, container: JsonObject): string | undefined {
  const setting = (name: string) =>
    dig(container, 'securityContext', name) ?? dig(pod, 'spec', 'securityContext', name);
  const isRefused = setting('runAsNonRoot') === true && setting('runAsUser') === 0;
  return isRefused ? `container's runAsUser breaks non-root policy (container: ${container.name})` : undefined;
}

function isEvicted({ behaviour, status }: ContainerRun): boolean {
  return behaviour?.kind === 'evicted' && status.state.running !== undefined;
}

function plansOf(pod: JsonObject, list: 'initContainers' | 'containers', given: Circumstances): ContainerPlan[] {
  const podPolicy = stringAt(pod, 'spec', 'restartPolicy') ?? 'Always';
  const isInit = list === 'initContainers';
  // An override is about the main containers, so it lets the init containers through.
  const override: Behaviour | undefined = isInit && given.override ? { kind: 'ready' } : given.override;
  return objectsAt(pod, 'spec', list).map((container) => {
    const name = stringAt(container, 'name') ?? '';
    const image = stringAt(container, 'image') ?? '';
    const inherited = isInit && podPolicy === 'Always' ? 'OnFailure' : podPolicy;
    return {
      name,
      image,
      behaviour: override ?? behaviourOfImage(image),
      restartPolicy: stringAt(container, 'restartPolicy') ?? inherited,
      hasReadinessProbe: container.readinessProbe !== undefined,
      hasStartupProbe: container.startupProbe !== undefined,
      mayPull: container.imagePullPolicy !== 'Never',
      program: String(dig(container, 'command', 0) ?? '/entrypoint'),
      configError: given.obstacles.configErrors.get(name) ?? rootRefusal(pod, container),
    };
  });
}

function phaseOf(initContainers: ContainerRun[], containers: ContainerRun[]): PodRun['phase'] {
  if (initContainers.some((run) => (exitCodeOf(run) ?? 0) !== 0)) return 'Failed';
  if (containers.every((run) => exitCodeOf(run) === 0)) return 'Succeeded';
  if (containers.every((run) => exitCodeOf(run) !== undefined)) return 'Failed';
  return containers.every((run) => run.status.containerID) ? 'Running' : 'Pending';
}

export function hasEnded({ phase }: PodRun): boolean {
  return phase === 'Succeeded' || phase === 'Failed';
}

/** When the pod next changes by itself. */
export function nextChangeOf(run: PodRun): number | undefined {
  const times = [...run.initContainers, ...run.containers].flatMap(({ dueAt }) => dueAt ?? []);
  if (run.deadline !== undefined && !hasEnded(run)) times.push(run.deadline);
  return times.length > 0 ? Math.min(...times) : undefined;
}

/** The pod's state at `now`: init containers one after another, then the rest together. A deleted, evicted or overdue pod is stopped. */
export function advancePod(previous: PodRun | undefined, pod: JsonObject, given: Circumstances): PodRun {
  if (previous && hasEnded(previous)) return previous;
  const { now } = given;
  const allowed = numberAt(pod, 'spec', 'activeDeadlineSeconds');
  const deadline = previous?.deadline ?? (allowed && now + allowed * 1000);
  const overdue = deadline !== undefined && now >= deadline ? DEADLINE_EXCEEDED : undefined;
  const failure = previous?.containers.some(isEvicted) ? EVICTED : overdue;
  const stopped = failure !== undefined || stringAt(pod, 'metadata', 'deletionTimestamp') !== undefined;
  const initPlans = plansOf(pod, 'initContainers', given);
  const incomplete: string[] = [];

  const advance = (run: ContainerRun | undefined, plan: ContainerPlan): ContainerRun => {
    if (stopped || given.obstacles.mountError || incomplete.length > 0) {
      const held = run ?? notStarted(plan, initPlans.length > 0 ? 'PodInitializing' : 'ContainerCreating');
      return stopped ? stopContainer(held, plan.restartPolicy, now) : held;
    }
    return advanceContainer(run, plan, now);
  };
  const initContainers = initPlans.map((plan, index) => {
    const run = advance(previous?.initContainers[index], plan);
    const isSidecar = plan.restartPolicy === 'Always';
    const letsOthersStart = isSidecar ? run.status.started || previous?.incomplete.length === 0 : exitCodeOf(run) === 0;
    if (!letsOthersStart) incomplete.push(plan.name);
    return run;
  });
  const containers = plansOf(pod, 'containers', given).map((plan, index) => advance(previous?.containers[index], plan));

  const phase = phaseOf(initContainers, containers);
  const run: PodRun = {
    phase: stopped && phase !== 'Succeeded' ? 'Failed' : phase,
    initContainers,
    containers,
    incomplete,
    deadline,
    failure,
  };
  if (!hasEnded(run)) return run;
  // Like many a real sidecar, these take no notice of SIGTERM.
  return { ...run, initContainers: initContainers.map((sidecar) => stopContainer(sidecar, 'Never', now)) };
}
