import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';

/** The directory that a flag of the test command names. */
export function givenDirectory(flag: string) {
  const { values } = parseArgs({ options: { [flag]: { type: 'string' } }, strict: false });
  if (typeof values[flag] !== 'string')
    throw new Error(`give --${flag} DIR; docs/internals/testing.md says what it holds`);
  return resolve(values[flag]);
}

/** A program, or a directory such as `crds`, below `--programs`. */
export function peer(name: string) {
  const path = resolve(givenDirectory('programs'), name);
  if (!existsSync(path)) throw new Error(`${path} does not exist; docs/internals/testing.md says where to get it`);
  return path;
}
