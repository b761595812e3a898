/**
 * What templates made of secrets. Matching cannot see through `lookup`, `splitList` or a hash. But a word of a render
 * that neither the chart nor the plain values have can only have come from something else.
 */
import { dig, isObject, type Json, objectsAt } from '../../api/json.js';
import { pacedMap } from '../../api/pace.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import { containersOf } from './names.js';
import { piecesOf, wordsIn } from './words.js';

export interface Traces {
  /** From the keys of maps, which field paths show. */
  keys: string[];
  /** From what pods are given outside of Secrets, which their logs may show. */
  given: string[];
}

/** Values may hold templates too. */
const LOOKUP = /\blookup\b/;
/** In Kubernetes' own kinds, only these maps take keys of the user's choice. */
const FREE_MAP = /^(?:data|stringData|binaryData|labels|annotations|matchLabels|nodeSelector|selector|parameters)$/;
/** The word in `\nword` or `%sword`. */
const AFTER_ESCAPE = /(?<=[\\%][a-z])[\p{L}\p{N}]+/gu;
const VARIABLE = /^[A-Z]+(?:_[A-Z]+)+$/;
/** The message of `fail` or `required`, or else what one of Helm's functions quotes. */
const CHART_SAYS = /(?<=execution error at \([^)]{0,1024}\): ).*|"[^"\\]*(?:\\.[^"\\]*)*"?|`[^`]*`/gs;

export function mayLookUp(texts: readonly string[]): boolean {
  return texts.some((text) => LOOKUP.test(text));
}

/** The pieces of these texts that have a word which is in none of `shown`. */
export async function unexplainedIn(texts: readonly string[], shown: readonly string[]): Promise<string[]> {
  const unknown = new Set((await pacedMap(texts, (text) => wordsIn(text.toLowerCase()))).flat());
  await pacedMap(unknown.size > 0 ? shown : [], (text) => {
    const lower = text.toLowerCase();
    for (const word of wordsIn(lower)) unknown.delete(word);
    for (const word of lower.match(AFTER_ESCAPE) ?? []) unknown.delete(word);
  });
  const unexplained = async (all: Iterable<string>): Promise<string[]> =>
    (
      await pacedMap(all, (text) => (wordsIn(text.toLowerCase()).some((word) => unknown.has(word)) ? [text] : []))
    ).flat();
  const pieces = (await pacedMap(await unexplained(texts), (text) => [...piecesOf(text), ...wordsIn(text)])).flat();
  return unexplained(new Set(pieces.filter((piece) => !/\s/.test(piece))));
}

/** The keys that a chart chose, and the names by which a path tells a list's items apart. */
function keysOf(object: KubeObject): string[] {
  const isCustom = object.apiVersion.includes('.') && !/\.k8s\.io\//.test(object.apiVersion);
  const visit = (value: Json | undefined, parent: string): Json[] => {
    if (Array.isArray(value)) return value.flatMap((item) => [dig(item, 'name') ?? null, ...visit(item, '')]);
    return Object.entries(isObject(value) ? value : {}).flatMap(([key, item]) => [
      isCustom || FREE_MAP.test(parent) ? key : null,
      ...visit(item, key),
    ]);
  };
  return visit(object, '').filter((key): key is string => typeof key === 'string' && !VARIABLE.test(key));
}

function givenToPods(object: KubeObject): string[] {
  const given = isKind(object, 'ConfigMap')
    ? Object.values(object.data ?? {})
    : containersOf(object).flatMap((each) => [
        each.command,
        each.args,
        objectsAt(each, 'env').map(({ value }) => value),
      ]);
  return given.flat().filter((text) => typeof text === 'string');
}

/** `shown` is all the text that the render was made from and that is no secret. */
export async function tracesIn(objects: readonly KubeObject[], shown: readonly string[]): Promise<Traces> {
  const names = objects.flatMap(({ metadata }) => [String(metadata.name), String(metadata.namespace)]);
  const inSight = [...names, ...shown];
  return {
    keys: await unexplainedIn((await pacedMap(objects, keysOf)).flat(), inSight),
    given: await unexplainedIn(objects.flatMap(givenToPods), inSight),
  };
}

/** The same for the error of a render. Helm's own words are left alone. */
export async function tracesInError(message: string, shown: readonly string[]): Promise<string[]> {
  if (message.includes('error calling lookup: ')) return [];
  const said = (message.match(CHART_SAYS) ?? []).filter((text) => !/^"[^"\s]+\/templates\/[^"\s]+"$/.test(text));
  return unexplainedIn(said, shown);
}
