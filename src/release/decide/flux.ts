import { keyOf } from '../../kube/objects.js';
import { blocked, type Decision } from './decision.js';
import type { Snapshot } from './snapshot.js';

/**
 * Flux uninstalls a release whose HelmRelease is deleted while it is not suspended, and undoes others' upgrades. So
 * nothing is written while it may still act.
 */
export function waitForFlux({ flux, ownership }: Snapshot): Extract<Decision, { kind: 'blocked' }> | undefined {
  if (!flux) return undefined;
  const { origin, state, isDeleted, isRemote } = flux;
  const resource = `Flux's HelmRelease ${keyOf(origin)}${isRemote ? ' in the remote cluster' : ''}`;
  const isOurs = ownership.kind === 'ours';
  if (state === 'unreadable') {
    return blocked(
      'NotAllowed',
      `${resource} made this release, and may not be read. Adoption waits until it is known to be suspended or gone: grant get on helmreleases.helm.toolkit.fluxcd.io in the namespace ${origin.namespace}`,
    );
  }
  // It may have been suspended only after its uninstall began.
  if (isDeleted && (state === 'active' || !isOurs)) {
    return blocked(
      'ManagedByFlux',
      `${resource} is being deleted, which uninstalls this release unless it was suspended first. Waiting for it to go. If Flux no longer runs, remove its finalizer`,
    );
  }
  if (state === 'suspended') return undefined;
  const command = `kubectl patch helmreleases.helm.toolkit.fluxcd.io ${origin.name} -n ${origin.namespace} --type merge -p '{"spec":{"suspend":true}}'`;
  const effect = isOurs ? 'manages this release too, so Windvane changes nothing' : 'still manages this release';
  return blocked(
    'ManagedByFlux',
    `${resource} ${effect}. Deleting it now would uninstall the release. To go on, set its spec.suspend in git, or run: ${command}`,
  );
}
