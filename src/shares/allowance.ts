import { MemoryBudget, Outgrown, type Reservation } from './memory-budget.js';
import type { Turn } from './wait.js';

/** A smaller manifest is not counted, so most releases never wait here. */
const FREE_BYTES = 1024 * 1024;
/** A rollout holds the old and the new manifest, each parsed, and every object as it is and as it would be. */
const WEIGHT = 16;
/** Most of that is garbage by the time that it has to wait. */
const IDLE_WEIGHT = 3;
/** A second render may come out a little longer. */
const HEADROOM = 1.1;

class Overdrawn extends Error {
  constructor(readonly size: number) {
    super('other releases are at work on large manifests');
  }
}

/**
 * One release's part of the memory for manifests. It is taken before a render or a record is parsed, and given back
 * when the pass or task ends, or waits for pods. Its holder may wait for a render, and no render waits for it.
 */
export class Allowance {
  #reservation: Reservation | undefined;
  /** Of the largest manifest that it has room for. */
  #size = 0;
  #onWait: Turn['onWait'];
  #waiting: Promise<void> | undefined;

  constructor(
    private readonly budget = new MemoryBudget(),
    private readonly turn: Pick<Turn, 'party' | 'signal'> = {},
  ) {}

  /** Runs a pass or a task, and gives back all that it took. */
  async during<T>(work: () => Promise<T>, onWait?: Turn['onWait']): Promise<T> {
    this.#onWait = onWait;
    try {
      return await work();
    } finally {
      this.#onWait = undefined;
      this.giveBack();
    }
  }

  /** Takes room for a manifest of so many bytes at once, or else throws. Call it only within `run`. */
  fit(size: number): void {
    if (size <= FREE_BYTES) return;
    this.#reservation ??= this.budget.reserve();
    try {
      this.#reservation.fit(size * WEIGHT);
      this.#size = Math.max(this.#size, size);
    } catch (error) {
      throw error instanceof Outgrown ? new Overdrawn(size) : error;
    }
  }

  /** Runs `work`. If that finds no room, it is run again when there is, so nothing of it is held meanwhile. */
  async run<T>(work: () => Promise<T>, signal = this.turn.signal): Promise<T> {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof Overdrawn)) throw error;
        // A release may unpack several records at once, and waits in one place for all.
        this.#waiting ??= this.#reservation
          ?.waitFor({ ...this.turn, signal, onWait: this.#onWait }, error.size * WEIGHT * HEADROOM)
          .finally(() => {
            this.#waiting = undefined;
          });
        await this.#waiting;
      }
    }
  }

  /** For a wait that has the objects in hand, as for a finalizer. It keeps a little room, and takes the rest again after. */
  async idle(wait: Promise<unknown>, signal: AbortSignal): Promise<void> {
    const size = this.#size;
    this.#reservation?.giveBack(size * IDLE_WEIGHT);
    await wait;
    await this.run(async () => this.fit(size), signal);
  }

  /** For the end of the work, or a wait that holds nothing. */
  giveBack(): void {
    this.#size = 0;
    this.#reservation?.giveBack();
  }
}
