import type { Problem } from '../../api/failure.js';
import { dig, objectsAt, stringAt } from '../../api/json.js';
import { CUT } from '../../api/text.js';
import { ignoring } from '../../kube/errors.js';
import { CLAIMS, EVENTS, isKind, type KubeObject, PODS, pathOf, refOf } from '../../kube/objects.js';
import { type Address, readLive } from '../../objects/identity.js';
import { problemWith } from '../../objects/problems.js';
import type { DiagnosisAccess, ReleaseAccess } from '../access.js';
import { belongsTo, podsOf } from '../pods.js';
import { isPodReady, READY, verdictOf } from '../readiness/verdicts.js';
import { type Finding, isStarting, neverStarted, podProblem } from './pod-problems.js';
import { hasUsedSecrets, learnSecretsOf } from './pod-secrets.js';
import { stuckPodProblem } from './stuck-pods.js';

const LOG_LINES = 5;
const LOG_BYTES = 16 * 1024;
const MAX_PODS_ASKED = 3;

/** Log tails by pod and cause. A crash loop prints a new tail each time; the first one stands, so status stays still. */
export type LogTails = Map<string, string>;

/** Reporters of the `events.k8s.io` API write `series` and `eventTime`, and older ones `lastTimestamp`. */
function lastSeen(event: KubeObject): number {
  const time = dig(event, 'series', 'lastObservedTime') ?? event.lastTimestamp ?? event.eventTime;
  return Date.parse(String(time ?? event.metadata.creationTimestamp));
}

/** Some causes, such as a quota or a missing volume, are told only in Events. */
async function lastWarning({ client }: ReleaseAccess, { metadata }: KubeObject): Promise<Finding | undefined> {
  if (!metadata.namespace) return undefined;
  const query = { fieldSelector: `involvedObject.uid=${metadata.uid},type=Warning` };
  const event = (await client.list(pathOf(EVENTS, metadata.namespace), { query }))
    .sort((a, b) => lastSeen(a) - lastSeen(b))
    .at(-1);
  return event && { reason: String(event.reason), message: withoutPodName(String(event.message)) };
}

/** A controller picks a new name for each try, which would make one cause look like many. */
export function withoutPodName(message: string): string {
  return message
    .replace(/^\(combined from similar events\): /, '')
    .replace(/pods "[^"]*" is forbidden/, 'its pods are forbidden');
}

async function logTail({ client }: ReleaseAccess, { metadata }: KubeObject, { log }: Finding): Promise<string> {
  const path = `${pathOf(PODS, metadata.namespace, metadata.name)}/log`;
  const query = { ...log, tailLines: LOG_LINES, limitBytes: LOG_BYTES };
  const text = await client.text('GET', path, { query, accept: '*/*', timeoutMs: 3000 }).catch(() => '');
  return (Buffer.byteLength(text) < LOG_BYTES ? text : text + CUT).trim();
}

/** A finding on a pod, with the end of the log that explains it. What may hold an unknown secret is not quoted. */
export async function podProblemWithLog(
  access: DiagnosisAccess,
  pod: KubeObject,
  finding: Finding,
  tails: LogTails = new Map(),
): Promise<Problem> {
  const { log, reason, message } = finding;
  const problem = (text: string): Problem => problemWith(refOf(pod), { reason, message: text });
  access.redactor.addSecretsAmong([pod]);
  if (!log && (neverStarted({ kind: pod.kind, reason }) || !hasUsedSecrets(pod))) return problem(message);
  const key = `${pod.metadata.uid}${message}`;
  if (!tails.get(key)) {
    // The log is read first, so that it holds nothing newer than the Secrets that are read after it.
    const tail = log ? await logTail(access, pod, finding) : message;
    const obstacle = tail && (await learnSecretsOf(access, pod, finding));
    if (obstacle && log) return problem(`${message}; its log is not quoted, since ${obstacle}; see kubectl logs`);
    if (obstacle) return problem(`${reason}; the message is not quoted, since ${obstacle}; see kubectl describe`);
    tails.set(key, tail);
  }
  const quoted = access.redactor.redactOutput(tails.get(key) ?? '');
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
    const finding = podProblem(pod) ?? (await lastWarning(access, pod));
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
