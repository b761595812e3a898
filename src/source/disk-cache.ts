import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';

const PROCESS_START = String(Math.round(performance.timeOrigin));
const OWN_DIRECTORY = /^sources-(\d+)-(\d+)-[\w-]+$/;

function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

function hasEnded(pid: number, start: string | undefined): boolean {
  // A restarted container gives the new process the id of the old one.
  if (pid === process.pid) return start !== PROCESS_START;
  try {
    process.kill(pid, 0);
    return false;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'ESRCH';
  }
}

/**
 * Files and directories on disk, bounded by size, least recently used out first. What is held stays, even past the
 * bound. Each instance has a directory of its own, so processes can share `cacheDir`.
 */
export class DiskCache {
  readonly #directory: string;
  readonly #maxBytes: number;
  readonly #swept: Promise<unknown>;
  /** In order of use. Each has a path of its own, so a removal under way never hits a later entry of the same id. */
  readonly #entries = new Map<string, { path: string; bytes: number }>();
  readonly #holds = new Map<string, number>();
  #bytes = 0;

  constructor(cacheDir: string, maxBytes: number) {
    this.#directory = resolve(cacheDir, `sources-${process.pid}-${PROCESS_START}-${randomUUID()}`);
    this.#maxBytes = maxBytes;
    // A directory that can't be used is reported by the first write, to the release that needs it.
    this.#swept = this.#sweep(cacheDir).catch(() => {});
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Where the entry is. Only a hold keeps it there. */
  find(id: string): string | undefined {
    const entry = this.#entries.get(id);
    if (!entry) return undefined;
    this.#entries.delete(id);
    if (!existsSync(entry.path)) {
      this.#bytes -= entry.bytes;
      return undefined;
    }
    this.#entries.set(id, entry);
    return entry.path;
  }

  /** Keeps the entry while `work` runs, also one that is only added meanwhile. */
  async hold<T>(id: string, work: () => Promise<T>): Promise<T> {
    this.#holds.set(id, (this.#holds.get(id) ?? 0) + 1);
    try {
      return await work();
    } finally {
      const holds = (this.#holds.get(id) ?? 1) - 1;
      if (holds > 0) this.#holds.set(id, holds);
      else this.#holds.delete(id);
      await this.#evict();
    }
  }

  /** Moves a file or directory out of a scratch directory into the cache. */
  async add(id: string, from: string, bytes: number): Promise<void> {
    const path = join(this.#directory, `${randomUUID()}-${id}`);
    await rename(from, path);
    if (this.find(id)) return remove(path);
    this.#entries.set(id, { path, bytes });
    this.#bytes += bytes;
    await this.#evict();
  }

  /** Runs `work` with an empty, private directory that is gone afterwards. */
  async scratch<T>(work: (directory: string) => Promise<T>): Promise<T> {
    await this.#swept;
    const directory = join(this.#directory, `scratch-${randomUUID()}`);
    await mkdir(directory, { recursive: true, mode: 0o700 });
    try {
      return await work(directory);
    } finally {
      await remove(directory);
    }
  }

  async close(): Promise<void> {
    await this.#swept;
    this.#entries.clear();
    this.#bytes = 0;
    if (existsSync(this.#directory)) await remove(this.#directory);
  }

  async #evict(): Promise<void> {
    const paths: string[] = [];
    for (const [id, entry] of this.#entries) {
      if (this.#bytes <= this.#maxBytes) break;
      if (this.#holds.has(id)) continue;
      this.#entries.delete(id);
      this.#bytes -= entry.bytes;
      paths.push(entry.path);
    }
    await Promise.all(paths.map(remove));
  }

  /** Removes what crashed processes left. */
  async #sweep(cacheDir: string): Promise<void> {
    for (const name of await readdir(cacheDir)) {
      const [, pid, start] = OWN_DIRECTORY.exec(name) ?? [];
      if (pid && hasEnded(Number(pid), start)) await remove(join(cacheDir, name));
    }
  }
}
