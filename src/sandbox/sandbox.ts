import { tmpdir } from 'node:os';
import { messageOf } from '../api/failure.js';
import { ControlPlane } from './control-plane.js';
import type { Environment } from './environment.js';
import { Cluster } from './node/cluster.js';
import { type SimulatedNode, startNode } from './node/node.js';
import { findPrograms, type Programs } from './programs.js';
import { Workspace } from './workspace.js';

export interface SandboxOptions {
  env: Environment;
  /** Told of each slow step, and of any fault in the simulated node. */
  onProgress?: (line: string) => void;
}

/** A real Kubernetes control plane on loopback, with a simulated node. */
export interface Sandbox {
  /** Holds the kubeconfig, etcd's data and each program's log, until the sandbox stops. */
  directory: string;
  /** The path of a kubeconfig for the cluster's administrator. */
  kubeconfig: string;
  server: string;
  /** The URL of etcd, for `etcdctl`. */
  etcdServer: string;
  /** PEM. */
  caCertificate: string;
  /** The administrator's bearer token. */
  token: string;
  programs: { helm: string; kubectl: string; kustomize: string; sops: string };
  node: SimulatedNode;
  /** Kills the API server and resolves when it is ready again, on the same port and with the same data. */
  restartApiServer(): Promise<void>;
  /** Restarts the control plane on what `etcdctl snapshot restore` wrote to `dataDirectory`, inside `directory`. */
  restoreEtcd(dataDirectory: string): Promise<void>;
  /** Freezes the controller manager. The simulated node goes on. */
  pauseControllers(): void;
  resumeControllers(): void;
  /** Ends the programs and removes the directory, as the end of this process also does. Safe to call again. */
  stop(): Promise<void>;
}

const PORT_ATTEMPTS = 3;

async function launch(programs: Programs, { env, onProgress }: SandboxOptions): Promise<Sandbox> {
  const workspace = new Workspace(env.TMPDIR || tmpdir(), env.PATH);
  let cluster: Cluster | undefined;
  const stop = async (): Promise<void> => {
    await cluster?.close();
    await workspace.remove();
  };
  try {
    const plane = await ControlPlane.start(workspace, programs);
    const access = { server: plane.server, caCertificate: plane.certificate, token: plane.token };
    cluster = new Cluster(access, (fault) => onProgress?.(`Simulated node: ${fault}`));
    const node = await startNode(cluster, { cert: plane.certificate, key: await plane.servingKey() });
    return {
      ...access,
      directory: workspace.directory,
      etcdServer: plane.etcdServer,
      kubeconfig: plane.kubeconfig,
      programs: { helm: programs.helm, kubectl: programs.kubectl, kustomize: programs.kustomize, sops: programs.sops },
      node,
      restartApiServer: () => plane.restartApiServer(),
      restoreEtcd: (dataDirectory) => plane.restartApiServer(dataDirectory),
      pauseControllers: () => plane.pauseControllers(),
      resumeControllers: () => plane.resumeControllers(),
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}

export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const programs = await findPrograms(options);
  options.onProgress?.('Starting etcd, kube-apiserver, kube-controller-manager and a simulated node');
  for (let attempt = 1; ; attempt++) {
    try {
      return await launch(programs, options);
    } catch (error) {
      // Another process can take a port between the moment it is found free and the moment it is used.
      if (attempt === PORT_ATTEMPTS || !messageOf(error).includes('address already in use')) throw error;
    }
  }
}
