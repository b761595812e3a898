import { GROUP } from '../api/release.js';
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
import { ignoring } from '../kube/errors.js';
import { type KubeObject, NAMESPACES, pathOf } from '../kube/objects.js';
import { FIELD_MANAGER } from '../objects/managed-fields.js';
import type { RolloutContext } from './context.js';
import { deleteAll, objectsIn } from './prune.js';
import { descriptions, type Operation } from './run.js';

const SYSTEM_LABELS = ['name', 'owner', 'status', 'version', 'createdAt', 'modifiedAt'];

/** An existing namespace is not written to, and an account that may not look is taken to have one. */
export async function ensureNamespace({ client, id }: RolloutContext): Promise<void> {
  const absent = await client.get(pathOf(NAMESPACES, undefined, id.namespace)).then((found) => !found, ignoring(403));
  if (!absent) return;
  const body = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: id.namespace, labels: { name: id.namespace } },
  };
  await client
    .request('POST', pathOf(NAMESPACES), { body, query: { fieldManager: FIELD_MANAGER } })
    .catch(ignoring(409));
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
    await deleteAll(context, forgotten, { purpose: 'upgrade', covers: [] });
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
  const stored = await revisions.store.create(
    client,
    pending,
    { ...marks, action, attempt: '1' },
    Object.fromEntries(custom),
  );
  revisions.remember(stored.info, pending, objects);
  return stored;
}
