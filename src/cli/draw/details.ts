import type { PlanStatus } from '../../api/status.js';
import { oneLine } from '../../api/text.js';
import { describe } from '../../kube/objects.js';
import type { ObjectNode, ReleaseDetails } from '../../views/details.js';
import { type Line, type Span, styled } from '../terminal.js';
import { phaseSpan } from './phase.js';
import { type TreeNode, treeLines } from './tree.js';

const LABEL_WIDTH = 10;
const MARKS: Record<ObjectNode['state'], Span> = {
  ready: styled('green', '✓'),
  waiting: styled('yellow', '…'),
  failed: styled('red', '✗'),
  unknown: styled('dim', '?'),
};
const LABELS = { SourceReady: 'Source', Healthy: 'Health', Drifted: 'Drift', Tested: 'Tests', UpdatePending: 'Update' };

function field(label: string, ...value: Span[]): Line {
  return [styled('dim', `${label}:`.padEnd(LABEL_WIDTH)), ...value];
}

export function planLines({ id, summary, changes }: PlanStatus): Line[] {
  return [
    field('Plan', styled('bold', oneLine(id)), ` (${oneLine(summary)})`),
    ...changes.map((change) => [
      ' '.repeat(LABEL_WIDTH),
      styled(change.destructive ? 'red' : undefined, oneLine(`${change.action} ${describe(change)}`)),
      styled('red', change.destructive ? ' (can lose data)' : ''),
      styled('dim', change.fields ? `  ${oneLine(change.fields.join(', '))}` : ''),
    ]),
  ];
}

function treeNode({ label, state, summary, problems, pods }: ObjectNode): TreeNode {
  return {
    label: [MARKS[state], ` ${oneLine(label)}`, styled('dim', summary && `  ${oneLine(summary)}`)],
    details: problems.flatMap((problem) => problem.split('\n')).map((line) => [styled('red', line)]),
    children: pods.map(treeNode),
  };
}

export function detailLines(details: ReleaseDetails): Line[] {
  const { state, release: newest, lastDeployedRevision: deployed, failures, nextRetryAt, objects } = details;
  const app = newest?.appVersion ? ` (app ${newest.appVersion})` : '';
  const behind = deployed && deployed !== newest?.revision ? `; revision ${deployed} was the last to deploy` : '';
  const next = nextRetryAt ? `; the next starts at ${nextRetryAt.replace(/\.\d+/, '')}` : '';
  return [
    field('Name', styled('bold', details.key)),
    field('Status', phaseSpan(state), state.reason && ` (${state.reason})`, details.suspended ? ', suspended' : ''),
    field('Message', state.message),
    ...(newest?.chart ? [field('Chart', oneLine(`${newest.chart} ${newest.version}${app}`))] : []),
    ...(newest ? [field('Revision', oneLine(`${newest.revision}, ${newest.status}${behind}`))] : []),
    ...(failures ? [field('Attempts', oneLine(`${failures} failed${next}`))] : []),
    ...details.conditions.map(({ type, message, isWarning }) =>
      field(LABELS[type], styled(isWarning ? 'yellow' : undefined, oneLine(message))),
    ),
    ...(details.plan ? planLines(details.plan) : []),
    ...(details.objectsError
      ? [field('Objects', styled('yellow', `not known: ${oneLine(details.objectsError)}`))]
      : []),
    ...(objects.length > 0 ? ['', `Release ${details.releaseKey}`, ...treeLines(objects.map(treeNode))] : []),
  ];
}
