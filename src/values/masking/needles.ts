/** From `start` up to `end`. */
export type Range = readonly [start: number, end: number];

/** Up to so many are quicker to look for one by one. */
const FEW = 32;
const ANCHOR_LENGTH = 8;

export function* occurrences(text: string, needles: Iterable<string>): Generator<Range> {
  for (const needle of needles) {
    for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + needle.length))
      yield [at, at + needle.length];
  }
}

/** The same for one needle, given all the places of a piece of it. */
function* occurrencesAround(text: string, needle: string, piece: string, places: number[]): Generator<Range> {
  const offset = needle.indexOf(piece);
  let end = 0;
  for (const start of places.map((at) => at - offset)) {
    if (start < end || !text.startsWith(needle, start)) continue;
    end = start + needle.length;
    yield [start, end];
  }
}

/** A set of strings to look for. A search costs what the text and its matches do, however many strings it has not. */
export class Needles {
  readonly #all = new Set<string>();
  /** Each needle is filed under one short piece of itself, which a text must have in order to hold it. */
  readonly #byAnchor = new Map<string, string[]>();
  readonly #anchorLengths = new Set<number>();

  get size(): number {
    return this.#all.size;
  }

  has(needle: string): boolean {
    return this.#all.has(needle);
  }

  add(needle: string): void {
    if (this.#all.has(needle)) return;
    this.#all.add(needle);
    const anchor = this.#rarestPieceOf(needle);
    this.#anchorLengths.add(anchor.length);
    if (!this.#byAnchor.get(anchor)?.push(needle)) this.#byAnchor.set(anchor, [needle]);
  }

  /** The places of all needles. Those of different needles may overlap. */
  *in(text: string): Generator<Range> {
    if (this.size <= FEW) return yield* occurrences(text, this.#all);
    for (const [anchor, places] of this.#anchorsIn(text)) {
      const needles = this.#byAnchor.get(anchor) ?? [];
      if (places.length > FEW) yield* occurrences(text, needles);
      else for (const needle of needles) yield* occurrencesAround(text, needle, anchor, places);
    }
  }

  /** The first places of each anchor that the text has. */
  #anchorsIn(text: string): Map<string, number[]> {
    const found = new Map<string, number[]>();
    for (const length of this.#anchorLengths) {
      for (let at = 0; at + length <= text.length; at++) {
        const piece = text.slice(at, at + length);
        if (!this.#byAnchor.has(piece)) continue;
        const places = found.get(piece) ?? [];
        if (places.length <= FEW) found.set(piece, [...places, at]);
      }
    }
    return found;
  }

  /** Many secrets may start or end alike, as the URLs of one database do. */
  #rarestPieceOf(needle: string): string {
    const uses = (piece: string): number => this.#byAnchor.get(piece)?.length ?? 0;
    let rarest = needle.slice(-ANCHOR_LENGTH);
    for (let at = 0; uses(rarest) > 0 && at + ANCHOR_LENGTH < needle.length; at += ANCHOR_LENGTH) {
      const piece = needle.slice(at, at + ANCHOR_LENGTH);
      if (uses(piece) < uses(rarest)) rarest = piece;
    }
    return rarest;
  }
}
