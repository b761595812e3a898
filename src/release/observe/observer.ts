import { Failure, type FailureInfo, messageOf } from '../../api/failure.js';
import { findCondition, type HelmRelease, isReady, requestsOf, settingsOf } from '../../api/release.js';
import { type WindowState, windowState } from '../../api/windows.js';
import { type History, lastDeployed } from '../../helm/records/history.js';
import { hasCode } from '../../kube/errors.js';
import type { Priority } from '../../operator/queue.js';
import type { Handle } from '../../operator/reconciler.js';
import { Allowance } from '../../shares/allowance.js';
import { Redactor } from '../../values/redactor.js';
import type { Identities } from '../clusters.js';
import { explainUncorrected } from '../decide/found.js';
import type { Move } from '../decide/moves.js';
import { emptySnapshot, type Snapshot, type Wanted } from '../decide/snapshot.js';
import { failureOrThrow, isOutage } from '../errors.js';
import { ChartFollower } from '../inputs/chart-follower.js';
import { ChartInputs } from '../inputs/chart-inputs.js';
import { ChartOrder } from '../inputs/chart-order.js';
import { Decryptor } from '../inputs/decryption.js';
import { looseOnlyDigests, redeployMark } from '../inputs/digests.js';
import { type Carried, InputsObserver } from '../inputs/observer.js';
import { QuietPeriod } from '../inputs/quiet-period.js';
import { References } from '../inputs/references.js';
import { StoredChartReader } from '../inputs/stand-in.js';
import { type Rules, underRules } from '../policy/rules.js';
import type { Services } from '../services.js';
import type { StateStore } from '../state/reducer.js';
import { askedBy } from '../state/state.js';
import { checkResource } from './check-resource.js';
import { observeDeletion } from './deletion.js';
import { FluxObserver } from './flux.js';
import { admitAccounts, admitCluster } from './moves.js';
import { observeObjects } from './objects.js';
import { ObservedRelease } from './observed-release.js';
import { ownerFor } from './ownership.js';
import { observeRecords, readReused, recordToReuse } from './records.js';

/** The search for an opening is long when there is none, so it is repeated only this often. */
const NO_OPENING_MS = 3_600_000;

/** Gathers one release's snapshots. It writes nothing to the cluster, and remembers what watches keep current. */
export class Observer {
  readonly redactor = new Redactor();
  readonly quiet = new QuietPeriod();
  readonly allowance: Allowance;
  /** Of the last snapshot; undefined while the release is inaccessible. */
  identities: Identities | undefined;
  release: ObservedRelease | undefined;

  readonly #references: References;
  readonly #inputs: InputsObserver;
  readonly #chartOrder: ChartOrder;
  readonly #flux = new FluxObserver();
  #carried: Carried = { reused: {}, looseOnly: [], redeploy: undefined, running: undefined, isInstall: true };
  /** What the last snapshot's inputs were made from, if a change to that outdates it. */
  #basis: string | undefined;
  /** Whether the snapshot that is being made rests on something that no watch reports. */
  #isUnwatched = false;
  /** `background` until a release that was found at start-up has been gone through, so that new work goes first. */
  #priority: Priority;
  #reusedFrom: string | undefined;
  #observeToken: string | undefined;
  #closed: { generation: number | undefined; window: WindowState; until: number } | undefined;
  #checked: { generation: number | undefined; failure: FailureInfo | undefined } | undefined;

  constructor(
    private readonly services: Services,
    private readonly handle: Handle<HelmRelease>,
    private readonly store: StateStore,
  ) {
    const { namespace, name } = handle.writer.resource.metadata;
    const party = { namespace, name };
    this.allowance = new Allowance(services.manifestMemory, { party, signal: handle.signal });
    this.#references = new References(this.#wake);
    this.#priority = handle.isFromStartUp ? 'background' : 'urgent';
    const newFollower = (): ChartFollower =>
      new ChartFollower(
        services,
        (isPeriodic) => handle.wake(isPeriodic ? 'background' : this.#priority),
        handle.isFromStartUp ? services.startedAt : undefined,
        party,
      );
    const storedChart = new StoredChartReader(
      services.source,
      () => this.release && { revisions: this.release.revisions, client: this.release.identity.client },
      store,
    );
    this.#inputs = new InputsObserver(services, {
      read: this.#references.read,
      peers: handle.peers,
      follower: newFollower(),
      majorFollower: newFollower(),
      chartInputs: new ChartInputs(services.source, storedChart),
      redactor: this.redactor,
      decryptor: new Decryptor(services.sops, { party, signal: handle.signal }),
      lookAgain: () => {
        this.#isUnwatched = true;
      },
    });
    this.#chartOrder = new ChartOrder(services.sourceChecks, handle, () => this.#inputs.checkSourceNow());
  }

  /** The records as they were last read or written, which during a task is newer than its snapshot. */
  get history(): History {
    return this.release?.revisions.store.history ?? [];
  }

  async observe(resource: HelmRelease): Promise<Snapshot> {
    const { services, handle, store } = this;
    const deleting = Boolean(resource.metadata.deletionTimestamp);
    const snapshot = emptySnapshot(resource, store.state, Date.now());
    this.#isUnwatched = false;
    const isAsked = snapshot.requests.observe !== this.#observeToken;
    if (isAsked) this.#references.distrust();
    snapshot.invalid = await this.#invalid(resource);
    if (!snapshot.invalid) snapshot.window = this.#window(resource);
    snapshot.rules = await this.rulesNow(resource);
    snapshot.settings = underRules(snapshot.settings, snapshot.rules);
    try {
      Object.assign(snapshot, await this.#observeRecords(resource, isAsked));
      snapshot.flux = await this.#observeFlux(snapshot);
    } catch (error) {
      snapshot.inaccessible = this.#accessFailure(error, deleting && Boolean(resource.spec.kubeConfig));
      this.identities = undefined;
    }
    this.#observeToken = snapshot.requests.observe;
    const { identities, release } = this;
    if (deleting)
      snapshot.deletion = await observeDeletion(
        services.clusters,
        handle.peers,
        resource,
        identities?.target.cluster.client,
      );
    else if (identities && release && !snapshot.invalid) {
      await this.#carryOver(release, snapshot);
      snapshot.wanted = await this.#observeInputs(resource, identities, this.#carried);
      // Inputs that never stand still would otherwise never be deployed.
      this.#basis = this.quiet.isOverdue(Date.now()) ? undefined : snapshot.wanted.fingerprint;
      await this.#observeObjects(release, snapshot);
    }
    this.#references.sweep();
    release?.revisions.letGo();
    if (!snapshot.wanted.source?.checking) this.#priority = 'urgent';
    // An owner outside the watch may be removed without a change to the records.
    const isUnwatched = this.#isUnwatched || snapshot.ownership.kind === 'taken';
    return { ...snapshot, isUnwatched, state: store.state, now: Date.now() };
  }

  /** Only the resource and its inputs, since the task that began with `start` has the records in hand. */
  async observeDuringTask(resource: HelmRelease, start: Snapshot): Promise<Snapshot> {
    const asked = askedBy(resource);
    const isSameSpec = asked === start.asked && !start.deletion;
    // A failed look changes nothing: the task meets the same cluster, and says so.
    const wanted = isSameSpec ? await this.#wanted(resource).catch((): Wanted => ({})) : {};
    if (wanted.fingerprint !== undefined) wanted.changingUntil = this.quiet.rolloutStandsUntil(Date.now());
    const window = isSameSpec ? this.#window(resource) : start.window;
    const rules = await this.rulesNow(resource).catch(() => start.rules);
    const { history, store } = this;
    return {
      ...start,
      rules,
      settings: underRules(isSameSpec ? settingsOf(resource) : start.settings, rules),
      asked,
      wanted,
      window,
      history,
      requests: requestsOf(resource),
      state: store.state,
      now: Date.now(),
    };
  }

  async rulesNow(resource: HelmRelease): Promise<Rules> {
    const { policies, clusters } = this.services;
    const { isUnread = false, ...rules } = await policies.rulesFor(resource, clusters.operator, this.#references.read);
    // A watch does not tell when it works again, and only a release that waits needs to know.
    this.#isUnwatched ||= isUnread && this.#mayWaitForPolicy(resource);
    const ignoresPolicies = policies.isBlind || undefined;
    if (ignoresPolicies !== this.store.state.ledger.ignoresPolicies)
      this.store.dispatch({ kind: 'remembered', change: { ignoresPolicies } });
    return rules;
  }

  /** A settled release needs no pass: its next one, and each rollout just before it begins, read the rules anew. */
  policiesChanged(): void {
    if (this.#mayWaitForPolicy(this.handle.writer.resource)) this.#wake();
  }

  /** A user has asked for something, so drift is looked for anew. */
  lookAfresh({ atSource }: { atSource: boolean }): void {
    this.#priority = 'urgent';
    if (atSource) this.#inputs.checkSourceNow(true);
    this.release?.resetDrift();
  }

  /** Whether a rollout that has written nothing yet should not begin after all. */
  async isOutdated(resource: HelmRelease): Promise<boolean> {
    const basis = this.#basis;
    const waits = ({ blockedBy, delayedBy }: Wanted): boolean => Boolean(blockedBy ?? delayedBy);
    if (basis === undefined) return Boolean(resource.spec.dependsOn?.length) && waits(await this.#wanted(resource));
    this.#references.distrust();
    const current = await this.handle.writer.reread();
    if (current.metadata.generation !== resource.metadata.generation) return true;
    const wanted = await this.#wanted(current);
    return waits(wanted) || wanted.fingerprint !== basis;
  }

  close(): void {
    this.allowance.giveBack();
    this.#references.close();
    this.release?.close();
  }

  /** A watch names the object that has changed. Without a name it has only listed, as all do at start-up. */
  readonly #wake = (name?: string): void => this.handle.wake(name === undefined ? this.#priority : 'urgent');

  #mayWaitForPolicy(resource: HelmRelease): boolean {
    const { plan, ledger } = this.store.state;
    return Boolean(plan || ledger.ignoresPolicies) || this.handle.hasTask() || !isReady(resource);
  }

  async #wanted(resource: HelmRelease): Promise<Wanted> {
    const redeploy = redeployMark(requestsOf(resource).redeploy, []) ?? this.#carried.redeploy;
    return this.identities ? this.#observeInputs(resource, this.identities, { ...this.#carried, redeploy }) : {};
  }

  async #observeInputs(resource: HelmRelease, identities: Identities, carried: Carried): Promise<Wanted> {
    const wanted = await this.#inputs.observe(resource, settingsOf(resource), identities, carried);
    wanted.delayedBy = this.#chartOrder.delayOf(resource, wanted, this.history);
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
    if (outageCounts && isOutage(error)) {
      this.#isUnwatched = true;
      return { reason: 'ClusterUnavailable', message: error.message };
    }
    const failure = failureOrThrow(
      hasCode(error, 403) ? new Failure('NotAllowed', `the release's records cannot be read: ${error.message}`) : error,
    );
    this.#isUnwatched ||= failure.reason === 'NotAllowed';
    return failure;
  }

  async #observeRecords(resource: HelmRelease, isAsked: boolean): Promise<Partial<Snapshot>> {
    const { services, handle, store } = this;
    const widening = admitAccounts(store, resource, services.clusters.accountsOf(resource));
    if (widening) {
      this.release?.close();
      this.release = undefined;
      return this.#heldBy(widening);
    }
    const identities = await services.clusters.identitiesOf(resource, this.#references.read);
    if (!this.release?.isFor(identities.target)) {
      this.release?.close();
      // A task follows the records and the objects itself.
      this.release = new ObservedRelease(
        resource,
        identities.target,
        this.allowance,
        (name) => handle.hasTask() || this.#wake(name),
        () => services.renderer.slots.hasBacklog,
      );
    }
    // The watches of a remote cluster that is down only fall silent, and `observe` asks how things are now.
    const isLive = resource.metadata.deletionTimestamp || (isAsked && resource.spec.kubeConfig);
    const history = await this.release.history(Boolean(isLive));
    const marks = resource.spec.kubeConfig && (await services.clusters.marksOf(identities.target.cluster));
    const leaving = marks && admitCluster(store, resource, marks, history);
    if (leaving) return this.#heldBy(leaving);
    this.identities = identities;
    const records = { revisions: this.release.revisions, client: this.release.identity.client, store };
    const others = { peers: handle.peers, client: services.clusters.local.client };
    return observeRecords(records, others, resource, ownerFor(resource, identities.clusterId));
  }

  async #observeFlux(snapshot: Snapshot): Promise<Snapshot['flux']> {
    const { identities, release } = this;
    if (!identities || !release) return undefined;
    const access = { identities, revisions: release.revisions, read: this.#references.read };
    const flux = await this.#flux.observe(access, snapshot);
    this.#isUnwatched ||= flux?.state === 'unreadable';
    if (flux) this.redactor.addNames(flux.origin.namespace, flux.origin.name);
    return flux;
  }

  #heldBy(move: Move): Partial<Snapshot> {
    this.identities = undefined;
    return { move, inaccessible: move.failure };
  }

  async #carryOver({ revisions, identity }: ObservedRelease, snapshot: Snapshot): Promise<void> {
    const from = recordToReuse(snapshot);
    const key = from && `${from.uid} ${snapshot.generation}`;
    if (key !== this.#reusedFrom) {
      this.#carried = { ...this.#carried, reused: await readReused({ revisions, client: identity.client }, snapshot) };
      this.#reusedFrom = key;
    }
    const { requests, history, running } = snapshot;
    const redeploy = redeployMark(requests.redeploy, history);
    const looseOnly = looseOnlyDigests(history);
    this.#carried = { ...this.#carried, redeploy, looseOnly, running, isInstall: !lastDeployed(history) };
  }

  /** A failure in reading health and drift leaves them unknown and holds up nothing. */
  async #observeObjects(release: ObservedRelease, snapshot: Snapshot): Promise<void> {
    try {
      const healthy = findCondition(this.handle.writer.resource.status, 'Healthy');
      await observeObjects(release, snapshot, this.store, this.redactor, healthy);
      snapshot.drift = explainUncorrected(snapshot);
      this.#isUnwatched ||= Boolean(snapshot.drift?.some((drift) => drift.refused));
    } catch (error) {
      this.services.shutdown.throwIfAborted();
      this.services.logger.debug(
        { release: release.revisions.store.id },
        `health or drift is unknown: ${this.redactor.redact(messageOf(error))}`,
      );
      this.#isUnwatched = true;
    }
  }
}
