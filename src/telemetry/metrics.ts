import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { type ReleaseSample, type ReleaseSelection, releaseHasProblem, releaseSeries } from './release-series.js';
import { selectSamples } from './series.js';
import { type SetSample, setHasProblem, setSeries } from './set-series.js';

/** Read at each scrape. */
export interface LiveState {
  /** It is gone through over several turns of the event loop. */
  releases(): Iterable<ReleaseSample>;
  sets(): Iterable<SetSample>;
  queueDepth(): number;
  watches(): number;
  cacheBytes(): number;
}

const SECONDS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800];

/** The operator's metrics. Their names are a public contract. */
export class Metrics {
  /** All but the series of each release and set. */
  readonly registry = new Registry();
  /** Set while this replica leads. */
  live: LiveState | undefined;

  readonly apiRequests = this.#counter('api_requests_total', 'Requests to API servers. Code 0 means no answer.', [
    'verb',
    'code',
  ]);
  readonly watchErrors = this.#counter('watch_errors_total', 'Watches that broke and were restarted.', ['kind']);
  readonly driftCorrections = this.#counter('drift_corrections_total', 'Objects put back after drift.');
  readonly missedWakeUps = this.#counter(
    'missed_wakeups_total',
    'Waits whose end only the periodic recheck noticed. Any is a bug in Windvane.',
  );
  readonly notifications = this.#counter('notifications_total', 'Events of Notifiers, by how each attempt ended.', [
    'type',
    'result',
  ]);
  readonly passSeconds = this.#histogram('reconcile_duration_seconds', 'Time to observe a release and decide.');
  readonly actionSeconds = this.#histogram(
    'action_duration_seconds',
    'Time of rollouts and other actions, waits included.',
    ['action', 'result'],
  );
  readonly renderSeconds = this.#histogram('render_duration_seconds', 'Time for helm to render a chart.');
  readonly sourceSeconds = this.#histogram(
    'source_check_duration_seconds',
    'Time to check a source and fetch its chart.',
    ['result'],
  );

  constructor(private readonly selection: ReleaseSelection = 'all') {
    this.#gauge('leader', '1 if this replica is the one that acts.', () => (this.live ? 1 : 0));
    this.#gauge('queue_depth', 'Releases waiting for their next pass.', () => this.live?.queueDepth());
    this.#gauge('watches', 'Open shared watches.', () => this.live?.watches());
    this.#gauge('cache_bytes', 'Bytes in the chart cache.', () => this.live?.cacheBytes());
  }

  /** Reads all metrics, and gives their text in pieces that are made as they are taken. */
  async scrape(): Promise<AsyncIterable<string>> {
    const releases = await this.#select(this.live?.releases() ?? [], releaseHasProblem);
    const sets = await this.#select(this.live?.sets() ?? [], setHasProblem);
    const own = await this.registry.metrics();
    return (async function* () {
      yield own;
      yield* releaseSeries(releases);
      yield* setSeries(sets);
    })();
  }

  /** Adds the process's CPU, memory and event loop figures. */
  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  async #select<S>(samples: Iterable<S>, hasProblem: (sample: S) => boolean): Promise<S[]> {
    if (this.selection === 'none') return [];
    return selectSamples(samples, this.selection === 'all' ? () => true : hasProblem);
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `windvane_${name}`, help, labelNames, registers: [this.registry] });
  }

  #histogram(name: string, help: string, labelNames: string[] = []): Histogram {
    return new Histogram({ name: `windvane_${name}`, help, labelNames, buckets: SECONDS, registers: [this.registry] });
  }

  #gauge(name: string, help: string, read: () => number | undefined): void {
    new Gauge({
      name: `windvane_${name}`,
      help,
      registers: [this.registry],
      collect() {
        this.set(read() ?? 0);
      },
    });
  }
}
