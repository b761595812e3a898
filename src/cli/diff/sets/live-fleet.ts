/** A set's targets and HelmReleases as the operator would find them once the files are applied. It only reads. */
import { admit } from '../../../api/admission.js';
import type { JsonObject } from '../../../api/json.js';
import type { Metadata } from '../../../api/metadata.js';
import { ANNOTATIONS, type HelmRelease } from '../../../api/release.js';
import { childName, HELM_RELEASE_SETS, type HelmReleaseSet } from '../../../api/set.js';
import { without } from '../../../fleet/annotations.js';
import { checkSet } from '../../../fleet/check-set.js';
import type { Stray } from '../../../fleet/decide/snapshot.js';
import { Blueprints } from '../../../fleet/observe/blueprints.js';
import { listCandidates } from '../../../fleet/observe/discovery.js';
import { MemberObserver, marksOf, straysAmong } from '../../../fleet/observe/members.js';
import type { Cause } from '../../../fleet/standing.js';
import { discoveredKind, type Target, targetsOf } from '../../../fleet/targets.js';
import { LAST_APPLIED } from '../../../kube/objects.js';
import { listReleases } from '../../../views/reader.js';
import { type Candidates, candidatesIn } from '../../manifests/candidates.js';
import type { Manifest } from '../../manifests/manifest.js';
import type { Tools } from '../../tools.js';
import { checkAdmission } from '../admission.js';
import { findLiveSet, type SetSubject, type Subject } from '../subjects.js';

export interface LiveTarget extends Subject {
  target: Target;
  /** Why the set may not write to its HelmRelease. */
  pause: Cause | undefined;
}

export interface LiveFleet {
  /** As the API server would store it. */
  set: HelmReleaseSet;
  targets: LiveTarget[];
  strays: (Stray & { live: HelmRelease })[];
}

/** The id of the one revision that is worked out here. */
const WANTED = 'wanted';

/** An apply leaves the labels and annotations that others have set. */
function asApplied(listed: readonly Metadata[], written: readonly Metadata[]): Metadata[] {
  const byName = new Map(listed.map((each) => [each.name, each]));
  for (const { name, labels, annotations } of written) {
    const old = byName.get(name);
    byName.set(name, {
      name,
      labels: { ...old?.labels, ...labels },
      annotations: { ...old?.annotations, ...annotations },
    });
  }
  return [...byName.values()];
}

async function targetsIn(
  { clusters, session }: Tools,
  set: HelmReleaseSet,
  files: readonly Manifest[],
): Promise<Target[]> {
  const { namespace } = set.metadata;
  const written = candidatesIn(files, namespace, session.namespace);
  const found: Partial<Candidates> = {};
  for (const kind of new Set(set.spec.targets.flatMap((entry) => discoveredKind(entry) ?? [])))
    found[kind] = asApplied(await listCandidates(clusters.operator, kind, namespace), written[kind]);
  return targetsOf(set, found);
}

/** The other sets that exist, of those whose marks are on a HelmRelease that this one wants. */
async function rivalsOf(
  tools: Tools,
  { metadata }: HelmReleaseSet,
  taken: readonly HelmRelease[],
): Promise<Set<string>> {
  const names = new Set(taken.flatMap((release) => marksOf(release)?.set ?? []));
  names.delete(metadata.name);
  for (const name of names) if (!(await findLiveSet(tools, metadata.namespace, name))) names.delete(name);
  return names;
}

/**
 * The HelmRelease at the end of the rollout, with the template's own chart and `valuesFrom`: pinning those changes no
 * object. What others have put on the existing one stays.
 */
function atEndOfRollout(child: HelmRelease, live: HelmRelease | undefined): HelmRelease {
  if (!live) return child;
  const marks = marksOf(live);
  const own = [LAST_APPLIED, ...(marks?.annotations ?? []), ...(marks?.rollbackTo ? [ANNOTATIONS.rollbackTo] : [])];
  const labels = { ...without(live.metadata.labels, marks?.labels ?? []), ...child.metadata.labels };
  const annotations = { ...without(live.metadata.annotations, own), ...child.metadata.annotations };
  return { ...child, metadata: { ...child.metadata, labels, annotations } };
}

/** Throws for all that would stop the set, and for a listing that fails. */
export async function observeFleet(tools: Tools, subject: SetSubject, files: readonly Manifest[]): Promise<LiveFleet> {
  const { wanted, live } = subject;
  await checkAdmission(tools.session, HELM_RELEASE_SETS, subject);
  const set = wanted === live ? wanted : ((await admit(wanted as JsonObject)).stored as HelmReleaseSet);
  await checkSet(set);
  const targets = await targetsIn(tools, set, files);
  const blueprints = new Blueprints();
  await blueprints.check(set, WANTED, set.spec, targets);

  const listed = await listReleases(tools.session, set.metadata.namespace);
  const releases = new Map(listed.map((release) => [release.metadata.name, release]));
  const releaseOf = ({ name }: { name: string }): HelmRelease | undefined =>
    releases.get(childName(set.metadata.name, name));
  const rivals = await rivalsOf(
    tools,
    set,
    targets.flatMap((target) => releaseOf(target) ?? []),
  );
  const lineage = live?.status?.ledger?.lineage ?? live?.metadata.uid ?? '';
  const members = await new MemberObserver(blueprints).observe(targets, {
    ...{ set, lineage, releases, shardLabels: {}, offeredIds: [], wantedId: WANTED },
    recipes: new Map([[WANTED, set.spec]]),
    hasSet: (name) => rivals.has(name),
  });
  return {
    set,
    targets: targets.map((target, index) => {
      const [child, existing] = [blueprints.known(WANTED, target)?.release as HelmRelease, releaseOf(target)];
      const pause = members[index]?.isPaused ? members[index].cause : undefined;
      return { target, wanted: atEndOfRollout(child, existing), live: existing, pause };
    }),
    strays: straysAmong(listed, lineage, targets).map((stray) => ({ ...stray, live: releaseOf(stray) as HelmRelease })),
  };
}
