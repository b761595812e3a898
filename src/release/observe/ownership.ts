import { HELM_RELEASES, type HelmRelease, requestsOf, settingsOf } from '../../api/release.js';
import { currentLife, type History, isSameOwner, type Owner, ownerOf } from '../../helm/records/history.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { keyOf, pathOf } from '../../kube/objects.js';
import type { Peers } from '../../operator/peers.js';
import type { Offer, Ownership } from '../decide/snapshot.js';
import { heldSpecDigest } from '../state/hold.js';

/** The ways to other HelmReleases: those that are watched, and the managing cluster for the rest. */
export interface Others {
  peers: Peers<HelmRelease>;
  client: KubeClient;
}

/** A resource's namespace and name, not its UID, so that one restored from a backup still owns its release. */
export function ownerFor({ metadata }: HelmRelease, clusterId: string | undefined): Owner {
  return { namespace: metadata.namespace, name: metadata.name, cluster: clusterId };
}

/** The index term that all resources of one namespace share which name the same release. */
export function releaseTerm(resource: HelmRelease): string {
  const { releaseName, targetNamespace, kubeConfig } = settingsOf(resource);
  const { secretRef, provider } = kubeConfig ?? {};
  const cluster = secretRef?.name ?? provider?.cluster ?? provider?.server;
  return ['release', resource.metadata.namespace, cluster, targetNamespace, releaseName].join(' ');
}

/** The index term of the resources that have found their release to be this one's, by whatever way to its cluster. */
export function successorTerm(namespace: string, predecessor: string): string {
  return `succeeds ${namespace} ${predecessor}`;
}

function offerOf({ status }: HelmRelease, successor: HelmRelease): Offer | undefined {
  const { ledger, lastHandled } = status ?? {};
  if (!ledger?.successor || ledger.successor !== successor.metadata.uid) return undefined;
  const revision = lastHandled?.rollbackTo;
  const { rollbackTo = revision } = requestsOf(successor);
  const goesOn = rollbackTo === revision && ledger.hold?.spec === heldSpecDigest(successor.spec);
  return { ledger, heldAt: goesOn ? revision : undefined };
}

/** Undefined if the owner is gone, or no longer names this release. */
async function claimOf({ peers, client }: Others, owner: Owner, resource: HelmRelease): Promise<Ownership | undefined> {
  const taken = { kind: 'taken', by: `HelmRelease ${keyOf(owner)}` } as const;
  try {
    // A miss is confirmed by a read: the owner may be newer than the watch, or outside it.
    const other =
      peers.read(keyOf(owner), (peer) => peer) ??
      (await client.get<HelmRelease>(pathOf(HELM_RELEASES, owner.namespace, owner.name)));
    const [theirs, ours] = [other && settingsOf(other), settingsOf(resource)];
    if (theirs?.releaseName !== ours.releaseName || theirs.targetNamespace !== ours.targetNamespace) return undefined;
    const offer = other && offerOf(other, resource);
    const isDeleted = Boolean(other?.metadata.deletionTimestamp);
    const predecessor = owner.namespace === resource.metadata.namespace ? owner.name : undefined;
    return { ...taken, isDeleted, offer, predecessor, orphans: theirs.deletionPolicy === 'Orphan' };
  } catch (error) {
    if (hasCode(error, 403)) return taken;
    throw error;
  }
}

export async function observeOwnership(
  others: Others,
  resource: HelmRelease,
  self: Owner,
  history: History,
): Promise<Ownership> {
  const owner = ownerOf(history);
  const exists = currentLife(history).length > 0;
  if (isSameOwner(owner, self)) return { kind: 'ours' };
  if (owner && exists && owner.cluster !== self.cluster)
    return { kind: 'taken', by: `HelmRelease ${keyOf(owner)} in another cluster` };
  const claim = owner && owner.cluster === self.cluster ? await claimOf(others, owner, resource) : undefined;
  return claim ?? { kind: exists ? 'unowned' : 'free' };
}
