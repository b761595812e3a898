import { setImmediate } from 'node:timers/promises';

/** Time that moves only when it is run, and chance that follows from a seed. It serves as the controller's `Clock`. */
export class FakeClock {
  #now = Date.UTC(2030, 0, 1);
  #seed: number;
  /** Latest first. Those of one time are in the reverse order of their making. */
  readonly #timers: { at: number; callback?: () => void }[] = [];

  constructor(seed: number) {
    this.#seed = Math.imul(seed, 0x9e3779b1);
  }

  now() {
    return this.#now;
  }

  /** Mulberry32. */
  random() {
    this.#seed = (this.#seed + 0x6d2b79f5) | 0;
    let bits = Math.imul(this.#seed ^ (this.#seed >>> 15), this.#seed | 1);
    bits ^= bits + Math.imul(bits ^ (bits >>> 7), bits | 61);
    return ((bits ^ (bits >>> 14)) >>> 0) / 2 ** 32;
  }

  chance(probability: number) {
    return this.random() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[Math.floor(this.random() * choices.length)];
  }

  after(ms: number, callback: () => void) {
    const timer = { at: this.#now + Math.max(0, ms), callback };
    this.#timers.splice(this.#timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return () => {
      timer.callback = undefined;
    };
  }

  nextTurn() {
    return this.sleep(0);
  }

  sleep(ms: number) {
    return new Promise<void>((resolve) => this.after(ms, resolve));
  }

  /** Fires the timers one at a time. All that one sets going comes to rest before the next. */
  async run(ms: number) {
    const end = this.#now + ms;
    await setImmediate();
    while (this.#timers.at(-1)?.at <= end) {
      const { at, callback } = this.#timers.pop();
      if (!callback) continue;
      this.#now = at;
      callback();
      await setImmediate();
    }
    this.#now = end;
  }
}
