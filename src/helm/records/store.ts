import { type Json, stringAt } from '../../api/json.js';
import { type KubeClient, MERGE_PATCH, metadataAccept } from '../../kube/client.js';
import { hasCode, ignoring } from '../../kube/errors.js';
import { isNewer, type KubeObject, mayBeNewer, pathOf, SECRETS } from '../../kube/objects.js';
import { Allowance } from '../../shares/allowance.js';
import type { ReleaseId } from '../ownership.js';
import { type History, type Marks, markLabels, type RecordInfo, recordInfo, recordName } from './history.js';
import { packRelease, type Release, unpackRelease } from './release.js';

/** A record as it was last read or written. It stays packed, so that holding one through a wait costs little. */
export interface StoredRecord {
  info: RecordInfo;
  labels: Record<string, string>;
  packed: string;
  /** The field manager that created the Secret. Only a read tells it. */
  creator?: string | undefined;
}

/** What a watch has seen of one release's records, complete up to `resourceVersion`. */
export interface WatchedRecords {
  records: History;
  resourceVersion: string;
}

/** Someone else changed the history under a running step. The step is void, and the next pass looks again. */
export class HistoryChanged extends Error {
  constructor() {
    super("the release's history was changed by someone else");
  }
}

export const RECORD_TYPE = 'helm.sh/release.v1';
const METADATA = metadataAccept('PartialObjectMetadata');

function unixTime(): string {
  return String(Math.floor(Date.now() / 1000));
}

/**
 * One release's records, in Helm's own format. It remembers their metadata through its own writes, and lists them
 * again only when a watch shows someone else's write or a write's outcome is unknown. Every write is conditional.
 */
export class RecordStore {
  #known = new Map<number, RecordInfo>();
  #upTo = '';
  #state: 'new' | 'current' | 'doubtful' = 'new';

  constructor(
    readonly id: ReleaseId,
    /** What unpacking its records draws on. By default it has no limit. */
    readonly allowance = new Allowance(),
  ) {}

  get history(): History {
    return [...this.#known.values()].sort((a, b) => a.revision - b.revision);
  }

  /** With no `watched`, it always lists. `seed` lets the first call take the watch's word. */
  async refresh(client: KubeClient, watched?: WatchedRecords, seed = false): Promise<History> {
    if (watched && seed && this.#state === 'new') {
      this.#replace(watched.records, watched.resourceVersion);
    } else if (!watched || this.#state !== 'current' || this.#lacksNewsOf(watched)) {
      const query = { labelSelector: `owner=helm,name=${this.id.name}` };
      const path = pathOf(SECRETS, this.id.namespace);
      const listed = await client.listing(
        path,
        { query, metadataOnly: true },
        ({ metadata }) => recordInfo(metadata) ?? [],
      );
      this.#replace(listed.items.flat(), listed.resourceVersion);
    } else {
      // The watch keeps its copies anyway, so they replace equal ones from writes.
      for (const seen of watched.records)
        if (seen.resourceVersion === this.#known.get(seen.revision)?.resourceVersion)
          this.#known.set(seen.revision, seen);
    }
    return this.history;
  }

  async read(client: KubeClient, revision: number): Promise<StoredRecord> {
    const secret = await client.get(this.#path(revision));
    const info = secret && recordInfo(secret.metadata);
    if (!info || info.resourceVersion !== this.#known.get(revision)?.resourceVersion) {
      this.#state = 'doubtful';
      throw new HistoryChanged();
    }
    const packed = Buffer.from(stringAt(secret, 'data', 'release') ?? '', 'base64').toString();
    // Its type never changes, and so stays its creator's.
    const creator = secret.metadata.managedFields?.find(({ fieldsV1 }) => fieldsV1?.['f:type'])?.manager;
    return { info, labels: secret.metadata.labels ?? {}, packed, creator };
  }

  unpack({ packed }: StoredRecord): Promise<Release | undefined> {
    return unpackRelease(packed, this.allowance);
  }

  /** Creating the Secret is Helm's lock: it fails if anyone else has made this revision. */
  async create(
    client: KubeClient,
    release: Release,
    marks: Marks,
    inherited: Record<string, string> = {},
  ): Promise<StoredRecord> {
    const labels = {
      ...inherited,
      ...markLabels({ ...marks, revision: String(release.version) }),
      createdAt: unixTime(),
    };
    return this.#write(client, release.version, release.info.status, await packRelease(release), labels);
  }

  /** Copies a record from another namespace as it is. */
  async copy(client: KubeClient, { info, labels, packed }: StoredRecord): Promise<void> {
    await this.#write(client, info.revision, info.status, packed, labels);
  }

  /** Rewrites a record. One that cannot be decoded changes only in its labels. */
  async update(
    client: KubeClient,
    stored: StoredRecord,
    change: { info?: Partial<Release['info']>; hooks?: Release['hooks']; hookEdits?: Json[]; marks?: Marks },
  ): Promise<StoredRecord> {
    const old = await this.unpack(stored);
    const packed = old
      ? await packRelease({
          ...old,
          info: { ...old.info, ...change.info },
          hooks: change.hooks ?? old.hooks,
          windvane_hook_edits: change.hookEdits ?? old.windvane_hook_edits,
        })
      : stored.packed;
    const labels = { ...stored.labels, ...markLabels(change.marks ?? {}), modifiedAt: unixTime() };
    const { revision, status } = stored.info;
    return this.#write(client, revision, change.info?.status ?? status, packed, labels, stored.info);
  }

  async mark(client: KubeClient, { revision, resourceVersion }: RecordInfo, marks: Marks): Promise<void> {
    const body = { metadata: { resourceVersion, labels: markLabels(marks) } };
    await this.#remember(
      client.request('PATCH', this.#path(revision), { body, contentType: MERGE_PATCH, accept: METADATA }),
    );
  }

  async delete(client: KubeClient, { revision, uid }: RecordInfo): Promise<void> {
    await this.#guard(
      client.request('DELETE', this.#path(revision), { body: { preconditions: { uid } } }).catch(ignoring(404)),
    );
    this.#known.delete(revision);
  }

  #path(revision: number): string {
    return pathOf(SECRETS, this.id.namespace, recordName(this.id.name, revision));
  }

  #replace(records: History, version: string): void {
    this.#known = new Map(records.map((record) => [record.revision, record]));
    this.#upTo = version;
    this.#state = 'current';
  }

  #lacksNewsOf({ records, resourceVersion }: WatchedRecords): boolean {
    const written = (seen: RecordInfo): boolean =>
      mayBeNewer(seen.resourceVersion, this.#upTo) &&
      mayBeNewer(seen.resourceVersion, this.#known.get(seen.revision)?.resourceVersion);
    const deleted = (known: RecordInfo): boolean =>
      !isNewer(known.resourceVersion, resourceVersion) && !records.some((seen) => seen.revision === known.revision);
    return records.some(written) || this.history.some(deleted);
  }

  async #write(
    client: KubeClient,
    revision: number,
    status: string,
    packed: string,
    wanted: Record<string, string | null>,
    previous?: RecordInfo,
  ): Promise<StoredRecord> {
    const all = { ...wanted, name: this.id.name, owner: 'helm', status, version: String(revision) };
    const labels = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== null));
    const body = {
      apiVersion: 'v1',
      kind: 'Secret',
      type: RECORD_TYPE,
      metadata: { name: recordName(this.id.name, revision), labels, resourceVersion: previous?.resourceVersion },
      data: { release: Buffer.from(packed).toString('base64') },
    };
    const path = previous ? this.#path(revision) : pathOf(SECRETS, this.id.namespace);
    const write = client
      .request(previous ? 'PUT' : 'POST', path, { body, accept: METADATA })
      .catch((error: unknown) => {
        throw previous && hasCode(error, 404) ? new HistoryChanged() : error;
      });
    const info = await this.#remember(write);
    return { info, labels, packed };
  }

  async #remember(write: Promise<KubeObject>): Promise<RecordInfo> {
    const info = recordInfo((await this.#guard(write)).metadata);
    if (!info) throw new HistoryChanged();
    this.#known.set(info.revision, info);
    return info;
  }

  async #guard<T>(write: Promise<T>): Promise<T> {
    try {
      return await write;
    } catch (error) {
      this.#state = 'doubtful';
      ignoring(409)(error);
      throw new HistoryChanged();
    }
  }
}
