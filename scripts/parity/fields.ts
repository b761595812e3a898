import { createHash } from 'node:crypto';
import { isObject, type Json } from '../../src/api/json.js';
import { type ChartFile, unpackRelease } from '../../src/helm/records/release.js';
import { RECORD_TYPE } from '../../src/helm/records/store.js';
import { idOf, type KubeObject, refOf, secretData } from '../../src/kube/objects.js';

/** Each leaf of an object, as JSON, by its path. A text of several lines has a leaf for each line. */
export type Fields = Map<string, string>;
/** What is in the cluster at one moment, by each object's identity. */
export type State = Map<string, Fields>;

const OWN_KEY = /^windvane(\.dev\/|_)/;
/** Times that Helm stores and never uses: of the chart's files on disk, and in a record's labels. */
const UNUSED_TIME = /^(release\.chart\.(schema)?modtime|metadata\.labels\.(created|modified)At)$/;

function addLeaves(fields: Fields, path: string, value: Json | undefined): void {
  if (typeof value === 'string' && value.includes('\n')) {
    for (const [index, line] of value.split('\n').entries()) fields.set(`${path}:${index + 1}`, JSON.stringify(line));
  } else if (Array.isArray(value) && value.length > 0) {
    for (const [index, item] of value.entries()) addLeaves(fields, `${path}[${index}]`, item);
  } else if (isObject(value) && Object.keys(value).length > 0) {
    for (const [key, item] of Object.entries(value)) addLeaves(fields, path ? `${path}.${key}` : key, item);
  } else if (value !== undefined && !UNUSED_TIME.test(path)) fields.set(path, JSON.stringify(value));
}

function withoutOwnKeys(map: object = {}): Json | undefined {
  const entries = Object.entries(map).filter(([key]) => !OWN_KEY.test(key));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** A schema has up to 100,000 leaves and no random one, so a digest stands for it. */
function withSchemaDigests(key: string, value: Json): Json {
  return key === 'openAPIV3Schema' ? createHash('sha256').update(JSON.stringify(value)).digest('hex') : value;
}

/** The order of a chart's files is that of its archive, and means nothing. */
function byName(files: ChartFile[] | null | undefined): Json {
  return Object.fromEntries((files ?? []).map(({ name, data }) => [name, data]));
}

async function fieldsOf(object: KubeObject): Promise<Fields> {
  const { status: _, metadata, ...body } = object;
  const { name, labels, annotations, finalizers, ownerReferences } = metadata;
  const content: Record<string, unknown> = {
    ...body,
    metadata: {
      name,
      labels: withoutOwnKeys(labels),
      annotations: withoutOwnKeys(annotations),
      finalizers,
      ownerReferences,
    },
  };
  if (object.type === RECORD_TYPE) {
    const release = await unpackRelease(String(secretData(object).release));
    const { templates, files } = release?.chart ?? {};
    const chart = { ...release?.chart, templates: byName(templates), files: byName(files) };
    // Helm writes its default policy into a hook as it runs it, and reads a missing policy as that default.
    const hooks = (release?.hooks ?? []).map((hook) => ({ delete_policies: ['before-hook-creation'], ...hook }));
    content.release = withoutOwnKeys({ ...release, info: withoutOwnKeys(release?.info), chart, hooks });
    content.data = Object.keys(secretData(object));
  }
  const fields: Fields = new Map();
  addLeaves(fields, '', JSON.parse(JSON.stringify(content, withSchemaDigests)));
  // Never equal between runs, but it shows whether an upgrade replaced the object.
  return fields.set('metadata.uid', JSON.stringify(metadata.uid));
}

/** Without status, the server's bookkeeping in metadata, and Windvane's own labels, annotations and notes. Records are decoded. */
export async function stateOf(objects: KubeObject[]): Promise<State> {
  const entries = objects.map(async (object) => [idOf(refOf(object)), await fieldsOf(object)] as const);
  return new Map(await Promise.all(entries));
}
