import { createHash } from 'node:crypto';
import { canonicalJson } from '../api/json.js';
import type { SecretData } from './types.js';

/** `sha256:<hex>`. */
export function sha256(data: Buffer | string): string {
  return `sha256:${createHash('sha256').update(data).digest('hex')}`;
}

/** A key that is equal exactly when the JSON data is. */
export function hashOf(...parts: unknown[]): string {
  return createHash('sha256').update(canonicalJson(parts)).digest('hex');
}

export function secretKey(secret: SecretData | undefined): string {
  return hashOf(Object.fromEntries(Object.entries(secret ?? {}).map(([name, data]) => [name, sha256(data)])));
}

/** `chart.digest` in the form that `sha256` gives. */
export function normalDigest(digest: string): string {
  return `sha256:${digest.toLowerCase().replace(/^sha256:/, '')}`;
}
