import type { Json } from '../api/json.js';
import { type AliasBudget, Builder } from './builder.js';
import { Parser } from './parser.js';
import { Scanner } from './scanner.js';

export type { AliasBudget } from './builder.js';
export { YamlError } from './scanner.js';
export { toYaml } from './writer.js';

/** Keeps every recursive walk over the result within the stack. */
const MAX_DEPTH = 500;
/** The API server takes no request of half this size. */
const MAX_ALIAS_BYTES = 8 * 1024 * 1024;
const BEFORE_SEPARATOR = /\n(?=---)/g;
const END_MARKER = /\n\.\.\.[ \t\n]/;

interface ReadOptions {
  maxDepth?: number;
  /** What aliases may add to the whole stream, and to all others that are read with the same budget. */
  aliases?: AliasBudget;
  /** Numbers and booleans stay as they were written, so that the version 1.10 is not 1.1. */
  scalarsAsText?: boolean;
  /** For `lineOf`. */
  keepsLines?: boolean;
  /** How many lines of its file come before the text. */
  linesBefore?: number;
}

export function newAliasBudget(limit = MAX_ALIAS_BYTES): AliasBudget {
  return { limit, spent: 0 };
}

/** Kubernetes cuts a stream at every line that starts with `---` before it parses anything, and ends every line. */
function splitStream(text: string): string[] {
  const lines = text.replace(/^\ufeff+/, '').replace(/\r\r\n|\r\n?|\x85/g, '\n');
  return lines
    .replace(/\n$/, '')
    .split(BEFORE_SEPARATOR)
    .map((part) => `${part}\n`);
}

/**
 * Every document of a YAML stream, read as kubectl and Helm read it: by go-yaml, through sigs.k8s.io/yaml. No JavaScript
 * library accepts the same texts or gives them the same meaning. An empty document gives null.
 */
export function parseYamlDocuments(text: string, options: ReadOptions = {}): Json[] {
  return [...documentsIn(text, options)];
}

/** What Go reads from a file that should hold one document. All that follows it is ignored, errors included. */
export function parseFirstYamlDocument(text: string, options: ReadOptions = {}): Json | undefined {
  return documentsIn(text, options).next().value;
}

function* documentsIn(text: string, options: ReadOptions): Generator<Json, undefined> {
  const { maxDepth = MAX_DEPTH, aliases = newAliasBudget(), scalarsAsText = false, keepsLines = false } = options;
  const parts = splitStream(text);
  for (const [index, part] of parts.entries()) {
    const end = part.search(END_MARKER);
    const linesBefore = (): number =>
      (options.linesBefore ?? 0) + parts.slice(0, index).join('').split('\n').length - 1;
    const scanner: Scanner = new Scanner(end < 0 ? part : part.slice(0, end + 1), linesBefore);
    if (part.startsWith('---')) {
      if (!scanner.spaceAhead(3) && scanner.peek(3) !== '#') scanner.fail('--- must stand on a line of its own');
      scanner.position = 3;
      // Each part is a file of its own to go-yaml, so it may start with a byte order mark.
      if (part.startsWith('---\n\ufeff')) scanner.position = scanner.lineStart = 5;
      scanner.mayOpen = scanner.column === 0;
    } else {
      scanner.skipSpace();
      if (scanner.atEnd()) continue;
    }
    yield new Parser(scanner, new Builder(scanner, aliases, { maxDepth, scalarsAsText, keepsLines })).document();
  }
}
