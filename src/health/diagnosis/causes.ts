import type { Problem } from '../../api/failure.js';
import { objectsAt, stringAt } from '../../api/json.js';
import { ignoring } from '../../kube/errors.js';
import { CLAIMS, isKind, type KubeObject, pathOf, refOf } from '../../kube/objects.js';
import { type Address, readLive } from '../../objects/identity.js';
import { problemWith } from '../../objects/problems.js';
import type { DiagnosisAccess, ReleaseAccess } from '../access.js';
import { belongsTo, podsOf } from '../pods.js';
import { isPodReady, READY, verdictOf } from '../readiness/verdicts.js';
import { noticesOf } from './events.js';
import { LogTails, logTail } from './log-tails.js';
import {
  type Finding,
  isPastSetUp,
  isStarting,
  mayHaveBeenKilled,
  neverStarted,
  podProblem,
  START_ERROR,
  withKills,
} from './pod-problems.js';
import { learnSecretsOf } from './pod-secrets.js';
import { podWait } from './pod-waits.js';
import { stuckPodProblem } from './stuck-pods.js';

const MAX_PODS_ASKED = 3;

async function lastWarning(access: ReleaseAccess, object: KubeObject): Promise<Finding | undefined> {
  return (await noticesOf(access, object))[0];
}

/** Whether a finding may hold what a container was given. A runtime's error quotes the command with its variables filled in. */
function mayQuoteSecrets(pod: KubeObject, { log, reason }: Finding): boolean {
  return Boolean(log) || reason === START_ERROR || (isPastSetUp(pod) && !neverStarted({ kind: pod.kind, reason }));
}

async function withKillsOf(access: ReleaseAccess, pod: KubeObject, finding: Finding): Promise<Finding> {
  if (!mayHaveBeenKilled(pod, finding)) return finding;
  return withKills(finding, (await noticesOf(access, pod, 'reason=Killing').catch(ignoring(403))) ?? []);
}

/** A finding on a pod, with the end of the log that explains it. What may hold an unknown secret is not quoted. */
export async function podProblemWithLog(
  access: DiagnosisAccess,
  pod: KubeObject,
  finding: Finding,
  tails = new LogTails(),
): Promise<Problem> {
  const { log, reason, message } = await withKillsOf(access, pod, finding);
  const problem = (text: string): Problem => problemWith(refOf(pod), { reason, message: text });
  access.redactor.addSecretsAmong([pod]);
  if (!mayQuoteSecrets(pod, finding)) return problem(message);
  const key = `${pod.metadata.uid}${finding.message}`;
  let tail = tails.get(key, Date.now());
  if (!tail) {
    // The log is read first, so that it holds nothing newer than the Secrets that are read after it.
    tail = log ? await logTail(access, pod, log) : message;
    const obstacle = tail && (await learnSecretsOf(access, pod, finding));
    if (obstacle && log) return problem(`${message}; its log is not quoted, since ${obstacle}; see kubectl logs`);
    if (obstacle) return problem(`${reason}; the message is not quoted, since ${obstacle}; see kubectl describe`);
    tails.set(key, tail, { isGrowing: log?.isGrowing === true, now: Date.now() });
  }
  const quoted = access.redactor.redactOutput(tail);
  if (!log) return problem(quoted);
  return problem(quoted ? `${message}; its log ends: ${quoted}` : message);
}

/** The scheduler does not say which claim a pod waits for, nor why that is unbound. */
async function unboundClaimOf(access: ReleaseAccess, pod: KubeObject, finding?: Finding): Promise<Problem | undefined> {
  if (stringAt(pod, 'spec', 'nodeName') || (finding && !/unbound|VolumeBinding/.test(finding.message)))
    return undefined;
  for (const volume of objectsAt(pod, 'spec', 'volumes')) {
    const name = stringAt(volume, 'persistentVolumeClaim', 'claimName');
    const claim = name && (await access.client.get(pathOf(CLAIMS, pod.metadata.namespace, name)).catch(ignoring(403)));
    const verdict = claim ? verdictOf(claim) : READY;
    if (claim && verdict.state !== 'ready')
      return problemWith(refOf(claim), (await lastWarning(access, claim)) ?? verdict);
  }
  return undefined;
}

/** Pods with one cause are named once. */
async function causesIn(access: DiagnosisAccess, unready: KubeObject[], tails: LogTails): Promise<Problem[]> {
  const tellingFirst = [...unready.filter(podProblem), ...unready.filter((pod) => !podProblem(pod))];
  const byCause = new Map<string, Problem>();
  for (const pod of tellingFirst.slice(0, MAX_PODS_ASKED)) {
    const finding = podProblem(pod) ?? podWait(pod, await noticesOf(access, pod));
    const claim = await unboundClaimOf(access, pod, finding);
    if (claim) byCause.set(claim.kind, byCause.get(claim.kind) ?? claim);
    else if (finding && !byCause.has(finding.reason))
      byCause.set(finding.reason, await podProblemWithLog(access, pod, finding, tails));
  }
  return [...byCause.values()];
}

/** What lies behind an unready object. */
export interface Causes {
  /** Empty if none shows. */
  problems: Problem[];
  /** There is more to it than pods that are starting. */
  isFault: boolean;
}

export const NO_CAUSES: Causes = { problems: [], isFault: false };

/** Looks behind an unready object for the real cause. */
export async function diagnose(access: DiagnosisAccess, address: Address, tails: LogTails): Promise<Causes> {
  const live = await readLive(access, address);
  if (!live) return NO_CAUSES;
  const pods = await podsOf(access, live);
  const phaseOf = (pod: KubeObject): string | undefined => stringAt(pod, 'status', 'phase');
  const unready = pods.filter((pod) => !isPodReady(pod) && phaseOf(pod) !== 'Succeeded');
  const stuck = stuckPodProblem(live, pods);
  if (stuck) {
    // The pod's replacement depends on this finding, so it must not be lost with a failed read of Events.
    const others = await causesIn(access, unready, tails).catch(() => []);
    return { problems: [problemWith(refOf(live), stuck), ...others], isFault: true };
  }
  if (unready.length > 0 || (isKind(live, 'Job.batch') && pods.length > 0)) {
    // An evicted pod stays long after it has been replaced.
    const isFault = unready.some((pod) => belongsTo(live, pod) && phaseOf(pod) !== 'Failed' && !isStarting(pod));
    return { problems: await causesIn(access, unready, tails), isFault };
  }
  const warning = isKind(live, 'Deployment.apps', 'Pod') ? undefined : await lastWarning(access, live);
  return warning ? { problems: [problemWith(refOf(live), warning)], isFault: true } : NO_CAUSES;
}
