import { type AllMasked, joined, secretFree, split, words } from '../../api/masked.js';
import type { PlannedChange, PlanStatus } from '../../api/status.js';
import { oneLine } from '../../api/text.js';
import { describe } from '../../kube/objects.js';
import type { ObjectNode, ReleaseDetails } from '../../views/details.js';
import { BLANK, type Line, type Span, spaces, styled } from '../terminal.js';
import { conditionLines, field, headLines, underField } from './fields.js';
import { type TreeNode, treeLines } from './tree.js';

const MARKS: Record<ObjectNode['state'], Span> = {
  ready: styled('green', '✓'),
  waiting: styled('yellow', '…'),
  failed: styled('red', '✗'),
  unknown: styled('dim', '?'),
};

function changeLines(change: AllMasked<PlannedChange>): Line[] {
  const { action, destructive, fields, loss } = change;
  const line = underField(
    styled(destructive ? 'red' : undefined, oneLine(secretFree(`${action} ${describe(change)}`))),
    styled('red', destructive ? ' (can lose data)' : ''),
    styled('dim', fields ? words`  ${oneLine(joined(fields, ', '))}` : words``),
  );
  return loss ? [line, underField(spaces(2), styled('red', oneLine(loss)))] : [line];
}

export function planLines({ id, summary, changes }: AllMasked<PlanStatus>): Line[] {
  return [field('Plan', styled('bold', oneLine(id)), words` (${oneLine(summary)})`), ...changes.flatMap(changeLines)];
}

function treeNode({ label, state, summary, problems, pods }: AllMasked<ObjectNode>): TreeNode {
  return {
    label: [MARKS[state], words` ${oneLine(label)}`, styled('dim', summary && words`  ${oneLine(summary)}`)],
    details: problems.flatMap((problem) => split(problem, '\n')).map((line) => [styled('red', line)]),
    children: pods.map(treeNode),
  };
}

export function detailLines(details: AllMasked<ReleaseDetails>): Line[] {
  const { set, release: newest, lastDeployedRevision: deployed, failures, nextRetryAt, objects } = details;
  const none = words``;
  const app = newest?.appVersion ? words` (app ${newest.appVersion})` : none;
  const behind =
    deployed && deployed !== newest?.revision ? words`; revision ${deployed} was the last to deploy` : none;
  const next = nextRetryAt ? words`; the next starts at ${secretFree(nextRetryAt.replace(/\.\d+/, ''))}` : none;
  return [
    ...headLines(details),
    ...(set
      ? [
          field(
            'Set',
            oneLine(
              words`set/${set.name}, as target ${set.target} in stage ${set.stage}, at the set's revision ${set.revision}`,
            ),
          ),
        ]
      : []),
    ...(newest?.chart ? [field('Chart', oneLine(words`${newest.chart} ${newest.version ?? none}${app}`))] : []),
    ...(newest ? [field('Revision', oneLine(words`${newest.revision}, ${newest.status}${behind}`))] : []),
    ...(failures ? [field('Attempts', oneLine(words`${failures} failed${next}`))] : []),
    ...conditionLines(details.conditions),
    ...(details.plan ? planLines(details.plan) : []),
    ...(details.objectsError
      ? [field('Objects', styled('yellow', words`not known: ${oneLine(details.objectsError)}`))]
      : []),
    ...(objects.length > 0 ? [BLANK, words`Release ${details.releaseKey}`, ...treeLines(objects.map(treeNode))] : []),
  ];
}
