import { numberAt, stringAt } from '../api/json.js';
import type { KubeClient } from './client.js';
import { type ApiError, ConnectionError, hasCode } from './errors.js';
import { type KubeObject, LEASES, pathOf } from './objects.js';
import { Bell, linkedAbort } from './timing.js';
import { Watch } from './watch.js';

export interface LeaseOptions {
  namespace: string;
  name: string;
  identity: string;
  /** How long a standby waits after the last renewal that it saw. */
  durationSeconds?: number | undefined;
  onError(error: unknown): void;
}

const DEFAULT_DURATION_SECONDS = 15;
const RELEASE_TIMEOUT_MS = 3000;

function notLeading(): ConnectionError {
  return new ConnectionError('this replica does not hold the lease', true);
}

/** Kubernetes refuses a Lease time without six fractional digits. */
function microTime(): string {
  return new Date().toISOString().replace('Z', '000Z');
}

/**
 * Leader election on a Lease. Only local, monotonic time is compared, so clocks may disagree. A term as leader ends
 * after two thirds of the duration without a renewal (client-go's renew deadline), which is before any standby may
 * take over. Its end aborts the renewal and the writes that are under way.
 */
export class Election {
  /** Set while the server refuses the lease in a way that waiting will not mend. */
  refusal: ApiError | undefined;

  readonly #client: KubeClient;
  readonly #options: LeaseOptions;
  readonly #durationMs: number;
  readonly #bell = new Bell();
  /** The last one seen. It still counts after someone deletes it, since its holder may not know yet. */
  #lease: KubeObject | undefined;
  #seenAt = 0;
  #term: { abort: AbortController; endsAt: number; timer: NodeJS.Timeout } | undefined;

  constructor(client: KubeClient, options: LeaseOptions) {
    this.#client = client;
    this.#options = options;
    this.#durationMs = (options.durationSeconds ?? DEFAULT_DURATION_SECONDS) * 1000;
  }

  get leading(): boolean {
    return this.#term !== undefined && performance.now() < this.#term.endsAt;
  }

  /** For `ClientOptions.beforeWrite`. The signal fires when this term ends. */
  readonly assertLeading = (): AbortSignal => {
    if (!this.#term || !this.leading) throw notLeading();
    return this.#term.abort.signal;
  };

  /** Resolves when the lease is ours. */
  async acquire(signal: AbortSignal): Promise<void> {
    const { namespace, name } = this.#options;
    const watch = new Watch(this.#client, {
      resource: LEASES,
      namespace,
      query: { fieldSelector: `metadata.name=${name}` },
      keep: (lease) => stringAt(lease, 'spec', 'holderIdentity'),
      onChange: (_, holder) => {
        if (!holder) this.#bell.ring();
      },
    });
    try {
      while ((await this.#attempt(signal)) !== 'held' || !this.leading)
        await this.#bell.wait(this.#durationMs / 15, signal);
    } finally {
      watch.stop();
    }
  }

  /** Renews, and resolves when leadership is lost. Throws the signal's reason when aborted. */
  async hold(signal: AbortSignal): Promise<void> {
    const until = linkedAbort(signal, this.#term?.abort.signal);
    try {
      for (let outcome = 'held'; this.leading && outcome !== 'taken'; ) {
        await this.#bell.wait(this.#durationMs / (outcome === 'held' ? 7.5 : 30), until.signal);
        if (this.leading) outcome = await this.#attempt(until.signal);
      }
    } catch (error) {
      if (signal.aborted || !until.signal.aborted) throw error;
    } finally {
      until.release();
    }
    this.#endTerm();
  }

  /** Hands the lease to a standby at once. Call only when all writing has stopped. */
  async release(): Promise<void> {
    this.#endTerm();
    const signal = AbortSignal.timeout(RELEASE_TIMEOUT_MS);
    try {
      const lease = await this.#client.get(this.#path(), { signal });
      if (!lease || stringAt(lease, 'spec', 'holderIdentity') !== this.#options.identity) return;
      const spec = { leaseTransitions: numberAt(lease, 'spec', 'leaseTransitions') };
      await this.#client.request('PUT', this.#path(), { body: { ...lease, spec }, signal });
    } catch (error) {
      this.#options.onError(error);
    }
  }

  /** Starts a term, or extends the one that runs. */
  #renewedAt(time: number): void {
    const endsAt = time + (this.#durationMs * 2) / 3;
    clearTimeout(this.#term?.timer);
    const timer = setTimeout(() => this.#endTerm(), endsAt - performance.now()).unref();
    this.#term = { abort: this.#term?.abort ?? new AbortController(), endsAt, timer };
  }

  #endTerm(): void {
    const term = this.#term;
    this.#term = undefined;
    clearTimeout(term?.timer);
    term?.abort.abort(notLeading());
  }

  #path(): string {
    return pathOf(LEASES, this.#options.namespace, this.#options.name);
  }

  async #attempt(signal: AbortSignal): Promise<'held' | 'taken' | 'unknown'> {
    const { namespace, name, identity } = this.#options;
    const limits = { signal, timeoutMs: this.#durationMs / 5 };
    const startedAt = performance.now();
    try {
      const lease = await this.#client.get(this.#path(), limits);
      if (lease && lease.metadata.resourceVersion !== this.#lease?.metadata.resourceVersion)
        this.#seenAt = performance.now();
      this.#lease = lease ?? this.#lease;
      const holder = stringAt(this.#lease, 'spec', 'holderIdentity');
      const validForMs = (numberAt(this.#lease, 'spec', 'leaseDurationSeconds') ?? 0) * 1000;
      const renewing = holder === identity;
      if (holder && !renewing && performance.now() - this.#seenAt < validForMs) {
        this.refusal = undefined;
        return 'taken';
      }
      const transitions = numberAt(this.#lease, 'spec', 'leaseTransitions');
      const spec = {
        holderIdentity: identity,
        leaseDurationSeconds: this.#durationMs / 1000,
        acquireTime: renewing ? stringAt(this.#lease, 'spec', 'acquireTime') : microTime(),
        renewTime: microTime(),
        leaseTransitions: transitions === undefined ? 0 : transitions + Number(!renewing),
      };
      const body = { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata: lease?.metadata ?? { name }, spec };
      const path = lease ? this.#path() : pathOf(LEASES, namespace);
      this.#lease = await this.#client.request(lease ? 'PUT' : 'POST', path, { ...limits, body });
      this.#renewedAt(startedAt);
      this.refusal = undefined;
      return 'held';
    } catch (error) {
      signal.throwIfAborted();
      if (hasCode(error, 401, 403, 404)) this.refusal = error;
      this.#options.onError(error);
      return 'unknown';
    }
  }
}
