import { Failure } from '../api/failure.js';
import { isObject, type Json, type JsonObject, setKey } from '../api/json.js';

export type Path = (string | number)[];

/** Helm's own limit for `--set`. */
const MAX_INDEX = 65_536;
const STEP = /((?:\\.|[^.[\]\\])+)((?:\[\d+\])*)(\.(?!$)|$)/sy;

/** Reads `a.b[0].c`, in which a backslash takes the next character as it is. */
export function parsePath(text: string): Path {
  const path: Path = [];
  for (STEP.lastIndex = 0; STEP.lastIndex < text.length || path.length === 0; ) {
    const [, key, indexes = ''] = STEP.exec(text) ?? [];
    if (key === undefined)
      throw new Failure('InvalidValues', `"${text}" is no path; write it like a.b[0].c, with \\. for a dot in a key`);
    path.push(key.replace(/\\(.)/gs, '$1'), ...(indexes.match(/\d+/g) ?? []).map(Number));
  }
  if (path.some((step) => typeof step === 'number' && step > MAX_INDEX)) {
    throw new Failure('InvalidValues', `an index in "${text}" is over the limit of ${MAX_INDEX}`);
  }
  return path;
}

/** The inverse of `parsePath`, for a path without an empty key. */
export function formatPath(path: Path): string {
  return path
    .map((step) => (typeof step === 'number' ? `[${step}]` : `.${step.replace(/[.[\]\\]/g, '\\$&')}`))
    .join('')
    .slice(1);
}

/** A copy of `root` with the value at the path. Whatever is in the way is replaced. */
export function withValueAt(root: Json | undefined, [step, ...rest]: Path, value: Json): Json {
  if (step === undefined) return value;
  if (typeof step === 'number') {
    const old = Array.isArray(root) ? root : [];
    const items = Array.from({ length: Math.max(old.length, step + 1) }, (_, index) => old[index] ?? null);
    return items.with(step, withValueAt(old[step], rest, value));
  }
  const copy: JsonObject = isObject(root) ? { ...root } : {};
  setKey(copy, step, withValueAt(Object.hasOwn(copy, step) ? copy[step] : undefined, rest, value));
  return copy;
}
