import { readFile, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { Failure } from '../../api/failure.js';
import { MAX_VALUES_BYTES } from '../../values/merge.js';
import { inMebibytes } from '../limits.js';
import { locate, type Root } from './directory.js';
import { quoted } from './files.js';
import { isLfsPointer } from './unfetched.js';

/**
 * A values file by its path from a chart's directory, anywhere within the root. An archive counts as a directory, so
 * `../a` lies beside it. Undefined if no file is there.
 */
export async function readNearby(root: Root, chart: string, path: string): Promise<Buffer | undefined> {
  const subject = `the values file ${quoted(path)}`;
  const found = path.includes('\0') ? undefined : await locate(root, resolve(chart, path), subject);
  const info = found === undefined ? undefined : await stat(found);
  if (found === undefined || !info?.isFile()) return undefined;
  if (info.size > MAX_VALUES_BYTES)
    throw new Failure('InvalidValues', `${subject} is larger than the limit of ${inMebibytes(MAX_VALUES_BYTES)}`);
  const data = await readFile(found);
  if (root.isCheckout && isLfsPointer(data))
    throw new Failure(
      'InvalidValues',
      `${subject} is in git LFS, which is not fetched; commit it to the repository itself`,
    );
  return data;
}
