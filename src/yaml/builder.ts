import { isObject, type Json, type JsonObject, setKey } from '../api/json.js';
import { noteKey } from './lines.js';
import { isMergeKey, isNull, Scalar, scalarKey, scalarValue } from './scalars.js';
import type { Scanner } from './scanner.js';

export type Node = Scalar | Json[] | JsonObject;

/** It has no node until the node has been read to its end. */
export interface Anchor {
  node?: Node;
}

/** In bytes. */
export interface AliasBudget {
  readonly limit: number;
  spent: number;
}

const BYTES_PER_NODE = 8;

/** go-yaml refuses a document that gets more than 99% of its nodes from aliases. */
const ALIAS_NODES_PER_CHARACTER = 100;
const FREE_ALIAS_NODES = 1000;

function put(map: JsonObject, key: string, value: Json | undefined): void {
  if (key === '__proto__') setKey(map, key, value);
  else map[key] = value;
}

/** Turns the nodes of one document into JSON. An alias gives a copy, so that no two places share an object. */
export class Builder {
  readonly #anchors = new Map<string, Anchor>();
  #aliasNodesLeft: number;

  constructor(
    private readonly scanner: Scanner,
    private readonly aliasBudget: AliasBudget,
    private readonly options: { maxDepth: number; scalarsAsText: boolean; keepsLines: boolean },
  ) {
    this.#aliasNodesLeft = FREE_ALIAS_NODES + ALIAS_NODES_PER_CHARACTER * scanner.text.length;
  }

  defineAnchor(name: string): Anchor {
    const anchor: Anchor = {};
    this.#anchors.set(name, anchor);
    return anchor;
  }

  alias(name: string, depth: number): Node {
    const anchor =
      this.#anchors.get(name) ?? this.scanner.fail('an alias has no anchor; quote text that starts with *');
    const node = anchor.node ?? this.scanner.fail('an anchor contains an alias of itself');
    if (!(node instanceof Scalar)) return this.#copy(node, depth) as Node;
    this.#spend(node.text.length);
    return node;
  }

  checkDepth(depth: number): void {
    const { maxDepth } = this.options;
    if (depth > maxDepth) this.scanner.fail(`nested deeper than the limit of ${maxDepth}`);
  }

  value(node: Node): Json {
    if (!(node instanceof Scalar)) return node;
    if (this.options.scalarsAsText) return isNull(node) ? null : node.text;
    return scalarValue(node, (reason) => this.scanner.fail(reason, node.position));
  }

  /** The last entry wins, also if it comes from `<<`. Of a list after `<<`, the first map wins. */
  addEntry(map: JsonObject, key: Node, value: Node): void {
    if (!(key instanceof Scalar)) this.scanner.fail('a key is a map or a list; quote text that starts with {{');
    const refuse = (reason: string): never => this.scanner.fail(reason, key.position);
    if (!isMergeKey(key)) {
      const name = this.options.scalarsAsText ? key.text : scalarKey(key, refuse);
      put(map, name, this.value(value));
      if (this.options.keepsLines) noteKey(map, name, () => this.scanner.lineAt(key.position));
      return;
    }
    for (const source of Array.isArray(value) ? value.toReversed() : [this.value(value)]) {
      if (!isObject(source)) refuse('<< takes a map or a list of maps');
      else for (const [name, item] of Object.entries(source)) put(map, name, item);
    }
  }

  #copy(value: Json | undefined, depth: number): Json {
    this.#spend(typeof value === 'string' ? value.length : 0);
    this.checkDepth(depth);
    if (Array.isArray(value)) return value.map((item) => this.#copy(item, depth + 1));
    if (!isObject(value)) return value ?? null;
    const copy: JsonObject = {};
    for (const [key, item] of Object.entries(value)) {
      this.#spend(key.length);
      put(copy, key, this.#copy(item, depth + 1));
    }
    return copy;
  }

  #spend(characters: number): void {
    this.aliasBudget.spent += BYTES_PER_NODE + characters;
    const { spent, limit } = this.aliasBudget;
    if (spent > limit) this.scanner.fail(`aliases expand to too much data, more than ${limit / 2 ** 20} MiB`);
    if (--this.#aliasNodesLeft < 0) this.scanner.fail('aliases expand to too much data');
  }
}
