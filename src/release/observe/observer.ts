import { Failure, type FailureInfo, messageOf } from '../../api/failure.js';
import { type HelmRelease, requestsOf, settingsOf } from '../../api/release.js';
import { type WindowState, windowState } from '../../api/windows.js';
import { currentLife, type RecordInfo } from '../../helm/records/history.js';
import { ConnectionError, hasCode } from '../../kube/errors.js';
import { recordedValues } from '../../values/recorded.js';
import { Redactor } from '../../values/redactor.js';
import type { Identities } from '../clusters.js';
import type { ReleaseState, Snapshot, Wanted } from '../decide/snapshot.js';
import { ChartFollower } from '../inputs/chart-follower.js';
import { redeployMark } from '../inputs/digests.js';
import { type Carried, failureOrThrow, InputsObserver } from '../inputs/observer.js';
import { QuietPeriod } from '../inputs/quiet-period.js';
import { References } from '../inputs/references.js';
import type { Services } from '../services.js';
import { checkResource } from './check-resource.js';
import { observeDeletion } from './deletion.js';
import { observeObjects } from './objects.js';
import { ObservedRelease } from './observed-release.js';
import { ownerFor } from './ownership.js';
import { observeRecords } from './records.js';

/** The search for an opening is long when there is none, so it is repeated only this often. */
const NO_OPENING_MS = 3_600_000;

export interface Wakers {
  /** The spec's references or its source may have changed. */
  inputs(name?: string): void;
  /** A periodic check of the source has ended. */
  periodic(): void;
  /** The records or the objects may have changed. */
  release(name?: string): void;
}

/** Gathers one release's snapshots. It writes nothing to the cluster, and remembers what watches keep current. */
export class Observer {
  readonly redactor = new Redactor();
  readonly follower: ChartFollower;
  readonly quiet = new QuietPeriod();
  /** Of the last snapshot; undefined while the release is inaccessible. */
  identities: Identities | undefined;
  release: ObservedRelease | undefined;
  /** Whether the last snapshot depends on something that no watch reports. */
  needsAnotherLook = false;

  readonly #references: References;
  readonly #inputs: InputsObserver;
  #carried: Carried = { reused: {}, redeploy: undefined };
  /** What the last snapshot's inputs were made from, if a change to that outdates it. */
  #basis: string | undefined;
  #reusedFrom: string | undefined;
  #closed: { generation: number | undefined; window: WindowState; until: number } | undefined;
  #checked: { generation: number | undefined; failure: FailureInfo | undefined } | undefined;

  constructor(
    private readonly services: Services,
    private readonly wake: Wakers,
    knownSince: number | undefined,
    /** Reads the HelmRelease from the server. */
    private readonly reread: () => Promise<HelmRelease | undefined>,
  ) {
    this.#references = new References(wake.inputs);
    this.follower = new ChartFollower(services.source, services.metrics, wake, knownSince);
    const lookAgain = (): void => {
      this.needsAnotherLook = true;
    };
    this.#inputs = new InputsObserver(services, {
      read: this.#references.read,
      follower: this.follower,
      redactor: this.redactor,
      lookAgain,
    });
  }

  async observe(resource: HelmRelease, state: ReleaseState): Promise<Snapshot> {
    const [settings, requests] = [settingsOf(resource), requestsOf(resource)];
    const deleting = Boolean(resource.metadata.deletionTimestamp);
    this.needsAnotherLook = false;
    const invalid = await this.#invalid(resource);
    const snapshot: Snapshot = {
      now: Date.now(),
      generation: resource.metadata.generation ?? 0,
      settings,
      requests,
      state,
      invalid,
      history: [],
      trusted: new Set(),
      ownership: { kind: 'free' },
      elsewhere: [],
      wanted: {},
      window: invalid ? { open: true } : this.#window(resource),
    };
    try {
      await this.#observeRecords(resource, snapshot, state);
    } catch (error) {
      snapshot.inaccessible = this.#accessFailure(error, deleting && Boolean(settings.kubeConfig));
      this.identities = undefined;
    }
    const { identities, release } = this;
    if (deleting) snapshot.deletion = await observeDeletion(this.services, resource, identities?.target.cluster.client);
    else if (identities && release && !invalid) {
      await this.#carryOver(release, snapshot);
      snapshot.wanted = await this.#observeInputs(resource, identities, this.#carried);
      // Inputs that never stand still would otherwise never be deployed.
      this.#basis = this.quiet.isOverdue(Date.now()) ? undefined : snapshot.wanted.fingerprint;
      await this.#observeObjects(release, snapshot);
    }
    this.#references.sweep();
    return { ...snapshot, now: Date.now() };
  }

  /** Only the inputs, for a look while a rollout has the records in hand. */
  async wanted(resource: HelmRelease): Promise<Wanted> {
    const redeploy = redeployMark(requestsOf(resource).redeploy, []) ?? this.#carried.redeploy;
    return this.identities ? this.#observeInputs(resource, this.identities, { ...this.#carried, redeploy }) : {};
  }

  /** Whether a rollout that has written nothing yet should not begin after all. */
  async isOutdated(resource: HelmRelease): Promise<boolean> {
    const basis = this.#basis;
    if (basis === undefined) return Boolean(resource.spec.dependsOn?.length && (await this.wanted(resource)).blockedBy);
    this.#references.distrust();
    const current = await this.reread();
    if (!current || current.metadata.generation !== resource.metadata.generation) return true;
    const { blockedBy, fingerprint } = await this.wanted(current);
    return Boolean(blockedBy) || fingerprint !== basis;
  }

  close(): void {
    this.#references.close();
    this.release?.close();
  }

  async #observeInputs(resource: HelmRelease, identities: Identities, carried: Carried): Promise<Wanted> {
    const wanted = await this.#inputs.observe(resource, settingsOf(resource), identities, carried);
    const now = Date.now();
    // What an operator finds as it starts is no change, unless status has not seen it either.
    this.quiet.note(
      wanted.fingerprint ?? '',
      now,
      resource.status?.observedGeneration !== resource.metadata.generation,
    );
    return { ...wanted, changingUntil: wanted.fingerprint === undefined ? undefined : this.quiet.until(now) };
  }

  async #invalid(resource: HelmRelease): Promise<FailureInfo | undefined> {
    const { generation } = resource.metadata;
    if (!this.#checked || this.#checked.generation !== generation) {
      this.#checked = { generation, failure: await checkResource(resource).then(() => undefined, failureOrThrow) };
    }
    return this.#checked.failure;
  }

  #window({ metadata: { generation }, spec }: HelmRelease): WindowState {
    const now = Date.now();
    if (this.#closed && this.#closed.generation === generation && now < this.#closed.until) return this.#closed.window;
    const window = windowState(spec.windows ?? [], now);
    this.#closed = window.open ? undefined : { generation, window, until: window.opensAt ?? now + NO_OPENING_MS };
    return window;
  }

  /** A dead remote cluster counts during a deletion, so that `Orphan` can still let the resource go. */
  #accessFailure(error: unknown, outageCounts: boolean): FailureInfo {
    if (outageCounts && (error instanceof ConnectionError || hasCode(error, 401))) {
      this.needsAnotherLook = true;
      return { reason: 'ClusterUnavailable', message: error.message };
    }
    const failure = failureOrThrow(
      hasCode(error, 403) ? new Failure('NotAllowed', `the release's records cannot be read: ${error.message}`) : error,
    );
    this.needsAnotherLook ||= failure.reason === 'NotAllowed';
    return failure;
  }

  async #observeRecords(resource: HelmRelease, snapshot: Snapshot, state: ReleaseState): Promise<void> {
    const identities = await this.services.clusters.identitiesOf(resource, this.#references.read);
    if (!this.release?.isFor(identities.target)) {
      this.release?.close();
      this.release = new ObservedRelease(resource, identities.target, this.wake.release);
    }
    this.identities = identities;
    const self = ownerFor(resource, identities.clusterId);
    Object.assign(snapshot, await observeRecords(this.services, resource, { release: this.release, self, state }));
    // The owner may be removed without a change to the records.
    this.needsAnotherLook ||= snapshot.ownership.kind === 'taken';
  }

  async #carryOver(
    { revisions, identity }: ObservedRelease,
    { history, settings, requests, trusted, ownership, state }: Snapshot,
  ): Promise<void> {
    const usable = (record: RecordInfo): boolean =>
      ['deployed', 'superseded'].includes(record.status) &&
      (ownership.kind === 'unowned' && !state.ledger.renders?.length ? requests.adopt : trusted.has(record.revision));
    const from = settings.reuseValues ? currentLife(history).findLast(usable) : undefined;
    if (from?.uid !== this.#reusedFrom) {
      this.#carried = {
        ...this.#carried,
        reused: recordedValues(from && (await revisions.load(identity.client, from)).release),
      };
      this.#reusedFrom = from?.uid;
    }
    this.#carried = { ...this.#carried, redeploy: redeployMark(requests.redeploy, history) };
  }

  /** A failure in reading health and drift leaves them unknown and holds up nothing. */
  async #observeObjects(release: ObservedRelease, snapshot: Snapshot): Promise<void> {
    try {
      await observeObjects(release, snapshot, this.redactor);
      this.needsAnotherLook ||= Boolean(snapshot.drift?.some((drift) => drift.refused));
    } catch (error) {
      this.services.shutdown.throwIfAborted();
      this.services.logger.debug(
        { release: release.revisions.store.id },
        `health or drift is unknown: ${this.redactor.redact(messageOf(error))}`,
      );
      this.needsAnotherLook = true;
    }
  }
}
