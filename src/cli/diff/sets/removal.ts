import { type Masked, words } from '../../../api/masked.js';
import type { HelmReleaseSet } from '../../../api/set.js';

interface Loss {
  /** The set itself goes. */
  isDeleted: boolean;
  /** How many of its targets go. */
  going: number;
  /** It has no target left, or one of its selectors finds nothing. */
  seemsMistake: boolean;
}

/** Why the HelmRelease of a target that goes is not deleted for now. Undefined if it is. It tells what `fleet/decide/removal.ts` does. */
export function whyKept({ spec }: HelmReleaseSet, { isDeleted, going, seemsMistake }: Loss): Masked | undefined {
  const { removal = 'Approve', deletionPolicy = 'Orphan', suspend } = spec;
  if (isDeleted)
    return deletionPolicy === 'Uninstall' && !suspend
      ? undefined
      : words`the HelmRelease and its release stay, without the set`;
  if (removal === 'Orphan') return words`no longer a target; the HelmRelease and its release stay, without the set`;
  if (removal === 'Approve') return words`no longer a target; the release stays until its removal is approved`;
  if (going > 1 && seemsMistake)
    return words`no longer a target; the release stays until its removal is approved, since no target is left or a selector finds none`;
  return suspend ? words`no longer a target; the release stays until the set is resumed` : undefined;
}
