import { type HelmRelease, type Settings, settingsOf } from '../../api/release.js';
import type { ReleaseAccess } from '../../health/access.js';
import type { WatchedObject } from '../../health/cluster.js';
import { DriftWatch } from '../../health/drift/drift.js';
import { PendingDeletions } from '../../health/pending-deletions.js';
import { RecoverySoak } from '../../health/readiness/recovery-soak.js';
import { Tracker } from '../../health/tracker.js';
import type { History } from '../../helm/records/history.js';
import { Revisions } from '../../helm/records/revisions.js';
import { RecordStore } from '../../helm/records/store.js';
import { SECRETS } from '../../kube/objects.js';
import type { Subscription } from '../../kube/watch-pool.js';
import type { Allowance } from '../../shares/allowance.js';
import type { Identity } from '../inputs/references.js';
import type { StateStore } from '../state/reducer.js';

/** A release in one cluster, as one account sees it: its records, its objects, and the watches on both. */
export class ObservedRelease {
  readonly revisions: Revisions;
  readonly tracker: Tracker;
  readonly drift = new DriftWatch();
  readonly recoverySoak: RecoverySoak;
  readonly pendingDeletions: PendingDeletions;
  readonly #records: Subscription<WatchedObject>;

  constructor(
    resource: HelmRelease,
    readonly identity: Identity,
    allowance: Allowance,
    onChange: (name?: string) => void,
    isCrowded?: () => boolean,
  ) {
    const { releaseName: name, targetNamespace: namespace } = settingsOf(resource);
    this.revisions = new Revisions(new RecordStore({ name, namespace }, allowance));
    this.#records = identity.cluster.watches.subscribe(SECRETS, namespace, { group: name }, onChange);
    this.tracker = new Tracker(isCrowded);
    this.tracker.listen(onChange);
    this.recoverySoak = new RecoverySoak(onChange);
    this.pendingDeletions = new PendingDeletions(onChange);
  }

  /** Looks for drift afresh, as when the settings have changed or someone asks. */
  resetDrift(): void {
    this.drift.reset();
    this.tracker.doubtInexact();
  }

  isFor({ cluster, user }: Identity): boolean {
    return cluster === this.identity.cluster && user === this.identity.user;
  }

  access(settings: Settings, store: StateStore): ReleaseAccess {
    const { cluster, client } = this.identity;
    return { id: this.revisions.store.id, settings, ledger: () => store.state.ledger, cluster, client };
  }

  /** The records as they are now. With `live`, the watch's word is not taken for it. */
  async history(live = false): Promise<History> {
    const { store } = this.revisions;
    await this.#records.started();
    const records = this.#records.members(store.id.name).flatMap((watched) => watched.record ?? []);
    const watched =
      this.#records.informed && !live ? { records, resourceVersion: this.#records.resourceVersion } : undefined;
    // The watch has the operator's rights, so an account's first look is its own.
    return store.refresh(this.identity.client, watched, !this.identity.user);
  }

  close(): void {
    this.#records.close();
    this.tracker.clear();
    this.recoverySoak.end();
    this.pendingDeletions.close();
  }
}
