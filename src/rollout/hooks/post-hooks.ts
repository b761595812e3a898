import { Failure } from '../../api/failure.js';
import { digestOf, sameJson } from '../../api/json.js';
import {
  editsAmong,
  type HookEdit,
  hookEditsOf,
  objectsOfRevision,
  withHookEdits,
} from '../../health/drift/hook-edits.js';
import { isUntouched } from '../../health/tracker.js';
import { hooksFor, runsJob } from '../../helm/hooks.js';
import type { HookEvent } from '../../helm/records/release.js';
import { ignoring } from '../../kube/errors.js';
import { isServed } from '../../objects/identity.js';
import type { RolloutContext } from '../context.js';
import { runHooks } from './hooks.js';
import { hasReached, type RunningRevision, saveMarks } from './progress.js';

/** Whether the event has a Job or Pod, which may change the release's objects. */
export function hasJobs({ hooks }: RunningRevision, event: HookEvent): boolean {
  return hooksFor(hooks, event).some(runsJob);
}

/** What others have changed so far, which must not pass for the hooks' work. */
async function editsBeforeHooks(context: RolloutContext, running: RunningRevision): Promise<HookEdit[]> {
  const touched = context.tracker.entries.filter((entry) => !isUntouched(entry)).map(({ id }) => id);
  if (touched.length === 0) return [];
  const objects = (await objectsOfRevision(context, await context.revisions.store.unpack(running.stored))).filter(
    isServed,
  );
  return editsAmong(context, objects, ({ id }) => touched.includes(id));
}

/** Stores fields with the revision, so that they stand in place of its manifest's. False if the record has no room. */
export async function storeEdits(
  context: RolloutContext,
  running: RunningRevision,
  edits: HookEdit[],
): Promise<boolean> {
  const hookEdits = [...hookEditsOf(context, await context.revisions.store.unpack(running.stored)), ...edits];
  context.remember({ hookEdits: digestOf(hookEdits) });
  await context.saveState();
  const stored = await context.revisions
    .update(context.client, running.stored, { hookEdits })
    .catch(ignoring(413, 422));
  running.stored = stored ?? running.stored;
  return stored !== undefined;
}

/** Stores with the revision what has changed in its objects, so that it stands. Says whether anything has. */
export async function recordHookEdits(
  context: RolloutContext,
  running: RunningRevision,
  before: HookEdit[],
): Promise<boolean> {
  const objects = (await objectsOfRevision(context, await context.revisions.store.unpack(running.stored))).filter(
    isServed,
  );
  const edits = (await editsAmong(context, objects)).filter((edit) => !before.some((old) => sameJson(old, edit)));
  if (edits.length === 0) return false;
  // In a record with no room for them, they are reported as drift.
  if (!(await storeEdits(context, running, edits))) return true;
  const edited = objects.map((placed) => withHookEdits(context, placed, edits));
  context.tracker.follow(context, running.stored.info.uid, edited);
  return true;
}

/** Runs the hooks that follow a rollout. Says whether they changed any of its objects. */
export async function runPostHooks(
  context: RolloutContext,
  running: RunningRevision,
  event: HookEvent,
): Promise<boolean> {
  if (!hasJobs(running, event)) {
    await runHooks(context, running, event);
    return false;
  }
  const before = await editsBeforeHooks(context, running);
  // From here on, a resume must not take the hooks' work for drift and apply the manifest over it.
  if (!hasReached(running.stored.info.marks, event)) await saveMarks(context, running, { progress: `${event}.0` });
  try {
    await runHooks(context, running, event);
  } catch (error) {
    // The next attempt does not repeat the hooks that have succeeded.
    if (error instanceof Failure) await recordHookEdits(context, running, before);
    throw error;
  }
  return recordHookEdits(context, running, before);
}
