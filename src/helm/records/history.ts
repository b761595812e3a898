import type { Metadata } from '../../api/metadata.js';
import { GROUP } from '../../api/release.js';
import type { ReleaseStatus } from './release.js';

/** Windvane's labels on a release record. This is a stored format: add to it, and change nothing. */
const MARK_LABELS = {
  ownerNamespace: 'owner-namespace',
  ownerName: 'owner-name',
  /** The managing cluster, on a release in a remote one. */
  ownerCluster: 'owner-cluster',
  /** The revision that the marks below belong to. Helm's CLI copies labels into the revisions that it makes. */
  revision: 'revision',
  /** Digest of the chart's content, the merged values, the post-render settings and the redeploy token. */
  inputs: 'inputs',
  /** The same, blind to whether a small number is an integer. On a record without this mark, `inputs` is too. */
  looseInputs: 'loose-inputs',
  /** As `looseInputs`, but with the source's spec in place of the chart's content, so it is known while the source is down. */
  spec: 'spec',
  chart: 'chart',
  redeploy: 'redeploy',
  /** `install`, `upgrade` or `rollback`. */
  action: 'action',
  attempt: 'attempt',
  /** `EVENT.N`: the first N hooks of this event, and all hooks of earlier events, have succeeded. */
  progress: 'progress',
  /** `passed` or `failed`. */
  tests: 'tests',
  /** The reason why its last attempt failed. */
  failure: 'failure',
  /** On a rollback: the revision that it restores. */
  restores: 'restores',
  /** On an automatic rollback: the inputs whose failure it undoes. */
  undoes: 'undoes',
  /** It was deployed when an uninstall began. If that is called off, the next revision is still an upgrade. */
  wasDeployed: 'was-deployed',
} as const;

export type Marks = { -readonly [K in keyof typeof MARK_LABELS]?: string | undefined };

/** What a record's metadata says. */
export interface RecordInfo {
  release: string;
  revision: number;
  status: ReleaseStatus;
  uid: string;
  resourceVersion: string;
  /** Epoch ms, both. */
  createdAt: number;
  changedAt: number;
  marks: Marks;
}

/** Oldest first. */
export type History = readonly RecordInfo[];

export interface Owner {
  namespace: string;
  name: string;
  cluster?: string | undefined;
}

export function recordName(release: string, revision: number): string {
  return `sh.helm.release.v1.${release}.v${revision}`;
}

/** A null removes the label in a merge patch. */
export function markLabels(marks: Marks): Record<string, string | null> {
  return Object.fromEntries(
    Object.entries(marks).map(([mark, value]) => [`${GROUP}/${MARK_LABELS[mark as keyof Marks]}`, value ?? null]),
  );
}

/** Undefined for a Secret that is no release record. */
export function recordInfo(metadata: Metadata): RecordInfo | undefined {
  const labels = metadata.labels ?? {};
  const revision = Number(labels.version);
  if (labels.owner !== 'helm' || !labels.name || metadata.name !== recordName(labels.name, revision)) return undefined;
  const marks: Marks = {};
  const inherited = labels[`${GROUP}/${MARK_LABELS.revision}`] !== labels.version;
  for (const [mark, label] of Object.entries(MARK_LABELS)) {
    const value = labels[`${GROUP}/${label}`];
    if (value && (!inherited || mark.startsWith('owner'))) marks[mark as keyof Marks] = value;
  }
  const createdAt = Date.parse(metadata.creationTimestamp ?? '') || 0;
  const modifiedAt = Math.min(Number(labels.modifiedAt) * 1000 || 0, Date.now());
  return {
    release: labels.name,
    revision,
    status: (labels.status ?? 'unknown') as ReleaseStatus,
    uid: metadata.uid ?? '',
    resourceVersion: metadata.resourceVersion ?? '',
    createdAt,
    changedAt: Math.max(createdAt, modifiedAt),
    marks,
  };
}

export function ownerMarks(owner: Owner | undefined): Marks {
  return { ownerNamespace: owner?.namespace, ownerName: owner?.name, ownerCluster: owner?.cluster };
}

/** The newest record that names an owner decides. */
export function ownerOf(history: History): Owner | undefined {
  const marks = history.findLast((record) => record.marks.ownerName)?.marks;
  return marks && { namespace: marks.ownerNamespace ?? '', name: marks.ownerName ?? '', cluster: marks.ownerCluster };
}

export function isSameOwner(a: Owner | undefined, b: Owner): boolean {
  return a?.namespace === b.namespace && a.name === b.name && a.cluster === b.cluster;
}

export function isPending(record: RecordInfo): boolean {
  return record.status.startsWith('pending-');
}

export function failedOnReadiness({ status, marks }: RecordInfo): boolean {
  return status === 'failed' && marks.failure === 'NotReady';
}

/** The revisions since the last `helm uninstall --keep-history`. Empty means that there is no release. */
export function currentLife<Row extends { status: string }>(history: readonly Row[]): Row[] {
  return history.slice(history.findLastIndex((record) => record.status === 'uninstalled') + 1);
}

/** The last revision that was deployed. It reads `superseded` for a moment before its successor reads `deployed`. */
export function lastDeployed(history: History): RecordInfo | undefined {
  const life = currentLife(history);
  return (
    life.findLast((record) => record.status === 'deployed') ??
    life.findLast((record) => record.status === 'superseded' || record.marks.wasDeployed)
  );
}

/** The revisions whose objects may be in the cluster: the last deployed one, and all that came after it. */
export function liveRevisions(history: History): History {
  const from = lastDeployed(history)?.revision ?? 0;
  return currentLife(history).filter((record) => record.revision >= from);
}

export function nextRevision(history: History): number {
  return (history.at(-1)?.revision ?? 0) + 1;
}
