import { requestsOf, settingsOf } from '../../src/api/release.js';
import { emptySnapshot } from '../../src/release/decide/snapshot.js';
import { failureOrThrow } from '../../src/release/errors.js';
import { ChartFollower } from '../../src/release/inputs/chart-follower.js';
import { ChartOrder } from '../../src/release/inputs/chart-order.js';
import { waitsOf } from '../../src/release/inputs/dependencies.js';
import { QuietPeriod } from '../../src/release/inputs/quiet-period.js';
import { observeDeletion } from '../../src/release/observe/deletion.js';
import { admitAccounts } from '../../src/release/observe/moves.js';
import { ownerFor } from '../../src/release/observe/ownership.js';
import { observeRecords } from '../../src/release/observe/records.js';
import { askedBy } from '../../src/release/state/state.js';
import { Allowance } from '../../src/shares/allowance.js';
import { Redactor } from '../../src/values/redactor.js';
import { contentOf } from './actor.js';
import type { Connection } from './cluster.js';
import { Records } from './records.js';

/** Follows the source, dependencies, accounts, ownership and deletion with the real code. It knows no health or drift. */
export class SimulatedObserver {
  readonly redactor = new Redactor();
  readonly quiet = new QuietPeriod();
  readonly allowance = new Allowance();
  readonly records: Records;
  readonly #follower: ChartFollower;
  readonly #chartOrder: ChartOrder;

  constructor(
    private readonly services,
    private readonly connection: Connection,
    private readonly handle,
    private readonly store,
  ) {
    const { wake, writer } = handle;
    this.records = new Records(connection, settingsOf(writer.resource).releaseName);
    this.#follower = new ChartFollower(services, (isPeriodic) => wake(isPeriodic ? 'background' : 'urgent'), undefined);
    this.#chartOrder = new ChartOrder(services.sourceChecks, handle, () => this.#follower.checkNow());
  }

  get history() {
    return this.records.history;
  }

  /** Takes a watch's word on anything but a HelmRelease. */
  notice(topic: string) {
    const { wake, hasTask, writer } = this.handle;
    if (
      topic === 'shared' ? writer.resource.spec.valuesFrom : topic === `records ${this.records.release}` && !hasTask()
    )
      wake('urgent');
  }

  async observe(resource) {
    const { services, connection: client, store, handle } = this;
    const { peers } = handle;
    const snapshot = emptySnapshot(resource, store.state, services.clock.now());
    const move = admitAccounts(store, resource, { home: resource.spec.serviceAccountName });
    if (move) Object.assign(snapshot, { move, inaccessible: move.failure });
    else {
      await this.records.refresh();
      const records = { revisions: this.records, client, store };
      Object.assign(
        snapshot,
        await observeRecords(records, { peers, client }, resource, ownerFor(resource, undefined)),
      );
    }
    if (resource.metadata.deletionTimestamp)
      snapshot.deletion = await observeDeletion(services.clusters, peers, resource, client);
    else if (!move) snapshot.wanted = await this.wanted(resource);
    const isUnwatched = snapshot.ownership.kind === 'taken';
    return { ...snapshot, isUnwatched, state: store.state, now: services.clock.now() };
  }

  async observeDuringTask(resource, start) {
    const asked = askedBy(resource);
    const wanted = asked === start.asked && !start.deletion ? await this.wanted(resource).catch(() => ({})) : {};
    const { history, store, services } = this;
    const requests = requestsOf(resource);
    return { ...start, asked, wanted, history, requests, state: store.state, now: services.clock.now() };
  }

  /** In place of a digest stands the content itself. */
  async wanted(resource) {
    const { connection, handle, services } = this;
    const { spec, metadata, status } = resource;
    const waits = await waitsOf(resource, { peers: handle.peers, home: {}, isWatched: () => true }).catch((error) => ({
      failure: failureOrThrow(error),
    }));
    if (waits.failure) return waits;
    const { blockedBy, delayedBy: busy } = waits;
    const shared = spec.valuesFrom && (await connection.call(() => connection.cluster.shared));
    const values = { ...spec.values, shared };
    const source = this.#follower.follow({}, settingsOf(resource), !blockedBy && !spec.suspend);
    const inputs = source.chart && { chart: source.chart, digest: contentOf(source.chart.version, values) };
    const delayedBy = this.#chartOrder.delayOf(resource, { inputs, delayedBy: busy }, this.history);
    const now = services.clock.now();
    if (shared) this.quiet.note(metadata.generation + shared, now, status?.observedGeneration !== metadata.generation);
    return { blockedBy, delayedBy, source, inputs, spec: contentOf('', values), changingUntil: this.quiet.until(now) };
  }

  lookAfresh({ atSource }) {
    if (atSource) this.#follower.checkNow(true);
  }

  close() {}
}
