import { sameJson } from '../../api/json.js';
import { type AllMasked, joined, type Masked, secretFree, words } from '../../api/masked.js';
import { readableObjects } from '../../helm/manifest.js';
import type { Release } from '../../helm/records/release.js';
import { textOf } from '../../helm/render/comparison.js';
import type { Renderer } from '../../helm/render/renderer.js';
import { idOf, type KubeObject, refOf } from '../../kube/objects.js';
import { type Change, summarizeChanges } from '../../plan/plan.js';
import { renderWithoutLookups } from '../../plan/render.js';
import { chartRequestOf } from '../../release/inputs/chart-request.js';
import { learningLogins } from '../../release/inputs/logins.js';
import type { ChartSource } from '../../source/chart-source.js';
import { changedPaths } from '../../values/changes.js';
import { storedSourcesOf } from '../../values/masking/revisions.js';
import { recordedValues } from '../../values/recorded.js';
import { toYaml } from '../../yaml/writer.js';
import { pickRevision, type Stored } from '../stored/read.js';
import { hunkHeading, hunksOf } from './hunks.js';
import { type ObjectDiff, objectDiff } from './object-diff.js';
import { Origins } from './origins.js';
import { addStored, PublicRenders } from './public-renders.js';

type Side = AllMasked<{ revision: number; chart: string; version: string }>;

/** What differs between two stored revisions. */
export interface RevisionDiff {
  namespace: Masked;
  name: Masked;
  from: Side;
  to: Side;
  /** The changes to objects, in one line. */
  summary: Masked;
  notes: Masked[];
  changedValues: Masked[];
  /** The hunks of a unified diff of the values that the chart was given. */
  values: Masked;
  changes: ObjectDiff[];
}

export interface RenderMeans {
  source: ChartSource;
  renderer: Renderer;
  signal: AbortSignal;
}

/** Hooks are among them. */
function objectsOf(release: Release): Map<string, KubeObject> {
  const objects = readableObjects(textOf(release));
  const keyOf = (object: KubeObject): string => {
    const { name, namespace = release.namespace, annotations } = object.metadata;
    return `${idOf({ ...refOf(object), namespace, name: name ?? nameOf(object) })} ${Boolean(annotations?.['helm.sh/hook'])}`;
  };
  return new Map(objects.map((object) => [keyOf(object), object]));
}

function nameOf({ metadata }: KubeObject): string {
  return metadata.name ?? Reflect.get(metadata, 'generateName') ?? '';
}

function changesBetween(from: Release, to: Release): Change[] {
  const [old, next] = [objectsOf(from), objectsOf(to)];
  return [...new Map([...old, ...next])].flatMap(([id, object]) => {
    const [before, after] = [old.get(id), next.get(id)];
    if (sameJson(before, after)) return [];
    const action = before ? (after ? 'update' : 'delete') : 'create';
    return [{ action, ref: { ...refOf(object), name: nameOf(object) }, before, after, fields: [], destructive: false }];
  });
}

/** False if a side cannot be rendered without its secrets, so that more of it is hidden. */
async function addOrigins(origins: Origins, stored: Stored, sides: Release[], means: RenderMeans): Promise<boolean> {
  const { resource, access, secrets, reading } = stored;
  const { redactor } = secrets;
  const { source, renderer, signal } = means;
  const renders = new PublicRenders(origins, {
    redactor,
    inputs: { renderer, signal },
    render: (inputs, position) => renderWithoutLookups(access, inputs, position),
    restartsPods: access.settings.recreatePods,
  });
  const request = () => chartRequestOf(resource, { ...reading, read: learningLogins(reading.read, redactor) });
  let isComplete = true;
  for (const release of sides) {
    const values = { given: recordedValues(release), isSecret: secrets.testFor(release) };
    const whole = { ...release, manifest: textOf(release) };
    // Without this, the objects of a chart that cannot be had would count as public.
    origins.addRendered(readableObjects(whole.manifest));
    for (const text of storedSourcesOf(release)) origins.addSource(text);
    if (!(await addStored(renders, whole, values, { source, request, settings: resource.spec }))) isComplete = false;
  }
  return isComplete;
}

function valuesDiff({ secrets }: Stored, from: Release, to: Release): Masked {
  const [old, next] = [recordedValues(from), recordedValues(to)];
  const [before = '', after = ''] = [
    secrets.values(old, from, { other: next, side: 'before' }),
    secrets.values(next, to, { other: old, side: 'after' }),
  ].map((values) => (Object.keys(values).length > 0 ? toYaml(values) : ''));
  return joined(secretFree(hunksOf(before, after).flatMap((hunk) => [hunkHeading(hunk), ...hunk.lines])), '\n');
}

function sideOf({ version: revision, chart: { metadata } }: Release): Side {
  return secretFree({ revision, chart: metadata.name, version: String(metadata.version) });
}

/** It compares the records, and reads no live object. */
export async function revisionDiff(stored: Stored, range: [number, number], means: RenderMeans): Promise<RevisionDiff> {
  const { redactor, keys } = stored.secrets;
  const [from, to] = [pickRevision(stored, range[0]).release, pickRevision(stored, range[1]).release];
  const changes = changesBetween(from, to);
  redactor.addSecretsAmong([from, to].flatMap((side) => [...objectsOf(side).values()]));
  const origins = new Origins(redactor);
  const isComplete = changes.length === 0 || (await addOrigins(origins, stored, [from, to], means));
  const { namespace, name } = secretFree(stored.resource.metadata);
  return {
    namespace,
    name,
    from: sideOf(from),
    to: sideOf(to),
    summary: secretFree(summarizeChanges(changes)),
    notes: isComplete
      ? []
      : [
          words`A revision's chart cannot be had, or does not render without its secret values and lookups, so its objects' values are hidden`,
        ],
    changedValues: keys.paths(changedPaths(recordedValues(from), recordedValues(to))),
    values: valuesDiff(stored, from, to),
    changes: changes.map((change) => objectDiff(change, redactor, origins)),
  };
}
