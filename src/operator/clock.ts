import { timerDelay } from '../kube/timing.js';

/** Time and chance, as the loop meets them. Times are epoch ms. */
export interface Clock {
  now(): number;
  /** Gives the function that cancels the call. */
  after(ms: number, callback: () => void): () => void;
  /** Resolves once pending I/O has had its turn. */
  nextTurn(): Promise<void>;
  /** At least 0, and less than 1. */
  random(): number;
}

export const systemClock: Clock = {
  now: Date.now,
  after(ms, callback) {
    const timer = setTimeout(callback, timerDelay(ms));
    return () => clearTimeout(timer);
  },
  nextTurn: () => new Promise((resolve) => setImmediate(resolve)),
  random: Math.random,
};
