import type { HelmRelease } from '../api/release.js';
import { currentLife, type RecordInfo } from '../helm/records/history.js';
import type { Reader } from './reader.js';
import { withRecords } from './records.js';

export type HistoryRow = Pick<RecordInfo, 'revision' | 'status'>;

/** Of revisions that are oldest first: those that a rollback goes to unasked, the newest first. */
export function rollbackTargets<Row extends { status: string }>(revisions: readonly Row[]): Row[] {
  return currentLife(revisions)
    .slice(0, -1)
    .filter(({ status }) => status === 'deployed' || status === 'superseded')
    .reverse();
}

/** A release's stored revisions, oldest first. They come from the records' labels, so they hold no values. */
export async function releaseHistory(reader: Reader, release: HelmRelease): Promise<HistoryRow[]> {
  const history = await withRecords(reader, release, async (_access, { store }) => store.history);
  return history.map(({ revision, status }) => ({ revision, status }));
}
