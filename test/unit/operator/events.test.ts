import { expect } from 'chai';
import { EventRecorder } from '../../../src/operator/events.js';
import { createLogger } from '../../../src/telemetry/logger.js';

function recorder() {
  const [written, logged] = [[], []];
  const clock = { time: 0, now: () => clock.time };
  const client = { request: async (_method, _path, { body }) => written.push(body.involvedObject.name) };
  const logger = createLogger('info', { write: (line) => logged.push(line) });
  const events = new EventRecorder(client, logger, 'default', clock);
  /** Gives how many of them were written. */
  const record = (name, count) => {
    const before = written.length;
    const resource = { metadata: { name, namespace: 'apps', uid: name } };
    for (let index = 0; index < count; index++) events.record(resource, 'Warning', 'Drifted', `change ${index}`);
    return written.length - before;
  };
  return { record, clock, logged };
}

describe('the Events of a resource', () => {
  it('are limited to a burst, and then to one in each half minute', () => {
    const { record, clock } = recorder();
    expect(record('web', 100)).to.equal(25);
    clock.time += 29_000;
    expect(record('web', 100)).to.equal(0);
    clock.time += 1000;
    expect(record('web', 100)).to.equal(1);
    clock.time += 86_400_000;
    expect(record('web', 100)).to.equal(25);
  });

  it("do not count against another's limit, and are all logged", () => {
    const { record, logged } = recorder();
    expect([record('web', 100), record('db', 3), record('web', 1)]).to.eql([25, 3, 0]);
    expect(logged).to.have.length(104);
  });
});
