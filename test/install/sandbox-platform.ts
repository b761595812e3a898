import { KubeClient } from '../../src/kube/client.js';
import { loadConnection } from '../../src/kube/kubeconfig.js';
import { startSandbox } from '../../src/sandbox/sandbox.js';
import { pinnedEnvironment } from '../support/programs.js';
import { type Launcher, OperatorPods } from './operator-pods.js';
import type { Platform } from './platform.js';

/** A sandbox of its own, because the scenarios install and delete the CRDs. */
export async function sandboxPlatform(launch: Launcher): Promise<Platform> {
  const sandbox = await startSandbox({ env: await pinnedEnvironment() });
  const client = new KubeClient(await loadConnection({ kubeconfig: sandbox.kubeconfig, env: {} }));
  const pods = new OperatorPods(sandbox, client, launch);
  return {
    kubeconfig: sandbox.kubeconfig,
    image: (behaviour) => `sim/${behaviour}`,
    podsAtOnce: 10,
    settled: () => pods.sync(),
    async close() {
      await pods.stop();
      await client.close();
      await sandbox.stop();
    },
  };
}
