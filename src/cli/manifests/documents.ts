/** From the text of a manifest to its objects, as `kubectl apply -f` reads it. */
import { dig, isObject, type Json, type JsonObject, jsonPunctuation, stringAt, tryJson } from '../../api/json.js';
import { GROUP } from '../../api/release.js';
import type { KubeObject } from '../../kube/objects.js';
import { FileFault, placeIn } from './manifest.js';

const OWN_KIND = /^(helmrelease|helmreleaseset|helmrepository|notifier|releasepolicy)(list)?$/i;

function firstJsonObject(text: string): string | undefined {
  if (!/^\s*\{/.test(text)) return undefined;
  for (const { index, depth } of jsonPunctuation(text)) {
    if (depth > 0) continue;
    const object = text.slice(0, index + 1);
    return tryJson(object) === undefined ? undefined : object;
  }
  return undefined;
}

/** A part of a file. */
export interface Stream {
  text: string;
  linesBefore: number;
}

export function lineBreaksIn(text: string): number {
  return text.split('\n').length - 1;
}

/** Each JSON object at the start, which need no `---` between them, and then the rest. */
export function yamlStreamsIn(text: string): Stream[] {
  const streams: Stream[] = [];
  let [rest, linesBefore] = [text, 0];
  for (let object = firstJsonObject(rest); object; object = firstJsonObject(rest)) {
    const start = object.indexOf('{');
    streams.push({ text: object.slice(start), linesBefore: linesBefore + lineBreaksIn(object.slice(0, start)) });
    linesBefore += lineBreaksIn(object);
    rest = rest.slice(object.length);
  }
  return [...streams, { text: rest, linesBefore }];
}

export function hasOwnKind(document: Json): boolean {
  return OWN_KIND.test(stringAt(document, 'kind') ?? '');
}

/** Also with another version or none, and in any letter case. */
export function hasOwnGroup(document: Json): boolean {
  return stringAt(document, 'apiVersion')?.toLowerCase().split('/')[0] === GROUP;
}

function holdsOwn(document: Json): boolean {
  return Array.isArray(document) ? document.some(holdsOwn) : hasOwnKind(document) || hasOwnGroup(document);
}

/** The items of a typed list need not repeat its type. */
function itemsOf(list: JsonObject, items: Json[]): Json[] {
  const type = { apiVersion: list.apiVersion, kind: stringAt(list, 'kind')?.replace(/List$/, '') };
  return items.map((item) => (isObject(item) && !item.kind && !item.apiVersion ? { ...item, ...type } : item));
}

/**
 * Documents that are no Kubernetes objects, such as a kustomization, are passed over. Throws for one that is meant for
 * Windvane, or a review would miss it.
 */
export function objectsIn(document: Json, origin: string): KubeObject[] {
  const isOwn = holdsOwn(document);
  if (!isObject(document)) {
    if (isOwn)
      throw new FileFault(
        { file: origin },
        `${origin} holds an array, which kubectl refuses; write its items one after another`,
      );
    return [];
  }
  const [kind, items] = [stringAt(document, 'kind'), dig(document, 'items')];
  if (kind && Array.isArray(items)) return itemsOf(document, items).flatMap((item) => objectsIn(item, origin));
  if (kind?.endsWith('List') && items === null) return [];
  const missing = ['apiVersion', 'kind'].find((field) => !stringAt(document, field));
  if (missing && (isOwn || holdsOwn(items ?? null)))
    throw new FileFault(placeIn(document, origin), `an object in ${origin} has no ${missing}`);
  if (missing) return [];
  if (isObject(document.metadata)) return [document as KubeObject];
  return isOwn ? [{ ...document, metadata: { name: '' } } as KubeObject] : [];
}
