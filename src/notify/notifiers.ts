import { NOTIFIERS, type Notifier } from '../api/notifier.js';
import { NAMESPACES, type Resource, withoutManagedFields } from '../kube/objects.js';
import { Controller, type ControllerOptions } from '../operator/controller.js';
import type { Shard } from '../operator/replica.js';
import { ResourceWatch } from '../operator/resource-watch.js';
import type { NetworkOptions } from '../source/types.js';
import { Courier } from './courier.js';
import { NamespaceLabels } from './namespaces.js';
import { AllowedReceivers } from './receiver.js';
import { type Delivery, NotifierReconciler } from './reconciler.js';
import type { Host, Services } from './services.js';
import { Subjects } from './subjects.js';
import { TIMING, type Timing } from './timing.js';

export interface NotifyConfig extends Shard, Pick<NetworkOptions, 'env'> {
  multiTenant: boolean;
  allowedNotifiers?: readonly string[] | undefined;
  notifyTiming?: Partial<Timing> | undefined;
}

interface Options extends Host, Pick<ControllerOptions<Notifier, Delivery>, 'selects' | 'onMissedWakeUp'> {
  streamSeconds: number | undefined;
  onWatchError(resource: Resource, error: unknown): void;
}

/**
 * Puts the controller for Notifiers together. It runs from construction until `stop`. A Notifier belongs to the shard
 * that selects its own labels, and that shard tells of the releases of all shards, so its status has one writer.
 */
export class Notifiers {
  /** The watch of each kind that can be told of feeds this. */
  readonly subjects = new Subjects();
  readonly #services: Services;
  readonly #controller: Controller<Notifier, Delivery>;
  readonly #watch: ResourceWatch<Notifier>;

  constructor(config: NotifyConfig, { selects, onMissedWakeUp, streamSeconds, onWatchError, ...host }: Options) {
    const { client, clock } = host;
    const timing = { ...TIMING, ...config.notifyTiming };
    const allowed = new AllowedReceivers(config.allowedNotifiers ?? [], config.multiTenant);
    this.#services = {
      ...host,
      timing,
      allowed,
      operatorNamespace: config.operatorNamespace,
      subjects: this.subjects,
      courier: new Courier({ env: config.env, timeoutMs: timing.request }, allowed),
      namespaces: new NamespaceLabels(client, {
        streamSeconds,
        namespaced: config.watchNamespaces.length > 0,
        onChange: () => this.subjects.touch(),
        onError: (error) => onWatchError(NAMESPACES, error),
      }),
    };
    this.#controller = new Controller({
      type: NOTIFIERS,
      client,
      clock,
      selects,
      onMissedWakeUp,
      slim: withoutManagedFields,
      termsOf: () => [],
      looksSettled: ({ status }) => !status?.ledger?.outbox,
      reconcilerFor: (handle) => new NotifierReconciler(this.#services, handle),
      onPass: () => {},
    });
    this.#watch = new ResourceWatch(client, this.#controller, config.watchNamespaces, {
      streamSeconds,
      resource: NOTIFIERS,
      keep: (object) => withoutManagedFields(object as unknown as Notifier),
      onError: (error) => onWatchError(NOTIFIERS, error),
    });
  }

  get watchCount(): number {
    return this.#watch.size + this.#services.namespaces.watchCount;
  }

  unreadyBecause(): string | undefined {
    return this.#watch.unreadyBecause();
  }

  /** A message that is under way stays in its outbox. */
  async stop(): Promise<void> {
    this.#watch.stop();
    await this.#controller.stop();
    this.#services.namespaces.stop();
    await this.#services.courier.close();
  }
}
