import { type Context, createContext, Script } from 'node:vm';
import type { CelEnv, CelFunc, CelInput, CelValue } from '@bufbuild/cel';
import { LRUCache } from 'lru-cache';
import { Failure, messageOf } from './failure.js';
import { isObject, type JsonObject } from './json.js';

/** An expression that cannot be evaluated, as when a field is not there yet, gives the reason instead of a verdict. */
export type Predicate = (self: unknown) => boolean | { error: string };

/** Nested comprehensions can run for hours, on the thread that serves every release. */
const EVALUATION_LIMIT_MS = 250;

/** Doubling a text can fill the memory well within that time. This is for all that one evaluation makes. */
const MAX_MADE_MIB = 32;

export type Cel = typeof import('@bufbuild/cel');

/** `convert` runs within the same limits, since a list that CEL has joined may be far larger than it looks. */
export type Program = <T>(
  bindings: Record<string, CelInput>,
  convert: (value: CelValue, cel: Cel) => T,
  limitMs?: number,
) => { value: T } | { error: string; isLimit?: true };

let library: Promise<{ cel: Cel; env: CelEnv }> | undefined;
/** What the evaluation that is running may still make. */
let bytesLeft = 0;

const compiled = new LRUCache<string, Program>({ max: 1000 });

/** Only a script can be given a time limit. One context serves all, since making one costs more than an evaluation. */
const EVALUATE = new Script('evaluate()');
let context: Context | undefined;

function withinTimeLimit<T>(limitMs: number, evaluate: () => T): T {
  context ??= createContext();
  context.evaluate = evaluate;
  try {
    return EVALUATE.runInContext(context, { timeout: limitMs });
  } finally {
    context.evaluate = undefined;
  }
}

function spend(bytes: number): void {
  bytesLeft -= bytes;
  if (bytesLeft < 0) throw new Error('too much data');
}

function spendOnAll(cel: Cel, value: CelValue): void {
  spend(typeof value === 'string' || value instanceof Uint8Array ? value.length + 8 : 8);
  if (cel.isCelList(value)) for (const item of value) spendOnAll(cel, item);
  if (cel.isCelMap(value)) for (const entry of value) for (const part of entry) spendOnAll(cel, part);
}

/** The same function, paying for the text that it makes. */
function metered(cel: Cel, func: CelFunc): CelFunc {
  function run(this: CelValue | undefined, ...args: CelValue[]): CelValue {
    // It alone writes out what is nested in its arguments.
    if (func.name === 'format') for (const arg of args) spendOnAll(cel, arg);
    const result = func.call(0, this, args) ?? null;
    if (cel.isCelError(result)) throw result;
    if (typeof result === 'string' || result instanceof Uint8Array) spend(result.length);
    return result;
  }
  const { name, target, arguments: types, result } = func;
  return target ? cel.celMethod(name, target, types, result, run) : cel.celFunc(name, types, result, run);
}

/** Loaded on first use: most installations have no expression, and the library takes 15 MiB. */
async function load(): Promise<{ cel: Cel; env: CelEnv }> {
  const [cel, { strings }] = await Promise.all([import('@bufbuild/cel'), import('@bufbuild/cel/ext')]);
  const { STRING, BYTES } = cel.CelScalar;
  const makers = [...cel.celEnv({ funcs: strings }).funcs].filter(
    ({ result }) => result === STRING || result === BYTES,
  );
  return { cel, env: cel.celEnv({ funcs: [...strings, ...makers.map((func) => metered(cel, func))] }) };
}

/** CEL tells integers from doubles, and JSON does not. `toMap` may convert maps in its own way. */
export function toCel(value: unknown, toMap?: (object: JsonObject) => CelInput): CelInput {
  if (typeof value === 'number' && Number.isInteger(value) && Math.abs(value) < 2 ** 63) return BigInt(value);
  if (Array.isArray(value)) return value.map((item) => toCel(item, toMap));
  if (!isObject(value)) return (value ?? null) as CelInput;
  if (toMap) return toMap(value);
  return new Map(Object.entries(value).flatMap(([key, item]) => (item === undefined ? [] : [[key, toCel(item)]])));
}

/** Throws `InvalidSpec` if the expression does not parse. */
export async function compile(expression: string): Promise<Program> {
  const known = compiled.get(expression);
  if (known) return known;
  library ??= load();
  const { cel, env } = await library;
  let planned: ReturnType<Cel['plan']>;
  try {
    planned = cel.plan(env, cel.parse(expression));
  } catch (error) {
    throw new Failure(
      'InvalidSpec',
      `the CEL expression "${expression.trim().replace(/\s+/g, ' ')}" is not valid: ${messageOf(error).split('\n')[0]}`,
    );
  }
  const program: Program = (bindings, convert, limitMs = EVALUATION_LIMIT_MS) => {
    bytesLeft = MAX_MADE_MIB * 2 ** 20;
    try {
      return withinTimeLimit(limitMs, () => {
        const result = planned(bindings);
        if (cel.isCelError(result)) throw result;
        spendOnAll(cel, result);
        return { value: convert(result, cel) };
      });
    } catch (error) {
      if (isObject(error) && error.code === 'ERR_SCRIPT_EXECUTION_TIMEOUT')
        return { error: `it ran for more than ${limitMs} ms`, isLimit: true };
      return bytesLeft < 0
        ? { error: `it made more than ${MAX_MADE_MIB} MiB of data`, isLimit: true }
        : { error: messageOf(error) };
    }
  };
  compiled.set(expression, program);
  return program;
}

/** A CEL expression over `self`. Throws `InvalidSpec` if it does not parse. */
export async function compilePredicate(expression: string): Promise<Predicate> {
  const program = await compile(expression);
  return (self) => {
    const result = program({ self: toCel(self) }, (value) => value);
    if ('error' in result) return { error: result.error };
    return typeof result.value === 'boolean' ? result.value : { error: 'it gives neither true nor false' };
  };
}
