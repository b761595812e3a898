/** `set[].expr`: values that are computed from those merged before them. */
import type { CelInput, CelValue } from '@bufbuild/cel';
import { type Cel, compile, toCel } from '../api/cel.js';
import { Failure } from '../api/failure.js';
import { dig, isObject, type Json, type JsonObject, setKey, toJson } from '../api/json.js';
import { pace } from '../api/pace.js';
import { asDoubles, asIntegers } from './integers.js';
import { isDataKey } from './masking/parts.js';
import { type Layer, MAX_VALUES_BYTES, Merger } from './merge.js';
import type { Path } from './paths.js';
import type { Redactor } from './redactor.js';

export interface ExpressionLayer {
  path: Path;
  expr: string;
  /** Throws `InvalidValues`. The result shares nothing with `values`. */
  evaluate(values: JsonObject): Json;
}

/** For all expressions of one release. Each has a shorter limit of its own. */
const TOTAL_LIMIT_MS = 2000;
const NO_VALUE = 'it gives bytes, a time, a type or no finite number, which values cannot hold; wrap that in string()';
const MISSING_KEY = /^field not found: (.+)$/;
/** The library's errors that name only types and functions. */
const QUOTES_NO_VALUE = /^(found no matching overload for |unbound function: )/;

function withoutMaps(value: Json): Json {
  if (Array.isArray(value)) return value.map(withoutMaps);
  return isObject(value) ? null : value;
}

/** A map as CEL sees it. It converts only what is read, and lists the scalars and keys that were. */
class ReadMap extends Map<string, CelInput> {
  constructor(
    private readonly object: JsonObject,
    private readonly read: Json[],
  ) {
    super();
  }

  override get size(): number {
    return Object.keys(this.object).length;
  }

  override get(key: string): CelInput | undefined {
    const value = typeof key === 'string' ? dig(this.object, key) : undefined;
    if (value === undefined) return undefined;
    this.read.push(withoutMaps(value));
    return toCel(value, (object) => new ReadMap(object, this.read));
  }

  override keys(): MapIterator<string> {
    const keys = Object.keys(this.object);
    this.read.push(keys.filter(isDataKey));
    return keys.values();
  }

  override entries(): MapIterator<[string, CelInput]> {
    return new Map([...this.keys()].map((key) => [key, this.get(key) ?? null])).entries();
  }

  override values(): MapIterator<CelInput> {
    return new Map(this.entries()).values();
  }

  override forEach(visit: (value: CelInput, key: string, map: Map<string, CelInput>) => void): void {
    for (const [key, value] of this.entries()) visit(value, key, this);
  }
}

export function toJsonValue(value: CelValue, cel: Cel): Json {
  if (cel.isCelUint(value)) return asIntegers(value.value);
  if (cel.isCelList(value)) return [...value].map((item) => toJsonValue(item, cel));
  if (cel.isCelMap(value)) {
    const map: JsonObject = {};
    for (const [key, item] of value) setKey(map, String(toJsonValue(key, cel)), toJsonValue(item, cel));
    return map;
  }
  const isScalar = typeof value === 'number' ? Number.isFinite(value) : value === null || typeof value !== 'object';
  if (!isScalar) throw new Error(NO_VALUE);
  return value as Json;
}

function explained(error: string, expr: string, hasReadSecret: boolean): string {
  const key = MISSING_KEY.exec(error)?.[1];
  if (key && (!hasReadSecret || expr.includes(key)))
    return `there is no key "${key}". It sees chart.valuesFiles, valuesFrom, values and the set entries before it, but neither the chart's defaults nor reused values; give the key there, or test for it with has()`;
  if (error === 'unresolved attribute') return 'its only variable is values; put text in quotes';
  if (!hasReadSecret || error === NO_VALUE || QUOTES_NO_VALUE.test(error)) return error;
  return 'the error is hidden, since it may quote a secret value that the expression reads';
}

/** `subject` names it in messages. If it reads a secret value, the redactor is told that its result is one too. */
export async function compileExpression(
  expr: string,
  subject: string,
  redactor: Redactor,
): Promise<ExpressionLayer['evaluate']> {
  const program = await compile(expr);
  return (values) => {
    const read: Json[] = [];
    const result = program({ values: new ReadMap(values, read) }, toJsonValue);
    const hasReadSecret = redactor.isSecret(read);
    if ('error' in result) {
      const why = result.isLimit ? result.error : explained(result.error, expr, hasReadSecret);
      throw new Failure('InvalidValues', `${subject} fails: ${why}`);
    }
    if (hasReadSecret) redactor.addValues([result.value, asDoubles(result.value)]);
    else redactor.addPlainValues(result.value);
    return result.value;
  };
}

export function isExpression(layer: object): layer is ExpressionLayer {
  return 'evaluate' in layer;
}

/** The layers, with a value in place of each expression. Expressions also see the layers `below`. */
export async function evaluated<Given extends Layer>(
  below: readonly Layer[],
  layers: readonly (Given | ExpressionLayer)[],
  { skipsFailures = false } = {},
): Promise<(Given | Layer)[]> {
  if (!layers.some(isExpression)) return layers as Given[];
  const merger = new Merger();
  for (const layer of below) merger.add(layer);
  let [spentMs, bytes] = [0, 0];
  const given = async ({ path, evaluate }: ExpressionLayer): Promise<Layer> => {
    await pace();
    if (spentMs > TOTAL_LIMIT_MS)
      throw new Failure(
        'InvalidValues',
        `the expressions in set ran for more than the limit of ${TOTAL_LIMIT_MS / 1000} s`,
      );
    const startedAt = performance.now();
    try {
      const value = evaluate(merger.values);
      bytes += toJson(value).length;
      if (bytes > MAX_VALUES_BYTES)
        throw new Failure(
          'InvalidValues',
          `the expressions in set give more than the limit of ${MAX_VALUES_BYTES / 2 ** 20} MiB`,
        );
      return { path, value };
    } finally {
      spentMs += performance.now() - startedAt;
    }
  };
  const result: (Given | Layer)[] = [];
  for (const layer of layers) {
    const next = isExpression(layer)
      ? await given(layer).catch((error: unknown) =>
          skipsFailures ? { path: layer.path, value: null } : Promise.reject(error),
        )
      : layer;
    merger.add(next);
    result.push(next);
  }
  return result;
}
