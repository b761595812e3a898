/** Takes out of a comparison what a chart renders differently each time, such as a password or the time. */
import { dig, isObject, type Json, sameJson } from '../../api/json.js';

/** One side of a comparison, and the same from a second render. */
export type Twice = [first: Json | undefined, again: Json | undefined];

const UNSTEADY = '(differs with each render)';

function partsOf(value: Json | undefined): Json | undefined {
  return typeof value === 'string' ? value.split('\n') : value;
}

function rebuilt(like: Json | undefined, parts: Map<string, Json | undefined>): Json | undefined {
  if (like === undefined || like === null) return like;
  const own = Object.keys(partsOf(like) ?? {}).map((key): [string, Json] => [key, parts.get(key) ?? null]);
  if (isObject(like)) return Object.fromEntries(own);
  const items = own.map(([, item]) => item);
  return typeof like === 'string' ? items.join('\n') : items;
}

function canSplit(value: Json | undefined): boolean {
  return typeof value === 'object' || (typeof value === 'string' && value.includes('\n'));
}

/**
 * The first render of each side, with a fixed text in each place or line at which it is unsteady. The sides must have been
 * rendered in turn, so that one which a clock left steady has a value of the other's.
 */
export function steadied(sides: readonly Twice[]): (Json | undefined)[] {
  const firsts = sides.map(([first]) => first);
  if (sides.every(([first, again]) => sameJson(first, again))) return firsts;
  if (!sides.flat().every((value) => value === undefined || canSplit(value))) {
    const unsteady = sides.filter(([first, again]) => !sameJson(first, again)).flat();
    return firsts.map((first) =>
      first !== undefined && unsteady.some((each) => sameJson(each, first)) ? UNSTEADY : first,
    );
  }
  const split = sides.map((side) => side.map(partsOf));
  const keys = new Set(split.flatMap(([first]) => Object.keys(first ?? {})));
  const below = [...keys].map((key) => ({
    key,
    values: steadied(split.map(([first, again]) => [dig(first, key), dig(again, key)])),
  }));
  return firsts.map((first, side) => rebuilt(first, new Map(below.map(({ key, values }) => [key, values[side]]))));
}
