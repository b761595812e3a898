import type { News } from './review.js';
import type { Timing } from './timing.js';

/** Turns bursts into digests. A restart forgets it, which at worst sends a message sooner. Times are epoch ms. */
export class Pacer {
  /** No message is sent before this. */
  notBefore = 0;
  #gathering: { since: number; lastAt: number; keys: Set<string> } | undefined;

  constructor(private readonly timing: Timing) {}

  /** When this news should go into the outbox, if there is any. */
  gatheredAt(news: readonly News[], now: number): number | undefined {
    if (news.length === 0) {
      this.#gathering = undefined;
      return undefined;
    }
    const keys = new Set(news.map(({ event }) => event.key));
    const { since = now, lastAt = now, keys: known } = this.#gathering ?? {};
    this.#gathering = { since, keys, lastAt: [...keys].every((key) => known?.has(key)) ? lastAt : now };
    return Math.min(this.#gathering.lastAt + this.timing.quiet, since + this.timing.gather);
  }

  delivered(events: number, now: number): void {
    this.notBefore = now + Math.min(events * this.timing.pausePerEvent, this.timing.maxPause);
  }
}
