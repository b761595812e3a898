import { isDeepStrictEqual } from 'node:util';
import { type Chart, isHook } from './chart.js';
import { type Fields, formatPath, type Json, keyOf, type Manifest, type Path, valueAt } from './fields.js';
import type { Objects } from './site.js';

/** A value that someone other than the chart wrote. */
export interface OutsideField {
  /** By `keyOf`. */
  object: string;
  path: Path;
  value: Json;
  displaces?: Path[];
  /** Set where the rule allows both outcomes. The field is then expected only for as long as it is seen. */
  mayGo?: boolean;
  /** Written by kubectl, and so no controller's filling of a placeholder. */
  isByHand?: boolean;
  /** Of `replicas`: an autoscaler set it, and has been there ever since. */
  isScaled?: boolean;
}

export const REPLICAS: Path = ['spec', 'replicas'];

const isEmpty = (value: Json | undefined) => value === '' || (Array.isArray(value) && value.length === 0);

/** An object as a chart sets it. A key of a Secret's `stringData` is a key of its `data`. */
export function manifestIn(chart: Chart, object: string): Manifest | undefined {
  const manifest = chart.objects.find((each) => keyOf(each.manifest) === object)?.manifest;
  if (!manifest?.stringData) return manifest;
  return { ...manifest, data: { ...(manifest.data as Fields), ...(manifest.stringData as Fields) } };
}

/** An autoscaler does not act on a workload that is scaled to zero. */
const isAutoscaled = ({ path, value }: OutsideField, chart: Chart) =>
  isDeepStrictEqual(path, REPLICAS) && value !== 0 && chart.find('autoscaler') !== undefined;

/** The three-way rule, for a field that the server accepts beside `next`. */
function stays(field: OutsideField, earlier: Chart[], next: Chart): boolean {
  const wanted = manifestIn(next, field.object);
  if (!wanted) return false;
  const before = earlier.map((chart) => manifestIn(chart, field.object));
  const values = [...before, wanted].map((manifest) => valueAt(manifest, field.path));
  // A fresh install with no replicas leaves its autoscaler idle, so a chart that goes to none gets none.
  const stops = earlier.length > 0 && values.indexOf(0) === earlier.length;
  if (isAutoscaled(field, next) && !stops) return true;
  if (values.every(isEmpty)) return !field.isByHand || wanted.kind === 'Secret';
  if (values.some((value) => value !== undefined)) return false;
  // The key of a list item is a field too, so an item that the chart drops goes whole.
  const items = field.path.flatMap((segment, index) =>
    typeof segment === 'string' ? [] : [field.path.slice(0, index + 1)],
  );
  return !items.some((item) => !valueAt(wanted, item) && before.some((manifest) => valueAt(manifest, item)));
}

const holds = (object: Manifest | undefined, { path, value }: OutsideField) =>
  isDeepStrictEqual(valueAt(object, path), value);

/** What others have written to a release's objects, and what the rule makes of it. */
export class OutsideFields {
  #fields: OutsideField[] = [];

  get isEmpty() {
    return this.#fields.length === 0;
  }

  add(field: OutsideField) {
    const id = ({ object, path }: OutsideField) => object + formatPath(path);
    this.#keep((other) => id(other) !== id(field));
    this.#fields.push(field);
  }

  forget(fields: OutsideField[]) {
    this.#keep((field) => !fields.includes(field));
  }

  /** For a write that is not the operator's: what it took away is nobody's fault. */
  overwritten(object: string, now: Manifest | undefined) {
    for (const field of this.#fields.filter((each) => each.object === object && !holds(now, each))) {
      // A list item outlives an edit inside it.
      const item = typeof field.path.at(-1) !== 'string' && valueAt(now, field.path);
      if (item) field.value = item;
      else this.forget([field]);
    }
  }

  allOverwritten(live: Objects) {
    for (const object of new Set(this.#fields.map((field) => field.object))) this.overwritten(object, live.get(object));
  }

  /** For a revision that was deployed. `earlier` are the charts from the last deployed revision on. */
  revised(earlier: Chart[], next: Chart, live: Objects) {
    if (next.find('autoscaler')) this.#allowEarlierCount(earlier, keyOf(next.find('web').manifest), live);
    this.#keep((field) => stays(field, earlier, next));
    // A hook is made anew each time it runs.
    const hooks = [...earlier, next].flatMap(({ objects }) =>
      objects.filter(isHook).map(({ manifest }) => keyOf(manifest)),
    );
    this.#allowToGo(({ object }) => hooks.includes(object));
  }

  /** For a chart that may have been written in part: it may have pruned an object, or displaced a field. */
  attempted(chart: Chart) {
    this.#allowToGo((field) => field.displaces !== undefined || !stays(field, [], chart));
    if (!chart.find('autoscaler')) this.autoscalerDeleted();
  }

  autoscalerDeleted() {
    for (const field of this.#fields) field.isScaled = false;
  }

  /** The fields that the objects must have beside `chart`, if the server takes them. */
  expected(chart: Chart, live: Objects) {
    // An autoscaler that has not acted yet may or may not count as acting.
    this.#allowToGo((field) => isAutoscaled(field, chart) && !field.isScaled);
    this.#keep((field) => !field.mayGo || holds(live.get(field.object), field));
    return this.#fields.filter((field) => stays(field, [], chart));
  }

  /** An autoscaler that has not scaled yet may keep the count that an earlier chart gave. */
  #allowEarlierCount(earlier: Chart[], object: string, live: Objects) {
    if (this.#fields.some((field) => field.isScaled)) return;
    const value = valueAt(live.get(object), REPLICAS);
    const counts = earlier.map((chart) => valueAt(manifestIn(chart, object), REPLICAS) ?? 1);
    if (value && counts.includes(value)) this.add({ object, path: REPLICAS, value, mayGo: true });
  }

  #allowToGo(which: (field: OutsideField) => boolean) {
    for (const field of this.#fields.filter(which)) field.mayGo = true;
  }

  #keep(which: (field: OutsideField) => boolean) {
    this.#fields = this.#fields.filter(which);
  }
}
