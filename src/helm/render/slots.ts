import type { Allowance } from '../../shares/allowance.js';
import { FairLine } from '../../shares/fair-line.js';
import type { MemoryBudget, Room } from '../../shares/memory-budget.js';
import type { Turn } from '../../shares/wait.js';

/** Most pressing first. A `follow-up` finishes a render that is already in memory. */
const PRIORITIES = ['follow-up', 'urgent', 'background'] as const;
/** A slower render no longer keeps other namespaces waiting. */
const LEASE_MS = 1500;
const SLOW_RENDERS_PER_SLOT = 3;
/** What helm takes for a chart of ordinary size. */
const FIRST_BYTES = 96 * 1024 * 1024;

export interface SlotRequest extends Omit<Turn, 'rank'> {
  /** Urgent when absent. */
  priority?: (typeof PRIORITIES)[number] | undefined;
  /** What the output draws on, once it has left its slot. */
  allowance?: Allowance | undefined;
}

/** Limits how many programs render at once, and the memory that they take together. */
export class RenderSlots {
  readonly #line: FairLine;

  constructor(
    private readonly concurrency: number,
    private readonly memory: MemoryBudget,
  ) {
    this.#line = new FairLine({
      slots: concurrency,
      leaseMs: LEASE_MS,
      total: concurrency * (1 + SLOW_RENDERS_PER_SLOT),
      perNamespace: concurrency,
      perRelease: concurrency,
    });
  }

  /** Whether more work waits than can start in the next round. */
  get hasBacklog(): boolean {
    return this.#line.waiting > this.concurrency;
  }

  /** Work that outgrows its room is run again. Rejects as soon as the signal fires, if the work has not begun. */
  run<T>(request: SlotRequest, work: (room: Room) => Promise<T>): Promise<T> {
    const { priority = 'urgent', party, signal, onWait, allowance } = request;
    const turn = { party, signal, onWait, rank: PRIORITIES.indexOf(priority) };
    const inSlot = (): Promise<T> =>
      this.memory.runInLine((each, start) => this.#line.run(each, start), turn, FIRST_BYTES, work);
    return allowance ? allowance.run(inSlot, signal) : inSlot();
  }
}
