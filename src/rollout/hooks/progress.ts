import { hooksFor } from '../../helm/hooks.js';
import type { Marks } from '../../helm/records/history.js';
import type { Hook, HookEvent } from '../../helm/records/release.js';
import type { StoredRecord } from '../../helm/records/store.js';
import type { RolloutContext } from '../context.js';

/** A revision being run. `stored` follows each write. */
export interface RunningRevision {
  stored: StoredRecord;
  hooks: Hook[];
}

/** Writes these marks to the record, along with the outcomes of its hooks so far. */
export async function saveMarks(context: RolloutContext, running: RunningRevision, marks: Marks): Promise<void> {
  running.stored = await context.revisions.update(context.client, running.stored, { hooks: running.hooks, marks });
}

/** The events of a revision's life, in order. */
const STAGES = [/^pre-(?!delete)/, /^post-(?!delete)/, /^test/, /^pre-delete/, /^post-delete/];

function stageOf(text: string): number {
  return STAGES.findIndex((stage) => stage.test(text));
}

/** How many of an event's hooks are known to have succeeded. */
export function hooksPassed({ progress = '' }: Marks, event: HookEvent): number {
  const [reached, wanted] = [stageOf(progress), stageOf(event)];
  if (reached === wanted) return Number(progress.split('.')[1]);
  return reached > wanted ? Number.POSITIVE_INFINITY : 0;
}

/** Whether the revision has come as far as this event's hooks. */
export function hasReached({ progress = '' }: Marks, event: HookEvent): boolean {
  return stageOf(progress) >= stageOf(event);
}

export function hasHooksToRun({ stored, hooks }: RunningRevision, event: HookEvent): boolean {
  return hooksPassed(stored.info.marks, event) < hooksFor(hooks, event).length;
}
