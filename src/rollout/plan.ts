import { digestOf } from '../api/json.js';
import type { PlannedChange, PlanStatus } from '../api/status.js';
import { lastDeployed, liveRevisions } from '../helm/history.js';
import { parseManifest } from '../helm/manifest.js';
import { hooksFor } from '../helm/order.js';
import { isMarkedKeep } from '../helm/ownership.js';
import { type Release, renderDigest } from '../helm/release.js';
import { describe, isBuiltIn, isCrd, type KubeObject, type ObjectRef } from '../kube/objects.js';
import { contentOf, differences, formatPath, putAt, valueAt } from '../objects/differences.js';
import { type Candidate, holdsData, judge } from '../objects/gate.js';
import { isServed, type Placed, place, placeOwned, versionsOf } from '../objects/identity.js';
import { needsFolding } from '../objects/managed-fields.js';
import { refusal, rejection } from '../objects/rejections.js';
import type { RolloutContext } from './context.js';
import { objectsOfHooks } from './hooks.js';
import { leftovers, objectsIn } from './prune.js';
import { type Step, type SurveyContext, survey, unknownKind } from './survey.js';
import { allSettled } from './waits.js';

export interface Change {
  action: PlannedChange['action'];
  ref: ObjectRef;
  before?: KubeObject | undefined;
  after?: KubeObject | undefined;
  fields: string[];
  destructive: boolean;
}

/** All that a render would do to the cluster as it is now. */
export interface Plan {
  id: string;
  changes: Change[];
  steps: Step[];
  /** The hooks that would run, as `EVENT KIND/NAME`. */
  hooks: string[];
  /** The objects that can lose data and would be deleted or recreated. */
  destroys: string[];
}

export type PlanContext = SurveyContext & Pick<RolloutContext, 'revisions' | 'redactor' | 'warn'>;

export interface PlanOptions {
  /** Absent for a plan that must write nothing and trust no cache. */
  isCurrent?: (placed: Placed) => boolean;
}

const MAX_LISTED_CHANGES = 200;
const MAX_LISTED_FIELDS = 10;

/** A dry run leaves in place the fields that Helm 3 still owns. The real apply removes those that the chart dropped. */
function withoutDropped(after: KubeObject, old: KubeObject | undefined, wanted: KubeObject): KubeObject {
  const result = structuredClone(after);
  for (const path of old ? differences(old, wanted) : [])
    if (valueAt(wanted, path) === undefined) putAt(result, path, undefined);
  return result;
}

function changeOf(context: PlanContext, { placed, action, live, after }: Step, old: KubeObject | undefined): Change[] {
  const { ref, object } = placed;
  if (action === 'none') return [];
  if (!live) return [{ action: 'create', ref, after: object, fields: [], destructive: false }];
  const result = after && needsFolding(live) ? withoutDropped(after, old, object) : after;
  // With no dry run to go by, only what the chart sets can be compared.
  const paths = differences(contentOf(live), contentOf(result ?? object)).filter(
    (path) => result || valueAt(object, path) !== undefined,
  );
  if (paths.length === 0 && action === 'update') return [];
  const losesVersion = isCrd(ref) && versionsOf(live).some((version) => !versionsOf(object).includes(version));
  const destructive = losesVersion || (action === 'recreate' && holdsData(context, live));
  return [{ action, ref, before: live, after: result ?? object, fields: paths.map(formatPath), destructive }];
}

async function deletionOf(context: PlanContext, candidate: Candidate): Promise<Change[]> {
  const judgement = await judge(context, candidate, { purpose: 'upgrade', covers: 'all' });
  if (judgement.verdict !== 'allowed') return [];
  const { live } = judgement;
  return [{ action: 'delete', ref: candidate.ref, before: live, fields: [], destructive: holdsData(context, live) }];
}

function uidsRemovedBy(changes: readonly Change[]): string[] {
  return changes
    .filter(({ action }) => action === 'delete' || action === 'recreate')
    .map(({ before }) => before?.metadata.uid ?? '')
    .sort();
}

function refuseUnplaceable(context: PlanContext, objects: readonly Placed[], hooks: readonly Placed[]): void {
  const faults = [
    ...objects
      .filter(({ ref }) => !ref.name)
      .map(({ ref, source }) => rejection({ ...ref, name: source }, 'Invalid', 'only a hook may use generateName')),
    ...hooks.filter((hook) => !isServed(hook) && isBuiltIn(hook.ref)).map((hook) => unknownKind(context, hook)),
  ];
  if (faults.length > 0) throw refusal(faults);
}

function refuseRecreatingKept(steps: readonly Step[]): void {
  const faults = steps
    .filter(
      ({ action, live, placed }) =>
        action === 'recreate' && live && (isMarkedKeep(live) || isMarkedKeep(placed.object)),
    )
    .map(({ placed }) =>
      rejection(placed.ref, 'ImmutableField', 'it would have to be recreated, but it is marked keep'),
    );
  if (faults.length > 0) throw refusal(faults);
}

/** The deployed manifest, which is needed only for objects whose fields Helm 3 or Flux still own. */
async function deployedObjects(context: PlanContext, steps: readonly Step[]): Promise<Map<string, KubeObject>> {
  const base = lastDeployed(context.revisions.store.history);
  if (!base || !steps.some(({ live }) => live && needsFolding(live))) return new Map();
  const { release, summary } = await context.revisions.load(context.client, base);
  const placed = summary.objects.length > 0 ? await placeOwned(context, parseManifest(release?.manifest ?? '')) : [];
  return new Map(placed.map(({ id, object }) => [id, object]));
}

/** Checks a render against the cluster and says what it would change. Throws if it cannot be applied. */
export async function planRollout(
  context: PlanContext,
  release: Release,
  crds: readonly Step[],
  { isCurrent }: PlanOptions,
): Promise<Plan> {
  const { history } = context.revisions.store;
  const action = lastDeployed(history) ? 'upgrade' : 'install';
  const items = parseManifest(release.manifest ?? '');
  const events = context.settings.hooks ? ([`pre-${action}`, `post-${action}`] as const) : [];
  const [pre = [], post = []] = events.map((event) => objectsOfHooks(hooksFor(release.hooks, event)));
  context.redactor.addSecretsAmong([...items, ...pre, ...post].map((item) => item.object));

  const ahead = [...crds.map((step) => step.placed.object), ...pre.map((item) => item.object)];
  if (context.settings.createNamespace)
    ahead.push({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: context.id.namespace } });
  const objects = await placeOwned(context, items, ahead, (first, second) => {
    context.warn(
      'DuplicateObject',
      `${describe(second.ref)} is rendered by both ${first.source} and ${second.source}; the latter is used`,
    );
  });
  const hookObjects = await place(context, [...pre, ...post]);
  refuseUnplaceable(context, objects, hookObjects);

  const old = await objectsIn(context, liveRevisions(history));
  const steps = await survey(context, objects, {
    // A preview of an install that has already made objects must compare them as the server would hold them.
    dryRun: action === 'upgrade' || (!isCurrent && old.length > 0),
    isCurrent: isCurrent ?? (() => false),
    previous: new Set(old.map((candidate) => candidate.id)),
    ahead,
    hooks: hookObjects,
    mayFold: isCurrent !== undefined,
  });
  refuseRecreatingKept(steps);

  const deletions = await allSettled(leftovers(old, objects, hookObjects).map((each) => deletionOf(context, each)));
  const deployed = await deployedObjects(context, steps);
  const changes = [
    ...[...crds, ...steps].flatMap((step) => changeOf(context, step, deployed.get(step.placed.id))),
    ...deletions.flat(),
  ];
  const id = digestOf([
    history.at(-1)?.uid,
    release.version,
    renderDigest(release),
    crds.map((step) => step.placed.object),
    uidsRemovedBy(changes),
  ]).slice(0, 12);
  const hooks = events.flatMap((event) =>
    hooksFor(release.hooks, event).map((hook) => `${event} ${hook.kind}/${hook.name}`),
  );
  return { id, changes, steps, hooks, destroys: uidsRemovedBy(changes.filter((change) => change.destructive)) };
}

export function summarizeChanges(changes: readonly Change[]): string {
  const counts = (['create', 'update', 'recreate', 'delete'] as const).flatMap((action) => {
    const { length } = changes.filter((change) => change.action === action);
    return length > 0 ? [`${length} to ${action}`] : [];
  });
  return counts.join(', ') || 'no object changes';
}

/** The plan as status shows it: field paths, never values. */
export function planStatus({ id, changes }: Pick<Plan, 'id' | 'changes'>): PlanStatus {
  const ordered = [
    ...changes.filter((change) => change.destructive),
    ...changes.filter((change) => !change.destructive),
  ];
  return {
    id,
    summary: summarizeChanges(changes),
    destructive: changes.some((change) => change.destructive),
    changes: ordered
      .slice(0, MAX_LISTED_CHANGES)
      .map(({ action, ref: { kind, namespace, name }, fields, destructive }) => ({
        action,
        kind,
        namespace,
        name,
        fields: fields.length > 0 ? fields.slice(0, MAX_LISTED_FIELDS) : undefined,
        destructive: destructive || undefined,
      })),
  };
}
