import type { Settings } from '../../api/release.js';
import type { Condition } from '../../api/status.js';
import type { ReleaseAccess } from '../../health/access.js';
import { DELETED } from '../../health/drift/comparison.js';
import { objectsOfRevision } from '../../health/drift/hook-edits.js';
import { owningRelease } from '../../helm/ownership.js';
import { currentLife, failedOnReadiness } from '../../helm/records/history.js';
import type { Release } from '../../helm/records/release.js';
import { isKind, keyOf } from '../../kube/objects.js';
import { allSettled } from '../../kube/timing.js';
import { isServed, readLive } from '../../objects/identity.js';
import { addRevision } from '../../values/masking/revisions.js';
import type { Redactor } from '../../values/redactor.js';
import type { Snapshot } from '../decide/snapshot.js';
import type { StateStore } from '../state/reducer.js';
import type { ObservedRelease } from './observed-release.js';
import { learnStoredSecrets, presentValues } from './stored-secrets.js';

/** The record may be forged, so an object of anyone else's counts as absent, and none is named. A Job may be cleaned up. */
async function lacksObjects(access: ReleaseAccess, stored: Release | undefined): Promise<boolean> {
  const objects = (await objectsOfRevision(access, stored)).filter(({ ref }) => !isKind(ref, 'Job.batch'));
  const found = await allSettled(objects.map(async (placed) => isServed(placed) && readLive(access, placed)));
  return found.some((live) => !live || owningRelease(live) !== keyOf(access.id));
}

/** Pods have the release's timeout to start. What has once been called a fault stays one until all is ready. */
function startingUntil(healthy: Condition | undefined, { timeoutMs }: Settings): number | undefined {
  const now = Date.now();
  if (healthy?.status !== 'False') return now + timeoutMs;
  const until = Date.parse(healthy.lastTransitionTime) + timeoutMs;
  return healthy.reason === 'Progressing' && now < until ? until : undefined;
}

/**
 * Fills in the health and drift of the newest revision, if it is deployed or has failed only on readiness. When it
 * throws, what it has not filled in is unknown.
 */
export async function observeObjects(
  release: ObservedRelease,
  snapshot: Snapshot,
  store: StateStore,
  redactor: Redactor,
  /** The condition that status has now. */
  healthy: Condition | undefined,
): Promise<void> {
  const { tracker, revisions } = release;
  const { settings, trusted, state } = snapshot;
  const newest = currentLife(snapshot.history).at(-1);
  if (!newest || snapshot.ownership.kind !== 'ours') return tracker.clear();
  const access = { ...release.access(settings, store), revisions, redactor };
  // Such a revision would be called Ready with no render to prove it.
  if (snapshot.unproven.get(newest.revision) === 'unchecked' && (snapshot.wanted.source?.failure || state.plan))
    snapshot.lacksObjects = await lacksObjects(access, (await revisions.load(access.client, newest)).release);
  if (!trusted.has(newest.revision) || (newest.status !== 'deployed' && !failedOnReadiness(newest))) return;
  if (tracker.record !== newest.uid) {
    const { release: stored } = await revisions.load(access.client, newest, { mayReuse: true });
    if (stored) await addRevision(redactor, stored, presentValues(snapshot));
    revisions.markVisited(newest);
    const objects = await objectsOfRevision(access, stored);
    redactor.addSecretsAmong(objects.map(({ object }) => object));
    tracker.follow(access, newest.uid, objects.filter(isServed));
    await tracker.restore(state.ledger.appliedFields);
  }
  const { problems, isStarting } = await tracker.health(access);
  if (isStarting && newest.status === 'deployed') snapshot.startingUntil = startingUntil(healthy, settings);
  if (problems.length > 0) await learnStoredSecrets(access, snapshot);
  snapshot.health = release.recoverySoak.review(newest, { now: problems, atFailure: state.problems }, settings.soakMs);
  const going = await release.pendingDeletions.remaining(access, state.ledger.going ?? []);
  store.dispatch({ kind: 'remembered', change: { going: going.length > 0 ? going : undefined } });
  const { restored } = store.state.ledger;
  if (newest.status !== 'deployed' || (settings.driftMode === 'Off' && !restored)) return;
  const drift = await release.drift.check({ ...access, tracker }, newest);
  if (drift.length > 0) await learnStoredSecrets(access, snapshot);
  if (settings.driftMode !== 'Off') snapshot.drift = drift;
  if (restored) snapshot.missing = drift.filter(({ what }) => what === DELETED);
}
