import type { Metadata } from '../../api/metadata.js';
import { HELM_RELEASES, type HelmRelease } from '../../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../../api/set.js';
import { recipeIn, slimSet } from '../../fleet/written.js';
import { ignoring } from '../../kube/errors.js';
import { LAST_APPLIED, pathOf } from '../../kube/objects.js';
import { findRelease } from '../../views/reader.js';
import type { Manifest } from '../manifests/manifest.js';
import { type IsServed, isOwn } from '../manifests/own.js';
import { Selection } from '../manifests/selection.js';
import { getRelease } from '../session.js';
import type { Tools } from '../tools.js';

export interface Subject<T = HelmRelease> {
  wanted: T;
  live: T | undefined;
}

export interface SetSubject extends Subject<HelmReleaseSet> {
  /** Undefined if `wanted` is the cluster's own. */
  manifest?: Manifest;
}

interface Subjects {
  releases: Subject[];
  sets: SetSubject[];
  only: Selection;
}

/** As the operator reads it. Undefined if there is no such set, also for want of the CRD, which the files may bring. */
export async function findLiveSet(
  { session }: Tools,
  namespace: string,
  name: string,
): Promise<HelmReleaseSet | undefined> {
  const set = await session.client
    .request<HelmReleaseSet>('GET', pathOf(HELM_RELEASE_SETS, namespace, name))
    .catch(ignoring(404));
  return set && slimSet(set);
}

/** A HelmRelease or `set/NAME`, as the cluster has it. */
export async function subjectInCluster(tools: Tools, name: string): Promise<Subjects> {
  const { session, clusters } = tools;
  const only = new Selection(name, []);
  if (only.setName === undefined) {
    const live = await getRelease(session, name);
    return { releases: [{ wanted: live, live }], sets: [], only };
  }
  const set = only.setName && (await findLiveSet(tools, session.namespace, only.setName));
  if (!set) throw new Error(`there is no ${only.description} in namespace ${session.namespace}`);
  const live = { ...set, spec: { ...set.spec, ...(await recipeIn(set, clusters.operator)) } };
  return { releases: [], sets: [{ wanted: live, live }], only };
}

/** The HelmReleases and sets in the files, or those that `name` asks for. `namespace` is the one that a flag gives. */
export async function subjectsIn(
  tools: Tools,
  manifests: readonly Manifest[],
  given: { name: string | undefined; namespace: string | undefined },
): Promise<Subjects> {
  const isServed: IsServed = async (object) => Boolean(await tools.clusters.local.discovery.find(object));
  const own: Manifest[] = [];
  for (const manifest of manifests) if (await isOwn(manifest, isServed)) own.push(manifest);
  const ofKind = ({ kind }: { kind: string }): Manifest[] => own.filter(({ object }) => object.kind === kind);
  const subjectOf = async <T extends { metadata: Metadata }>(
    { object }: Manifest,
    find: (namespace: string, name: string) => Promise<T | undefined>,
  ): Promise<Subject<T>> => {
    const { name, labels } = object.metadata;
    const namespace = object.metadata.namespace || tools.session.namespace;
    if (given.namespace && namespace !== given.namespace)
      throw new Error(`${name} is in namespace ${namespace}, but -n says ${given.namespace}; leave -n out`);
    const live = await find(namespace, name);
    // Applying a file leaves the annotations that commands have set, and replaces what an earlier apply noted.
    const { [LAST_APPLIED]: _, ...annotations } = { ...live?.metadata.annotations, ...object.metadata.annotations };
    return { wanted: { ...object, metadata: { name, namespace, labels, annotations } } as unknown as T, live };
  };

  const only = new Selection(
    given.name,
    ofKind(HELM_RELEASES).map(({ object }) => object),
  );
  const subjects: Subjects = { releases: [], sets: [], only };
  for (const manifest of ofKind(HELM_RELEASES).filter(({ object }) => only.hasRelease(object)))
    subjects.releases.push(await subjectOf(manifest, (...at) => findRelease(tools.session, ...at)));
  for (const manifest of ofKind(HELM_RELEASE_SETS).filter(({ object }) => only.mayHaveChildOf(object)))
    subjects.sets.push({ ...(await subjectOf(manifest, (...at) => findLiveSet(tools, ...at))), manifest });
  return subjects;
}
