import type { Problem } from '../../api/failure.js';
import { findCondition, type HelmRelease, settingsOf } from '../../api/release.js';
import type { Condition, Status } from '../../api/status.js';
import { oneLine, printable, shortened } from '../../api/text.js';
import { describeDrift } from '../../health/drift/drift.js';
import { currentLife, lastDeployed } from '../../helm/records/history.js';
import type { Summary } from '../../helm/records/revisions.js';
import { summarize } from '../../objects/problems.js';
import type { Redactor } from '../../values/redactor.js';
import { chartMark } from '../actions/context.js';
import { isTask } from '../decide/decision.js';
import { keepsRelease } from '../decide/ownership.js';
import type { StateStore } from '../state/reducer.js';
import { type Headline, headlineOf, needsPerson, type Situation } from './headline.js';

type Fact = Pick<Condition, 'type' | 'status' | 'reason' | 'message'>;

const MAX_MESSAGE_LENGTH = 800;
const MAX_PROBLEM_LENGTH = 1000;
const MAX_PROBLEMS = 100;
const HEADLINE_CONDITIONS = ['Ready', 'Reconciling', 'Stalled'];
const HOW_TO_KEEP = 'To keep the release instead, set deletionPolicy to Orphan';
/** These messages are all the operator's own words, in which a masked word would only mislead. */
const OWN_WORDS = [
  'Deployed',
  'Suspended',
  'AwaitingSuccessor',
  'AwaitingApproval',
  'OutsideWindow',
  'HeldAtRevision',
  'ReleaseLocked',
  'ReleaseExists',
  'OwnedByAnother',
  'ValuesNotFound',
  'DependencyCycle',
  'Fetched',
  'Healthy',
  'InSync',
  'Passed',
];

function fact(type: string, holds: boolean, reason: string, message: string): Fact {
  return { type, status: holds ? 'True' : 'False', reason, message };
}

function headlineFacts(headline: Headline): (Fact | false)[] {
  const { reason, message } = headline;
  return [
    fact('Ready', reason === 'Deployed', reason, message),
    reason !== 'Deployed' && !needsPerson(headline) && fact('Reconciling', true, reason, message),
    needsPerson(headline) && fact('Stalled', true, reason, message),
  ];
}

function sourceFact({ snapshot }: Situation, previous: Status | undefined): Fact | undefined {
  const { chart, failure } = snapshot.wanted.source ?? {};
  if (failure) return fact('SourceReady', false, failure.reason, failure.message);
  return chart
    ? fact('SourceReady', true, 'Fetched', `${chart.name} ${chart.version}`)
    : findCondition(previous, 'SourceReady');
}

/** What is known of the deployed objects. While a reading fails, the last one stands. */
function objectFacts(
  { snapshot, decision, history }: Situation,
  previous: Status | undefined,
): (Fact | undefined | false)[] {
  const { health, drift, settings, ownership } = snapshot;
  const newest = currentLife(history).at(-1);
  if (isTask(decision) || ownership.kind !== 'ours' || snapshot.deletion || !newest) return [];
  const last = (type: string): Fact | undefined =>
    newest.status === 'deployed' ? findCondition(previous, type) : undefined;
  const { tests } = newest.marks;
  return [
    health
      ? fact(
          'Healthy',
          health.length === 0,
          health[0]?.reason ?? 'Healthy',
          summarize(health) || 'All objects are ready',
        )
      : last('Healthy'),
    settings.driftMode !== 'Off' &&
      (drift
        ? fact(
            'Drifted',
            drift.length > 0,
            drift.length > 0 ? 'Drifted' : 'InSync',
            describeDrift(drift) || 'The objects match the release',
          )
        : last('Drifted')),
    tests !== undefined &&
      fact(
        'Tested',
        tests === 'passed',
        tests === 'passed' ? 'Passed' : 'TestFailed',
        `The tests of revision ${newest.revision} ${tests}`,
      ),
  ];
}

function updateFact({ decision, snapshot }: Situation, previous: Status | undefined): Fact | undefined {
  if (decision.kind !== 'planWaits')
    return decision.kind === 'settled' && snapshot.state.plan ? findCondition(previous, 'UpdatePending') : undefined;
  const { name, version } = snapshot.wanted.inputs?.chart ?? {};
  return decision.updateOnly
    ? fact(
        'UpdatePending',
        true,
        decision.failure.reason,
        `${name} ${version} is available. ${decision.failure.message}`,
      )
    : undefined;
}

function releaseOf(
  { snapshot, history }: Situation,
  summary: Summary | undefined,
  previous: Status | undefined,
): Status['release'] {
  const newest = history.at(-1);
  if (snapshot.inaccessible) return previous?.release;
  if (!newest?.marks.ownerName || (snapshot.ownership.kind !== 'ours' && snapshot.ownership.kind !== 'free')) {
    return snapshot.ownership.kind === 'ours' ? previous?.release : undefined;
  }
  const fetched = snapshot.wanted.source?.chart;
  const origins = [{ chartDigest: fetched?.digest, sourceRevision: fetched?.sourceRevision }, previous?.release];
  const origin = origins.find((each) => each?.chartDigest && chartMark(each.chartDigest) === newest.marks.chart);
  const same = previous?.release?.revision === newest.revision ? previous.release : undefined;
  return {
    name: snapshot.settings.releaseName,
    namespace: snapshot.settings.targetNamespace,
    revision: newest.revision,
    status: newest.status,
    chart: summary?.chart?.name ?? same?.chart,
    version: summary?.chart?.version ?? same?.version,
    appVersion: summary?.chart?.appVersion ?? same?.appVersion,
    chartDigest: origin?.chartDigest,
    sourceRevision: origin?.sourceRevision,
  };
}

/** A resource that is being deleted is UNINSTALLING, and says how to keep its release, whatever it does or waits for. */
export function whileDeleted(status: Status, resource: HelmRelease): Status {
  const advise = (condition: Condition): Condition =>
    HEADLINE_CONDITIONS.includes(condition.type) && !condition.message.endsWith(HOW_TO_KEEP)
      ? { ...condition, message: `${condition.message}. ${HOW_TO_KEEP}` }
      : condition;
  const conditions = keepsRelease(settingsOf(resource)) ? status.conditions : status.conditions?.map(advise);
  return { ...status, phase: 'UNINSTALLING', conditions };
}

/** Puts a release's situation into words. The same situation gives the same status, so nothing is written twice. */
export class StatusComposer {
  constructor(
    private readonly store: StateStore,
    private readonly redactor: Redactor,
  ) {}

  compose(situation: Situation, summary: Summary | undefined, previous: Status | undefined): Status {
    const { snapshot, decision, history } = situation;
    const headline = headlineOf(situation);
    const facts = [
      ...headlineFacts(headline),
      sourceFact(situation, previous),
      ...objectFacts(situation, previous),
      updateFact(situation, previous),
    ];
    const { source } = snapshot.wanted;
    const sourceBlocks = decision.kind === 'blocked' && decision.failure === source?.failure;
    const nextRetryAt = sourceBlocks ? source?.nextCheckAt : decision.kind === 'backOff' ? decision.until : undefined;
    const sourceFailed = sourceBlocks && headline.reason !== 'InternalError';
    const problems = headline.problems?.length ? headline.problems : isTask(decision) ? undefined : snapshot.health;
    const release = releaseOf(situation, summary, previous);
    return {
      ...this.#frame(headline, facts, snapshot.generation, previous),
      release,
      lastDeployedRevision: snapshot.inaccessible
        ? previous?.lastDeployedRevision
        : release && lastDeployed(history)?.revision,
      failures: (sourceFailed ? source?.failures : this.store.state.failures) || undefined,
      nextRetryAt: nextRetryAt === undefined ? undefined : new Date(nextRetryAt).toISOString(),
      problems: problems?.length ? problems.slice(0, MAX_PROBLEMS).map((problem) => this.#problem(problem)) : undefined,
    };
  }

  /** For when nothing could be observed: only the headline changes. */
  composeHeadline(headline: Headline, generation: number, previous: Status | undefined): Status {
    const others = (previous?.conditions ?? []).filter(({ type }) => !HEADLINE_CONDITIONS.includes(type));
    return { ...previous, ...this.#frame(headline, [...headlineFacts(headline), ...others], generation, previous) };
  }

  /** The status with the parts of the state that it stores. */
  composeState(status: Status | undefined): Status {
    const { ledger, lastHandled, plan } = this.store.state;
    const failure = ledger.failure && { ...ledger.failure, message: this.message(ledger.failure.message) };
    const handled = Object.values(lastHandled).some(Boolean) ? lastHandled : undefined;
    return { ...status, plan, lastHandled: handled, ledger: { ...ledger, failure } };
  }

  message(text: string, reason = ''): string {
    return shortened(oneLine(OWN_WORDS.includes(reason) ? text : this.redactor.redact(text)), MAX_MESSAGE_LENGTH);
  }

  #problem({ kind, namespace, name, reason, message }: Problem): Problem {
    return {
      kind,
      namespace,
      name: printable(name),
      reason: oneLine(reason),
      message: shortened(printable(this.redactor.redact(message)), MAX_PROBLEM_LENGTH),
    };
  }

  #frame(
    headline: Headline,
    facts: (Fact | undefined | false)[],
    observedGeneration: number,
    previous: Status | undefined,
  ): Status {
    const conditions = facts.flatMap((each) => {
      if (!each) return [];
      const old = findCondition(previous, each.type);
      const lastTransitionTime =
        old?.status === each.status ? old.lastTransitionTime : new Date().toISOString().replace(/\.\d+/, '');
      return [
        {
          type: each.type,
          status: each.status,
          reason: oneLine(each.reason),
          message: this.message(each.message, each.reason),
          observedGeneration,
          lastTransitionTime,
        },
      ];
    });
    return this.composeState({ phase: headline.phase, observedGeneration, conditions });
  }
}
