import { messageOf } from '../api/failure.js';
import { sameJson } from '../api/json.js';
import { FINALIZER, type HelmRelease } from '../api/release.js';
import type { Cluster } from '../health/cluster.js';
import { isPending } from '../helm/records/history.js';
import { HistoryChanged } from '../helm/records/store.js';
import { keyOf } from '../kube/objects.js';
import { backoff, linkedAbort } from '../kube/timing.js';
import type { KeyedQueue, Priority } from '../operator/queue.js';
import { ResourceWriter } from '../operator/resource-writer.js';
import { Actor } from './actions/actor.js';
import { decide } from './decide/decide.js';
import { isQuickAction, isTask, type Task, type Wait } from './decide/decision.js';
import type { ReleaseState, Snapshot, Wanted } from './decide/snapshot.js';
import { askedBy, Demands, priorityOf } from './demands.js';
import { Observer } from './observe/observer.js';
import type { Services } from './services.js';
import { stateFrom } from './state/state.js';
import { Publisher } from './status/publisher.js';
import { Troubles } from './troubles.js';

interface Running {
  task: Task;
  /** What the resource asked for when the task began. */
  asked: unknown;
  priority: Priority;
  abort: AbortController;
  done: Promise<void>;
}

/** One HelmRelease's loop: observe, decide, act, say. A long action runs beside the passes, which can interrupt it. */
export class Worker {
  readonly writer: ResourceWriter;
  /** Whether the last pass waited for another HelmRelease, or the one under way may yet find that it does. */
  isWaitingForOthers = false;

  readonly #key: string;
  readonly #state: ReleaseState;
  readonly #observer: Observer;
  readonly #publisher: Publisher;
  readonly #life: ReturnType<typeof linkedAbort>;
  readonly #actor: Actor;
  readonly #demands: Demands;
  readonly #troubles = new Troubles();
  #running: Running | undefined;
  #isInQuietPeriod = false;
  #extraLooks = 0;
  #passing: Promise<void> = Promise.resolve();
  /** False until a release that was found at start-up has been gone through, so that new work goes ahead of it. */
  #urgent: boolean;

  constructor(
    resource: HelmRelease,
    private readonly services: Services,
    private readonly queue: KeyedQueue,
    knownSince: number | undefined,
  ) {
    const key = keyOf(resource.metadata);
    const wake = (name?: string): void => queue.add(key, name === undefined && !this.#urgent ? 'background' : 'urgent');
    this.#key = key;
    this.#urgent = knownSince === undefined;
    this.#life = linkedAbort(services.shutdown);
    this.#state = stateFrom(resource.status);
    this.#demands = new Demands(resource, this.#state);
    this.writer = new ResourceWriter(resource, services.clusters.local.client, services.events, () => {
      this.#urgent = true;
      queue.add(key);
    });
    this.#observer = new Observer(
      services,
      { inputs: wake, periodic: () => queue.add(key, 'background'), release: (name) => this.#running ?? wake(name) },
      knownSince,
      () => this.writer.reread(),
    );
    this.#publisher = new Publisher(this.writer, this.#observer, services, this.#state);
    this.#actor = new Actor({
      services,
      writer: this.writer,
      observer: this.#observer,
      publisher: this.#publisher,
      state: this.#state,
      shutdown: this.#life.signal,
    });
  }

  /** Whether it is making a change or has put one off, which status may not tell of yet. */
  get isBusy(): boolean {
    return this.#running !== undefined || this.#isInQuietPeriod;
  }

  get cluster(): Cluster | undefined {
    return this.#observer.release?.identity.cluster;
  }

  /** Never rejects. */
  pass(): Promise<void> {
    const stopTimer = this.services.metrics.passSeconds.startTimer();
    this.#passing = (this.#running ? this.#supervise(this.#running) : this.#reconcileOnce())
      .catch((error: unknown) => this.#trouble(error))
      .then(() => void stopTimer());
    return this.#passing;
  }

  /** Ends its waits and writes, and resolves when none is left. */
  async stop(): Promise<void> {
    this.#life.abort();
    this.#life.release();
    this.#publisher.hide();
    await this.#passing;
    await this.#running?.done;
    this.#publisher.hide();
    this.#observer.close();
  }

  async #reconcileOnce(): Promise<void> {
    const { metadata } = this.writer.resource;
    if (metadata.deletionTimestamp && !metadata.finalizers?.includes(FINALIZER)) return;
    if (!metadata.deletionTimestamp && !(await this.writer.setFinalizer(true))) return;
    const { resource } = this.writer;
    this.#takeDemands(resource);
    if (Date.now() < this.#troubles.pausedUntil) return this.queue.wakeAt(this.#key, this.#troubles.pausedUntil);
    this.isWaitingForOthers = true;
    const snapshot = await this.#observer.observe(resource, this.#state);
    this.#life.signal.throwIfAborted();
    const decision = decide(snapshot);
    this.isWaitingForOthers = Boolean(snapshot.wanted.blockedBy || snapshot.deletion);
    this.#isInQuietPeriod = decision.kind === 'quietPeriod';
    if (isTask(decision) || decision.kind === 'settled') this.#observer.quiet.restart();
    if (!snapshot.wanted.source?.checking) this.#demands.answer();
    if (isTask(decision)) return this.#start(resource, snapshot, decision);
    if (!isQuickAction(decision)) return this.#rest(resource, snapshot, decision);
    await this.#actor.doChore(resource, snapshot, decision);
    if (decision.kind !== 'leave') this.queue.add(this.#key);
  }

  /** Says whether there were any. */
  #takeDemands(resource: HelmRelease): boolean {
    const news = this.#demands.take(resource);
    if (!news) return false;
    if (news === 'reconcile') this.#observer.follower.checkNow();
    this.#troubles.pausedUntil = 0;
    this.#extraLooks = 0;
    this.#observer.release?.resetDrift();
    return true;
  }

  /** A pass while a task runs: it ends the task if that is no longer what is wanted. */
  async #supervise({ task, asked, priority, abort }: Running): Promise<void> {
    const { resource } = this.writer;
    // A hook that has started is allowed to finish, and status should tell of the deletion meanwhile.
    if (resource.metadata.deletionTimestamp) this.#publisher.soon();
    if (!sameJson(asked, askedBy(resource))) return abort.abort();
    if (task.kind === 'uninstall' || this.#state.ledger.hold) return;
    // Someone waits now, so work that has written nothing yet starts again, ahead in the line of renders.
    const begun = this.#observer.release?.revisions.store.history.some(isPending);
    if (this.#takeDemands(resource) && priority === 'background' && !begun) return abort.abort();
    // A failed look changes nothing here: the task meets the same cluster, and says so.
    const { inputs, source, changingUntil } = await this.#observer.wanted(resource).catch((): Wanted => ({}));
    if (changingUntil !== undefined) return this.queue.wakeAt(this.#key, changingUntil);
    if (inputs && inputs.digest !== task.subject) abort.abort();
    if (source?.checking) return;
    if (this.#running && this.#demands.answer()) this.#publisher.soon();
    if (source && source.nextCheckAt > Date.now()) this.queue.wakeAt(this.#key, source.nextCheckAt);
  }

  async #rest(resource: HelmRelease, snapshot: Snapshot, decision: Wait): Promise<void> {
    const { source } = snapshot.wanted;
    if (decision.kind === 'settled') await this.#actor.settle(resource, snapshot);
    this.#publisher.show(snapshot, decision);
    // A change that is undone within moments is not worth a status write.
    if (decision.kind === 'quietPeriod') this.#publisher.soon();
    else if (decision.kind !== 'fetching') await this.#publisher.once();
    // After a restart the chart is fetched again, which is no news.
    else if (resource.status?.observedGeneration !== snapshot.generation || this.#urgent) this.#publisher.soon();
    this.#troubles.clear();
    this.#urgent ||= !source?.checking;
    const anotherLook = this.#observer.needsAnotherLook;
    this.#extraLooks = anotherLook ? this.#extraLooks + 1 : 0;
    const checksSource = source && !source.checking && !snapshot.wanted.blockedBy && !snapshot.settings.suspend;
    const times = [
      'until' in decision ? decision.until : undefined,
      checksSource ? source.nextCheckAt : undefined,
      anotherLook ? Date.now() + backoff(this.#extraLooks, 250, 15_000) : undefined,
    ].filter((time) => time !== undefined);
    this.queue.wakeAt(this.#key, times.length > 0 ? Math.min(...times) : undefined);
  }

  #start(resource: HelmRelease, snapshot: Snapshot, task: Task): void {
    const abort = linkedAbort(this.#life.signal);
    const stopTimer = this.services.metrics.actionSeconds.startTimer({ action: task.kind });
    const run = async (): Promise<void> => {
      try {
        stopTimer({ result: await this.#actor.attempt(resource, snapshot, task, abort.signal) });
        this.#troubles.clear();
      } catch (error) {
        stopTimer({ result: 'interrupted' });
        if (!abort.signal.aborted) await this.#trouble(error);
      }
    };
    const done = run().then(() => {
      abort.release();
      this.#running = undefined;
      if (!this.#life.signal.aborted) this.queue.add(this.#key);
    });
    this.#urgent = true;
    this.#running = { task, asked: askedBy(resource), priority: priorityOf(resource, snapshot), abort, done };
    this.queue.wakeAt(this.#key, snapshot.wanted.source?.checking ? undefined : snapshot.wanted.source?.nextCheckAt);
  }

  async #trouble(error: unknown): Promise<void> {
    if (this.#life.signal.aborted) return;
    const failure = this.#troubles.add(error);
    this.queue.wakeAt(this.#key, this.#troubles.pausedUntil);
    const message = `will try again: ${this.#observer.redactor.redact(messageOf(error))}`;
    this.services.logger[error instanceof HistoryChanged ? 'debug' : 'warn']({ release: this.#key }, message);
    if (failure) await this.#publisher.trouble(failure).catch(() => {});
  }
}
