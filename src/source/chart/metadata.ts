import { isObject, type Json, type JsonObject } from '../../api/json.js';
import { decodeText } from '../../api/text.js';
import { parseVersion } from '../../helm/versions.js';
import { float32Text } from '../../yaml/scalars.js';
import { parseFirstYamlDocument, YamlError } from '../../yaml/yaml.js';
import { inMebibytes, LIMITS } from '../limits.js';
import { ChartError, type ChartFiles, quoted } from './files.js';

export interface Dependency {
  name: string;
  version?: string | undefined;
  repository?: string | undefined;
  alias?: string | undefined;
}

/** Chart.yaml as Helm holds it: known fields only, scalars as text, empty ones left out. */
export interface Metadata {
  name: string;
  version: string;
  appVersion?: string | undefined;
  dependencies?: Dependency[] | undefined;
}

type Field = (value: Json, place: string) => Json | undefined;

/** Helm writes a number in a text field as a 32-bit float, so `1.10` is "1.1". */
function text(value: Json, place: string): string {
  if (value === null) return '';
  if (typeof value === 'object') throw new ChartError(`${place} must be text`);
  return typeof value === 'number' && !Number.isSafeInteger(value) ? float32Text(value) : String(value);
}

function printable(value: Json, place: string): string {
  return text(value, place)
    .replace(/\p{White_Space}/gu, ' ')
    .replace(/[\p{Cc}\p{Cf}\p{Co}]/gu, '');
}

const flag: Field = (value, place) => {
  if (typeof value !== 'boolean') throw new ChartError(`${place} must be true or false`);
  return value || undefined;
};

function listOf(item: Field): Field {
  return (value, place) => {
    if (!Array.isArray(value)) throw new ChartError(`${place} must be a list`);
    return value.length > 0 ? value.map((entry, index) => item(entry, `${place}[${index}]`) ?? null) : undefined;
  };
}

function entriesOf(value: Json, place: string): [string, Json][] {
  if (!isObject(value)) throw new ChartError(`${place} must be a mapping`);
  return Object.entries(value as Record<string, Json>).sort(([a], [b]) => (a < b ? -1 : 1));
}

const annotations: Field = (value, place) => {
  const entries = entriesOf(value, place).map(([key, item]) => [key, text(item, `${place} ${quoted(key)}`)]);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
};

/** Like Go's JSON decoder, this matches keys in any case and ignores unknown ones. */
function record(fields: Record<string, Field>): (value: Json, place: string) => JsonObject {
  const byLowerCase = new Map(Object.entries(fields).map(([name, read]) => [name.toLowerCase(), { name, read }]));
  return (value, place) => {
    const result: JsonObject = {};
    for (const [key, item] of entriesOf(value, place)) {
      const field = byLowerCase.get(key.toLowerCase());
      if (field && item !== null) result[field.name] = field.read(item, `${place} ${field.name}`) || undefined;
    }
    return result;
  };
}

/** These fields are part of the content digest, so the table must not change. */
const readFields = record({
  name: printable,
  home: printable,
  sources: listOf(printable),
  version: text,
  description: printable,
  keywords: listOf(printable),
  maintainers: listOf(record({ name: printable, email: printable, url: printable })),
  icon: printable,
  apiVersion: text,
  condition: printable,
  tags: printable,
  appVersion: printable,
  deprecated: flag,
  annotations,
  kubeVersion: printable,
  type: text,
  dependencies: listOf(
    record({
      name: printable,
      version: printable,
      repository: printable,
      condition: printable,
      tags: listOf(printable),
      enabled: flag,
      'import-values': listOf((value) => value),
      alias: text,
    }),
  ),
});

/** Aliases let a short text stand for a huge value, and the metadata of every subchart is held at once. */
function checkExpandedSize(value: Json, name: string): void {
  const pending = [value];
  let size = 0;
  for (const item of pending) {
    if (typeof item === 'string') size += item.length;
    if (typeof item === 'object' && item !== null) {
      for (const [key, child] of Object.entries(item)) {
        size += key.length + 8;
        pending.push(child ?? null);
      }
    }
    if (size > 2 * LIMITS.metadataBytes) throw new ChartError(`${name} is too large once its aliases are expanded`);
  }
}

function readDocument(files: ChartFiles, name: string): JsonObject | undefined {
  const data = files.get(name);
  if (!data) return undefined;
  if (data.length > LIMITS.metadataBytes) {
    throw new ChartError(`${name} is larger than the limit of ${inMebibytes(LIMITS.metadataBytes)}`);
  }
  try {
    const document = parseFirstYamlDocument(decodeText(data)) ?? {};
    checkExpandedSize(document, name);
    return readFields(document, name);
  } catch (error) {
    if (error instanceof YamlError) throw new ChartError(`${name} is not valid YAML: ${error.message}`);
    throw error;
  }
}

export function readMetadata(files: ChartFiles): Metadata {
  const chart = readDocument(files, 'Chart.yaml');
  if (!chart) throw new ChartError('it has no Chart.yaml');
  const fields: JsonObject = {
    ...chart,
    apiVersion: chart.apiVersion ?? 'v1',
    ...readDocument(files, 'requirements.yaml'),
  };
  const { name, version } = fields;
  if (typeof name !== 'string') throw new ChartError('Chart.yaml has no name');
  if (/\/|^\.\.?$/.test(name)) throw new ChartError(`the name ${quoted(name)} in Chart.yaml must not be a path`);
  if (typeof version !== 'string') throw new ChartError('Chart.yaml has no version');
  if (!parseVersion(version)) throw new ChartError(`the version ${quoted(version)} in Chart.yaml is not like 1.2.3`);
  return { ...fields, name, version, dependencies: dependenciesIn(fields) };
}

function dependenciesIn(fields: JsonObject): Dependency[] | undefined {
  const dependencies = fields.dependencies as Partial<Dependency>[] | undefined;
  if (dependencies?.some(({ name }) => !name)) throw new ChartError('one of its dependencies has no name');
  return dependencies as Dependency[] | undefined;
}

/** The versions that `helm dependency update` chose, if the chart has a lock file. */
export function readLock(files: ChartFiles): { file: string; dependencies: Dependency[] } | undefined {
  for (const file of ['Chart.lock', 'requirements.lock']) {
    const fields = readDocument(files, file);
    if (fields) return { file, dependencies: dependenciesIn(fields) ?? [] };
  }
  return undefined;
}
