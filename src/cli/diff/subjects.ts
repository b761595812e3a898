import { API_VERSION, HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import { LAST_APPLIED } from '../../kube/objects.js';
import { findRelease } from '../../views/reader.js';
import type { Manifest } from '../manifests/manifest.js';
import { type IsServed, isOwn } from '../manifests/own.js';
import type { Tools } from '../tools.js';

export interface Subject {
  wanted: HelmRelease;
  live: HelmRelease | undefined;
}

/** The HelmReleases in the files, or the one of this name. `namespace` is the one that a flag gives. */
export async function subjectsIn(
  tools: Tools,
  manifests: readonly Manifest[],
  only: { name: string | undefined; namespace: string | undefined },
): Promise<Subject[]> {
  const isServed: IsServed = async (object) => Boolean(await tools.clusters.local.discovery.find(object));
  const subjects: Subject[] = [];
  for (const manifest of manifests) {
    const { object } = manifest;
    const { name, namespace = tools.session.namespace, labels } = object.metadata;
    if (
      !(await isOwn(manifest, isServed)) ||
      object.kind !== HELM_RELEASES.kind ||
      (only.name !== undefined && name !== only.name)
    )
      continue;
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
