import { type Masked, words } from '../../../api/masked.js';
import type { HelmReleaseSet } from '../../../api/set.js';
import { removalNeedsApproval, uninstallsWhenDeleted } from '../../../fleet/decide/removal.js';

interface Loss {
  /** The set itself goes. */
  isDeleted: boolean;
  /** How many of its targets go. */
  going: number;
  /** It has no target left, or one of its selectors finds nothing. */
  seemsMistake: boolean;
}

/** Why the HelmRelease of a target that goes is not deleted for now. Undefined if it is. */
export function whyKept({ spec }: HelmReleaseSet, { isDeleted, going, seemsMistake }: Loss): Masked | undefined {
  if (isDeleted)
    return uninstallsWhenDeleted(spec) ? undefined : words`the HelmRelease and its release stay, without the set`;
  if (spec.removal === 'Orphan')
    return words`no longer a target; the HelmRelease and its release stay, without the set`;
  if (removalNeedsApproval(spec, going, seemsMistake)) {
    const why = spec.removal === 'Uninstall' ? words`, since no target is left or a selector finds none` : words``;
    return words`no longer a target; the release stays until its removal is approved${why}`;
  }
  return spec.suspend ? words`no longer a target; the release stays until the set is resumed` : undefined;
}
