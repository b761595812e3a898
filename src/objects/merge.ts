import { dig, isObject, type Json, type JsonObject, sameJson, setKey, stringAt } from '../api/json.js';
import type { ManagedFieldsEntry } from '../api/metadata.js';
import { isBuiltIn, type KubeObject } from '../kube/objects.js';
import { contentOf, type FieldPath, formatPath } from './differences.js';
import { staleEchoes } from './echoes.js';
import { itemKey, type ListKeys, Owners } from './managed-fields.js';
import { STRING_MAPS } from './normalize.js';
import { isEmpty, isFilledPlaceholder, withFilledPlaceholders } from './placeholders.js';

/** A field that no revision set. */
export interface ForeignField {
  /** In the merged object. */
  path: FieldPath;
  /** Undefined for what the server filled in. */
  manager: string | undefined;
}

export interface Merge {
  /** The live object's content, which `merged` replaces. */
  base: KubeObject;
  merged: KubeObject;
  /** What the release asks for: the wanted object, less the placeholders that others have filled. */
  intent: KubeObject;
  foreign: ForeignField[];
  /** Whether a field must go that server-side apply would leave, since Helm is not its only owner. */
  removesOthers: boolean;
  /** Whether Helm already owns all of the intent, so that any edit to it would show in `managedFields`. */
  isOwned: boolean;
}

/** One place in the live object, with what the manifests have there. */
interface Place {
  path: FieldPath;
  live: Json | undefined;
  earlier: Json[];
  wanted: Json | undefined;
  owners: Owners;
  /** Set within a map that the chart has dropped: the managers whose fields in it are only the server's defaults. */
  droppedWith?: readonly ManagedFieldsEntry[] | undefined;
}

interface Result {
  merged: Json | undefined;
  intent: Json | undefined;
}

const NEVER_OWNED = /^(apiVersion|kind|metadata\.name(space)?|status\b.*)$/;
/** Whoever writes an empty map seems to own it whole. */
const NEVER_ATOMIC = ['metadata', 'labels', 'annotations', 'spec', 'data'];
const SELECTORS = ['selector', 'nodeSelector'];

function present(values: (Json | undefined)[]): Json[] {
  return values.filter((value) => value !== undefined);
}

/** The items by key, or undefined if they cannot be told apart. `known` supplies the keys that a schema defaults. */
function byKey(list: Json | undefined, keys: ListKeys, known: readonly Json[] = []): Map<string, Json> | undefined {
  const items = Array.isArray(list) ? list : [];
  const isBare = (item: Json, key: string): boolean => key !== 'protocol' && dig(item, key) === undefined;
  const keyOf = (item: Json): string => {
    const given = keys.filter((key) => !isBare(item, key));
    if (given.length === keys.length || given.length === 0) return itemKey(item, keys);
    return itemKey(known.find((other) => itemKey(other, given) === itemKey(item, given)) ?? item, keys);
  };
  const map = new Map(items.map((item) => [keyOf(item), item]));
  return map.size === items.length ? map : undefined;
}

/** The wanted items in their order, with each other item after the one that it follows now. */
function inOrder(wanted: string[], live: string[]): string[] {
  const isWanted = new Set(wanted);
  const followers = new Map<string | undefined, string[]>([[undefined, []]]);
  let leader: string | undefined;
  for (const key of live) {
    if (!isWanted.has(key)) followers.get(leader)?.push(key);
    else {
      leader = key;
      followers.set(key, []);
    }
  }
  return [...(followers.get(undefined) ?? []), ...wanted.flatMap((key) => [key, ...(followers.get(key) ?? [])])];
}

/** The server replaces a selector whole, but a label that others added to it is theirs all the same. */
function withOthersLabels({ path, live, earlier, wanted, owners }: Place): Json | undefined {
  const isSelector = SELECTORS.includes(String(path.at(-1))) && isObject(live) && isObject(wanted ?? {});
  if (!isSelector || (earlier.length === 0 && owners.includeHelm)) return wanted;
  const theirs = Object.entries(live).filter(
    ([key, value]) => typeof value === 'string' && [wanted, ...earlier].every((map) => dig(map, key) === undefined),
  );
  return theirs.length > 0 ? { ...Object.fromEntries(theirs), ...(wanted as JsonObject) } : wanted;
}

class Merger {
  readonly foreign: ForeignField[] = [];
  removesOthers = false;
  isOwned = true;

  constructor(private readonly hasEchoes: boolean) {}

  merge(place: Place): Result {
    const { live, earlier, wanted, owners } = place;
    if (live === undefined) {
      // The server leaves these out, so nothing but their owner shows that they were set.
      if (wanted === false || wanted === 0) this.#expectOwned(place);
      return { merged: wanted, intent: wanted };
    }
    if (wanted === undefined && earlier.length === 0 && !owners.includeHelm) return this.#inNeither(place);
    const isAtomic = owners.ownItWhole && !NEVER_ATOMIC.includes(String(place.path.at(-1)));
    const parts = isAtomic ? undefined : (this.#mergeMap(place) ?? this.#mergeList(place));
    if (!parts) return this.#mergeWhole(place);
    if (wanted !== undefined && wanted !== null) return parts;
    return { merged: isEmpty(parts.merged) ? wanted : parts.merged, intent: wanted };
  }

  #expectOwned({ owners, path }: Place): void {
    if (this.isOwned && !owners.includeHelm) this.isOwned = NEVER_OWNED.test(formatPath(path));
  }

  #remove({ owners }: Place): Result {
    this.removesOthers ||= !owners.includeHelm || owners.others.length > 0;
    return { merged: undefined, intent: undefined };
  }

  #inNeither(place: Place): Result {
    const { path, live, owners, droppedWith } = place;
    const isDefault = droppedWith && owners.others.every((entry) => droppedWith.includes(entry));
    if (isDefault && !STRING_MAPS.includes(String(path.at(-1)))) return this.#remove(place);
    this.foreign.push({ path, manager: owners.others.at(-1)?.manager });
    return { merged: live, intent: undefined };
  }

  #mergeWhole(place: Place): Result {
    const { live, earlier, owners } = place;
    const wanted = withOthersLabels(place);
    if (wanted === undefined) {
      const isOnlyHelms = owners.includeHelm && owners.others.length === 0;
      return earlier.length > 0 || isOnlyHelms ? this.#remove(place) : this.#inNeither(place);
    }
    if (!owners.includeHelm && isFilledPlaceholder(live, earlier, wanted)) return { merged: live, intent: undefined };
    this.#expectOwned(place);
    const merged = withFilledPlaceholders(live, earlier, wanted);
    // Apply would merge such a list by keys that are not known here, or that repeat, and so keep its old items.
    if (Array.isArray(live) && !owners.ownItWhole) this.removesOthers ||= !sameJson(live, merged);
    return { merged, intent: merged };
  }

  #mergeMap({ path, live, earlier, wanted, owners, ...place }: Place): Result | undefined {
    if (!isObject(live) || !isObject(wanted ?? {})) return undefined;
    const isDropped = !isObject(wanted) && earlier.some((value) => !isEmpty(value));
    const makers = isDropped ? [...(place.droppedWith ?? []), ...owners.makers] : place.droppedWith;
    const droppedWith = STRING_MAPS.includes(String(path.at(-1))) ? undefined : makers;
    const [merged, intent]: [JsonObject, JsonObject] = [{}, {}];
    for (const key of new Set([...Object.keys(wanted ?? {}), ...Object.keys(live)])) {
      const result = this.merge({
        path: [...path, key],
        live: dig(live, key),
        earlier: present(earlier.map((map) => dig(map, key))),
        wanted: dig(wanted, key),
        owners: owners.field(key),
        droppedWith,
      });
      if (result.merged !== undefined) setKey(merged, key, result.merged);
      if (result.intent !== undefined) setKey(intent, key, result.intent);
    }
    for (const key of this.hasEchoes ? staleEchoes(live, merged, owners) : []) {
      if (dig(wanted, key) !== undefined) continue;
      delete merged[key];
      this.removesOthers = true;
    }
    return { merged, intent };
  }

  #mergeList({ path, live, earlier, wanted, owners }: Place): Result | undefined {
    if (!Array.isArray(live) || !Array.isArray(wanted ?? [])) return undefined;
    const named = owners.areNobody && live.every((item) => stringAt(item, 'name'));
    const items = owners.items() ?? (named ? { keys: ['name'], of: () => owners } : undefined);
    const [now, next] = [live, wanted].map((list) => items && byKey(list, items.keys, live));
    if (!items || !now || !next) return undefined;
    const before = earlier.map((list) => byKey(list, items.keys, live));
    const merged: Json[] = [];
    const intent: Json[] = [];
    for (const key of inOrder([...next.keys()], [...now.keys()])) {
      const item = now.get(key);
      const place = {
        path: [...path, { index: merged.length, name: stringAt(next.get(key) ?? item, 'name') }],
        live: item,
        earlier: present(before.map((list) => list?.get(key))),
        wanted: next.get(key),
        owners: items.of(item ?? null),
      };
      const result = place.wanted === undefined ? this.#mergeWhole(place) : this.merge(place);
      merged.push(...present([result.merged]));
      intent.push(...present([result.intent]));
    }
    return { merged, intent };
  }
}

/**
 * The three-way rule. What `wanted` has is set, and what only `earlier` has is removed, whoever owns it now. The rest
 * is someone else's and stays. The live object's `managedFields` say how each map and list is merged.
 */
export function threeWayMerge(live: KubeObject, earlier: readonly KubeObject[], wanted: KubeObject): Merge {
  // A custom resource with no status subresource has its status written like any other field.
  const base = { ...contentOf(live), ...(wanted.status !== undefined && { status: live.status }) };
  const merger = new Merger(isBuiltIn(live));
  const { merged, intent } = merger.merge({
    path: [],
    live: base,
    earlier: [...earlier],
    wanted,
    owners: Owners.of(live),
  });
  const { foreign, removesOthers, isOwned } = merger;
  return { base, merged: merged as KubeObject, intent: intent as KubeObject, foreign, removesOthers, isOwned };
}
