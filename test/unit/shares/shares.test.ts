import { setImmediate as turn } from 'node:timers/promises';
import { expect } from 'chai';
import fc from 'fast-check';
import { RecordFilter } from '../../../src/helm/render/output.js';
import { FairLine } from '../../../src/shares/fair-line.js';
import { MemoryBudget } from '../../../src/shares/memory-budget.js';
import { eventually } from '../../support/wait.js';

const MIB = 2 ** 20;
const LIMITS = { slots: 1, leaseMs: 3_600_000, total: 9, perNamespace: 9, perRelease: 9 };
const partyOf = (key: string) => ({ namespace: key[0], name: key[1] });

function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

describe('a fair line', () => {
  it('serves in turn by namespace, then by release, and tells of each wait', async () => {
    const [line, served, waits] = [new FairLine(LIMITS), [], []];
    const all = ['a1', 'a1', 'a1', 'a1', 'a2', 'b1', 'b1', 'c1'].map((key) =>
      line.run({ party: partyOf(key), onWait: (is) => key === 'c1' && waits.push(is) }, async () => served.push(key)),
    );
    await Promise.all(all);
    expect(served).to.eql(['a1', 'a1', 'b1', 'c1', 'a2', 'b1', 'a1', 'a1']);
    expect(waits).to.eql([true, false]);
  });

  it("lends slow work's slots to other namespaces, and not to its own", async () => {
    const [line, started, end] = [new FairLine({ ...LIMITS, slots: 2, leaseMs: 1, perNamespace: 2 }), [], gate()];
    const all = ['a1', 'a2', 'a3', 'b1'].map((key) =>
      line.run({ party: partyOf(key) }, () => started.push(key) && end.opened),
    );
    await eventually(() => started.includes('b1'));
    expect(started).to.eql(['a1', 'a2', 'b1']);
    end.open();
    await Promise.all(all);
  });

  it('starves no rank', async () => {
    const [line, served] = [new FairLine(LIMITS), []];
    const ranks = [0, 1, ...Array(20).fill(0)];
    await Promise.all(ranks.map((rank) => line.run({ rank }, async () => served.push(rank))));
    expect(served.indexOf(1)).to.be.within(2, 6);
  });
});

describe('the memory budget', () => {
  it('is never exceeded, and all work ends, however it grows', async () => {
    const job = fc.record({ key: fc.constantFrom('a1', 'a2', 'b1'), steps: fc.array(fc.nat(1000), { maxLength: 4 }) });
    const property = fc.asyncProperty(fc.integer({ min: 256, max: 2000 }), fc.array(job), async (total, jobs) => {
      const [budget, line] = [new MemoryBudget(total * MIB), new FairLine({ ...LIMITS, slots: 3 })];
      let [used, peak] = [0, 0];
      const work = (steps: number[]) => async (room) => {
        let own = 0;
        try {
          for (const bytes of steps.map((step) => Math.min(step * MIB, budget.largest))) {
            room.fit(bytes);
            [used, own] = [used + bytes - own, bytes];
            peak = Math.max(peak, used);
            await turn();
          }
        } finally {
          used -= own;
        }
      };
      const inLine = line.run.bind(line);
      await Promise.all(
        jobs.map(({ key, steps }) => budget.runInLine(inLine, { party: partyOf(key) }, 96 * MIB, work(steps))),
      );
      expect(peak).to.be.at.most(total * MIB);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });

  it('keeps room for ordinary work while large work queues', async () => {
    const [budget, started, end] = [new MemoryBudget(1280 * MIB), [], gate()];
    const all = [1024, 1024, 96].map((size) => budget.run({}, size * MIB, () => started.push(size) && end.opened));
    await turn();
    expect(started).to.eql([1024, 96]);
    end.open();
    await Promise.all(all);
  });
});

describe("the filter for helm's record", () => {
  const filtered = (text: string, size: number) => {
    const [bytes, { keep }, kept] = [Buffer.from(text), new RecordFilter(), []];
    for (let at = 0; at < bytes.length; at += size) kept.push(...keep(bytes.subarray(at, at + size)));
    return Buffer.concat(kept).toString();
  };

  it('passes any small record as it is, in chunks of any size, without the notices before it', () => {
    const property = fc.property(
      fc.jsonValue(),
      fc.jsonValue(),
      fc.integer({ min: 1, max: 9 }),
      (values, data, size) => {
        const record = JSON.stringify({ chart: { values, files: [{ data }], templates: null }, config: values });
        expect(filtered(`This "chart" is {deprecated}\n${record}`, size)).to.equal(record);
      },
    );
    fc.assert(property, { seed: 1, numRuns: 300 });
  });

  it('cuts long notes at any point, and keeps all that follows them', () => {
    const notes = '\u0001é"\\'.repeat(MIB / 4);
    const text = JSON.stringify({ info: { notes, status: 'deployed' }, manifest: notes });
    for (let size = 65_536; size < 65_548; size++) {
      const { info, manifest } = JSON.parse(filtered(text, size));
      expect(info.notes.length).to.be.within(MIB / 2, 0.8 * MIB);
      expect([notes.startsWith(info.notes.slice(0, MIB / 2)), info.status, manifest === notes]).to.eql([
        true,
        'deployed',
        true,
      ]);
    }
  });

  it("empties the chart's large files, and not values that look like them", () => {
    const files = [{ name: 'a\\"]', data: 'x'.repeat(17 * MIB) }];
    const chart = { templates: [{ name: 'b' }], values: { files }, files };
    const record = JSON.parse(filtered(JSON.stringify({ chart, config: { chart: { files } } }), 65_536));
    expect([record.chart.files, record.chart.templates]).to.eql([[], chart.templates]);
    expect([record.chart.values.files, record.config.chart.files].map(([{ data }]) => data.length)).to.eql([
      17 * MIB,
      17 * MIB,
    ]);
  });
});
