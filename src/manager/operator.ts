import pLimit from 'p-limit';
import { messageOf } from '../api/failure.js';
import { secretFree, words } from '../api/masked.js';
import { NOTIFIERS } from '../api/notifier.js';
import { HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { parseLabelSelector } from '../api/selector.js';
import { HELM_RELEASE_SETS } from '../api/set.js';
import { sampleOfSet } from '../fleet/sample.js';
import { Sets } from '../fleet/sets.js';
import { Renderer } from '../helm/render/renderer.js';
import { removeAbandonedScratch } from '../helm/scratch.js';
import { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import type { Resource } from '../kube/objects.js';
import { subjectOfRelease } from '../notify/helm-release.js';
import { subjectOfSet } from '../notify/helm-release-set.js';
import { Notifiers } from '../notify/notifiers.js';
import { systemClock } from '../operator/clock.js';
import { Controller } from '../operator/controller.js';
import { EventRecorder } from '../operator/events.js';
import type { Handle } from '../operator/reconciler.js';
import type { Leader, LeaderOptions } from '../operator/replica.js';
import { ResourceWatch } from '../operator/resource-watch.js';
import type { Managed } from '../operator/resource-writer.js';
import { Actor } from '../release/actions/actor.js';
import { Clusters } from '../release/clusters.js';
import type { OperatorConfig } from '../release/config.js';
import type { RunningTask } from '../release/decide/running.js';
import { slim } from '../release/inputs/last-applied.js';
import { RELEASE_KIND } from '../release/kind.js';
import { Observer } from '../release/observe/observer.js';
import { Policies } from '../release/policy/policies.js';
import { ReleaseReconciler } from '../release/reconciler.js';
import type { Services } from '../release/services.js';
import { StateStore } from '../release/state/reducer.js';
import { Publisher } from '../release/status/publisher.js';
import { samplesOf } from '../release/status/sample.js';
import { MemoryBudget } from '../shares/memory-budget.js';
import { ChartSource } from '../source/chart-source.js';
import { Sops } from '../values/sops/program.js';

const REMOTE_SWEEP_MS = 60_000;
/** The memory for manifests, beside that for renders and against it. By default that is a quarter of the container's. */
const MANIFEST_SHARE = 2 / 5;

/** A refusal to watch another kind is routine: a release then reads for itself. */
const WATCHED_KINDS: Resource[] = [HELM_RELEASES, HELM_RELEASE_SETS, NOTIFIERS];

/** Puts the controllers together with all that releases share. It runs from construction until `stop`. */
export class Operator implements Leader {
  readonly #services: Services;
  readonly #client: KubeClient;
  readonly #abort = new AbortController();
  readonly #controller: Controller<HelmRelease, RunningTask>;
  readonly #watch: ResourceWatch<HelmRelease>;
  readonly #notifiers: Notifiers;
  readonly #sets: Sets;
  readonly #observers = new Set<Observer>();
  readonly #sweeper: NodeJS.Timeout;

  constructor({ config, connection, metrics, logger, beforeWrite, onRewind }: LeaderOptions<OperatorConfig>) {
    const shutdown = this.#abort.signal;
    const onRequest = (verb: string, code: number): void => metrics.apiRequests.inc({ verb, code });
    const onWatchError = (resource: Resource, error: unknown): void => {
      metrics.watchErrors.inc({ kind: resource.kind });
      const level = hasCode(error, 403, 404) && !WATCHED_KINDS.includes(resource) ? 'debug' : 'warn';
      logger[level]({ kind: resource.kind }, words`a watch broke: ${secretFree(messageOf(error))}`);
    };
    const watchOptions = { streamSeconds: config.watchSeconds, onRewind };
    this.#client = new KubeClient(connection, { onRequest, beforeWrite });
    const clusters = new Clusters(this.#client, config, {
      ...watchOptions,
      namespaced: config.watchNamespaces.length > 0,
      onRequest,
      beforeWrite,
      onWatchError,
      signal: shutdown,
    });
    const memory = new MemoryBudget(config.renderMemoryBytes);
    this.#services = {
      config,
      clusters,
      policies: new Policies({
        ...watchOptions,
        client: clusters.local.client,
        logger,
        namespaced: config.watchNamespaces.length > 0,
        onChange: () => {
          for (const observer of this.#observers) observer.policiesChanged();
          this.#sets.wakeAll();
        },
      }),
      metrics,
      logger,
      shutdown,
      clock: systemClock,
      startedAt: Date.now(),
      isWatched: (namespace) => this.#watch.covers(namespace),
      events: new EventRecorder(this.#client, logger, config.operatorNamespace, systemClock),
      manifestMemory: new MemoryBudget(config.renderMemoryBytes && config.renderMemoryBytes * MANIFEST_SHARE),
      crowdedWrites: pLimit(1),
      source: new ChartSource({
        ...config,
        memory,
        timeoutMs: config.sourceTimeoutMs,
        refuseRemoteSchemas: config.multiTenant || !config.allowRemoteSchemas,
      }),
      sourceChecks: new Map(),
      sops: new Sops({ ...config, memory, path: config.env.PATH }),
      renderer: new Renderer({
        ...config,
        memory,
        path: config.env.PATH,
        onRender: (seconds) => metrics.renderSeconds.observe(seconds),
      }),
    };
    const selects = config.selector ? parseLabelSelector(config.selector) : () => true;
    const shared = {
      client: clusters.local.client,
      clock: systemClock,
      selects: ({ metadata }: Managed) => selects(metadata.labels ?? {}),
      onMissedWakeUp: (release: string, reason: string) => {
        metrics.missedWakeUps.inc();
        logger.error({ release, reason }, 'a wait was over, and nothing told of that; please report this as a bug');
      },
    };
    this.#controller = new Controller<HelmRelease, RunningTask>({
      ...RELEASE_KIND,
      ...shared,
      reconcilerFor: (handle) => this.#reconcilerFor(handle),
      onPass: (seconds) => metrics.passSeconds.observe(seconds),
    });
    this.#notifiers = new Notifiers(config, {
      ...shared,
      logger,
      metrics,
      beforeWrite,
      onWatchError,
      streamSeconds: config.watchSeconds,
      watches: clusters.local.watches,
      hasListed: () => this.#watch.hasListed && !this.#sets.isListing,
    });
    this.#sets = new Sets(this.#services, {
      ...shared,
      ...watchOptions,
      onWatchError,
      onChange: (key, set) =>
        this.#notifiers.subjects.set(HELM_RELEASE_SETS.kind, key, set && (() => subjectOfSet(set))),
    });
    const notice = (key: string, release: HelmRelease | undefined, isFromStartUp: boolean): void => {
      this.#controller.notice(key, release, isFromStartUp);
      this.#sets.releases.notice(key, release);
      this.#notifiers.subjects.set(HELM_RELEASES.kind, key, release && (() => subjectOfRelease(release)));
    };
    this.#watch = new ResourceWatch(this.#client, { notice }, config.watchNamespaces, {
      ...watchOptions,
      resource: HELM_RELEASES,
      keep: (object) => slim(object as unknown as HelmRelease),
      onError: (error) => onWatchError(HELM_RELEASES, error),
      onSync: () => this.#sets.wakeAll(),
    });
    this.#sweeper = setInterval(() => {
      void clusters.closeAllBut(new Set([...this.#observers].map(({ release }) => release?.identity.cluster)));
    }, REMOTE_SWEEP_MS);
    void removeAbandonedScratch();
    this.#services.renderer.check().catch((error: unknown) => logger.error(secretFree(messageOf(error))));
    metrics.live = {
      releases: () => samplesOf(this.#controller.resources),
      sets: () => this.#sets.resources.map(sampleOfSet),
      queueDepth: () => this.#controller.queueDepth,
      watches: () => clusters.watchCount + this.#watch.size + this.#sets.watchCount + this.#notifiers.watchCount,
      cacheBytes: () => this.#services.source.cacheBytes(),
    };
  }

  unreadyBecause(): string | undefined {
    return (
      this.#watch.unreadyBecause() ??
      this.#sets.unreadyBecause() ??
      this.#notifiers.unreadyBecause() ??
      this.#services.policies.unreadyBecause()
    );
  }

  /** Stops at once. A revision that is under way stays pending, and the next operator resumes it. */
  async stop(): Promise<void> {
    const { metrics, clusters, policies, source, events } = this.#services;
    metrics.live = undefined;
    clearInterval(this.#sweeper);
    this.#watch.stop();
    const stopping = Promise.all([this.#controller.stop(), this.#sets.stop(), this.#notifiers.stop()]);
    this.#abort.abort();
    await Promise.all([stopping, policies.stop(), source.close(), clusters.close()]);
    await events.drain();
    await this.#client.close();
  }

  #reconcilerFor(handle: Handle<HelmRelease>): ReleaseReconciler {
    const services = this.#services;
    const store = new StateStore(handle.writer.resource);
    const observer = new Observer(services, handle, store);
    const publisher = new Publisher(services, handle, store, observer);
    const actor = new Actor({ services, store, observer, publisher, writer: handle.writer, shutdown: handle.signal });
    this.#observers.add(observer);
    handle.signal.addEventListener('abort', () => this.#observers.delete(observer));
    return new ReleaseReconciler({ handle, services, store, observer, actor, publisher });
  }
}
