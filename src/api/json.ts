import { createHash, randomUUID } from 'node:crypto';

/** A `bigint` stands for an integer that a double would round, such as one in a manifest. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value below a chain of keys, or undefined where the chain breaks. */
export function dig(value: unknown, ...path: (string | number)[]): Json | undefined {
  let current = value;
  for (const key of path) {
    if (typeof current !== 'object' || current === null || !Object.hasOwn(current, key)) return undefined;
    current = (current as Record<string | number, unknown>)[key];
  }
  return current as Json | undefined;
}

export function stringAt(value: unknown, ...path: (string | number)[]): string | undefined {
  const found = dig(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function numberAt(value: unknown, ...path: (string | number)[]): number | undefined {
  const found = dig(value, ...path);
  return typeof found === 'number' ? found : undefined;
}

/** The objects in the list below a chain of keys; empty if there is no such list. */
export function objectsAt(value: unknown, ...path: (string | number)[]): JsonObject[] {
  const found = dig(value, ...path);
  return Array.isArray(found) ? found.filter(isObject) : [];
}

/** Sets an own property, also when the key is `__proto__`. */
export function setKey(target: JsonObject, key: string, value: Json | undefined): void {
  if (key !== '__proto__') target[key] = value;
  else Object.defineProperty(target, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Undefined if the text is no JSON. The parser's message is dropped, since it quotes the text, which may be secret. */
export function tryJson(text: string): Json | undefined {
  try {
    return JSON.parse(text) as Json;
  } catch {
    return undefined;
  }
}

const STRING_OR_PUNCTUATION = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{},]/g;

/** The brackets and commas of a JSON text, each with how many brackets are open after it. */
export function* jsonPunctuation(text: string): Generator<{ token: string; index: number; depth: number }> {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_PUNCTUATION)) {
    if (token === '{' || token === '[') depth++;
    else if (token === '}' || token === ']') depth--;
    if (token.length === 1) yield { token, index, depth };
  }
}

const BIGINT_MARK = randomUUID();
const MARKED_BIGINT = new RegExp(`"${BIGINT_MARK}(-?\\d+)"`, 'g');

/** Legal in JSON, but a line break or an error in YAML. */
const UNSAFE_IN_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

/** JSON that keeps every digit of a `bigint`, and that helm and server-side apply, which parse it as YAML, read alike. */
export function toJson(value: unknown, indent?: number): string {
  try {
    return safeAsYaml(JSON.stringify(value, null, indent));
  } catch {
    // It has met a `bigint`, which is rare. A replacer makes the work several times as slow.
    const text = JSON.stringify(
      value,
      (_, item: unknown) => (typeof item === 'bigint' ? BIGINT_MARK + item : item),
      indent,
    );
    return safeAsYaml(text.replace(MARKED_BIGINT, '$1'));
  }
}

/** The same JSON, with escapes for the characters that YAML refuses or takes for line breaks. */
export function safeAsYaml(json: string): string {
  return json.replace(UNSAFE_IN_YAML, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

const definedKeys = (object: JsonObject): string[] => Object.keys(object).filter((key) => object[key] !== undefined);

/** JSON with sorted keys, so that equal data gives equal text. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isObject(value)) return typeof value === 'bigint' ? String(value) : JSON.stringify(value ?? null);
  return `{${definedKeys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${canonicalJson(value[key])}`)
    .join(',')}}`;
}

/** Whether the two have the same `canonicalJson`. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, i) => sameJson(item, b[i]));
  if (!isObject(a) || !isObject(b)) return canonicalJson(a) === canonicalJson(b);
  const keys = definedKeys(a);
  if (keys.length !== definedKeys(b).length) return false;
  return keys.every((key) => Object.hasOwn(b, key) && b[key] !== undefined && sameJson(a[key], b[key]));
}

/** 160 bits of the data's SHA-256, in hex: short enough for a label value. */
export function digestOf(value: unknown): string {
  return createHash('sha256').update(canonicalJson(value)).digest().toString('hex', 0, 20);
}

/** Quicker than `digestOf`, for comparing in memory data whose keys come in a steady order. */
export function fingerprint(value: unknown): string {
  const text = createHash('sha256').update(toJson(value)).digest('base64url');
  // Many are kept, and a slice would hold on to the whole text.
  return Buffer.from(text, 'latin1').toString('latin1', 0, 22);
}

/**
 * A copy for keeping. It lets go of the documents that its strings were cut from, and shares short strings and layouts
 * with its like, which `structuredClone` does not. Fields that are undefined are left out.
 */
export function compactCopy<T extends object>(value: T): T {
  return JSON.parse(JSON.stringify(value));
}
