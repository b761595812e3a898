import { type AllMasked, type Masked, secretFree, words } from '../api/masked.js';
import type { HelmRelease } from '../api/release.js';
import type { Cause } from '../api/status.js';
import { oneLine } from '../api/text.js';
import { storedChangeOf } from '../helm/records/change.js';
import { isPending } from '../helm/records/history.js';
import { causesOf, isExternal } from '../release/changes/causes.js';
import type { Decryptor } from '../release/inputs/decryption.js';
import type { Reader } from './reader.js';
import { isNotAllowed, type Stored, type StoredRevision, withStored } from './stored/read.js';

export type RevisionRow = AllMasked<{
  revision: number;
  status: string;
  chart: string | undefined;
  version: string | undefined;
  appVersion?: string | undefined;
  startedAt: string | undefined;
  /** From its start to the end of its last attempt. */
  seconds?: number | undefined;
  attempts?: number | undefined;
  causes: Cause[];
  /** On a rollback: the revision that it went back to. */
  restores?: number | undefined;
  changedValues: string[];
  moreChangedValues?: number | undefined;
  by: string | undefined;
  /** Helm's description, which has the cause of a failure. */
  description?: string | undefined;
}>;

/** When each stored revision was made, and why. Oldest first. */
export interface Timeline {
  revisions: RevisionRow[];
  /** Where the answer is partial. */
  notes: Masked[];
}

function timesOf({ info, release }: StoredRevision): Pick<RevisionRow, 'startedAt' | 'seconds'> {
  const start = Date.parse(release?.info.last_deployed ?? '') || info.createdAt;
  // A record is last written when its attempt ends, until a later revision supersedes it.
  const lastWrite = info.status === 'deployed' || info.status === 'failed' ? info.changedAt : Number.NaN;
  const end = isPending(info) ? Number.NaN : Date.parse(release?.info.windvane_ended ?? '') || lastWrite;
  return {
    startedAt: secretFree(new Date(start).toISOString().replace(/\.\d+/, '')),
    seconds: Number.isNaN(end) ? undefined : Math.max(0, Math.round((end - start) / 1000)),
  };
}

function rowOf({ revisions, secrets: { redactor, keys } }: Stored, next: StoredRevision, index: number): RevisionRow {
  const { info, release, creator } = next;
  const before = revisions[index - 1];
  const follows = before?.info.revision === info.revision - 1 && before.info.status !== 'uninstalled';
  const earlier = revisions.slice(0, index).map((each) => each.info);
  const noted = storedChangeOf(release);
  const { causes, paths } = noted
    ? { ...noted, paths: [] }
    : causesOf({ next, previous: follows ? before : undefined, earlier });
  const { name, version, appVersion } = release?.chart.metadata ?? {};
  const description = release ? String(release.info.description ?? '') : 'The record cannot be decoded';
  return {
    ...secretFree({
      revision: info.revision,
      status: String(info.status),
      chart: name,
      version: version && String(version),
      appVersion,
    }),
    ...timesOf(next),
    attempts: Number(info.marks.attempt) || undefined,
    causes,
    restores: Number(info.marks.restores ?? /^Rollback to (\d+)/.exec(description)?.[1]) || undefined,
    // A key may have turned out to be secret since it was stored.
    changedValues: noted ? noted.changedValues.map((path) => redactor.redact(path)) : keys.paths(paths),
    moreChangedValues: noted?.moreChangedValues,
    by: secretFree(isExternal(info) ? creator : noted?.by),
    description: oneLine(redactor.redact(description)),
  };
}

function fromStatus({ status }: HelmRelease): RevisionRow[] {
  if (!status?.release) return [];
  const {
    revision,
    chart,
    version,
    appVersion,
    causes = [],
    changedValues = [],
    moreChangedValues,
    by,
  } = status.release;
  const known = { revision, status: status.release.status, chart, version, appVersion, startedAt: undefined };
  return [secretFree({ ...known, causes, changedValues, moreChangedValues, by })];
}

/** A user who may not read the records gets the newest revision, which status describes. */
export async function releaseTimeline(reader: Reader, resource: HelmRelease, decryptor: Decryptor): Promise<Timeline> {
  try {
    return await withStored(reader, resource, decryptor, async (stored) => ({
      revisions: stored.revisions.map((each, index) => rowOf(stored, each, index)),
      notes: [],
    }));
  } catch (error) {
    if (!isNotAllowed(error)) throw error;
    const notes = [words`Only the newest revision is shown, from status: ${secretFree(error.message)}`];
    return { revisions: fromStatus(resource), notes };
  }
}
