import { dig, type JsonObject, stringAt } from '../../api/json.js';
import { CLAIMS, type KubeObject, keyOf, pathOf, STORAGE_CLASSES, VOLUMES } from '../../kube/objects.js';
import type { Cluster } from './cluster.js';
import { NODE_NAME } from './registration.js';
import type { ClaimState } from './scheduling.js';

const PROVISIONER = 'windvane.dev/sandbox';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';

const DEFAULT_CLASS = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: 'standard', annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  provisioner: PROVISIONER,
};

function volumeFor(claim: KubeObject, storageClass: KubeObject): JsonObject {
  const { namespace, name, uid } = claim.metadata;
  return {
    apiVersion: 'v1',
    kind: 'PersistentVolume',
    metadata: { name: `pvc-${uid}`, annotations: { [PROVISIONED_BY]: PROVISIONER } },
    spec: {
      capacity: { storage: dig(claim, 'spec', 'resources', 'requests', 'storage') },
      accessModes: dig(claim, 'spec', 'accessModes'),
      volumeMode: dig(claim, 'spec', 'volumeMode'),
      storageClassName: storageClass.metadata.name,
      persistentVolumeReclaimPolicy: storageClass.reclaimPolicy,
      claimRef: { namespace, name, uid },
      csi: { driver: 'sandbox.windvane.dev', volumeHandle: uid },
    },
  };
}

/** Stands in for a cloud's volume provisioner. The real controller manager binds the volumes that it makes. */
export class Storage {
  readonly #classes = new Map<string, KubeObject>();
  readonly #claims = new Map<string, KubeObject>();

  constructor(private readonly cluster: Cluster) {}

  /** Calls back with the key of each claim whose state may have changed. */
  async start(onClaim: (key: string) => void): Promise<void> {
    const cluster = this.cluster;
    const review = (key: string): void => {
      cluster.enqueue(`provision ${key}`, () => this.#provision(key));
      onClaim(key);
    };
    await cluster.create(pathOf(STORAGE_CLASSES), DEFAULT_CLASS);
    await cluster.mirror(STORAGE_CLASSES, this.#classes, () => [...this.#claims.keys()].forEach(review));
    await cluster.mirror(CLAIMS, this.#claims, review);
    await cluster.watch(VOLUMES, (key, volume) => {
      if (volume) cluster.enqueue(`reclaim ${key}`, () => this.#reclaim(volume));
    });
  }

  stateOf(namespace: string | undefined, name: string): ClaimState {
    const claim = this.#claims.get(keyOf({ namespace, name }));
    if (!claim) return { name, state: 'missing' };
    if (stringAt(claim, 'status', 'phase') === 'Bound') return { name, state: 'bound' };
    return { name, state: this.#bindsOnFirstUse(claim) ? 'awaits-consumer' : 'unbound' };
  }

  /** Tells the provisioner of a WaitForFirstConsumer claim that its consumer has come, as a scheduler does. */
  async selectNode(namespace: string | undefined, name: string): Promise<void> {
    if (dig(this.#claims.get(keyOf({ namespace, name })), 'metadata', 'annotations', SELECTED_NODE)) return;
    const metadata = { annotations: { [SELECTED_NODE]: NODE_NAME } };
    await this.cluster.patch(pathOf(CLAIMS, namespace, name), { metadata });
  }

  #classOf(claim: KubeObject): KubeObject | undefined {
    return this.#classes.get(stringAt(claim, 'spec', 'storageClassName') ?? '');
  }

  #bindsOnFirstUse(claim: KubeObject): boolean {
    return this.#classOf(claim)?.volumeBindingMode === 'WaitForFirstConsumer';
  }

  async #provision(key: string): Promise<void> {
    const claim = this.#claims.get(key);
    if (!claim || dig(claim, 'spec', 'volumeName') || claim.metadata.deletionTimestamp) return;
    const storageClass = this.#classOf(claim);
    if (storageClass?.provisioner !== PROVISIONER) return;
    if (this.#bindsOnFirstUse(claim) && !dig(claim, 'metadata', 'annotations', SELECTED_NODE)) return;
    await this.cluster.create(pathOf(VOLUMES), volumeFor(claim, storageClass));
  }

  async #reclaim(volume: KubeObject): Promise<void> {
    const isSpent =
      dig(volume, 'metadata', 'annotations', PROVISIONED_BY) === PROVISIONER &&
      dig(volume, 'status', 'phase') === 'Released' &&
      dig(volume, 'spec', 'persistentVolumeReclaimPolicy') === 'Delete';
    if (isSpent) await this.cluster.deleteNow(VOLUMES, volume);
  }
}
