import { type Json, safeAsYaml } from '../../../api/json.js';
import { checkHead, MAX_PIECE_CHARS, PIECE_CHARS, parseIndex } from './index-parser.js';
import { fieldOf, IndexError, IndexTable } from './index-table.js';

/** All up to the next bracket or comma outside strings. It stops short at YAML's single quotes and comments. */
const TO_NEXT_MARK = /[^"'#{}[\],]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"'#{}[\],]*)*([{}[\],])/gy;
/** The index, its `entries`, and one chart's list. A cut any deeper would split an entry. */
const MAX_CUT_DEPTH = 3;

/**
 * Reads an index written as JSON, a few entries at a time. It cuts at a comma, closes the open brackets, and opens them
 * again for the next piece, so each piece is an index of its own. An `IndexError` only means that it must be read whole.
 */
export class JsonIndexReader {
  readonly #table = new IndexTable();
  /** The brackets that are open, each with the key before it, as in `"entries": {`. */
  readonly #open: string[] = [];
  #piece = '';
  #unread = '';
  #apiVersion: Json | undefined;

  write(text: string): void {
    const all = this.#unread + safeAsYaml(text);
    let read = 0;
    for (const [part, mark] of all.matchAll(TO_NEXT_MARK)) {
      read += part.length;
      this.#take(part, mark);
    }
    this.#unread = all.slice(read);
    if (this.#piece.length + this.#unread.length > MAX_PIECE_CHARS)
      throw new IndexError('one of its entries is too large');
  }

  end(): IndexTable {
    this.#add(this.#piece + this.#unread);
    checkHead({ apiVersion: this.#apiVersion });
    return this.#table;
  }

  #take(part: string, mark: string | undefined): void {
    if (this.#piece && this.#open.length === 0) throw new IndexError('more follows its last bracket');
    this.#piece += part;
    if (mark === '{' || mark === '[') this.#open.push(part);
    else if (mark !== ',') this.#open.pop();
    else if (this.#open.length <= MAX_CUT_DEPTH && this.#piece.length >= PIECE_CHARS) {
      const closers = this.#open.map((opener) => (opener.endsWith('{') ? '}' : ']')).reverse();
      this.#add(this.#piece.slice(0, -1) + closers.join(''));
      this.#piece = this.#open.join('');
    }
  }

  #add(piece: string): void {
    // JSON may be indented with tabs, and YAML allows those only within brackets.
    const index = parseIndex(piece.trim());
    this.#apiVersion ??= fieldOf(index, 'apiVersion');
    this.#table.addAll(fieldOf(index, 'entries'));
  }
}
