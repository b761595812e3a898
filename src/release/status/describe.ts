import { isLastingWait } from '../../api/failure.js';
import { type AllMasked, type Masked, secretFree, words } from '../../api/masked.js';
import { asksToReconcile, type HelmRelease, keepsRelease, settingsOf } from '../../api/release.js';
import type { Condition, Status } from '../../api/status.js';
import { oneLine, shortened } from '../../api/text.js';
import { describeDrift } from '../../health/drift/drift.js';
import { currentLife, lastDeployed, type RecordInfo } from '../../helm/records/history.js';
import type { Summary } from '../../helm/records/revisions.js';
import { summarize } from '../../objects/problems.js';
import { chartMark } from '../actions/context.js';
import { isExternal } from '../changes/causes.js';
import { isTask } from '../decide/decision.js';
import type { StateStore } from '../state/reducer.js';
import { type Headline, headlineOf, needsPerson, type Situation } from './headline.js';
import { conditionIn, MAX_MESSAGE_LENGTH, type MaskedStatus, type StatusMasker } from './masking.js';

type Fact = Pick<Condition, 'type' | 'status' | 'reason'> & { message: Masked };

const MAX_PROBLEMS = 100;
const HEADLINE_CONDITIONS = ['Ready', 'Reconciling', 'Stalled'];
const HOW_TO_KEEP = words`To keep the release instead, set deletionPolicy to Orphan`;

function fact(type: string, holds: boolean, reason: string, message: Masked): Fact {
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

function sourceFact({ snapshot, mask }: Situation, previous: MaskedStatus | undefined): Fact | undefined {
  const { chart, failure } = snapshot.wanted.source ?? {};
  if (failure) return fact('SourceReady', false, failure.reason, mask(failure.message));
  return chart
    ? fact('SourceReady', true, 'Fetched', secretFree(`${chart.name} ${chart.version}`))
    : conditionIn(previous, 'SourceReady');
}

/** What is known of the deployed objects. While a reading fails, the last one stands. */
function objectFacts(
  { snapshot, decision, history, mask }: Situation,
  previous: MaskedStatus | undefined,
): (Fact | undefined | false)[] {
  const { health, drift, settings, ownership } = snapshot;
  const newest = currentLife(history).at(-1);
  if (isTask(decision) || ownership.kind !== 'ours' || snapshot.deletion || !newest) return [];
  const last = (type: string): Fact | undefined =>
    newest.status === 'deployed' ? conditionIn(previous, type) : undefined;
  const { tests } = newest.marks;
  return [
    health
      ? fact(
          'Healthy',
          health.length === 0,
          snapshot.startingUntil ? 'Progressing' : (health[0]?.reason ?? 'Healthy'),
          health.length > 0 ? mask(summarize(health)) : words`All objects are ready`,
        )
      : last('Healthy'),
    settings.driftMode !== 'Off' &&
      (drift
        ? fact(
            'Drifted',
            drift.length > 0,
            drift.length > 0 ? 'Drifted' : 'InSync',
            drift.length > 0 ? mask(describeDrift(drift)) : words`The objects match the release`,
          )
        : last('Drifted')),
    tests !== undefined &&
      fact(
        'Tested',
        tests === 'passed',
        tests === 'passed' ? 'Passed' : 'TestFailed',
        words`The tests of revision ${newest.revision} ${secretFree(tests)}`,
      ),
  ];
}

function updateFact({ decision, snapshot, mask }: Situation, previous: MaskedStatus | undefined): Fact | undefined {
  if (decision.kind !== 'planWaits')
    return decision.kind === 'settled' && snapshot.state.plan ? conditionIn(previous, 'UpdatePending') : undefined;
  const { name, version } = snapshot.wanted.inputs?.chart ?? {};
  return decision.updateOnly
    ? fact(
        'UpdatePending',
        true,
        decision.failure.reason,
        words`${secretFree(`${name} ${version}`)} is available. ${mask(decision.failure.message)}`,
      )
    : undefined;
}

/** A record's note was masked before it was stored. Where the record has none, or has not been read, status stands. */
function changeOf(
  newest: RecordInfo,
  summary: Summary | undefined,
  same: Status['release'],
): Partial<Status['release']> {
  if (isExternal(newest)) return { causes: ['External'] };
  const { causes, changedValues, moreChangedValues, by } = summary?.change ?? same ?? {};
  return { causes, changedValues: changedValues?.length ? changedValues : undefined, moreChangedValues, by };
}

function releaseOf(
  { snapshot, history }: Situation,
  summary: Summary | undefined,
  previous: MaskedStatus | undefined,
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
    ...changeOf(newest, summary, same),
  };
}

/** The `observe` token is given back only with an outcome, so that a client can wait on that one field. */
function observedToken({ snapshot: { requests, state }, decision }: Situation, headline: Headline): string | undefined {
  const isUnderWay = isTask(decision) || asksToReconcile(state.seen, state.lastHandled);
  const isOutcome = headline.phase === 'WAITING' ? isLastingWait(headline.reason) : headline.phase !== 'DEPLOYING';
  return isOutcome && !isUnderWay ? requests.observe : undefined;
}

/** A resource that is being deleted is UNINSTALLING, and says how to keep its release, whatever it does or waits for. */
export function whileDeleted(status: MaskedStatus, resource: HelmRelease): MaskedStatus {
  const advise = (condition: AllMasked<Condition>): AllMasked<Condition> =>
    HEADLINE_CONDITIONS.includes(condition.type) && !condition.message.endsWith(HOW_TO_KEEP)
      ? { ...condition, message: words`${condition.message}. ${HOW_TO_KEEP}` }
      : condition;
  const conditions = keepsRelease(settingsOf(resource)) ? status.conditions : status.conditions?.map(advise);
  return { ...status, phase: 'UNINSTALLING', conditions };
}

/** Puts a release's situation into words. The same situation gives the same status, so nothing is written twice. */
export class StatusComposer {
  constructor(
    private readonly store: StateStore,
    private readonly masker: StatusMasker,
  ) {}

  compose(situation: Situation, summary: Summary | undefined, previous: MaskedStatus | undefined): MaskedStatus {
    const { snapshot, decision, history } = situation;
    this.#addNames(situation);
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
    const release = secretFree(releaseOf(situation, summary, previous));
    return {
      ...this.#frame(headline, facts, snapshot.generation, previous),
      observedToken: secretFree(observedToken(situation, headline)),
      release,
      lastDeployedRevision: snapshot.inaccessible
        ? previous?.lastDeployedRevision
        : release && lastDeployed(history)?.revision,
      failures: (sourceFailed ? source?.failures : this.store.state.failures) || undefined,
      nextRetryAt: nextRetryAt === undefined ? undefined : secretFree(new Date(nextRetryAt).toISOString()),
      problems: problems?.length
        ? problems.slice(0, MAX_PROBLEMS).map((problem) => this.masker.problem(problem))
        : undefined,
    };
  }

  /** For when nothing could be observed: only the headline changes. */
  composeHeadline(headline: Headline, generation: number, previous: MaskedStatus | undefined): MaskedStatus {
    const others = (previous?.conditions ?? []).filter(({ type }) => !HEADLINE_CONDITIONS.includes(type));
    const frame = this.#frame(headline, [...headlineFacts(headline), ...others], generation, previous);
    return { ...previous, ...frame, observedToken: undefined };
  }

  /** The status with the parts of the state that it stores. */
  composeState(status: MaskedStatus | undefined): MaskedStatus {
    const { ledger, lastHandled, plan } = this.store.state;
    const { masker } = this;
    const handled = Object.values(lastHandled).some(Boolean) ? lastHandled : undefined;
    return {
      ...status,
      plan: plan && masker.plan(plan),
      lastHandled: secretFree(handled),
      ledger: masker.ledger(ledger),
    };
  }

  /** The names in this situation stay readable, also those that only a stored status knows. */
  #addNames({ snapshot: { settings, wanted, state, health } }: Situation): void {
    const { redactor } = this.masker;
    redactor.addNames(settings.releaseName, settings.targetNamespace, wanted.source?.chart?.name, state.plan?.id);
    for (const ref of [...(state.plan?.changes ?? []), ...state.problems, ...(health ?? [])])
      redactor.addReference(ref);
  }

  #frame(
    headline: Headline,
    facts: (Fact | undefined | false)[],
    observedGeneration: number,
    previous: MaskedStatus | undefined,
  ): MaskedStatus {
    const conditions = facts.flatMap((each) => {
      if (!each) return [];
      const old = conditionIn(previous, each.type);
      const lastTransitionTime =
        old?.status === each.status ? old.lastTransitionTime : new Date().toISOString().replace(/\.\d+/, '');
      return [
        {
          type: secretFree(each.type),
          status: each.status,
          reason: this.masker.reason(each.reason),
          message: shortened(oneLine(each.message), MAX_MESSAGE_LENGTH),
          observedGeneration,
          lastTransitionTime: secretFree<string>(lastTransitionTime),
        },
      ];
    });
    return this.composeState({ phase: headline.phase, observedGeneration, conditions });
  }
}
