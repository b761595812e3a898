import type { Json, JsonObject } from '../../../api/json.js';
import { formatPath, type Path } from '../../../values/paths.js';
import { MASK, Redactor } from '../../../values/redactor.js';
import { leavesOf } from '../secrets/find.js';

/** A shorter part would cut a secret into pieces that any text has. */
const MIN_PART_LENGTH = 3;

/**
 * Tells a release's secret values by their origin. A value is plain only if the tool's configuration shows it in clear,
 * so one from an encrypted file, a vault, a write-only argument or a file that cannot be read is secret.
 */
export class ClearText {
  readonly #values = new Set<string>();
  readonly #texts: string[] = [];
  readonly #parts: string[] = [];
  readonly #secretPaths = new Set<string>();
  readonly #secrets = new Redactor();

  /** What `shared` shows is shown here too. */
  constructor(private readonly shared?: ClearText) {}

  /** Parsed values. */
  show(values: Json | undefined): void {
    for (const { value } of leavesOf(values ?? null)) this.#values.add(String(value));
  }

  /** A text that values are cut from, such as a template or an argument of `--set`. */
  showText(text: string): void {
    this.#texts.push(text);
  }

  /** Plain values that a template may put into its text. */
  showParts(values: Json): void {
    this.show(values);
    const texts = leavesOf(values).map(({ value }) => String(value));
    this.#parts.push(...texts.filter(({ length }) => length >= MIN_PART_LENGTH));
    this.#parts.sort((a, b) => b.length - a.length);
  }

  /** These paths are secret, whatever else has the same value. */
  hide(paths: readonly Path[]): void {
    for (const path of paths) this.#secretPaths.add(formatPath(path));
  }

  /** Any value that holds one of these is secret. */
  hideCopiesOf(secrets: readonly Json[]): void {
    this.#secrets.addValues(secrets);
  }

  isSecret(text: string): boolean {
    const pieces = this.#parts.reduce((rest, part) => rest.replaceAll(part, '\n'), text).split('\n');
    const isShown = this.#has(text) || pieces.every((piece) => this.#has(piece.trim()));
    return !isShown || this.holdsSecret(text);
  }

  /** For a text whose own source is unknown. */
  holdsSecret(text: string): boolean {
    return this.#secrets.redact(text).includes(MASK);
  }

  secretPathsIn(values: JsonObject): Path[] {
    const isHidden = (path: Path): boolean =>
      path.some((_, last) => this.#secretPaths.has(formatPath(path.slice(0, last + 1))));
    return leavesOf(values)
      .filter(({ path, value }) => isHidden(path) || this.isSecret(String(value)))
      .map(({ path }) => path);
  }

  #has(text: string): boolean {
    const isHere = text === '' || this.#values.has(text) || this.#texts.some((each) => each.includes(text));
    return isHere || (this.shared ? this.shared.#has(text) : false);
  }
}
