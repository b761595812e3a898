import { createRequire } from 'node:module';
import type { Verifier } from '@sigstore/verify';
import { Failure, messageOf } from '../../../api/failure.js';
import { type Json, stringAt } from '../../../api/json.js';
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
  let verifier: Verifier;
  try {
    const root = TrustedRoot.fromJSON(JSON.parse(decodeText(rootFile)));
    if (root.certificateAuthorities.length === 0) throw new Error('no authority');
    // The library would trust such a key for all time.
    if ([...root.tlogs, ...root.ctlogs].some(({ publicKey }) => !publicKey?.validFor?.start))
      throw new Error('no start');
    // A private Sigstore may run without either log. A signed time is always needed.
    verifier = new sigstore.Verifier(sigstore.toTrustMaterial(root), {
      tlogThreshold: Math.min(root.tlogs.length, 1),
      ctlogThreshold: Math.min(root.ctlogs.length, 1),
    });
  } catch {
    const advice = 'write one with "cosign trusted-root create"';
    throw notVerified(
      origin,
      `${ROOT_KEY} in the Secret of chart.verify is no trusted root with an authority and a validFor.start for each log; ${advice}`,
    );
  }
  return (bundle, signed) => {
    const { identity } = verifier.verify(sigstore.toSignedEntity(bundleFromJSON(bundle), signed));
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
