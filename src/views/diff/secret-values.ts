/** Tells a release's secret values from its plain ones, by where each comes from. */
import { dig, isObject, type Json, type JsonObject } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import type { Release } from '../../helm/records/release.js';
import type { FileLayer } from '../../release/inputs/values-files.js';
import { type ValuesContext, valueLayers } from '../../release/inputs/values-from.js';
import { evaluated, isExpression } from '../../values/expressions.js';
import { isDataKey } from '../../values/masking/parts.js';
import { addRenderedSecrets, addTracesOf } from '../../values/masking/revisions.js';
import { mergeLayers } from '../../values/merge.js';
import type { Path } from '../../values/paths.js';
import { recordedValues, secretPathsOf } from '../../values/recorded.js';
import { MASK, type Redactor } from '../../values/redactor.js';

/** Whether the value at this path is secret or, with no value given, the path's last key. */
export type IsSecret = (path: Path, value?: string | number | bigint) => boolean;

export interface PlainValues {
  /** For each version of the resource, the values that it gives without its Secrets. */
  given: JsonObject[];
  /** Whether any version takes values from a Secret, an encrypted file or an earlier revision. */
  areNotAll: boolean;
}

export async function plainValuesOf(
  versions: readonly HelmRelease[],
  files: readonly FileLayer[],
  context: ValuesContext,
): Promise<PlainValues> {
  const given: JsonObject[] = [];
  for (const release of versions) {
    const valuesFrom = release.spec.valuesFrom?.filter(({ kind }) => kind !== 'Secret');
    // Sources that cannot be read leave more values masked.
    const layers = await valueLayers({ ...release, spec: { ...release.spec, valuesFrom } }, context).catch(() => []);
    const inSight = layers.map((layer) => (isExpression(layer) ? layer : (layer.plain ?? layer)));
    const below = files.map((file) => file.plain ?? file);
    // An expression that needs a secret now fails, or gives something else.
    given.push(mergeLayers([...below, ...(await evaluated(below, inSight, { skipsFailures: true }))]));
  }
  const areNotAll = versions.some(
    ({ spec }) =>
      spec.decryption ||
      spec.reuseValues ||
      spec.reusePaths?.length ||
      spec.valuesFrom?.some(({ kind }) => kind === 'Secret'),
  );
  return { given, areNotAll };
}

/** For the wanted values, or those of a stored revision. Where its record does not say, all but the plain ones count. */
export function secretTest({ given, areNotAll }: PlainValues, stored?: Release): IsSecret {
  const listed = stored && secretPathsOf(stored);
  const paths = listed && new Set(listed.map((path) => JSON.stringify(path)));
  return (path, value) =>
    (paths ? path.some((_, last) => paths.has(JSON.stringify(path.slice(0, last + 1)))) : areNotAll) &&
    !given
      .map((values) => dig(values, ...path))
      .some(
        (plain) =>
          plain !== undefined && (value === undefined || (!isObject(plain) && String(plain) === String(value))),
      );
}

/**
 * Also counts a plain value that a Secret holds, whole or as one word of a file. A name does not count, nor a word of
 * the chart's own, since templates branch on those.
 */
export function orInSecret(isSecret: IsSecret, redactor: Redactor, sources: string): IsSecret {
  const isHeld = (text: string): boolean =>
    redactor.redact(text) === MASK ||
    (/^(?![a-z\d.-]*$)\S+$|^[a-z]+\d[a-z\d]*$/.test(text) && redactor.redactOutput(text) === MASK);
  return (path, value) => {
    const text = String(value ?? '');
    return isSecret(path, value) || (text !== '' && !redactor.isName(text) && isHeld(text) && !sources.includes(text));
  };
}

/** Of the same shape, so that templates and schemas mostly take it, and with another character in every place. */
function standInFor(text: string): string {
  const decoded = Buffer.from(text, 'base64').toString();
  if (/^[\x20-\x7e\n]+$/.test(decoded) && btoa(decoded) === text) return btoa(standInFor(decoded));
  const shifted = text.replace(/[\p{L}\p{N}]/gu, (character) => {
    if (/\d/.test(character)) return String((Number(character) % 9) + 1);
    return /[a-yA-Y]/.test(character) ? String.fromCharCode(character.charCodeAt(0) + 1) : 'a';
  });
  return shifted === text ? 'a'.repeat(text.length) : shifted;
}

/** Some values, taken apart. */
export interface SplitValues {
  secrets: Json[];
  /** With a stand-in for each secret. Booleans stay, since they turn whole objects on and off. */
  swapped: JsonObject;
  standIns: Json[];
  /** With the secrets left out. */
  rest: JsonObject;
}

export function splitValues(values: JsonObject, isSecret: IsSecret): SplitValues {
  const [secrets, standIns]: [Json[], Json[]] = [[], []];
  const swap = <T extends string | number | bigint>(secret: T): T => {
    const text = standInFor(String(secret));
    const standIn = typeof secret === 'string' ? text : typeof secret === 'bigint' ? BigInt(text) : Number(text) || 1;
    secrets.push(secret);
    standIns.push(standIn);
    return standIn as T;
  };
  const visit = (value: Json | undefined, path: Path): Record<'swapped' | 'rest', Json | undefined> => {
    if (Array.isArray(value)) {
      const items = value.map((item, index) => visit(item, [...path, index]));
      return {
        swapped: items.map((item) => item.swapped ?? null),
        rest: items.flatMap(({ rest }) => (rest === undefined ? [] : [rest])),
      };
    }
    if (isObject(value)) {
      const entries = Object.entries(value).map(([key, item]) => {
        const below = visit(item, [...path, key]);
        const isSecretKey = isDataKey(key) && isSecret([...path, key]);
        return isSecretKey ? { key: swap(key), swapped: below.swapped, rest: undefined } : { key, ...below };
      });
      const mapOf = (side: 'swapped' | 'rest'): JsonObject =>
        Object.fromEntries(entries.map((entry) => [entry.key, entry[side]]));
      return { swapped: mapOf('swapped'), rest: mapOf('rest') };
    }
    const canSwap = typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint';
    return canSwap && value !== '' && isSecret(path, value)
      ? { swapped: swap(value), rest: undefined }
      : { swapped: value, rest: value };
  };
  const { swapped, rest } = visit(values, []);
  return { secrets, standIns, swapped: swapped as JsonObject, rest: rest as JsonObject };
}

/** Live objects and errors may hold what a Secret said before it was changed. */
export async function addStoredSecrets(redactor: Redactor, stored: Release, plain: PlainValues): Promise<void> {
  await addRenderedSecrets(redactor, stored);
  await addTracesOf(redactor, stored);
  const { secrets } = splitValues(recordedValues(stored), secretTest(plain, stored));
  if (secretPathsOf(stored)) redactor.addValues(secrets);
  else redactor.addValuesExcept(secrets, plain.given);
}
