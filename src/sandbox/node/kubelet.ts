import { dig, digestOf } from '../../api/json.js';
import { CONFIG_MAPS, type KubeObject, keyOf, PODS, pathOf, SECRETS } from '../../kube/objects.js';
import { timerDelay } from '../../kube/timing.js';
import { podAddress } from '../addresses.js';
import { Overrides, type PodSelector } from './behaviour.js';
import { type Cluster, pathTo } from './cluster.js';
import { noticesOf } from './notices.js';
import { advancePod, nextChangeOf, type Obstacles, type PodRun } from './pod.js';
import { closedGatesOf, statusPatch } from './pod-status.js';
import { findObstacles, type Reference, referencesOf } from './references.js';
import { NODE_NAME } from './registration.js';

interface Tenant {
  pod: KubeObject;
  address: string;
  run?: PodRun;
  /** The digest of the last run that reached the API server. */
  reported?: string;
  /** The digests of the Events that have been recorded. */
  recorded: Set<string>;
  timer?: NodeJS.Timeout;
}

const RESOURCES = { Secret: SECRETS, ConfigMap: CONFIG_MAPS } as const;

function namespaceOf(pod: KubeObject): string {
  return pod.metadata.namespace ?? '';
}

/** Runs the pods that are bound to the node: reports their status and completes their deletion. */
export class Kubelet {
  readonly #overrides = new Overrides();
  readonly #tenants = new Map<string, Tenant>();
  readonly #started = new Map<string, string[]>();
  /** For each pod that has yet to see all that it refers to, those references. */
  readonly #unresolved = new Map<string, Reference[]>();
  #watchesReferences = false;
  #serial = 0;

  constructor(private readonly cluster: Cluster) {}

  onPod(key: string, pod: KubeObject | undefined): void {
    const known = this.#tenants.get(key);
    if (known && known.pod.metadata.uid !== pod?.metadata.uid) {
      clearTimeout(known.timer);
      this.#tenants.delete(key);
      this.#unresolved.delete(key);
    }
    if (!pod || dig(pod, 'spec', 'nodeName') !== NODE_NAME) return;
    (this.#tenants.get(key) ?? this.#admit(key, pod)).pod = pod;
    this.#enqueue(key);
  }

  /**
   * Makes matching pods, present and future, act as the image `sim/<behaviour>` does, whatever their images.
   * `undefined` removes the override. A pod that has ended stays ended.
   */
  setBehaviour(selector: PodSelector, behaviour: string | undefined): void {
    this.#overrides.set(selector, behaviour);
    const prefix = keyOf({ namespace: selector.namespace, name: selector.namePrefix ?? '' });
    for (const key of this.#tenants.keys()) if (key.startsWith(prefix)) this.#enqueue(key);
  }

  /** Every pod that the node has taken on in the namespace, oldest first. A name used twice is listed twice. */
  startedPods(namespace: string): string[] {
    return [...(this.#started.get(namespace) ?? [])];
  }

  find(namespace: string, name: string): Readonly<Tenant> | undefined {
    return this.#tenants.get(keyOf({ namespace, name }));
  }

  #admit(key: string, pod: KubeObject): Tenant {
    const tenant = { pod, address: podAddress(this.#serial++), recorded: new Set<string>() };
    this.#tenants.set(key, tenant);
    const references = referencesOf(pod);
    if (references.length > 0) this.#unresolved.set(key, references);
    const started = this.#started.get(namespaceOf(pod)) ?? [];
    started.push(pod.metadata.name);
    this.#started.set(namespaceOf(pod), started);
    return tenant;
  }

  #enqueue(key: string): void {
    this.cluster.enqueue(`run ${key}`, () => this.#run(key));
  }

  async #run(key: string): Promise<void> {
    const tenant = this.#tenants.get(key);
    if (!tenant) return;
    const obstacles = await this.#obstaclesOf(key, tenant);
    const { pod } = tenant;
    const now = Date.now();
    const override = this.#overrides.find(namespaceOf(pod), pod.metadata.name);
    const run = advancePod(tenant.run, pod, { obstacles, override, now });
    tenant.run = run;

    const deleted = pod.metadata.deletionTimestamp !== undefined;
    // Only a finalizer keeps a deleted pod around long enough for anyone to need its last status.
    const isRead = !deleted || pod.metadata.finalizers !== undefined;
    const digest = digestOf([run, pod.metadata.generation, closedGatesOf(pod)]);
    if (isRead && digest !== tenant.reported) {
      const status = statusPatch(pod, run, tenant.address, now);
      await this.cluster.patch(`${pathTo(PODS, pod)}/status`, { metadata: { uid: pod.metadata.uid }, status });
      tenant.reported = digest;
    }
    if (deleted) {
      if (dig(pod, 'metadata', 'deletionGracePeriodSeconds') !== 0) await this.cluster.deleteNow(PODS, pod);
      return;
    }
    for (const notice of noticesOf(run, obstacles)) {
      if (!tenant.recorded.has(digestOf(notice))) await this.cluster.record(pod, notice);
      tenant.recorded.add(digestOf(notice));
    }
    clearTimeout(tenant.timer);
    const dueAt = nextChangeOf(run);
    if (dueAt !== undefined) tenant.timer = setTimeout(() => this.#enqueue(key), timerDelay(dueAt - now)).unref();
  }

  async #obstaclesOf(key: string, { pod }: Tenant): Promise<Obstacles> {
    const references = this.#unresolved.get(key) ?? [];
    const obstacles = await findObstacles(references, ({ kind, name }) =>
      this.cluster.get(pathOf(RESOURCES[kind], namespaceOf(pod), name)),
    );
    if (obstacles.mountError || obstacles.configErrors.size > 0) this.#watchReferences();
    else if (this.#unresolved.get(key) === references) this.#unresolved.delete(key);
    return obstacles;
  }

  /** Begun only once a pod is blocked, so that a healthy cluster pays nothing for each Secret that Helm writes. */
  #watchReferences(): void {
    if (this.#watchesReferences) return;
    this.#watchesReferences = true;
    for (const [kind, resource] of Object.entries(RESOURCES)) {
      const wake = (changed: string): void => {
        const [namespace, name] = changed.split('/');
        for (const [key, references] of this.#unresolved) {
          const needsIt = references.some((reference) => reference.kind === kind && reference.name === name);
          if (needsIt && key.startsWith(`${namespace}/`)) this.#enqueue(key);
        }
      };
      void this.cluster.watch(resource, wake, { metadataOnly: true });
    }
  }
}
