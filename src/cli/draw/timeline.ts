import { joined, type Masked, secretFree, words } from '../../api/masked.js';
import { oneLine } from '../../api/text.js';
import type { RevisionRow } from '../../views/timeline.js';
import { type Line, type Span, type Style, spaces, styled } from '../terminal.js';
import { columns } from './columns.js';

const NONE = words`-`;
const MAX_PATHS = 5;
const STYLES: Record<string, Style> = { deployed: 'green', failed: 'red', superseded: 'dim', uninstalled: 'dim' };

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

/** A line for each revision, and under one that failed, the cause. */
export function timelineTable(revisions: readonly RevisionRow[]): Line[] {
  const titles = ['REVISION', 'STARTED', 'TOOK', 'STATUS', 'CHART', 'VERSION', 'BY', 'WHY'] as const;
  const lines = columns([titles.map((title) => styled('bold', title)), ...revisions.map(cellsOf)]);
  return lines.flatMap((line, index) => {
    const { status, description } = revisions[index - 1] ?? {};
    return status === 'failed' && description ? [line, [spaces(2), styled('red', description)]] : [line];
  });
}
