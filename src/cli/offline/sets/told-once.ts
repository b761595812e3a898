import { formatPath } from '../../../values/paths.js';
import { groupAlike, targetsText } from '../../diff/sets/alike.js';
import type { Finding, Remark } from '../findings.js';
import type { Child } from './child.js';
import type { WrittenSet } from './expansion.js';

/** Remarks on a set's HelmReleases, as findings at the set's own lines. One that holds for many targets is told once. */
export function toldOnce(
  { written, children, standIns }: WrittenSet,
  results: readonly { child: Child; remarks: readonly Remark[] }[],
): Promise<Finding[]> {
  const all = results.flatMap(({ child, remarks }) =>
    remarks.map(({ severity, path, message }) => {
      const inSet = child.pathInSet(path);
      // The HelmRelease's `set` is joined from several lists, so an index in it means nothing to the reader.
      const text = path[1] === 'set' ? message.replace(/\bset\[\d+\]/, () => formatPath(inSet.slice(1))) : message;
      return { member: child.member, severity, path: inSet, text };
    }),
  );
  const groups = groupAlike(all, ({ severity, path, text }) => ({
    exact: [severity, path[1] === 'targets' ? [] : path],
    text,
  }));
  return Promise.all(
    groups.map((group) => {
      const [{ severity, path, text }] = group;
      const labels = [...new Set(group.map(({ member }) => member.label))];
      const isForAll = labels.length === children.length + standIns.length;
      return written.finding(severity, path, isForAll ? text : `${text} (${targetsText(labels)})`);
    }),
  );
}
