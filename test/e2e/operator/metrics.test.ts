import { expect } from 'chai';
import { serveEndpoints } from '../../../src/telemetry/endpoints.js';
import { Metrics } from '../../../src/telemetry/metrics.js';
import { renderChart } from '../../support/fixtures/own-chart.js';
import { configMap, deployment } from '../../support/fixtures/templates.js';
import { Fleet } from '../../support/fleet.js';
import { startPrometheus } from '../../support/prometheus.js';
import { Scene, SLOW_RETRY } from '../../support/scene.js';
import { addNotifier, QUICK_NOTIFY, startReceiver } from '../../support/servers/receiver.js';
import { startRepository } from '../../support/servers/repository.js';
import { eventually } from '../../support/wait.js';

const PROMQL_WORDS = /\b(by|on) \([^)]*\)|\{[^}]*\}|\[[^\]]*\]|\b(and|or|unless)\b|\w+(?=\s*(by )?\()/g;

async function get(metrics: Metrics, path: string, unready?: string) {
  const endpoints = await serveEndpoints({ host: '127.0.0.1', port: 0 }, metrics, () => unready);
  try {
    const response = await fetch(`http://127.0.0.1:${endpoints.port}${path}`);
    return { status: response.status, text: await response.text() };
  } finally {
    await endpoints.close();
  }
}

describe('metrics', () => {
  let scene: Scene;
  /** What an operator served while it had a release in each kind of trouble. */
  let scrape: string;
  let samples: { series: string; value: number }[];
  let chart = {};
  let prometheus: Awaited<ReturnType<typeof startPrometheus>>;
  const value = (series: string) => samples.find((sample) => sample.series === `windvane_${series}`)?.value;
  const gauge = (suffix: string, name: string) =>
    value(`release_${suffix}{namespace="${scene.namespace}",name="${name}"}`);
  const dashboardQueries = () =>
    JSON.parse(chart.ConfigMap.data['windvane.json']).panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));

  before(async () => {
    const on = { enabled: true };
    const objects = await renderChart({ serviceMonitor: on, alerts: on, dashboard: on });
    chart = Object.fromEntries(objects.map((object) => [object.kind, object]));
    scene = await Scene.open();
    const repository = await startRepository();
    scene.onClose(() => repository.close());
    await repository.publish(await scene.chart('plain', { config: configMap('{{ .Release.Name }}') }));
    await scene.chart('sick', { app: deployment('sick') });
    await scene.chart('failing', { broken: '{{ fail "no" }}' });
    const elsewhere = await scene.addNamespace('sets');
    await scene.start({ notifyTiming: QUICK_NOTIFY });
    const receiver = await startReceiver(scene);
    await addNotifier(scene, 'team', { url: receiver.url });
    const sets = {
      shop: [{ path: 'plain' }, 'Deployed'],
      halted: [{ path: 'failing' }, 'Halted'],
      gated: [{ path: 'plain' }, 'AwaitingApproval', { stages: [{ name: 'prod', approval: true }] }],
      empty: [{ path: 'plain' }, 'TargetsUnavailable', { targets: [] }],
      chartless: [{ path: 'absent' }, 'ChartNotFound'],
    };
    const settled = Object.entries(sets).map(async ([name, [chart, reason, more]]) => {
      const fleet = new Fleet(Object.assign(elsewhere, { logs: scene.logs }), name);
      await fleet.apply({ targets: [{ name: 'a' }], template: { spec: { chart, retry: SLOW_RETRY } }, ...more });
      await fleet.reason(reason);
    });
    scene.metrics.includeProcess();
    const endpoints = await serveEndpoints({ host: '127.0.0.1', port: 0 }, scene.metrics, () => undefined);
    scene.onClose(() => endpoints.close());
    const job = chart.ServiceMonitor.spec.endpoints[0].relabelings[0].replacement;
    prometheus = await startPrometheus(scene.directory, job, endpoints.port, chart.PrometheusRule.spec);
    scene.onClose(() => prometheus.close());
    const plain = (name, spec = {}) => scene.release(name, { chart: { path: 'plain' }, ...spec });
    await Promise.all([
      ...settled,
      plain('fine'),
      plain('drifted'),
      plain('corrected', { drift: { mode: 'Correct' } }),
      plain('removed'),
      plain('suspended', { suspend: true }),
      plain('waiting', { dependsOn: [{ name: 'absent' }] }),
      plain('cut-off', { chart: { repository: repository.url, name: 'plain' } }),
      scene.release('sick'),
      scene.release('failing', { retry: SLOW_RETRY }),
      scene.release('stalled', { chart: { path: 'failing' }, retry: { limit: 0 } }),
    ]);
    for (const name of ['fine', 'drifted', 'corrected', 'removed', 'cut-off', 'sick']) await scene.ready(name);
    repository.setFault('error');
    scene.pods('sick', 'crash:1');
    for (const name of ['drifted', 'corrected']) await scene.patch('ConfigMap', name, { data: { value: 'edited' } });
    await Promise.all([scene.reconcile('cut-off'), scene.remove('removed')]);
    await scene.condition('cut-off', 'SourceReady', 'False');
    await scene.condition('sick', 'Healthy', 'False');
    await scene.condition('drifted', 'Drifted', 'True');
    await scene.reason('failing', 'RenderFailed');
    await scene.reason('stalled', 'RetryLimitReached');
    await scene.reason('waiting', 'DependencyNotReady');
    await eventually(async () => (await scene.metric('drift_corrections_total')) > 0);
    await eventually(async () => (await scene.metric('release_drifted')) === 1);
    await eventually(async () => (await scene.metric('release_phase')) === 11);
    await eventually(async () => (await scene.metric('notifications_total')) > 0);
    scrape = (await get(scene.metrics, '/metrics')).text;
    samples = [...scrape.matchAll(/^(\w+(?:\{.*\})?) (\S+)$/gm)].map(([, series, number]) => ({
      series,
      value: Number(number),
    }));
    await prometheus.scraped();
  });

  after(() => scene.close());

  it("give each release's phase, readiness and drift, and forget a deleted release", () => {
    const phase = (name, phase) =>
      value(`release_phase{namespace="${scene.namespace}",name="${name}",phase="${phase}"}`);
    expect([phase('fine', 'DEPLOYED'), phase('failing', 'FAILED'), phase('waiting', 'WAITING')]).to.eql([1, 1, 1]);
    expect(['fine', 'sick', 'failing'].map((name) => gauge('ready', name))).to.eql([1, 1, 0]);
    expect(['fine', 'drifted'].map((name) => gauge('drifted', name))).to.eql([0, 1]);
    expect(gauge('failures', 'failing')).to.equal(1);
    expect(scrape).to.not.include('name="removed"');
    expect(scrape).to.match(
      /^windvane_release_info\{.*name="fine",chart="plain",version="[\d.]+",app_version=".*"\} 1$/m,
    );
  });

  it("give each set's state and its stages' counts, and nothing for each target", () => {
    const of = (name) =>
      samples
        .filter(({ series }) => series.startsWith('windvane_set_') && series.includes(`name="${name}"`))
        .map(({ series, value }) => `${series.replace(/^windvane_set_|namespace=".*?",name=".*?",?/g, '')} ${value}`);
    expect(of('halted')).to.include.members([
      'phase{phase="FAILED",reason="Halted"} 1',
      'ready{} 0',
      'stalled{} 1',
      'stage_targets{stage="all"} 1',
      'stage_updated{stage="all"} 1',
      'stage_ready{stage="all"} 0',
      'stage_failed{stage="all"} 1',
    ]);
    expect(of('shop')).to.have.length(12).and.include.members(['ready{} 1', 'stage_ready{stage="all"} 1']);
  });

  it('can be limited to the releases and sets that have a problem, or to none', async () => {
    const namesUnder = async (selection) => {
      const { text } = await get(Object.assign(new Metrics(selection), { live: scene.metrics.live }), '/metrics');
      return [...new Set(text.match(/(?<=^windvane_(release|set)_.*,name=")[^"]+/gm))].sort();
    };
    const troubled = ['cut-off', 'drifted', 'failing', 'sick', 'stalled', 'suspended', 'waiting'];
    const ofSets = ['chartless', 'empty', 'gated', 'halted', 'halted-a'];
    expect(await namesUnder('problems')).to.have.members([...troubled, ...ofSets]);
    expect(await namesUnder('none')).to.eql([]);
  });

  it('come in small pieces, whole and escaped, and compressed for a scraper that accepts it', async () => {
    const [sample] = scene.metrics.live.releases();
    const odd = { name: 'a', version: '1.0.0', appVersion: 'say "\\"\nnow' };
    const many = Array.from({ length: 1700 }, (_, index) => ({ ...sample, name: `r${index}`, chart: odd }));
    const metrics = Object.assign(new Metrics(), { live: { ...scene.metrics.live, releases: () => many } });
    for await (const piece of await metrics.scrape()) expect(piece.split('\n').length).to.be.below(600);
    for (const [accepted, encoding] of [
      ['br, gzip', 'gzip'],
      ['gzip;q=0', null],
      ['identity', null],
    ]) {
      const endpoints = await serveEndpoints({ host: '127.0.0.1', port: 0 }, metrics, () => undefined);
      scene.onClose(() => endpoints.close());
      const response = await fetch(`http://127.0.0.1:${endpoints.port}/metrics`, {
        headers: { 'accept-encoding': accepted },
      });
      expect(response.headers.get('content-encoding')).to.equal(encoding);
      const lines = (await response.text()).split('\n');
      expect(lines.filter((line) => line.endsWith('app_version="say \\"\\\\\\"\\nnow"} 1'))).to.have.length(1700);
    }
  });

  it('count durations, API requests, watches and the cache', () => {
    for (const series of [
      'reconcile_duration_seconds_sum',
      'render_duration_seconds_sum',
      'action_duration_seconds_sum{action="rollOut",result="success"}',
      'action_duration_seconds_sum{action="rollOut",result="failure"}',
      'source_check_duration_seconds_sum{result="failure"}',
      'api_requests_total{verb="PATCH",code="200"}',
      'watches',
      'cache_bytes',
      'leader',
    ])
      expect(value(series), series).to.be.above(0);
    expect(value('queue_depth')).to.be.within(0, 11);
  });

  it('give every panel of the dashboard data, in a real Prometheus', async () => {
    for (const template of dashboardQueries()) {
      const query = template.replaceAll('$__rate_interval', '5m').replace(/\$(job|namespace)/g, '.+');
      // No watch has broken, so that one has no series yet.
      const least = query.includes('watch_errors') ? 0 : 1;
      await eventually(async () => (await prometheus.query(query)).length >= least, query);
    }
  });

  it('include every metric and label that the alerts and the dashboard use', () => {
    const variables = JSON.parse(chart.ConfigMap.data['windvane.json']).templating.list.flatMap(
      ({ query }) => /^label_values\((.*), \w+\)$/.exec(query)?.[1] ?? [],
    );
    const alerts = chart.PrometheusRule.spec.groups[0].rules.map(({ expr }) => expr);
    for (const query of [...alerts, ...dashboardQueries(), ...variables]) {
      const names = query.replace(PROMQL_WORDS, ' ').match(/[a-z_]\w+/g);
      const known = names.flatMap((name) => {
        const declared = scene.metrics.registry.getSingleMetric(name.replace(/(?<=_seconds)_(bucket|count)$/, ''));
        const served = samples.find(({ series }) => series.startsWith(`${name}{`))?.series.match(/\w+(?==")/g);
        expect(declared ?? served, `${name} in ${query}`).to.not.equal(undefined);
        return served ?? declared.labelNames;
      });
      const labels = [...query.matchAll(/(\w+)(?:=~?|![=~])"|\b(?:by|on) \(([^)]*)\)/g)].flatMap(
        ([, matched, grouped]) => matched ?? grouped.split(', '),
      );
      expect(['job', ...known], query).to.include.members(labels);
    }
  });

  it('raise exactly the alerts that fit, in a real Prometheus', async () => {
    await eventually(async () => {
      const raised = (await prometheus.query('ALERTS')).map(({ metric }) => `${metric.alertname} ${metric.name}`);
      return expect(raised).to.have.members([
        'WindvaneReleaseStalled stalled',
        'WindvaneReleaseFailing failing',
        'WindvaneReleaseWaiting waiting',
        'WindvaneReleaseUnhealthy sick',
        'WindvaneReleaseDrifted drifted',
        'WindvaneSourceUnavailable cut-off',
        'WindvaneSetStalled halted',
        'WindvaneReleaseFailing halted-a',
        'WindvaneSetFailing chartless',
        'WindvaneSetWaiting empty',
      ]);
    });
  });

  it('come from a standby too, which says that it does not lead', async () => {
    await scene.stop();
    const { text } = await get(scene.metrics, '/metrics');
    expect(text)
      .to.include('\nwindvane_leader 0\n')
      .and.not.match(/^windvane_(release|set)_/m);
  });

  it('are served beside the probes, of which only readiness fails while the operator cannot work', async () => {
    expect(await get(new Metrics(), '/healthz', 'no CRD')).to.eql({ status: 200, text: 'ok\n' });
    expect(await get(new Metrics(), '/readyz', 'no CRD')).to.eql({ status: 503, text: 'no CRD\n' });
    expect((await get(new Metrics(), '/other')).status).to.equal(404);
  });

  it('fail one scrape, and not the process, when they cannot be collected', async () => {
    const metrics = new Metrics();
    metrics.live = { releases: () => expect.fail('broken') };
    expect((await get(metrics, '/metrics')).status).to.equal(500);
  });
});
