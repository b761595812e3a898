import type { HelmRelease } from '../api/release.js';
import { releaseDependencies } from './inputs/dependencies.js';

/** Who depends on whom, by `namespace/name`. A dependency need not exist to be listed. */
export class DependencyIndex {
  readonly #dependents = new Map<string, Set<string>>();
  readonly #dependencies = new Map<string, string[]>();

  /** Undefined removes the release. Says whether its dependencies changed. */
  update(key: string, release: HelmRelease | undefined): boolean {
    const [before, after] = [this.dependenciesOf(key), release ? releaseDependencies(release) : []];
    if (before.join() === after.join()) return false;
    for (const dependency of before) {
      const dependents = this.#dependents.get(dependency);
      if (dependents?.delete(key) && dependents.size === 0) this.#dependents.delete(dependency);
    }
    for (const dependency of after)
      this.#dependents.set(dependency, (this.#dependents.get(dependency) ?? new Set<string>()).add(key));
    if (after.length > 0) this.#dependencies.set(key, after);
    else this.#dependencies.delete(key);
    return true;
  }

  dependenciesOf(key: string): string[] {
    return this.#dependencies.get(key) ?? [];
  }

  dependentsOf(key: string): string[] {
    return [...(this.#dependents.get(key) ?? [])];
  }

  /** Its dependents, theirs, and so on. */
  allDependentsOf(key: string): Set<string> {
    const found = new Set(this.dependentsOf(key));
    for (const dependent of found) for (const next of this.dependentsOf(dependent)) found.add(next);
    return found;
  }
}
