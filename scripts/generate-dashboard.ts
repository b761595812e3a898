interface Panel {
  type: 'stat' | 'timeseries' | 'table';
  title: string;
  /** PromQL by legend. */
  queries: Record<string, string>;
  unit?: string;
}

const JOB = 'job=~"$job"';
const RELEASES = `${JOB}, namespace=~"$namespace"`;
const GRID_WIDTH = 24;
const datasource = { type: 'prometheus', uid: '$datasource' };

const count = (title: string, gauge: string, value: number): Panel => ({
  type: 'stat',
  title,
  queries: { [title]: `count(windvane_release_${gauge}{${RELEASES}} == ${value}) or vector(0)` },
});

const graph = (title: string, unit: string, queries: Panel['queries']): Panel => ({
  type: 'timeseries',
  title,
  unit,
  queries,
});

const rate = (counter: string, by: string): string =>
  `sum by (${by}) (rate(windvane_${counter}{${JOB}}[$__rate_interval]))`;

const p95 = (histogram: string, by = 'le'): string =>
  `histogram_quantile(0.95, ${rate(`${histogram}_duration_seconds_bucket`, by)})`;

const byStage = (gauge: string): string => `max by (namespace, name, stage) (windvane_set_stage_${gauge}{${RELEASES}})`;

const ROWS: Panel[][] = [
  [
    count('Ready', 'ready', 1),
    count('Not ready', 'ready', 0),
    count('Stalled', 'stalled', 1),
    count('Unhealthy', 'healthy', 0),
    count('Drifted', 'drifted', 1),
    count('Updates held', 'update_pending', 1),
    count('Suspended', 'suspended', 1),
    { type: 'stat', title: 'Leaders', queries: { Leaders: `sum(windvane_leader{${JOB}}) or vector(0)` } },
  ],
  [
    graph('Releases by phase', 'short', { '{{phase}}': `sum by (phase) (windvane_release_phase{${RELEASES}})` }),
    {
      type: 'table',
      title: 'Releases that are not deployed',
      queries: { '': `max by (namespace, name, phase) (windvane_release_phase{${RELEASES}, phase!="DEPLOYED"})` },
    },
  ],
  [
    {
      type: 'table',
      title: 'Sets that are not deployed',
      queries: { '': `max by (namespace, name, phase, reason) (windvane_set_phase{${RELEASES}, phase!="DEPLOYED"})` },
    },
    graph("Targets that are ready with their set's newest revision", 'percentunit', {
      '{{namespace}}/{{name}} {{stage}}': `${byStage('ready')} / (${byStage('targets')} > 0)`,
    }),
    graph('Notifications', 'ops', { '{{type}} {{result}}': rate('notifications_total', 'type, result') }),
  ],
  [
    graph('Actions', 'ops', { '{{action}} {{result}}': rate('action_duration_seconds_count', 'action, result') }),
    graph('Time of actions, 95th percentile', 's', { '{{action}}': p95('action', 'le, action') }),
    graph('Time of steps, 95th percentile', 's', {
      pass: p95('reconcile'),
      render: p95('render'),
      'source check': p95('source_check'),
    }),
  ],
  [
    graph('API requests', 'reqps', { '{{verb}} {{code}}': rate('api_requests_total', 'verb, code') }),
    graph('Queue and watches', 'short', {
      'releases queued': `sum(windvane_queue_depth{${JOB}})`,
      'open watches': `sum(windvane_watches{${JOB}})`,
    }),
    graph('Broken watches and corrected drift', 'ops', {
      'watch of {{kind}}': rate('watch_errors_total', 'kind'),
      'drift corrections': rate('drift_corrections_total', 'job'),
    }),
  ],
  [
    graph('Chart cache', 'bytes', { '{{instance}}': `windvane_cache_bytes{${JOB}}` }),
    graph('Memory, without helm', 'bytes', { '{{instance}}': `process_resident_memory_bytes{${JOB}}` }),
    graph('CPU cores, without helm', 'short', {
      '{{instance}}': `rate(process_cpu_seconds_total{${JOB}}[$__rate_interval])`,
    }),
  ],
];

function layOut({ type, title, queries, unit }: Panel, gridPos: object): object {
  const instant = type !== 'timeseries';
  return {
    type,
    title,
    datasource,
    gridPos,
    fieldConfig: {
      defaults: { unit, ...(type === 'stat' && { color: { mode: 'fixed', fixedColor: 'text' } }) },
      overrides: [],
    },
    targets: Object.entries(queries).map(([legendFormat, expr], index) => ({
      refId: 'ABC'[index],
      expr,
      legendFormat,
      instant,
      ...(type === 'table' && { format: 'table' }),
    })),
    ...(type === 'table' && {
      transformations: [{ id: 'organize', options: { excludeByName: { Time: true, Value: true } } }],
    }),
  };
}

function variable(name: string, series: string): object {
  const query = `label_values(${series}, ${name})`;
  return { type: 'query', name, datasource, query, refresh: 2, sort: 1, multi: true, includeAll: true };
}

/** The Grafana dashboard, in Grafana's JSON model. */
export function dashboard(): object {
  let y = 0;
  const panels = ROWS.flatMap((row) => {
    const [w, h] = [GRID_WIDTH / row.length, row[0]?.type === 'stat' ? 4 : 8];
    y += h;
    return row.map((panel, column) => layOut(panel, { x: column * w, y: y - h, w, h }));
  });
  return {
    uid: 'windvane',
    title: 'Windvane',
    tags: ['helm', 'kubernetes'],
    schemaVersion: 39,
    time: { from: 'now-6h', to: 'now' },
    refresh: '1m',
    templating: {
      list: [
        { type: 'datasource', name: 'datasource', query: 'prometheus' },
        variable('job', 'windvane_leader'),
        variable('namespace', `windvane_release_ready{${JOB}}`),
      ],
    },
    panels: panels.map((panel, index) => ({ id: index + 1, ...panel })),
  };
}
