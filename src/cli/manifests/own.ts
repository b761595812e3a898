import { nearest } from '../../api/nearest.js';
import { API_VERSION } from '../../api/release.js';
import { resourceSchemas } from '../../api/resource-schema.js';
import { groupOf, type KubeObject } from '../../kube/objects.js';
import { hasOwnGroup, hasOwnKind } from './documents.js';
import { isNameless } from './encrypted.js';
import { FileFault, type Manifest, placeOf } from './manifest.js';

/** Whether a kind that is named like one of Windvane's belongs to another tool. */
export type IsServed = (object: KubeObject) => Promise<boolean>;

/** Without a cluster to ask, any group counts as another tool's unless it looks like a slip. */
export const looksServed: IsServed = async ({ apiVersion }) =>
  groupOf(apiVersion).includes('.') && !nearest(groupOf(apiVersion), [groupOf(API_VERSION)]);

/** Flux's kinds have the same names, and may be in the files before the cluster has them or after. */
async function isOfAnotherTool(object: KubeObject, isServed: IsServed): Promise<boolean> {
  if (hasOwnGroup(object)) return false;
  return !hasOwnKind(object) || groupOf(object.apiVersion).endsWith('.fluxcd.io') || isServed(object);
}

/** Throws a `FileFault` for an object that is meant for Windvane, and that could not be applied as it is. */
export async function isOwn(manifest: Manifest, isServed: IsServed): Promise<boolean> {
  const { object, origin, encrypted } = manifest;
  if (isNameless(object) || (await isOfAnotherTool(object, isServed))) return false;
  const { apiVersion, kind, metadata } = object;
  const fault = async (field: string, message: string): Promise<FileFault> =>
    new FileFault(await placeOf(manifest, [field]), message);
  if (apiVersion !== API_VERSION)
    throw await fault(
      'apiVersion',
      `${origin} holds a ${kind} of ${JSON.stringify(apiVersion)}; write apiVersion: ${API_VERSION}`,
    );
  if (!resourceSchemas().has(kind))
    throw await fault('kind', `${origin} holds a ${JSON.stringify(kind)}, which is no kind of ${API_VERSION}`);
  if (!metadata.name) throw await fault('metadata', `a ${kind} in ${origin} has no metadata.name`);
  if (encrypted)
    throw await fault('kind', `${kind} ${metadata.name} in ${origin} is encrypted with SOPS, and ${encrypted}`);
  return true;
}
