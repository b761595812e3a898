import { dig, isObject, type Json, sameJson } from '../api/json.js';
import type { ApiError } from '../kube/errors.js';
import type { KubeObject } from '../kube/objects.js';
import { type FieldPath, formatPath, putAt, valueAt } from './differences.js';

/** What was changed so that server-side apply takes an object that Helm 3 would have installed. */
export interface Concessions {
  warnings: Set<string>;
  /** Values that apply cannot express, as the chart wrote them. They are put back by a plain update. */
  wholes: { path: FieldPath; value: Json }[];
}

const COMPLAINT =
  /(?:^|\): |\n\s*)(\.[^\n]*?): (field not declared in schema|duplicate entries for key (\[.*\])|element (\d+): associative list[^\n]*)/g;
const ITEM_KEY = /([\w-]+)=("(?:[^"\\]|\\.)*"|[^,\]]*)/g;
const ITEM_STEP = /^\[((?:"(?:[^"\\]|\\.)*"|[^\]"])*)\]/;

/** Tests list items against `name="web"` or `containerPort=80,protocol="TCP"`. An absent field has its default. */
function itemMatcher(selector: string): (item: Json) => boolean {
  const pairs = [...selector.matchAll(ITEM_KEY)];
  if (pairs.length === 0) return (item) => `[=${JSON.stringify(item)}]` === selector;
  return (item) =>
    pairs.every(([, key = '', value]) => JSON.stringify(dig(item, key) ?? (key === 'protocol' ? 'TCP' : '')) === value);
}

/** Follows a path as the server prints it. Keys may contain dots, so the object itself decides where each one ends. */
function locate(value: Json | undefined, text: string): FieldPath | undefined {
  if (text === '') return [];
  if (Array.isArray(value)) {
    const [step = '', selector = ''] = ITEM_STEP.exec(text) ?? [];
    const index = /^\d+$/.test(selector) ? Number(selector) : value.findIndex(itemMatcher(selector));
    const rest = step ? locate(value[index], text.slice(step.length)) : undefined;
    return rest && [{ index }, ...rest];
  }
  for (const key of isObject(value) ? Object.keys(value) : []) {
    const rest = text.startsWith(`.${key}`) ? locate(dig(value, key), text.slice(key.length + 1)) : undefined;
    if (rest) return [key, ...rest];
  }
  return undefined;
}

function withNames(object: KubeObject, path: FieldPath): FieldPath {
  return path.map((step, depth) => {
    const name = dig(valueAt(object, path.slice(0, depth + 1)), 'name');
    return typeof step !== 'string' && typeof name === 'string' ? { ...step, name } : step;
  });
}

function setListAside(
  object: KubeObject,
  path: FieldPath,
  unwanted: (items: Json[]) => Json[],
  concessions: Concessions,
): boolean {
  const items = valueAt(object, path);
  const dropped = Array.isArray(items) ? unwanted(items) : [];
  if (!Array.isArray(items) || dropped.length === 0) return false;
  // By name, the path also holds in the merged object, where others may have added items.
  const named = withNames(object, path);
  if (!concessions.wholes.some((whole) => sameJson(whole.path, named)))
    concessions.wholes.push({ path: named, value: items });
  putAt(
    object,
    path,
    [...new Set(items)].filter((item) => !dropped.includes(item) || !isObject(item)),
  );
  concessions.warnings.add(`${formatPath(named)} has entries with a repeated or missing key`);
  return true;
}

/** The server filled in `rollingUpdate`, so nobody owns it and apply leaves it beside a type that forbids it. */
function setStrategyAside(object: KubeObject, field: string, concessions: Concessions): boolean {
  const key = /^spec\.(strategy|updateStrategy)\.rollingUpdate$/.exec(field)?.[1];
  const value = key && dig(object, 'spec', key);
  if (!key || !isObject(value) || value.rollingUpdate) return false;
  concessions.wholes.push({ path: ['spec', key], value });
  putAt(object, ['spec', key], undefined);
  return true;
}

/** Meets one complaint of server-side apply: a repeated key, an item with no key, or else an unknown field. */
function meetComplaint(object: KubeObject, complaint: RegExpMatchArray, concessions: Concessions): boolean {
  const [, text = '', , duplicateKey, element] = complaint;
  const path = locate(object, text);
  if (!path) return false;
  if (duplicateKey)
    return setListAside(object, path, (items) => items.filter(itemMatcher(duplicateKey)).slice(0, -1), concessions);
  if (element)
    return setListAside(object, path, (items) => items.slice(Number(element), Number(element) + 1), concessions);
  concessions.warnings.add(`${formatPath(withNames(object, path))} is not a known field and was left out`);
  putAt(object, path, undefined);
  return true;
}

function dropRefusedNull(object: KubeObject, { field, message }: ApiError['causes'][number]): boolean {
  const path = message.includes('"null"') ? locate(object, `.${field}`) : undefined;
  if (!path || valueAt(object, path) !== null) return false;
  putAt(object, path, undefined);
  return true;
}

/** Changes `object` so that this error would not come again. False if the error is a real refusal. */
export function concede(object: KubeObject, error: ApiError, concessions: Concessions): boolean {
  return [
    ...[...error.message.matchAll(COMPLAINT)].map((complaint) => meetComplaint(object, complaint, concessions)),
    ...error.causes.map(
      (cause) => setStrategyAside(object, cause.field, concessions) || dropRefusedNull(object, cause),
    ),
  ].includes(true);
}
