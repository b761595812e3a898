import { dig, isObject, type Json, type JsonObject, sameJson, setKey, stringAt } from '../../api/json.js';
import type { ManagedFieldsEntry } from '../../api/metadata.js';
import { pace } from '../../api/pace.js';
import { isBuiltIn, isKind, type KubeObject } from '../../kube/objects.js';
import { contentOf, describePath, type FieldPath } from '../differences.js';
import { installersOf, isByHand, needsFolding, Owners } from '../managed-fields.js';
import { STRING_MAPS } from '../normalize.js';
import { among, isEmpty, isFilledPlaceholder, withFilledPlaceholders, withOthersKeys } from './atomic.js';
import { inEitherVersion, staleDerivedFields } from './derived-fields.js';
import { byKey, inOrder, repeatedKey } from './keyed-lists.js';

/** The three versions of one object. */
export interface Versions {
  /** As last read. An apply reads it again if it has changed since. */
  live: KubeObject | undefined;
  /** As the manifests from the last deployed revision on have it. */
  earlier: readonly KubeObject[];
  wanted: KubeObject;
}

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
  /** Whether server-side apply alone would not give `merged`, above all where others own a field that must go. */
  needsPatch: boolean;
  /** Whether it removes a field that no known manifest has, only because Helm owns it. */
  removesLeftovers: boolean;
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
/** Helm 3 owns the server's default for this, and deriving it again would restart pods for no change of the chart. */
const PULL_POLICY = 'imagePullPolicy';

class Merger {
  readonly foreign: ForeignField[] = [];
  needsPatch = false;
  removesLeftovers = false;
  isOwned = true;
  readonly #installers: ManagedFieldsEntry[];

  constructor(
    private readonly object: KubeObject,
    private readonly options: { hasEarlier: boolean; keepsLeftovers: boolean },
  ) {
    this.#installers = installersOf(object);
  }

  async merge(place: Place): Promise<Result> {
    // One object may have tens of thousands of fields.
    await pace();
    const { live, earlier, wanted, owners } = place;
    if (live === undefined) {
      // The server leaves these out, so nothing but their owner shows that they were set. Only an apply owns them.
      const isZero = wanted === false || wanted === 0 || wanted === '';
      if (isZero || (Array.isArray(wanted) && isEmpty(wanted) && needsFolding(this.object))) this.#expectOwned(place);
      return { merged: wanted, intent: wanted };
    }
    if (wanted === undefined && earlier.length === 0) {
      if (!owners.includeHelm) return this.#inNeither(place);
      if (this.options.keepsLeftovers || place.path.at(-1) === PULL_POLICY) return { merged: live, intent: live };
    }
    const isAtomic = owners.ownItWhole && !NEVER_ATOMIC.includes(String(place.path.at(-1)));
    const parts = isAtomic ? undefined : await (Array.isArray(live) ? this.#mergeList(place) : this.#mergeMap(place));
    if (!parts) return this.#mergeWhole(place);
    if (wanted !== undefined && wanted !== null) return parts;
    if (isEmpty(parts.merged)) return { merged: wanted, intent: wanted };
    // What others keep of a dropped map may be no more than a husk, such as a probe with no handler.
    if (isObject(live) && earlier.length > 0)
      this.foreign.push({ path: place.path, manager: owners.others.at(-1)?.manager });
    return { merged: parts.merged, intent: wanted };
  }

  #expectOwned({ owners, path }: Place): void {
    if (this.isOwned && !owners.includeHelm) this.isOwned = NEVER_OWNED.test(describePath(path));
  }

  #remove({ owners, earlier }: Place): Result {
    this.removesLeftovers ||= earlier.length === 0 && owners.includeHelm;
    this.needsPatch ||= !owners.includeHelm || owners.others.length > 0;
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
    const { path, live, earlier, owners } = place;
    // A person's edit is no filling, except in a Secret, where undoing it could lose the only copy.
    const mayBeFilled = isKind(this.object, 'Secret') || !owners.others.some(isByHand);
    const isPlaceholder = place.wanted !== undefined && isFilledPlaceholder(live, earlier, place.wanted);
    if (isPlaceholder && mayBeFilled && !owners.includeHelm) return { merged: live, intent: undefined };
    // What is left of any other map that the chart has dropped is the server's defaults.
    const mayStay = place.wanted !== undefined || /selector$/i.test(String(path.at(-1)));
    const isKnown = this.options.hasEarlier || !owners.includeHelm;
    const keepsKeys = isObject(live) && !isEmpty(live) && !isPlaceholder && mayStay && isKnown;
    const wanted = keepsKeys ? withOthersKeys(live, earlier, place.wanted) : place.wanted;
    if (wanted === undefined) {
      const isOnlyHelms = owners.includeHelm && owners.others.length === 0;
      return earlier.length > 0 || isOnlyHelms ? this.#remove(place) : this.#inNeither(place);
    }
    this.#expectOwned(place);
    const merged = mayBeFilled ? withFilledPlaceholders(live, earlier, wanted) : wanted;
    // Apply would merge such a list by keys that are not known here, and so keep its old items.
    if (Array.isArray(live) && !owners.ownItWhole) this.needsPatch ||= !sameJson(live, merged);
    return { merged, intent: merged };
  }

  async #mergeMap(place: Place): Promise<Result | undefined> {
    const { path, live, earlier, wanted, owners } = place;
    if (!isObject(live) || !isObject(wanted ?? {})) return undefined;
    const isDropped = !isObject(wanted) && earlier.some((value) => !isEmpty(value));
    const installers = owners.makers.filter((entry) => this.#installers.includes(entry));
    const makers = isDropped ? [...(place.droppedWith ?? []), ...installers] : place.droppedWith;
    const droppedWith = STRING_MAPS.includes(String(path.at(-1))) ? undefined : makers;
    const [merged, intent]: [JsonObject, JsonObject] = [{}, {}];
    for (const key of new Set([...Object.keys(wanted ?? {}), ...Object.keys(live)])) {
      const result = await this.merge({
        path: [...path, key],
        live: dig(live, key),
        earlier: among(earlier, (map) => dig(map, key)),
        wanted: dig(wanted, key),
        owners: owners.field(key),
        droppedWith,
      });
      if (result.merged !== undefined) setKey(merged, key, result.merged);
      if (result.intent !== undefined) setKey(intent, key, result.intent);
    }
    const derivesFields = isBuiltIn(this.object) && !isKind(this.object, 'Pod');
    for (const key of derivesFields ? staleDerivedFields(live, merged, owners) : []) {
      if (dig(wanted, key) !== undefined) continue;
      delete merged[key];
      delete intent[key];
      this.needsPatch = true;
    }
    // Apply turns a map into a null when it removes its last field.
    this.needsPatch ||= isObject(wanted) && isEmpty(merged) && !isEmpty(live);
    return { merged, intent };
  }

  async #mergeList({ path, live, earlier, wanted, owners }: Place): Promise<Result | undefined> {
    if (!Array.isArray(live) || !Array.isArray(wanted ?? [])) return undefined;
    const named = owners.areNobody && live.every((item) => stringAt(item, 'name'));
    const items = owners.items() ?? (named ? { keys: ['name'], of: () => owners } : undefined);
    if (!items) return undefined;
    const [now, next] = [byKey(live, items.keys, live), byKey(wanted, items.keys, live)];
    const before = earlier.map((list) => byKey(list, items.keys, live));
    const merged: Json[] = [];
    const intent: Json[] = [];
    for (const key of inOrder([...next.keys()], [...now.keys()])) {
      const item = now.get(key);
      const place = {
        path: [...path, { index: merged.length, name: stringAt(next.get(key) ?? item, 'name') }],
        live: item,
        earlier: before.map((list) => list.get(key)).filter((value) => value !== undefined),
        wanted: next.get(key),
        owners: items.of(item ?? null),
      };
      // Whoever repeated one of the chart's items has changed what it says.
      const original = next.get(repeatedKey(key) ?? '');
      if (original !== undefined && place.wanted === undefined) place.earlier.push(original);
      const result = place.wanted === undefined ? this.#mergeWhole(place) : await this.merge(place);
      if (result.merged !== undefined) merged.push(result.merged);
      if (result.intent !== undefined) intent.push(result.intent);
    }
    return { merged, intent };
  }
}

/**
 * The three-way rule. What `wanted` has is set, and what only `earlier` has is removed, whoever owns it now. The rest
 * is someone else's and stays. The live object's `managedFields` say how each map and list is merged.
 *
 * What only Helm owns and no manifest has is left over from an older revision, and goes unless it `keepsLeftovers`.
 */
export async function threeWayMerge(
  live: KubeObject,
  earlier: readonly KubeObject[],
  wanted: KubeObject,
  keepsLeftovers = false,
): Promise<Merge> {
  // A custom resource with no status subresource has its status written like any other field.
  const base = { ...contentOf(live), ...(wanted.status !== undefined && { status: live.status }) };
  const merger = new Merger(live, { hasEarlier: earlier.length > 0, keepsLeftovers });
  const root = { path: [], live: base, earlier: earlier.map(inEitherVersion), wanted, owners: Owners.of(live) };
  const { merged, intent } = (await merger.merge(root)) as Record<keyof Result, KubeObject>;
  const { foreign, needsPatch, removesLeftovers, isOwned } = merger;
  return { base, merged, intent, foreign, needsPatch, removesLeftovers, isOwned };
}
