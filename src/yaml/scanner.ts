/** Unreadable YAML. The message gives the place and never quotes the text, which may be secret. */
export class YamlError extends Error {
  constructor(
    readonly line: number,
    reason: string,
  ) {
    super(`line ${line}: ${reason}`);
  }
}

const NOT_PRINTABLE = /[^\t\n\x20-\x7e\xa0-\ufffd]/;
const LINE_END = /[\n\u2028\u2029]/g;
const DIRECTIVE = /%(?:YAML|TAG)[ \t]/y;

/** What stands at the place of an error can explain it better than the grammar does. */
const SLIPS = [
  ['\t', 'a tab cannot indent; use spaces'],
  ['```', 'remove the Markdown code fence'],
] as const;

/** Line feeds stand for the other line breaks by now, except for the two that YAML 1.1 keeps as they are. */
export function isBreak(character: string): boolean {
  return character === '\n' || character === '\u2028' || character === '\u2029';
}

export function isBlank(character: string): boolean {
  return character === ' ' || character === '\t';
}

/** A position in the text of one document, which ends with a line feed. */
export class Scanner {
  position = 0;
  lineStart = 0;
  inFlow = false;
  /** Whether a block collection may start here: first on a line, or after `- `. */
  mayOpen = true;

  constructor(
    readonly text: string,
    private readonly linesBefore: () => number,
  ) {
    const at = text.search(NOT_PRINTABLE);
    if (at >= 0) this.fail('control characters are not allowed', at);
  }

  get column(): number {
    return this.position - this.lineStart;
  }

  /** The empty string past the end. */
  peek(ahead = 0): string {
    return this.text.charAt(this.position + ahead);
  }

  atEnd(): boolean {
    return this.position >= this.text.length || (this.column === 0 && this.matchAhead(DIRECTIVE) !== null);
  }

  spaceAhead(ahead: number): boolean {
    const character = this.peek(ahead);
    return isBlank(character) || isBreak(character) || character === '';
  }

  /** `-`, `?` or `:` as syntax, not as the start of a word. */
  atIndicator(indicator: '-' | '?' | ':'): boolean {
    return this.peek() === indicator && ((this.inFlow && indicator !== '-') || this.spaceAhead(1));
  }

  matchAhead(sticky: RegExp): RegExpExecArray | null {
    sticky.lastIndex = this.position;
    return sticky.exec(this.text);
  }

  take(sticky: RegExp): RegExpExecArray | null {
    const match = this.matchAhead(sticky);
    this.position += match?.[0].length ?? 0;
    return match;
  }

  /** Stops before the line break. */
  takeLine(): string {
    const start = this.position;
    LINE_END.lastIndex = start;
    this.position = LINE_END.test(this.text) ? LINE_END.lastIndex - 1 : this.text.length;
    return this.text.slice(start, this.position);
  }

  takeBreak(): string {
    const lineBreak = this.peek();
    this.lineStart = ++this.position;
    return lineBreak;
  }

  /** Passes white space and comments. It stops at a tab that would count as indentation. */
  skipSpace(): void {
    for (;;) {
      const character = this.peek();
      if (character === ' ' || (character === '\t' && (this.inFlow || !this.mayOpen))) this.position++;
      else if (character === '#') this.takeLine();
      else if (isBreak(character)) {
        this.takeBreak();
        this.mayOpen = true;
      } else return;
    }
  }

  lineAt(position: number): number {
    return this.linesBefore() + this.text.slice(0, position).split('\n').length;
  }

  fail(reason: string, at = this.position): never {
    const lines = this.text.slice(0, Math.min(at, this.text.length - 1)).split('\n');
    const nearby = lines.slice(-2).join('') + this.text.slice(at).split('\n', 1)[0];
    const hint = nearby.includes('\xa0')
      ? ' (a no-break space on this line or the one before is no space to YAML)'
      : '';
    const cause = SLIPS.find(([start]) => this.text.startsWith(start, at))?.[1] ?? reason;
    throw new YamlError(this.linesBefore() + lines.length, cause + hint);
  }
}
