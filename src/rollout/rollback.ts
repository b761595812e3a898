import { sameJson } from '../api/json.js';
import { type HookEdit, objectsOfRevision } from '../health/drift/hook-edits.js';
import { type History, lastDeployed } from '../helm/records/history.js';
import type { Release } from '../helm/records/release.js';
import { describe, isKind, type KubeObject } from '../kube/objects.js';
import { allSettled } from '../kube/timing.js';
import { leavingScale } from '../objects/apply/autoscaling.js';
import { describePath, settablePart, valueAt } from '../objects/differences.js';
import { type Address, isServed, type Placed, readLive } from '../objects/identity.js';
import { credentialsIn } from '../objects/loss/lockout/credentials.js';
import { lossBy, mayLoseData } from '../objects/loss/loss.js';
import type { Loss, Scope, Transition } from '../objects/loss/transition.js';
import { threeWayMerge } from '../objects/merge/merge.js';
import { failingOn, failureFrom, rejection } from '../objects/rejections.js';
import { sizeChange, sizeChanges } from '../objects/volumes/growth.js';
import { mounts, SIZE, TEMPLATES } from '../objects/volumes/templates.js';
import { type Earlier, loadEarlier } from '../plan/earlier.js';
import { scopeFor } from '../plan/losses.js';
import type { RolloutContext } from './context.js';
import { storeEdits } from './hooks/post-hooks.js';
import type { RunningRevision } from './hooks/progress.js';

/* A rollback is never held. It leaves as they are the fields that it could not undo without a loss, and names them. */

type Reason = Pick<Loss, 'what' | 'paths'>;

/** When the render that a revision holds was first replaced by another. 0 if the records no longer tell. */
function supersededAt(history: History, revision: number): number {
  const restores = history.find((record) => record.revision === revision)?.marks.restores;
  if (restores && Number(restores) < revision) return supersededAt(history, Number(restores));
  return history.find((record) => record.revision === revision + 1)?.createdAt ?? 0;
}

/**
 * Going back to an old password is right for the claims that have known it, as after a mistaken approval. It would lock
 * out a claim that came later. A stored render cannot be made twice, so a password is one line that no value explains.
 */
function isOlderThanData(
  history: History,
  restores: number,
  release: Release | undefined,
  wanted: readonly Placed[],
): NonNullable<Transition['isUnchosen']> {
  const since = supersededAt(history, restores);
  const given = JSON.stringify([release?.config, release?.chart.values]);
  const cameLater = ({ metadata: { name, ownerReferences, creationTimestamp = '' } }: KubeObject): boolean =>
    Date.parse(creationTimestamp) > since ||
    (!ownerReferences?.some((owner) => owner.kind !== 'StatefulSet') &&
      !wanted.some(({ object }) => mounts(object, name)));
  // Older claims can have come to know the present password only if a revision with it has worked.
  const hasWorked = (lastDeployed(history)?.revision ?? 0) > restores;
  return async ({ after, key }, claims) => {
    const value = credentialsIn(after).get(key) ?? '';
    const isPassword =
      (!value.trim().includes('\n') || value.startsWith('-----BEGIN')) && !given.includes(JSON.stringify(value));
    return isPassword && claims.some(cameLater) && (hasWorked || claims.every(cameLater));
  };
}

function shrinking(live: KubeObject, wanted: KubeObject): Reason | undefined {
  const what = 'A volume cannot shrink';
  if (isKind(live, 'PersistentVolumeClaim') && sizeChange(live, wanted) < 0) return { what, paths: [SIZE] };
  return sizeChanges(live, wanted).some((change) => change < 0) ? { what, paths: [TEMPLATES] } : undefined;
}

async function editsOf(
  context: RolloutContext,
  placed: Placed & Address,
  { scope, earlier, mayLose }: { scope: Scope; earlier: Earlier; mayLose: boolean },
): Promise<{ edits: HookEdit[]; remark?: string }> {
  const { id, ref, object } = placed;
  const live = await readLive(context, placed).catch(failingOn(ref));
  if (!live) return { edits: [] };
  const asked = { live, earlier: earlier.versions.get(id) ?? [], wanted: object };
  const versions = await leavingScale(context, asked, { wanted: scope.wanted, going: [] });
  const { merged: after } = await threeWayMerge(live, versions.earlier, versions.wanted);
  const loss = mayLose ? undefined : await lossBy(scope, { before: live, after });
  const reasons = [loss, shrinking(live, object)].filter((reason) => reason !== undefined);
  const paths = reasons
    .flatMap((reason) => reason.paths)
    .filter((path) => !sameJson(valueAt(live, path), valueAt(after, path)));
  return {
    edits: paths.map((path) => settablePart(object, path)).map((path) => ({ id, path, value: valueAt(live, path) })),
    remark: `${describe(ref)} keeps its ${paths.map(describePath).join(' and ')}. ${reasons.map(({ what }) => what).join('. ')}`,
  };
}

/** Stores those fields with the revision, so that they stand through retries and are no drift. */
export async function leaveData(context: RolloutContext, running: RunningRevision, mayLose: boolean): Promise<void> {
  const { info } = running.stored;
  const [release, earlier] = await Promise.all([
    context.revisions.store.unpack(running.stored),
    loadEarlier(context, info.revision),
  ]);
  const objects = await objectsOfRevision(context, release);
  const isUnchosen = isOlderThanData(context.revisions.store.history, Number(info.marks.restores), release, objects);
  const scope = scopeFor(context, earlier, objects, { purpose: 'rollback', isUnchosen });
  const risky = objects
    .filter(isServed)
    .filter(({ object }) => mayLoseData(object) || isKind(object, 'PersistentVolumeClaim'));
  const found = await allSettled(risky.map((placed) => editsOf(context, placed, { scope, earlier, mayLose })));
  const left = found.filter(({ edits }) => edits.length > 0);
  const [first] = risky.filter(({ id }) => id === left[0]?.edits[0]?.id);
  if (!first) return;
  for (const { remark = '' } of left) context.remark('DataKept', remark);
  if (
    await storeEdits(
      context,
      running,
      left.flatMap(({ edits }) => edits),
    )
  )
    return;
  const message = 'rolling it back would lose data, and the record has no room for what must stay; upgrade instead';
  throw failureFrom([rejection(first.ref, 'Invalid', message)]);
}
