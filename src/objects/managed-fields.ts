import { dig, fingerprint, isObject, type Json, type JsonObject } from '../api/json.js';
import type { ManagedFieldsEntry } from '../api/metadata.js';
import { owningRelease } from '../helm/ownership.js';
import type { KubeObject } from '../kube/objects.js';
import type { FieldPath } from './differences.js';

/** Helm's own name, so that its CLI can later change the same fields without a conflict. */
export const FIELD_MANAGER = 'helm';
const HELM_MANAGERS = [FIELD_MANAGER, 'helm-controller'];

function isHelms(entry: ManagedFieldsEntry): boolean {
  return HELM_MANAGERS.includes(entry.manager ?? '') && !entry.subresource;
}

function helmEntries(object: KubeObject): ManagedFieldsEntry[] {
  return (object.metadata.managedFields ?? []).filter(isHelms);
}

/** Changes when someone edits or removes a field that the release set. Others' additions leave it alone. */
export function ownFieldsDigest(object: KubeObject): string {
  // Every release writes as `helm`, so one that takes the object over may leave the same entry.
  return fingerprint([owningRelease(object), ...helmEntries(object).map((entry) => entry.fieldsV1)]);
}

export function ownsField(object: KubeObject, ...path: string[]): boolean {
  return helmEntries(object).some((entry) => dig(entry.fieldsV1, ...path.map((key) => `f:${key}`)));
}

/** Whether Helm 3 or Flux still owns fields, which server-side apply would then never remove. */
export function needsFolding(object: KubeObject): boolean {
  return helmEntries(object).some((entry) => entry.manager !== FIELD_MANAGER || entry.operation !== 'Apply');
}

function union(a: JsonObject, b: JsonObject): JsonObject {
  const merged = { ...a };
  for (const [key, inB] of Object.entries(b)) {
    const inA = a[key];
    if (!isObject(inA) || !isObject(inB)) merged[key] = inB;
    else {
      // An empty set stands for the field itself; beside children that is written ".".
      const oneIsLeaf = (Object.keys(inA).length === 0) !== (Object.keys(inB).length === 0);
      merged[key] = { ...(oneIsLeaf && { '.': {} }), ...union(inA, inB) };
    }
  }
  return merged;
}

/** `managedFields` with all that Helm and Flux own in one entry, as if it had all been applied by us. */
export function foldedFields(object: KubeObject): ManagedFieldsEntry[] {
  const entries = helmEntries(object);
  const folded = {
    ...entries.at(-1),
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: object.apiVersion,
    fieldsV1: entries.reduce<JsonObject>((fields, entry) => union(fields, entry.fieldsV1 ?? {}), {}),
  };
  return [folded, ...(object.metadata.managedFields ?? []).filter((entry) => !isHelms(entry))];
}

function covers(fields: Json | undefined, [step, ...rest]: FieldPath): boolean {
  if (!isObject(fields)) return false;
  if (step === undefined || Object.keys(fields).length === 0) return true;
  if (typeof step === 'string') return covers(fields[`f:${step}`], rest);
  const isItem = (key: string): boolean =>
    /^[kv]:/.test(key) &&
    (!key.includes('"name":') || step.name === undefined || key.includes(JSON.stringify(step.name)));
  return Object.keys(fields).some((key) => isItem(key) && covers(fields[key], rest));
}

/** Who else has set this field. Nobody owns a field that was removed. */
export function managerOf(object: KubeObject, path: FieldPath): string | undefined {
  return object.metadata.managedFields?.findLast((entry) => !isHelms(entry) && covers(entry.fieldsV1, path))?.manager;
}
