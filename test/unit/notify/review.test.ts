import { expect } from 'chai';
import { subjectOfRelease } from '../../../src/notify/helm-release.js';
import { afterAttempt } from '../../../src/notify/outcome.js';
import { Pacer } from '../../../src/notify/pacer.js';
import { enqueue, review } from '../../../src/notify/review.js';
import { TIMING } from '../../../src/notify/timing.js';

const CREATED = Date.parse('2026-01-01T00:00:00Z');
const ALL = ['Deployed', 'Failed', 'Stalled', 'AwaitingApproval', 'Unhealthy', 'Drifted', 'Recovered'];

/** Each state's phase, conditions as `type status reason`, and other fields. */
const STATES = {
  deployed: ['DEPLOYED', ['Ready True Deployed', 'Healthy True Healthy']],
  upgraded: ['DEPLOYED', ['Ready True Deployed', 'Healthy True Healthy'], { lastDeployedRevision: 2 }],
  deploying: ['DEPLOYING', ['Ready False Progressing']],
  failed: ['FAILED', ['Ready False NotReady']],
  rolledBack: ['FAILED', ['Ready False RolledBack'], { lastDeployedRevision: 3 }],
  failedAnew: ['FAILED', ['Ready False HookFailed'], { observedGeneration: 2 }],
  stalled: ['FAILED', ['Ready False RetryLimitReached', 'Stalled True RetryLimitReached']],
  held: ['WAITING', ['Ready False HeldAtRevision', 'Healthy True Healthy'], { lastDeployedRevision: 3 }],
  heldUnhealthy: ['WAITING', ['Ready False Frozen', 'Healthy False CrashLoop']],
  starting: ['DEPLOYED', ['Ready True Deployed', 'Healthy False Progressing']],
  unhealthy: ['DEPLOYED', ['Ready True Deployed', 'Healthy False CrashLoopBackOff']],
  drifted: ['DEPLOYED', ['Ready True Deployed', 'Drifted True Drifted']],
  planA: ['WAITING', ['Ready False AwaitingApproval'], { plan: { id: 'a' } }],
  planB: ['WAITING', ['Ready False AwaitingApproval'], { plan: { id: 'b' } }],
  update: ['DEPLOYED', ['Ready True Deployed', 'UpdatePending True AwaitingApproval'], { plan: { id: 'c' } }],
  window: ['WAITING', ['Ready False OutsideWindow'], { plan: { id: 'd' } }],
};

function subject(state: string, since: number, index = 0, message = 'the cause') {
  const [phase, conditions, more] = STATES[state];
  const lastTransitionTime = new Date(since).toISOString();
  return subjectOfRelease({
    metadata: { name: `web-${index}`, namespace: 'apps', uid: String(index) },
    status: {
      ...{ phase, observedGeneration: 1, lastDeployedRevision: 1, ...more },
      conditions: conditions
        .map((each) => each.split(' '))
        .map(([type, status, reason]) => ({ type, status, reason, message, lastTransitionTime })),
    },
  });
}

const situation = (subjects, now: number, scope = {}, mayResend = true) => ({
  ...{ scope, subjects, now, mayResend },
  reaches: () => true,
  createdAt: CREATED,
  steadyMs: TIMING.steady,
});

const delivered = (ledger) => afterAttempt(ledger, { at: 0, receiver: '1', delivered: ledger.outbox ?? [] }, TIMING, 0);

/** The first state is older than the Notifier. Each lasts five minutes, or with `!` five seconds. */
function told(story: string, events?: string[]) {
  let [ledger, now] = [{}, CREATED - 1000];
  return story.split(' ').flatMap((step) => {
    const subjects = step === 'gone' ? [] : [subject(step.replace('!', ''), now)];
    now += step.endsWith('!') ? 5000 : 300_000;
    const reviewed = review(ledger, situation(subjects, now, { events }));
    ledger = delivered(enqueue(reviewed.ledger, reviewed.news)).ledger;
    expect(review(ledger, situation(subjects, now, { events })), `${step}, again`).to.deep.include({ news: [] });
    return reviewed.news.map(({ event }) => event.type);
  });
}

describe('what a Notifier tells', () => {
  for (const [story, expected, events] of [
    [`deployed deploying ${'failed '.repeat(12)}deploying upgraded`, 'Failed Recovered'],
    ['deployed failed deploying failedAnew rolledBack held deploying upgraded', 'Failed Recovered'],
    ['deployed failed stalled failed stalled deployed failed', 'Failed Stalled Recovered Failed'],
    ['deployed stalled deployed', 'Failed', ['Failed']],
    ['deployed failed deployed stalled deployed', 'Stalled Recovered', ['Stalled', 'Recovered']],
    ['deployed failed unhealthy deployed', 'Failed Recovered'],
    ['deployed starting unhealthy! deployed', ''],
    ['deployed unhealthy deployed! unhealthy deployed! starting unhealthy deployed', 'Unhealthy Recovered'],
    ['deployed planA deploying planA planB window update', 'AwaitingApproval AwaitingApproval AwaitingApproval'],
    ['deployed upgraded drifted', ''],
    ['deployed deploying deployed deploying upgraded', 'Deployed', ALL],
    ['deployed failed upgraded', 'Failed Recovered', ALL],
    ['deployed rolledBack held upgraded', 'Failed Deployed', ['Failed', 'Deployed']],
    ['deployed drifted deploying drifted deployed drifted', 'Drifted Drifted', ALL],
    ['deployed failed gone deployed', 'Failed'],
    ['failed failed deployed', '', ALL],
    ['failed failedAnew deployed', 'Failed Recovered'],
    ['planA planA', ''],
    ['deploying failed', 'Failed'],
  ]) {
    it(`${story}${events ? `, of ${events}` : ''}: ${expected || 'nothing'}`, () => {
      expect(told(story, events).join(' ')).to.equal(expected);
    });
  }

  it('takes what an edit newly asks for as old, and still tells the rest', () => {
    const { ledger } = review({}, situation([], CREATED));
    const subjects = [subject('drifted', CREATED + 1, 1), subject('failed', CREATED + 1, 2)];
    const { news } = review(ledger, situation(subjects, CREATED + 2, { events: ALL }));
    expect(news.map(({ event }) => event.type)).to.eql(['Failed']);
  });

  it('asks to be woken when lost health will have lasted', () => {
    const { until } = review({}, situation([subject('unhealthy', CREATED)], CREATED));
    expect(until).to.equal(CREATED + TIMING.steady);
  });

  it('keeps a failure and its end in order while the receiver is down', () => {
    let ledger = {};
    for (const state of ['failed', 'deployed']) {
      const reviewed = review(ledger, situation([subject(state, CREATED)], CREATED));
      ledger = enqueue(reviewed.ledger, reviewed.news);
    }
    expect(ledger.outbox.map(({ type }) => type)).to.include.ordered.members(['Failed', 'Recovered']);
  });

  it('tells of lost health, and of its return, while a change is held', () => {
    expect(told('deployed heldUnhealthy held deployed')).to.eql(['Unhealthy', 'Recovered']);
    expect(told('deployed heldUnhealthy held')).to.eql(['Unhealthy', 'Recovered']);
  });

  it('sends again what was given up, a recovery too, under the same id', () => {
    let [ledger, now] = [review({}, situation([], CREATED)).ledger, CREATED];
    const look = (state: string, mayResend = true) => {
      now += 300_000;
      const reviewed = review(ledger, situation([subject(state, CREATED + 1)], now, {}, mayResend));
      ledger = enqueue(reviewed.ledger, reviewed.news);
      return ledger.outbox ?? [];
    };
    for (const state of ['failed', 'deployed']) {
      const events = look(state);
      const refused = { message: '404', isPassing: false, events };
      ({ ledger } = afterAttempt(ledger, { at: now, receiver: '1', delivered: [], refused }, TIMING, 0));
      expect(look(state, false)).to.eql([]);
      expect(look(state).map(({ id, type }) => [id, type])).to.eql([[events[0].id, events[0].type]]);
      ({ ledger } = delivered(ledger));
    }
    expect([look('deployed'), ledger.entries]).to.eql([[], undefined]);
  });

  it('keeps status small with 5,000 long failures, and loses none', () => {
    const subjects = Array.from({ length: 5000 }, (_, index) => subject('failed', CREATED, index, 'x'.repeat(800)));
    const names = [];
    for (let ledger = {}; names.length < 5000; ) {
      const reviewed = review(ledger, situation(subjects, CREATED));
      const full = enqueue(reviewed.ledger, reviewed.news);
      expect(JSON.stringify(full).length).to.be.below(800_000);
      names.push(...full.outbox.map(({ name }) => name));
      ledger = delivered(full).ledger;
    }
    expect([names.length, new Set(names).size]).to.eql([5000, 5000]);
  });

  it('gives up after about an hour, and tells a lasting failure again only once the receiver may work', () => {
    const subjects = [subject('failed', CREATED)];
    const first = review({}, situation(subjects, CREATED));
    let [ledger, at] = [enqueue(first.ledger, first.news), 0];
    while (ledger.outbox) {
      const refused = { message: 'down', isPassing: true, events: ledger.outbox };
      ledger = afterAttempt(ledger, { at, receiver: '1', delivered: [], refused }, TIMING, 0.5).ledger;
      at = Date.parse(ledger.failure.retryAt) || at;
    }
    expect(at / 60_000).to.be.within(50, 70);
    expect(review(ledger, situation(subjects, CREATED, {}, false)).news).to.eql([]);
    expect(review(ledger, situation(subjects, CREATED)).news).to.have.length(1);
    expect(review(ledger, situation([subject('deployed', CREATED)], CREATED)).news).to.eql([]);
  });
});

describe('the pace of messages', () => {
  /** How many messages 500 failures make if they are spread over so many seconds. */
  function messagesFor(seconds: number) {
    const pacer = new Pacer(TIMING);
    let [queued, sent, messages] = [0, 0, 0];
    for (let now = 0; sent < 500; now += 250) {
      const failed = Math.min(500, Math.ceil((now / (seconds * 1000)) * 500));
      const news = Array.from({ length: failed - queued }, (_, index) => ({ event: { key: String(queued + index) } }));
      if (pacer.gatheredAt(news, now) <= now) queued = failed;
      if (queued > sent && pacer.notBefore <= now) {
        pacer.delivered(queued - sent, now);
        [sent, messages] = [queued, messages + 1];
      }
    }
    return messages;
  }

  it('makes a few of a burst, even if it lasts for minutes', () => {
    expect([5, 60, 300].map(messagesFor)).to.eql([1, 2, 4]);
  });
});
