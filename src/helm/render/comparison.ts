/** Compares renders of a chart, which may hold random text, the time and digests of either. */
import { Failure } from '../../api/failure.js';
import { dig, isObject, type Json, sameJson } from '../../api/json.js';
import { groupKind, isKind, type KubeObject } from '../../kube/objects.js';
import { type ManifestObject, parseManifestInSlices } from '../manifest.js';
import type { Release } from '../records/release.js';

/** One place at which two renders differ. A value is undefined where a render has none. */
export interface Mismatch {
  /** The object's kind and name, then keys and indexes. */
  path: string[];
  expected: Json | undefined;
  actual: Json | undefined;
}

/** A render's objects and hooks, by kind and then by name. */
export type Rendered = Record<string, Record<string, KubeObject>>;

function readable(object: KubeObject): KubeObject {
  if (!isKind(object, 'Secret') || !isObject(object.data)) return object;
  const decoded = (value: Json | undefined): string => Buffer.from(String(value ?? ''), 'base64').toString('latin1');
  const entries = Object.entries(object.data).map(([key, value]) => [key, decoded(value)]);
  return { ...object, data: Object.fromEntries(entries) };
}

export function textOf({ manifest, hooks }: Release): string {
  return [manifest ?? '', ...(hooks ?? []).map((hook) => hook.manifest)].join('\n---\n');
}

export async function renderedIn(manifest: string): Promise<Rendered> {
  return byKindAndName(await parseManifestInSlices(manifest));
}

/** An object's two keys in `Rendered`. */
export function placeInRender(object: KubeObject): [kind: string, key: string] {
  const { name, namespace, annotations } = object.metadata;
  const key = [namespace, name ?? dig(object, 'metadata', 'generateName'), annotations?.['helm.sh/hook']].join('/');
  return [groupKind(object), key];
}

export function byKindAndName(objects: readonly ManifestObject[]): Rendered {
  const kinds = new Map<string, Map<string, KubeObject>>();
  for (const { object } of objects) {
    const [kind, key] = placeInRender(object);
    kinds.set(kind, (kinds.get(kind) ?? new Map()).set(key, readable(object)));
  }
  return Object.fromEntries([...kinds].map(([kind, named]) => [kind, Object.fromEntries(named)]));
}

function hasRandomNames(objects: Json | undefined, again: Json | undefined): boolean {
  return Object.keys(objects ?? {}).some((name) => dig(again, name) === undefined);
}

/** Two certificates that are made in one second share some of their lines, and then no later one does. */
const BASE64_LINE = /^\s*[A-Za-z0-9+/]{64}$/;

/** Whether `actual` lacks one of the lines that stay the same in a text that changes from render to render. */
function lacksSteadyLine(actual: Json | undefined, expected: string, again: string): boolean {
  const [steady, present] = [new Set(again.split('\n')), new Set(String(actual).split('\n'))];
  return expected.split('\n').some((line) => line && steady.has(line) && !present.has(line) && !BASE64_LINE.test(line));
}

function compare(
  actual: Json | undefined,
  expected: Json | undefined,
  again: Json | undefined,
  path: string[],
): Mismatch[] {
  if (sameJson(actual, expected) && path.length === 2) return [];
  const sides = [actual, expected, again];
  const isWhole = path.length === 2 && !(actual && expected && again);
  if (!isWhole && sides.every((side) => typeof (side ?? null) === 'object')) {
    const named = path.length === 1 && hasRandomNames(expected, again) ? [expected] : [actual, expected];
    return [...new Set(named.flatMap((side) => Object.keys(side ?? {})))].flatMap((key) =>
      compare(dig(actual, key), dig(expected, key), dig(again, key), [...path, key]),
    );
  }
  const differs =
    sameJson(expected, again) || (isWhole && expected && again)
      ? !sameJson(actual, expected)
      : typeof expected === 'string' && typeof again === 'string' && lacksSteadyLine(actual, expected, again);
  return differs ? [{ path, expected, actual }] : [];
}

/** Where `actual` differs from `expected`, leaving out all in which `again`, a second render, differs from it too. */
export function steadyMismatches(actual: Rendered, expected: Rendered, again: Rendered): Mismatch[] {
  return compare(actual, expected, again, []);
}

/** Whether two ways to render give the same objects, apart from what differs each time. Not so if the chart fails. */
export async function rendersAlike(usual: () => Promise<string>, other: () => Promise<string>): Promise<boolean> {
  try {
    // In this order, a clock that has moved on for the second render has for the third.
    const [expected, actual] = [await usual(), await other()];
    if (expected === actual) return true;
    const again = await renderedIn(await usual());
    return steadyMismatches(await renderedIn(actual), await renderedIn(expected), again).length === 0;
  } catch (error) {
    if (error instanceof Failure && error.reason !== 'ClusterUnavailable') return false;
    throw error;
  }
}

/** `Deployment web, at spec.template.spec.containers[0].image`. It names no value. */
export function describeMismatch({ path: [kind = '', key = '', ...field] }: Pick<Mismatch, 'path'>): string {
  const [namespace, name, hook] = key.split('/');
  const place = field.map((step) => (/^\d+$/.test(step) ? `[${step}]` : `.${step}`)).join('');
  return `${hook ? 'the hook ' : ''}${kind.replace(/\..*/, '')} ${namespace && `${namespace}/`}${name}${place && `, at ${place.replace(/^\./, '')}`}`;
}
