import { FINALIZER, HELM_RELEASES, type HelmRelease, isReady } from '../api/release.js';
import { dependentTerm, releaseDependencies } from './inputs/dependencies.js';
import { slim } from './inputs/last-applied.js';
import { releaseTerm, successorTerm } from './observe/ownership.js';

/** What the generic controller needs to know of HelmReleases. */
export const RELEASE_KIND = {
  type: HELM_RELEASES,
  finalizer: FINALIZER,
  slim,
  termsOf: (release: HelmRelease): string[] => {
    const { predecessor } = release.status?.ledger ?? {};
    const succession = predecessor ? [successorTerm(release.metadata.namespace, predecessor)] : [];
    return [releaseTerm(release), ...succession, ...releaseDependencies(release).map(dependentTerm)];
  },
  looksSettled: (release: HelmRelease): boolean => isReady(release) && !release.metadata.deletionTimestamp,
};
