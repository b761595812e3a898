import { Failure } from '../../api/failure.js';
import type { HelmRelease } from '../../api/release.js';
import type { ReleaseAccess } from '../../health/access.js';
import type { RecordInfo } from '../../helm/records/history.js';
import type { Release } from '../../helm/records/release.js';
import { HistoryChanged, type RecordStore } from '../../helm/records/store.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { keyOf } from '../../kube/objects.js';
import type { RequestContext } from '../../release/inputs/chart-request.js';
import type { Decryptor } from '../../release/inputs/decryption.js';
import { readDirectly } from '../../release/inputs/references.js';
import type { ValuesContext } from '../../release/inputs/values-from.js';
import { Redactor } from '../../values/redactor.js';
import type { Reader } from '../reader.js';
import { withRecords } from '../records.js';
import { StoredSecrets } from './secrets.js';

export interface StoredRevision {
  info: RecordInfo;
  /** Undefined for a record that cannot be decoded. */
  release: Release | undefined;
  /** The field manager that created the record. */
  creator: string | undefined;
}

/** A release's revisions, and the means of showing them. */
export interface Stored {
  resource: HelmRelease;
  access: ReleaseAccess;
  /** Oldest first. */
  revisions: StoredRevision[];
  secrets: StoredSecrets;
  /** Reads what the spec refers to, as the user. */
  reading: ValuesContext & RequestContext;
}

/** A rollout rewrites its records a few times. */
const MAX_READS = 5;

async function readAll(store: RecordStore, client: KubeClient, round = 1): Promise<StoredRevision[]> {
  const revisions: StoredRevision[] = [];
  try {
    for (const { revision } of store.history) {
      const stored = await store.read(client, revision);
      revisions.push({ info: stored.info, release: await store.unpack(stored), creator: stored.creator });
    }
    return revisions;
  } catch (error) {
    if (!(error instanceof HistoryChanged) || round === MAX_READS) throw error;
    await store.refresh(client);
    return readAll(store, client, round + 1);
  }
}

/**
 * Runs `work` with all of a release's records, since any of them may tell that a value is secret. Throws `NotAllowed` if
 * the user may not read them. Other errors of `work` are masked.
 */
export function withStored<T>(
  reader: Reader,
  resource: HelmRelease,
  decryptor: Decryptor,
  work: (stored: Stored) => Promise<T>,
): Promise<T> {
  return withRecords(reader, resource, async (access, { store }, identities) => {
    const revisions = await readAll(store, access.client);
    const redactor = new Redactor();
    const { home } = identities;
    const reading = {
      ...identities,
      read: readDirectly,
      redactor,
      decryptor,
      operator: home,
      multiTenant: false,
      lookAgain() {},
    };
    try {
      const secrets = await StoredSecrets.of(resource, revisions, reading);
      return await work({ resource, access, revisions, secrets, reading });
    } catch (error) {
      if (error instanceof Error && !reader.signal.aborted && !hasCode(error, 401))
        throw new Error(redactor.redact(error.message));
      throw error;
    }
  });
}

/** The revision of that number, or else the newest. */
export function pickRevision({ resource, revisions }: Stored, wanted?: number): StoredRevision & { release: Release } {
  const key = keyOf(resource.metadata);
  if (revisions.length === 0) throw new Error(`${key} has no revision yet; windvane status says why`);
  const found = wanted === undefined ? revisions.at(-1) : revisions.find(({ info }) => info.revision === wanted);
  if (!found)
    throw new Error(
      `${key} has no revision ${wanted}; it has ${revisions.map(({ info }) => info.revision).join(', ')}`,
    );
  const { release } = found;
  if (!release) throw new Error(`the record of revision ${found.info.revision} of ${key} cannot be decoded`);
  return { ...found, release };
}

export function isNotAllowed(error: unknown): error is Failure {
  return error instanceof Failure && error.reason === 'NotAllowed';
}
