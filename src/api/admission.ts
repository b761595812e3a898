/** What the API server would say of a resource, worked out from the CRD itself. */
import { compile, toCel } from './cel.js';
import { dig, isObject, type Json, type JsonObject } from './json.js';
import { nearest } from './nearest.js';
import { resourceSchemas } from './resource-schema.js';

type Path = (string | number)[];

export interface Refusal {
  path: Path;
  /** It follows the path in a sentence, and quotes no value. */
  message: string;
  /** Without strict validation, the server only drops such a field. */
  isUnknownField?: boolean;
}

/** The keywords that Windvane's CRDs use. */
interface Schema {
  type?: string;
  nullable?: boolean;
  enum?: Json[];
  pattern?: string;
  minLength?: number;
  maxLength?: number;
  minimum?: number;
  maximum?: number;
  minItems?: number;
  maxItems?: number;
  required?: string[];
  items?: Schema;
  properties?: Record<string, Schema>;
  propertyNames?: Schema;
  additionalProperties?: Schema;
  'x-kubernetes-int-or-string'?: boolean;
  'x-kubernetes-preserve-unknown-fields'?: boolean;
  'x-kubernetes-validations'?: { rule: string; message: string }[];
}

const isInteger = (value: Json): boolean => typeof value === 'bigint' || Number.isInteger(value);

const TYPES: Record<string, { fits(value: Json): boolean; name: string }> = {
  string: { fits: (value) => typeof value === 'string', name: 'text' },
  boolean: { fits: (value) => typeof value === 'boolean', name: 'true or false, without quotes' },
  integer: { fits: isInteger, name: 'a whole number' },
  share: { fits: (value) => isInteger(value) || typeof value === 'string', name: 'a whole number or a percentage' },
  array: { fits: Array.isArray, name: 'a list' },
  object: { fits: isObject, name: 'a map' },
};

/** The rules are Windvane's own and short, so a busy machine must not make one fail. */
const RULE_LIMIT_MS = 60_000;

function schemaOfField({ properties = {}, additionalProperties }: Schema, key: string): Schema | undefined {
  return Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
}

/** The server drops a null where the schema has no place for one. */
function withoutNulls(schema: Schema | undefined, value: Json): Json {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(schema?.items, item));
  if (!schema || !isObject(value)) return value;
  const entries = Object.entries(value).flatMap(([key, item]) => {
    const field = schemaOfField(schema, key);
    return item === undefined || (item === null && field && !field.nullable) ? [] : [[key, withoutNulls(field, item)]];
  });
  return Object.fromEntries(entries);
}

/** What is wrong with a value itself, whatever is in it. */
function faultOf(schema: Schema, value: Json): string | undefined {
  const type = TYPES[schema['x-kubernetes-int-or-string'] ? 'share' : (schema.type ?? '')];
  const isUnquoted = schema.type === 'string' && typeof value !== 'object';
  if (type && !type.fits(value)) return `must be ${type.name}${isUnquoted ? '; put it in quotes' : ''}`;
  if (schema.enum && !schema.enum.includes(value)) return `must be one of ${schema.enum.join(', ')}`;
  const { pattern, minLength = 0, maxLength = Infinity, minItems = 0, maxItems = Infinity } = schema;
  const { minimum = -Infinity, maximum = Infinity } = schema;
  if (typeof value === 'string') {
    const { length } = [...value];
    if (length < minLength) return 'must not be empty';
    if (length > maxLength) return `may have at most ${maxLength} characters`;
    if (pattern && !new RegExp(pattern).test(value))
      return type === TYPES.share
        ? `must be a whole number from ${minimum}, or a percentage up to 100%`
        : `must match ${pattern}`;
  }
  if (Array.isArray(value) && value.length < minItems) return `needs at least ${minItems} entries`;
  if (Array.isArray(value) && value.length > maxItems) return `may have at most ${maxItems} entries`;
  const isNumber = typeof value === 'number' || typeof value === 'bigint';
  if (!isNumber || (value >= minimum && value <= maximum)) return undefined;
  return maximum === Infinity ? `must be at least ${minimum}` : `must be from ${minimum} to ${maximum}`;
}

function unknownField({ properties = {} }: Schema, key: string): string {
  const meant = nearest(key, Object.keys(properties));
  const home = Object.entries(properties).find(([, below]) => Object.hasOwn(below.properties ?? {}, key))?.[0];
  return `is no known field${home ? `; move it under ${home}` : meant ? `; did you mean ${meant}?` : ''}`;
}

async function brokenRules(schema: Schema, self: Json, oldSelf: Json | undefined): Promise<string[]> {
  const messages: string[] = [];
  for (const { rule, message } of schema['x-kubernetes-validations'] ?? []) {
    if (oldSelf === undefined && rule.includes('oldSelf')) continue;
    const result = (await compile(rule))(
      { self: toCel(self), oldSelf: toCel(oldSelf) },
      (value) => value,
      RULE_LIMIT_MS,
    );
    if (!('value' in result && result.value === true)) messages.push(`is refused: ${message}`);
  }
  return messages;
}

async function check(schema: Schema, value: Json, old: Json | undefined, path: Path): Promise<Refusal[]> {
  const fault = value === null && schema.nullable ? undefined : faultOf(schema, value);
  if (fault) return [{ path, message: fault }];
  const refusals: Refusal[] = [];
  if (Array.isArray(value) && schema.items)
    for (const [index, item] of value.entries())
      refusals.push(...(await check(schema.items, item, undefined, [...path, index])));
  if (isObject(value)) {
    for (const [key, item = null] of Object.entries(value)) {
      const [field, below] = [schemaOfField(schema, key), [...path, key]];
      if (schema.propertyNames && faultOf(schema.propertyNames, key))
        refusals.push({ path: below, message: 'is no valid key' });
      if (field) refusals.push(...(await check(field, item, dig(old, key), below)));
      else if (!schema['x-kubernetes-preserve-unknown-fields'])
        refusals.push({ path: below, message: unknownField(schema, key), isUnknownField: true });
    }
    for (const key of schema.required ?? [])
      if (value[key] === undefined) refusals.push({ path: [...path, key], message: 'is missing' });
  }
  // A rule would only stumble over what is wrong below it.
  if (refusals.length > 0) return refusals;
  return (await brokenRules(schema, value, old)).map((message) => ({ path, message }));
}

/**
 * A resource of one of Windvane's kinds as the API server would store it, and why it would not under strict field
 * validation. With `old`, as an update of that.
 */
export async function admit<T extends JsonObject>(
  resource: T,
  old?: JsonObject,
): Promise<{ stored: T; refusals: Refusal[] }> {
  const schema: Schema = resourceSchemas().get(String(resource.kind)) ?? {};
  const stored = withoutNulls(schema, resource) as T;
  return { stored, refusals: await check(schema, stored, old, []) };
}
