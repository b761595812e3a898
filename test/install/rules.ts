import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect } from 'chai';
import { Metrics } from '../../src/telemetry/metrics.js';
import { renderChart } from '../support/fixtures/own-chart.js';

const JOB = 'job="ops/windvane"';

/** Apart from `npm test`, because conda-forge has no promtool. It is taken from PATH. */
describe('promtool', () => {
  let directory: string;
  const write = (name: string, content: object) => writeFileSync(join(directory, name), JSON.stringify(content));

  function promtool(args: string[], input = '') {
    const { error, status, stdout, stderr } = spawnSync('promtool', args, { cwd: directory, input, encoding: 'utf8' });
    expect(status, error ? `cannot run promtool: ${error.message}` : stdout + stderr).to.equal(0);
  }

  before(async () => {
    directory = mkdtempSync(join(tmpdir(), 'windvane-rules-'));
    const objects = await renderChart({ alerts: { enabled: true } });
    write('rules.yaml', objects.find(({ kind }) => kind === 'PrometheusRule').spec);
  });

  after(() => rmSync(directory, { recursive: true, force: true }));

  it('accepts the rules', () => promtool(['check', 'rules', 'rules.yaml']));

  it("accepts the metrics' names and help", async () =>
    promtool(['check', 'metrics'], await text(await new Metrics().scrape())));

  it("fires the alerts about the operator itself, a release's across a change of leader, and a set's", () => {
    const firing = (series: Record<string, string>, alerts: string[], time = '20m') => ({
      interval: '1m',
      input_series: Object.entries(series).map(([name, values]) => ({ series: `windvane_${name}`, values })),
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: time,
          exp_samples: alerts.map((alert) => ({ labels: `{alertname="Windvane${alert}"}`, value: 1 })),
        },
      ],
    });
    const failed = (pod: string) => `release_phase{${JOB},pod="${pod}",namespace="apps",name="web",phase="FAILED"}`;
    const set = (metric: string, labels = '') => `set_${metric}{${JOB},namespace="apps",name="shop"${labels}}`;
    const inState = (phase: string, reason: string, more = {}) => ({
      [`leader{${JOB}}`]: '1+0x90',
      [set('phase', `,phase="${phase}",reason="${reason}"`)]: '1+0x90',
      ...more,
    });
    const updated = (values: string) => ({ [set('stage_updated', ',stage="prod"')]: values });
    const tests = [
      firing(inState('FAILED', 'Halted', { [set('stalled')]: '1+0x90' }), ['SetStalled']),
      firing(inState('FAILED', 'TargetsUnavailable'), ['SetFailing']),
      firing(inState('DEPLOYING', 'Progressing', updated('1+0x90')), ['SetWaiting'], '80m'),
      firing(inState('DEPLOYING', 'Progressing', updated('1+0x40 2+0x50')), [], '80m'),
      firing(inState('DEPLOYING', 'Soaking'), [], '80m'),
      firing(inState('WAITING', 'AwaitingApproval'), [], '80m'),
      firing(
        {
          [`leader{${JOB}}`]: '0+0x20',
          [`queue_depth{${JOB}}`]: '99+0x20',
          [`api_requests_total{${JOB},code="0"}`]: '0+5x20',
          [`watch_errors_total{${JOB},kind="HelmRelease"}`]: '0+5x20',
        },
        ['NoLeader', 'QueueBacklog', 'ApiErrors', 'WatchBroken'],
      ),
      firing({ [`leader{${JOB}}`]: '1+0x20', [failed('a')]: '1+0x9 stale', [failed('b')]: '_x10 1+0x10' }, [
        'ReleaseFailing',
      ]),
    ];
    write('tests.yaml', { rule_files: ['rules.yaml'], tests });
    promtool(['test', 'rules', 'tests.yaml']);
  });
});
