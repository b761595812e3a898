import { type JsonObject, objectsAt } from '../../api/json.js';
import { type KubeObject, keyOf, PODS } from '../../kube/objects.js';
import { type Cluster, pathTo } from './cluster.js';
import { conditionPatch } from './pod-status.js';
import { NODE_NAME } from './registration.js';
import { awaitsScheduling, claimsOf, whyUnschedulable } from './scheduling.js';
import type { Storage } from './storage.js';

const NO_REMEDY =
  'no new claims to deallocate, preemption: 0/1 nodes are available: 1 Preemption is not helpful for scheduling.';

/** Binds pods to the one node, or says on the pod why not. */
export class Scheduler {
  readonly #unbound = new Map<string, KubeObject>();
  #node: JsonObject = {};

  constructor(
    private readonly cluster: Cluster,
    private readonly storage: Storage,
  ) {}

  onPod(key: string, pod: KubeObject | undefined): void {
    if (pod && awaitsScheduling(pod)) {
      this.#unbound.set(key, pod);
      this.#enqueue(key);
    } else {
      this.#unbound.delete(key);
    }
  }

  onNode(node: JsonObject): void {
    this.#node = node;
    for (const key of this.#unbound.keys()) this.#enqueue(key);
  }

  onClaim(claimKey: string): void {
    for (const [key, pod] of this.#unbound) {
      if (claimsOf(pod).some((name) => keyOf({ namespace: pod.metadata.namespace, name }) === claimKey))
        this.#enqueue(key);
    }
  }

  #enqueue(key: string): void {
    this.cluster.enqueue(`schedule ${key}`, () => this.#schedule(key));
  }

  async #schedule(key: string): Promise<void> {
    const pod = this.#unbound.get(key);
    if (!pod) return;
    const { namespace } = pod.metadata;
    const claims = claimsOf(pod).map((name) => this.storage.stateOf(namespace, name));
    const why = whyUnschedulable(pod, this.#node, claims);
    if (why) return this.#refuse(pod, `0/1 nodes are available: ${why}. ${NO_REMEDY}`);

    const awaited = claims.filter(({ state }) => state === 'awaits-consumer');
    for (const { name } of awaited) await this.storage.selectNode(namespace, name);
    if (awaited.length > 0) return;
    await this.cluster.create(`${pathTo(PODS, pod)}/binding`, {
      apiVersion: 'v1',
      kind: 'Binding',
      metadata: { name: pod.metadata.name, uid: pod.metadata.uid },
      target: { kind: 'Node', name: NODE_NAME },
    });
  }

  async #refuse(pod: KubeObject, message: string): Promise<void> {
    if (objectsAt(pod, 'status', 'conditions').some((condition) => condition.message === message)) return;
    await this.cluster.patch(`${pathTo(PODS, pod)}/status`, {
      // A stale refusal must not land on a pod that has been bound since.
      metadata: { resourceVersion: pod.metadata.resourceVersion },
      status: { conditions: [conditionPatch(pod, 'PodScheduled', { reason: 'Unschedulable', message }, Date.now())] },
    });
    await this.cluster.record(pod, { type: 'Warning', reason: 'FailedScheduling', message });
  }
}
