import { canonicalJson, dig, fingerprint, isObject, type Json, type JsonObject, sameJson } from '../api/json.js';
import type { ManagedFieldsEntry } from '../api/metadata.js';
import { owningRelease, RELEASE_NAME } from '../helm/ownership.js';
import type { KubeObject } from '../kube/objects.js';
import { type FieldPath, valueAt } from './differences.js';

/** Helm's own name, so that its CLI can later change the same fields without a conflict. */
export const FIELD_MANAGER = 'helm';
const HELM_MANAGERS = [FIELD_MANAGER, 'helm-controller'];

function isHelms(entry: ManagedFieldsEntry): boolean {
  return HELM_MANAGERS.includes(entry.manager ?? '') && !entry.subresource;
}

function helmEntries(object: KubeObject): ManagedFieldsEntry[] {
  return (object.metadata.managedFields ?? []).filter(isHelms);
}

function otherEntries(object: KubeObject): ManagedFieldsEntry[] {
  return (object.metadata.managedFields ?? []).filter((entry) => !isHelms(entry));
}

/** Changes when someone edits or removes a field that the release set, and when Helm writes in a later second. */
export function ownFieldsDigest(object: KubeObject): string {
  // Every release writes as `helm`, so one that takes the object over may leave the same entry.
  return fingerprint([owningRelease(object), ...helmEntries(object).map(({ time, fieldsV1 }) => [time, fieldsV1])]);
}

/** Changes when someone other than Helm writes for the first time, or in a later second. */
export function otherWritersDigest(object: KubeObject): string {
  return fingerprint(otherEntries(object).map(({ manager, time }) => [manager, time]));
}

/** Whether Helm 3, Flux or a plain write owns fields, which server-side apply would then never remove. */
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

/** Empty unless every item has a name. The lists that grow long, such as `env`, do. */
function itemsByName(items: Json[]): Map<Json | undefined, Json[]> {
  const byName = new Map<Json | undefined, Json[]>();
  for (const item of items) if (!byName.get(dig(item, 'name'))?.push(item)) byName.set(dig(item, 'name'), [item]);
  return byName.has(undefined) ? new Map() : byName;
}

/** The part of a set of fields that a value has. */
function within(fields: JsonObject, value: Json | undefined): JsonObject {
  let byName: ReturnType<typeof itemsByName> | undefined;
  const partOf = (name: string): Json | undefined => {
    if (name.startsWith('f:')) return dig(value, name.slice(2));
    const selector: Json = JSON.parse(name.slice(2));
    const matches = (item: Json): boolean =>
      name.startsWith('k:')
        ? Object.keys(selector ?? {}).every(
            (key) => dig(item, key) === undefined || dig(item, key) === dig(selector, key),
          )
        : sameJson(item, selector);
    if (!Array.isArray(value)) return undefined;
    byName ??= itemsByName(value);
    return (
      byName.size > 0 && name.startsWith('k:') && dig(selector, 'name')
        ? (byName.get(dig(selector, 'name')) ?? [])
        : value
    ).find(matches);
  };
  const entries = Object.entries(fields).flatMap(([name, below]) => {
    const part = name === '.' ? null : partOf(name);
    return part === undefined ? [] : [[name, within(below as JsonObject, part)] as const];
  });
  return entries.every(([name]) => name === '.') ? {} : Object.fromEntries(entries);
}

/**
 * `managedFields` with what Helm and Flux own of `intent` in one entry, as if we had applied it. The rest, such as the
 * server's defaults, is let go, so that the next apply removes nothing. Undefined if they are so already.
 */
export function foldedFields(object: KubeObject, intent: KubeObject): ManagedFieldsEntry[] | undefined {
  const entries = helmEntries(object);
  const owned = entries.reduce<JsonObject>((fields, entry) => union(fields, entry.fieldsV1 ?? {}), {});
  const fieldsV1 = within(owned, intent);
  if (!needsFolding(object) && sameJson(fieldsV1, owned)) return undefined;
  const folded = {
    ...entries.at(-1),
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: object.apiVersion,
    fieldsV1,
  };
  return [folded, ...otherEntries(object)];
}

/** What tells a list's items apart: some of their fields or, with none, the whole item. */
export type ListKeys = readonly string[];

/** An item's identity within its list. Of the built-in keys, only `protocol` has a default. */
export function itemKey(item: Json | undefined, keys: ListKeys): string {
  if (keys.length === 0) return canonicalJson(item);
  return canonicalJson(keys.map((key) => dig(item, key) ?? (key === 'protocol' ? 'TCP' : '')));
}

interface Share {
  entry: ManagedFieldsEntry;
  fields: JsonObject;
}

interface ItemOwners {
  keys: ListKeys;
  of(item: Json): Owners;
}

/** A list may be asked about each of its items in turn. Its first owner's fields stand for its place in one live object. */
const knownItems = new WeakMap<JsonObject, ItemOwners | undefined>();

const WIDE = 64;
const knownWide = new WeakSet<JsonObject>();

/** A wide map may be asked once for each of its keys, and listing them costs as much as it has. */
function isLeaf(fields: JsonObject): boolean {
  if (knownWide.has(fields)) return false;
  const names = Object.keys(fields);
  if (names.length > WIDE) knownWide.add(fields);
  return names.every((name) => name === '.');
}

/** Who owns one place in an object, or anything below it. */
export class Owners {
  private constructor(private readonly shares: readonly Share[]) {}

  static of(object: KubeObject): Owners {
    return new Owners((object.metadata.managedFields ?? []).map((entry) => ({ entry, fields: entry.fieldsV1 ?? {} })));
  }

  get includeHelm(): boolean {
    return this.shares.some(({ entry }) => isHelms(entry));
  }

  get others(): ManagedFieldsEntry[] {
    return this.shares.map(({ entry }) => entry).filter((entry) => !isHelms(entry));
  }

  /** Those whose plain write made this map. They own the server's defaults in it as well. */
  get makers(): ManagedFieldsEntry[] {
    return this.shares.filter(({ fields }) => '.' in fields).map(({ entry }) => entry);
  }

  get areNobody(): boolean {
    return this.shares.length === 0;
  }

  /** Whether the value is owned as a whole, as the server has it for a scalar and for an atomic map or list. */
  get ownItWhole(): boolean {
    return !this.areNobody && this.shares.every(({ fields }) => isLeaf(fields));
  }

  field(name: string): Owners {
    return new Owners(
      this.shares.flatMap(({ entry, fields }) => {
        const below = fields[`f:${name}`];
        return isObject(below) ? [{ entry, fields: below }] : [];
      }),
    );
  }

  /** The keys of the list here and the owners of each item. Undefined if nobody owns a single item. */
  items(): ItemOwners | undefined {
    const fields = this.shares[0]?.fields;
    if (fields && !knownItems.has(fields)) knownItems.set(fields, this.#findItems());
    return fields && knownItems.get(fields);
  }

  #findItems(): ItemOwners | undefined {
    const items = this.shares.flatMap(({ entry, fields }) =>
      Object.entries(fields)
        .filter(([name]) => /^[kv]:/.test(name))
        .map(([name, below]) => ({
          keyed: name.startsWith('k'),
          selector: JSON.parse(name.slice(2)) as Json,
          share: { entry, fields: below as JsonObject },
        })),
    );
    if (items.length === 0) return undefined;
    const keys = [...new Set(items.flatMap(({ keyed, selector }) => (keyed ? Object.keys(selector ?? {}) : [])))];
    const byKey = new Map<string, Share[]>();
    for (const { selector, share } of items) {
      const key = itemKey(selector, keys);
      byKey.set(key, [...(byKey.get(key) ?? []), share]);
    }
    return { keys, of: (item) => new Owners(byKey.get(itemKey(item, keys)) ?? []) };
  }
}

/** Who owns the field at a path of a live object. Nobody owns a field that was removed. */
export function ownersAt(live: KubeObject, path: FieldPath): Owners {
  return path.reduce((owners, step, depth) => {
    if (owners.ownItWhole) return owners;
    if (typeof step === 'string') return owners.field(step);
    return owners.items()?.of(valueAt(live, path.slice(0, depth + 1)) ?? null) ?? owners;
  }, Owners.of(live));
}

/** The writes of the tool that installed the release, whatever its name: it is the one that set Helm's annotation. */
export function installersOf(live: KubeObject): ManagedFieldsEntry[] {
  return ownersAt(live, ['metadata', 'annotations', RELEASE_NAME]).others;
}

/** Every command of kubectl writes under a name that starts so. */
export function isByHand({ manager = '' }: ManagedFieldsEntry): boolean {
  return manager.startsWith('kubectl');
}
