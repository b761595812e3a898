import { z } from 'zod';
import { Failure } from '../../api/failure.js';
import { digestOf, type Json, toJson, tryJson } from '../../api/json.js';
import { pace } from '../../api/pace.js';
import type { HelmRelease } from '../../api/release.js';
import type { HelmReleaseSet } from '../../api/set.js';
import { parseFirstYamlDocument } from '../../yaml/yaml.js';
import { childOf, type Fit, fitOf, type Recipe, refuseSharedReleases } from '../expand.js';
import type { Target } from '../targets.js';

/** What one revision gives one target. */
export interface Blueprint {
  release: HelmRelease;
  digest: string;
  /** As JSON. */
  fit: string;
}

interface Entry {
  /** The fit that was asked for. */
  asked: string | undefined;
  made: Blueprint | Failure;
}

/** Each expression has a limit of its own, which thousands of targets would multiply. */
const EXPANSION_LIMIT_MS = 10_000;
const EXPANSION_MS_PER_TARGET = 20;

const fitSchema = z.object({ overrides: z.array(z.int()), values: z.array(z.custom<Json>()) });

/** It is read as YAML, so that a large integer keeps its digits. Anyone who may edit a HelmRelease can spoil it. */
function storedFit(text: string | undefined): Fit | undefined {
  return text !== undefined && tryJson(text) ? fitSchema.safeParse(parseFirstYamlDocument(text)).data : undefined;
}

async function draw(
  set: HelmReleaseSet,
  recipe: Recipe,
  target: Target,
  stored: string | undefined,
): Promise<Blueprint> {
  const fit = storedFit(stored) ?? (await fitOf(recipe, target));
  const release = await childOf(set, recipe, target, fit);
  return { release, digest: digestOf(release).slice(0, 16), fit: toJson({ ...fit }) };
}

/** Works each blueprint out once. */
export class Blueprints {
  /** By the revision's id. */
  readonly #known = new Map<string, WeakMap<Target, Entry>>();
  #checked: { id: string; targets: readonly Target[]; failure: Failure | undefined } | undefined;

  known(id: string, target: Target): Blueprint | undefined {
    const known = this.#known.get(id)?.get(target)?.made;
    return known instanceof Failure ? undefined : known;
  }

  /** `asked` is the fit that the target had when it was given this revision. Without one, its present labels count. */
  async of(
    set: HelmReleaseSet,
    id: string,
    recipe: Recipe,
    target: Target,
    asked?: string,
  ): Promise<Blueprint | Failure> {
    const byTarget = this.#known.get(id) ?? new WeakMap<Target, Entry>();
    this.#known.set(id, byTarget);
    const known = byTarget.get(target);
    if (known && known.asked === asked) return known.made;
    await pace();
    const made = await draw(set, recipe, target, asked).catch((error: unknown) =>
      error instanceof Failure ? error : Promise.reject(error),
    );
    byTarget.set(target, { asked, made });
    return made;
  }

  /** Throws unless the revision gives every target a release of its own. */
  async check(set: HelmReleaseSet, id: string, recipe: Recipe, targets: readonly Target[]): Promise<void> {
    if (this.#checked?.id !== id || this.#checked.targets !== targets) {
      const failure = await this.#expand(set, id, recipe, targets).then(
        () => undefined,
        (error: unknown) => (error instanceof Failure ? error : Promise.reject(error)),
      );
      this.#checked = { id, targets, failure };
    }
    if (this.#checked.failure) throw this.#checked.failure;
  }

  keepOnly(ids: ReadonlySet<string>): void {
    for (const id of this.#known.keys()) if (!ids.has(id) && id !== this.#checked?.id) this.#known.delete(id);
  }

  async #expand(set: HelmReleaseSet, id: string, recipe: Recipe, targets: readonly Target[]): Promise<void> {
    const releases: HelmRelease[] = [];
    let spentMs = 0;
    for (const target of targets) {
      await pace();
      const startedAt = performance.now();
      const blueprint = await this.of(set, id, recipe, target);
      if (blueprint instanceof Failure) throw blueprint;
      releases.push(blueprint.release);
      spentMs += performance.now() - startedAt;
      if (recipe.setFromTarget?.length && spentMs > EXPANSION_LIMIT_MS + releases.length * EXPANSION_MS_PER_TARGET)
        throw new Failure('InvalidSpec', 'the expressions in setFromTarget run for too long; make them simpler');
    }
    refuseSharedReleases(releases);
  }
}
