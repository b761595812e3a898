import { MERGE_PATCH } from '../kube/client.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { idOf, type KubeObject, NAMESPACES, pathOf, refOf } from '../kube/objects.js';
import { FIELD_MANAGER } from '../objects/managed-fields.js';
import type { RolloutContext } from './context.js';
import { metadataPatch, wantedMetadata } from './namespace-metadata.js';
import { waitUntilGone } from './waits.js';

/** The target namespace, or null if there is none. Undefined if the account may not look. */
function readNamespace({ client, id }: RolloutContext): Promise<KubeObject | null | undefined> {
  return client.get(pathOf(NAMESPACES, undefined, id.namespace)).then((found) => found ?? null, ignoring(403));
}

/** Whether the target namespace is gone or being deleted, as far as the account may see. */
export async function isNamespaceDeleted(context: RolloutContext): Promise<boolean> {
  const live = await readNamespace(context);
  return live === null || Boolean(live?.metadata.deletionTimestamp);
}

/** Says whether the target namespace is gone. If it is being deleted, this waits for the end of that. */
export async function outlastNamespace(context: RolloutContext): Promise<boolean> {
  const live = await readNamespace(context);
  if (!live?.metadata.deletionTimestamp) return live === null;
  await waitUntilGone(context, [
    { id: idOf(refOf(live)), ref: refOf(live), resource: NAMESPACES, uid: live.metadata.uid },
  ]);
  return true;
}

/** An existing namespace is not written to, and an account that may not look is taken to have one. */
export async function ensureNamespace(context: RolloutContext): Promise<void> {
  const { client, id } = context;
  if (!(await outlastNamespace(context))) return;
  const { labels, annotations } = wantedMetadata(context.settings);
  const body = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: id.namespace, labels: { name: id.namespace, ...labels }, annotations },
  };
  await client
    .request('POST', pathOf(NAMESPACES), { body, query: { fieldManager: FIELD_MANAGER } })
    .catch(ignoring(409));
}

/** Follows an edit of `namespaceMetadata`. A refusal fails no release, since its objects are as they should be. */
export async function updateNamespace(context: RolloutContext): Promise<void> {
  const { client, id, settings } = context;
  const live = await readNamespace(context);
  // It gets its metadata when it is made.
  if (live === null) return;
  const body = live && metadataPatch(live, settings);
  const keep = (why: string): void =>
    context.warn('NamespaceKept', `namespaceMetadata is not set on ${id.namespace}: ${why}`);
  if (!body) return settings.namespaceMetadata && keep(live ? 'this release did not make it' : 'it cannot be read');
  const options = { body, contentType: MERGE_PATCH, query: { fieldManager: FIELD_MANAGER } };
  await client.request('PATCH', pathOf(NAMESPACES, undefined, id.namespace), options).catch((error: unknown) => {
    if (!hasCode(error, 400, 403, 422)) throw error;
    keep(error.message);
  });
}
