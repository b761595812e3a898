import { FAILSAFE_SCHEMA, loadAll, mergeTag, nullCoreTag, YAMLException } from 'js-yaml';
import { dig, isObject } from '../../api/json.js';
import { parseYamlDocuments, YamlError } from '../../yaml/yaml.js';
import { IndexError, IndexTable } from './index-table.js';

/** Every scalar is text, so that the version 1.10 stays itself. */
const SCHEMA = FAILSAFE_SCHEMA.withTags(nullCoreTag, mergeTag);
const PIECE_CHARS = 64 * 1024;
const MAX_PIECE_CHARS = 2 * 1024 * 1024;

/** Like Helm, this reads the first document only. */
function parse(text: string): unknown {
  try {
    return loadAll(text, { schema: SCHEMA, json: true, maxAliases: 10_000 })[0];
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new IndexError(
      `it is not YAML in UTF-8 (${error.mark ? `line ${error.mark.line + 1}: ` : ''}${error.reason.slice(0, 100)})`,
    );
  }
}

function checkHead(index: unknown): void {
  if (index === undefined || index === null) throw new IndexError('it is empty');
  if (!isObject(index) || !index.apiVersion) throw new IndexError('it has no apiVersion');
}

/** Helm's grammar allows a little more than the YAML standard, such as a closing bracket that is not indented. */
function parseAsHelm(text: string): unknown {
  try {
    return parse(text);
  } catch (error) {
    try {
      return parseYamlDocuments(text)[0];
    } catch (second) {
      throw second instanceof YamlError ? error : second;
    }
  }
}

/** Reads an index of any layout, at several times its size in memory. */
export function parseWholeIndex(text: string): IndexTable {
  const index = parseAsHelm(text);
  checkHead(index);
  const table = new IndexTable();
  table.addAll(dig(index, 'entries'), text.length);
  return table;
}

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
    const head = parse(this.#head);
    checkHead(head);
    this.#table.addAll(dig(head, 'entries'), this.#head.length);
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
    this.#table.addAll(parse(this.#piece), this.#piece.length);
    this.#piece = '';
  }
}
