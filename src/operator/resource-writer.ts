import { sameJson } from '../api/json.js';
import { type AllMasked, secretFree } from '../api/masked.js';
import type { ManagedFieldsEntry, Metadata } from '../api/metadata.js';
import { JSON_PATCH, type KubeClient, MERGE_PATCH } from '../kube/client.js';
import { hasCode, ignoring } from '../kube/errors.js';
import { mayBeNewer, pathOf, type Resource } from '../kube/objects.js';

/** A custom resource with a status subresource. Of a cluster-scoped one, the namespace is empty. */
export interface Managed {
  apiVersion: string;
  kind: string;
  metadata: Metadata & { namespace: string };
  status?: object;
}

type MaskedStatus<R extends Managed> = AllMasked<R['status']>;

export interface WriterOptions<R> {
  client: Pick<KubeClient, 'get' | 'request'>;
  type: Resource;
  /** None for a kind that leaves nothing to clean up. */
  finalizer?: string;
  /** Drops what is never read. */
  slim(resource: R): R;
  /** Whether a resource is this shard's to act on. */
  selects(resource: R): boolean;
}

/** The resource was deleted or has left this shard, and the watch is about to say so. */
export class ResourceGone extends Error {}

/** The server will never take this status, so trying it again is of no use. */
export class StatusRefused extends Error {}

function ignore(): void {}

function askedIn({ metadata }: Managed): unknown {
  const { generation, annotations, deletionTimestamp, finalizers, managedFields } = metadata;
  return [generation, annotations, deletionTimestamp, finalizers, managedFields !== undefined];
}

/**
 * The only code that writes to a resource. It holds the newest copy, from the watch or from its own writes. Every write
 * is conditional on that copy, and after a conflict it is made again from a new one.
 */
export class ResourceWriter<R extends Managed> {
  #sent: object | undefined;
  #isLetGo = false;
  /** It resolves to nothing, so that it keeps no status in memory. */
  #writing: Promise<void> = Promise.resolve();

  constructor(
    public resource: R,
    private readonly options: WriterOptions<R>,
    /** Told of each new copy. `isNews`: it brings more than the echo of our own status. */
    private readonly onCopy: (isNews: boolean) => void,
  ) {}

  /** The watch keeps its copy anyway, so that one also replaces an equal one from a write. */
  takeFromWatch(resource: R): void {
    if (resource.metadata.resourceVersion === this.resource.metadata.resourceVersion) this.resource = resource;
    else this.#take(resource);
  }

  #take(resource: R): void {
    const old = this.resource;
    if (!mayBeNewer(resource.metadata.resourceVersion, old.metadata.resourceVersion)) return;
    this.resource = resource;
    const echo = sameJson(resource.status, old.status) || sameJson(resource.status, this.#sent);
    this.onCopy(!echo || !sameJson(askedIn(old), askedIn(resource)));
  }

  /** The resource as the server has it now, which the watch may not have told yet. Throws `ResourceGone`. */
  async reread(): Promise<R> {
    const { client, slim, selects } = this.options;
    const current = await client.get<R>(this.#path());
    if (!current || current.metadata.uid !== this.resource.metadata.uid || !selects(current)) throw new ResourceGone();
    this.#take(slim(current));
    return this.resource;
  }

  /** Writes if anything differs, and then gives the status that was replaced and the new one. */
  writeStatus(
    compose: (previous: MaskedStatus<R>) => MaskedStatus<R>,
  ): Promise<[MaskedStatus<R>, NonNullable<MaskedStatus<R>>] | undefined> {
    return this.#inTurn(async () => {
      for (;;) {
        const { metadata } = this.resource;
        const previous = secretFree<R['status']>(this.resource.status);
        const status = compose(previous);
        if (!status || sameJson(status, previous)) return undefined;
        this.#sent = status;
        const body = [
          { op: 'replace', path: '/metadata/resourceVersion', value: metadata.resourceVersion },
          { op: 'add', path: '/status', value: status },
        ];
        const isWritten = await this.#patch('/status', body, JSON_PATCH).catch((error: unknown) => {
          throw hasCode(error, 400, 413, 422) ? new StatusRefused(`status was refused: ${error.message}`) : error;
        });
        this.#sent = undefined;
        if (isWritten) return [previous, status];
      }
    });
  }

  /** Adds the finalizer, unless the resource is being deleted. Says whether the resource may be acted on. */
  async addFinalizer(): Promise<boolean> {
    const { finalizer } = this.options;
    if (!finalizer) return true;
    await this.#setFinalizer(true);
    return !this.#isLetGo && Boolean(this.resource.metadata.finalizers?.includes(finalizer));
  }

  /** Lets a deleted resource go. */
  async removeFinalizer(): Promise<void> {
    await this.#setFinalizer(false);
    // The answer to the removal of the last finalizer still shows it.
    this.#isLetGo = true;
  }

  /** Sets an annotation, unless the resource has one of that key. */
  addAnnotation(key: string, value: string): Promise<void> {
    return this.#inTurn(async () => {
      for (;;) {
        const { annotations, resourceVersion, uid } = this.resource.metadata;
        if (annotations?.[key] !== undefined) return;
        const body = { metadata: { uid, resourceVersion, annotations: { [key]: value } } };
        if (await this.#patch('', body, MERGE_PATCH)) return;
      }
    });
  }

  /** Replaces `managedFields` with what `rewrite` gives, if anything. `slim` must keep them where it does. */
  async setManagers(rewrite: (resource: R) => ManagedFieldsEntry[] | undefined): Promise<void> {
    if (!rewrite(this.resource)) return;
    return this.#inTurn(async () => {
      for (let managedFields = rewrite(this.resource); managedFields; managedFields = rewrite(this.resource)) {
        const { resourceVersion, uid } = this.resource.metadata;
        if (await this.#patch('', { metadata: { uid, resourceVersion, managedFields } }, MERGE_PATCH)) return;
      }
    });
  }

  #setFinalizer(wanted: boolean): Promise<void> {
    const { finalizer } = this.options;
    if (!finalizer) return Promise.resolve();
    return this.#inTurn(async () => {
      for (;;) {
        const { finalizers = [], resourceVersion, uid, deletionTimestamp } = this.resource.metadata;
        if (finalizers.includes(finalizer) === wanted || (wanted && deletionTimestamp)) return;
        const others = finalizers.filter((name) => name !== finalizer);
        const body = { metadata: { uid, resourceVersion, finalizers: wanted ? [...others, finalizer] : others } };
        if (await this.#patch('', body, MERGE_PATCH)) return;
      }
    });
  }

  #inTurn<T>(write: () => Promise<T>): Promise<T> {
    const written = this.#writing.then(write);
    this.#writing = written.then(ignore, ignore);
    return written;
  }

  /** False after a conflict, when the copy has been renewed. */
  async #patch(subresource: string, body: object, contentType: string): Promise<boolean> {
    const { client, slim } = this.options;
    const tried = this.resource.metadata.resourceVersion;
    try {
      this.#take(slim(await client.request<R>('PATCH', this.#path() + subresource, { body, contentType })));
      return true;
    } catch (error) {
      ignoring(404, 409)(error);
      if ((await this.reread()).metadata.resourceVersion === tried) throw error;
      return false;
    }
  }

  #path(): string {
    return pathOf(this.options.type, this.resource.metadata.namespace, this.resource.metadata.name);
  }
}
