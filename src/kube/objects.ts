import { isObject, type Json, type JsonObject, objectsAt } from '../api/json.js';
import type { Metadata } from '../api/metadata.js';

/** Any API object, as plain JSON. No serializer stands between this and the server. */
export type KubeObject = { apiVersion: string; kind: string; metadata: Metadata; [field: string]: Json | undefined };

export type ObjectRef = { apiVersion: string; kind: string; namespace?: string | undefined; name: string };

/** How one version of a kind is addressed. */
export interface Resource {
  apiVersion: string;
  kind: string;
  plural: string;
  namespaced: boolean;
}

function resource(apiVersion: string, kind: string, plural: string, namespaced = true): Resource {
  return { apiVersion, kind, plural, namespaced };
}

export const SECRETS = resource('v1', 'Secret', 'secrets');
export const CONFIG_MAPS = resource('v1', 'ConfigMap', 'configmaps');
export const PODS = resource('v1', 'Pod', 'pods');
export const EVENTS = resource('v1', 'Event', 'events');
export const SERVICE_ACCOUNTS = resource('v1', 'ServiceAccount', 'serviceaccounts');
export const NAMESPACES = resource('v1', 'Namespace', 'namespaces', false);
export const NODES = resource('v1', 'Node', 'nodes', false);
export const SERVICES = resource('v1', 'Service', 'services');
export const CLAIMS = resource('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
export const VOLUMES = resource('v1', 'PersistentVolume', 'persistentvolumes', false);
export const STATEFUL_SETS = resource('apps/v1', 'StatefulSet', 'statefulsets');
export const CONTROLLER_REVISIONS = resource('apps/v1', 'ControllerRevision', 'controllerrevisions');
export const LEASES = resource('coordination.k8s.io/v1', 'Lease', 'leases');
export const AUTOSCALERS = resource('autoscaling/v2', 'HorizontalPodAutoscaler', 'horizontalpodautoscalers');
export const STORAGE_CLASSES = resource('storage.k8s.io/v1', 'StorageClass', 'storageclasses', false);
export const CRDS = resource('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'customresourcedefinitions', false);

/** Where a client-side `kubectl apply` keeps what it last sent. */
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export function groupOf(apiVersion: string): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `Deployment.apps`, or `Secret` for the core group. */
export function groupKind({ apiVersion, kind }: { apiVersion: string; kind: string }): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

const DOTTED_BUILT_IN_GROUP =
  /^(networking|rbac\.authorization|storage|admissionregistration|apiextensions|apiregistration|scheduling|coordination|node|discovery|certificates|flowcontrol\.apiserver|resource|events)\.k8s\.io$/;

export function isBuiltIn({ apiVersion }: { apiVersion: string }): boolean {
  const group = groupOf(apiVersion);
  return !group.includes('.') || DOTTED_BUILT_IN_GROUP.test(group);
}

export function isKind(object: { apiVersion: string; kind: string }, ...groupKinds: string[]): boolean {
  return groupKinds.includes(groupKind(object));
}

export function isCrd(object: { apiVersion: string; kind: string }): boolean {
  return isKind(object, groupKind(CRDS));
}

function segment(text: string): string {
  // A URL parser would resolve these two, whatever their encoding.
  if (text === '.' || text === '..' || text === '') throw new Error(`"${text}" is not a valid name`);
  return encodeURIComponent(text);
}

/** The path of a collection or, with a name, of one object. No namespace means all of them. */
export function pathOf(type: Resource, namespace?: string, name?: string): string {
  const root = type.apiVersion.includes('/') ? `/apis/${type.apiVersion}` : `/api/${type.apiVersion}`;
  const scope = type.namespaced && namespace ? `/namespaces/${segment(namespace)}` : '';
  return `${root}${scope}/${type.plural}${name === undefined ? '' : `/${segment(name)}`}`;
}

export function refOf({ apiVersion, kind, metadata }: KubeObject): ObjectRef {
  return { apiVersion, kind, namespace: metadata.namespace, name: metadata.name };
}

/** An object's identity. The version is no part of it. */
export function idOf(ref: ObjectRef): string {
  return `${groupKind(ref)}/${ref.namespace ?? ''}/${ref.name}`;
}

export function keyOf({ namespace, name }: { namespace?: string | undefined; name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** `Deployment apps/web`, for messages. */
export function describe(ref: { kind: string; namespace?: string | undefined; name: string }): string {
  return `${ref.kind} ${keyOf(ref)}`;
}

export function withoutManagedFields<T extends { metadata: Metadata }>(object: T): T {
  return { ...object, metadata: { ...object.metadata, managedFields: undefined } };
}

export function conditionOf(object: unknown, type: string): JsonObject | undefined {
  return objectsAt(object, 'status', 'conditions').find((condition) => condition.type === type);
}

const DECIMAL = /^\d+$/;

/**
 * Whether resource version `a` is known to be later than `b`. Any version is later than none, and beyond that only
 * decimal ones have an order. Both must be of one kind in one cluster, with no rewind between them (see `Watch`).
 */
export function isNewer(a: string | undefined, b: string | undefined): boolean {
  if (!a || !b) return Boolean(a);
  return DECIMAL.test(a) && DECIMAL.test(b) && BigInt(a) > BigInt(b);
}

/** Like `isNewer`, but also true for different versions that have no order. Use it to ask whether `a` brings news. */
export function mayBeNewer(a: string | undefined, b: string | undefined): boolean {
  return Boolean(a) && a !== b && !isNewer(b, a);
}

export function secretData(secret: KubeObject): Record<string, Buffer> {
  const entries = Object.entries((secret.data ?? {}) as Record<string, string | null>);
  return Object.fromEntries(entries.map(([key, value]) => [key, Buffer.from(value ?? '', 'base64')]));
}

/** A Secret's `data` as the API server would store it, with `stringData` encoded over it. */
export function storedData({ data, stringData }: KubeObject): JsonObject {
  const encoded = Object.entries(isObject(stringData) ? stringData : {}).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  return { ...(isObject(data) && data), ...Object.fromEntries(encoded) };
}

/** All containers of a pod's spec, in the order in which they start. */
export function containersIn(podSpec: Json | undefined): JsonObject[] {
  return [...objectsAt(podSpec, 'initContainers'), ...objectsAt(podSpec, 'containers')];
}
