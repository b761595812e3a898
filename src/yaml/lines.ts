import { dig, isObject, type Json, type JsonObject } from '../api/json.js';

/** A line is counted only when it is asked for. */
const keyLines = new WeakMap<JsonObject, Map<string, () => number>>();

export function noteKey(map: JsonObject, key: string, line: () => number): void {
  keyLines.set(map, (keyLines.get(map) ?? new Map()).set(key, line));
}

function firstLineIn(value: Json | undefined): (() => number) | undefined {
  if (!isObject(value)) return undefined;
  return keyLines.get(value)?.values().next().value ?? Object.values(value).map(firstLineIn).find(Boolean);
}

/** Where a path stands in a document that was read with `keepsLines`, or else the nearest thing above it that does. */
export function lineOf(document: Json, path: readonly (string | number)[]): number | undefined {
  let [line, value]: [ReturnType<typeof firstLineIn>, Json | undefined] = [firstLineIn(document), document];
  for (const step of path) {
    const child: Json | undefined = dig(value, step);
    line = (isObject(value) ? keyLines.get(value)?.get(String(step)) : firstLineIn(child)) ?? line;
    value = child;
  }
  return line?.();
}
