import { type FailureInfo, messageOf } from '../api/failure.js';
import { ConnectionError } from '../kube/errors.js';
import { backoff } from '../kube/timing.js';
import { failureIn } from './state/attempts.js';

/** So many faults of the cluster in a row are worth telling. Fewer are a blip. */
const TROUBLES_TO_TELL = 3;

/** Faults of the cluster, or of a chore. They cost no attempt: the pass is simply made again after a pause. */
export class Troubles {
  /** Epoch ms. */
  pausedUntil = 0;
  #inARow = 0;

  /** Starts a pause, and gives the failure if status should tell of it. */
  add(error: unknown): FailureInfo | undefined {
    this.pausedUntil = Date.now() + backoff(++this.#inARow, 100, 15_000);
    const failure = failureIn(error);
    if (failure) return { reason: failure.reason, message: failure.message };
    const lasting = this.#inARow >= TROUBLES_TO_TELL || (error instanceof ConnectionError && error.timedOut);
    return lasting ? { reason: 'ClusterUnavailable', message: messageOf(error) } : undefined;
  }

  clear(): void {
    this.#inARow = 0;
  }
}
