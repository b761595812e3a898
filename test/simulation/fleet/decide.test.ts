import { expect } from 'chai';
import { play, type Sabotage } from './schedule.js';

const SCHEDULES = Number(process.env.WINDVANE_SCHEDULES ?? 2000);

function playAll(count: number, size: number, sabotage?: Sabotage) {
  const reasons = new Set();
  for (let seed = 1; seed <= count; seed++) {
    const outcome = play(seed, size, sabotage);
    for (const reason of outcome.reasons) reasons.add(reason);
    if (outcome.violations.length > 0) return { wrong: outcome, reasons };
  }
  return { reasons };
}

const inStages =
  (change): Sabotage =>
  ({ stages }) => ({ stages: stages.map((stage) => ({ ...stage, ...change })) });
const inMembers =
  (change): Sabotage =>
  ({ members }) => ({ members: members.map((member) => ({ ...member, ...change(member) })) });

describe("a set's decisions, in seeded schedules of failures, edits and restarts,", function () {
  this.timeout(Math.max(600_000, SCHEDULES * 100));

  for (const [size, count] of [
    [2000, Math.ceil(SCHEDULES / 200)],
    [12, Math.ceil(SCHEDULES / 8)],
  ]) {
    it(`keep every promise with ${size} targets, and end with all of them deployed`, () => {
      const { wrong, reasons } = playAll(count, size);
      expect(wrong?.violations, `seed ${wrong?.seed}`).to.equal(undefined);
      const rare = count >= 10 ? ['Halted', 'RolledBack'] : [];
      expect([...reasons]).to.include.members([
        'Deployed',
        'Soaking',
        'AwaitingApproval',
        'TargetsUnavailable',
        ...rare,
      ]);
    });
  }

  for (const [what, sabotage, violation] of [
    ['a soak is cut short', inStages({ soak: '1m' }), /for its soak/],
    ['an approval is not asked for', inStages({ approval: false }), /not approved/],
    ['maxParallel is passed', inStages({ maxParallel: '100%' }), /change at once/],
    ['more clusters may be down', inStages({ maxUnreachable: '100%' }), /for its soak|DEPLOYED is not true/],
    [
      'a failure counts as ready',
      inMembers(({ standing }) => standing === 'failed' && { standing: 'ready' }),
      /soak|DEPLOYED/,
    ],
    ['a suspension is overlooked', inMembers(() => ({ isPaused: false })), /it is (Suspended|HeldAtRevision)/],
    ['a hand edit is overlooked', inMembers(() => ({ differs: undefined })), /stuck/],
    ['targets are removed unasked', () => ({ removal: 'Uninstall' }), /nobody asked/],
  ]) {
    it(`are caught if ${what}`, () => {
      expect(playAll(200, 12, sabotage).wrong?.violations.join()).to.match(violation);
    });
  }
});
