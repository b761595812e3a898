import { styleText } from 'node:util';
import { type Literal, type Masked, secretFree } from '../api/masked.js';
import { oneLine, printable } from '../api/text.js';

export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';
export type Span = Masked | { text: Masked; style: Style | undefined };
/** One line of output. Styles stay apart from text until it is written, so no text can bring its own control codes. */
export type Line = Masked | readonly Span[];

export const BLANK: Line = [];

export function styled<Text extends string>(style: Style | undefined, text: Masked | Literal<Text>): Span {
  return { text: text as Masked, style };
}

export function spaces(count: number): Masked {
  return secretFree(' '.repeat(Math.max(0, count)));
}

export function spansOf(line: Line): readonly Span[] {
  return typeof line === 'string' ? [line] : line;
}

export function textOf(span: Span): Masked {
  return printable(typeof span === 'string' ? span : span.text);
}

/** Breaks a line into rows of at most `width` characters. */
function wrapped(line: Line, width: number): Line[] {
  const rows: Span[][] = [[]];
  let room = width;
  for (const span of spansOf(line)) {
    for (let rest = [...textOf(span).replace(/\s/g, ' ')]; rest.length > 0; ) {
      if (room === 0) {
        rows.push([]);
        room = width;
      }
      const part = rest.slice(0, room);
      rows.at(-1)?.push(styled(typeof span === 'string' ? undefined : span.style, part.join('') as Masked));
      rest = rest.slice(room);
      room -= part.length;
    }
  }
  return rows;
}

const FALLBACK_SIZE = { columns: 80, rows: 24 };
/** A row of wide characters must not take more lines than are erased afterwards. */
const WRAP_OFF = '\u001b[?7l';
const WRAP_ON = '\u001b[?7h';
const UP_AND_CLEAR = '\u001b[1A\u001b[2K';

/** Standard output and standard error, for people and for pipes. */
export class Terminal {
  /** Whether lines can be redrawn in place. */
  readonly live: boolean;
  readonly #colour: boolean;
  #drawn = 0;
  #lent = false;

  constructor(
    private readonly stdout: NodeJS.WriteStream,
    private readonly stderr: NodeJS.WriteStream,
    env: Readonly<Record<string, string | undefined>>,
  ) {
    this.live = Boolean(stdout.isTTY) && env.TERM !== 'dumb';
    this.#colour = this.live && !env.NO_COLOR;
  }

  /** The width of a terminal. A pipe has none. */
  get columns(): number {
    return this.live ? this.stdout.columns || FALLBACK_SIZE.columns : Number.POSITIVE_INFINITY;
  }

  /** Writes lines that stay, in place of any that were drawn. */
  print(...lines: Line[]): void {
    this.printAll(lines);
  }

  printAll(lines: readonly Line[]): void {
    this.stdout.write(this.#erase() + lines.map((line) => `${this.#format(line)}\n`).join(''));
  }

  /** Writes JSON or YAML as it is. Both spell control characters as escapes. */
  data(text: string): void {
    this.stdout.write(this.#erase() + text);
  }

  /** Writes one line to standard error. */
  note(text: string): void {
    if (this.#drawn > 0) this.stdout.write(this.#erase());
    this.stderr.write(`${/^ */.exec(text)?.[0]}${oneLine(text)}\n`);
  }

  /** Shows lines until the next output replaces them. They are cut to the window's height, and a pipe gets none. */
  draw(lines: readonly Line[]): void {
    if (!this.live || this.#lent) return;
    const room = Math.max(2, (this.stdout.rows || FALLBACK_SIZE.rows) - 1);
    const rows = lines.flatMap((line) => wrapped(line, this.columns)).map((row) => this.#format(row));
    const shown = rows.length > room ? [...rows.slice(0, room - 1), `… ${rows.length - room + 1} more lines`] : rows;
    this.stdout.write(this.#erase() + WRAP_OFF + shown.map((row) => `${row}\n`).join('') + WRAP_ON);
    this.#drawn = shown.length;
  }

  /** Draws nothing while another program may be prompting, since a redraw would erase its lines. */
  async lend<T>(work: () => Promise<T>): Promise<T> {
    if (this.#drawn > 0) this.stdout.write(this.#erase());
    this.#lent = true;
    try {
      return await work();
    } finally {
      this.#lent = false;
    }
  }

  #erase(): string {
    const codes = UP_AND_CLEAR.repeat(this.#drawn);
    this.#drawn = 0;
    return codes;
  }

  #format(line: Line): string {
    const paint = (span: Span): string =>
      this.#colour && typeof span !== 'string' && span.style
        ? styleText(span.style, textOf(span), { validateStream: false })
        : textOf(span);
    return spansOf(line).map(paint).join('');
  }
}
