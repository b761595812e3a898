import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { parseManifest } from '../../src/helm/manifest.js';
import { helm4 } from './programs.js';

export const CHART = fileURLToPath(new URL('../../charts/windvane', import.meta.url));

/** Values that turn every option on. */
export const EVERYTHING = {
  image: { repository: 'example.com/windvane', digest: `sha256:${'a'.repeat(64)}`, pullSecrets: [{ name: 'pull' }] },
  defaultServiceAccount: 'deployer',
  allowedSources: ['https://charts.example.com/a', 'oci://registry.example.com'],
  allowedClusters: ['https://edge.example.com:6443'],
  selector: 'shard in (a, b)',
  clusterId: 'main',
  chartRoot: '/charts',
  proxy: { http: 'http://proxy.example.com', https: 'http://proxy.example.com:3128', noProxy: ['.svc', 'localhost'] },
  extraCA: { configMap: 'authorities', key: 'bundle.pem' },
  serviceAccount: { name: 'operator', annotations: { a: 'b' } },
  podDisruptionBudget: { maxUnavailable: '50%' },
  podLabels: { team: 'platform', 'app.kubernetes.io/name': 'ignored' },
  podAnnotations: { a: 'b' },
  priorityClassName: 'high',
  nodeSelector: { pool: 'system' },
  tolerations: [{ operator: 'Exists' }],
  topologySpreadConstraints: [{ maxSkew: 1, topologyKey: 'zone', whenUnsatisfiable: 'ScheduleAnyway' }],
  extraArgs: ['--helm=/opt/helm'],
  extraEnv: [{ name: 'TZ', value: 'UTC' }],
  extraVolumes: [{ name: 'charts', persistentVolumeClaim: { claimName: 'charts' } }],
  extraVolumeMounts: [{ name: 'charts', mountPath: '/charts', readOnly: true }],
  dashboard: { enabled: true },
  networkPolicy: { enabled: true, metricsFrom: [{ podSelector: {} }], egress: [{ ports: [{ port: 443 }] }] },
};

/** The objects of Windvane's own chart with these values, as release `windvane` in the namespace `ops`. */
export async function renderChart(values = {}, helm = helm4()) {
  const args = ['template', 'windvane', CHART, '--namespace=ops', '--values=-'];
  const running = promisify(execFile)(await helm, args, { env: {} });
  running.child.stdin.end(JSON.stringify({ crds: { install: false }, ...values }));
  return parseManifest((await running).stdout).map(({ object }) => object);
}
