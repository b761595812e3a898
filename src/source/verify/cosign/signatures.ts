import { dig, type Json, numberAt, objectsAt, stringAt, tryJson } from '../../../api/json.js';
import { sha256 } from '../../hashes.js';
import type { Registry } from '../../kinds/oci/registry.js';

/** What cosign left in a registry. Nothing in it has been checked. */
export interface Signature {
  signed: Buffer;
  signature: Buffer;
  /** The signature with its certificate and its entry in the log, as a Sigstore bundle. Undefined for one by a key. */
  bundle: Json | undefined;
  /** Whether the signed bytes vouch for this manifest. */
  covers(digest: string): boolean;
}

const BUNDLE_TYPE = 'application/vnd.dev.sigstore.bundle';
/** What `cosign sign` states. An attestation by the same signer, such as a failed scan, is no signature. */
const SIGN_PREDICATE = 'https://sigstore.dev/cosign/sign/v1';
const MAX_SIGNATURES = 100;

function hexToBase64(hex: string): string {
  return Buffer.from(hex, 'hex').toString('base64');
}

/** Cosign's own form of an entry in Rekor, which has the log's promise and no proof. */
function logEntryOf(rekor: Json): Json {
  const body = stringAt(rekor, 'Payload', 'body') ?? '';
  const entry = tryJson(Buffer.from(body, 'base64').toString());
  return {
    logIndex: String(numberAt(rekor, 'Payload', 'logIndex')),
    logId: { keyId: hexToBase64(stringAt(rekor, 'Payload', 'logID') ?? '') },
    kindVersion: { kind: stringAt(entry, 'kind') ?? '', version: stringAt(entry, 'apiVersion') ?? '' },
    integratedTime: String(numberAt(rekor, 'Payload', 'integratedTime')),
    inclusionPromise: { signedEntryTimestamp: stringAt(rekor, 'SignedEntryTimestamp') ?? '' },
    canonicalizedBody: body,
  };
}

/** The annotations of a layer in a `.sig` tag hold the same as the first version of a bundle. */
function bundleOf(layer: Json, signed: Buffer, signature: string): Json | undefined {
  const annotation = (name: string): string => stringAt(layer, 'annotations', `dev.sigstore.cosign/${name}`) ?? '';
  const certificate = /-----BEGIN CERTIFICATE-----([^-]+)/.exec(annotation('certificate'))?.[1]?.replace(/\s/g, '');
  if (!certificate) return undefined;
  const rekor = tryJson(annotation('bundle'));
  const signedTimestamp = stringAt(tryJson(annotation('rfc3161timestamp')), 'SignedRFC3161Timestamp');
  const digest = hexToBase64(sha256(signed).replace('sha256:', ''));
  return {
    mediaType: `${BUNDLE_TYPE}+json;version=0.1`,
    verificationMaterial: {
      x509CertificateChain: { certificates: [{ rawBytes: certificate }] },
      tlogEntries: rekor ? [logEntryOf(rekor)] : [],
      timestampVerificationData: { rfc3161Timestamps: signedTimestamp ? [{ signedTimestamp }] : [] },
    },
    messageSignature: { messageDigest: { algorithm: 'SHA2_256', digest }, signature },
  };
}

/** Cosign 2 keeps signatures as the layers of the tag `sha256-<hex>.sig`. */
async function* tagged(registry: Registry, digest: string): AsyncGenerator<Signature> {
  const manifest = await registry.manifest(`${digest.replace(':', '-')}.sig`);
  for (const layer of objectsAt(manifest?.content, 'layers').slice(-MAX_SIGNATURES)) {
    const signature = stringAt(layer, 'annotations', 'dev.cosignproject.cosign/signature');
    if (!signature) continue;
    const signed = await registry.blob(layer);
    yield {
      signed,
      signature: Buffer.from(signature, 'base64'),
      bundle: bundleOf(layer, signed, signature),
      covers: (wanted) =>
        stringAt(tryJson(signed.toString()), 'critical', 'image', 'docker-manifest-digest') === wanted,
    };
  }
}

async function inBundle(bundle: Json | undefined): Promise<Signature[]> {
  const { dsse } = await import('@sigstore/core');
  const type = stringAt(bundle, 'dsseEnvelope', 'payloadType') ?? '';
  const payload = Buffer.from(stringAt(bundle, 'dsseEnvelope', 'payload') ?? '', 'base64');
  const covers = (wanted: string): boolean => {
    const statement = type === 'application/vnd.in-toto+json' ? tryJson(payload.toString()) : undefined;
    const digests = objectsAt(statement, 'subject').map((subject) => `sha256:${stringAt(subject, 'digest', 'sha256')}`);
    return stringAt(statement, 'predicateType') === SIGN_PREDICATE && digests.includes(wanted);
  };
  return objectsAt(bundle, 'dsseEnvelope', 'signatures')
    .slice(0, 1)
    .map((entry) => ({
      signed: dsse.preAuthEncoding(type, payload),
      signature: Buffer.from(stringAt(entry, 'sig') ?? '', 'base64'),
      bundle: dig(bundle, 'verificationMaterial', 'publicKey') ? undefined : bundle,
      covers,
    }));
}

/** Cosign 3 keeps each in a Sigstore bundle that refers to the manifest. */
async function* bundled(registry: Registry, digest: string): AsyncGenerator<Signature> {
  for (const referrer of objectsAt(await registry.referrers(digest), 'manifests').slice(-MAX_SIGNATURES)) {
    // The listed artifact type is no guide: without the referrers API, cosign lists that of the empty config.
    const manifest = await registry.manifest(registry.digestOf(referrer));
    const [layer] = objectsAt(manifest?.content, 'layers');
    const predicate = stringAt(manifest?.content, 'annotations', 'dev.sigstore.bundle.predicateType') ?? SIGN_PREDICATE;
    if (layer && stringAt(layer, 'mediaType')?.startsWith(BUNDLE_TYPE) && predicate === SIGN_PREDICATE) {
      yield* await inBundle(tryJson(String(await registry.blob(layer))));
    }
  }
}

/** Each is fetched only when it is asked for. */
export async function* signaturesOf(registry: Registry, digest: string): AsyncGenerator<Signature> {
  yield* tagged(registry, digest);
  yield* bundled(registry, digest);
}
