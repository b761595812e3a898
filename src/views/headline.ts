/** What is wrong with a release or a set, and what to do about it. */
import type { FailureReason } from '../api/failure.js';
import { type AllMasked, secretFree } from '../api/masked.js';
import { type Badge, badgeOf } from './badge.js';
import { isSet, type ReleaseOrSet } from './kinds.js';
import { hasProblem, type Warning, worstCondition } from './list.js';
import { stateOf } from './state.js';

export type Headline = AllMasked<{
  badge: Badge;
  reason: string;
  message: string;
  /** Undefined if there is nothing to do. */
  advice: string | undefined;
}>;

const CREATE_IT = 'Create what the message names. It goes on by itself as soon as that exists.';

const BY_REASON: Record<FailureReason, string> = {
  DependencyNotReady: 'Fix the dependency that the message names. This release then goes on by itself.',
  ValuesNotFound: 'Create the missing object or key, or mark its entry in valuesFrom as optional.',
  RepositoryNotFound: CREATE_IT,
  ReferenceNotFound: CREATE_IT,
  ReleaseLocked: 'Let the other helm command finish. If it has died, the lock ends once it is older than timeout.',
  ManagedByFlux: "Suspend Flux's HelmRelease. Delete it only after that, or Flux uninstalls the release.",
  AwaitingApproval: 'Review what waits, and approve it.',
  OutsideWindow: 'Wait for the window, or review the plan and approve it to apply it now.',
  Frozen: 'Wait for the freeze to end, or ask whoever it names. A rollback still works.',
  HeldAtRevision: 'Fix the chart or the values in the spec, or end the hold to return to the spec.',
  Suspended: 'Resume it to have its spec applied.',
  AwaitingSuccessor:
    'Nothing, unless the other HelmRelease is not meant to take the release over. Then delete that too.',
  SourceUnavailable: "Check the chart's URL, and the credentials, CA and proxy. It is tried again by itself.",
  ChartNotFound: "Correct the chart's name or version in the spec.",
  InvalidChart: 'Run helm lint on the chart, and publish it again.',
  VerificationFailed: "Find out why the chart's content differs before you change the keys or the digest.",
  InvalidValues: 'Correct the value that the message names.',
  RenderFailed: 'Correct the values or the chart. windvane diff reproduces the error.',
  Rejected: 'Correct the chart, or the quota, policy or rights that refuse the object.',
  ImmutableField: 'Undo the change, or set force to have just those objects made again.',
  ObjectConflict:
    'If the object belongs to no release, set windvane.dev/adopt-objects. Otherwise rename it in one chart.',
  HookFailed: "Read the hook's log, and fix its cause. The hook then runs again.",
  NotReady: 'Fix what keeps the pod from getting ready. The rollout goes on the moment it is ready.',
  TestFailed: "Read the test's log, and fix its cause, or set test.ignoreFailures.",
  RolledBack: 'Fix the cause that the message names. A change to the spec is tried at once.',
  ClusterUnavailable: 'Check the cluster, and the kubeconfig of a remote one. It goes on once the cluster answers.',
  InternalError: "Read the stack in the operator's log. It goes on once the cause is gone.",
  ReleaseExists: 'To take the existing release over, annotate this one with windvane.dev/adopt=true.',
  OwnedByAnother: 'Use another releaseName, or delete the owner to hand its release over.',
  DependencyCycle: 'Remove one of the entries in dependsOn that make the cycle.',
  NotAllowed: 'Grant the right that the message names, or have an administrator allow it.',
  RetryLimitReached: 'Fix the cause. Then change the spec, or reconcile it to start the retries again.',
  InvalidSpec: 'Correct what the message names in the spec.',
};

const FOR_SETS: Record<string, string | undefined> = {
  Halted: 'Fix the chart or the values. If the failed targets recover by themselves, so does the rollout.',
  RolledBack: 'Fix the chart or the values, or reconcile the set to try the same revision again.',
  TargetsUnavailable: "Mend the targets that it names, or raise the stage's maxFailed or maxUnreachable.",
};

const BY_WARNING: Record<Warning['type'], string> = {
  Healthy: 'It was deployed, and has become unhealthy since. Look at the object that the message names.',
  Drifted: 'Someone has changed its objects. Redeploy to undo that, or put the change into the values.',
  UpdatePending: 'A newer chart is held back. What is deployed keeps running.',
  SourceReady: "Check the chart's source. What is deployed keeps running.",
};

function adviceOn(resource: ReleaseOrSet, { tone }: Badge, warning: Warning | undefined): string | undefined {
  const { reason, current } = stateOf(resource);
  if (!current) return 'If this lasts, check that an operator runs and watches this namespace.';
  if (tone === 'ok' || tone === 'busy') return undefined;
  if (warning) return BY_WARNING[warning.type];
  const known = (isSet(resource) && FOR_SETS[reason]) || BY_REASON[reason as FailureReason];
  if (known || !hasProblem(resource)) return known;
  return isSet(resource)
    ? 'Look at the targets that are in trouble.'
    : 'Fix what it waits for. New inputs cut the wait short.';
}

export function headlineOf(resource: ReleaseOrSet): Headline {
  const [badge, warning] = [badgeOf(resource), worstCondition(resource)];
  const { reason, message } = warning ?? stateOf(resource);
  return secretFree({ badge, reason, message, advice: adviceOn(resource, badge, warning) });
}
