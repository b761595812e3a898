import pLimit, { type LimitFunction } from 'p-limit';
import type { Priority } from '../kube/queue.js';
import { unlessAborted } from '../kube/timing.js';

export interface Turn {
  /** Urgent when absent. */
  priority?: Priority | undefined;
  signal?: AbortSignal | undefined;
}

/**
 * Limits how many renders run at once. Background work joins the line only a round at a time, so urgent work waits for
 * one round of it at most, and neither starves.
 */
export class RenderSlots {
  readonly #line: LimitFunction;
  readonly #background: LimitFunction;

  constructor(concurrency: number) {
    this.#line = pLimit(concurrency);
    this.#background = pLimit(concurrency);
  }

  /** Whether more work waits than can start in the next round. */
  get hasBacklog(): boolean {
    return this.#line.pendingCount + this.#background.pendingCount > this.#line.concurrency;
  }

  /** Rejects as soon as the signal fires, however long the line. Work that has begun must end by the signal itself. */
  run<T>({ priority, signal }: Turn, work: () => Promise<T>): Promise<T> {
    const inLine = (): Promise<T> =>
      this.#line(() => {
        signal?.throwIfAborted();
        return work();
      });
    return unlessAborted(priority === 'background' ? this.#background(inLine) : inLine(), signal);
  }
}
