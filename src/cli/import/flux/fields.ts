import { dig, isObject, type Json } from '../../../api/json.js';
import { describe, type KubeObject } from '../../../kube/objects.js';

/** A Flux object's spec. It remembers what was taken, so that all the rest can be named, new fields included. */
export class FluxFields {
  readonly #taken = new Set<string>();

  constructor(readonly object: KubeObject) {}

  get namespace(): string {
    return this.object.metadata.namespace ?? '';
  }

  /** The value at a dotted path. The API server has checked its type. */
  take<T extends Json = string>(path: string): T | undefined {
    this.#taken.add(path);
    return this.peek(path) as T | undefined;
  }

  peek(path: string): Json | undefined {
    return dig(this.object.spec, ...path.split('.')) ?? undefined;
  }

  /** Marks fields that have no bearing on the result. */
  ignore(...paths: string[]): void {
    for (const path of paths) this.#taken.add(path);
  }

  /** Marks a field that has the value which stands for what Windvane does anyway. */
  ignoreIf(path: string, harmless: Json): void {
    if (this.peek(path) === harmless) this.#taken.add(path);
  }

  /** A sentence on the fields that are set and were not taken. */
  leftovers(): string[] {
    const walk = (value: Json | undefined, path: string): string[] => {
      if (!value || this.#taken.has(path)) return [];
      if (!isObject(value)) return [`spec.${path}`];
      return Object.entries(value).flatMap(([key, item]) => walk(item, path ? `${path}.${key}` : key));
    };
    const paths = walk(this.object.spec, '');
    const subject = describe({ kind: this.object.kind, ...this.object.metadata });
    return paths.length > 0 ? [`not carried over from ${subject}: ${paths.join(', ')}`] : [];
  }
}
