import { objectsAt, stringAt } from '../../../api/json.js';
import type { ChartSpec, Signer } from '../../../api/spec.js';
import { oneSecret, type SecretsContext } from './credentials.js';
import type { FluxFields } from './fields.js';

interface Context extends SecretsContext {
  /** The Flux HelmRelease. */
  flux: FluxFields;
  note(text: string): void;
}

/** Both are patterns, which may match any part. */
type FluxSigner = { issuer: string; subject: string };

type FluxVerify = {
  provider?: string;
  secretRef?: { name: string };
  trustedRootSecretRef?: { name: string };
  matchOIDCIdentity?: FluxSigner[];
};

/** The digest of the manifest whose signature Flux has checked. Only an OCIRepository says it. */
function verifiedDigest({ object }: FluxFields): string | undefined {
  const conditions = objectsAt(object, 'status', 'conditions');
  if (!conditions.some(({ type, status }) => type === 'SourceVerified' && status === 'True')) return undefined;
  return /sha256:[0-9a-f]{64}$/.exec(stringAt(object, 'status', 'artifact', 'revision') ?? '')?.[0];
}

/** It admits no one whom Flux refuses. Undefined unless the issuer's pattern spells one URL. */
function signerOf({ issuer, subject }: FluxSigner): Signer | undefined {
  const url = issuer.replace(/^\^|\$$/g, '').replace(/\\([./-])/g, '$1');
  if (!/^https?:\/\/[\w./:-]+$/.test(url)) return undefined;
  const isAnchored = /^\^[^|]*[^|\\]\$$/.test(subject);
  return { issuer: url, subjectRegex: isAnchored ? subject : `.*(?:${subject}).*` };
}

/** What Windvane can't check as Flux does, if anything. */
function obstacle({ provider, secretRef, matchOIDCIdentity = [] }: FluxVerify): string | undefined {
  if (provider === 'notation') return 'Windvane does not check Notation signatures';
  if (secretRef || (matchOIDCIdentity.length > 0 && matchOIDCIdentity.every(signerOf))) return undefined;
  return 'Windvane needs the exact issuer of a keyless signature, and matchOIDCIdentity gives none';
}

/** A chart that Flux verified is never taken unverified. */
export async function verification(
  owner: FluxFields,
  prefix: string,
  context: Context,
): Promise<Pick<ChartSpec, 'verify' | 'digest'>> {
  const verify = owner.take<FluxVerify>(`${prefix}verify`);
  if (!verify) return {};
  const why = obstacle(verify);
  if (why) {
    const digest = verifiedDigest(owner);
    if (!digest) throw new Error(`${why}; verify its chart with Cosign, by a key or a named issuer, or pin a digest`);
    context.note(`${why}, so the digest that Flux verified is pinned`);
    return { digest };
  }
  const given = verify.secretRef ?? verify.trustedRootSecretRef;
  const wanted = { namespace: context.flux.namespace, name: `${owner.object.metadata.name}-cosign` };
  const secretRef =
    given && ((await oneSecret(context, { namespace: owner.namespace, names: [given.name] }, wanted)) ?? given);
  // With keys, Flux looks at no identity.
  const identities = verify.secretRef ? undefined : verify.matchOIDCIdentity?.flatMap((each) => signerOf(each) ?? []);
  return { verify: { provider: 'Cosign', secretRef, identities } };
}
