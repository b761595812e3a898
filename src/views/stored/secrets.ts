import { dig, isObject, type Json, type JsonObject, sameJson, toJson } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import type { Release } from '../../helm/records/release.js';
import { isExternal, type Revision } from '../../release/changes/causes.js';
import type { ValuesContext } from '../../release/inputs/values-from.js';
import { holdsSecret, isInSecretMap, isSecretKey, keyAt } from '../../values/masking/by-name.js';
import { KeyMasker } from '../../values/masking/keys.js';
import type { Path } from '../../values/paths.js';
import { recordedValues, secretPathsOf } from '../../values/recorded.js';
import { MASK, type Redactor } from '../../values/redactor.js';
import {
  addStoredSecrets,
  type IsSecret,
  type PlainValues,
  plainValuesOf,
  secretTest,
  splitValues,
} from '../diff/secret-values.js';
import { storedFileLayer } from './layers.js';

/** The other side of a comparison, and what to call this one. */
interface Against {
  other: JsonObject;
  side: 'before' | 'after';
}

/**
 * A record that does not list its secret values may be from a spec that took some from a Secret, although the present
 * one takes none. So a value that the spec does not show is secret on any sign of it.
 */
function secretTestOf({ info }: Revision, release: Release, plain: PlainValues, listed: readonly Path[]): IsSecret {
  if (plain.areNotAll || secretPathsOf(release)) return secretTest(plain, release);
  const [values, isUnseen] = [recordedValues(release), secretTest({ ...plain, areNotAll: true })];
  const looksSecret = (path: Path, text: string): boolean =>
    isSecretKey(keyAt(values, path), text) || isInSecretMap(values, path, text) || holdsSecret(text);
  return (path, value) =>
    isUnseen(path, value) &&
    (listed.some((secret) => sameJson(secret, path.slice(0, secret.length))) ||
      (!isExternal(info) && plain.given.every((given) => dig(given, ...path) === undefined)) ||
      (value !== undefined && looksSecret(path, String(value))));
}

/** What is secret in a release's stored revisions. */
export class StoredSecrets {
  readonly keys: KeyMasker;
  readonly #tests = new Map<Release, IsSecret>();

  private constructor(readonly redactor: Redactor) {
    this.keys = new KeyMasker(redactor);
  }

  static async of(
    resource: HelmRelease,
    revisions: readonly Revision[],
    reading: ValuesContext,
  ): Promise<StoredSecrets> {
    const { redactor } = reading;
    const secrets = new StoredSecrets(redactor);
    const newest = revisions.at(-1)?.release;
    const files = (resource.spec.chart.valuesFiles ?? []).map((path) =>
      // A file that cannot be read leaves more values masked.
      storedFileLayer(path, newest, resource, reading).catch(() => ({ merge: {} })),
    );
    const plain = await plainValuesOf([resource], await Promise.all(files), reading);
    const listed = revisions.flatMap(({ release }) => (release && secretPathsOf(release)) ?? []);
    for (const revision of revisions) {
      const { release } = revision;
      if (!release) continue;
      const isSecret = secretTestOf(revision, release, plain, listed);
      const hidden = splitValues(recordedValues(release), isSecret).secrets;
      secrets.#tests.set(release, isSecret);
      await addStoredSecrets(redactor, release, plain);
      redactor.addValuesExcept(hidden, plain.given);
      redactor.addNames(release.name, release.namespace, release.chart.metadata.name);
      if (hidden.length > 0) await secrets.keys.add(release, () => [toJson(plain.given)]);
    }
    return secrets;
  }

  testFor(release: Release): IsSecret {
    return this.#tests.get(release) ?? (() => true);
  }

  /** A scalar, or an empty map or list, at this path of a revision's values. Without a revision, it is the chart's own. */
  leaf(value: Json, path: Path, release: Release | undefined): Json {
    if (typeof value === 'object' || typeof value === 'boolean' || value === '') return value;
    if (release && this.testFor(release)(path, value)) return MASK;
    const text = String(value);
    const shown = this.redactor.isName(text) ? text : this.redactor.redact(text);
    return shown === text ? value : shown;
  }

  /** A copy with sorted keys and no secret. In a comparison, what is masked and differs says which side it is. */
  values(values: JsonObject, release: Release, against?: Against): JsonObject {
    const given = recordedValues(release);
    const visit = (value: Json, path: Path): Json => {
      if (Array.isArray(value)) return value.map((item, index) => visit(item, [...path, index]));
      if (!isObject(value)) {
        const shown = this.leaf(value, path, dig(given, ...path) === undefined ? undefined : release);
        const theirs = dig(against?.other, ...path);
        return shown === value || theirs === undefined || sameJson(theirs, value)
          ? shown
          : `${shown} (${against?.side})`;
      }
      const entries = new Map<string, Json>();
      for (const key of Object.keys(value).sort()) {
        const masked: string = this.keys.key(key);
        const isOnlyHere = against && masked !== key && dig(against.other, ...path, key) === undefined;
        const name = isOnlyHere ? `${masked} (${against.side})` : masked;
        entries.set(
          entries.has(name) ? `${name} #${entries.size + 1}` : name,
          visit(value[key] ?? null, [...path, key]),
        );
      }
      return Object.fromEntries(entries);
    };
    return visit(values, []) as JsonObject;
  }
}
