import { currentLife, type History, lastDeployed, liveRevisions } from '../helm/history.js';
import { readableObjects } from '../helm/manifest.js';
import { isMarkedKeep, withOwnership } from '../helm/ownership.js';
import type { Release } from '../helm/release.js';
import { idOf, isCrd, type KubeObject, refOf } from '../kube/objects.js';
import type { Candidate } from '../objects/gate.js';
import { placeStored } from '../objects/identity.js';
import type { ReleaseAccess } from './context.js';
import type { Revisions } from './revisions.js';
import { allSettled } from './waits.js';

/** What the revisions before the one at work say. All maps are by an object's identity. */
export interface Earlier {
  /** Each version of each object, hooks included, whose fields may still be in the cluster. */
  versions: Map<string, KubeObject[]>;
  /** As the last deployed revision has them. */
  deployed: Map<string, KubeObject>;
  /** The objects that may still be in the cluster, of which those that the next revision lacks are pruned. */
  objects: Candidate[];
  /** The `crds/` of the revisions that another tool made, or undefined if there is no such revision. */
  adoptedCrds: Map<string, KubeObject> | undefined;
}

/** The CRDs in the stored chart's own `crds/`. A record holds no subcharts, and a large one sheds its files. */
export function storedCrds(release: Release | undefined): KubeObject[] {
  const files = (release?.chart.files ?? []).filter(({ name }) => /^crds\/.*\.(ya?ml|json)$/.test(name));
  return files.flatMap(({ data }) => readableObjects(Buffer.from(data ?? '', 'base64').toString())).filter(isCrd);
}

/** The helm CLI may leave a field that its revision dropped, so this reaches back to the last that Windvane deployed. */
function recordsWithFields(history: History): History {
  const own = lastDeployed(history.filter(({ marks }) => marks.action)) ?? lastDeployed(history);
  const since = Math.min(own?.revision ?? 0, lastDeployed(history)?.revision ?? 0);
  return currentLife(history).filter(({ revision }) => revision >= since);
}

/** Reads the revisions before this one, or with no number, all. */
export async function loadEarlier(
  context: ReleaseAccess & { revisions: Revisions },
  before = Number.POSITIVE_INFINITY,
): Promise<Earlier> {
  const history = context.revisions.store.history.filter(({ revision }) => revision < before);
  const records = recordsWithFields(history);
  const loaded = await allSettled(records.map((record) => context.revisions.load(context.client, record)));
  const earlier: Earlier = { versions: new Map(), deployed: new Map(), objects: [], adoptedCrds: undefined };
  const objects = new Map<string, Candidate>();
  const add = (id: string, object: KubeObject): unknown =>
    earlier.versions.set(id, [...(earlier.versions.get(id) ?? []), object]);
  for (const [index, record] of records.entries()) {
    const release = loaded[index]?.release;
    const isLive = liveRevisions(history).includes(record);
    for (const { object, ...address } of await placeStored(context, readableObjects(release?.manifest))) {
      const owned = withOwnership(object, context.id);
      add(address.id, owned);
      if (record === lastDeployed(history)) earlier.deployed.set(address.id, owned);
      // The newest manifest that has an object says whether to keep it.
      if (isLive) objects.set(address.id, { ...address, keep: isMarkedKeep(object) });
    }
    const hooks = (release?.hooks ?? []).flatMap((hook) => readableObjects(hook.manifest));
    for (const { id, object } of await placeStored(context, hooks)) add(id, object);
    if (record.marks.action) continue;
    const crds = storedCrds(release).map((crd) => [idOf({ ...refOf(crd), namespace: undefined }), crd] as const);
    earlier.adoptedCrds = new Map([...(earlier.adoptedCrds ?? []), ...crds]);
  }
  return { ...earlier, objects: [...objects.values()] };
}
