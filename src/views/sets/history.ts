import { type AllMasked, secretFree } from '../../api/masked.js';
import type { HelmReleaseSet } from '../../api/set.js';
import type { SetRevision } from '../../api/set-status.js';
import { stateOf } from '../state.js';

export type SetRevisionRow = AllMasked<
  Pick<SetRevision, 'chart' | 'version' | 'causes' | 'startedAt' | 'endedAt'> & {
    revision: number;
    outcome: NonNullable<SetRevision['outcome']> | 'Halted' | 'InProgress';
    /** From its start to its end, with every soak and wait for approval. */
    seconds: number | undefined;
    /** Why the newest revision is halted or rolled back. */
    failure: string | undefined;
  }
>;

/** The revisions that a set's status remembers, oldest first. */
export function setHistory(set: HelmReleaseSet): SetRevisionRow[] {
  const { revisions = [], rolledBackFor } = set.status?.ledger ?? {};
  const { reason, message } = stateOf(set);
  return revisions.map(({ number, chart, version, causes, outcome, startedAt, endedAt }, index) => {
    const isNewest = index === revisions.length - 1;
    const isHalted = isNewest && !outcome && reason === 'Halted';
    return secretFree({
      revision: number,
      outcome: outcome ?? (isHalted ? ('Halted' as const) : ('InProgress' as const)),
      ...{ chart, version, causes, startedAt, endedAt },
      seconds: endedAt ? Math.max(0, Math.round((Date.parse(endedAt) - Date.parse(startedAt)) / 1000)) : undefined,
      failure: isHalted ? message : isNewest ? rolledBackFor : undefined,
    });
  });
}
