import { isObject } from '../api/json.js';
import { isKind, type KubeObject } from '../kube/objects.js';
import { goExponential } from '../yaml/scalars.js';
import { printsDifferentlyAsDouble } from './integers.js';

/** Shorter text is too common to hide without garbling every message. */
const MIN_LENGTH = 4;
const MASK = '***';

/** The ways in which templates, Go's error messages and URLs write a text. None is shorter than the text. */
function spellingsOf(secret: string): Set<string> {
  const bytes = Buffer.from(secret);
  const json = JSON.stringify(secret).slice(1, -1);
  return new Set([
    secret,
    json,
    json.replace(/[<>&]/g, (character) => `\\u00${character.charCodeAt(0).toString(16)}`),
    secret.replaceAll("'", "''"),
    bytes.toString('base64'),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ '': secret }).toString().slice(1),
  ]);
}

function leavesOf(value: unknown): unknown[] {
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(leavesOf) : [value];
}

/** Hides known secret values in text that came from helm, the API server or a pod's log. */
export class Redactor {
  readonly #secrets = new Set<string>();

  /** Every string and number within `value` is secret. */
  addValues(value: unknown): void {
    for (const leaf of leavesOf(value)) {
      // Helm holds numbers as doubles.
      if (typeof leaf === 'number' && printsDifferentlyAsDouble(leaf)) this.#add(goExponential(leaf));
      if (typeof leaf === 'string' || typeof leaf === 'number' || typeof leaf === 'bigint') this.#add(String(leaf));
    }
  }

  /** For values of unknown origin, which may once have come from a Secret: all are secret but those in plain sight. */
  addValuesExcept(values: unknown, shown: unknown): void {
    const hidden = leavesOf(values);
    const visible = new Set(hidden.length > 0 ? leavesOf(shown) : []);
    this.addValues(hidden.filter((leaf) => !visible.has(leaf)));
  }

  addSecretsAmong(objects: readonly KubeObject[]): void {
    for (const secret of objects.filter((object) => isKind(object, 'Secret'))) {
      this.addValues([secret.stringData, secret.data]);
      for (const encoded of Object.values(secret.data ?? {})) {
        if (typeof encoded === 'string') this.#add(Buffer.from(encoded, 'base64').toString());
      }
    }
  }

  redact(text: string): string {
    const hidden = new Uint8Array(text.length);
    for (const secret of this.#secrets) {
      if (secret.length > text.length) continue;
      for (const spelling of spellingsOf(secret)) {
        for (let at = text.indexOf(spelling); at >= 0; at = text.indexOf(spelling, at + 1))
          hidden.fill(1, at, at + spelling.length);
      }
    }
    return text.replace(/./gs, (character, at: number) => (hidden[at] ? (hidden[at - 1] ? '' : MASK) : character));
  }

  #add(secret: string): void {
    for (const part of [secret, ...secret.split('\n').map((line) => line.trim())]) {
      if (part.length >= MIN_LENGTH && part !== 'true' && part !== 'false') this.#secrets.add(part);
    }
  }
}
