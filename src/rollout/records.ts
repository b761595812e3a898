import type { Failure } from '../api/failure.js';
import { GROUP } from '../api/release.js';
import { readableObjectsInSlices } from '../helm/manifest.js';
import {
  currentLife,
  type History,
  isPending,
  lastDeployed,
  liveRevisions,
  type Marks,
  type RecordInfo,
} from '../helm/records/history.js';
import type { Release } from '../helm/records/release.js';
import type { StoredRecord } from '../helm/records/store.js';
import type { KubeObject } from '../kube/objects.js';
import { loadEarlier } from '../plan/earlier.js';
import { scopeFor } from '../plan/losses.js';
import type { RolloutContext } from './context.js';
import type { RunningRevision } from './hooks/progress.js';
import { deleteAll, objectsIn } from './prune.js';

export type Operation = 'install' | 'upgrade' | 'rollback';

const MAX_DESCRIPTION_LENGTH = 1000;
const SYSTEM_LABELS = ['name', 'owner', 'status', 'version', 'createdAt', 'modifiedAt'];

export function operationOf({ marks, status }: RecordInfo): Operation {
  return (marks.action ?? status.replace('pending-', '')) as Operation;
}

/** Helm's own wording for a revision's start and end. */
export function descriptions(
  action: Operation,
  release: string,
  restores?: string,
): Record<'pending' | 'deployed' | 'failed', string> {
  const rollback = `Rollback to ${restores}`;
  return {
    install: {
      pending: 'Initial install underway',
      deployed: 'Install complete',
      failed: `Release "${release}" failed`,
    },
    upgrade: { pending: 'Preparing upgrade', deployed: 'Upgrade complete', failed: `Upgrade "${release}" failed` },
    rollback: { pending: rollback, deployed: rollback, failed: `Rollback "${release}" failed` },
  }[action];
}

/** Ends a revision that will not be finished, so that neither Windvane nor the helm CLI takes it for a lock. */
export function closeAsFailed({ client, revisions }: RolloutContext, record: RecordInfo, why: string): Promise<void> {
  return revisions.setStatus(client, record, 'failed', `Interrupted: ${why}`);
}

/**
 * Deletes the oldest records over `maxHistory`, never the last deployed one or the newest. Objects that only a dropped
 * failed revision names are pruned first, since nothing would remember them.
 */
export async function trimHistory(context: RolloutContext): Promise<void> {
  const { store } = context.revisions;
  const { history } = store;
  const excess = context.settings.maxHistory > 0 ? history.length - context.settings.maxHistory : 0;
  const dropped: History = history
    .slice(0, -1)
    .filter((record) => record !== lastDeployed(history))
    .slice(0, Math.max(0, excess));
  const live = liveRevisions(history);
  const going = live.filter((record) => dropped.includes(record));
  if (going.length > 0) {
    const staying = live.filter((record) => !dropped.includes(record));
    const remembered = new Set((await objectsIn(context, staying)).map(({ id }) => id));
    const forgotten = (await objectsIn(context, going)).filter(({ id }) => !remembered.has(id));
    const scope = scopeFor(context, await loadEarlier(context), [], { purpose: 'upgrade' });
    await deleteAll(context, forgotten, { scope, covers: [] });
  }
  for (const record of dropped) await store.delete(context.client, record);
}

/** Writes a render as the next, pending revision. From here on a crash is resumed. */
export async function beginRevision(
  context: RolloutContext,
  release: Release,
  action: Operation,
  marks: Marks,
  objects?: KubeObject[],
): Promise<StoredRecord> {
  const { client, revisions } = context;
  const newest = currentLife(revisions.store.history).at(-1);
  if (newest && isPending(newest)) await closeAsFailed(context, newest, `replaced by revision ${release.version}`);
  const last = newest && (await revisions.load(client, newest));
  const now = new Date().toISOString();
  const info = {
    notes: release.info.notes,
    first_deployed: last?.release?.info.first_deployed || now,
    last_deployed: now,
    status: `pending-${action}`,
    description: descriptions(action, context.id.name, marks.restores).pending,
  } as const;
  const hooks = release.hooks?.map((hook) => ({ ...hook, last_run: { phase: '' } }));
  const pending = { ...release, info, hooks, apply_method: 'ssa', windvane_hook_edits: undefined };
  // As in Helm, labels that users put on a release go on to its next revision.
  const custom = Object.entries(last?.stored.labels ?? {}).filter(
    ([key]) => !SYSTEM_LABELS.includes(key) && !key.startsWith(`${GROUP}/`),
  );
  const firstMarks = { ...marks, action, attempt: '1' };
  const stored = await revisions.store.create(client, pending, firstMarks, Object.fromEntries(custom));
  revisions.remember(stored.info, pending, objects ?? (await readableObjectsInSlices(release.manifest)));
  return stored;
}

export async function markDeployed(
  context: RolloutContext,
  running: RunningRevision,
  description: string,
  tests: string | undefined,
): Promise<void> {
  const { client, revisions } = context;
  for (const record of revisions.store.history.filter(({ status }) => status === 'deployed')) {
    await revisions.setStatus(client, record, 'superseded');
  }
  await revisions.update(client, running.stored, {
    info: { status: 'deployed', description, windvane_ended: new Date().toISOString() },
    hooks: running.hooks,
    marks: { tests },
  });
}

export async function markFailed(
  context: RolloutContext,
  running: RunningRevision,
  lead: string,
  failure: Failure,
): Promise<void> {
  const description = `${lead}: ${context.redactor.redact(failure.message)}`.slice(0, MAX_DESCRIPTION_LENGTH);
  await context.revisions.update(context.client, running.stored, {
    info: { status: 'failed', description, windvane_ended: new Date().toISOString() },
    hooks: running.hooks,
    marks: { failure: failure.reason, ...(failure.reason === 'TestFailed' && { tests: 'failed' }) },
  });
}
