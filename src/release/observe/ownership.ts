import { HELM_RELEASES, type HelmRelease, settingsOf } from '../../api/release.js';
import { currentLife, type History, isSameOwner, type Owner, ownerOf } from '../../helm/records/history.js';
import { hasCode } from '../../kube/errors.js';
import { keyOf, pathOf } from '../../kube/objects.js';
import type { Ownership } from '../decide/snapshot.js';
import type { Services } from '../services.js';

/** A resource's namespace and name, not its UID, so that one restored from a backup still owns its release. */
export function ownerFor({ metadata }: HelmRelease, clusterId: string | undefined): Owner {
  return { namespace: metadata.namespace, name: metadata.name, cluster: clusterId };
}

async function stillClaims({ releases, clusters }: Services, owner: Owner, resource: HelmRelease): Promise<boolean> {
  try {
    // A miss is confirmed by a read: the owner may be newer than the watch, or outside it.
    const other =
      releases.get(keyOf(owner)) ??
      (await clusters.local.client.get<HelmRelease>(pathOf(HELM_RELEASES, owner.namespace, owner.name)));
    const [theirs, ours] = [other && settingsOf(other), settingsOf(resource)];
    return theirs?.releaseName === ours.releaseName && theirs.targetNamespace === ours.targetNamespace;
  } catch (error) {
    if (hasCode(error, 403)) return true;
    throw error;
  }
}

export async function observeOwnership(
  services: Services,
  resource: HelmRelease,
  self: Owner,
  history: History,
): Promise<Ownership> {
  const owner = ownerOf(history);
  const exists = currentLife(history).length > 0;
  if (isSameOwner(owner, self)) return { kind: 'ours' };
  if (owner && exists && owner.cluster !== self.cluster)
    return { kind: 'taken', by: `HelmRelease ${keyOf(owner)} in another cluster` };
  if (owner && owner.cluster === self.cluster && (await stillClaims(services, owner, resource)))
    return { kind: 'taken', by: `HelmRelease ${keyOf(owner)}` };
  return { kind: exists ? 'unowned' : 'free' };
}
