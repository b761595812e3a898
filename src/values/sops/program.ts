import { writeFile } from 'node:fs/promises';
import { isAbsolute, join } from 'node:path';
import { Failure } from '../../api/failure.js';
import type { Json } from '../../api/json.js';
import { findOnPath } from '../../api/on-path.js';
import { shortened } from '../../api/text.js';
import { ProgramError, runProgram } from '../../helm/program.js';
import { RenderSlots, type SlotRequest } from '../../helm/render/slots.js';
import { SharedScratch } from '../../helm/scratch.js';
import { MemoryBudget } from '../../shares/memory-budget.js';
import { ageRecipientsOf, withAgeOnly, withoutAddedDocument } from './age-only.js';

export interface EncryptedFile {
  text: string;
  /** Its `sops` block. */
  metadata: Json | undefined;
  /** Names it in messages. */
  origin: string;
}

export interface AgeKeys {
  keys: readonly string[];
  /** Names them in messages. */
  origin: string;
}

/** Why a file stays encrypted. The same file and keys will always give the same. */
export class Undecryptable extends Failure {
  constructor(
    readonly fault: 'keys' | 'file',
    message: string,
  ) {
    super('InvalidValues', message);
  }
}

const LIMITS = { timeoutMs: 30_000, maxMemoryBytes: 512 * 1024 * 1024 };
const MAX_RECIPIENTS_LENGTH = 400;
const NO_DATA_KEY = /^Failed to get the data key|could not get data key from shamir parts/m;
/** sops 3.13 panics on a number where it expects ciphertext. */
const CHANGED = /^(MAC mismatch|Cannot decrypt MAC|Error decrypting tree|panic: interface conversion)/m;
const KILLED = / ended with SIG[A-Z]+$|^runtime: |^fatal error: /;

export function changedOrCut(origin: string, sign: string): Undecryptable {
  const advice = 'restore it, and edit it only with sops';
  return new Undecryptable('file', `${origin} was changed or cut after SOPS encrypted it: ${sign}; ${advice}`);
}

function noKeyFits({ origin, metadata }: EncryptedFile, keys: AgeKeys): Undecryptable {
  const recipients = shortened(ageRecipientsOf(metadata).join(', '), MAX_RECIPIENTS_LENGTH);
  const message = recipients
    ? `the age keys in ${keys.origin} do not open ${origin}, which is encrypted for ${recipients}; add the key, or run "sops updatekeys" on the file`
    : `${origin} is encrypted for no age key, and Windvane calls no key service; add an age recipient with "sops updatekeys"`;
  return new Undecryptable('keys', message);
}

/** What sops printed is never quoted, since it may hold a key or a decrypted value. */
function classify(error: unknown, file: EncryptedFile, keys: AgeKeys): unknown {
  if (!(error instanceof ProgramError)) return error;
  const { kind, message } = error;
  if (kind === 'missing') return new Error(`${message}; install sops or set --sops`);
  if (kind === 'limit') return new Failure('InvalidValues', `sops was stopped on ${file.origin} because ${message}`);
  if (KILLED.test(message)) return new Error('sops was ended or ran out of resources on this machine');
  if (CHANGED.test(message)) return changedOrCut(file.origin, 'its MAC does not match');
  if (!NO_DATA_KEY.test(message))
    return new Undecryptable('file', `sops cannot read ${file.origin}; run "sops decrypt" on the file to see why`);
  return /failed to parse/.test(message.replace(/[\s|]+/g, ' '))
    ? new Undecryptable(
        'keys',
        `an age key in ${keys.origin} is damaged; copy it again from the file that age-keygen wrote`,
      )
    : noKeyFits(file, keys);
}

interface SopsOptions {
  sops: string;
  /** The `PATH` on which it is found. */
  path: string | undefined;
  concurrency: number;
  /** By default, one without a limit. */
  memory?: MemoryBudget | undefined;
}

/** The only code that starts sops. It shares the renders' memory, but not their line, since a pass waits for it. */
export class Sops {
  readonly #scratch = new SharedScratch('sops');
  readonly #slots: RenderSlots;

  constructor(private readonly options: SopsOptions) {
    this.#slots = new RenderSlots(options.concurrency, options.memory ?? new MemoryBudget());
  }

  /** The file as it was before it was encrypted, once sops has checked its MAC. */
  async decrypt(file: EncryptedFile, keys: AgeKeys, turn: SlotRequest): Promise<Buffer> {
    if (keys.keys.length === 0 || ageRecipientsOf(file.metadata).length === 0) throw noKeyFits(file, keys);
    const { text, format } = withAgeOnly(file.text, file.metadata);
    const program = await this.#find();
    const output = await this.#slots.run(turn, (room) =>
      this.#scratch.use(async (cwd) => {
        await writeFile(join(cwd, 'keys'), keys.keys.join('\n'), { mode: 0o600 });
        await writeFile(join(cwd, 'file'), text);
        const args = ['--config=/dev/null', '--decrypt', `--input-type=${format}`, `--output-type=${format}`, 'file'];
        // With no PATH and no HOME, it finds no other program and no other key.
        const options = { ...LIMITS, cwd, room, signal: turn.signal, env: { SOPS_AGE_KEY_FILE: 'keys' } };
        return runProgram(program, args, options).catch((error: unknown) => {
          throw classify(error, file, keys);
        });
      }),
    );
    return withoutAddedDocument(output, format);
  }

  async #find(): Promise<string> {
    const { sops: program, path } = this.options;
    const found = isAbsolute(program) ? program : await findOnPath(program, { PATH: path });
    if (!found) throw new Error(`${program} is not on PATH; install sops or set --sops`);
    return found;
  }
}
