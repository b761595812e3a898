import { APPLY_PATCH, JSON_PATCH } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { describe, type KubeObject, pathOf } from '../kube/objects.js';
import type { ObjectAccess } from './access.js';
import { putAt } from './differences.js';
import { type Address, pathTo, readLive } from './identity.js';
import { type Concessions, concede } from './leniency.js';
import { FIELD_MANAGER, foldedFields, needsFolding } from './managed-fields.js';

export interface ApplyOptions {
  dryRun?: boolean;
  warn?: ((reason: string, message: string) => void) | undefined;
}

const MAX_CONCESSIONS = 100;
const MAX_CONFLICTS = 5;

async function despiteConflicts<T>(attempt: (first: boolean) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt(tries === 1);
    } catch (error) {
      if (!hasCode(error, 409) || tries === MAX_CONFLICTS) throw error;
    }
  }
}

/** Takes over the fields that Helm 3 or Flux own. It changes no content, so nothing restarts. */
export async function foldManagers(access: ObjectAccess, address: Address, known: KubeObject): Promise<void> {
  await despiteConflicts(async (first) => {
    const live = first ? known : await readLive(access, address);
    if (!live || !needsFolding(live)) return;
    const body = [
      { op: 'replace', path: '/metadata/managedFields', value: foldedFields(live) },
      { op: 'replace', path: '/metadata/resourceVersion', value: live.metadata.resourceVersion },
    ];
    await access.client.request('PATCH', pathTo(address), { body, contentType: JSON_PATCH });
  });
}

function serverSideApply(
  { client }: ObjectAccess,
  address: Address,
  body: KubeObject,
  dryRun: boolean | undefined,
): Promise<KubeObject> {
  const query = { fieldManager: FIELD_MANAGER, force: true, dryRun: dryRun ? 'All' : undefined };
  return client.request('PATCH', pathTo(address), { query, body, contentType: APPLY_PATCH });
}

/** Lets the server merge all that apply can express, then writes that with the values set aside in one plain write. */
function writeWithWholes(
  access: ObjectAccess,
  address: Address,
  object: KubeObject,
  { wholes }: Concessions,
  dryRun?: boolean,
): Promise<KubeObject> {
  return despiteConflicts(async () => {
    const merged = await serverSideApply(access, address, object, true);
    const exists = Boolean(merged.metadata.resourceVersion);
    // What a dry run allocates to a new object, such as a cluster IP, is not real.
    const body = exists ? merged : structuredClone(object);
    for (const { path, value } of wholes.toReversed()) putAt(body, path, value);
    const query = { fieldManager: FIELD_MANAGER, dryRun: dryRun ? 'All' : undefined };
    const path = exists ? pathTo(address) : pathOf(address.resource, address.ref.namespace);
    return access.client.request(exists ? 'PUT' : 'POST', path, { query, body });
  });
}

/** Applies one object as manager `helm`, and gives it as the server then holds it. */
export async function applyObject(
  access: ObjectAccess,
  address: Address,
  wanted: KubeObject,
  options: ApplyOptions = {},
): Promise<KubeObject> {
  const concessions: Concessions = { warnings: new Set(), wholes: [] };
  let object = wanted;
  for (let round = 0; ; round++) {
    try {
      const result =
        concessions.wholes.length > 0
          ? await writeWithWholes(access, address, object, concessions, options.dryRun)
          : await serverSideApply(access, address, object, options.dryRun);
      if (concessions.warnings.size > 0) {
        options.warn?.('UntidyObject', `${describe(address.ref)}: ${[...concessions.warnings].join('; ')}`);
      }
      return result;
    } catch (error) {
      if (object === wanted) object = structuredClone(wanted);
      if (!hasCode(error, 400, 422, 500) || round === MAX_CONCESSIONS || !concede(object, error, concessions))
        throw error;
    }
  }
}
