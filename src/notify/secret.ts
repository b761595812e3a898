import type { KubeClient } from '../kube/client.js';
import { type KubeObject, pathOf, type Resource, SECRETS } from '../kube/objects.js';

interface Subscription {
  readonly informed: boolean;
  close(): void;
}

/** What is needed of the operator's `WatchPool`. */
export interface Watches {
  subscribe(resource: Resource, namespace: string, interest: { name: string }, listener: () => void): Subscription;
}

/** One Notifier's Secret. It is read once, and again when its watch shows a change. */
export class FollowedSecret {
  #followed: { name: string; subscription: Subscription; read?: Promise<KubeObject | undefined> } | undefined;

  constructor(
    private readonly services: { client: KubeClient; watches: Watches },
    private readonly namespace: string,
    private readonly onChange: () => void,
  ) {}

  /** Whether a change would be told. */
  get isWatched(): boolean {
    return this.#followed?.subscription.informed ?? false;
  }

  /** Undefined only if there is no such Secret. */
  async read(name: string): Promise<KubeObject | undefined> {
    const { client, watches } = this.services;
    if (this.#followed?.name !== name) {
      this.close();
      const subscription = watches.subscribe(SECRETS, this.namespace, { name }, () => {
        this.#forget();
        this.onChange();
      });
      this.#followed = { name, subscription };
    }
    if (!this.isWatched) this.#forget();
    this.#followed.read ??= client.get(pathOf(SECRETS, this.namespace, name));
    return this.#followed.read.catch((error: unknown) => {
      this.#forget();
      throw error;
    });
  }

  close(): void {
    this.#followed?.subscription.close();
    this.#followed = undefined;
  }

  #forget(): void {
    delete this.#followed?.read;
  }
}
