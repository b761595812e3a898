import { dig, type Json, objectsAt, stringAt } from '../api/json.js';
import { groupOf, isBuiltIn, isKind, type KubeObject } from '../kube/objects.js';
import { definitionOf, versionsOf } from '../objects/identity.js';
import type { Rejection } from '../objects/rejections.js';

/** One object that a revision creates, changes or prunes. */
export type Effect =
  { before: KubeObject; after?: KubeObject } | { before?: KubeObject | undefined; after: KubeObject };

/** All that a revision does which may change the server's answer for some object. */
export interface Outlook {
  effects: Effect[];
  /** All its objects, changed or not. */
  own: readonly KubeObject[];
  /** Whether a hook's Job or Pod is still to run first, which may make or delete anything. */
  runsTasks: boolean;
}

/** An object that the server refuses, and why. */
export interface Refusal {
  object: KubeObject;
  rejection: Rejection;
}

const TAKEN = /already allocated|failed to allocate/;
const MISSING = /" not found|no PriorityClass with name/;
const WORKLOADS = ['Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'];

/** The ports and addresses that only one Service can have. */
export function allocationsOf(service: KubeObject | undefined): Json[] {
  if (!service || !isKind(service, 'Service')) return [];
  const ports = objectsAt(service, 'spec', 'ports').map((port) => port.nodePort);
  const all = [...ports, dig(service, 'spec', 'healthCheckNodePort'), dig(service, 'spec', 'clusterIP')];
  return all.flatMap((value) => (value && value !== 'None' ? [value] : []));
}

/** What a refused object needs and this effect lets go of. */
export function freedBy({ before, after }: Effect, { object, rejection }: Refusal): Json[] {
  if (!TAKEN.test(rejection.message)) return [];
  const [needed, kept] = [allocationsOf(object), allocationsOf(after)];
  return allocationsOf(before).filter((value) => needed.includes(value) && !kept.includes(value));
}

/** Whether the refusal speaks of this other object: by its name, or of a webhook or account that it stands for. */
function mentions({ object, rejection: { message } }: Refusal, other: KubeObject): boolean {
  const words = new Set([...message.split(/[^\w.:-]+|: /), ...message.split(/[^\w-]+/)]);
  const hasKind = message.toLowerCase().replaceAll(' ', '').includes(other.kind.toLowerCase());
  const { name } = other.metadata;
  // Every refusal has the object's own name and namespace in it, which other objects often share.
  const isShared = name === object.metadata.name || name === object.metadata.namespace;
  if (words.has(name) && (!isShared || (hasKind && other.kind !== object.kind) || message.includes(`//${name}.`)))
    return true;
  return [...objectsAt(other, 'webhooks'), ...objectsAt(other, 'subjects')].some((part) =>
    words.has(String(part.name)),
  );
}

function defines(other: KubeObject, { object, rejection }: Refusal): boolean {
  if (isKind(other, 'APIService.apiregistration.k8s.io'))
    return stringAt(other, 'spec', 'group') === groupOf(object.apiVersion);
  const isServed =
    rejection.reason !== 'UnknownKind' || versionsOf(other).includes(object.apiVersion.split('/')[1] ?? '');
  return definitionOf(object, [other]) !== undefined && isServed;
}

/** Admission's refusals often name no object: a limit, a quota, a namespace's policy, or what a class allows. */
function governs({ before, after }: Effect, { object, rejection: { reason, message } }: Refusal): boolean {
  const other = after ?? before;
  if (!other || reason !== 'Forbidden' || /cannot \w+ resource/.test(message)) return false;
  const { namespace } = object.metadata;
  if (isKind(other, 'Namespace')) return other.metadata.name === namespace;
  if (isKind(other, 'StorageClass.storage.k8s.io'))
    return other.metadata.name === stringAt(object, 'spec', 'storageClassName');
  const takesQuota =
    /quota/.test(message) && other.kind === object.kind && (!after || allocationsOf(before).length > 0);
  return other.metadata.namespace === namespace && (takesQuota || isKind(other, 'ResourceQuota', 'LimitRange'));
}

function concernsObjectAlone({ object, rejection: { reason, message } }: Refusal): boolean {
  if (reason === 'Invalid') return isBuiltIn(object) && !TAKEN.test(message) && !MISSING.test(message);
  return reason === 'ObjectConflict' || reason === 'ImmutableField';
}

/** The effects of a revision that could end a refusal. */
export function curesOf(refusal: Refusal, { effects }: Outlook): Effect[] {
  if (concernsObjectAlone(refusal)) return [];
  const { reason, message } = refusal.rejection;
  const namesOthers = reason !== 'UnknownKind' && (reason !== 'Invalid' || MISSING.test(message));
  return effects.filter((effect) => {
    const other = effect.after ?? effect.before;
    if (!other || other === refusal.object) return false;
    const isNamed = namesOthers && mentions(refusal, other);
    return (
      isNamed ||
      freedBy(effect, refusal).length > 0 ||
      governs(effect, refusal) ||
      (effect.after && defines(other, refusal))
    );
  });
}

/** Whether the webhook that refuses is the revision's own, so that its new pods may answer otherwise. */
export function awaitsOwnWebhook(refusal: Refusal, { own, effects }: Outlook): boolean {
  const { reason } = refusal.rejection;
  const rolls = effects.some(({ before, after }) => before && after && isKind(after, ...WORKLOADS));
  if (reason !== 'WebhookUnavailable' && !(reason === 'Denied' && rolls)) return false;
  const isWebhook = (other: KubeObject): boolean => isKind(other, 'Service') || other.webhooks !== undefined;
  return own.some((other) => (isWebhook(other) ? mentions(refusal, other) : defines(other, refusal)));
}

/** What a hook's Job is commonly for: installing a kind, making what is missing, or deleting what is in the way. */
function mayBeCuredByTask({ object, rejection: { reason, message } }: Refusal): boolean {
  if (reason === 'UnknownKind') return !isBuiltIn(object);
  if (reason === 'Invalid') return !isBuiltIn(object) || TAKEN.test(message) || MISSING.test(message);
  return reason === 'ImmutableField' || MISSING.test(message);
}

/**
 * Preflight is a forecast. A refusal that concerns the object alone stops the revision. One that depends on other
 * objects stops it only if the revision does nothing that could cure it.
 */
export function mayBeCured(refusal: Refusal, outlook: Outlook): boolean {
  return (
    curesOf(refusal, outlook).length > 0 ||
    awaitsOwnWebhook(refusal, outlook) ||
    (outlook.runsTasks && mayBeCuredByTask(refusal))
  );
}
