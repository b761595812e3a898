import { diffArrays } from 'diff';
import { dig, isObject, type Json, type JsonObject, sameJson, stringAt } from '../../../api/json.js';
import { toPointer } from '../../../objects/differences.js';

export type Operation = { op: 'test' | 'add' | 'replace' | 'remove'; path: string; value?: Json };

/** One place: what is there, what is to be there, and what another render has there. */
type Sides = Record<'from' | 'to' | 'again', Json | undefined>;

/** Whether a value that differs is to be left as it is. */
type IsLeft = (pointer: string, from: Json | undefined, to: Json | undefined) => boolean;

/** Says what an operation was written for, so that a chart which has changed since fails the patch and gets no wrong one. */
function guard(path: string, item: Json | undefined): Operation[] {
  const name = stringAt(item, 'name');
  if (name !== undefined) return [{ op: 'test', path: `${path}/name`, value: name }];
  return typeof item === 'string' ? [{ op: 'test', path, value: item }] : [];
}

function isSameItem(a: Json, b: Json): boolean {
  const name = stringAt(a, 'name');
  return name === undefined ? sameJson(a, b) : name === stringAt(b, 'name');
}

function listOperations(
  from: Json[],
  to: Json[],
  again: Json | undefined,
  pointer: string,
  isLeft: IsLeft,
): Operation[] {
  const operations: Operation[] = [];
  let [fromAt, toAt] = [0, 0];
  // All before `toAt` is patched already, so that is also the index in the list at hand.
  const change = (): void => {
    const path = `${pointer}/${toAt}`;
    const sides = { from: from[fromAt], to: to[toAt++], again: dig(again, fromAt++) };
    const inner = operationsAt(sides, path, isLeft);
    operations.push(...(inner.length > 0 && isObject(sides.from) ? guard(path, sides.from) : []), ...inner);
  };
  const parts = diffArrays(from, to, { comparator: isSameItem });
  for (let index = 0; index < parts.length; index++) {
    const { added, removed, value: items = [] } = parts[index] ?? {};
    const next = parts[index + 1];
    const isEdit =
      removed && next?.added && next.value.length === items.length && !items.some((item) => dig(item, 'name'));
    if (isEdit) index++;
    for (const item of items) {
      const path = `${pointer}/${toAt}`;
      if (isEdit || (!added && !removed)) change();
      else if (removed) {
        operations.push(...guard(path, item), { op: 'remove', path });
        fromAt++;
      } else {
        operations.push({ op: 'add', path: fromAt < from.length ? path : `${pointer}/-`, value: item });
        toAt++;
      }
    }
  }
  return operations;
}

function operationsAt({ from, to, again }: Sides, path: string, isLeft: IsLeft): Operation[] {
  if (sameJson(from ?? null, to ?? null)) return [];
  if (Array.isArray(from) && Array.isArray(to)) return listOperations(from, to, again, path, isLeft);
  if (isObject(from) && isObject(to))
    return [...new Set([...Object.keys(from), ...Object.keys(to)])].flatMap((key) =>
      operationsAt({ from: from[key], to: to[key], again: dig(again, key) }, path + toPointer([key]), isLeft),
    );
  if (!sameJson(from ?? null, again ?? null) || isLeft(path, from, to)) return [];
  if (to === undefined || to === null) return [{ op: 'remove', path }];
  return from === undefined
    ? [{ op: 'add', path, value: to }]
    : [...guard(path, from), { op: 'replace', path, value: to }];
}

/** The JSON patch that turns `from` into `to`. It leaves what `again` shows to be random, and what `isLeft` picks. */
export function jsonPatch(sides: Record<keyof Sides, JsonObject>, isLeft: IsLeft): Operation[] {
  return operationsAt(sides, '', isLeft);
}
