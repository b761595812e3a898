import type { Json, JsonObject } from '../api/json.js';
import type { Anchor, Builder, Node } from './builder.js';
import { Scalar } from './scalars.js';
import type { Scanner } from './scanner.js';
import { atPlain, readBlock, readPlain, readQuoted } from './strings.js';

interface Properties {
  anchor?: Anchor;
  tag?: string;
}

const ANCHOR_NAME = /[&*]([\w-]+)(?=[ \t\n\u2028\u2029?:,\]}%@`])/y;
const TAG = /(?:!<([\w;/?:@&=+$,.!~*'()[\]%-]+)>|!(?![\w-]+!|!\s)[\w;/?:@&=+$,.!~*'()[\]%-]*)(?=[ \t\n\u2028\u2029])/y;
const MAX_KEY_LENGTH = 1024;
const NEEDS_QUOTES = 'a value starts with a reserved character; put it in quotes';
const MISPLACED_COLON = 'unexpected colon; check the indentation, or put the value in quotes';

/**
 * The structure of one document, by the grammar that go-yaml accepts. That is wider than YAML's own, and charts rely on
 * it: indentation means nothing within quotes and brackets, and a comment needs no space after them.
 *
 * `indent` is always the column of the enclosing block collection, and -1 at the top.
 */
export class Parser {
  #depth = 0;

  constructor(
    private readonly scanner: Scanner,
    private readonly builder: Builder,
  ) {}

  /** go-yaml ignores whatever follows the top node, such as lines indented less than the first. */
  document(): Json {
    const { scanner } = this;
    const node = this.#block(-1, false);
    scanner.skipSpace();
    if (scanner.atIndicator(':')) scanner.fail(MISPLACED_COLON);
    if (!scanner.atEnd() && '\t@`%'.includes(scanner.peek())) scanner.fail(NEEDS_QUOTES);
    return this.builder.value(node);
  }

  /** Within a map, a list may stand at the map's own indentation. `outer` holds properties from earlier lines. */
  #block(indent: number, inMap: boolean, outer?: Properties): Node {
    const { scanner } = this;
    const start = scanner.position;
    scanner.skipSpace();
    const { column, position, lineStart, mayOpen } = scanner;
    if (scanner.atEnd() || column < indent) return this.#apply(outer, new Scalar('', true, start));
    if (mayOpen && scanner.atIndicator('-') && (column > indent || inMap))
      return this.#apply(outer, this.#blockList(column, column === indent));
    if (column === indent && !this.#atBlockScalar()) return this.#apply(outer, new Scalar('', true, start));
    if (mayOpen && scanner.atIndicator('?')) return this.#apply(outer, this.#blockMap(column));

    const own = this.#properties();
    if (own && scanner.lineStart !== lineStart) return this.#block(indent, inMap, this.#combine(outer, own));
    if (this.#atBlockScalar())
      return this.#apply(this.#combine(outer, own), new Scalar(readBlock(scanner, indent), false, position));
    const node = this.#inline(indent, own);
    if (mayOpen && this.#atColonOf(position)) return this.#apply(outer, this.#blockMap(column, node));
    return this.#apply(outer && this.#combine(outer, own), node);
  }

  #blockList(column: number, sharesIndent: boolean): Json[] {
    const { scanner, builder } = this;
    const items: Json[] = [];
    this.#descend();
    do {
      scanner.position++;
      items.push(builder.value(this.#block(column, false)));
      scanner.skipSpace();
    } while (scanner.column === column && scanner.mayOpen && scanner.atIndicator('-'));
    if (!sharesIndent && !this.#endsBlock(column)) this.#failAfterEntry('expected "- "; check the indentation');
    this.#depth--;
    return items;
  }

  /** `firstKey` has been read already, up to its colon. */
  #blockMap(column: number, firstKey?: Node): JsonObject {
    const { scanner } = this;
    const map: JsonObject = {};
    this.#descend();
    for (let key = firstKey; ; key = undefined) {
      if (!key && scanner.atIndicator('?')) this.#explicitEntry(map, column);
      else {
        key ??= this.#blockKey(column);
        scanner.position++;
        scanner.mayOpen = false;
        this.builder.addEntry(map, key, this.#block(column, true));
      }
      scanner.skipSpace();
      if (this.#endsBlock(column)) break;
      if (scanner.column > column || !scanner.mayOpen) this.#failAfterEntry('expected a key; check the indentation');
    }
    this.#depth--;
    return map;
  }

  #blockKey(indent: number): Node {
    const { scanner } = this;
    const { position } = scanner;
    if (scanner.atIndicator('-')) scanner.fail('expected a key, not a list item; check the indentation');
    const key = this.#inline(indent, this.#properties());
    return this.#atColonOf(position) ? key : scanner.fail('expected a key, followed by a colon and a space', position);
  }

  #explicitEntry(map: JsonObject, column: number): void {
    const { scanner } = this;
    scanner.position++;
    const key = this.#block(column, true);
    scanner.skipSpace();
    const hasValue = scanner.column === column && scanner.mayOpen && scanner.atIndicator(':');
    if (hasValue) scanner.position++;
    this.builder.addEntry(map, key, hasValue ? this.#block(column, true) : this.#empty());
  }

  /** An alias, a flow collection, or a quoted or plain scalar. With properties it may be empty. */
  #inline(indent: number, properties: Properties | undefined): Node {
    const { scanner } = this;
    const { position } = scanner;
    const first = scanner.peek();
    let node: Node;
    if (atPlain(scanner)) node = new Scalar(readPlain(scanner, indent), true, position);
    else if (first === '"' || first === "'") node = new Scalar(readQuoted(scanner), false, position);
    else if (first === '[' || first === '{') node = this.#flow(indent, first === '[' ? [] : {});
    else if (properties) node = this.#empty();
    else if (first === '*') node = this.builder.alias(this.#anchorName(), this.#depth);
    else return scanner.fail(NEEDS_QUOTES);
    return this.#apply(properties, node);
  }

  #flow(indent: number, collection: Json[] | JsonObject): Node {
    const { scanner } = this;
    const { inFlow } = scanner;
    const start = scanner.position++;
    const closer = Array.isArray(collection) ? ']' : '}';
    this.#descend();
    scanner.inFlow = true;
    for (scanner.skipSpace(); scanner.peek() !== closer; scanner.skipSpace()) {
      if (scanner.atEnd()) scanner.fail(`a bracket is never closed with ${closer}`, start);
      this.#flowEntry(indent, collection);
      scanner.skipSpace();
      if (scanner.peek() === ',') scanner.position++;
      else if (scanner.peek() !== closer && !scanner.atEnd()) scanner.fail(`expected a comma or ${closer}`);
    }
    scanner.position++;
    scanner.inFlow = inFlow;
    scanner.mayOpen = false;
    this.#depth--;
    return collection;
  }

  #flowEntry(indent: number, collection: Json[] | JsonObject): void {
    const { scanner, builder } = this;
    const { position } = scanner;
    const explicit = scanner.atIndicator('?');
    if (explicit) scanner.position++;
    const first = this.#flowNode(indent);
    if (explicit) scanner.skipSpace();
    const hasValue = explicit ? scanner.atIndicator(':') : this.#atColonOf(position);
    if (Array.isArray(collection) && !explicit && !hasValue) {
      collection.push(builder.value(first));
      return;
    }
    if (hasValue) scanner.position++;
    scanner.skipSpace();
    const value = hasValue && !',]}'.includes(scanner.peek()) ? this.#flowNode(indent) : this.#empty();
    const map = Array.isArray(collection) ? {} : collection;
    builder.addEntry(map, first, value);
    if (Array.isArray(collection)) collection.push(map);
  }

  #flowNode(indent: number): Node {
    this.scanner.skipSpace();
    return this.#inline(indent, this.#properties());
  }

  /** An anchor and a tag, and the space after them. Outside brackets it stops at the first one that ends a line. */
  #properties(): Properties | undefined {
    const { scanner } = this;
    const { lineStart } = scanner;
    let properties: Properties | undefined;
    while ((scanner.peek() === '&' || scanner.peek() === '!') && (scanner.inFlow || scanner.lineStart === lineStart)) {
      const next =
        scanner.peek() === '&' ? { anchor: this.builder.defineAnchor(this.#anchorName()) } : { tag: this.#tag() };
      properties = this.#combine(properties, next);
      scanner.skipSpace();
    }
    return properties;
  }

  #anchorName(): string {
    this.scanner.mayOpen = false;
    return this.scanner.take(ANCHOR_NAME)?.[1] ?? this.scanner.fail(NEEDS_QUOTES);
  }

  #tag(): string {
    this.scanner.mayOpen = false;
    const [short, full] = this.scanner.take(TAG) ?? this.scanner.fail(NEEDS_QUOTES);
    if (/%(?![\da-f]{2})/i.test(short)) this.scanner.fail(NEEDS_QUOTES);
    return full?.replace(/^tag:yaml\.org,2002:/, '!!') ?? short;
  }

  #combine(first: Properties | undefined, second: Properties | undefined): Properties {
    if ((first?.anchor && second?.anchor) || (first?.tag && second?.tag))
      this.scanner.fail('a value has two anchors or two tags');
    return { ...first, ...second };
  }

  /** A tag means nothing on a collection. */
  #apply(properties: Properties | undefined, node: Node): Node {
    if (properties?.tag && node instanceof Scalar) node.tag = properties.tag;
    if (properties?.anchor) properties.anchor.node = node;
    return node;
  }

  /** Whether the colon of a key that began at `start` comes next. A key fits on one line. */
  #atColonOf(start: number): boolean {
    const { scanner } = this;
    scanner.skipSpace();
    return scanner.lineStart <= start && scanner.position - start <= MAX_KEY_LENGTH && scanner.atIndicator(':');
  }

  #atBlockScalar(): boolean {
    return this.scanner.peek() === '|' || this.scanner.peek() === '>';
  }

  #endsBlock(column: number): boolean {
    return this.scanner.column < column || this.scanner.atEnd();
  }

  #empty(): Scalar {
    return new Scalar('', true, this.scanner.position);
  }

  #descend(): void {
    this.builder.checkDepth(++this.#depth);
  }

  #failAfterEntry(reason: string): never {
    return this.scanner.fail(this.scanner.atIndicator(':') ? MISPLACED_COLON : reason);
  }
}
