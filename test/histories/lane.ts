import { join } from 'node:path';
import type { Namespace } from '../support/cluster.js';
import { writeInScene } from '../support/fixtures/accounts.js';
import { sceneFlags, spawnOperator } from '../support/operator-process.js';
import { Scene } from '../support/scene.js';
import { type ApiProxy, type ApiRequest, proxyFor } from '../support/servers/api-proxy.js';
import { eventually } from '../support/wait.js';
import { NODE_PORTS_PER_SITE, Site } from './site.js';

/** Kubernetes allocates none of the node ports from 30000 to 30085 while it has others. */
const FIRST_NODE_PORT = 30_001;
export const MAX_LANES = 8;

const isRolloutWrite = ({ isWrite, path }: ApiRequest) => isWrite && !/\/(helmreleases|events)(\/|$)/.test(path);

/**
 * Where histories run one after another: two namespaces, and an operator process that watches the first. Both are kept
 * between histories, since starting a process and deleting a namespace would cost more than the rest.
 */
export class Lane {
  #operator: Awaited<ReturnType<typeof spawnOperator>> | undefined;
  readonly #held = new WeakSet<ApiRequest>();

  private constructor(
    readonly scene: Scene,
    private readonly freshView: Namespace,
    private readonly proxy: ApiProxy,
    private readonly firstNodePort: number,
    private readonly checkout: string,
  ) {}

  /** Lanes that are open together need different indexes. `checkout` holds the operator's `dist/`. */
  static async open(index: number, checkout: string) {
    const scene = await Scene.open();
    const firstNodePort = FIRST_NODE_PORT + index * 2 * NODE_PORTS_PER_SITE;
    return new Lane(scene, await scene.addNamespace('fresh'), await proxyFor(scene), firstNodePort, checkout);
  }

  newSite(subjects: string[]) {
    return new Site(this.scene, this.scene, this.firstNodePort, subjects);
  }

  newFreshSite(subjects: string[]) {
    return new Site(this.scene, this.freshView, this.firstNodePort + NODE_PORTS_PER_SITE, subjects);
  }

  /** Does nothing if the operator runs. */
  async startOperator() {
    if (this.#operator) return;
    this.proxy.intercept = () => undefined;
    const kubeconfig = await writeInScene(this.scene, 'kubeconfig', await this.proxy.kubeconfig());
    const flags = [...sceneFlags(this.scene, kubeconfig), `--cache-dir=${join(this.scene.directory, 'cache')}`];
    this.#operator = await spawnOperator(this.scene, flags, {}, join(this.checkout, 'dist/cli/main.js'));
    await this.#operator.logged('started');
  }

  /** Resolves when the writes that it had sent have landed. */
  async killOperator() {
    const unanswered = this.proxy.requests.filter((request) => request.isWrite && !this.#held.has(request));
    this.#holdWritesFrom(1, () => true);
    await this.#operator?.end('SIGKILL');
    this.#operator = undefined;
    await eventually(() => unanswered.every(({ code }) => code), "the operator's last writes");
    this.proxy.disconnect();
  }

  /** Lets no write to records or objects through from the one with this number on. Gives whether that one has come. */
  haltAtWrite(number: number) {
    return this.#holdWritesFrom(number, isRolloutWrite);
  }

  #holdWritesFrom(number: number, counts: (request: ApiRequest) => boolean) {
    let writes = 0;
    this.proxy.intercept = (request) => {
      if (!request.isWrite || !counts(request) || ++writes < number) return undefined;
      this.#held.add(request);
      return 'hold-request';
    };
    return () => writes >= number;
  }

  /** Drops what would pile up over many histories. */
  async tidy() {
    this.proxy.requests.length = 0;
    this.scene.logs.length = 0;
    for (const view of [this.scene, this.freshView])
      await view.server.client.request('DELETE', await view.path('Event'));
  }

  async close() {
    await this.scene.close();
    for (const { namespace } of [this.scene, this.freshView]) await this.scene.delete('Namespace', namespace);
  }
}
