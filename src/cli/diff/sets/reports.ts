import { sameJson } from '../../../api/json.js';
import { secretFree } from '../../../api/masked.js';
import type { HelmReleaseSet } from '../../../api/set.js';
import { type Outcome, type Report, reportOf } from '../report.js';
import { groupAlike, type Member } from './alike.js';

export interface TargetOutcome {
  member: Member;
  outcome: Outcome;
}

export function setReport(set: HelmReleaseSet, outcome: Outcome): Report {
  return { kind: 'HelmReleaseSet', ...reportOf(set, outcome) };
}

/** The lines around a change don't count: they hold whatever else a target has of its own. */
function contentOf({ outcome }: TargetOutcome): { exact: unknown; text: string } {
  const { action, chart, plan, summary, notes = [], hooks = [], changes = [] } = outcome;
  const objects = changes.flatMap(({ namespace, name, loss, diff }) => [
    `${namespace} ${name} ${loss}`,
    ...diff.split('\n').filter((line) => /^[-+]/.test(line)),
  ]);
  return {
    exact: [action, chart, plan, changes.map((change) => [change.action, change.kind, change.destructive])],
    text: [summary, ...notes, ...hooks, ...objects].join('\n'),
  };
}

/** One report for all the targets that get the same change. */
export function targetReports(set: HelmReleaseSet, outcomes: readonly TargetOutcome[]): Report[] {
  return groupAlike(outcomes, contentOf).map((group) => {
    const [{ member, outcome }] = group;
    const isShared = (...fields: (keyof Outcome)[]): boolean =>
      group.every((each) => fields.every((field) => sameJson(each.outcome[field], outcome[field])));
    const sample = `This is shown for ${member.label}. The others get the same change, with their own name and namespace`;
    return setReport(set, {
      ...outcome,
      targets: secretFree(group.map((each) => each.member.label)),
      revision: isShared('revision') ? outcome.revision : undefined,
      notes: [...(outcome.notes ?? []), ...(isShared('summary', 'notes', 'changes') ? [] : [secretFree(sample)])],
    });
  });
}
