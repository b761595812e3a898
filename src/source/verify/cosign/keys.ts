import { createPublicKey, type KeyObject } from 'node:crypto';
import { decodeText } from '../../../api/text.js';
import type { SecretData } from '../../types.js';
import { notVerified } from '../failures.js';
import type { Signature } from './signatures.js';

const PUBLIC_KEY = /-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g;

export function publicKeysIn(secret: SecretData, origin: string): KeyObject[] {
  const pems = Object.values(secret).flatMap((data) => decodeText(data).match(PUBLIC_KEY) ?? []);
  try {
    return pems.map((pem) => createPublicKey(pem));
  } catch {
    throw notVerified(origin, 'the Secret of chart.verify holds a public key that is not valid PEM');
  }
}

export async function isSignedBy(key: KeyObject, { signed, signature }: Signature): Promise<boolean> {
  const { crypto } = await import('@sigstore/core');
  // Cosign hashes with SHA-256, or in newer versions with the hash that suits a larger curve.
  if (key.asymmetricKeyType !== 'ed25519')
    return ['sha256', 'sha384', 'sha512'].some((hash) => crypto.verify(signed, key, signature, hash));
  // With Ed25519 it may sign the hash of the message, which Rekor needs and Node does not check.
  const { ed25519ph } = await import('@noble/curves/ed25519.js');
  const point = Buffer.from(key.export({ format: 'jwk' }).x ?? '', 'base64url');
  return (
    crypto.verify(signed, key, signature) ||
    (signature.length === 64 && ed25519ph.verify(signature, signed, point, { zip215: false }))
  );
}
