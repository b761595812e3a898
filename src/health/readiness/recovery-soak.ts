import type { Problem } from '../../api/failure.js';
import type { RecordInfo } from '../../helm/records/history.js';
import { timerDelay } from '../../kube/timing.js';
import { isCrash } from '../diagnosis/pod-problems.js';

/**
 * Keeps a crash on a failed revision's list of problems until its objects have stayed ready for the soak. A crash loop
 * may be ready at each restart, which would otherwise start an attempt each time, past any back-off and retry limit.
 */
export class RecoverySoak {
  #failure: string | undefined;
  #crashes: Problem[] = [];
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly onServed: () => void) {}

  /** The problems that count for the newest revision. It calls `onServed` when a crash has ceased to count. */
  review(record: RecordInfo, problems: { now: Problem[]; atFailure: Problem[] }, soakMs: number): Problem[] {
    const failure = record.status === 'failed' ? `${record.uid}/${record.marks.attempt}` : undefined;
    if (failure !== this.#failure) {
      this.end();
      this.#failure = failure;
      this.#crashes = problems.atFailure.filter(isCrash);
    }
    if (!failure) return problems.now;
    if (problems.now.length > 0) {
      this.end();
      if (problems.now.some(isCrash)) this.#crashes = problems.now.filter(isCrash);
      return problems.now;
    }
    if (this.#crashes.length > 0) this.#timer ??= setTimeout(() => this.#serve(), timerDelay(soakMs));
    return this.#crashes;
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #serve(): void {
    this.end();
    this.#crashes = [];
    this.onServed();
  }
}
