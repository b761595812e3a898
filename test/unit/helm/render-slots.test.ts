import { setImmediate as turn } from 'node:timers/promises';
import { expect } from 'chai';
import { RenderSlots } from '../../../src/helm/render/slots.js';

describe('render slots', () => {
  it('let pressing work wait for one round of other work, and drop what is no longer wanted', async () => {
    const slots = new RenderSlots(1);
    const started: string[] = [];
    const first = new AbortController();
    const run = (name, priority, signal?) =>
      slots.run({ priority, signal }, async () => {
        started.push(name);
        if (!first.signal.aborted) await new Promise((resolve) => first.signal.addEventListener('abort', resolve));
      });
    const unwanted = new AbortController();
    const all = ['periodic 1', 'periodic 2', 'periodic 3'].map((name) => run(name, 'background'));
    const dropped = run('dropped', 'background', unwanted.signal);
    await turn();
    all.push(run('edit 1', 'urgent'), run('edit 2', 'urgent'), run('kustomize', 'follow-up'));

    unwanted.abort('edited');
    expect(await dropped.catch((reason) => reason)).to.equal('edited');
    expect([started, slots.hasBacklog]).to.eql([['periodic 1'], true]);
    first.abort();
    await Promise.all(all);
    expect(started).to.eql(['periodic 1', 'kustomize', 'edit 1', 'edit 2', 'periodic 2', 'periodic 3']);
  });
});
