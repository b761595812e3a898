/** A record has room for 1 MiB, so sources of this size are left out of it anyway. */
const MAX_SOURCES_BYTES = 16 * 1024 * 1024;
const [QUOTE, BACKSLASH, NEWLINE] = [0x22, 0x5c, 0x0a];
const OPENING = [0x7b, 0x5b];
const CLOSING = [0x7d, 0x5d];
const MAX_KEY_BYTES = 16;
/** Even with every character escaped, this is more than a record keeps of the notes. */
const MAX_NOTES_BYTES = 2 * 1024 * 1024;

/**
 * Reads the record that helm prints, as it comes. That holds the whole chart in base64, so `chart.files` and
 * `chart.templates` are emptied if they are large, and long notes are cut, before they can fill the memory.
 */
export class RecordFilter {
  /** For each open map or list, the string that came last before it: its key. */
  readonly #path: string[] = [];
  #lastString = '';
  #stringBytes = 0;
  #inString = false;
  #isCut = false;
  #isEscaped = false;
  /** Helm may print notices, such as of a deprecated chart, before the record, which starts a line. */
  #before: number | undefined = NEWLINE;
  /** While within one of the two lists: what it has so far. */
  #sources: { chunks: Buffer[]; bytes: number } | undefined;

  /** What is to be kept of the next chunk. */
  readonly keep = (chunk: Buffer): Buffer[] => {
    if (!this.#inString || this.#path[1] !== 'info' || this.#stringBytes <= MAX_NOTES_BYTES) return this.#filter(chunk);
    // The cut may fall within an escape, which this completes.
    const ending = this.#isCut ? [] : [Buffer.from(this.#isEscaped ? 'n' : '0000')];
    const quoteAt = this.#readString(chunk, 0);
    this.#isCut = this.#inString;
    return this.#isCut ? ending : [...ending, Buffer.from('"'), ...this.#filter(chunk.subarray(quoteAt + 1))];
  };

  #filter(chunk: Buffer): Buffer[] {
    const kept: Buffer[] = [];
    let from = this.#skipNotices(chunk);
    const pass = (to: number): void => {
      const piece = chunk.subarray(from, to);
      from = to;
      if (!this.#sources) kept.push(piece);
      else this.#gather(this.#sources, piece);
    };
    for (let at = from; at < chunk.length; at++) {
      const byte = chunk[at] ?? 0;
      if (this.#inString) {
        at = this.#readString(chunk, at);
      } else if (byte === QUOTE) {
        [this.#inString, this.#lastString, this.#stringBytes] = [true, '', 0];
      } else if (OPENING.includes(byte)) {
        this.#path.push(this.#lastString);
        if (!this.#isAtSources()) continue;
        pass(at + 1);
        this.#sources = { chunks: [], bytes: 0 };
      } else if (CLOSING.includes(byte)) {
        if (this.#isAtSources()) {
          pass(at);
          kept.push(Buffer.concat(this.#sources?.chunks ?? []));
          this.#sources = undefined;
        }
        this.#path.pop();
      }
    }
    pass(chunk.length);
    return kept;
  }

  #skipNotices(chunk: Buffer): number {
    let at = 0;
    for (; this.#before !== undefined && at < chunk.length; at++) {
      if (this.#before === NEWLINE && chunk[at] === OPENING[0]) {
        this.#before = undefined;
        break;
      }
      this.#before = chunk[at];
    }
    return at;
  }

  #isAtSources(): boolean {
    const [, chart, list] = this.#path;
    return this.#path.length === 3 && chart === 'chart' && (list === 'files' || list === 'templates');
  }

  #gather(sources: { chunks: Buffer[]; bytes: number }, piece: Buffer): void {
    sources.bytes += piece.length;
    if (sources.bytes <= MAX_SOURCES_BYTES) sources.chunks.push(piece);
    else sources.chunks = [];
  }

  /** Gives the position of the string's closing quote, or the chunk's end. */
  #readString(chunk: Buffer, start: number): number {
    let [at, isEscaped] = [start, this.#isEscaped];
    for (; at < chunk.length && (isEscaped || chunk[at] !== QUOTE); at++)
      isEscaped = !isEscaped && chunk[at] === BACKSLASH;
    this.#isEscaped = isEscaped;
    this.#stringBytes += at - start;
    if (this.#lastString.length < MAX_KEY_BYTES)
      this.#lastString += chunk.toString('latin1', start, Math.min(at, start + MAX_KEY_BYTES));
    this.#inString = at === chunk.length;
    return at;
  }
}
