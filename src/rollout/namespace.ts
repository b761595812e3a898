import { ignoring } from '../kube/errors.js';
import { idOf, type KubeObject, NAMESPACES, pathOf, refOf } from '../kube/objects.js';
import { FIELD_MANAGER } from '../objects/managed-fields.js';
import type { RolloutContext } from './context.js';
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
  const body = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: id.namespace, labels: { name: id.namespace } },
  };
  await client
    .request('POST', pathOf(NAMESPACES), { body, query: { fieldManager: FIELD_MANAGER } })
    .catch(ignoring(409));
}
