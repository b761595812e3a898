import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { canonicalJson } from '../api/json.js';
import type { SecretData, Verification } from './types.js';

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

/** Equal only for checks that pass the same charts. */
export function verificationKey(verify: Verification | undefined): string | undefined {
  return verify && hashOf(verify.provider, secretKey(verify.keys), verify.identities);
}

/** `chart.digest` in the form that `sha256` gives. */
export function normalDigest(digest: string): string {
  return `sha256:${digest.toLowerCase().replace(/^sha256:/, '')}`;
}

export async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path)) hash.update(chunk);
  return `sha256:${hash.digest('hex')}`;
}
