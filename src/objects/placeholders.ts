import { dig, isObject, type Json, stringAt } from '../api/json.js';

export function isEmpty(value: Json | undefined): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === '';
}

/** Whether the chart has left a field empty all along, and someone has filled it. `earlier` are its former values. */
export function isFilledPlaceholder(live: Json | undefined, earlier: readonly Json[], wanted: Json): boolean {
  return isEmpty(wanted) && !isEmpty(live) && earlier.length > 0 && earlier.every(isEmpty);
}

/** The item of another version of a list that stands for this one: by name, or by place if no item came or went. */
function counterpart(list: Json | undefined, items: Json[], index: number): Json | undefined {
  if (!Array.isArray(list)) return undefined;
  const name = stringAt(items[index], 'name');
  if (stringAt(list[index], 'name') === name && list.length === items.length) return list[index];
  return name === undefined ? undefined : list.find((item) => stringAt(item, 'name') === name);
}

/** A value that is written as a whole, with the placeholders within it as they have been filled. */
export function withFilledPlaceholders(live: Json | undefined, earlier: readonly Json[], wanted: Json): Json {
  if (live === undefined || earlier.length === 0) return wanted;
  const among = (pick: (value: Json) => Json | undefined): Json[] =>
    earlier.map(pick).filter((value) => value !== undefined);
  if (Array.isArray(wanted)) {
    return wanted.map((item, index) => {
      const pick = (list: Json): Json | undefined => counterpart(list, wanted, index);
      return isObject(item) ? withFilledPlaceholders(pick(live), among(pick), item) : item;
    });
  }
  if (!isObject(wanted)) return wanted;
  const entries = Object.entries(wanted).map(([key, value]) => {
    if (value === undefined) return [key, value];
    const [now, before] = [dig(live, key), among((map) => dig(map, key))];
    return [key, isFilledPlaceholder(now, before, value) ? now : withFilledPlaceholders(now, before, value)];
  });
  return Object.fromEntries(entries);
}
