import { type Clock, systemClock } from './clock.js';

export type Priority = 'urgent' | 'background';

const BACKGROUND_SLOTS = 4;
/** Slow background work gives up its slot after this long, so that one dead peer holds up nobody else. */
const SLOT_LEASE_MS = 500;

/**
 * Runs `work` for keys. A key never runs twice at once, and any number of adds while it waits or runs become one more
 * run. Urgent keys start at once; background keys take turns in a few slots.
 */
export class KeyedQueue {
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #again = new Map<string, Priority>();
  /** Each timer, as the function that cancels it. */
  readonly #timers = new Map<string, () => void>();
  #slotsInUse = 0;
  #stopped = false;

  constructor(
    /** Must not reject. */
    private readonly work: (key: string) => Promise<void>,
    private readonly clock: Clock = systemClock,
    /** Told when a key has run and is not to run again. */
    private readonly onIdle?: (key: string) => void,
  ) {}

  get depth(): number {
    return this.#waiting.size + this.#again.size;
  }

  /** Whether the key is waiting or running. */
  has(key: string): boolean {
    return this.#waiting.has(key) || this.#running.has(key);
  }

  add(key: string, priority: Priority = 'urgent'): void {
    if (this.#stopped) return;
    if (this.#running.has(key)) {
      if (this.#again.get(key) !== 'urgent') this.#again.set(key, priority);
    } else if (priority === 'urgent') {
      this.#waiting.delete(key);
      void this.#start(key);
    } else {
      this.#waiting.add(key);
      this.#fillSlots();
    }
  }

  /** Sets the key's one timer, replacing any earlier one. Undefined clears it. */
  wakeAt(key: string, time: number | undefined): void {
    this.#timers.get(key)?.();
    this.#timers.delete(key);
    if (time === undefined || this.#stopped) return;
    const fire = (): void => {
      this.#timers.delete(key);
      this.add(key, 'background');
    };
    this.#timers.set(key, this.clock.after(time - this.clock.now() + 1, fire));
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#waiting.clear();
    for (const cancel of this.#timers.values()) cancel();
    await Promise.all(this.#running.values());
  }

  #fillSlots(): void {
    for (const key of this.#waiting) {
      if (this.#slotsInUse >= BACKGROUND_SLOTS) return;
      this.#waiting.delete(key);
      this.#slotsInUse++;
      let held = true;
      const release = (): void => {
        if (!held) return;
        held = false;
        cancelLease();
        this.#slotsInUse--;
        this.#fillSlots();
      };
      const cancelLease = this.clock.after(SLOT_LEASE_MS, release);
      void this.#start(key).then(release);
    }
  }

  #start(key: string): Promise<void> {
    // Starting on the next turn merges a burst of events and lets I/O through between runs.
    const run = this.clock
      .nextTurn()
      .then(() => {
        this.#again.delete(key);
        return this.#stopped ? undefined : this.work(key);
      })
      .finally(() => {
        const priority = this.#again.get(key);
        this.#again.delete(key);
        this.#running.delete(key);
        if (priority) this.add(key, priority);
        else this.onIdle?.(key);
      });
    this.#running.set(key, run);
    return run;
  }
}
