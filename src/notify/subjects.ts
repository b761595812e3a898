import { MultiMap } from '../kube/multi-map.js';
import type { Subject } from './subject.js';

const EVERYWHERE = '*';

/** The resources that Notifiers can tell of, of every shard. A subject is worked out only once a Notifier asks. */
export class Subjects {
  readonly #byNamespace = new Map<string, Map<string, Subject | (() => Subject)>>();
  readonly #listeners = new MultiMap<() => void>();

  /** Takes a watch's word that the resource with this `namespace/name` has changed, or with undefined that it is gone. */
  set(kind: string, key: string, subject: (() => Subject) | undefined): void {
    const namespace = key.slice(0, key.indexOf('/'));
    const subjects = this.#byNamespace.get(namespace) ?? new Map();
    if (subject) subjects.set(`${kind}/${key}`, subject);
    else subjects.delete(`${kind}/${key}`);
    if (subjects.size > 0) this.#byNamespace.set(namespace, subjects);
    else this.#byNamespace.delete(namespace);
    for (const topic of [namespace, EVERYWHERE]) for (const listener of this.#listeners.get(topic)) listener();
  }

  /** For Notifiers that look beyond their namespace: something else that they go by has changed. */
  touch(): void {
    for (const listener of this.#listeners.get(EVERYWHERE)) listener();
  }

  get namespaces(): string[] {
    return [...this.#byNamespace.keys()];
  }

  in(namespace: string): Subject[] {
    const subjects = this.#byNamespace.get(namespace);
    return [...(subjects ?? [])].map(([key, held]) => {
      const subject = typeof held === 'function' ? held() : held;
      subjects?.set(key, subject);
      return subject;
    });
  }

  /** With no namespace, to all. Gives the function that ends it. */
  subscribe(namespace: string | undefined, listener: () => void): () => void {
    this.#listeners.add(namespace ?? EVERYWHERE, listener);
    return () => this.#listeners.remove(namespace ?? EVERYWHERE, listener);
  }
}
