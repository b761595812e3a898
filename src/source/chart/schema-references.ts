import { isObject, type Json, type JsonObject, stringAt, tryJson } from '../../api/json.js';
import { LIMITS } from '../limits.js';
import { ChartError } from './files.js';

/*
 * Helm compiles a schema as file:///values.schema.json and loads whatever it refers to, so a relative reference names a
 * local file too. Which `$id` counts depends on the draft and on its place. This follows Helm's validator where that
 * is certain, and elsewhere assumes the worst.
 */

/** Something outside the document that Helm may load. */
export interface OutsideReference {
  written: string;
  kind: 'remote' | 'local';
}

const ROOT = 'file:///values.schema.json';
const MAX_ADDRESS = 2048;
const LATEST_DRAFT = 2020;
const BUILT_IN = /^https?:\/\/json-schema\.org\/(?:draft-0([467])\/|draft\/(2019-09|2020-12)\/)?schema$/;
/** Addresses that Go's URL parser and ours resolve alike. */
const PLAIN = /^(?:urn:[\w:.~+-]+|(?:https?:\/\/[\w.-]+(?::\d+)?(?:\/|$)|\/)?(?:[\w.~@+-]+(?:\/|$))*)$/;
/** Further ids that Go leaves as they are when it resolves a bare fragment against them. An empty query is not one. */
const STABLE =
  /^(?:[a-z]+:\/\/(?:[\w.-]+(?::\d+)?)?(?:\/(?:[\w.~@+: -]|%20)+)+\/?|[a-z]+:\/\/[\w.-]+\/?|\/?(?:[\w.~@+ -]+(?:\/|$))+)(?:\?[\w=&.-]+)?$/;
/** Fragments that lead to a schema by the usual keywords, and so never into an example or a default. */
const TO_SCHEMA = /^(?:[\w.-]*|(?:\/(?:definitions|\$defs|properties)\/[^/%]+|\/items|\/additionalProperties)*)$/;
const DATA_KEYWORDS = new Set(['default', 'examples', 'const', 'enum']);
const ORIGIN_AND_PATH = /^(\w+:\/\/[^/]*)(.*)$/;

/** For each shape of value, the keywords that hold schemas so, and the draft since which they do. */
const KEYWORDS: Record<'one' | 'list' | 'map', Record<string, number>> = {
  one: {
    ...{ not: 4, items: 4, additionalItems: 4, additionalProperties: 4, propertyNames: 6, contains: 6 },
    ...Object.fromEntries(['if', 'then', 'else'].map((keyword) => [keyword, 7])),
    ...{ unevaluatedProperties: 2019, unevaluatedItems: 2019, contentSchema: 2019 },
  },
  list: { allOf: 4, anyOf: 4, oneOf: 4, items: 4, prefixItems: 2020 },
  map: { definitions: 4, properties: 4, patternProperties: 4, dependencies: 4, $defs: 2019, dependentSchemas: 2019 },
};

interface Scope {
  /** Undefined in a value that is a schema only if a pointer leads to it. */
  draft: number | undefined;
  /** What relative addresses resolve against, if that is certain. */
  base: string | undefined;
  /** Every id above is plain, so a bare fragment stays in the document. */
  plain: boolean;
  /** Within an example or a default. */
  isData?: boolean | undefined;
}

interface Findings {
  ids: Set<string>;
  references: { written: string; address: string; needsLoading: boolean; isData: boolean | undefined }[];
  /** Whether a pointer may make a schema of an example or a default. */
  mayReachData: boolean;
}

function addressIn(node: JsonObject, key: string): string | undefined {
  return stringAt(node, key)?.split('#', 1)[0];
}

function resolveAddress(address: string, base: string | undefined): string | undefined {
  if (address.length > MAX_ADDRESS || !PLAIN.test(address)) return undefined;
  if (address.startsWith('urn:')) return address;
  const [, origin, path] = ORIGIN_AND_PATH.exec(address) ?? [];
  if (origin) return path ? origin + new URL(path, 'http://host').pathname : origin;
  const [, baseOrigin, basePath] = ORIGIN_AND_PATH.exec(base ?? '') ?? [];
  return baseOrigin && baseOrigin + new URL(address, `http://host${basePath}`).pathname;
}

function draftOf(node: JsonObject, inherited: number): number | undefined {
  const declared = addressIn(node, '$schema');
  if (declared === undefined) return inherited;
  const match = BUILT_IN.exec(declared);
  return match ? Number.parseInt(match[1] ?? match[2] ?? String(LATEST_DRAFT), 10) : undefined;
}

function enter(node: JsonObject, outer: Scope, isRoot: boolean, findings: Findings): Scope {
  const isPlain = (id: string): boolean =>
    resolveAddress(id, ROOT) !== undefined || (id.length <= MAX_ADDRESS && STABLE.test(id));
  const draft = outer.draft && draftOf(node, outer.draft);
  if (draft === undefined || (draft !== outer.draft && !isRoot)) {
    const ids = ['$id', 'id'].flatMap((key) => addressIn(node, key) || []);
    return {
      ...outer,
      draft: undefined,
      base: ids.length > 0 ? undefined : outer.base,
      plain: outer.plain && ids.every(isPlain),
    };
  }
  const id = draft < 2019 && Object.hasOwn(node, '$ref') ? '' : addressIn(node, draft === 4 ? 'id' : '$id');
  if (!id) return { ...outer, draft };
  const base = resolveAddress(id, outer.base);
  if (base) findings.ids.add(base);
  return { draft, base, plain: outer.plain && isPlain(id) };
}

function noteReferences(node: JsonObject, scope: Scope, findings: Findings): void {
  for (const key of ['$ref', '$dynamicRef', '$recursiveRef', '$schema']) {
    const address = addressIn(node, key);
    if (address === undefined || BUILT_IN.test(address)) continue;
    const written = stringAt(node, key) ?? '';
    const { isData } = scope;
    if (!isData && !TO_SCHEMA.test(written.slice(address.length + 1))) findings.mayReachData = true;
    if (key === '$schema') findings.references.push({ written, address, needsLoading: true, isData });
    else if (address !== '' || !scope.plain) {
      const resolved = address === '' ? undefined : resolveAddress(address, scope.base);
      findings.references.push({ written, address: resolved ?? address, needsLoading: resolved === undefined, isData });
    }
  }
}

/** Visits every value, since a pointer can make any of them a schema. */
function visit(node: Json | undefined, outer: Scope, depth: number, findings: Findings, membersDraft?: number): void {
  if (typeof node !== 'object' || node === null) return;
  if (depth > LIMITS.schemaDepth)
    throw new ChartError(`a values.schema.json nests more than ${LIMITS.schemaDepth} deep`);
  const scope = isObject(node) ? enter(node, outer, depth === 0, findings) : { ...outer, draft: undefined };
  if (isObject(node)) noteReferences(node, scope, findings);
  for (const [key, value] of Object.entries(node)) {
    const draftAs = (shape: keyof typeof KEYWORDS): number | undefined =>
      scope.draft && Object.hasOwn(KEYWORDS[shape], key) && scope.draft >= (KEYWORDS[shape][key] ?? 0)
        ? scope.draft
        : undefined;
    const draft = membersDraft ?? draftAs('one');
    const isData = scope.isData || (scope.draft !== undefined && DATA_KEYWORDS.has(key));
    visit(value, { ...scope, draft, isData }, depth + 1, findings, draftAs(Array.isArray(value) ? 'list' : 'map'));
  }
}

export function outsideReferences(schema: Buffer): OutsideReference[] {
  // If it is no JSON, Helm loads nothing, and reports that unless validation is skipped.
  const document = tryJson(schema.toString());
  const findings: Findings = { ids: new Set([ROOT]), references: [], mayReachData: false };
  visit(document, { draft: LATEST_DRAFT, base: ROOT, plain: true }, 0, findings);
  return findings.references
    .filter(({ isData }) => !isData || findings.mayReachData)
    .filter(({ address, needsLoading }) => !address.startsWith('urn:') && (needsLoading || !findings.ids.has(address)))
    .map(({ written, address }) => ({ written, kind: /^https?:\/\//i.test(address) ? 'remote' : 'local' }));
}
