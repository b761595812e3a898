import { expect } from 'chai';
import { SET_MARKS } from '../../../src/api/set-marks.js';
import { subjectOfRelease } from '../../../src/notify/helm-release.js';
import { subjectOfSet } from '../../../src/notify/helm-release-set.js';
import { afterAttempt } from '../../../src/notify/outcome.js';
import { enqueue, review } from '../../../src/notify/review.js';
import { TIMING } from '../../../src/notify/timing.js';

const CREATED = Date.parse('2026-01-01T00:00:00Z');

const stages = (...states: string[]) => ({ stages: states.map((state) => ({ state, total: 1, ready: 1 })) });
const TRIAL = { revision: 2, ...stages('Progressing', 'Pending') };
const DONE = { revision: 2, lastCompleteRevision: 2 };
const HALTED = ['FAILED', ['Ready False Halted', 'Stalled True Halted']];
const DEPLOYED = ['DEPLOYED', ['Ready True Deployed']];

/** Each state's phase, conditions as `type status reason`, and other fields. */
const SETS = {
  deployed: DEPLOYED,
  /** It has not seen that a HelmRelease has failed. */
  blind: [...DEPLOYED, { problems: undefined }],
  done: [...DEPLOYED, DONE],
  progressing: ['DEPLOYING', ['Ready False Progressing'], TRIAL],
  soaking: ['DEPLOYING', ['Ready False Soaking'], TRIAL],
  fixing: ['DEPLOYING', ['Ready False Soaking'], { ...TRIAL, revision: 3 }],
  halted: [...HALTED, TRIAL],
  haltedInProd: [...HALTED, { ...TRIAL, ...stages('Complete', 'Halted') }],
  haltedAnew: [...HALTED, { ...TRIAL, revision: 3 }],
  rolledBack: ['FAILED', ['Ready False RolledBack', 'Stalled True RolledBack'], TRIAL],
  invalid: ['FAILED', ['Ready False InvalidSpec', 'Stalled True InvalidSpec'], { ...TRIAL, problems: undefined }],
  unlisted: ['FAILED', ['Ready False TargetsUnavailable'], { problems: undefined }],
  unavailable: ['FAILED', ['Ready False TargetsUnavailable']],
  suspended: ['WAITING', ['Ready False Suspended'], TRIAL],
  gated: ['WAITING', ['Ready False AwaitingApproval'], { ...TRIAL, approval: { id: 'a' } }],
  removing: ['WAITING', ['Ready False AwaitingApproval'], { ...DONE, approval: { id: 'b', destructive: true } }],
};
const RELEASES = {
  ok: ['DEPLOYED', ['Ready True Deployed', 'Healthy True Healthy']],
  failed: ['FAILED', ['Ready False NotReady']],
  stale: ['FAILED', ['Ready False NotReady'], { observedGeneration: 0 }],
  sick: ['DEPLOYED', ['Ready True Deployed', 'Healthy False CrashLoopBackOff']],
};

function statusOf([phase, conditions, more], since: number) {
  const lastTransitionTime = new Date(since).toISOString();
  return {
    ...{ phase, observedGeneration: 1, ...more },
    conditions: conditions
      .map((each) => each.split(' '))
      .map(([type, status, reason]) => ({ type, status, reason, message: 'the cause', lastTransitionTime })),
  };
}

/** From `halted:failed2,ok1`: the set's state, and those of its HelmReleases a and b, each with its revision. */
function subjectsOf(step: string, since: number) {
  const [state, members = 'ok1,ok1'] = step.replace(/[!+]/, '').split(':');
  const releases = members.split(',').map((member, index) => {
    const [target, revision] = ['ab'[index], Number(member.at(-1))];
    const marks = { set: 'shop', lineage: 'l', target, stage: '', revision, id: '', digest: '' };
    const annotations = { [SET_MARKS]: JSON.stringify({ ...marks, fit: '{}', labels: [], annotations: [] }) };
    const labels = { team: 'web' };
    const metadata = { name: `shop-${target}`, namespace: 'apps', uid: target, generation: 1, labels, annotations };
    return { metadata, status: { lastDeployedRevision: revision, ...statusOf(RELEASES[member.slice(0, -1)], since) } };
  });
  const problems = releases
    .filter(({ status }) => status.conditions.some((condition) => condition.status === 'False'))
    .map(({ metadata }) => ({ kind: 'HelmRelease', name: metadata.name, message: 'the cause' }));
  const settled = { revision: 1, lastCompleteRevision: 1, ledger: { lineage: 'l' }, ...stages('Complete', 'Complete') };
  const set = subjectOfSet({
    metadata: { name: 'shop', namespace: 'apps', uid: 'set' },
    spec: { suspend: state === 'suspended' },
    status: { ...settled, problems, ...statusOf(SETS[state], since) },
  });
  return [...releases.map(subjectOfRelease), set];
}

/** All starts out deployed. Each step lasts five minutes, with `!` five seconds, and with `+` an hour. */
function told(story: string, scope = {}) {
  let [ledger, now] = [{}, CREATED - 1000];
  return ['deployed', ...story.split(' ')].flatMap((step) => {
    const subjects = subjectsOf(step, now);
    now += { '!': 5000, '+': 3_600_000 }[step.at(-1)] ?? 300_000;
    const situation = { scope, subjects, now, mayResend: true, reaches: () => true, createdAt: CREATED };
    const look = () => review(ledger, { ...situation, steadyMs: TIMING.steady });
    const { ledger: reviewed, news } = look();
    const queued = enqueue(reviewed, news);
    ledger = afterAttempt(queued, { at: 0, receiver: '1', delivered: queued.outbox ?? [] }, TIMING, 0).ledger;
    expect(look().news, `${step}, again`).to.eql([]);
    return news.map(({ event }) => `${event.type} ${event.name}`);
  });
}

describe('what a Notifier tells of a set', () => {
  const WITH_DEPLOYED = { events: ['Deployed', 'Stalled', 'Recovered'] };
  for (const [story, expected, scope] of [
    ['progressing:ok2,ok1 soaking:ok2,ok1 done:ok2,ok2', 'Deployed shop', WITH_DEPLOYED],
    ['halted:failed2,ok1 done:ok2,ok2', 'Stalled shop, Recovered shop', WITH_DEPLOYED],
    ['progressing:failed2,ok2 halted:failed2,ok2 halted:failed2,sick2 done:ok2,ok2', 'Stalled shop, Recovered shop'],
    ['halted:failed2,failed2 fixing:ok3,failed2+ done:ok3,ok3', 'Stalled shop, Recovered shop'],
    ['halted:sick2,ok1 soaking:ok2,ok1 halted:sick2,ok1', 'Stalled shop'],
    ['halted:failed2,ok1 soaking:ok2,ok1 haltedInProd:ok2,failed2 halted:sick2,failed2', 'Stalled shop, Stalled shop'],
    ['halted:failed2,ok1 haltedAnew:failed3,ok1', 'Stalled shop, Stalled shop'],
    ['invalid halted:failed2,ok1', 'Stalled shop, Stalled shop'],
    ['halted:failed2,ok1 halted:failed2,sick1 halted:failed2,ok1', 'Stalled shop, Unhealthy shop-b, Recovered shop-b'],
    ['rolledBack rolledBack:stale1,ok1+ rolledBack rolledBack:ok1,failed1', 'Stalled shop, Failed shop-b'],
    ['deployed:failed1,ok1 deployed', 'Failed shop-a, Recovered shop-a'],
    ['soaking:failed2,ok2', 'Failed shop-a'],
    ['progressing:failed2,ok1+', 'Failed shop-a'],
    ['suspended:failed2,ok1!', 'Failed shop-a'],
    ['blind:failed1,ok1! unavailable:failed1,failed1 deployed', 'Unhealthy shop, Recovered shop'],
    ['blind:failed1,ok1+', 'Failed shop-a'],
    ['unavailable:sick1,ok1! deployed', ''],
    ['unavailable:sick1,ok1 unavailable:sick1,failed1', 'Unhealthy shop, Failed shop-b'],
    ['unlisted:failed1,ok1', 'Failed shop, Failed shop-a'],
    ['gated invalid gated', 'AwaitingApproval shop', { events: ['AwaitingApproval'] }],
    ['halted:failed2,ok1 removing:ok2,ok2', 'Stalled shop, AwaitingApproval shop, Recovered shop'],
    ['halted:failed2,ok1', 'Failed shop', { events: ['Failed'] }],
    ['halted:sick2,ok1', 'Unhealthy shop-a', { events: ['Unhealthy'] }],
    ['halted:failed2,ok1', 'Failed shop-a', { selector: { matchLabels: { team: 'web' } } }],
  ]) {
    it(`${story}${scope ? `, with ${JSON.stringify(scope)}` : ''}: ${expected || 'nothing'}`, () => {
      expect(told(story, scope).join(', ')).to.equal(expected);
    });
  }
});
