/** Within a value that the server only replaces whole, `managedFields` say nothing, and the manifests must tell. */
import { dig, isObject, type Json, stringAt } from '../../api/json.js';
import { valueAt } from '../differences.js';

export function isEmpty(value: Json | undefined): boolean {
  if (Array.isArray(value) || isObject(value)) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === '';
}

/** What each of these values has at one place. */
export function among(values: readonly Json[], pick: (value: Json) => Json | undefined): Json[] {
  return values.map(pick).filter((value) => value !== undefined);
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
  return name === undefined ? undefined : valueAt(list, [{ index, name }]);
}

/** The wanted value, with the placeholders within it as they have been filled. */
export function withFilledPlaceholders(live: Json | undefined, earlier: readonly Json[], wanted: Json): Json {
  if (live === undefined || earlier.length === 0) return wanted;
  if (Array.isArray(wanted)) {
    return wanted.map((item, index) => {
      const pick = (list: Json): Json | undefined => counterpart(list, wanted, index);
      return isObject(item) ? withFilledPlaceholders(pick(live), among(earlier, pick), item) : item;
    });
  }
  if (!isObject(wanted)) return wanted;
  const entries = Object.entries(wanted).map(([key, value]) => {
    if (value === undefined) return [key, value];
    const [now, before] = [dig(live, key), among(earlier, (map) => dig(map, key))];
    return [key, isFilledPlaceholder(now, before, value) ? now : withFilledPlaceholders(now, before, value)];
  });
  return Object.fromEntries(entries);
}

/** The wanted map, with the keys that no revision set. A list is one field, so nothing within it is anyone else's. */
export function withOthersKeys(
  live: Json | undefined,
  earlier: readonly Json[],
  wanted: Json | undefined,
): Json | undefined {
  if (wanted === undefined && earlier.length === 0) return live;
  if (!isObject(live) || !isObject(wanted ?? {})) return wanted;
  const entries = [...new Set([...Object.keys(wanted ?? {}), ...Object.keys(live)])].flatMap((key) => {
    const pick = (map: Json | undefined): Json | undefined => dig(map, key);
    const value = withOthersKeys(pick(live), among(earlier, pick), pick(wanted));
    return value === undefined ? [] : [[key, value]];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : wanted;
}
