import { messageOf } from '../api/failure.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { Watch, type WatchOptions } from '../kube/watch.js';
import type { Controller } from './controller.js';
import { notInstalled } from './required-kinds.js';
import type { Managed } from './resource-writer.js';

type Options<R> = Omit<WatchOptions<R>, 'namespace' | 'onChange'>;

/** Tells a controller of all resources of its kind in some namespaces, or with none named in all. */
export class ResourceWatch<R extends Managed> {
  readonly #watches = new Map<string | undefined, Watch<R>>();

  constructor(
    client: KubeClient,
    controller: Pick<Controller<R, unknown>, 'notice'>,
    namespaces: readonly string[],
    private readonly options: Options<R>,
  ) {
    for (const namespace of namespaces.length > 0 ? namespaces : [undefined]) {
      let isFirstList = true;
      const watch = new Watch<R>(client, {
        ...options,
        namespace,
        onChange: (key, resource) => controller.notice(key, resource, isFirstList),
        onSync: () => {
          isFirstList = false;
          options.onSync?.();
        },
      });
      this.#watches.set(namespace, watch);
    }
  }

  get size(): number {
    return this.#watches.size;
  }

  /** Whether the first list of each namespace is complete. */
  get hasListed(): boolean {
    return [...this.#watches.values()].every((watch) => watch.synced);
  }

  /** Whether the controller knows of every resource in this namespace. */
  covers(namespace: string): boolean {
    return (this.#watches.get(undefined) ?? this.#watches.get(namespace))?.synced ?? false;
  }

  /** Why the controller cannot do its work yet, or undefined once it has seen every resource. */
  unreadyBecause(): string | undefined {
    const { kind } = this.options.resource;
    const behind = [...this.#watches.values()].find((watch) => !watch.synced || hasCode(watch.error, 401, 403, 404));
    if (!behind) return undefined;
    if (hasCode(behind.error, 404)) return notInstalled([kind]);
    return behind.error ? `${kind}s cannot be listed: ${messageOf(behind.error)}` : 'starting';
  }

  stop(): void {
    for (const watch of this.#watches.values()) watch.stop();
  }
}
