import { getEventListeners } from 'node:events';
import { expect } from 'chai';
import { linkedAbort, sleep, unlessAborted } from '../../../src/kube/timing.js';

describe('followers of a signal', () => {
  it('share one listener, and get its reason unless they were released', async () => {
    const parent = new AbortController();
    const [released, ...linked] = Array.from({ length: 100 }, () => linkedAbort(undefined, parent.signal));
    const waits = [sleep(Number.POSITIVE_INFINITY, parent.signal), unlessAborted(new Promise(() => {}), parent.signal)];
    expect(getEventListeners(parent.signal, 'abort')).to.have.length(1);

    released.release();
    parent.abort('stop');
    expect(released.signal.aborted).to.equal(false);
    for (const { signal } of [...linked, linkedAbort(parent.signal)]) expect(signal.reason).to.equal('stop');
    for (const wait of [...waits, sleep(Number.POSITIVE_INFINITY, parent.signal)])
      expect(await wait.catch((reason) => reason)).to.equal('stop');
  });
});
