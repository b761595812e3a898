import { keyOf } from '../kube/objects.js';
import { backoff, linkedAbort } from '../kube/timing.js';
import type { Clock } from './clock.js';
import type { PeerIndex, PeerReader } from './peers.js';
import type { KeyedQueue, Priority } from './queue.js';
import type { Handle, Reconciler, Result } from './reconciler.js';
import { type Managed, ResourceGone, ResourceWriter, type WriterOptions } from './resource-writer.js';

/** The first and the longest pause, in ms. Each pause in a row is twice the one before. */
const PAUSES = {
  afterError: [100, 15_000],
  poll: [250, 15_000],
  /** The net under all wake-ups: whatever waits is looked at again, though that should never help. */
  recheck: [10_000, 600_000],
} as const;

export interface WorkerOptions<R extends Managed, Task> extends WriterOptions<R> {
  clock: Clock;
  reconcilerFor(handle: Handle<R>): Reconciler<Task>;
  onPass(seconds: number): void;
  /** A wait for `reason` was over, and only the recheck found that out. */
  onMissedWakeUp(key: string, reason: string): void;
}

interface RunningTask<Task> {
  task: Task;
  abort: AbortController;
  done: Promise<void>;
}

/** Runs the passes and the task of one resource, and turns the end of each into the next wake-up. */
export class Worker<R extends Managed, Task> {
  readonly writer: ResourceWriter<R>;
  readonly #key: string;
  readonly #life = new AbortController();
  readonly #peers: PeerReader<R>;
  readonly #reconciler: Reconciler<Task>;
  #running: RunningTask<Task> | undefined;
  #passing: Promise<void> = Promise.resolve();
  #mayChangeSoon = false;
  /** Since a pass last came to rest. A task that ends well is not enough: the pass that stores its outcome may fail. */
  #errorsInARow = 0;
  #pausedUntil = 0;
  #pollsInARow = 0;
  #rechecksInARow = 0;
  /** Set while nothing has asked for a pass since the last one began. `until` is when its own timer would. */
  #undisturbed: { reason?: string | undefined; until?: number } | undefined;

  constructor(
    resource: R,
    isFromStartUp: boolean,
    private readonly options: WorkerOptions<R, Task>,
    private readonly queue: KeyedQueue,
    index: PeerIndex<R>,
  ) {
    this.#key = keyOf(resource.metadata);
    this.#peers = index.readerFor(() => this.wake('urgent'));
    this.writer = new ResourceWriter(resource, options, (isNews) => {
      // Peers read this copy, which after a write is ahead of the watch.
      index.notify(this.#key);
      if (!isNews) return;
      this.#pausedUntil = 0;
      this.#pollsInARow = 0;
      this.wake('urgent');
    });
    const { writer, wake } = this;
    const { signal } = this.#life;
    const hasTask = (): boolean => this.#running !== undefined;
    this.#reconciler = options.reconcilerFor({ writer, wake, hasTask, signal, isFromStartUp, peers: this.#peers });
  }

  get isBusy(): boolean {
    return this.#running !== undefined || this.#mayChangeSoon;
  }

  readonly wake = (priority: Priority): void => {
    this.#undisturbed = undefined;
    if (!this.#life.signal.aborted) this.queue.add(this.#key, priority);
  };

  /** Never rejects. */
  pass(): Promise<void> {
    const { clock, onPass } = this.options;
    const startedAt = clock.now();
    // The last pass's subscriptions last through this one, so that a change during a recheck counts as told.
    const unsubscribe = this.#peers.expire();
    this.#passing = (this.#running ? this.#supervise(this.#running) : this.#reconcile())
      .catch((error: unknown) => this.#backOff(error))
      .then(unsubscribe)
      .then(() => onPass((clock.now() - startedAt) / 1000));
    return this.#passing;
  }

  /** Ends its waits and writes, and resolves when none is left. */
  async stop(): Promise<void> {
    this.#life.abort();
    await this.#passing;
    await this.#running?.done;
    this.#peers.expire()();
    this.#reconciler.close();
  }

  async #reconcile(): Promise<void> {
    const { clock, onMissedWakeUp } = this.options;
    if (clock.now() < this.#pausedUntil) return this.#wakeAt(this.#pausedUntil);
    const { reason, until = 0 } = this.#undisturbed ?? {};
    this.#undisturbed = {};
    // Only others' finalizers are left, and the watch tells when the resource has gone.
    if (!(await this.writer.addFinalizer())) return;
    const result = await this.#reconciler.reconcile();
    this.#life.signal.throwIfAborted();
    const wasRecheck = reason !== undefined && this.#undisturbed !== undefined && clock.now() < until;
    if (wasRecheck && (result.kind !== 'waiting' || result.reason !== reason)) onMissedWakeUp(this.#key, reason);
    this.#rechecksInARow = wasRecheck ? this.#rechecksInARow + 1 : 0;
    this.#mayChangeSoon = result.kind !== 'again' && Boolean(result.isBusy);
    if (result.kind === 'again') this.wake('urgent');
    else this.#schedule(result);
  }

  #schedule(result: Exclude<Result<Task>, { kind: 'again' }>): void {
    this.#pollsInARow = result.poll ? this.#pollsInARow + 1 : 0;
    const until = Math.min(result.until ?? Infinity, result.poll ? this.#after('poll', this.#pollsInARow) : Infinity);
    if (result.kind === 'start') this.#start(result.task, result.run);
    else this.#errorsInARow = 0;
    const reason = result.kind === 'waiting' && !result.poll ? result.reason : undefined;
    this.#undisturbed &&= { reason, until };
    this.#wakeAt(reason ? Math.min(until, this.#after('recheck', this.#rechecksInARow + 1)) : until);
  }

  async #supervise({ task, abort }: RunningTask<Task>): Promise<void> {
    const supervision = await this.#reconciler.supervise(task);
    if (supervision.kind === 'interrupt') abort.abort();
    else this.#wakeAt(supervision.until ?? Infinity);
  }

  #start(task: Task, run: (signal: AbortSignal) => Promise<void>): void {
    const abort = linkedAbort(this.#life.signal);
    const done = run(abort.signal)
      .catch((error: unknown) => (abort.signal.aborted ? undefined : this.#backOff(error)))
      .then(() => {
        abort.release();
        this.#running = undefined;
        this.wake('urgent');
      });
    this.#running = { task, abort, done };
  }

  async #backOff(error: unknown): Promise<void> {
    if (this.#life.signal.aborted) return;
    this.#undisturbed = undefined;
    this.#pausedUntil = this.#after('afterError', ++this.#errorsInARow);
    this.#wakeAt(this.#pausedUntil);
    if (!(error instanceof ResourceGone)) await this.#reconciler.report(error, this.#errorsInARow).catch(() => {});
  }

  #after(pause: keyof typeof PAUSES, inARow: number): number {
    const { clock } = this.options;
    const [initialMs, maxMs] = PAUSES[pause];
    return clock.now() + backoff(inARow, initialMs, maxMs, clock.random());
  }

  #wakeAt(time: number): void {
    if (!this.#life.signal.aborted) this.queue.wakeAt(this.#key, Number.isFinite(time) ? time : undefined);
  }
}
