import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

export interface ReleaseSample {
  namespace: string;
  name: string;
  phase: string | undefined;
  ready: boolean;
  stalled: boolean;
  suspended: boolean;
  /** Undefined while it is not known. */
  healthy: boolean | undefined;
  drifted: boolean;
  updatePending: boolean;
  sourceReady: boolean | undefined;
  failures: number;
}

/** Read at each scrape. */
export interface LiveState {
  releases(): ReleaseSample[];
  queueDepth(): number;
  watches(): number;
  cacheBytes(): number;
}

const RELEASE_GAUGES: [name: string, field: keyof ReleaseSample, help: string][] = [
  ['ready', 'ready', '1 if the newest revision is deployed and matches the spec.'],
  ['stalled', 'stalled', '1 if only a person can help.'],
  ['suspended', 'suspended', '1 if the release is suspended.'],
  ['healthy', 'healthy', "1 if the release's objects are ready now."],
  ['drifted', 'drifted', '1 if a live object differs from the deployed manifest.'],
  ['update_pending', 'updatePending', '1 if a newer chart waits for a window or an approval.'],
  ['source_ready', 'sourceReady', '1 if the last check of the source worked.'],
  ['failures', 'failures', 'Failed attempts with the current inputs.'],
];

const SECONDS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800];

/** The operator's metrics. Their names are a public contract. */
export class Metrics {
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

  constructor() {
    const release = ['namespace', 'name'];
    this.#gauge('release_phase', '1 for the phase that a release is in.', [...release, 'phase'], (gauge) => {
      for (const { namespace, name, phase } of this.live?.releases() ?? [])
        if (phase) gauge.set({ namespace, name, phase }, 1);
    });
    for (const [suffix, field, help] of RELEASE_GAUGES) {
      this.#gauge(`release_${suffix}`, help, release, (gauge) => {
        for (const { namespace, name, [field]: value } of this.live?.releases() ?? []) {
          if (value !== undefined) gauge.set({ namespace, name }, Number(value));
        }
      });
    }
    this.#gauge('leader', '1 if this replica is the one that acts.', [], (gauge) => gauge.set(this.live ? 1 : 0));
    this.#gauge('queue_depth', 'Releases waiting for their next pass.', [], (gauge) =>
      gauge.set(this.live?.queueDepth() ?? 0),
    );
    this.#gauge('watches', 'Open shared watches.', [], (gauge) => gauge.set(this.live?.watches() ?? 0));
    this.#gauge('cache_bytes', 'Bytes in the chart cache.', [], (gauge) => gauge.set(this.live?.cacheBytes() ?? 0));
  }

  /** Adds the process's CPU, memory and event loop figures. */
  includeProcess(): void {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  #counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name: `windvane_${name}`, help, labelNames, registers: [this.registry] });
  }

  #histogram(name: string, help: string, labelNames: string[] = []): Histogram {
    return new Histogram({ name: `windvane_${name}`, help, labelNames, buckets: SECONDS, registers: [this.registry] });
  }

  #gauge(name: string, help: string, labelNames: string[], fill: (gauge: Gauge) => void): void {
    new Gauge({
      name: `windvane_${name}`,
      help,
      labelNames,
      registers: [this.registry],
      collect() {
        this.reset();
        fill(this);
      },
    });
  }
}
