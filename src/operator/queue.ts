import { timerDelay } from '../kube/timing.js';

export type Priority = 'urgent' | 'background';

const BACKGROUND_SLOTS = 4;
/** Slow background work gives up its slot after this long, so that one dead peer holds up nobody else. */
const SLOT_LEASE_MS = 500;

/**
 * Runs `work` for keys. A key never runs twice at once, and any number of adds while it waits or runs become one more
 * run. Urgent keys start at once; background keys take turns in a few slots.
 */
export class KeyedQueue {
  readonly #work: (key: string) => Promise<void>;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  readonly #again = new Map<string, Priority>();
  readonly #timers = new Map<string, NodeJS.Timeout>();
  #slotsInUse = 0;
  #stopped = false;

  /** `work` must not reject. */
  constructor(work: (key: string) => Promise<void>) {
    this.#work = work;
  }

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
    clearTimeout(this.#timers.get(key));
    this.#timers.delete(key);
    if (time === undefined || this.#stopped) return;
    const fire = (): void => {
      this.#timers.delete(key);
      this.add(key, 'background');
    };
    this.#timers.set(key, setTimeout(fire, timerDelay(time - Date.now() + 1)));
  }

  /** Drops what waits, and resolves when what runs has ended. */
  async stop(): Promise<void> {
    this.#stopped = true;
    this.#waiting.clear();
    for (const timer of this.#timers.values()) clearTimeout(timer);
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
        clearTimeout(lease);
        this.#slotsInUse--;
        this.#fillSlots();
      };
      const lease = setTimeout(release, SLOT_LEASE_MS);
      void this.#start(key).then(release);
    }
  }

  #start(key: string): Promise<void> {
    // Starting on the next turn merges a burst of events and lets I/O through between runs.
    const run = new Promise((resolve) => setImmediate(resolve))
      .then(() => {
        this.#again.delete(key);
        return this.#stopped ? undefined : this.#work(key);
      })
      .finally(() => {
        const priority = this.#again.get(key);
        this.#again.delete(key);
        this.#running.delete(key);
        if (priority) this.add(key, priority);
      });
    this.#running.set(key, run);
    return run;
  }
}
