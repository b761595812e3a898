import { messageOf } from '../api/failure.js';
import { matchesLabels, selectsAll } from '../api/label-selector.js';
import { secretFree, words } from '../api/masked.js';
import type { Notifier, NotifierLedger, Scope } from '../api/notifier.js';
import { keyOf } from '../kube/objects.js';
import type { Handle, Reconciler, Result, Supervision } from '../operator/reconciler.js';
import { deliver } from './deliver.js';
import { afterAttempt, type Outcome } from './outcome.js';
import { Pacer } from './pacer.js';
import { type Obstacle, type Receiver, receiverOf } from './receiver.js';
import { enqueue, review, type Situation } from './review.js';
import { FollowedSecret } from './secret.js';
import type { Services } from './services.js';
import { type Standing, statusOf } from './status.js';

/** A conflict or a dropped connection is not worth a status. */
const ERRORS_TO_TELL = 3;

export type Delivery = 'delivery';

/**
 * One Notifier. News goes into the outbox in status before it is sent, and leaves it after the receiver has taken it.
 * A crash in between sends it once more, with the same ids.
 */
export class NotifierReconciler implements Reconciler<Delivery> {
  readonly #secret: FollowedSecret;
  readonly #pacer: Pacer;
  /** Held until status has it, so that a write which fails repeats no message. */
  #outcome: Outcome | undefined;
  #unsubscribe: (() => void) | undefined;
  #cancelLook: (() => void) | undefined;

  constructor(
    private readonly services: Services,
    private readonly handle: Handle<Notifier>,
  ) {
    this.#secret = new FollowedSecret(services, this.#notifier.metadata.namespace, () => handle.wake('urgent'));
    this.#pacer = new Pacer(services.timing);
  }

  async reconcile(): Promise<Result<Delivery>> {
    const { clock, allowed, hasListed } = this.services;
    // A resource that is not listed yet would look deleted, and its trouble would be told again.
    if (!hasListed()) return { kind: 'waiting', reason: 'Starting', poll: true };
    if (this.#outcome) await this.#store(this.#outcome);
    const notifier = this.#notifier;
    const found = receiverOf(notifier, await this.#secret.read(notifier.spec.secretRef.name), allowed);
    const [receiver, obstacle] = 'url' in found ? [found, undefined] : [undefined, found];
    const surroundings = await this.#observe(notifier);
    if (this.#notifier.metadata.generation !== notifier.metadata.generation) return { kind: 'again' };
    const active = notifier.spec.suspend ? undefined : receiver;

    let times: (number | undefined)[] = [];
    await this.#write((before = {}) => {
      const now = clock.now();
      const mayResend = before.failure?.receiver !== receiver?.version;
      const { ledger, news, until } = review(before, { ...surroundings, now, mayResend });
      const gatheredAt = this.#pacer.gatheredAt(active ? news : [], now);
      const isGathered = gatheredAt !== undefined && gatheredAt <= now;
      times = [until, isGathered ? undefined : gatheredAt];
      return { ledger: isGathered ? enqueue(ledger, news) : ledger, obstacle, receiver: receiver?.version };
    });

    const sendAt = active && this.#sendAt(active);
    if (active && sendAt !== undefined && sendAt <= clock.now()) return this.#start(active, notifier);
    const until = Math.min(...[...times, sendAt].map((time) => time ?? Infinity));
    return { kind: 'settled', until, poll: !this.#secret.isWatched };
  }

  /** A request has a short deadline, and one that is cut off may have arrived all the same. */
  async supervise(): Promise<Supervision> {
    return { kind: 'continue' };
  }

  /** These errors are the API server's: those of a delivery are outcomes. */
  async report(error: unknown, errorsInARow: number): Promise<void> {
    if (errorsInARow < ERRORS_TO_TELL) return;
    const obstacle: Obstacle = { reason: 'InternalError', message: messageOf(error) };
    this.services.logger.warn({ notifier: keyOf(this.#notifier.metadata) }, secretFree(obstacle.message));
    await this.#write((ledger) => ({ ledger, obstacle }));
  }

  close(): void {
    this.#secret.close();
    this.#unsubscribe?.();
    this.#cancelLook?.();
  }

  get #notifier(): Notifier {
    return this.handle.writer.resource;
  }

  get #mayLookAbroad(): boolean {
    return this.#notifier.metadata.namespace === this.services.operatorNamespace;
  }

  /** Each pass goes through all subjects, so a stream of changes must not bring a pass for each. */
  readonly #lookSoon = (): void => {
    this.#cancelLook ??= this.services.clock.after(this.services.timing.look, () => {
      this.#cancelLook = undefined;
      this.handle.wake('background');
    });
  };

  async #observe({ metadata, spec, status }: Notifier): Promise<Omit<Situation, 'now' | 'mayResend'>> {
    const { subjects, namespaces, timing } = this.services;
    const home = metadata.namespace;
    const namespaceSelector = this.#mayLookAbroad ? spec.namespaceSelector : undefined;
    const scope: Scope = { selector: spec.selector, namespaceSelector, events: spec.events };
    this.#unsubscribe?.();
    this.#unsubscribe = subjects.subscribe(namespaceSelector ? undefined : home, this.#lookSoon);
    const names = namespaceSelector ? subjects.namespaces : [home];
    const labels = new Map<string, Readonly<Record<string, string>>>();
    if (![namespaceSelector, status?.ledger?.scope?.namespaceSelector].every((each) => selectsAll(each)))
      for (const name of names) if (name !== home) labels.set(name, await namespaces.of(name));
    return {
      scope,
      subjects: names.flatMap((name) => subjects.in(name)),
      reaches: ({ namespaceSelector: selector }, name) =>
        name === home || (selector !== undefined && matchesLabels(selector, labels.get(name))),
      createdAt: Date.parse(metadata.creationTimestamp ?? ''),
      steadyMs: timing.steady,
    };
  }

  /** When the outbox is due, if it holds anything. A changed spec or Secret ends the wait for a retry. */
  #sendAt({ version }: Receiver): number | undefined {
    const { outbox, failure } = this.#notifier.status?.ledger ?? {};
    if (!outbox) return undefined;
    return failure?.receiver === version && failure.retryAt ? Date.parse(failure.retryAt) : this.#pacer.notBefore;
  }

  #start(receiver: Receiver, { spec }: Notifier): Result<Delivery> {
    const outbox = this.#notifier.status?.ledger?.outbox ?? [];
    const run = async (signal: AbortSignal): Promise<void> => {
      this.#outcome = await deliver(this.services, { type: spec.type, receiver, outbox }, signal);
    };
    return { kind: 'start', task: 'delivery', run };
  }

  async #store(outcome: Outcome): Promise<void> {
    const { timing, clock, metrics, logger } = this.services;
    const { at, receiver, delivered, refused } = outcome;
    let dropped = 0;
    await this.#write((before = {}) => {
      const after = afterAttempt(before, outcome, timing, clock.random());
      dropped = after.dropped.length;
      const lastDeliveredAt = delivered.length > 0 ? new Date(at).toISOString() : undefined;
      return { ledger: after.ledger, obstacle: undefined, receiver, lastDeliveredAt };
    });
    this.#outcome = undefined;
    const { metadata, spec, status } = this.#notifier;
    if (!status?.ledger?.outbox) this.#pacer.delivered(delivered.length, at);
    const counts = { delivered: delivered.length, retried: (refused?.events.length ?? 0) - dropped, dropped };
    for (const [result, count] of Object.entries(counts)) metrics.notifications.inc({ type: spec.type, result }, count);
    const fields = { notifier: keyOf(metadata) };
    if (delivered.length > 0) logger.info(fields, words`events delivered: ${delivered.length}`);
    if (refused)
      logger.warn(fields, secretFree(`a message ${dropped ? 'was given up' : 'failed'}: ${refused.message}`));
  }

  /** After a conflict, `compose` is called again with the newer ledger. */
  async #write(
    compose: (ledger: NotifierLedger | undefined) => Pick<Standing, 'ledger' | 'obstacle'> & Partial<Standing>,
  ): Promise<void> {
    await this.handle.writer.writeStatus(() => {
      this.handle.signal.throwIfAborted();
      const notifier = this.#notifier;
      const { lastDeliveredAt = notifier.status?.lastDeliveredAt, ...standing } = compose(notifier.status?.ledger);
      const ignoresNamespaceSelector = Boolean(notifier.spec.namespaceSelector) && !this.#mayLookAbroad;
      const all = { ...standing, lastDeliveredAt, ignoresNamespaceSelector };
      // Events quote the statuses of releases, which are masked, and refusals hold nothing of the Secret.
      return secretFree(statusOf(notifier, all, this.services.clock.now()));
    });
  }
}
