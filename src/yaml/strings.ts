import { isBlank, isBreak, type Scanner } from './scanner.js';

const NOT_FIRST_IN_PLAIN = ',[]{}#&*!|>\'"%@`\t';
const ENDS_PLAIN_IN_FLOW = ',?[]{}';
const SINGLE_QUOTED_RUN = /[^'\n\u2028\u2029]*/y;
const DOUBLE_QUOTED_RUN = /[^"\\\n\u2028\u2029]*/y;
const BLOCK_HEADER = /([|>])(?:([+-])([1-9])?|([1-9])([+-])?)?[ \t]*/y;

/** go-yaml knows neither `\/` nor surrogate pairs, but kubectl and Helm take both in a JSON file. */
const CODE_ESCAPE = /\\(?:u([dD][89abAB]\w\w)\\u([dD][c-fC-F]\w\w)|x(\w{2})|u(\w{4})|U(\w{8}))/y;
const ESCAPES: Readonly<Record<string, string>> = {
  ...Object.fromEntries([...'\t "\'\\/'].map((character) => [character, character])),
  ...{ 0: '\0', a: '\x07', b: '\b', t: '\t', n: '\n', v: '\v', f: '\f', r: '\r', e: '\x1b' },
  ...{ N: '\x85', _: '\xa0', L: '\u2028', P: '\u2029' },
};

/** Passes the white space between two words and gives what it stands for. Tabs must lie beyond `indent`. */
function readGap(scanner: Scanner, indent: number): string {
  const start = scanner.position;
  let breaks = '';
  for (let next = scanner.peek(); isBlank(next) || isBreak(next); next = scanner.peek()) {
    if (isBreak(next)) breaks += scanner.takeBreak();
    else if (next === '\t' && breaks && scanner.column <= indent) scanner.fail('unexpected tab');
    else scanner.position++;
  }
  if (!breaks) return scanner.text.slice(start, scanner.position);
  return breaks === '\n' ? ' ' : breaks.replace(/^\n/, '');
}

function readPlainWord(scanner: Scanner): string {
  const start = scanner.position;
  for (; !scanner.spaceAhead(0); scanner.position++) {
    const next = scanner.peek();
    if ((next === ':' && scanner.spaceAhead(1)) || (scanner.inFlow && ENDS_PLAIN_IN_FLOW.includes(next))) break;
  }
  return scanner.text.slice(start, scanner.position);
}

export function atPlain(scanner: Scanner): boolean {
  const first = scanner.peek();
  if (first === '-' || first === '?' || first === ':') return !scanner.atIndicator(first);
  return !NOT_FIRST_IN_PLAIN.includes(first);
}

/** An unquoted scalar, and the white space after it. `indent` is the column of the enclosing block collection. */
export function readPlain(scanner: Scanner, indent: number): string {
  // A text that is joined word by word takes ten times the memory, so each line is taken in one piece.
  let [text, start] = ['', scanner.position];
  readPlainWord(scanner);
  for (;;) {
    const { lineStart, position: end } = scanner;
    const gap = readGap(scanner, indent);
    const next = scanner.position;
    scanner.mayOpen = scanner.lineStart !== lineStart;
    const isOver = !gap || scanner.peek() === '#' || (!scanner.inFlow && scanner.column <= indent);
    if (isOver || !readPlainWord(scanner)) return text + scanner.text.slice(start, end);
    if (scanner.mayOpen) [text, start] = [text + scanner.text.slice(start, end) + gap, next];
  }
}

function readEscape(scanner: Scanner): string {
  const letter = scanner.peek(1);
  if (isBreak(letter)) {
    scanner.position++;
    let breaks = '';
    for (let next = letter; isBlank(next) || isBreak(next); next = scanner.peek()) {
      if (isBreak(next)) breaks += scanner.takeBreak();
      else scanner.position++;
    }
    return breaks.slice(1);
  }
  const simple = ESCAPES[letter];
  if (simple !== undefined) {
    scanner.position += 2;
    return simple;
  }
  const codes = (scanner.take(CODE_ESCAPE) ?? []).slice(1).flatMap((digits) => (digits ? Number(`0x${digits}`) : []));
  const text = codes.every((code) => code <= 0x10ffff) ? String.fromCodePoint(...codes) : '';
  if (!text || /\p{Surrogate}/u.test(text)) scanner.fail('unknown escape in double quotes; write \\\\ for a backslash');
  return text;
}

/** Quoted text up to a quote or an escape, or up to the white space that ends its line. */
function readRun(scanner: Scanner, run: RegExp): string {
  const start = scanner.position;
  scanner.take(run);
  if (isBreak(scanner.peek())) while (scanner.position > start && isBlank(scanner.peek(-1))) scanner.position--;
  return scanner.text.slice(start, scanner.position);
}

/** Its lines may have any indentation. */
export function readQuoted(scanner: Scanner): string {
  const quote = scanner.peek();
  const start = scanner.position++;
  let text = '';
  for (;;) {
    text += readRun(scanner, quote === '"' ? DOUBLE_QUOTED_RUN : SINGLE_QUOTED_RUN);
    const next = scanner.peek();
    if (next === '') scanner.fail('a quote is never closed', start);
    else if (next === '\\') text += readEscape(scanner);
    else if (next !== quote) text += readGap(scanner, -1);
    else if (quote === "'" && scanner.peek(1) === "'") {
      text += "'";
      scanner.position += 2;
    } else {
      scanner.position++;
      scanner.mayOpen = false;
      return text;
    }
  }
}

/** Passes empty lines, and the next line's indentation up to `width`. */
function readEmptyLines(scanner: Scanner, width: number): { breaks: string; deepest: number } {
  let breaks = '';
  let deepest = 0;
  for (;;) {
    while (scanner.column < width && scanner.peek() === ' ') scanner.position++;
    deepest = Math.max(deepest, scanner.column);
    if (scanner.column < width && scanner.peek() === '\t') scanner.fail('unexpected tab');
    if (!isBreak(scanner.peek())) return { breaks, deepest };
    breaks += scanner.takeBreak();
  }
}

/** A scalar after `|` or `>`. `indent` is the column of the enclosing block collection. */
export function readBlock(scanner: Scanner, indent: number): string {
  const header = scanner.take(BLOCK_HEADER) ?? [];
  const chomping = header[2] ?? header[5];
  const stated = header[3] ?? header[4];
  if (scanner.peek() === '#') scanner.takeLine();
  if (!isBreak(scanner.peek())) scanner.fail('the text after | or > must start on the next line');
  scanner.takeBreak();
  scanner.mayOpen = true;

  const statedWidth = stated ? Math.max(indent, 0) + Number(stated) : undefined;
  let { breaks, deepest } = readEmptyLines(scanner, statedWidth ?? Number.POSITIVE_INFINITY);
  const width = statedWidth ?? Math.max(deepest, indent + 1, 1);
  let text = '';
  let lineBreak = '';
  let previousFolds = false;
  while (scanner.column === width && scanner.peek() !== '') {
    const folds = header[1] === '>' && !isBlank(scanner.peek());
    text += folds && previousFolds && lineBreak === '\n' ? breaks || ' ' : lineBreak + breaks;
    text += scanner.takeLine();
    lineBreak = scanner.takeBreak();
    previousFolds = folds;
    ({ breaks } = readEmptyLines(scanner, width));
  }
  return chomping === '-' ? text : text + lineBreak + (chomping === '+' ? breaks : '');
}
