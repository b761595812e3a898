/** Finds the keys in values that a chart's text shows no use for. It would rather miss one than name one wrongly. */
import { dig, isObject, type JsonObject, stringAt } from '../../api/json.js';
import { misspeltFrom, nearest } from '../../api/nearest.js';
import { decodeText } from '../../api/text.js';
import { mergeLayers, parseValuesFile } from '../../values/merge.js';
import type { UnknownValue } from '../types.js';
import { type ChartContent, everyChart } from './content.js';
import { subchartsByKey } from './parent-nulls.js';
import { isSource } from './traits.js';

/** How templates name keys, wherever that is. */
class Mentions {
  /** `a.b`, for each two steps in a row. */
  readonly #pairs = new Set<string>();
  readonly #fields = new Set<string>();
  /** The last steps: maps that are handed on, and whose keys are then read under another name or all at once. */
  readonly #ends = new Set<string>();
  /** As `index`, `hasKey` and a schema name a key, and as a comment offers one. */
  readonly #quoted = new Set<string>();

  add(text: string): void {
    for (const [chain] of text.matchAll(/\w*(?:\.\w+)+/g)) {
      const steps = chain.split('.');
      for (const [index, step] of steps.entries()) {
        this.#fields.add(step);
        this.#pairs.add(`${steps[index - 1]}.${step}`);
      }
      this.#ends.add(steps.at(-1) ?? '');
    }
    for (const [, quoted, offered] of text.matchAll(/["`]([\w./-]+)["`]|#[ #-]{0,40}([\w./-]+):/g))
      for (const key of [quoted ?? offered ?? '', ...(quoted?.split('.') ?? [])]) this.#quoted.add(key);
  }

  isHandedOn(map: string): boolean {
    return this.#ends.has(map) || this.#quoted.has(map);
  }

  has(map: string, key: string): boolean {
    return this.#pairs.has(`${map}.${key}`) || this.#quoted.has(key) || (this.isHandedOn(map) && this.#fields.has(key));
  }
}

/** One map of the values. */
interface Level {
  path: string[];
  /** What templates call it. */
  names: string[];
  defaults: JsonObject;
  /** Set at the top of a chart's values. */
  chart?: ChartContent | undefined;
}

function defaultsOf({ files }: ChartContent): JsonObject {
  const file = files.get('values.yaml');
  return file ? parseValuesFile(decodeText(file), 'values.yaml') : {};
}

function levelBelow({ path, defaults, chart }: Level, key: string): Level {
  const own = dig(defaults, key);
  const level = { path: [...path, key], names: [key], defaults: isObject(own) ? own : {} };
  const subchart = chart && subchartsByKey(chart).find(([name]) => name === key)?.[1];
  if (!subchart) return level;
  const merged = mergeLayers([{ merge: defaultsOf(subchart) }, { merge: level.defaults }]);
  return { ...level, names: [key, 'Values'], defaults: merged, chart: subchart };
}

function keysAt({ defaults, chart }: Level): string[] {
  const ofHelm = chart ? ['global', 'tags', ...subchartsByKey(chart).map(([key]) => key)] : [];
  return [...Object.keys(defaults), ...ofHelm];
}

function meantBy(level: Level, key: string): string[] | undefined {
  const keys = keysAt(level);
  const slip = misspeltFrom(key, Object.keys(level.defaults));
  const homes = keys.filter((each) => dig(level.defaults, each, key) !== undefined);
  if (!slip && homes.length === 1) return [...level.path, ...homes, key];
  const near = slip ?? nearest(key, keys);
  return near === undefined ? undefined : [...level.path, near];
}

export function unknownValues(root: ChartContent, values: JsonObject, alsoRead: string): UnknownValue[] {
  const mentions = new Mentions();
  mentions.add(alsoRead);
  for (const { files, metadata } of everyChart(root)) {
    for (const [path, data] of files) if (isSource(path)) mentions.add(data.toString());
    for (const each of metadata.dependencies ?? [])
      mentions.add((stringAt(each, 'condition') ?? '').replace(/^|, */g, ' Values.'));
  }

  const visit = (level: Level, given: JsonObject): UnknownValue[] => {
    const keys = keysAt(level);
    const isRead = (key: string): boolean => level.names.some((name) => mentions.has(name, key));
    // A map of which no key is read by name is free-form, such as annotations. One that is handed on may be so too.
    if (!level.chart && !keys.some(isRead)) return [];
    const mayBeFree = !level.chart && level.names.some((name) => mentions.isHandedOn(name));
    return Object.entries(given).flatMap(([key, value]) => {
      if (keys.includes(key))
        return isObject(value) && !(level.chart && ['global', 'tags'].includes(key))
          ? visit(levelBelow(level, key), value)
          : [];
      const isFine = value === null || isRead(key) || (mayBeFree && !misspeltFrom(key, keys));
      return isFine ? [] : [{ path: [...level.path, key], meant: meantBy(level, key) }];
    });
  };
  return visit({ path: [], names: ['Values'], defaults: defaultsOf(root), chart: root }, values);
}
