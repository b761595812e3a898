/** Compares what a draft renders with what a record stores. */
import { isObject } from '../../../api/json.js';
import { type ManifestObject, parseManifest } from '../../../helm/manifest.js';
import { FLUX_LABEL_PREFIX } from '../../../helm/ownership.js';
import type { Release } from '../../../helm/records/release.js';
import { byKindAndName, type Mismatch, type Rendered, textOf } from '../../../helm/render/comparison.js';
import type { KubeObject } from '../../../kube/objects.js';
import { isHarmless, tellsTime } from '../../../plan/harmless-differences.js';

/** Flux's own labels are to go, and an object is in the release's namespace whether it says so or not. */
function comparable(object: KubeObject, releaseNamespace: string): KubeObject {
  const { namespace, labels, ...rest } = object.metadata;
  const own = Object.entries(isObject(labels) ? labels : {}).filter(([key]) => !key.startsWith(FLUX_LABEL_PREFIX));
  const metadata = {
    ...rest,
    ...(namespace && namespace !== releaseNamespace && { namespace }),
    ...(own.length > 0 && { labels: Object.fromEntries(own) }),
  };
  return { ...object, metadata };
}

/** A release's objects and hooks. */
export function objectsOf(release: Release): ManifestObject[] {
  return parseManifest(textOf(release)).map((each) => ({
    ...each,
    object: comparable(each.object, release.namespace),
  }));
}

export function renderedOf(release: Release): Rendered {
  return byKindAndName(objectsOf(release));
}

export function isInHook({ path: [, key = ''] }: Mismatch): boolean {
  return !key.endsWith('/');
}

export function isInPodTemplate(mismatch: Mismatch): boolean {
  return !isInHook(mismatch) && mismatch.path[2] === 'spec' && mismatch.path[3] === 'template';
}

/** Whether the chart renders the clock here, which two renders in a row do not show. */
export function showsTime(mismatch: Mismatch): boolean {
  const lines = typeof mismatch.expected === 'string' ? mismatch.expected.split('\n') : [];
  return lines.some((line) => tellsTime(line, Date.now())) && isHarmless(mismatch);
}

/**
 * What only tells one Helm from another, in a place where it does nothing. A checksum in a pod's template restarts the
 * pod, and a line break after a single line may be a part of a password.
 */
export function isWithoutEffect(mismatch: Mismatch): boolean {
  const { path, expected } = mismatch;
  const isFile = ['data', 'stringData'].includes(path[2] ?? '') && String(expected).trim().includes('\n');
  return (isInHook(mismatch) || path[2] === 'metadata' || isFile) && isHarmless(mismatch);
}
