import { join } from 'node:path';
import { findOnPath } from '../api/on-path.js';
import type { Environment } from './environment.js';
import type { InstallOptions } from './micromamba.js';
import { installPackages } from './packages.js';

/** The oldest and the newest Kubernetes that the sandbox has run, with the patch release of each. */
const KUBERNETES_RELEASES = new Map([
  ['1.30', '1.30.3'],
  ['1.34', '1.34.3'],
]);
const DEFAULT_KUBERNETES = '1.34';

export type ProgramName =
  'etcd' | 'kube-apiserver' | 'kube-controller-manager' | 'kubectl' | 'helm' | 'kustomize' | 'sops';
export type Programs = Record<ProgramName, string>;

/** Each program of the sandbox, and the conda-forge package that has it. */
export function pinnedPackages(env: Environment): Record<ProgramName, string> {
  const wanted = env.WINDVANE_KUBERNETES || DEFAULT_KUBERNETES;
  const kubernetes = KUBERNETES_RELEASES.get(wanted) ?? wanted;
  return {
    etcd: 'etcd=3.4.16',
    'kube-apiserver': `kubernetes-server=${kubernetes}`,
    'kube-controller-manager': `kubernetes-server=${kubernetes}`,
    kubectl: `kubernetes-client=${kubernetes}`,
    helm: 'kubernetes-helm=4.2.0',
    kustomize: 'kustomize=5.8.1',
    sops: 'go-sops=3.13.1',
  };
}

/** The path of every program: from PATH where it is there, or else the pinned version from the user's cache. */
export async function findPrograms(options: InstallOptions): Promise<Programs> {
  const packages = pinnedPackages(options.env);
  const programs: Partial<Programs> = {};
  const missing: ProgramName[] = [];
  for (const name of Object.keys(packages) as ProgramName[]) {
    programs[name] = await findOnPath(name, options.env);
    if (!programs[name]) missing.push(name);
  }
  if (missing.length > 0) {
    const bin = await installPackages([...new Set(missing.map((name) => packages[name]))], options);
    for (const name of missing) programs[name] = join(bin, name);
  }
  return programs as Programs;
}
