import { Failure } from '../../api/failure.js';
import { digestOf } from '../../api/json.js';
import {
  editsAmong,
  editsSince,
  type HookEdit,
  hookEditsOf,
  objectsOfRevision,
  withHookEdits,
} from '../../health/drift/hook-edits.js';
import { isUntouched } from '../../health/tracker.js';
import { hooksFor, isTask } from '../../helm/order.js';
import { type HookEvent, unpackRelease } from '../../helm/records/release.js';
import { ignoring } from '../../kube/errors.js';
import { isServed } from '../../objects/identity.js';
import type { RolloutContext } from '../context.js';
import { hasReached, type Journal, runHooks } from './hooks.js';

/** Whether the event has a Job or Pod, which may change the release's objects. */
export function hasJobs({ hooks }: Journal, event: HookEvent): boolean {
  return hooksFor(hooks, event).some(isTask);
}

/** What others have changed so far, which must not pass for the hooks' work. */
async function editsBeforeHooks(context: RolloutContext, journal: Journal): Promise<HookEdit[]> {
  const touched = context.tracker.entries.filter((entry) => !isUntouched(entry)).map(({ id }) => id);
  if (touched.length === 0) return [];
  const objects = (await objectsOfRevision(context, await unpackRelease(journal.stored.packed))).filter(isServed);
  return editsAmong(
    context,
    objects.filter(({ id }) => touched.includes(id)),
    objects,
  );
}

/** Stores with the revision what has changed in its objects, so that it stands. Says whether anything has. */
export async function recordHookEdits(context: RolloutContext, journal: Journal, before: HookEdit[]): Promise<boolean> {
  const { client, revisions, tracker } = context;
  const release = await unpackRelease(journal.stored.packed);
  const objects = (await objectsOfRevision(context, release)).filter(isServed);
  const edits = editsSince(before, await editsAmong(context, objects, objects));
  if (edits.length === 0) return false;
  const hookEdits = [...hookEditsOf(context, release), ...edits];
  context.remember({ hookEdits: digestOf(hookEdits) });
  await context.saveState();
  // In a record with no room for them, they are reported as drift.
  const stored = await revisions.update(client, journal.stored, { hookEdits }).catch(ignoring(413, 422));
  if (!stored) return true;
  journal.stored = stored;
  tracker.follow(
    context,
    stored.info.uid,
    objects.map((placed) => withHookEdits(context, placed, edits)),
  );
  return true;
}

/** Runs the hooks that follow a rollout. Says whether they changed any of its objects. */
export async function runPostHooks(context: RolloutContext, journal: Journal, event: HookEvent): Promise<boolean> {
  if (!hasJobs(journal, event)) {
    await runHooks(context, journal, event);
    return false;
  }
  const before = await editsBeforeHooks(context, journal);
  // From here on, a resume must not take the hooks' work for drift and apply the manifest over it.
  if (!hasReached(journal.stored.info.marks, event))
    journal.stored = await context.revisions.update(context.client, journal.stored, {
      marks: { progress: `${event}.0` },
    });
  try {
    await runHooks(context, journal, event);
  } catch (error) {
    // The next attempt does not repeat the hooks that have succeeded.
    if (error instanceof Failure) await recordHookEdits(context, journal, before);
    throw error;
  }
  return recordHookEdits(context, journal, before);
}
