import { mkdir, readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '../../../api/failure.js';
import { linkedAbort } from '../../../kube/timing.js';
import { inMebibytes, LIMITS } from '../../limits.js';
import { type GitRemote, gitSaid } from './remote.js';

export interface Checkout {
  commit: string;
  path: string;
  bytes: number;
}

export interface CheckoutOptions {
  remote: GitRemote;
  /** A whole or abbreviated commit id. */
  revision: string;
  /** The scratch directory that `remote` runs in. */
  directory: string;
  /** What messages call the repository. */
  name: string;
  signal: AbortSignal;
}

const SIZE_CHECK_MS = 250;
const BLOCK_BYTES = 4096;
const REFUSED_BY_ID = /not our ref|unadvertised object|couldn't find remote ref|does not support shallow/;

function tooLarge(name: string): Failure {
  const limits = `${inMebibytes(LIMITS.gitBytes)} or ${LIMITS.gitFiles} files`;
  return new Failure(
    'InvalidChart',
    `${name} is larger than the limit of ${limits}; publish the chart to a repository instead`,
  );
}

async function bytesIn(directory: string): Promise<number> {
  // Git renames its packs while they are counted.
  const names = await readdir(directory).catch(() => []);
  const sizes = await Promise.all(
    names.map((name) =>
      stat(join(directory, name)).then(
        ({ size }) => size,
        () => 0,
      ),
    ),
  );
  return sizes.reduce((sum, size) => sum + size, 0);
}

/** Fetches just the one commit where the server allows it, and otherwise every branch and tag. */
async function fetchRevision({ remote, revision, directory, name, signal: closing }: CheckoutOptions): Promise<void> {
  closing.throwIfAborted();
  const abort = linkedAbort(closing);
  const sizeCheck = setInterval(async () => {
    if ((await bytesIn(join(directory, 'repository/objects/pack'))) > LIMITS.gitBytes) abort.abort(tooLarge(name));
  }, SIZE_CHECK_MS);
  const fetch = (flags: string[], ...refspecs: string[]): Promise<string> =>
    remote.run(['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', ...flags, '--', remote.url, ...refspecs], {
      timeoutMs: LIMITS.transferMs,
      signal: abort.signal,
    });
  const fetchAll = (): Promise<string> => fetch([], '+refs/heads/*:refs/all/heads/*', '+refs/tags/*:refs/all/tags/*');
  try {
    if (revision.length < 40) await fetchAll();
    else
      await fetch(['--depth=1'], revision).catch((error: unknown) =>
        REFUSED_BY_ID.test(gitSaid(error)) ? fetchAll() : Promise.reject(error),
      );
  } finally {
    clearInterval(sizeCheck);
    abort.release();
  }
}

/** The files of one commit. No clone is kept, so none can be stale. */
export async function checkOut(options: CheckoutOptions): Promise<Checkout> {
  const { remote, revision, directory, name } = options;
  const git = (...args: string[]): Promise<string> => remote.run(args, { timeoutMs: LIMITS.transferMs });
  await git('init', '--quiet', '--bare', '--template=', ...(revision.length === 64 ? ['--object-format=sha256'] : []));
  await fetchRevision(options);
  const commit = await git('rev-parse', '--verify', `${revision}^{commit}`).then(
    (output) => output.trim(),
    (error: unknown) => {
      if (!gitSaid(error).includes('Needed a single revision')) throw error;
      throw new Failure(
        'ChartNotFound',
        `${name} has no branch, tag or commit ${revision}; push it, or change chart.git.ref`,
      );
    },
  );

  // A small pack can stand for a huge tree, so it is measured before it is written.
  let [files, bytes] = [0, 0];
  for (const [, size] of (await git('ls-tree', '-r', '--long', commit)).matchAll(/^\d+ blob \w+ +(\d+)\t/gm)) {
    files += 1;
    bytes += Number(size);
    if (files > LIMITS.gitFiles || bytes > LIMITS.gitBytes) throw tooLarge(name);
  }
  const path = join(directory, 'tree');
  await mkdir(path);
  await git('--work-tree', path, 'read-tree', '--reset', '-u', commit);
  return { commit, path, bytes: bytes + (files * BLOCK_BYTES) / 2 };
}
