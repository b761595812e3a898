import { ChartError, type ChartFiles, quoted } from './files.js';

const LFS_POINTER = /^version https:\/\/git-lfs\.github\.com\/spec\/v1\r?\n/;
const RENDERED = /(?:^|\/)(?:templates|crds|charts)(?:\/|$)/;

export function isLfsPointer(data: Buffer): boolean {
  return LFS_POINTER.test(data.toString('latin1', 0, 64));
}

/**
 * Refuses a chart from git that could render without a part of itself, since submodules and LFS objects are not fetched.
 * Git keeps no empty directory, so each one in a checkout is a submodule.
 */
export function refuseUnfetched(files: ChartFiles, emptyDirectories: readonly string[]): void {
  const pointers = [...files].filter(([, data]) => isLfsPointer(data));
  const missing = [
    ...emptyDirectories.map((path) => ({ path, what: 'a git submodule' })),
    ...pointers.map(([path]) => ({ path, what: 'in git LFS' })),
  ];
  if (missing.length === 0) return;
  const readsFiles = [...files].some(([path, data]) => RENDERED.test(path) && data.includes('.Files'));
  const needed = missing.find(({ path }) => readsFiles || RENDERED.test(path));
  if (needed) {
    const advice = 'commit it to the repository itself, or list it in .helmignore';
    throw new ChartError(`${quoted(needed.path)} is ${needed.what}, which is not fetched; ${advice}`);
  }
}
