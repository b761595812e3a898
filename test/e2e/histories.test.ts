import { expect } from 'chai';
import { runHistories, THIS_CHECKOUT } from '../histories/run.js';

/** The first seeds have every kind of step and origin. The others once found a fault. */
const SEEDS = [...Array.from({ length: 24 }, (_, index) => index + 1), 96, 98, 149];

describe('generated histories', () => {
  it('leave what a fresh install gives, plus the fields that no revision set', async () => {
    // Shrinking takes minutes, and each report has the command that does it.
    const options = { histories: SEEDS, lanes: 4, operator: THIS_CHECKOUT, keepGoing: false, shrink: false };
    const { played, reports } = await runHistories(options);
    if (reports.length > 0) expect.fail(reports.join('\n\n'));
    expect(played).to.equal(SEEDS.length);
  }).timeout(600_000);
});
