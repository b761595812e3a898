import { messageOf } from '../api/failure.js';
import { type Masked, words } from '../api/masked.js';
import { asksToReconcile, type HelmRelease } from '../api/release.js';
import { shortened } from '../api/text.js';
import { HistoryChanged } from '../helm/records/store.js';
import { keyOf } from '../kube/objects.js';
import type { Handle, Reconciler, Result, Supervision } from '../operator/reconciler.js';
import { StatusRefused } from '../operator/resource-writer.js';
import type { Actor } from './actions/actor.js';
import { decide } from './decide/decide.js';
import { isBrief, isQuickAction, isTask, type QuickAction, type Task, type Wait } from './decide/decision.js';
import type { RunningTask } from './decide/running.js';
import { priorityOf, type Snapshot } from './decide/snapshot.js';
import { failureIn, failureToTell, InputsOutdated, isInternal } from './errors.js';
import type { Observer } from './observe/observer.js';
import type { Services } from './services.js';
import { managersForRequests } from './state/lasting-requests.js';
import type { StateStore } from './state/reducer.js';
import { askedBy } from './state/state.js';
import type { Publisher } from './status/publisher.js';

/** Of an error, so much is logged and remembered. */
const MAX_ERROR_LENGTH = 4000;

export interface Parts {
  handle: Handle<HelmRelease>;
  services: Pick<Services, 'clock' | 'logger' | 'metrics'>;
  store: StateStore;
  observer: Observer;
  actor: Actor;
  publisher: Publisher;
}

function earliest(...times: (number | undefined)[]): number {
  return Math.min(...times.map((time) => time ?? Infinity));
}

/** One HelmRelease's pass: observe, decide, act, publish. It only carries things between those, and has no rules. */
export class ReleaseReconciler implements Reconciler<RunningTask> {
  constructor(private readonly parts: Parts) {}

  async reconcile(): Promise<Result<RunningTask>> {
    const { handle, store, observer } = this.parts;
    await handle.writer.setManagers(managersForRequests);
    const { resource } = handle.writer;
    this.#takeRequests(resource);
    const snapshot = await observer.allowance.during(() => observer.observe(resource));
    handle.signal.throwIfAborted();
    const decision = decide(snapshot);
    store.dispatch({ kind: 'decided', decision, snapshot });
    if (!snapshot.wanted.source?.checking) store.dispatch({ kind: 'sourceChecked' });
    if (isTask(decision) || decision.kind === 'settled') observer.quiet.restart();
    if (isTask(decision)) return this.#start(resource, snapshot, decision);
    return isQuickAction(decision) ? this.#act(resource, snapshot, decision) : this.#wait(resource, snapshot, decision);
  }

  async supervise(running: RunningTask): Promise<Supervision> {
    const { handle, store, observer, publisher } = this.parts;
    await handle.writer.setManagers(managersForRequests);
    const { resource } = handle.writer;
    // A hook that has started is allowed to finish, and status should tell of the deletion meanwhile.
    if (resource.metadata.deletionTimestamp) publisher.soon();
    // What the resource asks for anew is for the pass that follows the task.
    if (askedBy(resource) === running.snapshot.asked) this.#takeRequests(resource);
    const snapshot = await observer.observeDuringTask(resource, running.snapshot);
    const supervision = decide(snapshot, running);
    const { source } = snapshot.wanted;
    if (supervision.kind === 'interrupt' || source?.checking) return supervision;
    if (source && asksToReconcile(store.state.seen, store.state.lastHandled)) {
      store.dispatch({ kind: 'sourceChecked' });
      publisher.soon();
    }
    return { kind: 'continue', until: earliest(supervision.until, nextSourceCheck(snapshot)) };
  }

  async report(error: unknown, errorsInARow: number): Promise<void> {
    const { handle, services, store, observer, publisher } = this.parts;
    const { resource } = handle.writer;
    const release = keyOf(resource.metadata);
    const redact = (text: string): Masked => shortened(observer.redactor.redact(text), MAX_ERROR_LENGTH);
    const message = words`will try again: ${redact(messageOf(error))}`;
    if (isInternal(error)) services.logger.error({ release, stack: redact(String(Object(error).stack)) }, message);
    else services.logger[error instanceof HistoryChanged ? 'debug' : 'warn']({ release }, message);
    if (error instanceof StatusRefused) store.dispatch({ kind: 'statusRefused', resource });
    const failure = failureToTell(error, errorsInARow);
    if (failure) await publisher.interruption(failure);
  }

  close(): void {
    this.parts.publisher.close();
    this.parts.observer.close();
  }

  #takeRequests(resource: HelmRelease): void {
    const { services, store, observer } = this.parts;
    const before = store.state.seen;
    store.dispatch({ kind: 'resourceSeen', resource, now: services.clock.now() });
    const { seen } = store.state;
    if (seen !== before) observer.lookAfresh({ atSource: asksToReconcile(seen, before) });
  }

  async #wait(resource: HelmRelease, snapshot: Snapshot, wait: Wait): Promise<Result<RunningTask>> {
    const { actor, publisher } = this.parts;
    if (wait.kind === 'settled') await actor.settle(resource, snapshot);
    await publisher.wait(snapshot, wait);
    const until = earliest('until' in wait ? wait.until : undefined, nextSourceCheck(snapshot), snapshot.startingUntil);
    const { source } = snapshot.wanted;
    // A check may bring a newer chart. One of a source that is down must not hold up the dependents again and again.
    const isBusy = isBrief(wait) || Boolean(source?.checking && !source.failure);
    const timing = { until, poll: snapshot.isUnwatched, isBusy };
    if (wait.kind === 'settled') return { kind: 'settled', ...timing };
    const reason = 'failure' in wait ? wait.failure.reason : wait.kind;
    return { kind: 'waiting', reason, ...timing };
  }

  async #act(resource: HelmRelease, snapshot: Snapshot, action: QuickAction): Promise<Result<RunningTask>> {
    const { handle, actor, publisher } = this.parts;
    publisher.hide();
    await actor.perform(resource, snapshot, action, handle.signal);
    if (action.kind === 'leave') await handle.writer.removeFinalizer();
    return { kind: 'again' };
  }

  #start(resource: HelmRelease, snapshot: Snapshot, task: Task): Result<RunningTask> {
    const priority = priorityOf(resource, snapshot);
    const run = (signal: AbortSignal): Promise<void> => this.#attempt(resource, snapshot, task, signal);
    return { kind: 'start', task: { task, snapshot, priority }, run, until: nextSourceCheck(snapshot) };
  }

  /** It throws for what is no outcome of the release, such as an error of the cluster. That costs no attempt. */
  async #attempt(resource: HelmRelease, snapshot: Snapshot, task: Task, signal: AbortSignal): Promise<void> {
    const { handle, services, store, observer, actor, publisher } = this.parts;
    const stopTimer = services.metrics.actionSeconds.startTimer({ action: task.kind });
    let result = 'interrupted';
    publisher.task(snapshot, task);
    try {
      const failure = await actor
        .perform(resource, snapshot, task, signal)
        .then(undefined, (error: unknown) => failureIn(error) ?? Promise.reject(error));
      publisher.hide();
      if (failure) failure.message = shortened(observer.redactor.redact(failure.message), MAX_ERROR_LENGTH);
      if (task.kind === 'uninstall' && !failure) await handle.writer.removeFinalizer();
      const ending = { history: observer.history, now: services.clock.now(), random: services.clock.random() };
      store.dispatch({
        kind: 'attemptEnded',
        task,
        settings: snapshot.settings,
        failure: failure || undefined,
        ...ending,
      });
      observer.quiet.rolloutEnded({ isGivenUp: false });
      result = failure ? 'failure' : 'success';
    } catch (error) {
      publisher.hide();
      if (signal.aborted || error instanceof InputsOutdated)
        observer.quiet.rolloutEnded({ isGivenUp: askedBy(handle.writer.resource) === snapshot.asked });
      if (!(error instanceof InputsOutdated)) throw error;
    } finally {
      stopTimer({ result });
    }
  }
}

/** Undefined while none is planned. One that is under way wakes the release when it ends. */
function nextSourceCheck({ wanted: { source, blockedBy }, settings }: Snapshot): number | undefined {
  return source && !source.checking && !blockedBy && !settings.suspend ? source.nextCheckAt : undefined;
}
