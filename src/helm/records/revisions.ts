import { compactCopy, digestOf } from '../../api/json.js';
import type { KubeClient } from '../../kube/client.js';
import { type ObjectRef, refOf } from '../../kube/objects.js';
import { readableObjects, readableObjectsInSlices } from '../manifest.js';
import { type FluxOrigin, fluxOriginOf, isMarkedKeep } from '../ownership.js';
import { type RevisionChange, storedChangeOf, withPathsCapped } from './change.js';
import type { RecordInfo } from './history.js';
import { type Release, renderDigest } from './release.js';
import type { RecordStore, StoredRecord } from './store.js';

/** What is remembered of a record, so that most passes need not read it. */
export interface Summary {
  /** Undefined for a record that cannot be decoded. */
  digest: string | undefined;
  /** The digest of what its hooks changed, as the record was first read. */
  hookEdits: string | undefined;
  chart: { name: string; version: string; appVersion?: string | undefined } | undefined;
  /** As the manifest names them, so a namespace may be missing. */
  objects: (ObjectRef & { keep: boolean })[];
  /** Set if Flux made the revision. */
  flux: FluxOrigin | undefined;
  /** With as many paths as status shows. */
  change: RevisionChange | undefined;
}

const MAX_SUMMARY_PATHS = 10;

export interface LoadedRevision {
  stored: StoredRecord;
  release: Release | undefined;
  summary: Summary;
}

/** A release's records, with summaries that are good for as long as each record is unchanged. */
export class Revisions {
  readonly #summaries = new Map<string, { resourceVersion: string; summary: Summary }>();
  /** UIDs of the records that `forEachUnvisited` has no need to read. */
  #visited = new Set<string>();

  /** The record that `load` read last, until `letGo`. */
  #lastRead: StoredRecord | undefined;

  constructor(readonly store: RecordStore) {}

  /** With `mayReuse`, a record that has just been read is not read again, so a change since then goes unnoticed. */
  async load(client: KubeClient, info: RecordInfo, { mayReuse = false } = {}): Promise<LoadedRevision> {
    const stored = (mayReuse && this.#ifLastRead(info)) || (await this.store.read(client, info.revision));
    this.#lastRead = stored;
    const release = await this.store.unpack(stored);
    return {
      stored,
      release,
      summary:
        this.known(stored.info) ??
        this.remember(stored.info, release, await readableObjectsInSlices(release?.manifest)),
    };
  }

  async summary(client: KubeClient, info: RecordInfo): Promise<Summary> {
    return this.known(info) ?? (await this.load(client, info)).summary;
  }

  /** Reads each record that no earlier call has read, and keeps nothing of it. One that cannot be decoded is passed over. */
  async forEachUnvisited(
    client: KubeClient,
    visit: (release: Release, info: RecordInfo) => Promise<void>,
  ): Promise<void> {
    const { history } = this.store;
    this.#visited = new Set(history.map(({ uid }) => uid).filter((uid) => this.#visited.has(uid)));
    for (const info of history.filter(({ uid }) => !this.#visited.has(uid))) {
      const release = await this.store.unpack(await this.store.read(client, info.revision));
      if (release) await visit(release, info);
      this.markVisited(info);
    }
  }

  markVisited({ uid }: RecordInfo): void {
    this.#visited.add(uid);
  }

  known({ uid, resourceVersion }: RecordInfo): Summary | undefined {
    const entry = this.#summaries.get(uid);
    return entry?.resourceVersion === resourceVersion ? entry.summary : undefined;
  }

  remember(info: RecordInfo, release: Release | undefined, objects = readableObjects(release?.manifest)): Summary {
    const metadata = release?.chart.metadata;
    const flux = fluxOriginOf(objects);
    const change = storedChangeOf(release);
    const summary = {
      digest: release && renderDigest(release),
      hookEdits: release?.windvane_hook_edits && digestOf(release.windvane_hook_edits),
      chart: metadata && { name: metadata.name, version: String(metadata.version), appVersion: metadata.appVersion },
      objects: compactCopy(
        objects
          .filter((object) => object.metadata.name)
          .map((object) => ({ ...refOf(object), keep: isMarkedKeep(object) })),
      ),
      flux: flux && compactCopy(flux),
      change: change && compactCopy(withPathsCapped(change, MAX_SUMMARY_PATHS)),
    };
    this.#summaries.set(info.uid, { resourceVersion: info.resourceVersion, summary });
    return summary;
  }

  /** `RecordStore.update`, which changes nothing that a summary holds. */
  async update(
    client: KubeClient,
    stored: StoredRecord,
    change: Parameters<RecordStore['update']>[2],
  ): Promise<StoredRecord> {
    const summary = this.known(stored.info);
    const updated = await this.store.update(client, stored, change);
    if (summary) this.#summaries.set(updated.info.uid, { resourceVersion: updated.info.resourceVersion, summary });
    return updated;
  }

  async setStatus(
    client: KubeClient,
    info: RecordInfo,
    status: RecordInfo['status'],
    description?: string,
  ): Promise<void> {
    // The write is conditional on the version that was read, however long ago.
    const stored = this.#ifLastRead(info) ?? (await this.store.read(client, info.revision));
    await this.update(client, stored, { info: { status, ...(description && { description }) } });
  }

  /** Call it at the end of a pass or a task, since a release at rest must hold no record. */
  letGo(): void {
    this.#lastRead = undefined;
  }

  forgetAllBut(records: readonly RecordInfo[]): void {
    for (const uid of this.#summaries.keys())
      if (!records.some((record) => record.uid === uid)) this.#summaries.delete(uid);
  }

  #ifLastRead({ uid, resourceVersion }: RecordInfo): StoredRecord | undefined {
    const last = this.#lastRead;
    return last?.info.uid === uid && last.info.resourceVersion === resourceVersion ? last : undefined;
  }
}
