import pLimit, { type LimitFunction } from 'p-limit';
import { unlessAborted } from '../../kube/timing.js';

/** Most pressing first. A `follow-up` finishes a render that is already in memory. */
const PRIORITIES = ['follow-up', 'urgent', 'background'] as const;

export interface SlotRequest {
  /** Urgent when absent. */
  priority?: (typeof PRIORITIES)[number] | undefined;
  signal?: AbortSignal | undefined;
}

/**
 * Limits how many programs render at once. Each priority has a line, which feeds the line above it a round at a time.
 * So work waits for at most one round of less pressing work, and none starves.
 */
export class RenderSlots {
  readonly #lines: LimitFunction[];

  constructor(private readonly concurrency: number) {
    this.#lines = PRIORITIES.map(() => pLimit(concurrency));
  }

  /** Whether more work waits than can start in the next round. */
  get hasBacklog(): boolean {
    return this.#lines.reduce((sum, line) => sum + line.pendingCount, 0) > this.concurrency;
  }

  /** Rejects as soon as the signal fires, however long the line. Work that has begun must end by the signal itself. */
  run<T>({ priority = 'urgent', signal }: SlotRequest, work: () => Promise<T>): Promise<T> {
    const join = async (rank: number): Promise<T> => {
      signal?.throwIfAborted();
      return this.#lines[rank]?.(join, rank - 1) ?? work();
    };
    return unlessAborted(join(PRIORITIES.indexOf(priority)), signal);
  }
}
