import { type AllMasked, type Masked, secretFree } from '../../api/masked.js';
import { shortened } from '../../api/text.js';
import type { ObjectDiff } from '../../views/diff/object-diff.js';

/** What the operator would do with one HelmRelease, with a set, or with some of a set's targets. */
export type Report = AllMasked<{
  /** Without it, a HelmRelease. */
  kind?: 'HelmReleaseSet';
  namespace: string;
  name: string;
  /** The targets that this holds for. Without them, it is about the set itself. */
  targets?: string[];
  action: 'none' | 'install' | 'upgrade' | 'uninstall' | 'error';
  /** The changes in one line, or the error. */
  summary: string;
  chart?: string;
  /** Only a cluster knows it. */
  revision?: number | undefined;
  /** Set when this is the saved render of a held plan. */
  plan?: string | undefined;
  notes: string[];
  hooks: string[];
  changes: ObjectDiff[];
}>;

export type Outcome = Pick<Report, 'action' | 'summary'> & Partial<Report>;

const MAX_SUMMARY_LENGTH = 4000;

/** They go before its own. */
export function withNotes(outcome: Outcome, notes: readonly Masked[]): Outcome {
  return { ...outcome, notes: [...notes, ...(outcome.notes ?? [])] };
}

export function reportOf({ metadata }: { metadata: { namespace: string; name: string } }, outcome: Outcome): Report {
  const { namespace, name } = secretFree(metadata);
  const { summary, notes = [], hooks = [], changes = [] } = outcome;
  return { namespace, name, ...outcome, summary: shortened(summary, MAX_SUMMARY_LENGTH), notes, hooks, changes };
}
