import { expect } from 'chai';
import { Tokens } from '../../../src/cloud/tokens.js';
import { eventually } from '../../support/wait.js';

describe('the cache of cloud tokens', () => {
  const HOUR = 3_600_000;
  const giving =
    (value: string, lifeMs = HOUR) =>
    async () => ({ value, expiresAt: Date.now() + lifeMs });
  const down = () => Promise.reject(new Error('down'));
  const outcome = (kept: Promise<{ value: unknown }>) => kept.then(({ value }) => value, String);

  it('asks once for all who want one key, and again when a server refuses the token', async () => {
    const tokens = new Tokens();
    const asked = [tokens.get('a', giving('first')), tokens.get('a', giving('second')), tokens.get('b', giving('own'))];
    expect(await Promise.all(asked.map(outcome))).to.eql(['first', 'first', 'own']);
    expect(await outcome(tokens.get('a', giving('third')))).to.equal('first');
    expect(await outcome(tokens.get('a', down, true))).to.equal('Error: down');
    expect(await outcome(tokens.get('a', giving('fourth'), true))).to.equal('fourth');
  });

  it('renews a token before it expires, and never gives out one that has', async () => {
    const tokens = new Tokens();
    const { renewAt, expiresAt } = await tokens.get('a', giving('old', 40));
    expect(renewAt).to.be.below(expiresAt);
    await eventually(() => Date.now() >= expiresAt, 'the end of the token');
    expect(await outcome(tokens.get('a', down))).to.equal('Error: down');
    expect(await outcome(tokens.get('a', giving('new')))).to.equal('new');
  });

  it('serves the old token while the cloud is down, and does not ask it each time', async () => {
    const tokens = new Tokens();
    const kept = await tokens.get('a', giving('old'));
    kept.renewAt = 0;
    expect(await outcome(tokens.get('a', down))).to.equal('old');
    expect(await outcome(tokens.get('a', giving('too soon')))).to.equal('old');
  });
});
