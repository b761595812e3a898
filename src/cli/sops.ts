import { readFile } from 'node:fs/promises';
import type { Failure } from '../api/failure.js';
import { messageOf } from '../api/failure.js';
import { decodeText } from '../api/text.js';
import { Decryptor } from '../release/inputs/decryption.js';
import { ageKeysIn } from '../values/sops/age-only.js';
import { type AgeKeys, Sops } from '../values/sops/program.js';
import { DEFAULTS } from './commands/run.js';
import type { Environment } from './environment.js';
import { programPath } from './flags.js';

type Env = Environment['env'];

/** The file may be a pipe, as from `<(pass show age)`, which can be read only once. */
const ownKeys = new WeakMap<Env, Promise<AgeKeys>>();

export function sopsOf({ sops = 'sops' }: { sops?: string | undefined }, env: Env): Sops {
  return new Sops({ sops: programPath(sops), path: env.PATH, concurrency: DEFAULTS.concurrency });
}

async function readKeys(path: string): Promise<AgeKeys> {
  // A key that was put there in place of its path must not be printed.
  const bytes = await readFile(path).catch((error: NodeJS.ErrnoException) => {
    throw new Error(`the file that SOPS_AGE_KEY_FILE names cannot be read (${error.code ?? messageOf(error)})`);
  });
  return { keys: ageKeysIn(decodeText(bytes)), origin: 'SOPS_AGE_KEY_FILE' };
}

/** The user's age keys, if the environment names any. */
export async function ownKeysOf(env: Env): Promise<AgeKeys | undefined> {
  if (!env.SOPS_AGE_KEY_FILE) return undefined;
  const keys = ownKeys.get(env) ?? readKeys(env.SOPS_AGE_KEY_FILE);
  ownKeys.set(env, keys);
  return keys;
}

/** For one release. `onUse` is told why the keys of its `decryption` would not do, where the user's own did. */
export function decryptorOf(
  flags: { sops?: string | undefined },
  { env, signal }: Pick<Environment, 'env' | 'signal'>,
  onUse?: (why: Failure) => void,
): Decryptor {
  return new Decryptor(sopsOf(flags, env), { signal }, { keys: () => ownKeysOf(env), onUse });
}
