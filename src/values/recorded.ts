import { dig, type JsonObject, objectsAt, stringAt } from '../api/json.js';
import type { Release } from '../helm/records/release.js';
import { asDoubles, integersIn } from './integers.js';
import { type Path, withValueAt } from './paths.js';

/** Helm reads every number of a record as a double. So the integers are listed beside them, in a field that it ignores. */
const INTEGERS = 'windvane_integers';

/** The release with these as the user's values. */
export function withRecordedValues(release: Release, values: JsonObject): Release {
  const integers = integersIn(values).map(({ path, value }) => ({ path, digits: String(value) }));
  const config = Object.keys(values).length > 0 ? asDoubles(values) : undefined;
  return { ...release, config, ...(integers.length > 0 && { [INTEGERS]: integers }) };
}

/** The user's values of a release. The list of integers is not trusted, so it can only sharpen a number. */
export function recordedValues(release: Release | undefined): JsonObject {
  return objectsAt(release, INTEGERS).reduce<JsonObject>((values, entry) => {
    const path = (Array.isArray(entry.path) ? entry.path : []) as Path;
    const digits = stringAt(entry, 'digits') ?? '';
    const fits = /^-?\d+$/.test(digits) && dig(values, ...path) === Number(digits);
    return fits ? (withValueAt(values, path, BigInt(digits)) as JsonObject) : values;
  }, release?.config ?? {});
}
