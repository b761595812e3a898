import { ignoring } from '../kube/errors.js';
import { NAMESPACES, pathOf } from '../kube/objects.js';
import { FIELD_MANAGER } from '../objects/managed-fields.js';
import type { RolloutContext } from './context.js';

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
