import type { Stats } from 'node:fs';
import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { join, sep } from 'node:path';
import { Failure } from '../../api/failure.js';
import { hashOf } from '../hashes.js';
import { Budget, ChartError, type ChartFiles, quoted, withoutBom } from './files.js';
import { parseHelmignore } from './helmignore.js';

/** The directory that reads must stay in: the chart root, or a git checkout. */
export interface Root {
  /** With no symlink in it. */
  path: string;
  /** What messages call it. */
  name: string;
  isCheckout?: boolean;
}

export interface Listing {
  files: { path: string; realPath: string; bytes: number }[];
  emptyDirectories: string[];
  /** Equal while no file changes. Undefined if one changed so lately that the next change might not show. */
  stamp: string | undefined;
}

/** The coarsest file time in use. */
const FILE_TIME_STEP_MS = 2000;

export function isInside(root: string, path: string): boolean {
  return path === root || path.startsWith(root.endsWith(sep) ? root : root + sep);
}

/** Undefined if nothing is there. Any other error is thrown, so that a failed read is not taken for absence. */
export async function realPathOf(path: string): Promise<string | undefined> {
  try {
    return await realpath(path);
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ELOOP'].includes((error as NodeJS.ErrnoException).code ?? '')) return undefined;
    throw error;
  }
}

/** Follows symlinks, and refuses to leave the root. `subject` names the path in that message. */
export async function locate(root: Root, path: string, subject: string): Promise<string | undefined> {
  const real = isInside(root.path, path) ? await realPathOf(path) : path;
  if (real === undefined || isInside(root.path, real)) return real;
  throw new Failure('NotAllowed', `${subject} leads outside ${root.name}; a chart and its files must lie within it`);
}

export function stampOf(stats: Stats[]): string | undefined {
  if (stats.some(({ ctimeMs }) => Date.now() - ctimeMs < FILE_TIME_STEP_MS)) return undefined;
  return hashOf(stats.map(({ ino, size, mtimeMs, ctimeMs }) => [ino, size, mtimeMs, ctimeMs]));
}

/** The files that Helm would load from a chart directory, without reading them. */
export async function listDirectory(root: Root, directory: string): Promise<Listing> {
  const budget = new Budget();
  const files: Listing['files'] = [];
  const emptyDirectories: string[] = [];
  const stats: Stats[] = [];

  const ignoreFile = await locate(root, join(directory, '.helmignore'), '.helmignore');
  const ignoreStats = ignoreFile === undefined ? undefined : await stat(ignoreFile);
  budget.spend('.helmignore', ignoreStats?.size ?? 0);
  const isIgnored = parseHelmignore(ignoreFile && ignoreStats?.isFile() ? await readFile(ignoreFile) : undefined);

  const walk = async (current: string, prefix: string, above: string[]): Promise<void> => {
    const names = await readdir(current);
    if (names.length === 0 && prefix) emptyDirectories.push(prefix.slice(0, -1));
    for (const name of names.sort()) {
      const path = prefix + name;
      // Kubernetes keeps the real files of a mounted volume under `..data`, and Helm refuses such names.
      if (path.startsWith('..')) continue;
      const realPath = await realPathOf(join(current, name));
      const info = realPath === undefined ? undefined : await stat(realPath);
      if (isIgnored(path, info?.isDirectory() ?? false)) continue;
      if (realPath === undefined || !info) throw new ChartError(`the link ${quoted(path)} leads nowhere`);
      if (!isInside(root.path, realPath)) {
        throw new Failure('NotAllowed', `the chart's link ${quoted(path)} leads outside ${root.name}; remove it`);
      }
      // In an archive Helm would take it for a separator, and load the file under a name that was never checked.
      if (name.includes('\\')) throw new ChartError(`${quoted(path)} has a backslash in its name`);
      if (above.includes(realPath)) throw new ChartError(`the link ${quoted(path)} leads in a circle`);
      budget.spend(path, info.isFile() ? info.size : 0);
      if (info.isDirectory()) await walk(realPath, `${path}/`, [...above, realPath]);
      else if (info.isFile()) {
        files.push({ path, realPath, bytes: info.size });
        stats.push(info);
      } else throw new ChartError(`${quoted(path)} is not a regular file`);
    }
  };
  await walk(directory, '', [directory]);

  const stamp = stampOf(stats);
  return { files, emptyDirectories, stamp: stamp && hashOf(stamp, files) };
}

export async function readListing(listing: Listing, budget: Budget): Promise<ChartFiles> {
  const files: ChartFiles = new Map();
  for (const { path, realPath, bytes } of listing.files) {
    budget.spend(path, bytes);
    files.set(path, withoutBom(await readFile(realPath)));
  }
  return files;
}
