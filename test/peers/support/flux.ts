import { mkdtemp, readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { freePort, LOOPBACK } from '../../../src/sandbox/addresses.js';
import { Workspace } from '../../../src/sandbox/workspace.js';
import { peer } from './programs.js';

const address = async () => `${LOOPBACK}:${await freePort()}`;

/**
 * Starts Flux's source-controller and the others that `flags` names, such as `{'helm-controller': []}`. They see only
 * the scene's namespace, and end with the scene.
 */
export async function startFlux(scene, flags: Record<string, string[]>) {
  for (const file of await readdir(peer('crds')))
    if (file.includes('.fluxcd.io')) await scene.create(await readFile(join(peer('crds'), file), 'utf8'));
  await scene.path('source.toolkit.fluxcd.io/v1/OCIRepository');
  const workspace = new Workspace(scene.directory, process.env.PATH);
  scene.onClose(() => workspace.remove());
  const storage = await address();
  const source = [
    `--storage-addr=${storage}`,
    `--storage-adv-addr=${storage}`,
    `--storage-path=${await mkdtemp(join(workspace.directory, 'artifacts-'))}`,
  ];
  const env = { KUBECONFIG: scene.server.kubeconfig, TMPDIR: workspace.directory, RUNTIME_NAMESPACE: scene.namespace };
  const daemons = {};
  for (const [name, own] of Object.entries({ 'source-controller': source, ...flags })) {
    // Left alone, each of these addresses would be on every interface.
    const listeners = [`--metrics-addr=${await address()}`, `--health-addr=${await address()}`];
    daemons[name] = workspace.start(name, peer(name), [...listeners, '--watch-all-namespaces=false', ...own], env);
  }
  return daemons;
}
