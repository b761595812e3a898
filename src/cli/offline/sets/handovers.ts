import { type Masked, secretFree } from '../../../api/masked.js';
import type { HelmRelease } from '../../../api/release.js';
import { type Estate, releaseKey } from '../estate.js';
import type { Pair } from '../release-change.js';
import type { Written } from '../written.js';
import { Child } from './child.js';

type Owners = Map<string, Written<HelmRelease>>;

function ownersIn({ releases, sets }: Estate): Owners {
  const all = [...releases.filter(({ isStorable }) => isStorable), ...sets.flatMap(({ children }) => children)];
  return new Map(all.map((each) => [releaseKey(each.resource), each]));
}

/**
 * Tells of a Helm release that goes into a set, out of one, or to another target. That is not shown as a rename, since a
 * set makes and removes its HelmReleases in its own time.
 */
export class Handovers {
  readonly #owners: Record<keyof Pair, Owners>;

  constructor(base: Estate, head: Estate) {
    this.#owners = { base: ownersIn(base), head: ownersIn(head) };
  }

  notesOn({ base, head }: Pair): Masked[] {
    const one = base && head ? undefined : (base ?? head);
    const other = one?.isStorable && this.#owners[base ? 'head' : 'base'].get(releaseKey(one.resource));
    if (!other || !(one instanceof Child || other instanceof Child)) return [];
    return [
      secretFree(
        base
          ? `${other.name} is to have the same Helm release, and may not take it over before an uninstall; to be sure, set deletionPolicy: Orphan for it first`
          : `${other.name} has the same Helm release in the base, so it is installed already, and must be handed over`,
      ),
    ];
  }
}
