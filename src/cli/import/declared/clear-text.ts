import type { Json, JsonObject } from '../../../api/json.js';
import { formatPath, type Path } from '../../../values/paths.js';
import { MASK, Redactor } from '../../../values/redactor.js';
import { leavesOf } from '../secrets/find.js';

/**
 * Tells a release's secret values by their origin. A value is plain only if the tool's configuration shows it in clear,
 * so one from an encrypted file, a vault, a write-only argument or a file that cannot be read is secret.
 */
export class ClearText {
  readonly #values = new Set<string>();
  readonly #texts: string[] = [];
  readonly #secretPaths = new Set<string>();
  readonly #secrets = new Redactor();

  /** Parsed values. */
  show(values: Json | undefined): void {
    for (const { value } of leavesOf(values ?? null)) this.#values.add(String(value));
  }

  /** A text that values are cut from, such as a template or an argument of `--set`. */
  showText(text: string): void {
    this.#texts.push(text);
  }

  /** These paths are secret, whatever else has the same value. */
  hide(paths: readonly Path[]): void {
    for (const path of paths) this.#secretPaths.add(formatPath(path));
  }

  /** Any value that holds one of these is secret. */
  hideCopiesOf(secrets: readonly Json[]): void {
    this.#secrets.addValues(secrets);
  }

  secretPathsIn(values: JsonObject): Path[] {
    const isHidden = (path: Path): boolean =>
      path.some((_, last) => this.#secretPaths.has(formatPath(path.slice(0, last + 1))));
    const isShown = (text: string): boolean =>
      (this.#values.has(text) || this.#texts.some((each) => each.includes(text))) &&
      !this.#secrets.redact(text).includes(MASK);
    return leavesOf(values)
      .filter(({ path, value }) => isHidden(path) || !isShown(String(value)))
      .map(({ path }) => path);
  }
}
