/**
 * Temporary directories that a later process can tell to be abandoned. Each holds a socket on which its owner listens,
 * and the kernel closes that however the owner ends. A process id would not do: each new container reuses it.
 */
import { once } from 'node:events';
import { lstat, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { connect, createServer, type Server } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const NAME = /^windvane-[a-z]+-\w{6}$/;
const SOCKET = 'owner';
/** The kernel would cut a longer path. A directory without a socket is never taken for abandoned. */
const MAX_SOCKET_PATH_BYTES = 103;

export interface Scratch {
  /** An empty directory that only this user can enter. */
  path: string;
  remove(): Promise<void>;
}

async function listenIn(directory: string): Promise<Server | undefined> {
  if (Buffer.byteLength(join(directory, SOCKET)) > MAX_SOCKET_PATH_BYTES) return undefined;
  const server = createServer((socket) => socket.destroy()).unref();
  try {
    // A socket refuses connections for a moment after it appears, so it gets its name once it listens.
    await once(server.listen(join(directory, 'new')), 'listening');
    await rename(join(directory, 'new'), join(directory, SOCKET));
  } catch {
    // Some file systems hold no sockets.
  }
  return server.on('error', () => {});
}

/** `purpose` is a word in lower case, for the directory's name. */
export async function makeScratch(purpose: string): Promise<Scratch> {
  const directory = await mkdtemp(join(tmpdir(), `windvane-${purpose}-`));
  const server = await listenIn(directory);
  const remove = (): Promise<void> => rm(directory, { recursive: true, force: true }).finally(() => server?.close());
  const path = join(directory, 'files');
  await mkdir(path).catch((error: unknown) => remove().then(() => Promise.reject(error)));
  return { path, remove };
}

/** Gives each piece of work an empty directory. Those at work together share one scratch, which the last removes. */
export class SharedScratch {
  #current: { scratch: Promise<Scratch>; users: number } | undefined;

  constructor(private readonly purpose: string) {}

  async use<T>(work: (directory: string) => Promise<T>): Promise<T> {
    this.#current ??= { scratch: makeScratch(this.purpose), users: 0 };
    const current = this.#current;
    current.users++;
    let directory: string | undefined;
    try {
      directory = await mkdtemp(join((await current.scratch).path, 'run-'));
      return await work(directory);
    } finally {
      if (directory) await rm(directory, { recursive: true, force: true }).catch(() => {});
      if (--current.users === 0) {
        this.#current = undefined;
        await (await current.scratch).remove();
      }
    }
  }
}

async function isAbandoned(directory: string): Promise<boolean> {
  const stats = await lstat(directory);
  if (!stats.isDirectory() || stats.uid !== process.getuid?.()) return false;
  const socket = connect(join(directory, SOCKET));
  return once(socket, 'connect')
    .then(
      () => false,
      (error: NodeJS.ErrnoException) => error.code === 'ECONNREFUSED',
    )
    .finally(() => socket.destroy());
}

/** Removes this user's scratch directories whose process has ended. What cannot be removed is left for the next call. */
export async function removeAbandonedScratch(): Promise<void> {
  const names = await readdir(tmpdir()).catch(() => []);
  for (const directory of names.filter((name) => NAME.test(name)).map((name) => join(tmpdir(), name))) {
    try {
      if (!(await isAbandoned(directory))) continue;
      // The socket goes last, so that a removal which is cut off is taken up again.
      await rm(join(directory, 'files'), { recursive: true, force: true });
      await rm(directory, { recursive: true, force: true });
    } catch {
      // Its owner or another process has just removed it.
    }
  }
}
