import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { create, extract } from 'tar';
import { dig, type JsonObject } from '../../src/api/json.js';
import { parseVersion } from '../../src/helm/versions.js';
import { parseYamlDocuments } from '../../src/yaml/yaml.js';
import { helm3 } from '../../test/support/programs.js';

/** One version of a chart, with the values that it is given. */
export interface Chart {
  path: string;
  version: string;
  /** For `helm install` and `helm upgrade`. */
  flags: string[];
  values: JsonObject;
}

/** A chart under test. */
export interface Subject extends Pick<Chart, 'flags' | 'values'> {
  name: string;
  versions: [first: string, second: string];
  /** The chart as it was given. */
  first: string;
  /** What it is upgraded to. */
  second: string;
}

const ADDED_TEMPLATE = `apiVersion: v1
kind: ConfigMap
metadata:
  name: added-by-upgrade
data:
  release: {{ toJson .Release | quote }}
`;

async function readYaml(path: string): Promise<JsonObject> {
  return (parseYamlDocuments(await readFile(path, 'utf8'))[0] ?? {}) as JsonObject;
}

/** Raises the version, which most charts put in every object's labels, and adds an object. */
async function makeNextVersion(directory: string): Promise<Pick<Subject, 'name' | 'versions'>> {
  const file = join(directory, 'Chart.yaml');
  const metadata = await readYaml(file);
  const given = parseVersion(String(metadata.version));
  const version = given && `${given.major}.${given.minor}.${given.patch + 1}`;
  await writeFile(file, JSON.stringify({ ...metadata, version }));
  await mkdir(join(directory, 'templates'), { recursive: true });
  await writeFile(join(directory, 'templates', 'added-by-upgrade.yaml'), ADDED_TEMPLATE);
  return { name: String(metadata.name), versions: [String(metadata.version), String(version)] };
}

/** `CHART.values.yaml` beside a chart gives its values. */
async function inputsOf(path: string): Promise<Pick<Chart, 'flags' | 'values'>> {
  const valuesFile = `${resolve(path).replace(/\.tgz$/, '')}.values.yaml`;
  const hasValues = existsSync(valuesFile);
  return {
    // Helm's own schema check only refuses, and takes most of its time. The API server still checks each object.
    flags: ['--disable-openapi-validation', ...(hasValues ? ['--values', valuesFile] : [])],
    values: hasValues ? await readYaml(valuesFile) : {},
  };
}

/** Copies a chart directory or archive into `scratch`. */
export async function prepareSubject(path: string, scratch: string): Promise<Subject> {
  const isArchive = !(await stat(path)).isDirectory();
  await mkdir(scratch, { recursive: true });
  const home = await mkdtemp(join(scratch, 'subject-'));
  const first = join(home, isArchive ? 'first.tgz' : 'first');
  const next = join(home, 'second');
  await cp(path, first, { recursive: true, dereference: true });
  await mkdir(next);
  await (isArchive ? extract({ file: first, cwd: next, strip: 1 }) : cp(first, next, { recursive: true }));
  const { name, versions } = await makeNextVersion(next);
  if (isArchive) await create({ file: `${next}.tgz`, cwd: home, gzip: true }, [basename(next)]);
  return { name, versions, first, second: isArchive ? `${next}.tgz` : next, ...(await inputsOf(path)) };
}

/** A chart directory or archive as it is. */
export async function readChart(path: string): Promise<Chart> {
  const { stdout } = await promisify(execFile)(await helm3(), ['show', 'chart', resolve(path)], { env: {} });
  const version = String(dig(parseYamlDocuments(stdout)[0], 'version'));
  return { path: resolve(path), version, ...(await inputsOf(path)) };
}
