import { messageOf } from '../../../api/failure.js';
import { oneLine, shortened } from '../../../api/text.js';
import type { Registry } from '../../kinds/oci/registry.js';
import type { Verification } from '../../types.js';
import { notVerified } from '../failures.js';
import { keylessVerifier, matcherOf, rootNameOf } from './keyless.js';
import { isSignedBy, publicKeysIn } from './keys.js';
import { type Signature, signaturesOf } from './signatures.js';

const MAX_OBJECTIONS = 3;

/** Gives what speaks against a signature, or undefined if it is by someone who is trusted. */
type Judge = (signature: Signature) => Promise<string | undefined>;

async function judgeOf({ keys, identities = [] }: Verification, origin: string): Promise<Judge> {
  const publicKeys = publicKeysIn(keys, origin);
  if (publicKeys.length === 0 && identities.length === 0)
    throw notVerified(origin, 'the Secret of chart.verify holds no public key; add cosign.pub to it');
  const keyless = identities.length > 0 && {
    isTrusted: await matcherOf(identities),
    signerOf: await keylessVerifier(keys, origin),
  };
  return async (signature) => {
    for (const key of publicKeys) if (await isSignedBy(key, signature)) return undefined;
    if (!signature.bundle) return 'one is by a key that is not in the Secret of chart.verify';
    if (!keyless) return 'one is keyless, and needs chart.verify.identities';
    try {
      const signer = keyless.signerOf(signature.bundle, signature.signed);
      return keyless.isTrusted(signer)
        ? undefined
        : `one is by the subject ${signer.subject} of the issuer ${signer.issuer}`;
    } catch (error) {
      return `one is keyless, and not valid under ${rootNameOf(keys)} (${messageOf(error)})`;
    }
  };
}

/** Passes if one of the keys or identities has signed this manifest. Only the registry is asked. */
export async function verifyCosign(
  registry: Registry,
  digest: string,
  verify: Verification,
  origin: string,
): Promise<void> {
  const objectionTo = await judgeOf(verify, origin);
  const objections = new Set<string>();
  for await (const signature of signaturesOf(registry, digest)) {
    const objection = signature.covers(digest) ? await objectionTo(signature) : 'one is for another manifest';
    if (!objection) return;
    objections.add(shortened(oneLine(objection), 400));
  }
  if (objections.size === 0) throw notVerified(origin, 'it has no cosign signature; sign it with "cosign sign"');
  const shown = [...objections].slice(-MAX_OBJECTIONS).join('; ');
  throw notVerified(origin, `none of its signatures is one that chart.verify trusts: ${shown}`);
}
