import { sameJson } from '../api/json.js';
import { pacedAll, pacedMap } from '../api/pace.js';
import { owningRelease } from '../helm/ownership.js';
import { isBuiltIn, isKind, type KubeObject } from '../kube/objects.js';
import { allSettled } from '../kube/timing.js';
import { type Applied, applyObject } from '../objects/apply/apply.js';
import type { Scalers } from '../objects/apply/autoscaling.js';
import { declares } from '../objects/crd-schema.js';
import { contentOf, isSameContent } from '../objects/differences.js';
import { type Candidate, judge } from '../objects/gate.js';
import { addressOf, definitionOf, isServed, type Placed, readLive } from '../objects/identity.js';
import { scopeOf } from '../objects/loss/loss.js';
import { needsFolding } from '../objects/managed-fields.js';
import { threeWayMerge } from '../objects/merge/merge.js';
import {
  failingOn,
  failureFrom,
  type Rejection,
  rejectionFrom,
  unknownKind,
  withChangedFields,
} from '../objects/rejections.js';
import { type Growth, growClaims, resizesClaims, withSizesOf } from '../objects/volumes/growth.js';
import type { PlanContext } from './context.js';
import type { Earlier } from './earlier.js';
import { type Effect, type Forecast, mayBeFixed, rejectedObject } from './forecast/forecast.js';
import { hasFailed, rejectionOfReplacement } from './forecast/replacement.js';
import { conflictOver } from './ownership.js';

/** What applying one object will take. */
export interface Step {
  placed: Placed;
  earlier: readonly KubeObject[];
  action: 'none' | 'create' | 'update' | 'recreate';
  live?: KubeObject | undefined;
  /** It is to be created on the word of a watch. */
  isUnread?: boolean;
  /** The object as a dry run says it will be or, where the server cannot say yet, as the three-way rule does. */
  after?: KubeObject | undefined;
  /** The dry run, if it showed that nothing need be written. */
  verified?: Applied | undefined;
  /** Set for a StatefulSet whose claim templates change their size: the claims that grow. */
  growths?: Growth[] | undefined;
  /** An immutable field changes, so the update can pass only if a hook deletes the object first. */
  awaitsRemoval?: boolean;
}

/** All that a revision will do to its objects. */
export interface Preflight {
  steps: Step[];
  /** The earlier revisions' objects that this one lacks. */
  leftovers: Candidate[];
  /** Those of them that exist and may be deleted. */
  deletions: (Candidate & { live: KubeObject })[];
  earlier: Earlier;
  scalers: Scalers;
  forecast: Forecast;
}

export interface PreflightOptions {
  earlier: Earlier;
  /** Whether to ask the server if it would take the objects that do not exist yet, too. */
  dryRun: boolean;
  /** Whether an object is known to be live just as wanted. */
  isCurrent(placed: Placed): boolean;
  /** Whether a watch has no such object, so that it need not be read. */
  isAbsent?: ((placed: Placed) => boolean) | undefined;
  /** Whether the chart still has an object that has left its templates: in `crds/`, or as a hook. */
  hasMoved(id: string): boolean;
  /** What the revision brings before its objects: CRDs and hooks. A dry run cannot see their effect. */
  ahead: readonly KubeObject[];
  /** The hook objects that the revision will create, to be checked in the dry run. */
  hooks?: readonly Placed[];
}

type Looked = Step & { rejection?: Rejection | undefined };

/** Only what is wrong with the hook itself: what it needs may come just before it, and its last run is replaced. */
async function rejectionsOfHook(context: PlanContext, hook: Placed): Promise<Rejection[]> {
  if (!isServed(hook) || !isBuiltIn(hook.ref) || !hook.ref.name) return [];
  const rejection = await rejectionOfReplacement(context, hook);
  if (rejection?.reason !== 'Invalid') return [];
  return mayBeFixed({ object: hook.object, rejection }, { effects: [], own: [], runsJobs: true }) ? [] : [rejection];
}

async function look(
  context: PlanContext,
  placed: Placed,
  options: PreflightOptions,
  scalers: Scalers,
): Promise<Looked> {
  let wanted = placed.object;
  const step: Looked = { placed, earlier: options.earlier.versions.get(placed.id) ?? [], action: 'create' };
  // A watch may be behind, but the records tell of every revision that wrote something else.
  if (options.isCurrent(placed) && step.earlier.every((version) => sameJson(version, wanted)))
    return { ...step, action: 'none' };
  if (!options.dryRun && options.ahead.length === 0 && options.isAbsent?.(placed)) return { ...step, isUnread: true };
  try {
    // The object may exist under another version than the one that this revision brings.
    const address = isServed(placed) ? placed : await addressOf(context, placed.ref);
    const live = address && (await readLive(context, address));
    if (live) Object.assign(step, { live, action: hasFailed(live) ? 'recreate' : 'update' });
    // An object of ours that no earlier revision names was written by this one, before a crash or a failure.
    if (live && step.earlier.length === 0 && owningRelease(live)) step.earlier = [wanted];
    const rejection =
      (live && conflictOver(context, placed, live, options.earlier)) ??
      (isServed(placed) ? undefined : unknownKind(context, placed));
    if (rejection || !isServed(placed) || step.action === 'recreate' || !(live || options.dryRun))
      return { ...step, rejection };
    if (live && resizesClaims(live, wanted)) {
      step.growths = await growClaims(context, live, wanted, { dryRun: true });
      const refused = await rejectionOfReplacement(context, placed);
      if (refused) return { ...step, rejection: refused };
      // The server is asked about all but the sizes, which making the set again will change.
      wanted = withSizesOf(wanted, live);
    }
    const result = await applyObject(context, placed, { ...step, live, wanted }, { dryRun: true, scalers });
    const { object: after, isOwned, dropped } = result;
    if (step.growths) return { ...step, after: withSizesOf(after, placed.object) };
    const isDone = live && isOwned && dropped.length === 0 && !needsFolding(live) && isSameContent(live, after);
    if (isDone && !live.metadata.deletionTimestamp)
      return { ...step, action: 'none', verified: { ...result, object: live } };
    // The dry run has met the old CRD.
    const definition = definitionOf(wanted, options.ahead) ?? definitionOf(wanted, scalers.wanted);
    const isSchemaToGrow = definition && dropped.some((path) => declares(definition, wanted, path));
    return { ...step, after: isSchemaToGrow ? undefined : after };
  } catch (error) {
    const rejection = withChangedFields(rejectionFrom(placed.ref, error), step.live, wanted);
    if (rejection.reason !== 'ImmutableField' || !context.settings.force || !isServed(placed))
      return { ...step, rejection };
    return { ...step, action: 'recreate', rejection: await rejectionOfReplacement(context, placed) };
  }
}

async function withMergedResult({ rejection, ...step }: Looked): Promise<Step> {
  const { action, live, earlier, placed, after } = step;
  if (action !== 'update' || !live || after) return step;
  const { merged } = await threeWayMerge(live, earlier, placed.object);
  return { ...step, after: merged, awaitsRemoval: rejection?.reason === 'ImmutableField' };
}

/** A chart's version is in every object's labels, and of all labels only a namespace's bear on other objects. */
function effectsOf({ action, live, after, placed }: Step): Effect[] {
  const substance = (object: KubeObject): KubeObject =>
    isKind(object, 'Namespace') ? object : { ...contentOf(object), metadata: { name: '' } };
  const isSame = action === 'none' || (live && after && isSameContent(substance(live), substance(after)));
  return isSame ? [] : [{ before: live, after: placed.object }];
}

/** Looks at every object before any is changed. Throws, naming all of them, if some cannot be applied. */
export async function preflight(
  context: PlanContext,
  objects: readonly Placed[],
  options: PreflightOptions,
): Promise<Preflight> {
  const ids = new Set(objects.map(({ id }) => id));
  const leftovers = options.earlier.objects.filter(({ id }) => !ids.has(id) && !options.hasMoved(id));
  const permit = { scope: scopeOf(context, { purpose: 'upgrade' }), covers: 'all' } as const;
  const judged = await pacedAll(leftovers, async (candidate) => {
    const judgement = await judge(context, candidate, permit).catch(failingOn(candidate.ref));
    return judgement.outcome === 'allowed' ? [{ ...candidate, live: judgement.live }] : [];
  });
  const deletions = judged.flat();
  const scalers = { wanted: objects.map(({ object }) => object), going: deletions.map(({ live }) => live) };
  const looked = await pacedAll(objects, (placed) => look(context, placed, options, scalers));
  const steps = await pacedAll(looked, withMergedResult);
  const forecast = {
    effects: [
      ...options.ahead.map((after) => ({ after })),
      ...(await pacedMap(steps, effectsOf)).flat(),
      ...scalers.going.map((before) => ({ before })),
    ],
    own: [...options.ahead, ...scalers.wanted],
    runsJobs: options.ahead.some((object) => isKind(object, 'Job.batch', 'Pod')),
  };
  const rejected = await allSettled(
    looked.flatMap(({ placed, rejection }) => (rejection ? [rejectedObject(context, placed.object, rejection)] : [])),
  );
  const rejections = (await pacedMap(rejected, (each) => (mayBeFixed(each, forecast) ? [] : [each.rejection]))).flat();
  const hooks = options.dryRun ? (options.hooks ?? []) : [];
  rejections.push(...(await pacedAll(hooks, (hook) => rejectionsOfHook(context, hook))).flat());
  if (rejections.length > 0) throw failureFrom(rejections);
  return { steps, leftovers, deletions, earlier: options.earlier, scalers, forecast };
}
