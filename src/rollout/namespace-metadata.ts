/** The labels and annotations that `namespaceMetadata` gives a namespace which the release made. */
import { dig, digestOf, stringAt, tryJson } from '../api/json.js';
import { GROUP, type Settings } from '../api/release.js';
import { type KubeObject, keyOf } from '../kube/objects.js';

/** Says which release made the namespace, and which keys it set, so that one which is dropped can be removed. */
const MADE_FOR = `${GROUP}/made-for`;

type Field = 'labels' | 'annotations';

function releaseOf({ releaseName, targetNamespace }: Settings): string {
  return keyOf({ namespace: targetNamespace, name: releaseName });
}

export function namespaceMetadataDigest({ namespaceMetadata }: Settings): string | undefined {
  return namespaceMetadata && digestOf(namespaceMetadata).slice(0, 12);
}

export function wantedMetadata(settings: Settings): Record<Field, Record<string, string>> {
  const { labels = {}, annotations = {} } = settings.namespaceMetadata ?? {};
  const mark = { release: releaseOf(settings), labels: Object.keys(labels), annotations: Object.keys(annotations) };
  return { labels, annotations: { ...annotations, [MADE_FOR]: JSON.stringify(mark) } };
}

/** The merge patch that gives a live namespace the wanted metadata. Undefined if someone else made it. */
export function metadataPatch(live: KubeObject, settings: Settings): object | undefined {
  const mark = tryJson(live.metadata.annotations?.[MADE_FOR] ?? '');
  if (stringAt(mark, 'release') !== releaseOf(settings)) return undefined;
  const wanted = wantedMetadata(settings);
  const patchOf = (field: Field): object => {
    const earlier = [dig(mark, field) ?? []].flat().map((key) => [key, null]);
    return { ...Object.fromEntries(earlier), ...wanted[field] };
  };
  return { metadata: { uid: live.metadata.uid, labels: patchOf('labels'), annotations: patchOf('annotations') } };
}
