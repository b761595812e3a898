/** Copies of what a template refers to, named after their content, so that an edit reaches no target out of turn. */
import { digestOf, isObject, toJson } from '../../api/json.js';
import { type HelmReleaseSet, SET_LABEL, SNAPSHOT_OF } from '../../api/set.js';
import type { ValuesSource } from '../../api/spec.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import { findValue, type ValuesContext } from '../../release/inputs/values-from.js';
import { parseValuesFile, valuesText } from '../../values/merge.js';
import type { SnapshotRef } from '../revision.js';

interface Original {
  kind: SnapshotRef['kind'];
  name: string;
  /** Names it for people. */
  origin: string;
}

export function snapshotOf(
  { metadata }: HelmReleaseSet,
  original: Original,
  key: string,
  content: string | Buffer,
): KubeObject {
  const { kind, origin } = original;
  const isText = kind === 'ConfigMap' && typeof content === 'string';
  const field = kind === 'Secret' || isText ? 'data' : 'binaryData';
  const data = { [key]: isText ? content : Buffer.from(content).toString('base64') };
  const hint =
    original.name
      .toLowerCase()
      .match(/[a-z0-9]+/g)
      ?.join('-')
      .slice(0, 60)
      .replace(/-$/, '') ?? 'values';
  return {
    apiVersion: 'v1',
    kind,
    metadata: {
      name: `${metadata.name}.${hint}.${digestOf([field, data]).slice(0, 16)}`,
      labels: { [SET_LABEL]: metadata.name },
      annotations: { [SNAPSHOT_OF]: origin },
    },
    immutable: true,
    [field]: data,
  };
}

/** The template's `valuesFrom`, pointing at snapshots. A file that is no YAML stops the set here, before any target. */
export async function snapshotValues(
  set: HelmReleaseSet,
  context: Pick<ValuesContext, 'read' | 'home' | 'lookAgain'>,
  isKnownGood: (snapshot: KubeObject) => boolean,
): Promise<{ valuesFrom: ValuesSource[]; snapshots: KubeObject[] }> {
  const valuesFrom: ValuesSource[] = [];
  const snapshots: KubeObject[] = [];
  for (const source of set.spec.template.spec.valuesFrom ?? []) {
    const given = await findValue(source, set.metadata.namespace, context);
    if (!given) continue;
    const { found, origin } = given;
    const { apiVersion = 'v1', name, targetPath } = source;
    const kind = isKind({ apiVersion, kind: source.kind }, 'Secret') ? 'Secret' : 'ConfigMap';
    const isText = typeof found === 'string' || Buffer.isBuffer(found);
    const content = isText ? found : targetPath || isObject(found) ? toJson(found) : String(found);
    const snapshot = snapshotOf(set, { kind, name, origin }, 'values.yaml', content);
    if (!targetPath && !isKnownGood(snapshot))
      parseValuesFile(typeof content === 'string' ? content : valuesText(content, origin), origin);
    const format = isText ? source.format : 'YAML';
    valuesFrom.push({ kind, name: snapshot.metadata.name, ...(targetPath && { targetPath, format }) });
    snapshots.push(snapshot);
  }
  return { valuesFrom, snapshots };
}
