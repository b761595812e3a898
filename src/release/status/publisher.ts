import type { FailureInfo } from '../../api/failure.js';
import type { Status } from '../../api/status.js';
import type { EventType } from '../../operator/events.js';
import type { ResourceWriter } from '../../operator/resource-writer.js';
import type { Progress } from '../../rollout/context.js';
import { isTask, type Task, type Wait } from '../decide/decision.js';
import type { ReleaseState, Snapshot } from '../decide/snapshot.js';
import type { Observer } from '../observe/observer.js';
import type { Services } from '../services.js';
import { StatusComposer } from './describe.js';
import { headlineOfFailure } from './headline.js';

/** A step that ends sooner than this is not worth a status write. */
const PROGRESS_DELAY_MS = 700;
/** While renders queue, such writes would slow every release, so progress that names no cause waits this long first. */
const CROWDED_DELAY_MS = 20_000;
const MAX_REMEMBERED_WARNINGS = 100;

/** Decides when a release's status is written: outcomes at once, progress only if it lasts. */
export class Publisher {
  readonly #composer: StatusComposer;
  readonly #warned = new Set<string>();
  #view: { snapshot: Snapshot; decision: Wait | Task; progress?: Progress } | undefined;
  #timer: NodeJS.Timeout | undefined;
  #placeInLine: Promise<unknown> | undefined;
  /** Once told, it stands until a task reports progress or the release rests, so that status does not flap. */
  #trouble: FailureInfo | undefined;

  constructor(
    private readonly writer: ResourceWriter,
    private readonly observer: Observer,
    private readonly services: Pick<Services, 'events' | 'renderer' | 'crowdedWrites'>,
    state: ReleaseState,
  ) {
    this.#composer = new StatusComposer(state, observer.redactor);
  }

  show(snapshot: Snapshot, decision: Wait | Task): void {
    if (!isTask(decision)) this.#trouble = undefined;
    this.#view = { snapshot, decision };
  }

  report(progress: Progress): void {
    this.#trouble = undefined;
    if (this.#view) this.#view.progress = progress;
    this.soon();
  }

  now(): Promise<void> {
    this.cancel();
    return this.#write((previous) => this.#compose(previous));
  }

  /** Writes, and lets go of the snapshot, which a release at rest would otherwise hold until its next pass. */
  async once(): Promise<void> {
    await this.now();
    this.hide();
  }

  /** A write that fails is tried again, since a long wait may bring no other. */
  soon(since = Date.now()): void {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      const namesCause = this.#view?.progress?.problems?.some(({ reason }) => reason !== 'NotReady');
      if (namesCause || !this.services.renderer.slots.hasBacklog) void this.#persist();
      else if (Date.now() - since < CROWDED_DELAY_MS) this.soon(since);
      else this.#joinLine();
    }, PROGRESS_DELAY_MS);
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#placeInLine = undefined;
  }

  /** Nothing more is written until the next `show`. */
  hide(): void {
    this.cancel();
    this.#view = undefined;
  }

  trouble(failure: FailureInfo): Promise<void> {
    this.#trouble = failure;
    const { generation = 0 } = this.writer.resource.metadata;
    return this.#write((previous) => this.#composer.composeTrouble(headlineOfFailure(failure), generation, previous));
  }

  event(type: EventType, reason: string, message: string, outlivesNamespace = false): void {
    this.services.events.record(this.writer.resource, type, reason, this.#composer.message(message), outlivesNamespace);
  }

  /** An Event that retries of one generation would otherwise repeat. */
  warnOnce(reason: string, message: string, outlivesNamespace: boolean): void {
    const key = `${this.writer.resource.metadata.generation}${message}`;
    if (this.#warned.has(key)) return;
    if (this.#warned.size >= MAX_REMEMBERED_WARNINGS) this.#warned.clear();
    this.#warned.add(key);
    this.event('Warning', reason, message, outlivesNamespace);
  }

  /** A resource that is being deleted is UNINSTALLING, whatever it still does or waits for. */
  #write(compose: (previous: Status | undefined) => Status | undefined): Promise<void> {
    return this.writer.writeStatus((previous) => {
      const status = compose(previous);
      return status && this.writer.resource.metadata.deletionTimestamp ? { ...status, phase: 'UNINSTALLING' } : status;
    });
  }

  #persist(): Promise<unknown> {
    return this.now().catch(() => this.#view && this.soon());
  }

  #joinLine(): void {
    if (this.#placeInLine) return;
    const place: Promise<unknown> = this.services.crowdedWrites(() => this.#placeInLine === place && this.#persist());
    this.#placeInLine = place;
  }

  #compose(previous: Status | undefined): Status | undefined {
    if (!this.#view) return undefined;
    const revisions = this.#view.snapshot.inaccessible ? undefined : this.observer.release?.revisions;
    const history = revisions?.store.history ?? [];
    const newest = history.at(-1);
    return this.#composer.compose(
      { ...this.#view, history, trouble: this.#trouble },
      newest && revisions?.known(newest),
      previous,
    );
  }
}
