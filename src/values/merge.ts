import { isUtf8 } from 'node:buffer';
import { Failure } from '../api/failure.js';
import { dig, isObject, type Json, type JsonObject, setKey } from '../api/json.js';
import { decodeText } from '../api/text.js';
import { parseYamlDocuments, YamlError } from '../yaml/yaml.js';
import { type Path, putValueAt } from './paths.js';

export const MAX_VALUES_BYTES = 8 * 1024 * 1024;
export const MAX_VALUES_DEPTH = 100;
const BYTES_PER_VALUE = 8;

/** A map merged at the top, as by `helm -f`, or one value placed at a path, where a `bigint` stays an integer. */
export type Layer = { merge: JsonObject } | { path: Path; value: Json };

/**
 * Helm's merge of values files: maps merge, all else is replaced, and null stays so that it can remove a default. It
 * changes `base` and takes over parts of `over`.
 */
function mergeInto(base: JsonObject, over: JsonObject): JsonObject {
  for (const [key, value] of Object.entries(over)) {
    const old = Object.hasOwn(base, key) ? base[key] : undefined;
    setKey(base, key, isObject(old) && isObject(value) ? mergeInto(old, value) : value);
  }
  return base;
}

function tooLarge(origin: string): Failure {
  return new Failure('InvalidValues', `${origin}: larger than the limit of ${MAX_VALUES_BYTES / 2 ** 20} MiB`);
}

/** Makes copies that together stay within the limits. Unless `keepIntegers`, every number in them is a double. */
function limitedCopier(origin: string, { keepIntegers = false } = {}): (value: Json) => Json {
  let budget = MAX_VALUES_BYTES;
  const copy = (value: Json | undefined, depth: number): Json => {
    budget -= BYTES_PER_VALUE + (typeof value === 'string' ? Buffer.byteLength(value) : 0);
    if (budget < 0) throw tooLarge(origin);
    if (depth > MAX_VALUES_DEPTH)
      throw new Failure('InvalidValues', `${origin}: nested deeper than the limit of ${MAX_VALUES_DEPTH}`);
    if (Array.isArray(value)) return value.map((item) => copy(item, depth + 1));
    if (!isObject(value)) return typeof value === 'bigint' && !keepIntegers ? Number(value) : (value ?? null);
    const map: JsonObject = {};
    for (const key of Object.keys(value))
      if (value[key] !== undefined) setKey(map, copy(key, depth) as string, copy(value[key], depth + 1));
    return map;
  };
  return (value) => copy(value, 0);
}

/** How many nulls it takes to reach the indexes of a path. */
function paddingFor(root: JsonObject, path: Path): number {
  let [at, padding]: [Json | undefined, number] = [root, 0];
  for (const step of path) {
    if (typeof step === 'number') padding += Math.max(0, step - (Array.isArray(at) ? at.length : 0));
    at = Array.isArray(at) === (typeof step === 'number') ? dig(at, step) : undefined;
  }
  return padding;
}

const MERGED = 'the merged values';

function limited(value: Json): Json {
  return limitedCopier(MERGED, { keepIntegers: true })(value);
}

/** Merges layers one at a time. Later ones win, and all are left as they are. */
export class Merger {
  /** So far. The next layer changes them in place. */
  readonly values: JsonObject = {};
  /** An index pads its list with nulls, so short paths can ask for gigabytes. */
  #room = MAX_VALUES_BYTES;

  add(layer: Layer): void {
    if ('merge' in layer) mergeInto(this.values, limitedCopier(MERGED)(layer.merge) as JsonObject);
    else {
      this.#room -= paddingFor(this.values, layer.path) * BYTES_PER_VALUE;
      if (this.#room < 0) throw tooLarge(MERGED);
      putValueAt(this.values, layer.path, limited(layer.value));
    }
  }
}

export function mergeLayers(layers: readonly Layer[]): JsonObject {
  const merger = new Merger();
  for (const layer of layers) merger.add(layer);
  return limited(merger.values) as JsonObject;
}

/** `over` merged into a copy of `base`. Unlike a layer, it keeps its integers. */
export function overlaid(base: JsonObject, over: JsonObject): JsonObject {
  return mergeInto(structuredClone(base), over);
}

function notText(origin: string): Failure {
  return new Failure('InvalidValues', `${origin} is not UTF-8 text; save it as UTF-8, or encode binary data as base64`);
}

/** The text of a YAML file of values. Refuses bytes that decoding damaged; `origin` names them in the message. */
export function valuesText(bytes: Buffer, origin: string): string {
  const text = decodeText(bytes);
  if (text.includes('\ufffd') && !isUtf8(bytes)) throw notText(origin);
  return text;
}

/** One string value, such as a password. It reaches the chart and the digest byte for byte, as with `--set-file`. */
export function exactString(bytes: Buffer, origin: string): string {
  if (!isUtf8(bytes)) throw notText(origin);
  return bytes.toString();
}

/** The documents of a YAML text. `origin` names it in messages. */
export function parseValues(text: string, origin: string, options?: { keepIntegers: boolean }): Json[] {
  try {
    return parseYamlDocuments(text, { maxDepth: MAX_VALUES_DEPTH }).map(limitedCopier(origin, options));
  } catch (error) {
    if (error instanceof YamlError) throw new Failure('InvalidValues', `${origin} is not valid YAML: ${error.message}`);
    throw error;
  }
}

/** A values file as `helm -f` reads it: its documents are merged in order, and it may be empty. */
export function parseValuesFile(text: string, origin: string): JsonObject {
  const documents = parseValues(text, origin).filter((document) => document !== null);
  if (!documents.every(isObject)) {
    throw new Failure('InvalidValues', `${origin} must hold a map of values; to place a single value, set targetPath`);
  }
  return documents.reduce(mergeInto, {});
}
