import { Failure } from '../../src/api/failure.js';
import { Controller } from '../../src/operator/controller.js';
import { RELEASE_KIND } from '../../src/release/kind.js';
import { ReleaseReconciler } from '../../src/release/reconciler.js';
import { StateStore } from '../../src/release/state/reducer.js';
import { Publisher } from '../../src/release/status/publisher.js';
import { SimulatedActor } from './actor.js';
import { type Cluster, Connection, NAMESPACE } from './cluster.js';
import { SimulatedObserver } from './observer.js';

const ignore = () => {};
const stopwatch = { startTimer: () => ignore };

function servicesFor(cluster: Cluster, connection: Connection) {
  const { clock } = cluster;
  const resolve = async () => {
    await clock.sleep(Math.floor(clock.random() * 1000));
    if (cluster.sourceIsDown) throw new Failure('SourceUnavailable', 'the source is down');
    return { name: 'chart', version: String(cluster.chartVersion), digest: `sha256:${cluster.chartVersion}` };
  };
  return {
    clock,
    source: { resolve },
    sourceChecks: new Map(),
    clusters: { local: { client: connection }, mayRead: async () => true },
    renderer: { slots: {} },
    events: { record: ignore, prepare: () => ignore },
    metrics: { actionSeconds: stopwatch, sourceSeconds: stopwatch },
    logger: { debug: ignore, warn: ignore, error: ({ stack }) => cluster.violations.push(`internal error: ${stack}`) },
  };
}

/** Changes the parts of one release's reconciler, to take a safeguard out. */
export type Sabotage = (parts) => void;

/** Starts the real controller and reconciler for one shard, and gives the function that kills them. */
export function startOperator(cluster: Cluster, shard: string, sabotage?: Sabotage) {
  const connection = new Connection(cluster);
  const services = servicesFor(cluster, connection);
  const observers = new Set<SimulatedObserver>();
  const reconcilerFor = (handle) => {
    const store = new StateStore(handle.writer.resource);
    const observer = new SimulatedObserver(services, connection, handle, store);
    const publisher = new Publisher(services, handle, store, observer);
    const actor = new SimulatedActor({ connection, store, observer, publisher, writer: handle.writer });
    const parts = { handle, services, store, observer, actor, publisher };
    observers.add(observer);
    sabotage?.({ ...parts, connection });
    return new ReleaseReconciler(parts);
  };
  const controller = new Controller({
    ...RELEASE_KIND,
    client: connection,
    clock: cluster.clock,
    selects: ({ metadata }) => metadata.labels.shard === shard,
    reconcilerFor,
    onPass: ignore,
    onMissedWakeUp: (key, reason) => {
      cluster.note(`${key} missed a wake-up`);
      cluster.violations.push(`missed wake-up: ${key} waited for ${reason}`);
    },
  });
  for (const [name, resource] of cluster.resources) controller.notice(`${NAMESPACE}/${name}`, resource, true);
  connection.watch((topic, resource) => {
    if (topic.startsWith(`${NAMESPACE}/`)) controller.notice(topic, resource, false);
    else for (const observer of observers) observer.notice(topic);
  });
  return () => {
    connection.isCut = true;
    void controller.stop();
  };
}
