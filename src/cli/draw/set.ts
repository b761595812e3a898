import { formatDuration } from '../../api/duration.js';
import { type AllMasked, joined, type Masked, secretFree, words } from '../../api/masked.js';
import type { Approval, StageStatus } from '../../api/set-status.js';
import { oneLine, shortened } from '../../api/text.js';
import type { SetDetails, StageView } from '../../views/sets/details.js';
import type { TargetCount, TargetGroup, TargetView } from '../../views/sets/targets.js';
import { BLANK, type Line, type Span, type Style, spaces, styled } from '../terminal.js';
import { conditionLines, field, headLines, underField } from './fields.js';
import { type TreeNode, treeLines } from './tree.js';

const MAX_CAUSE_LENGTH = 400;
const NONE = words``;

const STATE_STYLES: Record<StageStatus['state'], Style> = {
  Pending: 'dim',
  AwaitingApproval: 'yellow',
  Progressing: 'cyan',
  Waiting: 'yellow',
  Soaking: 'cyan',
  Complete: 'green',
  Halted: 'red',
  RolledBack: 'red',
  Empty: 'dim',
};

const MARKS: Record<TargetView['standing'], Span> = {
  ready: styled('green', '✓'),
  starting: styled('cyan', '…'),
  progressing: styled('cyan', '…'),
  waiting: styled('yellow', '…'),
  held: styled('yellow', '!'),
  failed: styled('red', '✗'),
  unreachable: styled('red', '✗'),
  absent: styled('dim', '·'),
  unknown: styled('dim', '?'),
};

/** A tick is for the newest revision only. */
function markOf({ standing, isUpdated }: Pick<TargetView, 'standing' | 'isUpdated'>): Span {
  return standing === 'ready' && !isUpdated ? styled('dim', '○') : MARKS[standing];
}

function standingOf({ standing, revision }: Pick<TargetView, 'standing' | 'revision'>): Masked {
  if (standing === 'absent') return words`no HelmRelease yet`;
  return words`${secretFree<string>(standing)}${revision ? words`, revision ${revision}` : NONE}`;
}

function targetNode(target: AllMasked<TargetView>, width: number): TreeNode {
  const { name, standing, version, cause } = target;
  const text = oneLine(words`${standingOf(target)}${version ? words` (${version})` : NONE}`);
  const style =
    standing === 'failed' || standing === 'unreachable' ? 'red' : standing === 'progressing' ? 'dim' : 'yellow';
  return {
    label: [markOf(target), words` ${oneLine(name)}`, spaces(width - name.length + 2), styled('dim', text)],
    details: cause && [[styled(style, shortened(oneLine(words`${cause.reason}: ${cause.message}`), MAX_CAUSE_LENGTH))]],
  };
}

function countNode(count: TargetCount, follows: boolean): TreeNode {
  const noun = follows ? words`more` : count.count === 1 ? words`target` : words`targets`;
  return { label: [markOf(count), words` ${count.count} ${noun}  `, styled('dim', standingOf(count))] };
}

function groupLines({ targets, named, rest }: AllMasked<TargetGroup>): Line[] {
  const shown = targets.slice(0, named);
  const width = Math.max(0, ...shown.map(({ name }) => name.length));
  return treeLines([
    ...shown.map((target) => targetNode(target, width)),
    ...rest.map((count) => countNode(count, named > 0)),
  ]);
}

function countsOf({ total, updated, ready, failed, unreachable }: Omit<StageStatus, 'name'>): Masked[] {
  if (total === 0) return [words`no targets`];
  return [
    words`${updated} of ${total} updated`,
    words`${ready} ready`,
    ...(failed ? [words`${failed} failed`] : []),
    ...(unreachable ? [words`${unreachable} unreachable`] : []),
  ];
}

/** The soak that is running, or the gates that the newest revision has still to pass. */
function gatesOf({ soak, needsApproval, progress }: AllMasked<StageView>, now: number | undefined): Masked[] {
  const { state = 'Pending', soakEndsAt } = progress ?? {};
  if (soakEndsAt) {
    const left = Math.ceil((Date.parse(soakEndsAt) - (now ?? Number.NaN)) / 1000) * 1000;
    const until = words`until ${secretFree(soakEndsAt.replace(/\.\d+/, ''))}`;
    return [left > 0 ? words`${secretFree(formatDuration(left))} of its soak left, ${until}` : words`soaks ${until}`];
  }
  const isAhead = ['Pending', 'AwaitingApproval', 'Progressing', 'Waiting'].includes(state);
  return [
    ...(needsApproval && state === 'Pending' ? [words`needs approval`] : []),
    ...(soak && isAhead ? [words`will soak for ${soak}`] : []),
  ];
}

function stageLines(stage: AllMasked<StageView>, now: number | undefined): Line[] {
  const { name, progress } = stage;
  const facts = [...(progress ? [joined(countsOf(progress), ', ')] : []), ...gatesOf(stage, now)];
  const heading = [
    styled('bold', words`Stage ${oneLine(name)}`),
    ...(progress ? [spaces(2), styled(STATE_STYLES[progress.state], secretFree<string>(progress.state))] : []),
    ...(facts.length > 0 ? [words`  ${oneLine(joined(facts, '; '))}`] : []),
  ];
  return [BLANK, heading, ...groupLines(stage)];
}

function otherLines(title: Masked, group: AllMasked<TargetGroup>): Line[] {
  return group.targets.length > 0 ? [BLANK, [styled('bold', title)], ...groupLines(group)] : [];
}

export function approvalLine({ id, summary, destructive }: AllMasked<Approval>): Line {
  const warning = styled('red', destructive ? ' (can lose data)' : '');
  return field('Approval', styled('bold', oneLine(id)), words`: ${oneLine(summary)}`, warning);
}

function revisionOf({ revision, lastCompleteRevision: complete }: AllMasked<SetDetails>): Line[] {
  if (!revision) return [];
  if (complete === revision) return [field('Revision', words`${revision}, complete`)];
  return [
    field('Revision', words`${revision}${complete ? words`; revision ${complete} was the last to complete` : NONE}`),
  ];
}

/** With `now`, in epoch ms, a soak shows the time that it has left. */
export function setLines(details: AllMasked<SetDetails>, now: number | undefined): Line[] {
  const { chart, version, approval, stages, strays, unplaced, targetsError } = details;
  const notes = [
    ...(details.hasMovedTargets
      ? [words`Some targets have left the stage that they are shown in. The counts beside each stage are right.`]
      : []),
    ...([...stages, strays, unplaced].some(({ hidesTrouble }) => hidesTrouble)
      ? [words`For all that are in trouble: ${details.problemsCommand}`]
      : []),
  ];
  return [
    ...headLines({ ...details, key: words`set ${details.key}` }),
    ...(chart ? [field('Chart', oneLine(words`${chart} ${version ?? NONE}`))] : []),
    ...revisionOf(details),
    ...conditionLines(details.conditions),
    ...(approval ? [approvalLine(approval), underField(styled('cyan', oneLine(approval.command)))] : []),
    ...(targetsError ? [field('Targets', styled('yellow', words`not known: ${oneLine(targetsError)}`))] : []),
    ...stages.flatMap((stage) => stageLines(stage, now)),
    ...otherLines(words`Stage not known`, unplaced),
    ...otherLines(words`No longer targets`, strays),
    ...(notes.length > 0 ? [BLANK, ...notes.map((note) => [styled('dim', note)])] : []),
  ];
}
