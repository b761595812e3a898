import { setImmediate as turn } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { KeyedQueue } from '../../../src/operator/queue.js';
import { eventually } from '../../support/wait.js';

/** A queue whose runs last until the test finishes them. */
function heldQueue() {
  const started: string[] = [];
  const running = new Map<string, () => void>();
  const queue = new KeyedQueue((key) => {
    started.push(key);
    return new Promise((resolve) => running.set(key, resolve));
  });
  const finish = async (key: string) => {
    running.get(key)();
    await turn();
    await turn();
  };
  return { queue, started, finish };
}

describe('the keyed queue', () => {
  it('merges a burst of adds into one run, and those during a run into one more', async () => {
    const { queue, started, finish } = heldQueue();
    for (let count = 0; count < 5; count++) queue.add('a');
    await turn();
    await finish('a');
    expect(started).to.eql(['a']);
    queue.add('a');
    await turn();
    for (let count = 0; count < 5; count++) queue.add('a');
    await finish('a');
    await finish('a');
    expect(started).to.eql(['a', 'a', 'a']);
    expect(queue.has('a')).to.equal(false);
  });

  it('starts urgent keys ahead of waiting ones, and lets stuck background work hold up nothing', async () => {
    const { queue, started } = heldQueue();
    for (const key of 'abcdef') queue.add(key, 'background');
    expect(queue.depth).to.equal(2);
    queue.add('f');
    await eventually(() => started.length === 6);
    expect(started.join('')).to.equal('abcdfe');
  });

  it('keeps one timer for each key, and does not fire one that overflows a Node timer', async () => {
    const { queue, started } = heldQueue();
    queue.wakeAt('far', Date.now() + 1000 * 3_600_000);
    queue.wakeAt('cleared', Date.now());
    queue.wakeAt('cleared', undefined);
    queue.wakeAt('moved', Date.now());
    queue.wakeAt('moved', Date.now() + 3_600_000);
    queue.wakeAt('near', Date.now() + 20);
    await eventually(() => started.includes('near'));
    expect(started).to.eql(['near']);
    void queue.stop();
  });

  it('stops only when what runs has ended, and starts nothing more', async () => {
    const { queue, started, finish } = heldQueue();
    queue.add('a');
    await turn();
    queue.add('a');
    queue.add('b');
    let stopped = false;
    void queue.stop().then(() => {
      stopped = true;
    });
    await turn();
    expect(stopped).to.equal(false);
    await finish('a');
    expect([stopped, started]).to.eql([true, ['a']]);
  });

  it('never runs a key twice at once, and starts a run after every add', async () => {
    const step = fc.tuple(fc.constantFrom(...'abcdefg'), fc.constantFrom('urgent', 'background'), fc.nat(2));
    const property = fc.asyncProperty(fc.array(step, { maxLength: 40 }), async (steps) => {
      const [owed, running] = [new Set(), new Set()];
      let overlaps = 0;
      const queue = new KeyedQueue(async (key) => {
        if (running.has(key)) overlaps++;
        running.add(key);
        owed.delete(key);
        await turn();
        await turn();
        running.delete(key);
      });
      for (const [key, priority, turns] of steps) {
        owed.add(key);
        queue.add(key, priority);
        for (let count = 0; count < turns; count++) await turn();
      }
      while (steps.some(([key]) => queue.has(key))) await turn();
      expect([overlaps, [...owed]]).to.eql([0, []]);
    });
    await fc.assert(property, { seed: 6, numRuns: 200 });
  });
});
