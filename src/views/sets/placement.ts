/** Which stage each target of a set is in, from the spec, the status and the HelmReleases. No target is discovered anew. */
import { Failure } from '../../api/failure.js';
import { childName, type HelmReleaseSet, stagesOf } from '../../api/set.js';
import type { SetStatus } from '../../api/set-status.js';
import { oneLine } from '../../api/text.js';
import { discoveredKind, targetsOf } from '../../fleet/targets.js';
import type { Child, Children, TargetView } from './targets.js';

export interface Placement {
  /** By the index of the stage. */
  staged: TargetView[][];
  /** Their targets no longer match. */
  strays: TargetView[];
  /** Discovered targets whose stage nothing records, as after it was renamed. */
  unplaced: TargetView[];
}

type Problem = NonNullable<SetStatus['problems']>[number];

/** The set's reasons for a target whose HelmRelease is not its own. */
const NOT_ITS_OWN = ['ReleaseExists', 'OwnedByAnother'];

/** The stage of each target that the spec lists by name. Undefined for a spec that the operator refuses too. */
function listedStages(set: HelmReleaseSet): Map<string, number> | undefined {
  try {
    return new Map(targetsOf(set, {}).map(({ name, stage }) => [name, stage]));
  } catch (error) {
    if (error instanceof Failure) return undefined;
    throw error;
  }
}

function causeIn({ reason, message }: Problem): TargetView['cause'] {
  return { reason, message: oneLine(message) };
}

function withChild({ status }: HelmReleaseSet, child: Child): Omit<TargetView, 'name' | 'release'> {
  const { standing, revision, id, cause } = child;
  const revisions = status?.ledger?.revisions ?? [];
  const newest = revisions.at(-1);
  // A revert makes a new revision of old content, and a target that has this content is not written again.
  if (id === newest?.id) return { standing, revision: newest.number, version: newest.version, isUpdated: true, cause };
  return { standing, revision, version: revisions.find((each) => each.id === id)?.version, isUpdated: false, cause };
}

function withoutChild(problem: Problem | undefined, { error }: Children): Omit<TargetView, 'name' | 'release'> {
  if (problem && NOT_ITS_OWN.includes(problem.reason))
    return { standing: 'held', isUpdated: false, cause: causeIn(problem) };
  if (error === undefined) return { standing: 'absent', isUpdated: false };
  return { standing: 'unknown', isUpdated: false, cause: problem && causeIn(problem) };
}

/** `problems` are those of a status that is current. */
export function placeTargets(set: HelmReleaseSet, children: Children, problems: readonly Problem[]): Placement {
  const stages = stagesOf(set.spec).map(({ name }) => name);
  const lineage = set.status?.ledger?.lineage;
  const own = (children.found ?? []).filter((child) => lineage === undefined || child.lineage === lineage);
  const childOf = new Map(own.map((child) => [child.target, child]));
  const problemOf = new Map(problems.map((problem) => [problem.target, problem]));
  const listed = listedStages(set);
  const isAllListed = listed !== undefined && !set.spec.targets.some(discoveredKind);
  const placement: Placement = { staged: stages.map(() => []), strays: [], unplaced: [] };

  for (const name of new Set([...(listed?.keys() ?? []), ...childOf.keys(), ...problemOf.keys()])) {
    const [child, problem] = [childOf.get(name), problemOf.get(name)];
    const facts = child ? withChild(set, child) : withoutChild(problem, children);
    const target = { name, release: childName(set.metadata.name, name), ...facts };
    const stage = listed?.get(name) ?? (stages.length === 1 ? 0 : stages.indexOf(child?.stage ?? ''));
    const isStray = !listed?.has(name) && (isAllListed || problem?.reason === 'NoLongerMatches');
    // Status may still name a HelmRelease that has just gone.
    if (target.standing === 'absent' && !listed?.has(name)) continue;
    (isStray ? placement.strays : (placement.staged[stage] ?? placement.unplaced)).push(target);
  }
  return placement;
}
