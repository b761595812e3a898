import type { HelmRelease } from '../api/release.js';
import { currentLife, type RecordInfo } from '../helm/records/history.js';
import type { Reader } from './reader.js';
import { withRecords } from './records.js';

export interface HistoryRow extends Pick<RecordInfo, 'revision' | 'status'> {
  /** False up to the last `helm uninstall --keep-history`. */
  inCurrentLife: boolean;
}

/** A release's stored revisions, oldest first. They come from the records' labels, so they hold no values. */
export async function releaseHistory(reader: Reader, release: HelmRelease): Promise<HistoryRow[]> {
  const history = await withRecords(reader, release, async (_access, { store }) => store.history);
  const firstOfLife = history.length - currentLife(history).length;
  return history.map(({ revision, status }, index) => ({ revision, status, inCurrentLife: index >= firstOfLife }));
}
