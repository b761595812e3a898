/** Masks the keys of values, since a secret may be a key as well, such as a token in a map of tokens. */
import type { Masked } from '../../api/masked.js';
import { shortened } from '../../api/text.js';
import { readableObjectsInSlices } from '../../helm/manifest.js';
import { MAX_PATH_LENGTH } from '../../helm/records/change.js';
import type { Release } from '../../helm/records/release.js';
import { textOf } from '../../helm/render/comparison.js';
import { formatPath, type Path } from '../paths.js';
import { recordedTraces } from '../recorded.js';
import { MASK, type Redactor } from '../redactor.js';
import { isDataKey } from './parts.js';
import { storedSourcesOf } from './revisions.js';
import { tracesIn } from './traces.js';
import { wordsIn } from './words.js';

export class KeyMasker {
  /** Keys that look like the name of a setting, but reached an object without the chart naming them. */
  readonly #traces = new Set<string>();

  constructor(private readonly redactor: Redactor) {}

  /** For a revision that may have secret values. `plain` is text in plain sight, for a record that has no traces. */
  async add(release: Release, plain: () => string[]): Promise<void> {
    const traces =
      recordedTraces(release, 'keys') ??
      (await tracesIn(await readableObjectsInSlices(textOf(release)), [...storedSourcesOf(release), ...plain()])).keys;
    for (const trace of traces) this.#traces.add(trace);
  }

  key(key: string): Masked {
    const isTrace = [key, ...wordsIn(key)].some((word) => this.#traces.has(word));
    return isTrace || (isDataKey(key) && this.redactor.isSecret(key)) ? MASK : this.redactor.redact(key);
  }

  path(path: Path): Masked {
    return formatPath(path.map((step) => (typeof step === 'number' ? step : this.key(step)))) as Masked;
  }

  /** For a list of what changed: each is short, and those that masking has made alike are one. */
  paths(paths: readonly Path[]): Masked[] {
    return [...new Set(paths.map((path) => shortened(this.path(path), MAX_PATH_LENGTH)))];
  }
}
