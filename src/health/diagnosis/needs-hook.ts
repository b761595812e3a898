import type { Problem } from '../../api/failure.js';
import { dig } from '../../api/json.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import { containerStatusesOf } from '../readiness/containers.js';
import { isPodReady, isWorkload } from '../readiness/verdicts.js';
import type { Health } from '../tracker.js';
import { isCrash, neverStarted, podProblem } from './pod-problems.js';

/** The kubelet's words, for a variable and for a volume. */
const MISSING_CONFIG = /(secret|configmap)s? "[^"]*" not found|couldn't find key|references non-existent/i;

function lacksConfig({ message }: Pick<Problem, 'message'>): boolean {
  return MISSING_CONFIG.test(message);
}

/** Whether only workloads block, and no cause that is known so far is beyond a hook's help, such as a bad image or a quota. */
export function hasNoUnrelatedProblem({ blockers, problems }: Health): boolean {
  return (
    blockers.every(
      ({ ref, verdict }) => verdict.state === 'waiting' && (isWorkload(ref) || isKind(ref, 'Job.batch')),
    ) && problems.every((problem) => lacksConfig(problem) || !neverStarted(problem))
  );
}

function waitsForHook(pod: KubeObject, problems: readonly Problem[]): boolean {
  const finding = podProblem(pod);
  if (finding) return isCrash(finding) || lacksConfig(finding);
  // A volume's missing Secret is told only in an Event. Otherwise a pod in which nothing runs is still being set up.
  return containerStatusesOf(pod).some((status) => dig(status, 'state', 'running')) || problems.some(lacksConfig);
}

/**
 * Whether a post hook could be all that the blockers wait for: each has pods that are unready, stuck in an init
 * container, crashing, or without a Secret or a ConfigMap, and none has another problem. `pods` has those of each blocker.
 */
export function mayNeedHook(health: Health, pods: readonly (readonly KubeObject[])[]): boolean {
  const unready = pods.map((own) => own.filter((pod) => !isPodReady(pod)));
  return (
    hasNoUnrelatedProblem(health) &&
    unready.every((own) => own.length > 0 && own.every((pod) => waitsForHook(pod, health.problems)))
  );
}
