import { dig, type Json } from '../../api/json.js';
import { itemKey, type ListKeys } from '../managed-fields.js';

/** The items by key, which is numbered where it repeats. The `live` items supply the keys that a schema defaults. */
export function byKey(list: Json | undefined, keys: ListKeys, live: readonly Json[]): Map<string, Json> {
  const isBare = (item: Json, key: string): boolean => key !== 'protocol' && dig(item, key) === undefined;
  const indexes = new Map<string, Map<string, Json>>();
  const liveBy = (given: ListKeys): Map<string, Json> => {
    const index = indexes.get(`${given}`) ?? new Map(live.toReversed().map((other) => [itemKey(other, given), other]));
    indexes.set(`${given}`, index);
    return index;
  };
  const keyOf = (item: Json): string => {
    const given = keys.filter((key) => !isBare(item, key));
    if (given.length === keys.length || given.length === 0) return itemKey(item, keys);
    return itemKey(liveBy(given).get(itemKey(item, given)) ?? item, keys);
  };
  const counts = new Map<string, number>();
  const entries = (Array.isArray(list) ? list : []).map((item): [string, Json] => {
    const key = keyOf(item);
    const count = counts.get(key) ?? 0;
    counts.set(key, count + 1);
    return [count === 0 ? key : `${key}\n${count}`, item];
  });
  return new Map(entries);
}

/** The key of the item that this one repeats, if it does. */
export function repeatedKey(key: string): string | undefined {
  return key.includes('\n') ? key.split('\n')[0] : undefined;
}

/** The wanted items in their order, with each other item after the one that it follows now. */
export function inOrder(wanted: string[], live: string[]): string[] {
  const isWanted = new Set(wanted);
  const followers = new Map<string | undefined, string[]>([[undefined, []]]);
  let leader: string | undefined;
  for (const key of live) {
    if (!isWanted.has(key)) followers.get(leader)?.push(key);
    else {
      leader = key;
      followers.set(key, []);
    }
  }
  return [...(followers.get(undefined) ?? []), ...wanted.flatMap((key) => [key, ...(followers.get(key) ?? [])])];
}
