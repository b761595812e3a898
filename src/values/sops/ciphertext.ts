/** Recognises what SOPS wrote, so that none of it reaches a chart in place of a value. */
import { Failure } from '../../api/failure.js';
import { dig, isObject, type Json, type JsonObject, sameJson, stringAt } from '../../api/json.js';
import { mapScalars } from '../integers.js';
import { overlaid } from '../merge.js';
import { formatPath, type Path } from '../paths.js';

const MARK = 'ENC[AES256_GCM,';
const ENCRYPTED_COMMENT = /^#ENC\[AES256_GCM,/m;

export function mentionsCiphertext(text: string): boolean {
  return text.includes(MARK);
}

export function isCiphertext(value: unknown): boolean {
  return typeof value === 'string' && value.startsWith(MARK);
}

/** Of a file that was cut before its first encrypted value, only these may tell what it was. */
export function hasEncryptedComment(text: string): boolean {
  return ENCRYPTED_COMMENT.test(text);
}

/** Undefined unless the document has the block that SOPS adds. A chart's own value `sops` has no such field. */
export function macOf(document: Json | undefined): string | undefined {
  const mac = stringAt(document, 'sops', 'mac');
  return isCiphertext(mac) ? mac : undefined;
}

/**
 * The path of the first encrypted value. A whole encrypted document below the top does not count: it is meant for a
 * tool in the cluster, as a SopsSecret among a chart's extra objects is.
 */
export function findCiphertext(value: Json | undefined, path: Path = []): Path | undefined {
  if (!Array.isArray(value) && !isObject(value)) return isCiphertext(value) ? [...path] : undefined;
  if (path.length > 0 && macOf(value)) return undefined;
  for (const [step, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
    path.push(step);
    const found = findCiphertext(item, path);
    path.pop();
    if (found) return found;
  }
  return undefined;
}

/** For values that are no file, or a decrypted one. `path` is where they go. */
export function refuseCiphertext(value: Json | undefined, origin: string, path: Path = []): void {
  const found = findCiphertext(value, [...path]);
  if (!found) return;
  const advice = 'put the whole encrypted file into a ConfigMap or Secret, name that in valuesFrom, and set decryption';
  throw new Failure('InvalidValues', `${origin} gives SOPS ciphertext for ${formatPath(found)}; ${advice}`);
}

/** For a chart whose own values.yaml is encrypted. `values` are those that the release gives. */
export function refuseEncryptedDefaults(defaults: JsonObject | null | undefined, values: JsonObject): void {
  const found = macOf(defaults) && findCiphertext(overlaid({ ...defaults, sops: null }, values));
  if (!found) return;
  const advice = 'list values.yaml in chart.valuesFiles, and set decryption';
  throw new Failure('InvalidValues', `the chart's default for ${formatPath(found)} is SOPS ciphertext; ${advice}`);
}

/** Takes decrypted values apart. `plain` has what the file shows unencrypted, and a null in each other place. */
export function splitDecrypted<T extends Json>(decrypted: T, encrypted: Json): { plain: T; secrets: Json[] } {
  const secrets: Json[] = [];
  const plain = mapScalars(decrypted, (value, path) => {
    if (sameJson(dig(encrypted, ...path), value)) return value;
    secrets.push(value);
    return null;
  });
  return { plain: plain as T, secrets };
}
