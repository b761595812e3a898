import { type AllMasked, secretFree } from '../../api/masked.js';
import { type HelmReleaseSet, SET_LABEL, stagesOf } from '../../api/set.js';
import type { Approval, SetStatus, StageStatus } from '../../api/set-status.js';
import { keyOf } from '../../kube/objects.js';
import { commandFor } from '../kinds.js';
import { type ConditionView, conditionsOf, type State, stateOf } from '../state.js';
import { type Placement, placeTargets } from './placement.js';
import { currentStages } from './progress.js';
import { type Children, groupOf, type TargetGroup } from './targets.js';

export interface StageView extends TargetGroup {
  name: string;
  /** What the spec asks of it. */
  soak: string | undefined;
  needsApproval: boolean;
  /** Undefined until the operator has seen the present spec, and while the set is blocked. */
  progress: Omit<StageStatus, 'name'> | undefined;
}

/** One set: its state, its stages in order, and its targets. The operator has masked all that comes from status. */
export interface SetDetails extends Pick<SetStatus, 'revision' | 'chart' | 'version' | 'lastCompleteRevision'> {
  /** `namespace/name` */
  key: string;
  state: State;
  suspended: boolean;
  conditions: ConditionView[];
  approval: (Approval & { command: string }) | undefined;
  stages: StageView[];
  strays: TargetGroup;
  unplaced: TargetGroup;
  /** Why the targets' HelmReleases are not known. */
  targetsError: string | undefined;
  /** Some targets are shown in a stage that they have left, since a HelmRelease has the stage of its last write. */
  hasMovedTargets: boolean;
  /** Lists every target that is in trouble. */
  problemsCommand: string;
}

/** For each stage, the targets that status counts and that are not placed in it. Negative where it has too many. */
function shortfallsOf({ staged }: Placement, progress: readonly StageView['progress'][]): number[] {
  return progress.map((stage, index) => (stage ? stage.total - (staged[index]?.length ?? 0) : 0));
}

/** Pure. Of a status from before the last edit it takes only the revisions, which no edit undoes. */
export function setDetails(set: HelmReleaseSet, children: Children): AllMasked<SetDetails> {
  const { metadata, spec } = set;
  const { revision, chart, version, lastCompleteRevision } = set.status ?? {};
  const state = stateOf(set);
  const status = state.current ? set.status : undefined;
  const stages = stagesOf(spec);
  const progress = stages.map(({ name }) => currentStages(set)?.find((stage) => stage.name === name));
  const placement = placeTargets(set, children, status?.problems ?? []);
  const shortfalls = shortfallsOf(placement, progress);
  const hasMovedTargets = shortfalls.some((count) => count < 0);
  // Only where every HelmRelease is accounted for does a shortfall mean that some have not been made.
  const isAccounted =
    children.found && !hasMovedTargets && placement.unplaced.length === 0 && !metadata.deletionTimestamp;
  return secretFree<SetDetails>({
    ...{ revision, chart, version, lastCompleteRevision, state, hasMovedTargets },
    key: keyOf(metadata),
    suspended: Boolean(spec.suspend),
    conditions: conditionsOf(status),
    approval: status?.approval && { ...status.approval, command: commandFor('approve', set, status.approval.id) },
    stages: stages.map(({ name, soak, approval = false }, index) => ({
      name,
      soak,
      needsApproval: approval,
      progress: progress[index],
      ...groupOf(placement.staged[index] ?? [], isAccounted ? shortfalls[index] : 0),
    })),
    strays: groupOf(placement.strays),
    unplaced: groupOf(placement.unplaced),
    targetsError: children.error,
    problemsCommand: `windvane status --problems -l ${SET_LABEL}=${metadata.name} -n ${metadata.namespace}`,
  });
}
