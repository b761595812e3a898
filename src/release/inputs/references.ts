import { Failure } from '../../api/failure.js';
import type { Cluster, WatchedObject } from '../../health/cluster.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { describe, groupKind, isNewer, type KubeObject, mayBeNewer, type Resource } from '../../kube/objects.js';
import type { Subscription } from '../../kube/watch-pool.js';
import { readLive } from '../../objects/identity.js';

/** A cluster, and whom to be in it. */
export interface Identity {
  cluster: Cluster;
  client: KubeClient;
  /** The impersonated user, if any. */
  user: string | undefined;
}

/** Reads an object that a spec names. Undefined means that it does not exist. */
export type ReadReference = (
  as: Identity,
  resource: Resource,
  namespace: string | undefined,
  name: string,
) => Promise<KubeObject | undefined>;

export const readDirectly: ReadReference = async (as, resource, namespace, name) => {
  const ref = {
    apiVersion: resource.apiVersion,
    kind: resource.kind,
    namespace: resource.namespaced ? namespace : undefined,
    name,
  };
  try {
    return await readLive(as, { resource, ref });
  } catch (error) {
    if (!hasCode(error, 403)) throw error;
    throw new Failure(
      'NotAllowed',
      `${as.user ?? 'this account'} may not read ${describe(ref)}; grant it get on that object`,
    );
  }
};

/** Words a reference to a kind that discovery did not find. */
export function notServed({ cluster }: Identity, type: { apiVersion: string; kind: string }): string {
  const served = cluster.discovery.alternatives(type);
  return `the cluster does not serve ${type.kind} in ${type.apiVersion}${served.length > 0 ? `; set apiVersion to ${served.join(' or ')}` : ''}`;
}

interface Reference {
  cluster: Cluster;
  subscription: Subscription<WatchedObject>;
  read?: { object: KubeObject | undefined };
  used: boolean;
}

/** The objects that one release refers to. Each is read once, and again only when its watch shows a change. */
export class References {
  readonly #references = new Map<string, Reference>();
  readonly #onChange: (name?: string) => void;

  constructor(onChange: (name?: string) => void) {
    this.#onChange = onChange;
  }

  readonly read: ReadReference = async (as, resource, namespace, name) => {
    const key = `${as.user}|${as.cluster.client.connection.server}|${groupKind(resource)}|${resource.apiVersion}|${namespace}|${name}`;
    let reference = this.#references.get(key);
    if (reference?.cluster !== as.cluster) {
      reference?.subscription.close();
      const subscription = as.cluster.watches.subscribe(resource, namespace, { name }, this.#onChange);
      reference = { cluster: as.cluster, subscription, used: true };
      this.#references.set(key, reference);
    }
    reference.used = true;
    if (!reference.read || isOutdated(reference.read.object, reference.subscription, name)) {
      reference.read = undefined;
      const object = await readDirectly(as, resource, namespace, name);
      delete object?.metadata.managedFields;
      reference.read = { object };
    }
    return reference.read.object;
  };

  /** Makes the next read of each object ask the server, since a watch may be behind. */
  distrust(): void {
    for (const reference of this.#references.values()) reference.read = undefined;
  }

  /** Stops following what has not been read since the last sweep. */
  sweep(): void {
    for (const [key, reference] of this.#references) {
      if (!reference.used) {
        reference.subscription.close();
        this.#references.delete(key);
      }
      reference.used = false;
    }
  }

  close(): void {
    for (const { subscription } of this.#references.values()) subscription.close();
    this.#references.clear();
  }
}

function isOutdated(held: KubeObject | undefined, subscription: Subscription<WatchedObject>, name: string): boolean {
  if (!subscription.informed) return true;
  const watched = subscription.get(name);
  const version = held?.metadata.resourceVersion;
  return watched
    ? mayBeNewer(watched.resourceVersion, version)
    : Boolean(held) && !isNewer(version, subscription.resourceVersion);
}
