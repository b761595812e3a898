import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pinnedProgram } from '../support/programs.js';
import { namedCluster, realNode } from './named-cluster.js';
import { type Platform, ROOT } from './platform.js';
import { installScenarios } from './scenarios.js';

/** A new kind cluster with the image of this checkout. It needs Docker, and leaves the user's kubeconfig alone. */
async function kindPlatform(): Promise<Platform> {
  const run = (program: string, ...args: string[]) => execFileSync(program, args, { cwd: ROOT, stdio: 'inherit' });
  const image = `localhost/windvane:${JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8')).version}`;
  run('docker', 'build', '--tag', image, '.');

  const kind = await pinnedProgram('kind', 'kubernetes-kind=0.31.0');
  const directory = await mkdtemp(join(tmpdir(), 'windvane-kind-'));
  const kubeconfig = join(directory, 'kubeconfig');
  const name = `--name=windvane-${randomBytes(4).toString('hex')}`;
  const close = async () => {
    run(kind, 'delete', 'cluster', name, '--kubeconfig', kubeconfig);
    await rm(directory, { recursive: true, force: true });
  };
  try {
    run(kind, 'create', 'cluster', name, '--kubeconfig', kubeconfig, '--wait', '3m');
    run(kind, 'load', 'docker-image', image, name);
  } catch (error) {
    await close();
    throw error;
  }
  return { ...realNode(process.env), kubeconfig, close };
}

if (process.env.WINDVANE_TEST_KUBECONFIG === undefined)
  describe('Windvane installed in kind', () => installScenarios(kindPlatform));
else describe('Windvane installed in the named cluster', () => installScenarios(() => namedCluster(process.env)));
