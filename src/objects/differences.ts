import { dig, isObject, type Json, sameJson, stringAt } from '../api/json.js';
import type { KubeObject } from '../kube/objects.js';

/** A key, or a list item: by name where the list's items have distinct names, with its index in the first object. */
type PathStep = string | { index: number; name?: string | undefined };
export type FieldPath = PathStep[];

function namesOf(items: Json[]): string[] | undefined {
  const names = items.map((item) => stringAt(item, 'name'));
  return names.every((name) => name !== undefined) && new Set(names).size === names.length ? names : undefined;
}

function listDifferences(a: Json[], b: Json[], path: FieldPath): FieldPath[] {
  const [namesA, namesB] = [namesOf(a), namesOf(b)];
  if (namesA && namesB) {
    const [inA, inB] = [namesA, namesB].map((names) => new Map(names.map((name, index) => [name, index])));
    const found = [...new Set([...namesA, ...namesB])].flatMap((name) => {
      const index = inA?.get(name) ?? -1;
      return differences(a[index], b[inB?.get(name) ?? -1], [...path, { index, name }]);
    });
    return found.length > 0 || sameJson(namesA, namesB) ? found : [path];
  }
  return a.length === b.length ? a.flatMap((item, index) => differences(item, b[index], [...path, { index }])) : [path];
}

/** The deepest paths at which two values differ. */
export function differences(a: Json | undefined, b: Json | undefined, path: FieldPath = []): FieldPath[] {
  if (a === b) return [];
  if (Array.isArray(a) && Array.isArray(b)) return listDifferences(a, b, path);
  if (isObject(a ?? {}) && isObject(b ?? {})) {
    const keys = new Set([...Object.keys(a ?? {}), ...Object.keys(b ?? {})]);
    // An empty map is not nothing: `emptyDir: {}` is a volume's source, and `podSelector: {}` selects all.
    if (keys.size === 0) return isObject(a) === isObject(b) ? [] : [path];
    return [...keys].flatMap((key) => differences(dig(a, key), dig(b, key), [...path, key]));
  }
  return [path];
}

const LONG_LIST = 64;
const knownPlaces = new WeakMap<Json[], Map<string | undefined, number>>();

/** A long list may be asked for each of its items in turn, so their places are noted. Only `putAt` may change it after. */
function lastNamed(items: Json[], name: string): Json | undefined {
  if (items.length < LONG_LIST) return items.findLast((item) => isObject(item) && item.name === name);
  const places = knownPlaces.get(items) ?? new Map(items.map((item, index) => [stringAt(item, 'name'), index]));
  knownPlaces.set(items, places);
  return items[places.get(name) ?? -1];
}

export function valueAt(root: Json | undefined, path: FieldPath): Json | undefined {
  return path.reduce<Json | undefined>((value, step) => {
    if (typeof step === 'string') return dig(value, step);
    if (step.name === undefined) return dig(value, step.index);
    return Array.isArray(value) ? lastNamed(value, step.name) : undefined;
  }, root);
}

/** Sets, or with undefined removes, the value at a path whose parent exists. */
export function putAt(root: Json, path: FieldPath, value: Json | undefined): void {
  const parent = valueAt(root, path.slice(0, -1));
  const last = path.at(-1);
  if (isObject(parent) && typeof last === 'string') {
    if (value === undefined) delete parent[last];
    else parent[last] = value;
  } else if (Array.isArray(parent)) {
    const index = parent.indexOf(valueAt(root, path) as Json);
    if (index >= 0) parent.splice(index, 1, ...(value === undefined ? [] : [value]));
  }
  const list = last === 'name' ? valueAt(root, path.slice(0, -2)) : parent;
  if (Array.isArray(list)) knownPlaces.delete(list);
}

/** As much of a path as `putAt` can set in this object: up to its first missing key, or the list that lacks an item. */
export function settablePart(root: Json, path: FieldPath): FieldPath {
  const missing = path.findIndex((_, depth) => valueAt(root, path.slice(0, depth + 1)) === undefined);
  return missing < 0 ? path : path.slice(0, typeof path[missing] === 'string' ? missing + 1 : missing);
}

/** `spec.containers[web].image`. */
export function describePath(path: FieldPath): string {
  return path
    .map((step) => (typeof step === 'string' ? `.${step}` : `[${step.name ?? step.index}]`))
    .join('')
    .slice(1);
}

export function toPointer(path: FieldPath): string {
  return path
    .map((step) => `/${typeof step === 'string' ? step.replaceAll('~', '~0').replaceAll('/', '~1') : step.index}`)
    .join('');
}

/** An object without its status and without what the server keeps in its metadata. */
export function contentOf({ status: _, metadata, ...rest }: KubeObject): KubeObject {
  const { name, namespace, labels, annotations, finalizers, ownerReferences } = metadata;
  const kept = Object.entries({ namespace, labels, annotations, finalizers, ownerReferences }).filter(
    ([, value]) => value,
  );
  const { apiVersion, kind } = rest;
  return Object.assign({ apiVersion, kind, metadata: { name, ...Object.fromEntries(kept) } }, rest);
}

export function isSameContent(a: KubeObject, b: KubeObject): boolean {
  return differences(contentOf(a), contentOf(b)).length === 0;
}
