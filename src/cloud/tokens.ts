import { LRUCache } from 'lru-cache';
import type { Expiring } from './types.js';

export interface Kept<T> extends Expiring<T> {
  /** From then on, a new one is asked for. */
  renewAt: number;
}

/** What is left must outlast a render, whose helm can't ask for another. */
const USED_SHARE_OF_LIFE = 0.75;
const MAX_TOKENS = 10_000;

/** What the clouds gave, until it is due for renewal. Callers share a request that is under way. */
export class Tokens {
  readonly #kept = new LRUCache<string, Kept<unknown>>({ max: MAX_TOKENS });
  readonly #underWay = new Map<string, Promise<Kept<unknown>>>();

  /**
   * All askers of one key must give the same type. While a renewal fails, the old one serves for as long as it is valid.
   * `isRefused` says that a server did not take the last one.
   */
  async get<T>(key: string, ask: () => Promise<Expiring<T>>, isRefused = false): Promise<Kept<T>> {
    const kept = this.#kept.get(key) as Kept<T> | undefined;
    if (kept && !isRefused && Date.now() < kept.renewAt) return kept;
    const renewal = this.#underWay.get(key) ?? this.#renew(key, ask).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, renewal);
    try {
      return (await renewal) as Kept<T>;
    } catch (error) {
      if (!kept || isRefused || Date.now() >= kept.expiresAt) throw error;
      // The next try waits too, so that a cloud that is down is not asked at every request.
      return this.#keep(key, kept);
    }
  }

  async #renew<T>(key: string, ask: () => Promise<Expiring<T>>): Promise<Kept<T>> {
    return this.#keep(key, await ask());
  }

  #keep<T>(key: string, { value, expiresAt }: Expiring<T>): Kept<T> {
    const now = Date.now();
    const kept = { value, expiresAt, renewAt: now + (expiresAt - now) * USED_SHARE_OF_LIFE };
    this.#kept.set(key, kept);
    return kept;
  }
}
