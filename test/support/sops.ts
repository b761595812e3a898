import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { SharedScratch } from '../../src/helm/scratch.js';
import { pinnedProgram, sops } from './programs.js';

const run = promisify(execFile);
const scratch = new SharedScratch('test');

export type AgeKey = Awaited<ReturnType<typeof newAgeKey>>;

/** `file` is what the real age-keygen prints. */
export async function newAgeKey(...flags: string[]) {
  const { stdout: file } = await run(await pinnedProgram('age-keygen', 'age=1.3.1'), flags);
  const [, recipient = '', identity = ''] = /public key: (\S+)\n(\S+)/.exec(file) ?? [];
  return { file, recipient, identity };
}

/** What the real sops prints when it is run on a file of this name and content, beside the other `files`. */
export function runSops(args: string[], content: string | Buffer, { name = 'values.yaml', files = {} } = {}) {
  return scratch.use(async (cwd) => {
    for (const [file, text] of Object.entries({ '.sops.yaml': '{}', ...files, [name]: content }))
      await writeFile(join(cwd, file), text);
    const env = { HOME: cwd, SOPS_AGE_KEY_FILE: 'keys', SOPS_DISABLE_VERSION_CHECK: '1' };
    return (await run(await sops(), [...args, name], { cwd, env })).stdout;
  });
}

export function encrypt(
  content: string | Buffer,
  keys: AgeKey[],
  { name = 'values.yaml', flags = [] as string[] } = {},
) {
  return runSops(['encrypt', `--age=${keys.map(({ recipient }) => recipient)}`, ...flags], content, { name });
}
