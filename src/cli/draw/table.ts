import { type Masked, secretFree, words } from '../../api/masked.js';
import { oneLine } from '../../api/text.js';
import { countByPhase, type ReleaseRow, type Row, type SetRow } from '../../views/list.js';
import { type Line, type Span, styled } from '../terminal.js';
import { columns } from './columns.js';
import { phaseSpan } from './phase.js';

const AGE_UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
] as const;

function ageOf(timestamp: string | undefined): Masked {
  const seconds = Math.max(0, (Date.now() - Date.parse(timestamp ?? '')) / 1000 || 0);
  const [unit, size] = AGE_UNITS.find(([, each]) => seconds >= 2 * each) ?? ['s', 1];
  return secretFree(`${Math.floor(seconds / size)}${unit}`);
}

interface Layout {
  width: number;
  withNamespace?: boolean;
}

/** `own` is the one cell that differs between releases and sets. */
function cellsOf({ namespace, name, chart, version, revision, createdAt, state, warning }: Row, own: Span): Span[] {
  const deployed = [chart, version, revision].map((cell) => oneLine(words`${cell ?? words`-`}`));
  const message = warning ? styled('yellow', warning) : state.message;
  return [namespace, name, ...deployed, phaseSpan(state), own, ageOf(createdAt), message];
}

function tableOf(own: 'HEALTHY' | 'READY', cells: Span[][], { width, withNamespace = false }: Layout): Line[] {
  const heading = ['NAMESPACE', 'NAME', 'CHART', 'VERSION', 'REVISION', 'PHASE', own, 'AGE', 'MESSAGE'] as const;
  const rows = [heading.map((title) => styled('bold', title)), ...cells].map((row) => row.slice(withNamespace ? 0 : 1));
  return columns(rows, width);
}

/** A heading, and a line for each release. Messages are shortened to fit `width`. */
export function releaseTable(releases: readonly ReleaseRow[], layout: Layout): Line[] {
  const healthOf = ({ healthy }: ReleaseRow): Span =>
    styled(healthy === 'False' ? 'red' : undefined, oneLine(secretFree<string>(healthy ?? '-')));
  const cells = releases.map((row) => cellsOf(row, healthOf(row)));
  return tableOf('HEALTHY', cells, layout);
}

/** The same for sets, each under the name that commands take. */
export function setTable(sets: readonly SetRow[], layout: Layout): Line[] {
  const readyOf = ({ targets }: SetRow): Span => (targets ? words`${targets.ready}/${targets.total}` : words`-`);
  const cells = sets.map((row) => cellsOf({ ...row, name: words`set/${row.name}` }, readyOf(row)));
  return tableOf('READY', cells, layout);
}

/** Such as `3 releases: 2 DEPLOYED, 1 FAILED`. */
export function countLine(releases: readonly ReleaseRow[]): Line {
  const counts = countByPhase(releases).flatMap(({ phase, count }, index) => [
    words`${index === 0 ? words`:` : words`,`} ${count} `,
    phaseSpan({ phase, current: true }),
  ]);
  return [words`${releases.length} ${releases.length === 1 ? words`release` : words`releases`}`, ...counts];
}
