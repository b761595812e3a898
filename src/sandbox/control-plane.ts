import { generateKeyPairSync, randomBytes } from 'node:crypto';
import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { get } from 'node:https';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { dump } from 'js-yaml';
import { freePort, LOOPBACK } from './addresses.js';
import { apiServerFlags, controllerManagerFlags, etcdFlags, FILES, type Ports } from './flags.js';
import type { Programs } from './programs.js';
import type { Daemon, Workspace } from './workspace.js';

const START_TIMEOUT_MS = 90_000;
const PROBE_INTERVAL_MS = 50;
const PROBE_TIMEOUT_MS = 5_000;
const CONTEXT = 'windvane-sandbox';

type Role = 'etcd' | 'kube-apiserver' | 'kube-controller-manager';

/** etcd, kube-apiserver and kube-controller-manager, running in a workspace. */
export class ControlPlane {
  readonly token = randomBytes(24).toString('hex');
  readonly server: string;
  readonly etcdServer: string;
  readonly kubeconfig: string;
  /** The API server's certificate followed by the authority that signed it. */
  certificate = '';
  readonly #daemons = new Map<Role, Daemon>();
  #paused = false;

  private constructor(
    private readonly workspace: Workspace,
    private readonly programs: Programs,
    private readonly ports: Ports,
  ) {
    this.server = `https://${LOOPBACK}:${ports.apiServer}`;
    this.etcdServer = `http://${LOOPBACK}:${ports.etcd}`;
    this.kubeconfig = this.#file(FILES.kubeconfig);
  }

  /** Resolves when the API server is ready and the controllers are at work. */
  static async start(workspace: Workspace, programs: Programs): Promise<ControlPlane> {
    const ports = { etcd: await freePort(), etcdPeer: await freePort(), apiServer: await freePort() };
    const plane = new ControlPlane(workspace, programs, ports);
    plane.#launchEtcd();
    await plane.#writeCredentials();
    await plane.#startApiServer();
    await plane.#writeKubeconfig();
    plane.#launch('kube-controller-manager', controllerManagerFlags());
    await plane.#waitFor('kube-controller-manager', '/api/v1/namespaces/default/serviceaccounts/default');
    return plane;
  }

  servingKey(): Promise<string> {
    return readFile(this.#file(FILES.key), 'utf8');
  }

  /** Running controllers are restarted too: left alone, they would sit out a back-off of many seconds. */
  async restartApiServer(etcdData?: string): Promise<void> {
    const restartControllers = !this.#paused;
    if (restartControllers) await this.#kill('kube-controller-manager');
    await this.#kill('kube-apiserver');
    if (etcdData) {
      await this.#kill('etcd');
      await rm(this.#file(FILES.etcdData), { recursive: true });
      await rename(etcdData, this.#file(FILES.etcdData));
      this.#launchEtcd();
    }
    await this.#startApiServer();
    if (restartControllers) this.#launch('kube-controller-manager', controllerManagerFlags());
    if (this.#paused) this.pauseControllers();
  }

  pauseControllers(): void {
    this.#paused = true;
    this.#daemons.get('kube-controller-manager')?.signal('SIGSTOP');
  }

  resumeControllers(): void {
    this.#paused = false;
    this.#daemons.get('kube-controller-manager')?.signal('SIGCONT');
  }

  #file(name: string): string {
    return join(this.workspace.directory, name);
  }

  #launch(role: Role, flags: string[], env?: Record<string, string>): void {
    this.#daemons.set(role, this.workspace.start(role, this.programs[role], flags, env));
  }

  async #kill(role: Role): Promise<void> {
    const daemon = this.#daemons.get(role);
    this.#daemons.delete(role);
    await daemon?.kill();
  }

  #launchEtcd(): void {
    // etcd 3.4 runs on arm64 only when told to.
    this.#launch('etcd', etcdFlags(this.ports), process.arch === 'arm64' ? { ETCD_UNSUPPORTED_ARCH: 'arm64' } : {});
  }

  #startApiServer(): Promise<void> {
    this.#launch('kube-apiserver', apiServerFlags(this.ports));
    return this.#waitFor('kube-apiserver', '/readyz');
  }

  async #writeCredentials(): Promise<void> {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const secret = { mode: 0o600 };
    await writeFile(this.#file(FILES.serviceAccountKey), privateKey.export({ type: 'sec1', format: 'pem' }), secret);
    await writeFile(this.#file(FILES.tokens), `${this.token},admin,admin,system:masters\n`, secret);
  }

  #writeKubeconfig(): Promise<void> {
    const authority = Buffer.from(this.certificate).toString('base64');
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name: CONTEXT, cluster: { server: this.server, 'certificate-authority-data': authority } }],
      users: [{ name: 'admin', user: { token: this.token } }],
      contexts: [{ name: CONTEXT, context: { cluster: CONTEXT, user: 'admin' } }],
      'current-context': CONTEXT,
    };
    return writeFile(this.kubeconfig, dump(config, { lineWidth: -1 }), { mode: 0o600 });
  }

  async #waitFor(role: Role, path: string): Promise<void> {
    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!(await this.#answers(path))) {
      for (const daemon of this.#daemons.values()) daemon.throwIfEnded();
      if (Date.now() > deadline) {
        throw new Error(`${role} was not ready in ${START_TIMEOUT_MS / 1000}s:\n${this.#daemons.get(role)?.logTail()}`);
      }
      await sleep(PROBE_INTERVAL_MS);
    }
  }

  async #answers(path: string): Promise<boolean> {
    const ca = await readFile(this.#file(FILES.certificate), 'utf8').catch(() => '');
    if (!ca) return false;
    this.certificate = ca;
    const headers = { authorization: `Bearer ${this.token}` };
    return new Promise((resolve) => {
      const options = { ca, headers, agent: false, signal: AbortSignal.timeout(PROBE_TIMEOUT_MS) };
      get(this.server + path, options, (response) => resolve(response.resume().statusCode === 200)).on('error', () =>
        resolve(false),
      );
    });
  }
}
