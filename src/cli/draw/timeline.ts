import { joined, type Masked, secretFree, words } from '../../api/masked.js';
import { oneLine } from '../../api/text.js';
import type { SetRevisionRow } from '../../views/sets/history.js';
import type { RevisionRow } from '../../views/timeline.js';
import { type Line, type Span, type Style, spaces, styled } from '../terminal.js';
import { columns } from './columns.js';

const NONE = words`-`;
const MAX_PATHS = 5;
const STYLES: Record<string, Style> = { deployed: 'green', failed: 'red', superseded: 'dim', uninstalled: 'dim' };
const OUTCOME_STYLES: Record<SetRevisionRow['outcome'], Style> = {
  Complete: 'green',
  Superseded: 'dim',
  RolledBack: 'red',
  Halted: 'red',
  InProgress: 'cyan',
};

/** In the reader's time zone, with its offset, since people ask about the time on their own clock. */
function localTime(timestamp: string): Masked {
  const date = new Date(timestamp);
  const minutes = -date.getTimezoneOffset();
  const clock = (ms: number): string => new Date(ms).toISOString();
  const offset = `${minutes < 0 ? '-' : '+'}${clock(Math.abs(minutes) * 60_000).slice(11, 16)}`;
  return secretFree(
    `${clock(date.getTime() + minutes * 60_000)
      .slice(0, 19)
      .replace('T', ' ')} ${offset}`,
  );
}

function duration(seconds: number): Masked {
  const [hours, minutes] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60];
  if (hours > 0) return words`${hours}h${minutes}m`;
  return minutes > 0 ? words`${minutes}m${seconds % 60}s` : words`${seconds}s`;
}

function why({ causes, restores, changedValues, moreChangedValues = 0 }: RevisionRow): Masked {
  const named = causes.map((cause) =>
    cause === 'Rollback' && restores ? words`Rollback to ${restores}` : secretFree<string>(cause),
  );
  const more = moreChangedValues + Math.max(0, changedValues.length - MAX_PATHS);
  const paths = [...changedValues.slice(0, MAX_PATHS), ...(more > 0 ? [words`${more} more`] : [])];
  const lead = named.length > 0 ? joined(named, ', ') : NONE;
  return oneLine(paths.length > 0 ? words`${lead}: ${joined(paths, ', ')}` : lead);
}

function cellsOf(row: RevisionRow): Span[] {
  const { revision, startedAt, seconds, status, chart, version, by } = row;
  return [
    words`${revision}`,
    startedAt ? localTime(startedAt) : NONE,
    seconds === undefined ? NONE : duration(seconds),
    styled(STYLES[status] ?? 'cyan', oneLine(status)),
    ...[chart, version, by].map((cell) => oneLine(cell ?? NONE)),
    why(row),
  ];
}

/** Puts each row's failure, if it has one, on a line under it. */
function withFailures(table: readonly Line[], failures: readonly (Masked | undefined)[]): Line[] {
  return table.flatMap((line, index) => {
    const failure = failures[index - 1];
    return failure ? [line, [spaces(2), styled('red', oneLine(failure))]] : [line];
  });
}

/** A line for each revision, and under one that failed, the cause. */
export function timelineTable(revisions: readonly RevisionRow[]): Line[] {
  const titles = ['REVISION', 'STARTED', 'TOOK', 'STATUS', 'CHART', 'VERSION', 'BY', 'WHY'] as const;
  return withFailures(
    columns([titles.map((title) => styled('bold', title)), ...revisions.map(cellsOf)]),
    revisions.map(({ status, description }) => (status === 'failed' ? description : undefined)),
  );
}

/** The same for a set's revisions. */
export function setTimelineTable(revisions: readonly SetRevisionRow[]): Line[] {
  const titles = ['REVISION', 'STARTED', 'TOOK', 'OUTCOME', 'CHART', 'VERSION', 'WHY'] as const;
  const cells = revisions.map(({ revision, startedAt, seconds, outcome, chart, version, causes }) => [
    words`${revision}`,
    localTime(startedAt),
    seconds === undefined ? NONE : duration(seconds),
    styled(OUTCOME_STYLES[outcome], secretFree<string>(outcome)),
    oneLine(chart),
    oneLine(version),
    secretFree(causes.join(', ') || '-'),
  ]);
  return withFailures(
    columns([titles.map((title) => styled('bold', title)), ...cells]),
    revisions.map(({ failure }) => failure),
  );
}
