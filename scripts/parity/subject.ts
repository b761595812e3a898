import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, join, resolve } from 'node:path';
import { create, extract } from 'tar';
import type { JsonObject } from '../../src/api/json.js';
import { parseVersion } from '../../src/helm/versions.js';
import { parseYamlDocuments } from '../../src/helm/yaml.js';

/** A chart under test. */
export interface Subject {
  name: string;
  versions: [first: string, second: string];
  /** The chart as it was given. */
  first: string;
  /** What it is upgraded to. */
  second: string;
  /** For `helm install` and `helm upgrade`. */
  flags: string[];
  values: JsonObject;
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
  const version = given && `${given.major}.${given.minor}.${given.patch + 1n}`;
  await writeFile(file, JSON.stringify({ ...metadata, version }));
  await mkdir(join(directory, 'templates'), { recursive: true });
  await writeFile(join(directory, 'templates', 'added-by-upgrade.yaml'), ADDED_TEMPLATE);
  return { name: String(metadata.name), versions: [String(metadata.version), String(version)] };
}

/** Copies a chart directory or archive into `scratch`. `CHART.values.yaml` beside it gives its values. */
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
  const valuesFile = `${resolve(path).replace(/\.tgz$/, '')}.values.yaml`;
  const hasValues = existsSync(valuesFile);
  return {
    name,
    versions,
    first,
    second: isArchive ? `${next}.tgz` : next,
    // Helm's own schema check only refuses, and takes most of its time. The API server still checks each object.
    flags: ['--disable-openapi-validation', ...(hasValues ? ['--values', valuesFile] : [])],
    values: hasValues ? await readYaml(valuesFile) : {},
  };
}
