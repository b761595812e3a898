/** Paths into objects. The judge has its own, so that it shares no mistake with the operator. */

export type Json = null | boolean | number | string | Json[] | Fields;
export type Fields = { [key: string]: Json | undefined };
export type Manifest = Fields & {
  apiVersion: string;
  kind: string;
  metadata: Fields & { name: string };
};

/** A map's key, or the item of a list that has this key, such as `{name: 'main'}`. */
export type Segment = string | Record<string, string | number>;
export type Path = Segment[];

export const isMap = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const keyOf = ({ kind, metadata }: Manifest) => `${kind} ${metadata.name}`;

export const formatPath = (path: Path) =>
  path.map((segment) => (typeof segment === 'string' ? `.${segment}` : `[${Object.values(segment)}]`)).join('');

function slotIn(parent: Json | undefined, segment: Segment): string | number | undefined {
  if (typeof segment === 'string') return isMap(parent) ? segment : undefined;
  const matches = (item: Json) => Object.entries(segment).every(([key, value]) => item?.[key] === value);
  const index = Array.isArray(parent) ? parent.findIndex(matches) : -1;
  return index < 0 ? undefined : index;
}

export function valueAt(root: Json | undefined, path: Path): Json | undefined {
  return path.reduce((parent: Json | undefined, segment) => {
    const slot = slotIn(parent, segment);
    return slot === undefined ? undefined : (parent[slot] ?? undefined);
  }, root);
}

/** Makes the maps, lists and items on the way. */
export function putAt(parent: Json, [segment, ...rest]: Path, value: Json): void {
  const slot = slotIn(parent, segment) ?? (parent as Json[]).push({ ...(segment as Fields) }) - 1;
  if (rest.length === 0) parent[slot] = structuredClone(value);
  else {
    parent[slot] ??= typeof rest[0] === 'string' ? {} : [];
    putAt(parent[slot], rest, value);
  }
}

export function removeAt(root: Json, path: Path): void {
  const parent = valueAt(root, path.slice(0, -1));
  const slot = slotIn(parent, path.at(-1));
  if (typeof slot === 'number') (parent as Json[]).splice(slot, 1);
  else if (slot !== undefined) delete parent[slot];
}
