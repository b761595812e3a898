import { sameJson } from '../api/json.js';
import { FINALIZER, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import type { Status } from '../api/status.js';
import { JSON_PATCH, type KubeClient, MERGE_PATCH } from '../kube/client.js';
import { ignoring } from '../kube/errors.js';
import { LAST_APPLIED, mayBeNewer, pathOf } from '../kube/objects.js';
import { valuesAsApplied } from '../release/inputs/last-applied.js';
import { changesOfState } from '../release/status/changes.js';
import type { EventRecorder } from './events.js';

/** Drops what the operator never reads, which is most of a resource's size. */
export function slim(resource: HelmRelease): HelmRelease {
  const { managedFields: _, annotations, ...metadata } = resource.metadata;
  const { [LAST_APPLIED]: _applied, ...others } = annotations ?? {};
  return { ...resource, metadata: { ...metadata, annotations: valuesAsApplied(resource) ? annotations : others } };
}

function askedIn({ metadata }: HelmRelease): unknown {
  return [metadata.generation, metadata.annotations, metadata.deletionTimestamp, metadata.finalizers];
}

/** The only code that writes to a HelmRelease. It holds the newest copy, from the watch or from its own writes. */
export class ResourceWriter {
  resource: HelmRelease;
  #sent: Status | undefined;
  #writing: Promise<unknown> = Promise.resolve();

  constructor(
    resource: HelmRelease,
    private readonly client: KubeClient,
    private readonly events: EventRecorder,
    /** Called when a copy brings anything but the echo of our own status. */
    private readonly onNews: () => void,
  ) {
    this.resource = resource;
  }

  take(resource: HelmRelease): void {
    const old = this.resource;
    if (!mayBeNewer(resource.metadata.resourceVersion, old.metadata.resourceVersion)) return;
    this.resource = resource;
    const echo = sameJson(resource.status, old.status) || sameJson(resource.status, this.#sent);
    if (!echo || !sameJson(askedIn(old), askedIn(resource))) this.onNews();
  }

  /** The resource as the server has it now, which the watch may not have told yet. Undefined if it is gone. */
  async reread(): Promise<HelmRelease | undefined> {
    const current = await this.client.get<HelmRelease>(this.#path());
    if (!current || current.metadata.uid !== this.resource.metadata.uid) return undefined;
    this.take(slim(current));
    return this.resource;
  }

  /** Writes, in turn, if anything differs. `compose` gets the status that is being replaced. */
  writeStatus(compose: (previous: Status | undefined) => Status | undefined): Promise<void> {
    const write = this.#writing.then(() => this.#write(compose));
    this.#writing = write.catch(() => {});
    return write;
  }

  /** Adds or removes the finalizer, whoever else writes meanwhile. False if the resource is gone or can't take one. */
  async setFinalizer(wanted: boolean): Promise<boolean> {
    await this.#writing;
    for (;;) {
      const { finalizers = [], resourceVersion, uid, deletionTimestamp } = this.resource.metadata;
      if (finalizers.includes(FINALIZER) === wanted) return true;
      if (wanted && deletionTimestamp) return false;
      const others = finalizers.filter((name) => name !== FINALIZER);
      const body = { metadata: { uid, resourceVersion, finalizers: wanted ? [...others, FINALIZER] : others } };
      const patched = await this.client
        .request<HelmRelease>('PATCH', this.#path(), { body, contentType: MERGE_PATCH })
        .catch(ignoring(404, 409));
      if (patched) {
        this.take(slim(patched));
        return true;
      }
      if (!(await this.reread())) return false;
    }
  }

  #path(): string {
    return pathOf(HELM_RELEASES, this.resource.metadata.namespace, this.resource.metadata.name);
  }

  async #write(compose: (previous: Status | undefined) => Status | undefined): Promise<void> {
    const { status: previous, metadata } = this.resource;
    const status = compose(previous);
    if (!status || sameJson(status, previous)) return;
    this.#sent = status;
    const body = [
      { op: 'test', path: '/metadata/uid', value: metadata.uid },
      { op: 'add', path: '/status', value: status },
    ];
    const written = await this.client.request<HelmRelease>('PATCH', `${this.#path()}/status`, {
      body,
      contentType: JSON_PATCH,
    });
    this.take(slim(written));
    this.#sent = undefined;
    for (const { type, reason, message } of changesOfState(previous, status))
      this.events.record(this.resource, type, reason, message);
  }
}
