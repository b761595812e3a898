import { dig, isObject, type Json, sameJson } from '../api/json.js';
import type { Path } from './paths.js';

/** The keys of a map or the indexes of a list. */
function stepsIn(value: Json | undefined): Path {
  if (Array.isArray(value)) return [...value.keys()];
  return isObject(value) ? Object.keys(value).filter((key) => value[key] !== undefined) : [];
}

/** The path of each scalar, and of each map or list that is empty. */
export function leavesOf(value: Json | undefined, path: Path = []): Path[] {
  const steps = stepsIn(value).toSorted(byStep);
  if (steps.length > 0) return steps.flatMap((step) => leavesOf(dig(value, step), [...path, step]));
  return value === undefined || path.length === 0 ? [] : [path];
}

function byStep(a: Path[number], b: Path[number]): number {
  return a < b ? -1 : Number(a > b);
}

/** The leaves that differ, in order. With `byType`, so does an integer from the same number as a double. */
export function changedPaths(before: Json | undefined, after: Json | undefined, { byType = false } = {}): Path[] {
  const visit = (old: Json | undefined, next: Json | undefined, path: Path): Path[] => {
    if (old === undefined || next === undefined) return leavesOf(old === undefined ? next : old, path);
    const isAlike = (isObject(old) && isObject(next)) || (Array.isArray(old) && Array.isArray(next));
    if (!isAlike) return sameJson(old, next) && (!byType || typeof old === typeof next) ? [] : [path];
    const steps = [...new Set([...stepsIn(old), ...stepsIn(next)])].sort(byStep);
    return steps.flatMap((step) => visit(dig(old, step), dig(next, step), [...path, step]));
  };
  return visit(before, after, []);
}
