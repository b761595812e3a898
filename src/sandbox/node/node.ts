import type { AddressInfo } from 'node:net';
import { NODES, PODS, pathOf } from '../../kube/objects.js';
import type { Cluster } from './cluster.js';
import { Kubelet } from './kubelet.js';
import { provideLoadBalancers } from './load-balancers.js';
import { serveLogs } from './logs.js';
import { NODE_NAME, nodeObject } from './registration.js';
import { Scheduler } from './scheduler.js';
import { Storage } from './storage.js';

/** The sandbox's one node. No container runs on it: each pod acts as its image name says (see docs/internals/sandbox.md). */
export type SimulatedNode = Pick<Kubelet, 'setBehaviour' | 'startedPods'>;

/** Starts the node, its scheduler and the stand-ins for a cloud. They run until the cluster connection is closed. */
export async function startNode(cluster: Cluster, tls: { cert: string; key: string }): Promise<SimulatedNode> {
  const storage = new Storage(cluster);
  const scheduler = new Scheduler(cluster, storage);
  const kubelet = new Kubelet(cluster);
  const logs = await serveLogs(tls, (namespace, name) => kubelet.find(namespace, name));
  cluster.signal.addEventListener('abort', () => logs.close().closeAllConnections());
  const register = (): Promise<void> => cluster.create(pathOf(NODES), nodeObject((logs.address() as AddressInfo).port));

  await register();
  await Promise.all([
    cluster.watch(NODES, (key, node) => {
      if (key !== NODE_NAME) return;
      if (node) scheduler.onNode(node);
      else cluster.enqueue('register the node', register);
    }),
    storage.start((key) => scheduler.onClaim(key)),
    provideLoadBalancers(cluster),
    cluster.watch(PODS, (key, pod) => {
      scheduler.onPod(key, pod);
      kubelet.onPod(key, pod);
    }),
  ]);
  return kubelet;
}
