/** The ledger's list of revisions. */
import type { SetLedger, SetRevision } from '../../api/set-status.js';
import type { Snapshot, Wanted } from './snapshot.js';

const HISTORY = 10;
/** Beyond so many, a revision that only a target still has is forgotten. That target waits for its next one. */
const MAX_REVISIONS = 40;

export function revisionAt({ revisions }: SetLedger, number: number | undefined): SetRevision | undefined {
  return revisions?.find((revision) => revision.number === number);
}

export function describeRevision({ number, chart, version }: SetRevision): string {
  return `revision ${number} (${chart} ${version})`;
}

/** The newest revision's rollout has ended so, unless it has ended before. */
export function ended(ledger: SetLedger, outcome: SetRevision['outcome'], now: number): SetLedger {
  const newest = ledger.revisions?.at(-1);
  if (!newest || newest.outcome) return ledger;
  const revisions = ledger.revisions?.with(-1, { ...newest, outcome, endedAt: new Date(now).toISOString() });
  return { ...ledger, revisions };
}

function causesOf({ id, parts }: Wanted, before: SetRevision | undefined): SetRevision['causes'] {
  if (!before) return ['Install'];
  if (before.id === id) return ['Retry'];
  const causes = { chart: 'Chart', values: 'Values', template: 'Template' } as const;
  return (['chart', 'values', 'template'] as const).flatMap((part) =>
    parts[part] === before.parts[part] ? [] : causes[part],
  );
}

function pruned(ledger: SetLedger, { members }: Snapshot): SetLedger {
  const needed = new Set([ledger.complete, ...(ledger.stages ?? []).map(({ completed }) => completed)]);
  const held = new Set(members.map(({ has }) => has?.number));
  const revisions = ledger.revisions?.filter(({ number }, index, all) => {
    const age = all.length - index;
    return age <= HISTORY || needed.has(number) || (age <= MAX_REVISIONS && held.has(number));
  });
  return { ...ledger, revisions };
}

/** The ledger with what is wanted as its newest revision. A new one starts at the first stage, with every clock reset. */
export function withRevision(snapshot: Snapshot, before: SetLedger, wanted: Wanted): SetLedger {
  const { source, ...identity } = wanted;
  const newest = before.revisions?.at(-1);
  const isRetry = snapshot.retry && before.rolledBackFor !== undefined;
  if (newest?.id === wanted.id && !isRetry) return { ...before, source };
  // After a restore from backup, only the HelmReleases know how far the numbers have come.
  const last = snapshot.members.reduce((most, { has }) => Math.max(most, has?.number ?? 0), newest?.number ?? 0);
  const startedAt = new Date(snapshot.now).toISOString();
  const revision = { ...identity, number: last + 1, causes: causesOf(wanted, newest), startedAt };
  const ledger = {
    ...before,
    source,
    revisions: [...(ended(before, 'Superseded', snapshot.now).revisions ?? []), revision],
    stages: before.stages?.map(({ name, completed, hasHadTargets }) => ({ name, completed, hasHadTargets })),
    rolledBackFor: undefined,
  };
  return pruned(ledger, snapshot);
}
