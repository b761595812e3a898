import { API_VERSION, HELM_RELEASES, HELM_REPOSITORIES, type HelmRelease } from '../../api/release.js';
import { groupOf, type KubeObject, LAST_APPLIED } from '../../kube/objects.js';
import { findRelease } from '../../views/reader.js';
import type { Tools } from '../tools.js';
import { hasOwnGroup, hasOwnKind } from './documents.js';
import { isNameless, type Manifest } from './encrypted.js';

export interface Subject {
  wanted: HelmRelease;
  live: HelmRelease | undefined;
}

/** Flux's kinds have the same names, and may be in the files before the cluster has them or after. */
async function isOfAnotherTool(object: KubeObject, { clusters }: Tools): Promise<boolean> {
  if (hasOwnGroup(object)) return false;
  if (!hasOwnKind(object) || groupOf(object.apiVersion).endsWith('.fluxcd.io')) return true;
  return Boolean(await clusters.local.discovery.find(object));
}

/** Throws for an object that is meant for Windvane, and that could not be applied as it is. */
async function isRelease({ object, origin, encrypted }: Manifest, tools: Tools): Promise<boolean> {
  if (isNameless(object) || (await isOfAnotherTool(object, tools))) return false;
  const { apiVersion, kind, metadata } = object;
  if (apiVersion !== API_VERSION)
    throw new Error(`${origin} holds a ${kind} of ${JSON.stringify(apiVersion)}; write apiVersion: ${API_VERSION}`);
  if (kind !== HELM_RELEASES.kind && kind !== HELM_REPOSITORIES.kind)
    throw new Error(`${origin} holds a ${JSON.stringify(kind)}, which is no kind of ${API_VERSION}`);
  if (!metadata.name) throw new Error(`a ${kind} in ${origin} has no metadata.name`);
  if (encrypted) throw new Error(`${kind} ${metadata.name} in ${origin} is encrypted with SOPS, and ${encrypted}`);
  return kind === HELM_RELEASES.kind;
}

/** The HelmReleases in the files, or the one of this name. `namespace` is the one that a flag gives. */
export async function subjectsIn(
  tools: Tools,
  manifests: readonly Manifest[],
  only: { name: string | undefined; namespace: string | undefined },
): Promise<Subject[]> {
  const subjects: Subject[] = [];
  for (const manifest of manifests) {
    const { object } = manifest;
    const { name, namespace = tools.session.namespace, labels } = object.metadata;
    if (!(await isRelease(manifest, tools)) || (only.name !== undefined && name !== only.name)) continue;
    if (only.namespace && namespace !== only.namespace)
      throw new Error(`${name} is in namespace ${namespace}, but -n says ${only.namespace}; leave -n out`);
    const live = await findRelease(tools.session, namespace, name);
    // Applying a file leaves the annotations that commands have set, and replaces what an earlier apply noted.
    const { [LAST_APPLIED]: _, ...annotations } = { ...live?.metadata.annotations, ...object.metadata.annotations };
    const wanted = { ...object, metadata: { name, namespace, labels, annotations } };
    subjects.push({ wanted: wanted as unknown as HelmRelease, live });
  }
  if (subjects.length === 0)
    throw new Error(`the files hold no HelmRelease ${only.name ? `${only.name} ` : ''}of ${API_VERSION}`);
  return subjects;
}
