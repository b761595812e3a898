import { Rota } from './rota.js';
import { type Turn, type Waiter, waitInRota } from './wait.js';

const MIB = 1024 * 1024;
/** What is kept for ordinary work, whatever large work takes. Work that needs more than this is large. */
const ORDINARY_BYTES = { least: 96 * MIB, most: 256 * MIB, share: 1 / 5 };
/** Room grows by more than is asked, so that work which is growing need not ask at each step. */
const HEADROOM = 1.25;

/** The memory that one piece of work may use. */
export interface Room {
  /** Says how much the work uses now. If the budget has no more, this throws, and the work is run again later. */
  fit(bytes: number): void;
}

/** Room that its holder asks for and gives back itself. It starts empty. */
export interface Reservation extends Room {
  /** Gives back what it has, and waits its turn for this much. */
  waitFor(turn: Turn, bytes: number): Promise<void>;
  /** Keeps no more than `kept`. */
  giveBack(kept?: number): void;
}

/** Work must let this pass, and must be safe to run again from the top. */
export class Outgrown extends Error {
  constructor(readonly bytes: number) {
    super('the memory budget is in use');
  }
}

type Claim = Waiter & { bytes: number };

/**
 * Memory that many pieces of work share. Nobody knows beforehand what each needs, so work starts with little room,
 * which grows while the budget allows. Work that outgrows it is ended, and waits its turn for more. No work waits for a
 * budget of which it holds some, so none can block another for good.
 */
export class MemoryBudget {
  /** The most that one piece of work can have. */
  readonly largest: number;
  readonly #ordinary: number;
  readonly #waiting = { ordinary: new Rota<Claim>(), large: new Rota<Claim>() };
  readonly #used = { ordinary: 0, large: 0 };

  constructor(private readonly total = Number.MAX_SAFE_INTEGER) {
    const { least, most, share } = ORDINARY_BYTES;
    this.#ordinary = Math.floor(Math.min(Math.max(total * share, least), most, total / 2));
    this.largest = total - this.#ordinary;
  }

  /** Runs `work` with room for `bytes` at first, and again for as long as it outgrows its room. */
  run<T>(turn: Turn, bytes: number, work: (room: Room) => Promise<T>): Promise<T> {
    return this.runInLine((_, start) => start(), turn, bytes, work);
  }

  /**
   * The same, for work that also needs a slot in a line. Large work waits for its memory outside that line, where it
   * keeps nobody waiting.
   */
  async runInLine<T>(
    inLine: (turn: Turn, start: () => Promise<T>) => Promise<T>,
    turn: Turn,
    first: number,
    work: (room: Room) => Promise<T>,
  ): Promise<T> {
    for (let bytes = Math.min(first, this.largest); ; ) {
      try {
        return await (this.#kindOf(bytes) === 'large'
          ? this.#holding(turn, bytes, (room) => inLine(turn, () => work(room)))
          : inLine(turn, () => this.#holding(turn, bytes, work)));
      } catch (error) {
        if (!(error instanceof Outgrown)) throw error;
        bytes = Math.min(2 * error.bytes, this.largest);
      }
    }
  }

  reserve(): Reservation {
    let held = 0;
    const giveBack = (kept = 0): void => {
      if (held <= kept) return;
      this.#count(held, -1);
      held = kept;
      this.#count(held, 1);
      this.#serve();
    };
    const waitFor = async (turn: Turn, wanted: number): Promise<void> => {
      giveBack();
      const bytes = Math.min(wanted, this.largest);
      await waitInRota(this.#waiting[this.#kindOf(bytes)], turn, { bytes }, () => this.#serve());
      giveBack();
      held = bytes;
    };
    const fit = (needed: number): void => {
      const bytes = Math.min(needed * HEADROOM, this.largest);
      if (needed <= held || bytes <= held) return;
      this.#count(held, -1);
      // Work that is new, or turns out to be large, goes behind the work of its kind that waits.
      const kind = this.#kindOf(bytes);
      const isTurn = (held > 0 && kind === this.#kindOf(held)) || this.#waiting[kind].size === 0;
      const fits = isTurn && this.#fits(bytes);
      if (fits) held = bytes;
      this.#count(held, 1);
      if (!fits) throw new Outgrown(needed);
    };
    return { waitFor, fit, giveBack };
  }

  async #holding<T>(turn: Turn, first: number, work: (room: Room) => Promise<T>): Promise<T> {
    const reservation = this.reserve();
    await reservation.waitFor(turn, first);
    try {
      return await work(reservation);
    } finally {
      reservation.giveBack();
    }
  }

  #kindOf(bytes: number): 'ordinary' | 'large' {
    return bytes > this.#ordinary ? 'large' : 'ordinary';
  }

  #count(bytes: number, sign: 1 | -1): void {
    this.#used[this.#kindOf(bytes)] += sign * Math.ceil(bytes);
  }

  #fits(bytes: number): boolean {
    const { ordinary, large } = this.#used;
    if (this.#kindOf(bytes) === 'large') return large + bytes <= Math.min(this.largest, this.total - ordinary);
    // While large work waits, ordinary work keeps to its own part, or a stream of it would keep that out for good.
    return (
      ordinary + bytes <= (this.#waiting.large.size > 0 ? this.#ordinary : this.total - large) &&
      ordinary + large + bytes <= this.total
    );
  }

  #serve(): void {
    for (const rota of [this.#waiting.large, this.#waiting.ordinary]) {
      for (let next = rota.next(); next && this.#fits(next.bytes); next = rota.next()) {
        rota.take(next);
        this.#count(next.bytes, 1);
        next.start();
      }
    }
  }
}
