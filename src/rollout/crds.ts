import { GROUP } from '../api/release.js';
import { currentLife } from '../helm/history.js';
import { parseManifest } from '../helm/manifest.js';
import { owningRelease, withAnnotations } from '../helm/ownership.js';
import { RecordStore } from '../helm/records.js';
import { ignoring } from '../kube/errors.js';
import { isCrd, type KubeObject, keyOf } from '../kube/objects.js';
import { applyObject, foldManagers } from '../objects/apply.js';
import { contentOf, differences } from '../objects/differences.js';
import { isServed, place, readLive, versionsOf } from '../objects/identity.js';
import { refusal, rejectionFrom } from '../objects/rejections.js';
import type { ReleaseAccess, RolloutContext } from './context.js';
import { whenServed } from './converge.js';
import type { Draft } from './draft.js';
import { type Step, unknownKind } from './survey.js';
import { allSettled, waitUntilEstablished } from './waits.js';

/** On an object from `crds/`: the release that maintains it. Helm itself marks no owner on these. */
const CRD_OF = `${GROUP}/crd-of`;

/** Two charts may bring one CRD in different versions. The first release keeps it for as long as it exists. */
async function isAnothers({ client, id }: ReleaseAccess, live: KubeObject): Promise<boolean> {
  if (owningRelease(live)) return true;
  const keeper = live.metadata.annotations?.[CRD_OF];
  const [namespace, name] = keeper?.split('/') ?? [];
  if (!namespace || !name || keeper === keyOf(id)) return false;
  const history = await new RecordStore({ namespace, name }).refresh(client).catch(ignoring(403));
  return !history || currentLife(history).length > 0;
}

/** What `spec.crds` means for the chart's `crds/`. Nothing is written. */
export async function surveyCrds(access: ReleaseAccess, manifest: string): Promise<Step[]> {
  const items = parseManifest(manifest).map(({ source, object }) => ({
    source,
    object: withAnnotations(object, { [CRD_OF]: keyOf(access.id) }),
  }));
  const definitions = items.map((item) => item.object);
  const unique = new Map((await place(access, items, definitions)).map((placed) => [placed.id, placed]));
  const steps = await allSettled(
    [...unique.values()].map(async (placed): Promise<Step[]> => {
      if (!isServed(placed) && isCrd(placed.ref)) throw refusal([unknownKind(access, placed)]);
      try {
        const live = isServed(placed) ? await readLive(access, placed) : undefined;
        if (!live || !isServed(placed)) return [{ placed, action: 'create' }];
        if (access.settings.crds !== 'Apply' || (await isAnothers(access, live))) return [];
        const after = await applyObject(access, placed, placed.object, { dryRun: true });
        const changed = differences(contentOf(live), contentOf(after)).some((path) => path.at(-1) !== CRD_OF);
        return changed ? [{ placed, action: 'update', live, after }] : [];
      } catch (error) {
        throw refusal([rejectionFrom(placed.ref, error)]);
      }
    }),
  );
  return steps.flat();
}

/** Applies steps of `surveyCrds`, and returns when the cluster serves every kind that they define. */
export async function applyCrds(context: RolloutContext, steps: readonly Step[]): Promise<void> {
  const write = async ({ placed: unserved, live }: Step): Promise<void> => {
    const placed = await whenServed(context, unserved);
    try {
      if (live) await foldManagers(context, placed, live);
      await applyObject(context, placed, placed.object, { warn: context.warn });
    } catch (error) {
      throw refusal([rejectionFrom(placed.ref, error)]);
    }
    if (!isCrd(placed.ref)) return;
    await waitUntilEstablished(context, [placed]);
    const spec = placed.object.spec as { group: string; names: { kind: string }; versions: { served?: boolean }[] };
    const version = versionsOf(placed.object).findLast((_, index) => spec.versions[index]?.served);
    const ref = { ...placed.ref, apiVersion: `${spec.group}/${version}`, kind: spec.names.kind };
    if (version) await whenServed(context, { ...placed, ref, resource: undefined });
  };
  await allSettled(steps.filter((step) => isCrd(step.placed.ref)).map(write));
  await allSettled(steps.filter((step) => !isCrd(step.placed.ref)).map(write));
}

/** What the chart's `crds/` would create and change. */
export async function crdSteps(access: ReleaseAccess, { renderer, chart, ...rest }: Draft): Promise<Step[]> {
  if (!chart.hasCrds || access.settings.crds === 'Skip') return [];
  return surveyCrds(
    access,
    await renderer.crds({ ...rest, chartPath: chart.archivePath }, await access.cluster.version()),
  );
}
