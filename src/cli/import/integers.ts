import { type JsonObject, toJson } from '../../api/json.js';
import type { Release } from '../../helm/records/release.js';
import { renderedIn, textOf } from '../../helm/render/comparison.js';
import { mapScalars, mayBeRounded, printsDifferentlyAsDouble } from '../../values/integers.js';
import { formatPath } from '../../values/paths.js';
import { goExponential } from '../../yaml/scalars.js';

/**
 * The user's values of a release. Its record does not say which numbers came from `--set`, so a number is taken for an
 * integer where the objects show it as one.
 */
export function valuesWithIntegers(release: Release, note: (text: string) => void): JsonObject {
  let shown: string | undefined;
  return mapScalars(release.config ?? {}, (value, path) => {
    if (typeof value !== 'number' || !Number.isInteger(value) || !printsDifferentlyAsDouble(value)) return value;
    // A Secret's data shows only once it is decoded.
    shown ??= textOf(release) + toJson(renderedIn(textOf(release)));
    if (shown.includes(goExponential(value))) return value;
    if (!mayBeRounded(value)) return shown.includes(String(value)) ? BigInt(value) : value;
    note(
      `if ${formatPath(path)} came from --set, move it to spec.set and write all its digits, which are rounded here`,
    );
    return value;
  }) as JsonObject;
}
