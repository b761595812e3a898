import { words } from '../../api/masked.js';
import { shortened } from '../../api/text.js';
import { type Line, type Span, spaces, styled, textOf } from '../terminal.js';

const GAP = 3;
const MIN_LAST_WIDTH = 30;

/** Rows in aligned columns. The last column is shortened to fit `width`. */
export function columns(rows: readonly (readonly Span[])[], width = Number.POSITIVE_INFINITY): Line[] {
  const widths = (rows[0] ?? [])
    .slice(0, -1)
    .map((_, column) => rows.reduce((most, row) => Math.max(most, textOf(row[column] ?? words``).length), 0) + GAP);
  const room = Math.max(MIN_LAST_WIDTH, width - widths.reduce((sum, each) => sum + each, 0));
  return rows.map((row) =>
    row.flatMap((cell, column) => {
      const size = widths[column];
      if (size !== undefined) return [cell, spaces(size - textOf(cell).length)];
      return [styled(typeof cell === 'string' ? undefined : cell.style, shortened(textOf(cell), room))];
    }),
  );
}
