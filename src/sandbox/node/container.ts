import { randomBytes } from 'node:crypto';
import { sameJson } from '../../api/json.js';
import type { Behaviour } from './behaviour.js';

export type Terminated = { exitCode: number; reason: string; message?: string; startedAt: string; finishedAt: string };
export type ContainerState = {
  waiting?: { reason: string; message?: string };
  running?: { startedAt: string };
  terminated?: Terminated;
};
export type ContainerStatus = {
  name: string;
  image: string;
  imageID: string;
  containerID?: string;
  ready: boolean;
  started: boolean;
  restartCount: number;
  state: ContainerState;
  lastState: ContainerState;
};

export interface ContainerPlan {
  name: string;
  image: string;
  behaviour: Behaviour;
  /** `Always` for a server or a sidecar; the others run to completion. */
  restartPolicy: string;
  hasReadinessProbe: boolean;
  hasStartupProbe: boolean;
  mayPull: boolean;
  program: string;
  /** Why the container cannot be created, such as a missing Secret. */
  configError?: string | undefined;
}

export interface ContainerRun {
  status: ContainerStatus;
  behaviour?: Behaviour;
  /** When the present state moves on by itself. */
  dueAt?: number | undefined;
  /** When it is started again, if it has exited and is to be. */
  restartAt?: number | undefined;
}

const MAX_BACK_OFF_MS = 300_000;
const SERVER_BACK_OFF_MS = 10_000;
/** Far shorter than a kubelet's, so that a crashing Job reaches its `backoffLimit` in seconds. */
const TASK_BACK_OFF_MS = 100;
const SIGKILL_EXIT_CODE = 137;
/** A kubelet takes about this long to notice an exit. Until then, a container with no readiness probe is ready. */
const UNNOTICED_EXIT_MS = 1000;

/** A kubelet shows an exit as it is until its next look at the pod, and only then the back-off. */
const SHOWN_EXIT_MS = 500;

type Exit = Omit<Terminated, 'startedAt' | 'finishedAt'> & { startedAt?: string };

const OUT_OF_MEMORY: Exit = { exitCode: SIGKILL_EXIT_CODE, reason: 'OOMKilled' };

function exitWith(exitCode: number): Exit {
  return { exitCode, reason: exitCode === 0 ? 'Completed' : 'Error' };
}

function startError({ program }: ContainerPlan): Exit {
  const message = `failed to create containerd task: failed to create shim task: OCI runtime create failed: runc create failed: unable to start container process: exec: "${program}": stat ${program}: no such file or directory: unknown`;
  return { exitCode: 128, reason: 'StartError', message, startedAt: timestamp(0) };
}

/** A time as the API server stores it. */
export function timestamp(ms: number): string {
  return new Date(ms).toISOString().replace(/\.\d+Z$/, 'Z');
}

/** A container that has not been created, for the given reason. */
export function notStarted({ name, image }: { name: string; image: string }, reason: string): ContainerRun {
  const state = { waiting: { reason } };
  return { status: { name, image, imageID: '', ready: false, started: false, restartCount: 0, state, lastState: {} } };
}

function created(status: ContainerStatus): ContainerStatus {
  if (status.state.running) return status;
  const restartCount = status.restartCount + (status.lastState.terminated ? 1 : 0);
  const containerID = `sim://${randomBytes(16).toString('hex')}`;
  return { ...status, restartCount, containerID, imageID: `sim://${status.image}` };
}

function termination(status: ContainerStatus, exit: Exit, now: number): Terminated {
  const finishedAt = timestamp(now);
  const startedAt = status.state.running?.startedAt ?? finishedAt;
  return { startedAt, finishedAt, ...exit };
}

function running(status: ContainerStatus, ready: boolean, now: number): ContainerStatus {
  const state = { running: status.state.running ?? { startedAt: timestamp(now) } };
  return { ...created(status), ready, started: true, state };
}

function exited(status: ContainerStatus, exit: Exit, now: number): ContainerStatus {
  const state = { terminated: termination(status, exit, now) };
  return { ...created(status), ready: false, started: false, state };
}

function waiting(status: ContainerStatus, reason: string, message: string, now: number): ContainerStatus {
  const lastState = status.state.running ? { terminated: termination(status, exitWith(0), now) } : status.lastState;
  return { ...status, ready: false, started: false, lastState, state: { waiting: { reason, message } } };
}

function failToPull(status: ContainerStatus, { image, behaviour, mayPull }: ContainerPlan, now: number): ContainerRun {
  if (behaviour.kind === 'bad-name')
    return { status: waiting(status, 'InvalidImageName', `couldn't parse image name "${image}"`, now) };
  if (!mayPull) {
    const message = `Container image "${image}" is not present with pull policy of Never`;
    return { status: waiting(status, 'ErrImageNeverPull', message, now) };
  }
  const error = `rpc error: code = NotFound desc = failed to pull and unpack image "${image}": failed to resolve reference "${image}": ${image}: not found`;
  const reason = status.state.waiting?.reason;
  if (reason !== 'ErrImagePull' && reason !== 'ImagePullBackOff') {
    return { status: waiting(status, 'ErrImagePull', error, now), dueAt: now };
  }
  const message = `Back-off pulling image "${image}": ErrImagePull: ${error}`;
  return { status: waiting(status, 'ImagePullBackOff', message, now) };
}

function crash(status: ContainerStatus, plan: ContainerPlan, exit: Exit, now: number): ContainerRun {
  const crashed = exited(status, exit, now);
  const restarts = plan.restartPolicy === 'Always' || (plan.restartPolicy === 'OnFailure' && exit.exitCode !== 0);
  if (!restarts) return { status: crashed };
  // A kubelet restarts a container once before it backs off.
  const restartCount = Math.max(crashed.restartCount, 1);
  const firstBackOff = plan.restartPolicy === 'Always' ? SERVER_BACK_OFF_MS : TASK_BACK_OFF_MS;
  const backOff = Math.min(firstBackOff * 2 ** (restartCount - 1), MAX_BACK_OFF_MS);
  const dueAt = now + Math.min(SHOWN_EXIT_MS, backOff / 2);
  const state = shownAfter(exit, plan) ?? crashed.state;
  return { status: { ...crashed, restartCount, state, lastState: crashed.state }, dueAt, restartAt: now + backOff };
}

/** A run that the kubelet itself has ended, or has failed to start, never shows as `terminated` before a restart. */
function shownAfter({ message = '' }: Exit, { name, behaviour }: ContainerPlan): ContainerState | undefined {
  if (behaviour.kind === 'no-command') return { waiting: { reason: 'RunContainerError', message } };
  if (behaviour.kind === 'bad-hook')
    return { waiting: { reason: 'PostStartHookError', message: 'Exec lifecycle hook failed' } };
  return behaviour.kind === 'hung' ? backOffOf(name) : undefined;
}

function backOffOf(name: string): ContainerState {
  return { waiting: { reason: 'CrashLoopBackOff', message: `back-off restarting failed container=${name}` } };
}

/** The code with which a container has ended for good. */
export function exitCodeOf({ status, restartAt }: ContainerRun): number | undefined {
  return restartAt === undefined ? status.state.terminated?.exitCode : undefined;
}

function act(status: ContainerStatus, plan: ContainerPlan, isNew: boolean, now: number): ContainerRun {
  const { behaviour, restartPolicy } = plan;
  if (behaviour.kind === 'bad-pull' || behaviour.kind === 'bad-name') return failToPull(status, plan, now);
  if (plan.configError && !status.state.running) {
    return { status: waiting(status, 'CreateContainerConfigError', plan.configError, now) };
  }
  if (behaviour.kind === 'no-command') return crash(status, plan, startError(plan), now);
  if (behaviour.kind === 'bad-hook') return crash(status, plan, exitWith(SIGKILL_EXIT_CODE), now);
  if (behaviour.kind === 'never-ready') return { status: running(status, false, now) };
  if (behaviour.kind === 'evicted') return { status: running(status, false, now), dueAt: now };
  if (behaviour.kind === 'bad-probe')
    return { status: { ...running(status, false, now), started: !plan.hasStartupProbe } };
  const isServer = restartPolicy === 'Always';
  if ('seconds' in behaviour && (isNew || !status.state.running)) {
    const ready = isServer && behaviour.kind === 'oom';
    return { status: running(status, ready, now), dueAt: now + behaviour.seconds * 1000 };
  }
  if (behaviour.kind === 'oom') return crash(status, plan, OUT_OF_MEMORY, now);
  if (behaviour.kind === 'hung') return crash(status, plan, exitWith(SIGKILL_EXIT_CODE), now);
  if (behaviour.kind === 'crash') {
    return isServer && !plan.hasReadinessProbe && !status.state.running
      ? { status: running(status, true, now), dueAt: now + UNNOTICED_EXIT_MS }
      : crash(status, plan, exitWith(behaviour.exitCode), now);
  }
  return { status: isServer ? running(status, true, now) : exited(status, exitWith(0), now) };
}

/** The container's state at `now`. Call it again at `dueAt`, or whenever the plan may have changed. */
export function advanceContainer(previous: ContainerRun | undefined, plan: ContainerPlan, now: number): ContainerRun {
  const run = previous ?? notStarted(plan, 'ContainerCreating');
  if (exitCodeOf(run) !== undefined) return run;
  const newImage = run.status.image !== plan.image;
  const isNew = newImage || !sameJson(run.behaviour, plan.behaviour);
  if (!isNew && run.dueAt !== undefined && now < run.dueAt) return run;
  if (!isNew && run.restartAt !== undefined && now < run.restartAt)
    return { ...run, status: { ...run.status, state: backOffOf(plan.name) }, dueAt: run.restartAt };
  const status = newImage ? { ...waiting(run.status, 'ContainerCreating', '', now), image: plan.image } : run.status;
  return { ...act(status, plan, isNew, now), behaviour: plan.behaviour };
}

/** The container after its pod has been stopped. A server ends cleanly, while a task is cut short. */
export function stopContainer({ status }: ContainerRun, restartPolicy: string, now: number): ContainerRun {
  if (!status.state.running) return { status };
  return { status: exited(status, exitWith(restartPolicy === 'Always' ? 0 : SIGKILL_EXIT_CODE), now) };
}
