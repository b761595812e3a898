import { digestOf } from '../api/json.js';
import { pacedAll, pacedMap } from '../api/pace.js';
import type { PlannedChange, PlanStatus } from '../api/status.js';
import { hooksFor, objectsOfHooks } from '../helm/hooks.js';
import { parseManifestInSlices } from '../helm/manifest.js';
import { isMarkedKeep } from '../helm/ownership.js';
import { lastDeployed } from '../helm/records/history.js';
import { type Release, renderDigest } from '../helm/records/release.js';
import { describe, isBuiltIn, isKind, type KubeObject, type ObjectRef, refOf } from '../kube/objects.js';
import { allSettled } from '../kube/timing.js';
import { contentOf, describePath, differences, valueAt } from '../objects/differences.js';
import { isServed, type Placed, place, placeOwned } from '../objects/identity.js';
import { lossBy, lossDigest } from '../objects/loss/loss.js';
import type { Loss, Scope } from '../objects/loss/transition.js';
import { failureFrom, rejection, unknownKind } from '../objects/rejections.js';
import { SIZE } from '../objects/volumes/templates.js';
import { addTracesOf } from '../values/masking/revisions.js';
import type { PlanContext } from './context.js';
import type { ChartCrds } from './crds.js';
import type { Earlier } from './earlier.js';
import { isGeneratedBy } from './generated.js';
import { lossByStep, scopeFor, stepsOfHooks } from './losses.js';
import { movesIn } from './moves.js';
import { type Preflight, preflight, type Step } from './preflight.js';
import { withRemovalByHook } from './removal-by-hook.js';
import type { RenderInputs } from './render.js';
import { anticipatedIn, undoneEditsIn } from './undone-edits.js';
import { refuseMistakenFields } from './unknown-fields.js';

export interface Change {
  action: PlannedChange['action'];
  ref: ObjectRef;
  before?: KubeObject | undefined;
  after?: KubeObject | undefined;
  fields: string[];
  destructive: boolean;
  /** What would be lost, and how to avoid that. */
  loss?: string | undefined;
}

/** All that a render would do to the cluster as it is now. */
export interface Plan {
  id: string;
  changes: Change[];
  preflight: Preflight;
  /** The hooks that would run, as `EVENT KIND/NAME`. */
  hooks: string[];
  /** The losses that approving it covers: objects that go by their UID, and other writes by `lossDigest`. */
  destroys: string[];
  /** The digests of other people's changes that would be undone. */
  undoes: string[];
  /** It is an install, and finds objects of its own that no stored revision has made. */
  takesOver: boolean;
}

export interface PlanOptions {
  crds: ChartCrds;
  earlier: Earlier;
  /** What the release was rendered from. */
  inputs: RenderInputs;
  /** Absent for a plan that must trust no cache. */
  isCurrent?: (placed: Placed) => boolean;
  isAbsent?: (placed: Placed) => boolean;
}

/** An uninstall leaves these, and they run nothing. */
const LEFT_BEHIND = ['CustomResourceDefinition.apiextensions.k8s.io', 'Namespace', 'PersistentVolumeClaim'];
const MAX_LISTED_CHANGES = 200;
const MAX_LISTED_FIELDS = 10;

type Judged = Omit<Change, 'destructive' | 'loss'> & { loss?: Loss | undefined };

function changedFields(before: KubeObject, after: KubeObject, isWhole: boolean): string[] {
  const paths = differences(contentOf(before), contentOf(after));
  // Of an object that is made anew, only what the chart sets can be compared.
  return paths.filter((path) => isWhole || valueAt(after, path) !== undefined).map(describePath);
}

async function changesOf(scope: Scope, step: Step): Promise<Judged[]> {
  const { placed, action, live: before, after = placed.object, growths = [] } = step;
  const fields = before && action !== 'none' ? changedFields(before, after, step.after !== undefined) : [];
  if (action === 'none' || (action === 'update' && fields.length === 0)) return [];
  const claims = growths.map(
    (growth): Judged => ({ ...growth, action: 'update', ref: refOf(growth.before), fields: [SIZE.join('.')] }),
  );
  const loss = await withRemovalByHook(scope, step, await lossByStep(scope, step));
  return [{ action, ref: placed.ref, before, after, fields, loss }, ...claims];
}

async function deletionOf(scope: Scope, { ref, live }: Preflight['deletions'][number]): Promise<Judged[]> {
  return [{ action: 'delete', ref, before: live, fields: [], loss: await lossBy(scope, { before: live }) }];
}

function lossDigestsIn(changes: readonly Judged[]): string[] {
  return changes.flatMap(({ before, after, loss }) => {
    const object = after ?? before;
    return object && loss ? [lossDigest(object, loss)] : [];
  });
}

function uidsRemovedBy(changes: readonly Judged[]): string[] {
  return changes
    .filter(({ action }) => action === 'delete' || action === 'recreate')
    .map(({ before }) => before?.metadata.uid ?? '')
    .sort();
}

function refuseUnplaceable(context: PlanContext, objects: readonly Placed[], hooks: readonly Placed[]): void {
  const rejections = [
    ...objects
      .filter(({ ref }) => !ref.name)
      .map(({ ref, source }) => rejection({ ...ref, name: source }, 'Invalid', 'only a hook may use generateName')),
    ...hooks.filter((hook) => !isServed(hook) && isBuiltIn(hook.ref)).map((hook) => unknownKind(context, hook)),
  ];
  if (rejections.length > 0) throw failureFrom(rejections);
}

function refuseRecreatingKept(steps: readonly Step[]): void {
  const message = 'it would have to be recreated, but it is marked keep';
  const rejections = steps
    .filter(({ action, live, placed }) => action === 'recreate' && live && [live, placed.object].some(isMarkedKeep))
    .map(({ placed }) => rejection(placed.ref, 'ImmutableField', message));
  if (rejections.length > 0) throw failureFrom(rejections);
}

/** Checks a render against the cluster and says what it would change. Throws if it cannot be applied. */
export async function planRollout(
  context: PlanContext,
  release: Release,
  { crds, earlier, inputs, isCurrent = () => false, isAbsent }: PlanOptions,
): Promise<Plan> {
  const { history } = context.revisions.store;
  const action = lastDeployed(history) ? 'upgrade' : 'install';
  const items = await parseManifestInSlices(release.manifest ?? '');
  const events = context.settings.hooks ? ([`pre-${action}`, `post-${action}`] as const) : [];
  const [pre = [], post = []] = await pacedAll(events, (event) => objectsOfHooks(hooksFor(release.hooks, event)));
  await addTracesOf(context.redactor, release);
  await pacedMap([...items, ...pre, ...post], ({ object }) => context.redactor.addSecretsAmong([object]));

  const ahead = [...crds.steps.map((step) => step.placed.object), ...pre.map((item) => item.object)];
  if (context.settings.createNamespace)
    ahead.push({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: context.id.namespace } });
  const objects = await placeOwned(context, items, ahead, (first, second) => {
    const sources = `${first.source} and ${second.source}`;
    context.warn('DuplicateObject', `${describe(second.ref)} is rendered by both ${sources}; the latter is used`);
  });
  const hookObjects = await place(context, [...pre, ...post]);
  refuseUnplaceable(context, objects, hookObjects);

  const hasMoved = await movesIn(context, release, { action, crds: crds.digests, earlier });
  const dryRun = action === 'upgrade';
  const found = await preflight(context, objects, {
    earlier,
    dryRun,
    isCurrent,
    isAbsent,
    hasMoved,
    ahead,
    hooks: hookObjects,
  });
  refuseRecreatingKept(found.steps);
  const { own, runsJobs } = found.forecast;
  const definitions = [...crds.definitions, ...own];
  await refuseMistakenFields(context, [...objects, ...hookObjects], { definitions, earlier, runsJobs });

  const scope = scopeFor(context, earlier, objects, {
    purpose: 'upgrade',
    isUnchosen: isGeneratedBy(context, inputs),
    values: inputs.values,
  });
  const ofHooks = await pacedAll(await stepsOfHooks(context, hookObjects), (step) => changesOf(scope, step));
  const ofObjects = await allSettled([
    pacedAll([...crds.steps, ...found.steps], (step) => changesOf(scope, step)),
    pacedAll(found.deletions, (deletion) => deletionOf(scope, deletion)),
  ]);
  const judged = [...ofObjects.flat(2), ...ofHooks.flat().filter(({ loss }) => loss)];
  const undoes = (await undoneEditsIn(context, found.steps, earlier)).map(({ digest }) => digest);
  const anticipated = await anticipatedIn(found.steps, earlier);
  // The base revision and the render give every write, apart from what others have done to the objects.
  const id = digestOf([
    history.at(-1)?.uid,
    release.version,
    renderDigest(release),
    crds.steps.map((step) => step.placed.object),
    uidsRemovedBy(judged),
    ...lossDigestsIn(judged.filter(({ loss }) => loss?.stakes.length)),
    ...undoes,
    ...anticipated,
  ]).slice(0, 12);
  const hooks = events.flatMap((event) =>
    hooksFor(release.hooks, event).map((hook) => `${event} ${hook.kind}/${hook.name}`),
  );
  const destroys = [
    ...uidsRemovedBy(judged.filter(({ loss }) => loss)),
    ...lossDigestsIn(judged.filter(({ action }) => action === 'update')),
  ];
  const changes = judged.map(({ loss, ...change }) => ({
    ...change,
    destructive: loss !== undefined,
    loss: loss && `${loss.what}. ${loss.remedy}`,
  }));
  const isFound = ({ live, placed }: Step): boolean =>
    Boolean(live && !earlier.versions.has(placed.id) && !isKind(live, ...LEFT_BEHIND));
  const takesOver = action === 'install' && found.steps.some(isFound);
  return { id, changes, preflight: found, hooks, destroys, undoes, takesOver };
}

export function summarizeChanges(changes: readonly Change[]): string {
  const counts = (['create', 'update', 'recreate', 'delete'] as const).flatMap((action) => {
    const { length } = changes.filter((change) => change.action === action);
    return length > 0 ? [`${length} to ${action}`] : [];
  });
  return counts.join(', ') || 'no object changes';
}

/** The plan as status shows it: field paths, never values. */
export function planStatus({ id, changes, takesOver }: Pick<Plan, 'id' | 'changes'> & Partial<Plan>): PlanStatus {
  const ordered = changes.toSorted((a, b) => Number(b.destructive) - Number(a.destructive));
  return {
    id,
    summary: summarizeChanges(changes),
    takesOver: takesOver || undefined,
    destructive: changes.some((change) => change.destructive),
    changes: ordered
      .slice(0, MAX_LISTED_CHANGES)
      .map(({ action, ref: { kind, namespace, name }, fields, destructive, loss }) => ({
        action,
        kind,
        namespace,
        name,
        fields: fields.length > 0 ? fields.slice(0, MAX_LISTED_FIELDS) : undefined,
        destructive: destructive || undefined,
        loss,
      })),
  };
}
