/** Puts a set's decision into words. The same decision gives the same status, so nothing is written twice. */
import { type AllMasked, secretFree } from '../api/masked.js';
import { asksToReconcile, findCondition, HELM_RELEASES, requestsOf } from '../api/release.js';
import { childName, type HelmReleaseSet } from '../api/set.js';
import type { SetStatus } from '../api/set-status.js';
import type { Condition } from '../api/status.js';
import { oneLine, shortened } from '../api/text.js';
import type { Decision, Headline } from './decide/decision.js';
import type { Observation } from './observe/observer.js';
import type { Cause, Standing } from './standing.js';

type Fact = Cause & { type: string; holds: boolean };

const MAX_PROBLEMS = 20;
const MAX_MESSAGE_LENGTH = 1200;
const MAX_PROBLEM_LENGTH = 600;
const GRAVITY: readonly Standing[] = ['failed', 'unreachable', 'held', 'waiting'];
const HEADLINE_CONDITIONS = ['Ready', 'Reconciling', 'Stalled'];

function headlineFacts({ reason, message, phase, isStalled }: Headline): Fact[] {
  const isReady = phase === 'DEPLOYED';
  const other = isReady ? [] : [{ type: isStalled ? 'Stalled' : 'Reconciling', holds: true, reason, message }];
  return [{ type: 'Ready', holds: isReady, reason, message }, ...other];
}

function conditionsOf(
  facts: readonly Fact[],
  observedGeneration: number,
  previous: SetStatus | undefined,
): Condition[] {
  return facts.map(({ type, holds, reason, message }) => {
    const [status, old] = [holds ? ('True' as const) : ('False' as const), findCondition(previous, type)];
    const lastTransitionTime =
      old?.status === status ? old.lastTransitionTime : new Date().toISOString().replace(/\.\d+/, '');
    const line = shortened(oneLine(message), MAX_MESSAGE_LENGTH);
    return { type, status, reason, message: line, observedGeneration, lastTransitionTime };
  });
}

function otherFacts({ source, snapshot }: Observation, previous: SetStatus | undefined): Fact[] {
  const last = findCondition(previous, 'SourceReady');
  const { chart, failure } = source ?? {};
  const fetched = chart && { holds: true, reason: 'Fetched', message: `${chart.name} ${chart.version}` };
  const ofSource =
    (failure && { holds: false, ...failure }) ?? fetched ?? (last && { ...last, holds: last.status === 'True' });
  const { update } = snapshot;
  return [
    ...(ofSource ? [{ ...ofSource, type: 'SourceReady' }] : []),
    ...(update ? [{ type: 'UpdatePending', holds: true, reason: 'AwaitingApproval', message: update.why }] : []),
  ];
}

function problemsOf({ set, snapshot }: Observation): Pick<SetStatus, 'problems' | 'moreProblems'> {
  const rank = (standing: Standing): number =>
    GRAVITY.includes(standing) ? GRAVITY.indexOf(standing) : GRAVITY.length;
  const members = snapshot.members.filter(({ cause }) => cause).sort((a, b) => rank(a.standing) - rank(b.standing));
  const strays = snapshot.strays.map(({ name, isPaused, cause }) => {
    const message = `It is no longer a target${isPaused && cause ? `. ${cause.message}` : ''}`;
    return { name, cause: snapshot.deletion ? cause : { reason: 'NoLongerMatches', message } };
  });
  const all = [...members, ...strays].flatMap(({ name, cause }) => (cause ? { target: name, ...cause } : []));
  const problems = all.slice(0, MAX_PROBLEMS).map(({ target, reason, message }) => ({
    target,
    kind: HELM_RELEASES.kind,
    namespace: set.metadata.namespace,
    name: childName(set.metadata.name, target),
    reason,
    message: shortened(message, MAX_PROBLEM_LENGTH),
  }));
  return { problems: all.length > 0 ? problems : undefined, moreProblems: all.length - problems.length || undefined };
}

/** Its free text is the HelmReleases' own status, or was masked as it was observed. */
export function statusFor(
  seen: Observation,
  decision: Decision,
  previous: SetStatus | undefined,
): AllMasked<SetStatus> {
  const { headline, ledger, approval, approved } = decision;
  const { set, snapshot } = seen;
  const { generation = 0 } = set.metadata;
  const newest = ledger.revisions?.at(-1);
  const isKnown = decision.stages || snapshot.deletion;
  // It is fetching the chart, or waits for its inputs to stop changing.
  const isInterim = !isKnown && headline.phase === 'DEPLOYING';
  const lastHandled = {
    ...previous?.lastHandled,
    ...(!isInterim && snapshot.retry),
    ...(approved && { approve: approved }),
  };
  const requests = requestsOf(set);
  const isAnswer = !isInterim && !asksToReconcile(requests, lastHandled);
  return secretFree<SetStatus>({
    phase: headline.phase,
    observedGeneration: generation,
    revision: newest?.number,
    chart: newest?.chart,
    version: newest?.version,
    lastCompleteRevision: ledger.complete,
    stages: isInterim ? previous?.stages : decision.stages,
    approval,
    observedToken: isAnswer ? requests.observe : undefined,
    ...(isKnown && problemsOf(seen)),
    lastHandled: Object.values(lastHandled).some(Boolean) ? lastHandled : undefined,
    conditions: conditionsOf([...headlineFacts(headline), ...otherFacts(seen, previous)], generation, previous),
    ledger,
  });
}

/** For when a pass has ended in an error, which is then the answer to every request. Its message must be masked. */
export function statusAfterError(
  headline: Headline,
  set: HelmReleaseSet,
  previous: SetStatus | undefined,
): AllMasked<SetStatus> {
  const { generation = 0 } = set.metadata;
  const { reconcile, requestedAt, observe: observedToken } = requestsOf(set);
  const tokens = { reconcile, requestedAt };
  const lastHandled = asksToReconcile(tokens, previous?.lastHandled)
    ? { ...previous?.lastHandled, ...tokens }
    : previous?.lastHandled;
  const others = (previous?.conditions ?? []).filter(({ type }) => !HEADLINE_CONDITIONS.includes(type));
  const conditions = [...conditionsOf(headlineFacts(headline), generation, previous), ...others];
  return secretFree<SetStatus>({
    ...previous,
    phase: headline.phase,
    observedGeneration: generation,
    observedToken,
    lastHandled,
    conditions,
  });
}
