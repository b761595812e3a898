import { expect } from 'chai';
import type { Namespace } from '../../support/cluster.js';
import { statefulSet } from '../../support/fixtures/stateful-set.js';
import { configMap, deployment, either, service } from '../../support/fixtures/templates.js';
import { conditionOf, Scene, SLOW_RETRY } from '../../support/scene.js';

const idle = (name, { spec = '', ...rest }) => deployment(name, { spec: `replicas: 0\n  ${spec}`, ...rest });

/** What Helm 3 installs and upgrades, and a plain server-side apply may refuse or read otherwise. */
const OBJECTS = {
  'Deployment/to-recreate': idle('to-recreate', { spec: either('', 'strategy: {type: Recreate}') }),
  'Deployment/from-recreate': idle('from-recreate', { spec: either('strategy: {type: Recreate}', '') }),
  'StatefulSet/to-on-delete': statefulSet('to-on-delete', {
    spec: `replicas: 0\n  ${either('', 'updateStrategy: {type: OnDelete, rollingUpdate: null}')}`,
  }),
  'Deployment/repeats': idle('repeats', {
    pod: `imagePullSecrets: [{name: a}, {name: a}]
      hostAliases: [{ip: 127.0.0.2, hostnames: [a]}, {ip: 127.0.0.2, hostnames: [b]}]`,
  }),
  'Deployment/blank-items': idle('blank-items', {
    container: 'args: [a, null, b]\n          env: [{name: A, value: null}]',
  }),
  'Deployment/amounts': idle('amounts', {
    container: `resources: {requests: {cpu: 0.5, memory: 1e9}, limits: {cpu: ${either('1', '2')}, memory: 2Gi}}`,
  }),
  'Deployment/swaps': idle('swaps', {
    container: `env: [{name: A, ${either('value: a', 'valueFrom: {fieldRef: {fieldPath: metadata.name}}')} }]
          livenessProbe: { ${either('httpGet: {port: 80}', 'tcpSocket: {port: 80}')} }`,
    pod: `volumes: [{name: data, ${either('emptyDir: null', 'configMap: {name: a}')} }]`,
  }),
  'Service/narrowed': service(
    'narrowed',
    `type: ${either('NodePort', 'ClusterIP')}\n  clusterIP: ""\n  ports: [{port: 80, nodePort: null}]`,
  ),
  'Service/renumbered': service('renumbered', `ports: [{name: http, port: ${either('80', '81')} }]`),
  'ConfigMap/blank-values': configMap(
    'blank-values',
    `a: ${either('', 'b')}`,
    'namespace: ""\n  creationTimestamp: null',
  ),
};

describe('untidy charts that work with Helm 3', () => {
  let scene: Scene;
  let cli: Namespace;
  /** For each revision and object: what Windvane made, and what Helm 3 made. */
  const results = {};

  async function contentIn(view, object) {
    const { data, spec: { clusterIP: _ip, clusterIPs: _ips, ...spec } = {} } = await view.get(...object.split('/'));
    for (const port of spec.ports ?? []) port.nodePort &&= 'allocated';
    return { data, spec };
  }

  before(async () => {
    scene = await Scene.open();
    cli = await scene.addNamespace('cli');
    await scene.start();
    const path = await scene.chart('web', OBJECTS);
    for (const next of [false, true]) {
      await scene.release('web', { values: { next }, retry: SLOW_RETRY });
      await cli.helm3('upgrade', '--install', 'web', path, `--set=next=${next}`);
      await scene.ready('web', next ? 2 : 1);
      for (const object of Object.keys(OBJECTS))
        results[object] = [...(results[object] ?? []), [await contentIn(scene, object), await contentIn(cli, object)]];
    }
  });

  after(() => scene.close());

  for (const object of Object.keys(OBJECTS)) {
    it(`installs and upgrades ${object} to the same content`, () => {
      for (const [ours, helms] of results[object]) expect(ours).to.eql(helms);
    });
  }

  it('sees no drift in any of them after a restart', async () => {
    await scene.start();
    await scene.reconcile('web');
    expect(conditionOf(await scene.ready('web', 2), 'Drifted').status).to.equal('False');
  });
});
