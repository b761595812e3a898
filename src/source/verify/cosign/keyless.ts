import { createRequire } from 'node:module';
import type { Verifier } from '@sigstore/verify';
import { Failure, messageOf } from '../../../api/failure.js';
import { type Json, objectsAt, stringAt } from '../../../api/json.js';
import type { Signer } from '../../../api/spec.js';
import { decodeText } from '../../../api/text.js';
import type { SecretData } from '../../types.js';
import { notVerified } from '../failures.js';

/** Whom a certificate was issued to. */
export interface Certified {
  issuer: string;
  subject: string;
}

const ROOT_KEY = 'trusted_root.json';

/** That of Sigstore's public service. Its TUF client comes with a copy, so a new version of that brings a new root. */
function publicRoot(): Buffer {
  const seeds: Json = createRequire(import.meta.url)('@sigstore/tuf/seeds.json');
  return Buffer.from(stringAt(seeds, 'https://tuf-repo-cdn.sigstore.dev', 'targets', ROOT_KEY) ?? '', 'base64');
}

/** Protobuf's JSON has two spellings of each field, and the library reads one. */
function inCamelCase(json: string): string {
  return json.replace(/"\w+"\s*:/g, (key) => key.replace(/_(\w)/g, (_, letter: string) => letter.toUpperCase()));
}

export function rootNameOf(secret: SecretData): string {
  return secret[ROOT_KEY]
    ? 'the trusted root'
    : `Sigstore's public root, which holds without a ${ROOT_KEY} in the Secret`;
}

/** Who made the signature in a bundle. `signed` is the message, unless the bundle holds that. Throws if it is not valid. */
export type SignerOf = (bundle: Json, signed: Buffer) => Certified;

/** Checks keyless signatures against a trusted root, and asks no service. The libraries are loaded only for this. */
export async function keylessVerifier(secret: SecretData, origin: string): Promise<SignerOf> {
  const [{ bundleFromJSON }, { TrustedRoot }, sigstore] = await Promise.all([
    import('@sigstore/bundle'),
    import('@sigstore/protobuf-specs'),
    import('@sigstore/verify'),
  ]);
  const rootFile = secret[ROOT_KEY] ?? publicRoot();
  let verifierFor: (checkpoints: string) => Verifier;
  try {
    const root = TrustedRoot.fromJSON(JSON.parse(inCamelCase(decodeText(rootFile))));
    if (root.certificateAuthorities.length === 0) throw new Error('no authority');
    // The library would trust such a key for all time.
    if ([...root.tlogs, ...root.ctlogs].some(({ publicKey }) => !publicKey?.validFor?.start))
      throw new Error('no start');
    const material = sigstore.toTrustMaterial(root);
    // A private Sigstore may run without either log. A signed time is always needed.
    const thresholds = {
      tlogThreshold: Math.min(root.tlogs.length, 1),
      ctlogThreshold: Math.min(root.ctlogs.length, 1),
    };
    // The library finds a log by its key and by a checkpoint's name in its URL. Cosign may write a root with no URL.
    verifierFor = (checkpoints) =>
      new sigstore.Verifier(
        { ...material, tlogs: material.tlogs.map((log) => ({ ...log, baseURL: log.baseURL || checkpoints })) },
        thresholds,
      );
  } catch {
    const advice = 'write one with "cosign trusted-root create"';
    throw notVerified(
      origin,
      `${ROOT_KEY} in the Secret of chart.verify is no trusted root with an authority and a validFor.start for each log; ${advice}`,
    );
  }
  return (bundle, signed) => {
    const entries = objectsAt(bundle, 'verificationMaterial', 'tlogEntries');
    const checkpoints = entries.map((entry) => stringAt(entry, 'inclusionProof', 'checkpoint', 'envelope')).join('');
    const { identity } = verifierFor(checkpoints).verify(sigstore.toSignedEntity(bundleFromJSON(bundle), signed));
    return { issuer: identity?.extensions?.issuer ?? '', subject: identity?.subjectAlternativeName ?? '' };
  };
}

/**
 * Whether a signer is one of `identities`. The library's own policy is not used: it takes any subject as a pattern that
 * may match a part, and a tenant's pattern could keep it busy for hours.
 */
export async function matcherOf(identities: readonly Signer[]): Promise<(signer: Certified) => boolean> {
  const { RE2JS } = await import('@bufbuild/re2');
  const tests = identities.map(({ issuer, subject, subjectRegex }, index) => {
    try {
      const pattern = subjectRegex === undefined ? undefined : RE2JS.compile(subjectRegex);
      return (signer: Certified): boolean =>
        signer.issuer === issuer && (pattern ? pattern.testExact(signer.subject) : signer.subject === subject);
    } catch (error) {
      throw new Failure('InvalidSpec', `chart.verify.identities[${index}].subjectRegex: ${messageOf(error)}`);
    }
  });
  return (signer) => tests.some((test) => test(signer));
}
