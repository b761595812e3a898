import { objectsAt, stringAt } from '../api/json.js';
import { ANNOTATIONS, GROUP } from '../api/release.js';
import { owningRelease } from '../helm/ownership.js';
import { hasCode } from '../kube/errors.js';
import { isBuiltIn, isCrd, isKind, type KubeObject, keyOf, pathOf } from '../kube/objects.js';
import { applyObject, foldManagers } from '../objects/apply.js';
import { leavingScale } from '../objects/autoscaling.js';
import { contentOf, differences } from '../objects/differences.js';
import { type Address, definitionOf, isServed, type Placed, readLive, versionsOf } from '../objects/identity.js';
import { needsFolding } from '../objects/managed-fields.js';
import { type Rejection, refusal, rejection, rejectionFrom, withChangedFields } from '../objects/rejections.js';
import { ignoreRulesFor } from './comparison.js';
import type { ReleaseAccess, RolloutContext } from './context.js';
import { allSettled } from './waits.js';

/** On a hook object: the release that made it, as `namespace/name`. */
export const HOOK_OF = `${GROUP}/hook-of`;

/** What applying one object will take. */
export interface Step {
  placed: Placed;
  action: 'none' | 'create' | 'update' | 'recreate';
  live?: KubeObject | undefined;
  /** The object as a dry run says it will be. */
  after?: KubeObject | undefined;
}

export type SurveyContext = ReleaseAccess & Pick<RolloutContext, 'requests'>;

export interface SurveyOptions {
  /** Whether to ask the server if it would take each object. */
  dryRun: boolean;
  /** Whether an object is known to be live just as wanted. */
  isCurrent(placed: Placed): boolean;
  /** The ids of the objects that earlier revisions name. */
  previous: ReadonlySet<string>;
  /** What the revision brings before its objects: CRDs and hooks. A dry run cannot see their effect. */
  ahead: readonly KubeObject[];
  /** The hook objects that the revision will create, to be checked in the dry run. */
  hooks?: readonly Placed[];
  /** Whether `managedFields` may be tidied to get a true answer. */
  mayFold: boolean;
}

/** Kinds whose presence or content decides whether the server takes some other object. */
const GATEKEEPERS =
  /^(Namespace|ServiceAccount|(Cluster)?Role|ResourceQuota|LimitRange|PriorityClass|RuntimeClass|ValidatingAdmissionPolicy(Binding)?)$/;

const NOT_FOUND = /" not found$/;

export function unknownKind({ cluster }: ReleaseAccess, { ref }: Placed): Rejection {
  const served = cluster.discovery.alternatives(ref);
  const advice =
    served.length > 0
      ? `it serves ${ref.kind} as ${served.join(' and ')}, so the chart needs updating`
      : 'install its CRD first';
  return rejection(ref, 'UnknownKind', `the cluster does not serve ${ref.kind} in ${ref.apiVersion}; ${advice}`);
}

/** A correction of drift keeps the ignored fields as it finds them, and the watches cannot tell that afterwards. */
function mayHaveDrifted(context: SurveyContext, placed: Placed): boolean {
  return ignoreRulesFor(context, placed).length > 0;
}

function conflictOver(
  context: SurveyContext,
  { id, ref }: Placed,
  live: KubeObject,
  options: SurveyOptions,
): Rejection | undefined {
  const owner = owningRelease(live);
  const release = keyOf(context.id);
  if (owner)
    return owner === release ? undefined : rejection(ref, 'ObjectConflict', `it belongs to the release ${owner}`);
  const ownHook = live.metadata.annotations?.[HOOK_OF] === release;
  // Windvane creates the target namespace itself, and someone may have stripped the marks from an object of ours.
  const ownNamespace =
    isKind(ref, 'Namespace') && ref.name === context.id.namespace && context.settings.createNamespace;
  if (ownHook || ownNamespace || options.previous.has(id) || context.requests.adoptObjects) return undefined;
  return rejection(
    ref,
    'ObjectConflict',
    `it exists and belongs to no release; to take it over, annotate the HelmRelease with ${ANNOTATIONS.adoptObjects}: "true"`,
  );
}

/** Whether the revision holds the webhook that cannot be reached, or its Service. Then applying it may be the cure. */
function isOwnWebhook({ message }: Rejection, objects: readonly KubeObject[]): boolean {
  const mentionsOf = (object: KubeObject): string[] => {
    const { name } = object.metadata;
    if (isKind(object, 'Service')) return [`//${name}.`, `service "${name}"`];
    if (isCrd(object)) return [`conversion webhook for ${stringAt(object, 'spec', 'group')}/`];
    return objectsAt(object, 'webhooks').map((webhook) => `webhook "${webhook.name}"`);
  };
  return objects.flatMap(mentionsOf).some((mention) => message.includes(mention));
}

/** Whether something that this revision does first may change the server's answer. */
function isPremature(
  { reason, message }: Rejection,
  { ref }: Placed,
  changing: readonly KubeObject[],
  tasksAhead: boolean,
): boolean {
  const definition = definitionOf(ref, changing);
  if (reason === 'UnknownKind') {
    return definition
      ? versionsOf(definition).includes(ref.apiVersion.split('/')[1] ?? '')
      : tasksAhead && !isBuiltIn(ref) && ref.apiVersion.includes('.');
  }
  if (reason === 'ImmutableField') return tasksAhead;
  if (tasksAhead && NOT_FOUND.test(message)) return true;
  if (definition || (tasksAhead && !isBuiltIn(ref) && reason === 'Invalid')) return true;
  const text = message
    .toLowerCase()
    .replace(/exceeded quota|failed quota/, 'resourcequota')
    .replaceAll(' ', '');
  return changing.some(
    ({ kind, metadata }) =>
      kind !== ref.kind && GATEKEEPERS.test(kind) && text.includes(kind.toLowerCase()) && text.includes(metadata.name),
  );
}

async function dryRun(
  context: SurveyContext,
  step: Step & { placed: Address },
  siblings: KubeObject[],
  mayFold: boolean,
): Promise<KubeObject> {
  const { placed, live } = step;
  const object = await leavingScale(context, placed.object, live, siblings);
  try {
    return await applyObject(context, placed, object, { dryRun: true });
  } catch (error) {
    // While Helm 3 owns the old fields they stay beside the new ones, and the two may not be valid together.
    if (!live || !needsFolding(live) || rejectionFrom(placed.ref, error).reason !== 'Invalid') throw error;
    if (!mayFold) return object;
    await foldManagers(context, placed, live);
    return applyObject(context, placed, object, { dryRun: true });
  }
}

/** Only what is wrong with the hook itself: what it needs may come just before it, and its last run is replaced. */
async function faultsOfHook(context: SurveyContext, hook: Placed): Promise<Rejection[]> {
  if (!isServed(hook) || !isBuiltIn(hook.ref) || !hook.ref.name) return [];
  try {
    await applyObject(context, hook, hook.object, { dryRun: true });
    return [];
  } catch (error) {
    const refused = rejectionFrom(hook.ref, error);
    if (refused.reason !== 'Invalid' || NOT_FOUND.test(refused.message)) return [];
    const live = await readLive(context, hook);
    return live && needsFolding(live) ? [] : [refused];
  }
}

/** An immutable field hides every other fault. A create is validated and admitted before its name is found taken. */
export async function faultOfReplacement(
  { client }: ReleaseAccess,
  { resource, ref, object }: Placed & Address,
): Promise<Rejection | undefined> {
  try {
    await client.request('POST', pathOf(resource, ref.namespace), { body: object, query: { dryRun: 'All' } });
    return undefined;
  } catch (error) {
    if (hasCode(error, 409)) return undefined;
    const refused = rejectionFrom(ref, error);
    // The object that is to go still holds its share of these.
    return /already allocated|exceeded quota/.test(refused.message) ? undefined : refused;
  }
}

/** Looks at every object before any is changed. Throws, naming all of them, if some cannot be applied. */
export async function survey(
  context: SurveyContext,
  objects: readonly Placed[],
  options: SurveyOptions,
): Promise<Step[]> {
  const siblings = objects.map((placed) => placed.object);
  const look = async (placed: Placed): Promise<Step & { refused?: Rejection | undefined }> => {
    if (!isServed(placed)) return { placed, action: 'create', refused: unknownKind(context, placed) };
    if (options.isCurrent(placed) && !mayHaveDrifted(context, placed)) return { placed, action: 'none' };
    let live: KubeObject | undefined;
    try {
      live = await readLive(context, placed);
      const step = { placed, live, action: live ? 'update' : 'create' } as const;
      const refused = live && conflictOver(context, placed, live, options);
      if (refused || !options.dryRun) return { ...step, refused };
      return { ...step, after: await dryRun(context, step, siblings, options.mayFold) };
    } catch (error) {
      const refused = withChangedFields(rejectionFrom(placed.ref, error), live, placed.object);
      if (refused.reason === 'ImmutableField' && context.settings.force)
        return { placed, live, action: 'recreate', refused: await faultOfReplacement(context, placed) };
      return { placed, live, action: live ? 'update' : 'create', refused };
    }
  };
  const steps = await allSettled(objects.map(look));
  const changes = (step: Step): boolean =>
    step.action !== 'none' && !(step.live && step.after && isSameContent(step.live, step.after));
  const changing = [...options.ahead, ...steps.filter(changes).map((step) => step.placed.object)];
  const tasksAhead = options.ahead.some((object) => isKind(object, 'Job.batch', 'Pod'));
  const rejections = steps.flatMap(({ placed, refused }) => {
    if (!refused) return [];
    if (refused.reason === 'WebhookUnavailable')
      return isOwnWebhook(refused, [...options.ahead, ...siblings]) ? [] : [refused];
    return refused.reason !== 'ObjectConflict' && isPremature(refused, placed, changing, tasksAhead) ? [] : [refused];
  });
  const hooks = new Map((options.dryRun ? options.hooks : undefined)?.map((hook) => [hook.id, hook]));
  rejections.push(...(await allSettled([...hooks.values()].map((hook) => faultsOfHook(context, hook)))).flat());
  if (rejections.length > 0) throw refusal(rejections);
  return steps;
}

function isSameContent(a: KubeObject, b: KubeObject): boolean {
  return differences(contentOf(a), contentOf(b)).length === 0;
}
