import { join } from 'node:path';
import { findOnPath } from '../api/on-path.js';
import type { InstallOptions } from './micromamba.js';
import { installPackages } from './packages.js';

/** Each program of the sandbox, and the conda-forge package that has it. */
export const PINNED_PACKAGES = {
  etcd: 'etcd=3.4.16',
  'kube-apiserver': 'kubernetes-server=1.34.3',
  'kube-controller-manager': 'kubernetes-server=1.34.3',
  kubectl: 'kubernetes-client=1.34.3',
  helm: 'kubernetes-helm=4.2.0',
  kustomize: 'kustomize=5.8.1',
  sops: 'go-sops=3.13.1',
} as const;

export type ProgramName = keyof typeof PINNED_PACKAGES;
export type Programs = Record<ProgramName, string>;

/** The path of every program: from PATH where it is there, or else the pinned version from the user's cache. */
export async function findPrograms(options: InstallOptions): Promise<Programs> {
  const programs: Partial<Programs> = {};
  const missing: ProgramName[] = [];
  for (const name of Object.keys(PINNED_PACKAGES) as ProgramName[]) {
    programs[name] = await findOnPath(name, options.env);
    if (!programs[name]) missing.push(name);
  }
  if (missing.length > 0) {
    const bin = await installPackages([...new Set(missing.map((name) => PINNED_PACKAGES[name]))], options);
    for (const name of missing) programs[name] = join(bin, name);
  }
  return programs as Programs;
}
