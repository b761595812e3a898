import { FINALIZER, isReady } from '../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet } from '../api/set.js';
import { hasCode } from '../kube/errors.js';
import type { Resource } from '../kube/objects.js';
import type { WatchOptions } from '../kube/watch.js';
import { Controller, type ControllerOptions } from '../operator/controller.js';
import type { Handle } from '../operator/reconciler.js';
import { ResourceWatch } from '../operator/resource-watch.js';
import { SetReconciler } from './reconciler.js';
import { Releases } from './releases.js';
import type { Services } from './services.js';
import { slimSet } from './written.js';

interface Options
  extends Pick<ControllerOptions<HelmReleaseSet, never>, 'selects' | 'onMissedWakeUp'>,
    Pick<WatchOptions<unknown>, 'streamSeconds' | 'onRewind'> {
  /** Told of the sets of every shard, and with undefined that one is gone. */
  onChange(key: string, set: HelmReleaseSet | undefined): void;
  onWatchError(resource: Resource, error: unknown): void;
}

/** Puts the controller for HelmReleaseSets together. It runs from construction until `stop`. */
export class Sets {
  /** The watch of HelmReleases feeds this. */
  readonly releases: Releases;
  readonly #controller: Controller<HelmReleaseSet, never>;
  readonly #watch: ResourceWatch<HelmReleaseSet>;
  readonly #handles = new Set<Handle<HelmReleaseSet>>();
  #isRefused = false;

  constructor(
    shared: Omit<Services, 'releases'>,
    { selects, onMissedWakeUp, streamSeconds, onRewind, onChange, onWatchError }: Options,
  ) {
    const { clock, config } = shared;
    const { client } = shared.clusters.local;
    this.releases = new Releases(clock);
    const services = { ...shared, releases: this.releases };
    this.#controller = new Controller<HelmReleaseSet, never>({
      ...{ client, clock, selects, onMissedWakeUp },
      type: HELM_RELEASE_SETS,
      finalizer: FINALIZER,
      slim: slimSet,
      termsOf: () => [],
      looksSettled: isReady,
      reconcilerFor: (handle) => {
        this.#handles.add(handle);
        handle.signal.addEventListener('abort', () => this.#handles.delete(handle));
        return new SetReconciler(services, handle);
      },
      onPass: () => {},
    });
    const notice = (key: string, set: HelmReleaseSet | undefined, isFromStartUp: boolean): void => {
      this.#controller.notice(key, set, isFromStartUp);
      onChange(key, set);
    };
    this.#watch = new ResourceWatch(client, { notice }, config.watchNamespaces, {
      ...{ streamSeconds, onRewind },
      resource: HELM_RELEASE_SETS,
      keep: (object) => slimSet(object as unknown as HelmReleaseSet),
      onError: (error) => {
        this.#isRefused = hasCode(error, 403, 404);
        onWatchError(HELM_RELEASE_SETS, error);
      },
    });
  }

  /** Those that this shard acts on. */
  get resources(): HelmReleaseSet[] {
    return this.#controller.resources;
  }

  /** Whether the first list is still to come. Without the CRD or the right it is not, and nothing should wait for it. */
  get isListing(): boolean {
    return !this.#watch.hasListed && !this.#isRefused;
  }

  get watchCount(): number {
    return this.#watch.size;
  }

  /** Something has changed that any set may go by: a policy, or the listing of all HelmReleases. */
  wakeAll(): void {
    for (const handle of this.#handles) handle.wake('urgent');
  }

  unreadyBecause(): string | undefined {
    return this.#watch.unreadyBecause();
  }

  async stop(): Promise<void> {
    this.#watch.stop();
    await this.#controller.stop();
  }
}
