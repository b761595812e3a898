import pLimit from 'p-limit';
import { messageOf } from '../api/failure.js';
import { findCondition, HELM_RELEASES, type HelmRelease, isReady } from '../api/release.js';
import { parseLabelSelector } from '../api/selector.js';
import { Renderer } from '../helm/render/renderer.js';
import { KubeClient } from '../kube/client.js';
import type { Connection } from '../kube/connection.js';
import { hasCode } from '../kube/errors.js';
import type { Resource } from '../kube/objects.js';
import { Watch } from '../kube/watch.js';
import { EventRecorder } from '../operator/events.js';
import { KeyedQueue } from '../operator/queue.js';
import { slim } from '../operator/resource-writer.js';
import { createChartSource } from '../source/chart-source.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics, ReleaseSample } from '../telemetry/metrics.js';
import { Clusters } from './clusters.js';
import type { OperatorConfig } from './config.js';
import { DependencyIndex } from './dependency-index.js';
import { Worker } from './reconciler.js';
import type { Services } from './services.js';

export interface OperatorOptions {
  config: OperatorConfig;
  connection: Connection;
  logger: Logger;
  metrics: Metrics;
  /** Throws if this replica may not write now. */
  beforeWrite?: (() => AbortSignal) | undefined;
  /** A cluster was restored from a snapshot. This operator must be replaced, since what it remembers is void. */
  onRewind?: (() => void) | undefined;
}

const REMOTE_SWEEP_MS = 60_000;

function sampleOf(release: HelmRelease): ReleaseSample {
  const holds = (type: string): boolean | undefined => {
    const condition = findCondition(release.status, type);
    return condition && condition.status === 'True';
  };
  return {
    namespace: release.metadata.namespace,
    name: release.metadata.name,
    phase: release.status?.phase,
    ready: isReady(release),
    stalled: holds('Stalled') ?? false,
    suspended: release.spec.suspend ?? false,
    healthy: holds('Healthy'),
    drifted: holds('Drifted') ?? false,
    updatePending: holds('UpdatePending') ?? false,
    sourceReady: holds('SourceReady'),
    failures: release.status?.failures ?? 0,
  };
}

/** Watches HelmReleases and keeps one worker for each that it is to act on. It runs from construction until `stop`. */
export class Operator {
  readonly #services: Services;
  readonly #client: KubeClient;
  readonly #abort = new AbortController();
  readonly #queue = new KeyedQueue((key) => this.#pass(key));
  readonly #workers = new Map<string, Worker>();
  /** Workers on their way out. A successor under the same key waits for its predecessor. */
  readonly #leaving = new Map<string, Promise<unknown>>();
  readonly #index = new DependencyIndex();
  readonly #watches: Map<string | undefined, Watch<HelmRelease>>;
  readonly #selects: (labels: Record<string, string>) => boolean;
  readonly #startedAt = Date.now();
  readonly #sweeper: NodeJS.Timeout;

  constructor(options: OperatorOptions) {
    const { config, metrics, logger } = options;
    const shutdown = this.#abort.signal;
    const onRequest = (verb: string, code: number): void => metrics.apiRequests.inc({ verb, code });
    const onWatchError = (resource: Resource, error: unknown): void => {
      metrics.watchErrors.inc({ kind: resource.kind });
      logger[hasCode(error, 403, 404) && resource !== HELM_RELEASES ? 'debug' : 'warn'](
        { kind: resource.kind },
        `a watch broke: ${messageOf(error)}`,
      );
    };
    const clientOptions = { onRequest, beforeWrite: options.beforeWrite };
    const clusterOptions = {
      namespaced: config.watchNamespaces.length > 0,
      streamSeconds: config.watchSeconds,
      onWatchError,
      onRewind: options.onRewind,
    };
    this.#client = new KubeClient(options.connection, clientOptions);
    const clusters = new Clusters(this.#client, config, { ...clientOptions, ...clusterOptions, signal: shutdown });
    this.#selects = config.selector ? parseLabelSelector(config.selector) : () => true;
    this.#services = {
      config,
      clusters,
      metrics,
      logger,
      shutdown,
      events: new EventRecorder(this.#client, logger, config.operatorNamespace),
      crowdedWrites: pLimit(1),
      source: createChartSource({
        ...config,
        timeoutMs: config.sourceTimeoutMs,
        refuseRemoteSchemas: config.multiTenant || !config.allowRemoteSchemas,
      }),
      renderer: new Renderer({
        ...config,
        path: config.env.PATH,
        onRender: (seconds) => metrics.renderSeconds.observe(seconds),
      }),
      releases: {
        covers: (namespace) => this.#watchOf(namespace)?.synced ?? false,
        get: (key) => this.#get(key),
        isBusy: (key) => this.#queue.has(key) || (this.#workers.get(key)?.isBusy ?? false),
        dependentsOf: (key) => this.#index.dependentsOf(key).flatMap((dependent) => this.#get(dependent) ?? []),
      },
    };
    const watch = (namespace: string | undefined): Watch<HelmRelease> => {
      let listed = false;
      return new Watch(this.#client, {
        resource: HELM_RELEASES,
        namespace,
        streamSeconds: config.watchSeconds,
        keep: (object) => slim(object as unknown as HelmRelease),
        onChange: (key, release) => this.#changed(key, release, listed),
        onSync: () => {
          listed = true;
        },
        onError: (error) => onWatchError(HELM_RELEASES, error),
        onRewind: options.onRewind,
      });
    };
    const scopes = config.watchNamespaces.length > 0 ? config.watchNamespaces : [undefined];
    this.#watches = new Map(scopes.map((namespace) => [namespace, watch(namespace)]));
    this.#sweeper = setInterval(() => {
      void clusters.closeAllBut(new Set([...this.#workers.values()].map((worker) => worker.cluster)));
    }, REMOTE_SWEEP_MS);
    this.#services.renderer.check().catch((error: unknown) => logger.error(messageOf(error)));
    metrics.live = {
      releases: () => [...this.#workers.values()].map((worker) => sampleOf(worker.writer.resource)),
      queueDepth: () => this.#queue.depth,
      watches: () => clusters.watchCount + this.#watches.size,
      cacheBytes: () => this.#services.source.cacheBytes(),
    };
  }

  /** Why it cannot do its work yet, or undefined once it has seen every HelmRelease. */
  unreadyBecause(): string | undefined {
    const behind = [...this.#watches.values()].find((watch) => !watch.synced || hasCode(watch.error, 401, 403, 404));
    if (!behind) return undefined;
    if (hasCode(behind.error, 404))
      return 'the HelmRelease CRD is not installed; run: kubectl apply --server-side -f crds/';
    return behind.error ? `HelmReleases cannot be listed: ${messageOf(behind.error)}` : 'starting';
  }

  /** Stops at once. A revision that is under way stays pending, and the next operator resumes it. */
  async stop(): Promise<void> {
    const { metrics, clusters, source, events } = this.#services;
    metrics.live = undefined;
    clearInterval(this.#sweeper);
    for (const watch of this.#watches.values()) watch.stop();
    this.#abort.abort();
    const stopping = [...this.#workers.values()].map((worker) => worker.stop());
    await Promise.all([this.#queue.stop(), source.close(), clusters.close(), ...stopping, ...this.#leaving.values()]);
    await events.drain();
    await this.#client.close();
  }

  #watchOf(namespace: string): Watch<HelmRelease> | undefined {
    return this.#watches.get(undefined) ?? this.#watches.get(namespace);
  }

  #get(key: string): HelmRelease | undefined {
    return this.#workers.get(key)?.writer.resource ?? this.#watchOf(key.slice(0, key.indexOf('/')))?.items.get(key);
  }

  #changed(key: string, release: HelmRelease | undefined, listed: boolean): void {
    const ours = release && this.#selects(release.metadata.labels ?? {}) ? release : undefined;
    const worker = this.#workers.get(key);
    if (worker && worker.writer.resource.metadata.uid === ours?.metadata.uid) worker.writer.take(ours as HelmRelease);
    else {
      if (worker) this.#retire(key, worker);
      if (ours) {
        // What was Ready before a restart most likely still is, and must not hold up what is new.
        const settled = !listed && isReady(ours) && !ours.metadata.deletionTimestamp;
        this.#workers.set(key, new Worker(ours, this.#services, this.#queue, listed ? undefined : this.#startedAt));
        this.#queue.add(key, settled ? 'background' : 'urgent');
      }
    }
    const dependencies = this.#index.dependenciesOf(key);
    // Any release further down may have come into a cycle, or out of one.
    if (this.#index.update(key, release) && listed)
      for (const dependent of this.#index.allDependentsOf(key)) this.#queue.add(dependent);
    for (const dependency of dependencies)
      if (this.#get(dependency)?.metadata.deletionTimestamp) this.#queue.add(dependency);
    this.#wakeDependents(key);
  }

  #retire(key: string, worker: Worker): void {
    this.#workers.delete(key);
    this.#queue.wakeAt(key, undefined);
    const leaving = Promise.all([worker.stop(), this.#leaving.get(key)]).then(() => {
      if (this.#leaving.get(key) === leaving) this.#leaving.delete(key);
    });
    this.#leaving.set(key, leaving);
  }

  /** A dependent in mid-pass is woken too, since it may be about to find that it waits. */
  #wakeDependents(key: string): void {
    for (const dependent of this.#index.dependentsOf(key)) {
      if (this.#workers.get(dependent)?.isWaitingForOthers) this.#queue.add(dependent);
    }
  }

  async #pass(key: string): Promise<void> {
    await this.#leaving.get(key);
    const worker = this.#workers.get(key);
    await worker?.pass();
    if (worker && !worker.isBusy && !worker.writer.resource.metadata.deletionTimestamp) this.#wakeDependents(key);
  }
}
