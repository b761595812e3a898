import { checkHead, MAX_PIECE_CHARS, PIECE_CHARS, parseIndex } from './index-parser.js';
import { fieldOf, IndexError, IndexTable } from './index-table.js';

/**
 * Reads an index in block style, as Helm and its kin write it, a few entries at a time. A cut at a wrong place, such
 * as inside a quoted text or between an anchor and its alias, leaves a piece that doesn't parse: an `IndexError`
 * from here only means that the file must be read whole.
 */
export class YamlIndexReader {
  readonly #table = new IndexTable();
  #state: 'before' | 'head' | 'entries' | 'ended' = 'before';
  /** All that is outside `entries`. */
  #head = '';
  #piece = '';
  #partialLine = '';
  #chartLine = '';
  #chartIndent: number | undefined;
  #entryIndent: number | undefined;

  write(text: string): void {
    const lines = (this.#partialLine + text).split('\n');
    this.#partialLine = lines.pop() ?? '';
    for (const line of lines) this.#take(`${line}\n`);
    if (Math.max(this.#head.length, this.#piece.length, this.#partialLine.length) > MAX_PIECE_CHARS) {
      throw new IndexError('it is not in block style');
    }
  }

  end(): IndexTable {
    this.#take(this.#partialLine);
    this.#flush();
    const head = parseIndex(this.#head);
    checkHead(head);
    this.#table.addAll(fieldOf(head, 'entries'));
    return this.#table;
  }

  #take(line: string): void {
    if (this.#state === 'ended') return;
    const indent = line.search(/\S/);
    const isContent = indent >= 0 && line[indent] !== '#';
    if (isContent && indent === 0) {
      if (/^(---|\.\.\.)(\s|$)/.test(line) && this.#state !== 'before') {
        this.#state = 'ended';
        return;
      }
      if (!line.startsWith('%')) this.#state = /^entries:\s*$/.test(line) ? 'entries' : 'head';
      this.#head += line;
    } else if (this.#state !== 'entries') this.#head += line;
    else {
      if (isContent) this.#cutBefore(line, indent);
      this.#piece += line;
    }
  }

  #cutBefore(line: string, indent: number): void {
    this.#chartIndent ??= indent;
    if (indent < this.#chartIndent) throw new IndexError('its charts are indented unevenly');
    const startsItem = line[indent] === '-' && /\s/.test(line[indent + 1] ?? ' ');
    if (indent === this.#chartIndent && !startsItem) {
      if (this.#piece.length >= PIECE_CHARS) this.#flush();
      this.#chartLine = line;
      this.#entryIndent = undefined;
    } else if (this.#entryIndent === undefined) this.#entryIndent = indent;
    else if (startsItem && indent === this.#entryIndent && this.#piece.length >= PIECE_CHARS) {
      this.#flush();
      this.#piece = this.#chartLine;
    }
  }

  #flush(): void {
    this.#table.addAll(parseIndex(this.#piece));
    this.#piece = '';
  }
}
