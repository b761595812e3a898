import type { Masked } from '../api/masked.js';
import { printable } from '../api/text.js';
import { isKind, type KubeObject, secretData } from '../kube/objects.js';
import { isValidName, Names } from './masking/names.js';
import { credentialsIn, keysIn, partsOf, textsIn } from './masking/parts.js';
import { SecretSearch } from './masking/search.js';
import type { Traces } from './masking/traces.js';
import { possiblePasswordsIn } from './masking/words.js';

export const MASK = '***' as Masked;
/** Of a longer text only so much of each end is kept, which bounds the work. No output has room for more. */
const MAX_END_LENGTH = 64 * 1024;
/** The search reads this far past such a cut, to find a secret that lies across it. */
const OVERLAP = 4096;
/** Keys of a login whose content is no secret, and is named in messages. */
const PUBLIC_KEY = /^(known_hosts|caFile|certFile)$|\.(crt|pub|gpg|asc)$/;
/** A longer user name may be a token. */
const MAX_USER_NAME_LENGTH = 16;

/** A pod has read its Secrets, and may print any word of them. */
type Source = 'pod' | 'other';

/**
 * One release's secret values, and the masking of them in text from helm, the API server or a pod. It forgets none,
 * since a value that a Secret no longer holds may still be in an object or a log.
 */
export class Redactor {
  readonly #secrets = new Set<string>();
  /** Values that may or may not have come from a Secret. */
  readonly #suspects = new Set<string>();
  /** Keys of secret maps. Most name a setting, so one is hidden only once a render shows it as a trace. */
  readonly #keys = new Set<string>();
  readonly #traces = { keys: new Set<string>(), given: new Set<string>() };
  readonly #names = new Names();
  /** Several times the size of the secrets, and a release at rest has no use for them. */
  #searches: Partial<Record<Source, WeakRef<SecretSearch>>> = {};

  /** Every string and number within `value` is secret. */
  addValues(value: unknown): void {
    this.#add(this.#secrets, textsIn(value));
    this.#add(this.#keys, keysIn(value));
  }

  /** What the templates made of secrets, or may have. */
  addTraces({ keys, given }: Traces): void {
    this.#add(this.#traces.keys, keys);
    this.#add(this.#traces.given, given);
  }

  /** For values of unknown origin, which may once have come from a Secret: all are secret but those in plain sight. */
  addValuesExcept(values: unknown, shown: unknown): void {
    const hidden = textsIn(values);
    const visible = new Set(hidden.length > 0 ? textsIn(shown) : []);
    const unseen = hidden.filter((text) => !visible.has(text));
    this.#add(this.#suspects, unseen);
  }

  /** These values are in plain sight now, so they are secret only if they are known to be in a Secret too. */
  addPlainValues(values: unknown): void {
    const doubts = [this.#suspects, this.#traces.keys, this.#traces.given].filter(({ size }) => size > 0);
    for (const text of doubts.length > 0 ? textsIn(values) : [])
      for (const doubt of doubts) if (doubt.delete(text)) this.#searches = {};
  }

  /** The data of the Secrets is secret, and the names of all these objects are not. */
  addSecretsAmong(objects: readonly KubeObject[]): void {
    for (const object of objects) {
      this.#names.addObject(object);
      if (isKind(object, 'Secret')) this.addSecret(object);
    }
  }

  addSecret({ data, stringData }: KubeObject): void {
    const decoded = Object.values(data ?? {}).flatMap((encoded) => {
      const text = Buffer.from(String(encoded ?? ''), 'base64').toString();
      // The search sees through base64, but not where a chart forgot to encode, nor to data that is no text.
      if (text.includes('\ufffd')) return [encoded, text];
      return Buffer.from(text).toString('base64') === encoded ? [text] : [encoded, text];
    });
    this.addValues([Object.values(stringData ?? {}), decoded]);
  }

  /** A Secret with a chart source's login or a kubeconfig. The addresses and user names in it stay readable. */
  addLogin(secret: KubeObject): void {
    for (const [key, bytes] of Object.entries(secretData(secret))) {
      const text = bytes.toString();
      if (PUBLIC_KEY.test(key) || (key === 'username' && text.length <= MAX_USER_NAME_LENGTH)) continue;
      this.addValues(/\b(clusters|auths)"?\s*:/.test(text) ? credentialsIn(text) : text);
    }
  }

  /** Names that stay readable, besides those of objects. */
  addNames(...names: (string | undefined)[]): void {
    this.#names.add(names);
  }

  /** Keeps readable what `describe` says of an object. */
  addReference({ kind, namespace, name }: { kind: string; namespace?: string | undefined; name: string }): void {
    this.#names.addKind(kind);
    this.#names.add([namespace, name]);
  }

  /** For a field that holds an object's name. One that the server refuses may be any value, and is masked. */
  redactName(name: string): Masked {
    return isValidName(name) ? (name as Masked) : this.redact(name);
  }

  isName(text: string): boolean {
    return this.#names.has(text);
  }

  /** Whether this string or number is, or may be, a secret value. */
  isSecret(value: unknown): boolean {
    return textsIn(value).some((text) => this.#secrets.has(text) || this.#suspects.has(text));
  }

  /** The strings, numbers and keys within a value that did not come from a Secret. */
  plainTextsIn(value: unknown, { areKeysPlain = false } = {}): string[] {
    const keys = keysIn(value).filter((key) => areKeysPlain || !this.#keys.has(key));
    return [...keys, ...textsIn(value).filter((text) => !this.isSecret(text))];
  }

  /** The text without its secrets and control characters. Shorten, quote or parse it only afterwards. */
  redact(text: string): Masked {
    return this.#redact(text, this.#searchFor('other'));
  }

  /** `redact` for what a pod printed. It hides single words of a secret too, which would spoil any other text. */
  redactOutput(text: string): Masked {
    return this.#redact(text, this.#searchFor('pod'));
  }

  #redact(original: string, search: SecretSearch): Masked {
    const text = printable(original);
    const mask = (part: string, from: number, to: number): string => this.#mask(search, part, from, to);
    if (text.length <= 2 * (MAX_END_LENGTH + OVERLAP)) return mask(text, 0, text.length) as Masked;
    const [head, tail] = [text.slice(0, MAX_END_LENGTH + OVERLAP), text.slice(-MAX_END_LENGTH - OVERLAP)];
    return `${mask(head, 0, MAX_END_LENGTH)} … ${mask(tail, OVERLAP, tail.length)}` as Masked;
  }

  #mask(search: SecretSearch, text: string, from: number, to: number): string {
    const places = search.find(text);
    if (places.length === 0) return text.slice(from, to);
    const isInName = this.#names.within(text);
    const hidden = new Uint8Array(text.length);
    for (const place of places) if (!isInName(place)) hidden.fill(1, ...place);
    return text.slice(from, to).replace(/./gs, (character, at: number) => {
      if (!hidden[from + at]) return character;
      return at > 0 && hidden[from + at - 1] ? '' : MASK;
    });
  }

  #searchFor(source: Source): SecretSearch {
    const known = this.#searches[source]?.deref();
    if (known) return known;
    // Prose and settings of unknown origin mostly resemble their successors, which are in plain sight.
    const isProse = (text: string): boolean => /\s/.test(text);
    const suspects = [...this.#suspects];
    const words = source === 'pod' ? [...this.#traces.given, ...[...this.#secrets].flatMap(possiblePasswordsIn)] : [];
    const search = new SecretSearch(
      new Set([...this.#secrets, ...suspects.filter((text) => !isProse(text))].flatMap(partsOf)),
      new Set(suspects.filter(isProse).flatMap(partsOf)),
      new Set([...this.#traces.keys, ...words]),
    );
    this.#searches[source] = new WeakRef(search);
    return search;
  }

  #add(known: Set<string>, texts: readonly string[]): void {
    for (const text of texts.filter((each) => each !== '' && !known.has(each))) {
      // The copy lets go of the document, of which the parser's strings are slices.
      known.add(structuredClone(text));
      this.#searches = {};
    }
  }
}
