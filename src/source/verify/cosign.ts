import { createPublicKey, type KeyObject, verify } from 'node:crypto';
import { type Json, objectsAt, stringAt, tryJson } from '../../api/json.js';
import { decodeText } from '../../api/text.js';
import type { Registry } from '../kinds/oci/registry.js';
import type { SecretData } from '../types.js';
import { notVerified } from './failures.js';

/** Signed bytes, and what they say once the signature holds. */
interface Claim {
  signed: Buffer;
  signature: Buffer;
  covers(digest: string): boolean;
}

const PUBLIC_KEY = /-----BEGIN PUBLIC KEY-----[^-]+-----END PUBLIC KEY-----/g;
const BUNDLE_TYPE = 'application/vnd.dev.sigstore.bundle';
/** What `cosign sign` states. An attestation by the same key, such as a failed scan, is no signature. */
const SIGN_PREDICATE = 'https://sigstore.dev/cosign/sign/v1';
const MAX_SIGNATURES = 100;

function publicKeys(keys: SecretData, origin: string): KeyObject[] {
  const pems = Object.values(keys).flatMap((data) => decodeText(data).match(PUBLIC_KEY) ?? []);
  if (pems.length === 0)
    throw notVerified(origin, 'the Secret of chart.verify holds no public key; add cosign.pub to it');
  try {
    return pems.map((pem) => createPublicKey(pem));
  } catch {
    throw notVerified(origin, 'the Secret of chart.verify holds a public key that is not valid PEM');
  }
}

function isSignedBy(key: KeyObject, { signed, signature }: Claim): boolean {
  // Cosign hashes with SHA-256, or in newer versions with the hash that suits a larger curve.
  const hashes = key.asymmetricKeyType === 'ed25519' ? [null] : ['sha256', 'sha384', 'sha512'];
  return hashes.some((hash) => {
    try {
      return verify(hash, signed, key, signature);
    } catch {
      return false;
    }
  });
}

/** Cosign 2 keeps signatures as the layers of the tag `sha256-<hex>.sig`. */
async function* taggedClaims(registry: Registry, digest: string): AsyncGenerator<Claim> {
  const manifest = await registry.manifest(`${digest.replace(':', '-')}.sig`);
  for (const layer of objectsAt(manifest?.content, 'layers').slice(-MAX_SIGNATURES)) {
    const signature = stringAt(layer, 'annotations', 'dev.cosignproject.cosign/signature');
    if (!signature) continue;
    const signed = await registry.blob(layer);
    yield {
      signed,
      signature: Buffer.from(signature, 'base64'),
      covers: (wanted) =>
        stringAt(tryJson(signed.toString()), 'critical', 'image', 'docker-manifest-digest') === wanted,
    };
  }
}

function claimsIn(bundle: Json | undefined): Claim[] {
  const type = stringAt(bundle, 'dsseEnvelope', 'payloadType') ?? '';
  const payload = Buffer.from(stringAt(bundle, 'dsseEnvelope', 'payload') ?? '', 'base64');
  const signed = Buffer.concat([Buffer.from(`DSSEv1 ${Buffer.byteLength(type)} ${type} ${payload.length} `), payload]);
  const covers = (wanted: string): boolean => {
    const statement = type === 'application/vnd.in-toto+json' ? tryJson(payload.toString()) : undefined;
    const digests = objectsAt(statement, 'subject').map((subject) => `sha256:${stringAt(subject, 'digest', 'sha256')}`);
    return stringAt(statement, 'predicateType') === SIGN_PREDICATE && digests.includes(wanted);
  };
  return objectsAt(bundle, 'dsseEnvelope', 'signatures')
    .slice(0, 1)
    .map((entry) => ({ signed, signature: Buffer.from(stringAt(entry, 'sig') ?? '', 'base64'), covers }));
}

/** Cosign 3 keeps each in a Sigstore bundle that refers to the manifest. */
async function* bundledClaims(registry: Registry, digest: string): AsyncGenerator<Claim> {
  for (const referrer of objectsAt(await registry.referrers(digest), 'manifests').slice(-MAX_SIGNATURES)) {
    // The listed artifact type is no guide: without the referrers API, cosign lists that of the empty config.
    const manifest = await registry.manifest(registry.digestOf(referrer));
    const [layer] = objectsAt(manifest?.content, 'layers');
    const predicate = stringAt(manifest?.content, 'annotations', 'dev.sigstore.bundle.predicateType') ?? SIGN_PREDICATE;
    if (layer && stringAt(layer, 'mediaType')?.startsWith(BUNDLE_TYPE) && predicate === SIGN_PREDICATE) {
      yield* claimsIn(tryJson(String(await registry.blob(layer))));
    }
  }
}

/** Passes if one of the keys has signed this manifest. Only the registry is asked, and no transparency log. */
export async function verifyCosign(
  registry: Registry,
  digest: string,
  keys: SecretData,
  origin: string,
): Promise<void> {
  const trusted = publicKeys(keys, origin);
  let isSigned = false;
  for (const claims of [taggedClaims, bundledClaims]) {
    for await (const claim of claims(registry, digest)) {
      if (trusted.some((key) => isSignedBy(key, claim)) && claim.covers(digest)) return;
      isSigned = true;
    }
  }
  throw notVerified(
    origin,
    isSigned
      ? 'none of its signatures was made for it by a key in the Secret of chart.verify'
      : 'it has no cosign signature; sign it with "cosign sign --key"',
  );
}
