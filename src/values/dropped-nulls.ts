import { dig, isObject, type Json, type JsonObject, setKey } from '../api/json.js';

/** Whether a client that drops nulls, and the maps that they leave empty, could have dropped all of this. */
function isOnlyNulls(value: Json | undefined): boolean {
  return value === null || (isObject(value) && Object.values(value).every(isOnlyNulls));
}

/** Lists are not looked into, since merging replaces them whole. */
export function hasNull(value: Json | undefined): boolean {
  return value === null || (isObject(value) && Object.values(value).some(hasNull));
}

/**
 * What the server stores, with the nulls that the client dropped from what the user wrote. Undefined if anything else
 * that was written is not what is stored, so that the writing is out of date.
 */
export function withDroppedNulls(stored: Json | undefined, written: Json | undefined): Json | undefined {
  if (Array.isArray(written)) {
    if (!Array.isArray(stored) || stored.length !== written.length) return undefined;
    const items = written.map((item, index) => withDroppedNulls(stored[index], item));
    return items.includes(undefined) ? undefined : (items as Json[]);
  }
  if (!isObject(written)) return stored === written ? stored : undefined;
  if (!isObject(stored)) return undefined;
  const result: JsonObject = { ...stored };
  for (const [key, item] of Object.entries(written)) {
    const held = dig(stored, key);
    if (held === undefined && isOnlyNulls(item)) {
      if (hasNull(item)) setKey(result, key, item);
    } else if (item !== null) {
      const whole = withDroppedNulls(held, item);
      if (whole === undefined) return undefined;
      setKey(result, key, whole);
    }
  }
  return result;
}
