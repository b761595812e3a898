const QUIET_MS = 2000;
const MAX_WAIT_MS = 10_000;

/** One apply writes a resource and its references one after the other. This makes one change of such a run of writes. */
export class QuietPeriod {
  #seen: string | undefined;
  #lastChangeAt = Number.NEGATIVE_INFINITY;
  /** When the oldest change was seen that has not been dealt with. */
  #firstChangeAt: number | undefined;

  /** `state` is equal for as long as nothing changes. The first one is a change only if it `isNew`. */
  note(state: string, now: number, isNew: boolean): void {
    if (state !== this.#seen && (this.#seen !== undefined || isNew)) {
      if (this.#firstChangeAt === undefined || now >= this.#lastChangeAt + QUIET_MS) this.#firstChangeAt = now;
      this.#lastChangeAt = now;
    }
    this.#seen = state;
  }

  /** When the wait ends, if there is one. */
  until(now: number): number | undefined {
    const end = Math.min(this.#lastChangeAt + QUIET_MS, (this.#firstChangeAt ?? now) + MAX_WAIT_MS);
    return now < end ? end : undefined;
  }

  /** Whether the wait has run out while the changes go on. */
  isOverdue(now: number): boolean {
    return this.until(now) === undefined && now < this.#lastChangeAt + QUIET_MS;
  }

  /** The changes so far have been dealt with, so the next one gets the whole wait. */
  restart(): void {
    this.#firstChangeAt = undefined;
  }
}
