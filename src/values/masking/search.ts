import { CUT, printable } from '../../api/text.js';
import { type Folded, fold, foldedText, urlDecoded } from './folding.js';
import { Needles, occurrences, type Range } from './needles.js';

/** Shorter text is in every message, and hides nothing that could not be guessed at once. */
const MIN_LENGTH = 3;
const NO_SECRETS = ['true', 'false', 'null'];
/** These are in many longer words and numbers, so they count only where they stand alone. */
const SYLLABLE = /^(?:[A-Za-z]{3}|\d{3})$/;
const PLAIN_WORD = /^(?:[A-Za-z]+|\d+)$/;
/** Quoting does not change these, and in another case or with spaces they are ordinary text. */
const SHORT_WORD = /^[\w.-]{0,11}$/;
/** So much of a secret in a row is hidden, wherever it was cut. Any such piece holds one whole block. */
const MIN_PIECE = 16;
const BLOCK = 8;
/** Bounds the work for a secret that repeats itself. */
const MAX_PLACES_OF_BLOCK = 8;
/** Room for less than a piece, in its longest spelling. */
const BEFORE_CUT = 256;
const BASE64 = /[A-Za-z0-9+/_-]{4,}={0,2}/g;
/** A Secret's data that holds base64 is encoded twice. */
const MAX_ENCODINGS = 2;
/** Tokens that are in no Secret: JSON web tokens, such as a ServiceAccount's, and those of EKS and Google. */
const BEARER_TOKEN = /(?<![\w-])(?:eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*|(?:k8s-aws-v1|ya29)\.[\w.-]{16,})/g;

/** The spellings that neither folding nor decoding undoes. */
function spellingsOf(secret: string): string[] {
  return [
    secret,
    printable(secret),
    Buffer.from(secret).toString('hex'),
    // go-yaml quotes the start of a value that it cannot use.
    secret.length > 10 ? `${secret.slice(0, 7)}...` : secret,
  ];
}

function inOriginal({ starts, ends }: Folded, ranges: Range[]): Range[] {
  return ranges.map(([start, end]) => [starts[start] ?? 0, ends[end - 1] ?? 0]);
}

function standsAlone(text: string, [start, end]: Range): boolean {
  const kind = /\d/.test(text.charAt(start)) ? /\d/ : /[A-Za-z]/;
  const isAfterEscape = /(?:\\[nrt]|\\u[\da-f]{4})$/i.test(text.slice(Math.max(0, start - 6), start));
  return (isAfterEscape || !kind.test(text.charAt(start - 1))) && !kind.test(text.charAt(end));
}

/** Finds a set of secrets in text: as they are, quoted, escaped, cut, or within base64. */
export class SecretSearch {
  readonly #exact = new Needles();
  readonly #syllables = new Needles();
  readonly #folded = new Needles();
  readonly #blocks = new Map<string, { secret: string; at: number }[]>();

  /** `wholeOnly` are not looked for in pieces. Nor are `words`, which do not count within a longer word or number. */
  constructor(secrets: Iterable<string>, wholeOnly: Iterable<string> = [], words: Iterable<string> = []) {
    for (const secret of secrets) this.#add(secret, !secret.includes('\n'));
    for (const secret of wholeOnly) this.#add(secret, false);
    for (const word of words) this.#add(word, false, PLAIN_WORD);
  }

  /** The places that must be hidden. They may overlap. */
  find(text: string, encodings = MAX_ENCODINGS): Range[] {
    return [
      ...this.#exact.in(text),
      ...[...this.#syllables.in(text)].filter((range) => standsAlone(text, range)),
      ...[...text.matchAll(BEARER_TOKEN)].map(({ index, 0: token }): Range => [index, index + token.length]),
      ...[...occurrences(text, [CUT])].map(([start, end]): Range => [Math.max(0, start - BEFORE_CUT), end]),
      ...this.#findFolded(text),
      ...(encodings > 0 && this.#exact.size > 0
        ? [...this.#findInUrls(text, encodings - 1), ...this.#findInBase64(text, encodings - 1)]
        : []),
    ];
  }

  #add(secret: string, inPieces: boolean, alone = SYLLABLE): void {
    if (secret.trim().length < MIN_LENGTH || NO_SECRETS.includes(secret)) return;
    for (const spelling of spellingsOf(secret).filter((each) => each.trim().length >= MIN_LENGTH))
      (alone.test(spelling) ? this.#syllables : this.#exact).add(spelling);
    const folded = SHORT_WORD.test(secret.trim()) ? '' : foldedText(secret);
    if (folded.length < MIN_LENGTH || this.#folded.has(folded)) return;
    this.#folded.add(folded);
    for (let at = 0; inPieces && folded.length > MIN_PIECE && at + BLOCK <= folded.length; at += BLOCK) {
      const block = folded.slice(at, at + BLOCK);
      const places = this.#blocks.get(block) ?? [];
      if (places.length < MAX_PLACES_OF_BLOCK) this.#blocks.set(block, [...places, { secret: folded, at }]);
    }
  }

  #findFolded(original: string): Range[] {
    if (this.#folded.size === 0) return [];
    const folded = fold(original);
    return inOriginal(folded, [...this.#folded.in(folded.text), ...this.#pieces(folded.text)]);
  }

  /** A `+` is a space in a query, and itself in a path. */
  #findInUrls(text: string, encodings: number): Range[] {
    const readings = [/%[\da-f]{2}/i.test(text) && '+', text.includes('+') && ' '].filter((plus) => plus !== false);
    return readings
      .map((plus) => urlDecoded(text, plus))
      .flatMap((decoded) => inOriginal(decoded, this.find(decoded.text, encodings)));
  }

  *#pieces(text: string): Generator<Range> {
    let reached = 0;
    for (let index = 0; this.#blocks.size > 0 && index + BLOCK <= text.length; index++) {
      const floor = Math.max(0, reached - MIN_PIECE);
      for (const { secret, at } of this.#blocks.get(text.slice(index, index + BLOCK)) ?? []) {
        let [start, end] = [index, index + BLOCK];
        while (start > floor && text[start - 1] === secret[at + start - index - 1]) start--;
        while (end < text.length && text[end] === secret[at + end - index]) end++;
        if (end - start < MIN_PIECE) continue;
        reached = Math.max(reached, end);
        yield [start, end];
      }
      index = Math.max(index, reached - BLOCK);
    }
  }

  /** A run of base64 is hidden whole if a secret is anywhere in it, as in `user:password`. It may start within a word. */
  #findInBase64(text: string, encodings: number): Range[] {
    const runs = [...text.matchAll(BASE64)].map(({ index, 0: run }) => {
      const readings = [0, 1, 2, 3].map((skipped) => Buffer.from(run.slice(skipped), 'base64').toString());
      // Stretches that are no text are dropped, which leaves little of the readings that are wrong.
      const decoded = `${readings.join('\ufffd').replace(/\ufffd(?:[^\ufffd]{0,2}\ufffd)+/g, '\ufffd')}\ufffd`;
      return { range: [index, index + run.length] as Range, decoded };
    });
    const all = runs.map(({ decoded }) => decoded).join('');
    const hits = new Uint8Array(all.length);
    for (const [start, end] of this.find(all, encodings)) hits.fill(1, start, end);
    let end = 0;
    return runs.flatMap(({ range, decoded }) => {
      end += decoded.length;
      return hits.subarray(end - decoded.length, end).includes(1) ? [range] : [];
    });
  }
}
