import { dig, type Json, type JsonObject } from '../../../api/json.js';
import { mapScalars } from '../../../values/integers.js';
import { nameOfItem, namingKeyOf } from '../../../values/list-items.js';
import { holdsSecret, isInSecretMap, isReference, isSecretKey, keyAt } from '../../../values/masking/by-name.js';
import { formatPath, type Path } from '../../../values/paths.js';
import { hasWord, type RenderedSecrets } from './rendered.js';

/** A shorter secret is found by chance in harmless values. */
const MIN_COPIED_LENGTH = 4;

interface Leaf {
  path: Path;
  value: Json;
}

/** Those that can be secret: no boolean, null or empty string. */
export function leavesOf(values: Json): Leaf[] {
  const leaves: Leaf[] = [];
  mapScalars(values, (value, path) => {
    if (value !== null && typeof value !== 'boolean' && !/^(?:true|false|)$/.test(String(value).trim()))
      leaves.push({ path: [...path], value });
    return value;
  });
  return leaves;
}

function looksSecret(values: Json, { path, value }: Leaf, rendered: RenderedSecrets): boolean {
  const key = keyAt(values, path);
  // `certSecret: web-tls` and `clientSecret: 4f0c` differ only in what the chart does with them.
  if (/secrets?$/i.test(key) && rendered.isNameOfOne(value)) return false;
  if (isSecretKey(key, value)) return true;
  return typeof value === 'string' && (holdsSecret(value) || isInSecretMap(values, path, value));
}

/** The paths of the values that look secret, that reach a rendered Secret, or that repeat a password. */
export function secretPathsIn(values: Json, rendered: RenderedSecrets): Path[] {
  const leaves = leavesOf(values);
  const evident = new Set(leaves.filter((leaf) => looksSecret(values, leaf, rendered)));
  const passwords = [
    ...[...evident].map(({ value }) => String(value)),
    ...rendered.entries.flatMap(([key, text]) => (isSecretKey(key, text) ? [text] : [])),
  ].filter(({ length }) => length >= MIN_COPIED_LENGTH);
  const isSecret = (leaf: Leaf): boolean => {
    const { path, value } = leaf;
    if (evident.has(leaf) || passwords.some((password) => hasWord(String(value), password))) return true;
    return isReference(keyAt(values, path), value) ? rendered.hasExactly(value) : rendered.has(value);
  };
  return leaves.filter(isSecret).map(({ path }) => path);
}

/**
 * The paths as `reusePaths` can keep them, with none inside another. A path names no empty key. It enters a list only at
 * an item with a name of its own that stays readable, since any other item is lost track of when the list is edited.
 */
export function reusablePaths(values: JsonObject, paths: readonly Path[]): Path[] {
  const hidden = new Set(paths.map(formatPath));
  const canEnter = (path: Path, depth: number): boolean => {
    if (typeof path[depth] !== 'number') return path[depth] !== '';
    const [list, item] = [dig(values, ...path.slice(0, depth)), dig(values, ...path.slice(0, depth + 1))];
    const key = namingKeyOf(item);
    if (!key || depth === path.length - 1 || hidden.has(formatPath([...path.slice(0, depth + 1), key]))) return false;
    return Array.isArray(list) && list.filter((other) => nameOfItem(other) === nameOfItem(item)).length === 1;
  };
  const widened = new Map<string, Path>();
  for (const path of paths) {
    const end = path.findIndex((_, depth) => !canEnter(path, depth));
    if (end === 0) throw new Error('a secret value has an empty key, which no path can name; use --values-secret');
    const kept = end < 0 ? path : path.slice(0, end);
    widened.set(formatPath(kept), kept);
  }
  const isInside = (path: Path): boolean => path.some((_, depth) => widened.has(formatPath(path.slice(0, depth))));
  return [...widened.values()].filter((path) => !isInside(path));
}
