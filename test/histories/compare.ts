import { isDeepStrictEqual } from 'node:util';
import { type Chart, isHook, isInCrds } from './chart.js';
import { formatPath, isMap, type Json, keyOf, type Manifest, type Path, removeAt, valueAt } from './fields.js';
import type { Objects } from './site.js';

export interface Difference {
  /** By `keyOf`. */
  object: string;
  text: string;
}

/** What Kubernetes itself writes differently to any two objects. */
const OF_THE_SERVER: Path[] = [
  ['status'],
  ...['uid', 'resourceVersion', 'generation', 'creationTimestamp', 'managedFields'].map((key) => ['metadata', key]),
  ['metadata', 'annotations', 'deployment.kubernetes.io/revision'],
  ['spec', 'clusterIP'],
  ['spec', 'clusterIPs'],
];

/** The fields that name the items of the keyed lists in the subjects. */
const ITEM_KEYS = ['containerPort', 'port', 'name'];

const show = (value: Json | undefined) => (value === undefined ? 'absent' : JSON.stringify(value));

function contentOf(object: Manifest, hasWindvaneMarks: boolean): Manifest {
  const content = structuredClone(object);
  for (const path of OF_THE_SERVER) removeAt(content, path);
  content.metadata.labels ??= {};
  content.metadata.annotations ??= {};
  for (const key of Object.keys(content.metadata.annotations))
    if (hasWindvaneMarks && key.startsWith('windvane.dev/')) removeAt(content, ['metadata', 'annotations', key]);
  return content;
}

/** The chart's items must be in its order, which `$(VARIABLE)` depends on. Others' items may stand anywhere. */
function* listDifferences(live: Json[], expected: Json[], path: Path, key: string, manifest?: Manifest) {
  const names = (items: Json[]) => items.map((item) => item[key]);
  for (const name of new Set([...names(live), ...names(expected)])) {
    const item = [{ [key]: name }];
    yield* differences(valueAt(live, item), valueAt(expected, item), [...path, ...item], manifest);
  }
  const isShared = (name) => names(live).includes(name) && valueAt(manifest, [...path, { [key]: name }]);
  const [found, wanted] = [live, expected].map((items) => names(items).filter(isShared));
  if (!isDeepStrictEqual(found, wanted)) yield `${formatPath(path)} is in the order ${found}, and should be ${wanted}`;
}

function* differences(live: Json | undefined, expected: Json | undefined, path: Path, manifest?: Manifest) {
  if (isDeepStrictEqual(live, expected)) return;
  if (isMap(live) && isMap(expected)) {
    for (const key of new Set([...Object.keys(live), ...Object.keys(expected)]))
      yield* differences(live[key] ?? undefined, expected[key] ?? undefined, [...path, key], manifest);
    return;
  }
  const identifies = (key: string) => (items: Json) =>
    Array.isArray(items) && new Set(items.map((item) => item?.[key]).filter(Boolean)).size === items.length;
  const key = ITEM_KEYS.find((each) => [live, expected].every(identifies(each)));
  if (key) yield* listDifferences(live as Json[], expected as Json[], path, key, manifest);
  else yield `${formatPath(path)} is ${show(live)}, and should be ${show(expected)}`;
}

/** Both ways: whatever is missing, different or extra, among the objects and in each. */
export function compare(live: Objects, expected: Objects, chart: Chart): Difference[] {
  return [...new Set([...live.keys(), ...expected.keys()])].flatMap((object) => {
    if (!live.has(object)) return [{ object, text: 'is missing' }];
    if (!expected.has(object)) return [{ object, text: 'is left over' }];
    const source = chart.objects.find(({ manifest }) => keyOf(manifest) === object);
    // Helm marks no owner on these, so Windvane does.
    const isMarked = isHook(source) || isInCrds(source);
    const [found, wanted] = [live, expected].map((objects) => contentOf(objects.get(object), isMarked));
    return [...differences(found, wanted, [], source.manifest)].map((text) => ({ object, text }));
  });
}
