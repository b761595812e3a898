import { admit } from '../../api/admission.js';
import type { JsonObject } from '../../api/json.js';
import type { Metadata } from '../../api/metadata.js';
import { hasCode } from '../../kube/errors.js';
import { pathOf, type Resource } from '../../kube/objects.js';
import { formatPath } from '../../values/paths.js';
import type { Session } from '../session.js';

/** A dry run of the resource itself finds misspelt and immutable fields. Without the right to one, the CRD's rules are applied here. */
export async function checkAdmission<T extends { metadata: Metadata }>(
  { client }: Session,
  type: Resource,
  { wanted, live }: { wanted: T; live: T | undefined },
): Promise<void> {
  if (wanted === live) return;
  const body = { ...wanted, metadata: { ...wanted.metadata, resourceVersion: live?.metadata.resourceVersion } };
  const path = pathOf(type, wanted.metadata.namespace, live?.metadata.name);
  try {
    await client.request(live ? 'PUT' : 'POST', path, { body, query: { dryRun: 'All', fieldValidation: 'Strict' } });
  } catch (error) {
    if (!hasCode(error, 403, 404, 409)) throw error;
    const { refusals } = await admit(wanted as JsonObject, live as JsonObject | undefined);
    if (refusals.length > 0)
      throw new Error(refusals.map(({ path, message }) => `${formatPath(path) || 'it'} ${message}`).join('; '));
  }
}
