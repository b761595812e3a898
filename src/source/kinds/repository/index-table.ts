import { isObject, type Json, stringAt } from '../../../api/json.js';
import { parseVersion } from '../../../helm/versions.js';
import { LIMITS } from '../../limits.js';

export interface IndexEntry {
  version: string;
  /** The first of its URLs, as written. */
  url: string | undefined;
  /** Hex, as the index claims it. Helm does not check it. */
  digest: string | undefined;
}

/** Why a file is no repository index. */
export class IndexError extends Error {}

const ROW_OVERHEAD_BYTES = 32;
const CHART_OVERHEAD_BYTES = 100;

type Row = [version: string, url: string | null, digest: string | null];

/** A field of one of Helm's structs. Go takes its key in any case, such as `URLs` for `urls`. */
export function fieldOf(struct: unknown, name: string): Json | undefined {
  if (!isObject(struct)) return undefined;
  if (Object.hasOwn(struct, name)) return struct[name];
  const key = Object.keys(struct).find((key) => key.length === name.length && key.toLowerCase() === name.toLowerCase());
  return key === undefined ? undefined : struct[key];
}

function listOf(entry: unknown, name: string): Json[] {
  const list = fieldOf(entry, name);
  return Array.isArray(list) ? list : [];
}

/** Helm checks them in order, and forgives the rest at the first name that comes twice. */
function areValid(dependencies: Json[]): boolean {
  const names = new Set<Json | undefined>();
  for (const dependency of dependencies) {
    const alias = stringAt(fieldOf(dependency, 'alias'));
    if (dependency === null || /[^\w-]/.test(alias ?? '')) return false;
    const name = alias || fieldOf(dependency, 'name');
    if (names.has(name)) break;
    names.add(name);
  }
  return true;
}

/** Helm skips entries that would not be valid as a Chart.yaml. */
function rowOf(entry: unknown): Row | undefined {
  const [name, version, type] = ['name', 'version', 'type'].map((key) => fieldOf(entry, key) ?? '');
  if (typeof name !== 'string' || /^\.{0,2}$|\//.test(name)) return undefined;
  if (typeof version === 'object' || !parseVersion(String(version))) return undefined;
  if (type !== '' && type !== 'application' && type !== 'library') return undefined;
  if (listOf(entry, 'maintainers').includes(null) || !areValid(listOf(entry, 'dependencies'))) return undefined;
  return [String(version), stringAt(listOf(entry, 'urls'), 0) ?? null, stringAt(fieldOf(entry, 'digest')) ?? null];
}

/**
 * What is needed of an index, at a fraction of its size. Rows are kept as JSON text: a string that a parser cut
 * from its input would keep all of that input alive.
 */
export class IndexTable {
  readonly #rows = new Map<string, string[]>();
  #bytes = 0;

  get bytes(): number {
    return this.#bytes;
  }

  /** Takes the `entries` of an index, or a part of them. */
  addAll(entries: unknown): void {
    if (entries === undefined || entries === null) return;
    if (!isObject(entries)) throw new IndexError('its entries are not a mapping of chart names');
    for (const [chart, versions] of Object.entries(entries)) {
      for (const entry of Array.isArray(versions) ? versions : []) {
        const row = rowOf(entry);
        if (row) this.addRow(chart, JSON.stringify(row));
      }
    }
  }

  addRow(chart: string, row: string): void {
    const rows = this.#rows.get(chart);
    if (rows) rows.push(row);
    else this.#rows.set(structuredClone(chart), [row]);
    this.#bytes += row.length + ROW_OVERHEAD_BYTES + (rows ? 0 : chart.length + CHART_OVERHEAD_BYTES);
    if (this.#bytes > LIMITS.indexTableBytes) throw new IndexError('it lists too many versions; split the repository');
  }

  rows(): ReadonlyMap<string, readonly string[]> {
    return this.#rows;
  }

  /** In the order of the index; `start` and `end` select a slice. */
  entriesOf(chart: string, start?: number, end?: number): IndexEntry[] {
    return (this.#rows.get(chart) ?? []).slice(start, end).map((row) => {
      const [version, url, digest] = JSON.parse(row) as Row;
      return { version, url: url ?? undefined, digest: digest ?? undefined };
    });
  }
}
