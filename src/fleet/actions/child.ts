/** The HelmRelease that a write leaves. Pure. */
import { ANNOTATIONS, type HelmRelease, requestsOf } from '../../api/release.js';
import { SET_LABEL, TARGET_LABEL } from '../../api/set.js';
import { SET_MARKS, type SetMarks } from '../../api/set-marks.js';
import { NOT_FROM_GIT, OWN_REQUESTS, type Texts, without } from '../annotations.js';
import type { RevisionRef } from '../decide/snapshot.js';
import type { Blueprint } from '../observe/blueprints.js';

export interface Gift extends Pick<SetMarks, 'set' | 'lineage' | 'target' | 'stage'> {
  revision: RevisionRef;
  blueprint: Blueprint;
  shardLabels: Texts;
  /** The id of the last complete revision. */
  completeId: string | undefined;
  isReturn: boolean;
  /** The set has the annotation `adopt`, which holds for its targets' Helm releases too. */
  adopts: boolean;
}

function isDeployed({ metadata, status }: HelmRelease): boolean {
  return status?.observedGeneration === metadata.generation && status?.phase === 'DEPLOYED';
}

/** Noted when a HelmRelease leaves the last complete revision, and kept until another is complete. */
function fallbackOf(existing: HelmRelease | undefined, before: SetMarks | undefined, gift: Gift): SetMarks['fallback'] {
  if (!existing || !before || gift.revision.id === gift.completeId) return undefined;
  if (before.id !== gift.completeId) return before.fallback?.id === gift.completeId ? before.fallback : undefined;
  const helmRevision = isDeployed(existing) ? existing.status?.lastDeployedRevision : undefined;
  return { id: before.id, fit: before.fit, helmRevision };
}

/**
 * A rollback needs no source, runs the chart's rollback hooks, and is held by no freeze or window. With nothing to roll
 * back to, the earlier spec is applied as an upgrade.
 */
function rollbackFor(existing: HelmRelease | undefined, before: SetMarks | undefined, gift: Gift): string | undefined {
  const fallback = before?.fallback;
  if (!gift.isReturn || fallback?.id !== gift.revision.id || !fallback.helmRevision) return undefined;
  const newest = existing?.status?.release?.revision ?? 0;
  return newest > fallback.helmRevision ? String(fallback.helmRevision) : undefined;
}

/** Others' labels and annotations stay. `before` are the set's own marks on `existing`. */
export function givenChild(existing: HelmRelease | undefined, before: SetMarks | undefined, gift: Gift): HelmRelease {
  const { set, lineage, target, stage, revision, blueprint } = gift;
  const { metadata } = blueprint.release;
  const labels = { ...gift.shardLabels, ...metadata.labels };
  const hasGivenLabels = Object.keys(without(labels, [SET_LABEL, TARGET_LABEL])).length > 0;
  const isRepair = before?.id === revision.id;
  const later = OWN_REQUESTS.filter(
    (key) => isRepair && metadata.annotations?.[key] && existing?.metadata.annotations?.[key],
  );
  const annotations = {
    ...(hasGivenLabels && NOT_FROM_GIT),
    ...(gift.adopts && { [ANNOTATIONS.adopt]: 'true' }),
    ...metadata.annotations,
    ...Object.fromEntries(later.map((key) => [key, existing?.metadata.annotations?.[key] ?? ''])),
  };
  const rollbackTo = rollbackFor(existing, before, gift);
  const marks: SetMarks = {
    ...{ set, lineage, target, stage, rollbackTo },
    revision: revision.number,
    id: revision.id,
    digest: blueprint.digest,
    fit: blueprint.fit,
    labels: Object.keys(labels).sort(),
    annotations: Object.keys(annotations).sort(),
    fallback: fallbackOf(existing, before, gift),
    isReturning: gift.isReturn || (isRepair && before.isReturning && existing && !isDeployed(existing)) || undefined,
  };
  return {
    ...blueprint.release,
    metadata: {
      ...metadata,
      labels: { ...without(existing?.metadata.labels, before?.labels ?? []), ...labels },
      annotations: {
        ...without(existing?.metadata.annotations, [...(before?.annotations ?? []), ...ownRequest(existing, before)]),
        ...annotations,
        ...(rollbackTo && { [ANNOTATIONS.rollbackTo]: rollbackTo }),
        [SET_MARKS]: JSON.stringify(marks),
      },
    },
  };
}

function ownRequest(existing: HelmRelease | undefined, marks: SetMarks | undefined): string[] {
  return existing && marks?.rollbackTo && requestsOf(existing).rollbackTo === marks.rollbackTo
    ? [ANNOTATIONS.rollbackTo]
    : [];
}

/** An ordinary HelmRelease from then on. */
export function orphanedChild(existing: HelmRelease, marks: SetMarks | undefined): HelmRelease {
  const { metadata } = existing;
  const labels = without(metadata.labels, [SET_LABEL, TARGET_LABEL]);
  const annotations = without(metadata.annotations, [SET_MARKS, ...ownRequest(existing, marks)]);
  return { ...existing, metadata: { ...metadata, labels, annotations } };
}
