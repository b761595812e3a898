import { LRUCache } from 'lru-cache';

/** How recent an answer must be, and how recent the answers used so far were. Times are epoch ms. */
export class Freshness {
  oldest = Number.POSITIVE_INFINITY;

  constructor(
    readonly notBefore: number,
    /** Knowing the chart is not enough: its archive must be in the cache afterwards. */
    readonly needsArchive = false,
  ) {}
}

interface Answer<T> {
  value: T;
  at: number;
}

/** `previous` is the last answer, for a conditional request. Nested questions take the given freshness. */
type Ask<T> = (previous: T | undefined, freshness: Freshness) => Promise<T>;

const MAX_ANSWERS = 10_000;

/**
 * What sources said, by question. Callers share a question that is under way. A failure is not kept, and leaves the
 * last answer in place. An answer is as old as the oldest answer that it was made from.
 */
export class LookupCache<T> {
  readonly #known: LRUCache<string, Answer<T>>;
  readonly #underWay = new Map<string, Promise<Answer<T>>>();

  constructor(bound?: { maxSize: number; sizeOf(value: T): number }) {
    this.#known = new LRUCache({
      max: MAX_ANSWERS,
      ...(bound && { maxSize: bound.maxSize, sizeCalculation: ({ value }) => bound.sizeOf(value) + 1 }),
    });
  }

  async get(key: string, freshness: Freshness, ask: Ask<T>): Promise<T> {
    const answer = await this.#answer(key, freshness, ask);
    freshness.oldest = Math.min(freshness.oldest, answer.at);
    return answer.value;
  }

  forget(key: string): void {
    this.#known.delete(key);
  }

  async #answer(key: string, { notBefore, needsArchive }: Freshness, ask: Ask<T>): Promise<Answer<T>> {
    const known = this.#known.get(key);
    if (known && known.at >= notBefore) return known;
    const recentEnough = Math.min(notBefore, Date.now());
    for (let shared = this.#underWay.get(key); shared; shared = this.#underWay.get(key)) {
      const answer = await shared;
      if (answer.at >= recentEnough) return answer;
    }
    const nested = new Freshness(notBefore, needsArchive);
    const asking = ask(this.#known.get(key)?.value, nested)
      .then((value) => {
        const answer = { value, at: Math.min(nested.oldest, Date.now()) };
        this.#known.set(key, answer);
        return answer;
      })
      .finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, asking);
    return asking;
  }
}
