import { delimiter, join } from 'node:path';
import { installPackages } from '../../src/sandbox/packages.js';
import { pinnedPackages } from '../../src/sandbox/programs.js';

const installs = new Map<string, Promise<string>>();

function binDirectory(specs: string[]): Promise<string> {
  const key = specs.join(' ');
  const install = installs.get(key) ?? installPackages(specs, { env: process.env, onProgress: console.error });
  installs.set(key, install);
  return install;
}

/** The path of a program from exactly these conda-forge packages, whatever is on PATH. Installed on first use. */
export async function pinnedProgram(name: string, ...specs: string[]): Promise<string> {
  return join(await binDirectory(specs), name);
}

const SANDBOX_SPECS = [...new Set(Object.values(pinnedPackages(process.env)))];

export const helm3 = () => pinnedProgram('helm', 'kubernetes-helm=3.19.0');
export const helm4 = () => pinnedProgram('helm', ...SANDBOX_SPECS);
export const etcdctl = () => pinnedProgram('etcdctl', ...SANDBOX_SPECS);
export const apiServer = () => pinnedProgram('kube-apiserver', ...SANDBOX_SPECS);
/** The newest, on any cluster: it is the measure of what Windvane must read. */
export const kubectl = () => pinnedProgram('kubectl', ...new Set(Object.values(pinnedPackages({}))));
export const kustomize = () => pinnedProgram('kustomize', ...SANDBOX_SPECS);
export const sops = () => pinnedProgram('sops', ...SANDBOX_SPECS);

/** This process's environment with the sandbox's pinned programs first on PATH. */
export async function pinnedEnvironment(): Promise<Record<string, string | undefined>> {
  return { ...process.env, PATH: [await binDirectory(SANDBOX_SPECS), process.env.PATH].join(delimiter) };
}
