import { diffWordsWithSpace, parsePatch } from 'diff';
import { ChevronRight, TriangleAlert } from 'lucide-react';
import { type ReactNode, useMemo, useState } from 'react';
import type { ObjectDiff } from '../../cli/ui/protocol.js';

const FIRST_LINES = 300;
/** That an object goes says more than its lines, which would push the other changes out of sight. */
const FIRST_DELETED_LINES = 4;
const OPEN_OBJECTS = 10;
const MAX_MARKED_LENGTH = 300;
const KINDS: Record<string, string | undefined> = { '+': 'added', '-': 'removed', '@': 'gap' };

/** For each line that replaces just one other, that other line. */
function partnersIn(lines: readonly string[]): Map<number, string> {
  const signs = lines.map((line) => line[0] ?? ' ').join('');
  const runs = [...signs.matchAll(/(-+)(\++)/g)].filter(([, removed, added]) => removed?.length === added?.length);
  return new Map(
    runs.flatMap(({ index, 1: { length } = '' }) =>
      Array.from({ length: 2 * length }, (_, at): [number, string] => [
        index + at,
        lines[index + ((at + length) % (2 * length))] ?? '',
      ]),
    ),
  );
}

/** A line's text, with the words marked that its partner lacks. */
function marked(text: string, partner: string | undefined): ReactNode {
  if (partner === undefined || text.length + partner.length > MAX_MARKED_LENGTH) return text;
  let offset = 0;
  return diffWordsWithSpace(partner, text).map(({ value, added, removed }) => {
    offset += value.length;
    return removed ? null : added ? <mark key={offset}>{value}</mark> : value;
  });
}

/** The hunks of a unified diff. */
export function Hunks({ diff, firstLines = FIRST_LINES }: { diff: string; firstLines?: number }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const rows = useMemo(() => {
    const lines = parsePatch(diff).flatMap(({ hunks }) =>
      hunks.flatMap((hunk, index) => [...(index > 0 ? ['@'] : []), ...hunk.lines]),
    );
    const partners = partnersIn(lines);
    return lines.map((line, number) => ({
      number,
      sign: line[0] ?? ' ',
      text: line.slice(1),
      partner: partners.get(number)?.slice(1),
    }));
  }, [diff]);
  const isCut = !isWhole && rows.length > 2 * firstLines;
  return (
    <div className="hunks">
      {(isCut ? rows.slice(0, firstLines) : rows).map(({ number, sign, text, partner }) => (
        <div key={number} className={`line ${KINDS[sign] ?? ''}`}>
          <span className="sign">{sign === '@' ? '⋯' : sign}</span>
          <code>{marked(text, partner)}</code>
        </div>
      ))}
      {isCut && (
        <button type="button" className="link" onClick={() => setWhole(true)}>
          Show the other {rows.length - firstLines} lines
        </button>
      )}
    </div>
  );
}

/** A change with or without its lines. `fields` stand in for those. */
export type Change = Pick<ObjectDiff, 'action'> & {
  kind: string;
  namespace?: string | undefined;
  name: string;
  destructive?: boolean | undefined;
  loss?: string | undefined;
  diff?: string | undefined;
  fields?: string[] | undefined;
};

function OneChange({ change, startsOpen }: { change: Change; startsOpen: boolean }): ReactNode {
  const { action, kind, namespace, name, destructive, loss, diff, fields } = change;
  const [isOpen, setOpen] = useState(startsOpen);
  return (
    <details
      className={`change ${destructive ? 'destructive' : ''}`}
      open={isOpen}
      onToggle={(event) => setOpen(event.currentTarget.open)}
    >
      <summary>
        <ChevronRight aria-hidden className="chevron" />
        <span className={`tag ${action}`}>{action}</span>
        <span className="muted">{kind}</span>
        <strong title={namespace}>{name}</strong>
        {destructive && (
          <span className="badge failed">
            <TriangleAlert aria-hidden /> Can lose data
          </span>
        )}
      </summary>
      {loss && <p className="loss">{loss}</p>}
      {isOpen && diff && <Hunks diff={diff} firstLines={action === 'delete' ? FIRST_DELETED_LINES : FIRST_LINES} />}
      {!diff && fields && <p className="fields mono">{fields.join(', ')}</p>}
    </details>
  );
}

/** Those that can lose data come first, and are never folded away at first. */
export function Changes({ changes }: { changes: readonly Change[] }): ReactNode {
  const ordered = changes.toSorted((a, b) => Number(Boolean(b.destructive)) - Number(Boolean(a.destructive)));
  return (
    <div className="changes">
      {ordered.map((change, index) => (
        <OneChange
          key={[change.action, change.kind, change.namespace, change.name].join()}
          change={change}
          startsOpen={index < OPEN_OBJECTS || Boolean(change.destructive)}
        />
      ))}
    </div>
  );
}
