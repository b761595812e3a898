import { type AllMasked, secretFree } from '../../api/masked.js';
import type { HelmRelease } from '../../api/release.js';
import { shortened } from '../../api/text.js';
import type { ObjectDiff } from '../../views/diff/object-diff.js';

/** What the operator would do with one HelmRelease. */
export type Report = AllMasked<{
  namespace: string;
  name: string;
  action: 'none' | 'install' | 'upgrade' | 'uninstall' | 'error';
  /** The changes in one line, or the error. */
  summary: string;
  chart?: string;
  /** Only a cluster knows it. */
  revision?: number;
  /** Set when this is the saved render of a held plan. */
  plan?: string | undefined;
  notes: string[];
  hooks: string[];
  changes: ObjectDiff[];
}>;

export type Outcome = Pick<Report, 'action' | 'summary'> & Partial<Report>;

const MAX_SUMMARY_LENGTH = 4000;

export function reportOf({ metadata }: HelmRelease, outcome: Outcome): Report {
  const { namespace, name } = secretFree(metadata);
  const { summary, notes = [], hooks = [], changes = [] } = outcome;
  return { namespace, name, ...outcome, summary: shortened(summary, MAX_SUMMARY_LENGTH), notes, hooks, changes };
}
