import { Failure } from '../../api/failure.js';
import { fingerprint } from '../../api/json.js';
import type { HelmRelease } from '../../api/release.js';
import { decodeText } from '../../api/text.js';
import type { SlotRequest } from '../../helm/render/slots.js';
import { SECRETS, secretData } from '../../kube/objects.js';
import { ageKeysIn } from '../../values/sops/age-only.js';
import { type AgeKeys, type EncryptedFile, type Sops, Undecryptable } from '../../values/sops/program.js';
import type { Identity, ReadReference } from './references.js';

interface KeyAccess {
  read: ReadReference;
  home: Identity;
}

/** The user's own keys, for a command that can't have the operator's. `onUse` is told why it can't. */
interface Fallback {
  keys(): Promise<AgeKeys | undefined>;
  onUse?: ((why: Failure) => void) | undefined;
}

async function keysOf(
  { metadata, spec }: HelmRelease,
  file: EncryptedFile,
  { read, home }: KeyAccess,
): Promise<AgeKeys> {
  if (!spec.decryption) {
    const advice = 'set decryption.secretRef to a Secret that holds its age key';
    throw new Failure('InvalidValues', `${file.origin} is encrypted with SOPS; ${advice}`);
  }
  const { name } = spec.decryption.secretRef;
  const origin = `Secret ${metadata.namespace}/${name}`;
  const secret = await read(home, SECRETS, metadata.namespace, name);
  if (!secret) throw new Failure('ReferenceNotFound', `Waiting for ${origin}, which decryption names`);
  const keys = Object.entries(secretData(secret)).flatMap(([key, bytes]) =>
    key.endsWith('.agekey') ? ageKeysIn(decodeText(bytes)) : [],
  );
  if (keys.length > 0) return { keys, origin };
  const advice =
    'put what age-keygen wrote into an entry whose name ends in .agekey. Plugins and SSH keys are not used';
  throw new Undecryptable('keys', `${origin} holds no age key for ${file.origin}; ${advice}`);
}

function lacksKey(error: unknown): error is Failure {
  if (error instanceof Undecryptable) return error.fault === 'keys';
  return error instanceof Failure && (error.reason === 'ReferenceNotFound' || error.reason === 'NotAllowed');
}

/** Decrypts one release's files. sops runs once for a file, and again only when that or the keys change. */
export class Decryptor {
  readonly #results = new Map<string, { plaintext: Promise<Buffer>; isUsed: boolean }>();

  constructor(
    private readonly sops: Sops,
    private readonly turn: SlotRequest,
    private readonly fallback?: Fallback,
  ) {}

  async decrypt(file: EncryptedFile, resource: HelmRelease, access: KeyAccess): Promise<Buffer> {
    try {
      return await this.#decryptWith(file, await keysOf(resource, file, access));
    } catch (error) {
      if (!lacksKey(error)) throw error;
      const keys = await this.fallback?.keys();
      if (!keys) throw error;
      const plaintext = await this.#decryptWith(file, keys);
      this.fallback?.onUse?.(error);
      return plaintext;
    }
  }

  /** Forgets what has not been asked for since the last sweep. */
  sweep(): void {
    for (const [key, result] of this.#results) {
      if (!result.isUsed) this.#results.delete(key);
      result.isUsed = false;
    }
  }

  #decryptWith(file: EncryptedFile, keys: AgeKeys): Promise<Buffer> {
    const key = fingerprint([file.origin, file.text, keys]);
    const plaintext =
      this.#results.get(key)?.plaintext ??
      this.sops.decrypt(file, keys, this.turn).catch((error: unknown) => {
        if (!(error instanceof Undecryptable)) this.#results.delete(key);
        throw error;
      });
    this.#results.set(key, { plaintext, isUsed: true });
    return plaintext;
  }
}
