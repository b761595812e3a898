/** Matches a set's targets with the HelmReleases that exist. */
import { Failure } from '../../api/failure.js';
import { type Json, sameJson } from '../../api/json.js';
import { ANNOTATIONS, type HelmRelease, requestsOf } from '../../api/release.js';
import { childName, type HelmReleaseSet, stagesOf } from '../../api/set.js';
import { type SetMarks, setMarksOf } from '../../api/set-marks.js';
import { asDoubles } from '../../values/integers.js';
import { OWN_REQUESTS, without } from '../annotations.js';
import type { Member, Stray } from '../decide/snapshot.js';
import { type Recipe, refuseMove } from '../expand.js';
import { type Cause, hasReturned, type Verdict, verdictOn } from '../standing.js';
import type { Target } from '../targets.js';
import type { Blueprint, Blueprints } from './blueprints.js';

export interface Surroundings {
  set: HelmReleaseSet;
  lineage: string;
  /** All HelmReleases of the namespace, by name. */
  releases: ReadonlyMap<string, HelmRelease>;
  /** The labels that keep a HelmRelease in the set's shard. */
  shardLabels: Record<string, string>;
  /** By id: the wanted revision, and the earlier ones that are in use. */
  recipes: ReadonlyMap<string, Recipe>;
  wantedId: string;
  /** The ids of the revisions that a target without one may get. */
  offeredIds: readonly string[];
  hasSet(name: string): boolean;
}

const NOTHING_TO_GIVE: Cause = {
  reason: 'RevisionUnavailable',
  message:
    'An earlier revision is no longer stored, or its expressions fail for this target. It gets the newest when its stage does',
};

const knownMarks = new WeakMap<HelmRelease, SetMarks | undefined>();

export function marksOf(release: HelmRelease): SetMarks | undefined {
  if (!knownMarks.has(release)) knownMarks.set(release, setMarksOf(release));
  return knownMarks.get(release);
}

export function ownMarks(release: HelmRelease | undefined, lineage: string): SetMarks | undefined {
  const marks = release && marksOf(release);
  return marks?.lineage === lineage ? marks : undefined;
}

function hasAll(given: Record<string, string> = {}, wanted: Record<string, string> = {}): boolean {
  return Object.entries(wanted).every(([key, value]) => given[key] === value);
}

/** Why a HelmRelease that is not the set's can't be taken, if it can't. */
function refusalToTake(release: HelmRelease, { set, hasSet }: Surroundings): Verdict | undefined {
  const other = marksOf(release)?.set;
  const isOthers = other !== undefined && other !== set.metadata.name && hasSet(other);
  if (!isOthers && requestsOf(set).adopt) return undefined;
  const cause = isOthers
    ? { reason: 'OwnedByAnother', message: `It belongs to HelmReleaseSet ${other}; give this target another name` }
    : {
        reason: 'ReleaseExists',
        message: `It exists already. To take it over, annotate the set with ${ANNOTATIONS.adopt}=true`,
      };
  return { standing: 'held', isPaused: true, cause };
}

function hasOldMarks(
  set: HelmReleaseSet,
  { stage }: Target,
  marks: SetMarks,
  { standing }: Verdict,
  blueprint: Blueprint | undefined,
): boolean {
  // A write would end the set's own rollback.
  if (marks.rollbackTo !== undefined) return false;
  const adopts = requestsOf(set).adopt || ANNOTATIONS.adopt in (blueprint?.release.metadata.annotations ?? {});
  return (
    marks.stage !== stagesOf(set.spec)[stage]?.name ||
    adopts !== marks.annotations.includes(ANNOTATIONS.adopt) ||
    (Boolean(marks.isReturning) && standing === 'ready')
  );
}

/** The set's HelmReleases that are none of these targets'. */
export function straysAmong(releases: Iterable<HelmRelease>, lineage: string, targets: readonly Target[]): Stray[] {
  const names = new Set(targets.map(({ name }) => name));
  const strays: Stray[] = [];
  for (const release of releases) {
    const marks = ownMarks(release, lineage);
    if (!marks || names.has(marks.target)) continue;
    const { isPaused, cause } = verdictOn(release, marks, Date.now());
    const { uid = '', deletionTimestamp } = release.metadata;
    strays.push({ name: marks.target, uid, stage: marks.stage, isGoing: Boolean(deletionTimestamp), isPaused, cause });
  }
  return strays.sort((a, b) => (a.name < b.name ? -1 : 1));
}

export class MemberObserver {
  /** By target: whether the spec of one generation is what one blueprint has. */
  #specs = new Map<string, { key: string; isSame: boolean }>();
  /** By target: the version that the set's last write gave. */
  readonly #written = new Map<string, string | undefined>();

  constructor(private readonly blueprints: Blueprints) {}

  /** What admission has made of a write counts as written, or a webhook that adds a field would be fought for ever. */
  accept(target: string, { metadata }: HelmRelease, { digest }: Blueprint): void {
    this.#specs.set(target, { key: `${metadata.uid} ${metadata.generation} ${digest}`, isSame: true });
    this.#written.set(target, metadata.resourceVersion);
  }

  /** Throws `InvalidSpec` if a release would have to move. */
  async observe(targets: readonly Target[], around: Surroundings): Promise<Member[]> {
    const members: Member[] = [];
    for (const target of targets) members.push(await this.#member(target, around));
    if (this.#specs.size > 2 * targets.length) {
      this.#specs = new Map(
        [...this.#specs].filter(([name]) => around.releases.has(childName(around.set.metadata.name, name))),
      );
      this.#written.clear();
    }
    return members;
  }

  async #member(target: Target, around: Surroundings): Promise<Member> {
    const { set, lineage, releases, recipes, wantedId, offeredIds } = around;
    const { name, stage } = target;
    const release = releases.get(childName(set.metadata.name, name));
    const marks = ownMarks(release, lineage);
    const refusal = release && !marks && refusalToTake(release, around);
    if (refusal) return { name, stage, ...refusal };
    const unfit: string[] = [];
    for (const id of new Set([marks?.id ?? wantedId, ...offeredIds])) {
      const recipe = recipes.get(id);
      const fit = id === wantedId ? undefined : [marks, marks?.fallback].find((given) => given?.id === id)?.fit;
      if (!recipe || (await this.blueprints.of(set, id, recipe, target, fit)) instanceof Failure) unfit.push(id);
    }
    if (!release)
      return { name, stage, unfit, standing: 'absent', cause: unfit.length > 0 ? NOTHING_TO_GIVE : undefined };

    const wanted = this.blueprints.known(wantedId, target)?.release;
    if (wanted && !release.metadata.deletionTimestamp) refuseMove(release, wanted);
    const verdict = verdictOn(release, marks, Date.now());
    if (marks && unfit.includes(marks.id)) verdict.cause ??= NOTHING_TO_GIVE;
    const way = ({ spec }: HelmRelease): unknown => [spec.kubeConfig, spec.serviceAccountName];
    // The next revision may be the cure.
    if (verdict.standing === 'unreachable' && wanted && !sameJson(way(release), way(wanted)))
      verdict.standing = 'failed';
    const member = {
      name,
      stage,
      unfit,
      ...verdict,
      asked: requestsOf(release).observe,
      answered: release.status?.observedToken,
    };
    if (!marks) return member;
    const isBack = hasReturned(release, marks);
    return {
      ...member,
      ...(isBack && !verdict.isPaused && { standing: 'progressing', cause: undefined }),
      has: { number: marks.revision, id: marks.id },
      differs: isBack ? 'edited' : this.#difference(target, release, marks, around),
      isReturning: marks.isReturning,
      hasOldMarks: hasOldMarks(set, target, marks, verdict, this.blueprints.known(marks.id, target)),
    };
  }

  #difference(target: Target, release: HelmRelease, marks: SetMarks, { shardLabels }: Surroundings): Member['differs'] {
    const blueprint = this.blueprints.known(marks.id, target);
    if (!blueprint) return undefined;
    const { labels, annotations, uid, generation, resourceVersion } = release.metadata;
    if (blueprint.digest !== marks.digest) return 'outdated';
    const key = `${uid} ${generation} ${blueprint.digest}`;
    if (this.#specs.get(target.name)?.key !== key) {
      const isSame = sameJson({ ...release.spec, suspend: undefined }, asDoubles(blueprint.release.spec as Json));
      this.#specs.set(target.name, { key, isSame });
    }
    const wanted = blueprint.release.metadata;
    const wantedLabels = { ...shardLabels, ...wanted.labels };
    const hasMetadata =
      (this.#written.get(target.name) === resourceVersion &&
        sameJson(marks.labels, Object.keys(wantedLabels).sort())) ||
      (hasAll(labels, wantedLabels) &&
        marks.labels.every((label) => label in wantedLabels) &&
        hasAll(annotations, without(wanted.annotations, OWN_REQUESTS)));
    return this.#specs.get(target.name)?.isSame && hasMetadata ? undefined : 'edited';
  }
}
