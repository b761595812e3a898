import { messageOf } from '../api/failure.js';
import { sameJson } from '../api/json.js';
import { type AllMasked, secretFree, words } from '../api/masked.js';
import { findCondition } from '../api/release.js';
import type { HelmReleaseSet } from '../api/set.js';
import type { SetStatus } from '../api/set-status.js';
import { keyOf } from '../kube/objects.js';
import { sleep } from '../kube/timing.js';
import type { Handle, Reconciler, Result, Supervision } from '../operator/reconciler.js';
import { failureToTell, isInternal } from '../release/errors.js';
import { SetActor } from './actions/actor.js';
import { decide, headlineOf } from './decide/decide.js';
import { type Decision, earliest, type Headline } from './decide/decision.js';
import { revisionAt } from './decide/revisions.js';
import { ownMarks } from './observe/members.js';
import { type Observation, SetObserver } from './observe/observer.js';
import type { SnapshotRef } from './revision.js';
import type { Services } from './services.js';
import { statusAfterError, statusFor } from './status.js';
import { RevisionStore } from './store.js';

/** A pass goes through every target, and each target's change asks for one. This pause keeps the cost in proportion. */
const PAUSE_MS_PER_TARGET = 0.5;

/** One set's pass: observe, decide, store the ledger, act. It only carries things between those, and has no rules. */
export class SetReconciler implements Reconciler<never> {
  readonly #store: RevisionStore;
  readonly #observer: SetObserver;
  readonly #actor: SetActor;
  #notBefore = 0;
  /** Once told, it stands until a pass gets through, so that status does not flap. */
  #interruption: Headline | undefined;

  constructor(
    private readonly services: Services,
    private readonly handle: Handle<HelmReleaseSet>,
  ) {
    const { namespace, name } = handle.writer.resource.metadata;
    this.#store = new RevisionStore(services.clusters.actingAs({ namespace, name }, undefined).client, {
      namespace,
      name,
    });
    this.#observer = new SetObserver(services, handle, this.#store);
    this.#actor = new SetActor(services, this.#observer);
  }

  async reconcile(): Promise<Result<never>> {
    const { handle, services } = this;
    const { clock } = services;
    if (!services.isWatched(handle.writer.resource.metadata.namespace)) return { kind: 'waiting', reason: 'starting' };
    if (clock.now() < this.#notBefore) await sleep(this.#notBefore - clock.now(), handle.signal);
    const seen = await this.#observer.observe(handle.writer.resource);
    handle.signal.throwIfAborted();
    const decision = decide(seen.snapshot);
    if (decision.isLeaving) return this.#leave(seen);
    await this.#saveRevision(seen, decision);
    if (!seen.snapshot.obstacle) this.#observer.references.sweep();
    if (decision.actions.length === 0) this.#interruption = undefined;
    if (!(await this.#publish(seen, decision))) return { kind: 'again' };
    if (decision.actions.length > 0) {
      const isDone = await this.#actor.perform(
        { ...seen, writer: { ...seen.writer, client: seen.writer.client.until(handle.signal) } },
        decision,
      );
      this.#interruption = undefined;
      return isDone ? { kind: 'again' } : { kind: 'waiting', reason: 'conflict', poll: true };
    }
    if (decision.stages) await this.#prune(seen, decision);
    this.#notBefore = clock.now() + seen.targets.length * PAUSE_MS_PER_TARGET;
    const { source, set } = seen;
    const nextCheck = source && !source.checking && !set.spec.suspend ? source.nextCheckAt : undefined;
    const timing = { until: earliest(decision.until, nextCheck), poll: seen.isUnwatched };
    const { phase, reason } = decision.headline;
    return phase === 'DEPLOYED' ? { kind: 'settled', ...timing } : { kind: 'waiting', reason, ...timing };
  }

  async supervise(): Promise<Supervision> {
    return { kind: 'continue' };
  }

  async report(error: unknown, errorsInARow: number): Promise<void> {
    const { logger } = this.services;
    const { resource } = this.handle.writer;
    const { metadata } = resource;
    const { redactor } = this.#observer;
    const message = words`will try again: ${redactor.redact(messageOf(error))}`;
    const set = keyOf(metadata);
    if (isInternal(error)) logger.error({ set, stack: redactor.redact(String(Object(error).stack)) }, message);
    else logger.warn({ set }, message);
    const failure = failureToTell(error, errorsInARow);
    if (!failure) return;
    const headline = headlineOf({ ...failure, message: redactor.redact(failure.message) });
    this.#interruption = metadata.deletionTimestamp ? { ...headline, phase: 'UNINSTALLING' } : headline;
    const told = this.#interruption;
    await this.#write((previous) => statusAfterError(told, resource, previous));
  }

  close(): void {
    this.#observer.close();
  }

  /** Before the ledger names it, and so before any HelmRelease does. */
  async #saveRevision({ snapshot, content, snapshots, writer }: Observation, { ledger }: Decision): Promise<void> {
    const newest = ledger.revisions?.at(-1);
    if (!content || snapshot.obstacle || snapshot.suspend || !newest || newest.id !== snapshot.wanted?.id) return;
    await this.#store.save(newest, content, snapshot.lineage);
    await this.#store.saveSnapshots(snapshots, writer, this.#observer.references.read);
  }

  /** False if the set has changed since it was observed, which voids the decision. */
  async #publish(seen: Observation, decision: Decision): Promise<boolean> {
    const { writer } = this.handle;
    const isAsSeen = (previous: SetStatus | undefined): boolean =>
      sameJson(previous?.ledger ?? {}, seen.snapshot.ledger) &&
      writer.resource.metadata.generation === seen.set.metadata.generation;
    let stands = true;
    await this.#write((previous) => {
      stands = isAsSeen(previous);
      return stands
        ? statusFor(seen, { ...decision, headline: this.#interruption ?? decision.headline }, previous)
        : undefined;
    });
    return stands;
  }

  async #write(compose: (previous: SetStatus | undefined) => AllMasked<SetStatus> | undefined): Promise<void> {
    const { writer } = this.handle;
    const [previous, status] = (await writer.writeStatus(compose)) ?? [];
    const stateOf = (each: SetStatus | undefined): unknown => [
      findCondition(each, 'Ready')?.reason,
      each?.revision,
      each?.approval?.id,
      each?.stages?.find(({ state }) => state !== 'Complete' && state !== 'Empty')?.name,
    ];
    const ready = findCondition(status, 'Ready');
    if (!ready || sameJson(stateOf(previous), stateOf(status))) return;
    const type = status?.phase === 'FAILED' ? 'Warning' : 'Normal';
    this.services.events.record(writer.resource, type, ready.reason, secretFree(ready.message));
  }

  async #prune(seen: Observation, { ledger }: Decision): Promise<void> {
    const { stages = [], complete, revisions } = ledger;
    const numbers = [revisions?.at(-1)?.number, complete, ...stages.map(({ completed }) => completed)];
    const given = [...seen.releases.values()].map((release) => ownMarks(release, seen.snapshot.lineage)?.id);
    const ids = [...numbers.map((number) => revisionAt(ledger, number)?.id), ...given];
    await this.#store.prune(
      new Set(ids.filter((id) => id !== undefined)),
      () => this.#snapshotsInUse(seen),
      seen.writer,
    );
  }

  /** A set whose CRD is deleted keeps its revisions, by which it knows its HelmReleases when it comes back. */
  async #leave(seen: Observation): Promise<Result<never>> {
    if (!seen.snapshot.deletion?.isForced)
      await this.#store.prune(new Set(), () => this.#snapshotsInUse(seen), seen.writer);
    await this.handle.writer.removeFinalizer();
    return { kind: 'again' };
  }

  #snapshotsInUse({ set }: Observation): SnapshotRef[] {
    return [...this.services.releases.in(set.metadata.namespace).values()].flatMap(({ spec }) => [
      ...((spec.valuesFrom ?? []) as SnapshotRef[]).map(({ kind, name }) => ({ kind, name })),
      ...(spec.chart.configMapRef ? [{ kind: 'ConfigMap' as const, name: spec.chart.configMapRef.name }] : []),
    ]);
  }
}
