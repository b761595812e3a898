import { currentLife, failedOnReadiness } from '../helm/history.js';
import { parseManifest } from '../helm/manifest.js';
import { isServed, placeOwned } from '../objects/identity.js';
import type { Redactor } from '../values/redactor.js';
import type { ObservedRelease } from './observed-release.js';
import type { Snapshot } from './snapshot.js';

/**
 * Fills in the health and drift of the newest revision, if it is deployed or has failed only on readiness. When it
 * throws, what it has not filled in is unknown.
 */
export async function observeObjects(release: ObservedRelease, snapshot: Snapshot, redactor: Redactor): Promise<void> {
  const { tracker, revisions } = release;
  const { settings, vouched, notes } = snapshot;
  const newest = currentLife(snapshot.history).at(-1);
  if (!newest || snapshot.ownership.kind !== 'ours') return tracker.clear();
  if (!vouched.has(newest.revision) || (newest.status !== 'deployed' && !failedOnReadiness(newest))) return;
  const access = release.access(settings);
  if (tracker.record !== newest.uid) {
    const items = parseManifest((await revisions.load(access.client, newest)).release?.manifest ?? '');
    redactor.addSecretsAmong(items.map((item) => item.object));
    tracker.follow(access, newest.uid, (await placeOwned(access, items)).filter(isServed));
    await tracker.restore(notes.ledger.appliedFields);
  }
  const { problems } = await tracker.health(access);
  snapshot.health = release.probation.review(newest, { now: problems, atFailure: notes.problems }, settings.soakMs);
  if (newest.status === 'deployed' && settings.driftMode !== 'Off')
    snapshot.drift = await release.drift.check({ ...access, revisions, tracker }, newest);
}
