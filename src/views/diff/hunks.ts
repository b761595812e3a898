import { structuredPatch } from 'diff';

export interface Hunk {
  oldStart: number;
  newStart: number;
  /** Each starts with a space, `-` or `+`. */
  lines: string[];
}

/** The search grows with the square of this. Beyond it, the object is shown as replaced. */
const MAX_EDITS = 4000;

/** One side, in which each run of lines that the other side lacks is one line. Those can match nothing anyway. */
interface Folded {
  text: string;
  /** For each of its lines, where that starts in the original, from 1, and what it stands for. */
  parts: { start: number; lines: string[] }[];
}

function fold(lines: readonly string[], others: readonly string[], side: string): Folded {
  const shared = new Set(others);
  const parts: Folded['parts'] = [];
  let text = '';
  for (const [index, line] of lines.entries()) {
    const continuesRun = index > 0 && !shared.has(line) && !shared.has(lines[index - 1] ?? '');
    if (continuesRun) parts.at(-1)?.lines.push(line);
    else {
      parts.push({ start: index + 1, lines: [line] });
      text += shared.has(line) ? `=${line}\n` : `${side}\n`;
    }
  }
  return { text, parts };
}

export function hunkHeading({ oldStart, newStart, lines }: Hunk): string {
  const range = (start: number, absent: string): string => {
    const { length } = lines.filter((line) => !line.startsWith(absent));
    return `${length > 0 ? start : start - 1},${length}`;
  };
  return `@@ -${range(oldStart, '+')} +${range(newStart, '-')} @@`;
}

/** The unified diff of two texts whose every line is ended. */
export function hunksOf(before: string, after: string): Hunk[] {
  const [oldLines = [], newLines = []] = [before, after].map((text) => text.split('\n').slice(0, -1));
  const [old, next] = [fold(oldLines, newLines, 'old'), fold(newLines, oldLines, 'new')];
  const patch = structuredPatch('', '', old.text, next.text, '', '', { context: 3, maxEditLength: MAX_EDITS });
  if (!patch) {
    const lines = [...oldLines.map((line) => `-${line}`), ...newLines.map((line) => `+${line}`)];
    return [{ oldStart: 1, newStart: 1, lines }];
  }
  return patch.hunks.map((hunk) => {
    let [oldAt, newAt] = [hunk.oldStart - 1, hunk.newStart - 1];
    const starts = { oldStart: old.parts[oldAt]?.start ?? 1, newStart: next.parts[newAt]?.start ?? 1 };
    const lines = hunk.lines.flatMap(([mark]) => {
      const [inOld, inNew] = [mark !== '+' && old.parts[oldAt++], mark !== '-' && next.parts[newAt++]];
      return (inOld || inNew || { lines: [] }).lines.map((line) => mark + line);
    });
    return { ...starts, lines };
  });
}
