import type { Fields, Json, Path } from '../fields.js';
import { commonHandEdits, type HandEdit, METADATA_OPTIONS, metadata, type Subject, templated } from './subject.js';

const POD: Path = ['spec', 'template', 'spec'];
const MAIN: Path = [...POD, 'containers', { name: 'main' }];
const ENV_A: Path = [...MAIN, 'env', { name: 'A' }];
const PROBE: Path = [...MAIN, 'readinessProbe'];
const VOLUME: Path = [...POD, 'volumes', { name: 'data' }];
const STRATEGY: Path = ['spec', 'strategy'];

const OPTIONS: Record<string, Record<string, Json | undefined>> = {
  env: {
    value: [{ name: 'A', value: 'one' }],
    'two-values': [
      { name: 'A', value: 'two' },
      { name: 'B', value: '$(A)' },
    ],
    fieldRef: [{ name: 'A', valueFrom: { fieldRef: { fieldPath: 'metadata.name' } } }],
    secretKeyRef: [{ name: 'A', valueFrom: { secretKeyRef: { name: 'elsewhere', key: 'a', optional: true } } }],
    'only-b': [{ name: 'B', value: 'one' }],
    none: undefined,
  },
  probe: {
    httpGet: { httpGet: { path: '/', port: 80 } },
    'slow-httpGet': { httpGet: { path: '/ready', port: 80 }, periodSeconds: 20 },
    tcpSocket: { tcpSocket: { port: 80 } },
    exec: { exec: { command: ['true'] } },
    none: undefined,
  },
  strategy: {
    none: undefined,
    Recreate: { type: 'Recreate' },
    RollingUpdate: { type: 'RollingUpdate' },
    surge: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 2, maxUnavailable: 0 } },
  },
  volume: {
    none: undefined,
    emptyDir: { emptyDir: {} },
    configMap: { configMap: { name: 'elsewhere', optional: true } },
    secret: { secret: { secretName: 'elsewhere', optional: true } },
  },
  ports: {
    none: undefined,
    'http-80': [{ name: 'http', containerPort: 80 }],
    'http-8080': [{ name: 'http', containerPort: 8080 }],
    'web-80': [{ name: 'web', containerPort: 80 }],
  },
  account: { none: undefined, own: 'RELEASE-account' },
  image: { 1: 'sim/ready:1', 2: 'sim/ready:2' },
};

const SCALING: Record<string, { replicas?: number; autoscaler?: boolean }> = {
  zero: { replicas: 0 },
  one: { replicas: 1 },
  unset: {},
  'autoscaled-zero': { replicas: 0, autoscaler: true },
  'autoscaled-one': { replicas: 1, autoscaler: true },
  'autoscaled-unset': { autoscaler: true },
};

const edit = (near: string, path: Path, value?: Json, ...displaces: Path[]): HandEdit => ({
  role: 'web',
  near: `web.${near}`,
  action: { path, value, displaces },
});

/** Sets one member of a union, in place of the others. */
const swap = (near: string, parent: Path, member: string, value: Json, others: string[]) =>
  edit(near, [...parent, member], value, ...others.map((other) => [...parent, other]));

export const workload: Subject = {
  knobs: {
    ...Object.fromEntries(Object.entries(OPTIONS).map(([knob, options]) => [`web.${knob}`, Object.keys(options)])),
    'web.scaling': Object.keys(SCALING),
    'web.metadata': METADATA_OPTIONS,
  },
  objects(choices) {
    const chosen = (knob: string) => OPTIONS[knob][choices[`web.${knob}`]];
    const { replicas, autoscaler = false } = SCALING[choices['web.scaling']];
    const volume = chosen('volume') as Fields | undefined;
    const labels = { app: 'RELEASE' };
    const container = {
      name: 'main',
      image: chosen('image'),
      env: chosen('env'),
      ports: chosen('ports'),
      readinessProbe: chosen('probe'),
      volumeMounts: volume && [{ name: 'data', mountPath: '/data' }],
    };
    const pod = {
      serviceAccountName: chosen('account'),
      containers: [container],
      volumes: volume && [{ name: 'data', ...volume }],
    };
    return [
      templated('account', { apiVersion: 'v1', kind: 'ServiceAccount', metadata: metadata('account') }),
      templated('web', {
        apiVersion: 'apps/v1',
        kind: 'Deployment',
        metadata: metadata('web', choices['web.metadata']),
        spec: {
          replicas,
          strategy: chosen('strategy'),
          selector: { matchLabels: labels },
          template: { metadata: { labels }, spec: pod },
        },
      }),
      autoscaler &&
        templated('autoscaler', {
          apiVersion: 'autoscaling/v2',
          kind: 'HorizontalPodAutoscaler',
          metadata: metadata('web'),
          spec: { maxReplicas: 3, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'RELEASE-web' } },
        }),
    ];
  },
  handEdits: {
    ...commonHandEdits('web', 'web.image'),
    'web: set image': edit('image', [...MAIN, 'image'], 'sim/ready:by-hand'),
    'web: restart': edit('image', ['spec', 'template', 'metadata', 'annotations', 'example.com/restarted'], 'now'),
    'web: set env A to a value': swap('env', ENV_A, 'value', 'by-hand', ['valueFrom']),
    'web: set env A to a fieldRef': swap('env', ENV_A, 'valueFrom', { fieldRef: { fieldPath: 'spec.nodeName' } }, [
      'value',
    ]),
    'web: add env OUTSIDE': edit('env', [...MAIN, 'env', { name: 'OUTSIDE' }, 'value'], 'by-hand'),
    'web: remove env A': edit('env', ENV_A),
    'web: probe by grpc': swap('probe', PROBE, 'grpc', { port: 81 }, ['httpGet', 'tcpSocket', 'exec']),
    'web: set probe period': edit('probe', [...PROBE, 'periodSeconds'], 7),
    'web: remove probe': edit('probe', PROBE),
    'web: set strategy Recreate': swap('strategy', STRATEGY, 'type', 'Recreate', ['rollingUpdate']),
    'web: set maxSurge': edit('strategy', [...STRATEGY, 'rollingUpdate', 'maxSurge'], 3),
    'web: volume from hostPath': swap('volume', VOLUME, 'hostPath', { path: '/srv' }, [
      'emptyDir',
      'configMap',
      'secret',
    ]),
    'web: add volume': edit('volume', [...POD, 'volumes', { name: 'outside' }, 'emptyDir'], { medium: 'Memory' }),
    'web: move port to 81': edit(
      'ports',
      [...MAIN, 'ports', { containerPort: 81 }],
      { name: 'http', containerPort: 81 },
      [...MAIN, 'ports', { containerPort: 80 }],
      [...MAIN, 'ports', { containerPort: 8080 }],
    ),
    'web: set account': swap('account', POD, 'serviceAccountName', 'default', ['serviceAccount']),
    'web: scale to 2': { role: 'web', near: 'web.scaling', action: { scaleTo: 2 } },
    'web: scale to 3': { role: 'web', near: 'web.scaling', action: { scaleTo: 3 } },
    'web: scale to 0': { role: 'web', near: 'web.scaling', action: { scaleTo: 0 } },
    'autoscaler: delete': { role: 'autoscaler', near: 'web.scaling', action: 'delete' },
  },
};
