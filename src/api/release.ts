import { parseDuration } from './duration.js';
import { Failure } from './failure.js';
import type { Metadata } from './metadata.js';
import { type Dependency, type Spec, specSchema } from './spec.js';
import type { Condition, Status } from './status.js';

export const GROUP = 'windvane.dev';
export const API_VERSION = `${GROUP}/v1`;
export const FINALIZER = `${GROUP}/finalizer`;
/** Stands for `deletionPolicy: Orphan`, for a tool such as Terraform that can patch a label and not the spec. */
const KEEP_LABEL = `${GROUP}/keep`;

export const HELM_RELEASES = { apiVersion: API_VERSION, kind: 'HelmRelease', plural: 'helmreleases', namespaced: true };
export const HELM_REPOSITORIES = {
  apiVersion: API_VERSION,
  kind: 'HelmRepository',
  plural: 'helmrepositories',
  namespaced: true,
};

export const ANNOTATIONS = {
  adopt: `${GROUP}/adopt`,
  adoptFrom: `${GROUP}/adopt-from`,
  adoptObjects: `${GROUP}/adopt-objects`,
  approve: `${GROUP}/approve`,
  observe: `${GROUP}/observe`,
  reconcile: `${GROUP}/reconcile`,
  redeploy: `${GROUP}/redeploy`,
  /** Flux's own form of `reconcile`, which its Receivers and other tools set. */
  requestedAt: 'reconcile.fluxcd.io/requestedAt',
  rollbackTo: `${GROUP}/rollback-to`,
} as const;

export type HelmRelease = {
  apiVersion: string;
  kind: string;
  metadata: Metadata & { namespace: string };
  spec: Spec;
  status?: Status;
};

/** What the annotations ask for. */
export interface Requests {
  adopt: boolean;
  adoptFrom: string | undefined;
  adoptObjects: boolean;
  approve: string | undefined;
  observe: string | undefined;
  reconcile: string | undefined;
  redeploy: string | undefined;
  requestedAt: string | undefined;
  rollbackTo: string | undefined;
}

type Defaulted =
  | 'releaseName'
  | 'targetNamespace'
  | 'wait'
  | 'hooks'
  | 'crds'
  | 'onFailure'
  | 'approval'
  | 'maxHistory'
  | 'deletionPolicy';

/** A spec with its defaults filled in and its durations in milliseconds. */
export type Settings = Spec & { [K in Defaulted]-?: NonNullable<Spec[K]> } & {
  intervalMs: number;
  timeoutMs: number;
  /** Without `soak` in the spec, it holds only where a new container has no readiness probe. */
  soakMs: number;
  initialDelayMs: number;
  maxDelayMs: number;
  retryLimit: number;
  driftMode: 'Off' | 'Warn' | 'Correct';
};

const ROLLBACK_RETRY_LIMIT = 3;
const DEFAULT_SOAK_MS = 3000;

const milliseconds = (text: string | undefined, fallback: number): number => parseDuration(text ?? '') || fallback;

export function settingsOf({ metadata, spec }: HelmRelease): Settings {
  // Every pass calls this, and V8 takes fifteen times as long to add these fields after a spread.
  return Object.assign({}, spec, {
    releaseName: spec.releaseName ?? metadata.name,
    targetNamespace: spec.targetNamespace ?? metadata.namespace,
    wait: spec.wait ?? true,
    hooks: spec.hooks ?? true,
    crds: spec.crds ?? 'Apply',
    onFailure: spec.onFailure ?? 'Retry',
    approval: spec.approval ?? 'Destructive',
    maxHistory: spec.maxHistory ?? 10,
    deletionPolicy: metadata.labels?.[KEEP_LABEL] === 'true' ? 'Orphan' : (spec.deletionPolicy ?? 'Uninstall'),
    intervalMs: milliseconds(spec.interval, 600_000),
    timeoutMs: milliseconds(spec.timeout, 300_000),
    soakMs: parseDuration(spec.soak ?? '') ?? DEFAULT_SOAK_MS,
    initialDelayMs: milliseconds(spec.retry?.initialDelay, 5000),
    maxDelayMs: milliseconds(spec.retry?.maxDelay, 300_000),
    retryLimit: spec.retry?.limit ?? (spec.onFailure === 'Rollback' ? ROLLBACK_RETRY_LIMIT : Number.POSITIVE_INFINITY),
    driftMode: (spec.drift?.mode ?? 'Warn') || 'Off',
  });
}

export function requestsOf({ metadata }: { metadata: Metadata }): Requests {
  const read = (name: keyof typeof ANNOTATIONS): string | undefined =>
    metadata.annotations?.[ANNOTATIONS[name]]?.trim() || undefined;
  return {
    adopt: read('adopt')?.toLowerCase() === 'true',
    adoptFrom: read('adoptFrom'),
    adoptObjects: read('adoptObjects')?.toLowerCase() === 'true',
    approve: read('approve'),
    observe: read('observe'),
    reconcile: read('reconcile'),
    redeploy: read('redeploy'),
    requestedAt: read('requestedAt'),
    rollbackTo: read('rollbackTo'),
  };
}

/** The tokens of the two annotations that ask for a reconcile. Each counts by itself. */
export type ReconcileTokens = Partial<Pick<Requests, 'reconcile' | 'requestedAt'>>;

/** Whether `asked` has a token that `known` lacks. Removing an annotation asks for nothing. */
export function asksToReconcile(asked: ReconcileTokens, known: ReconcileTokens = {}): boolean {
  return (['reconcile', 'requestedAt'] as const).some((key) => asked[key] !== undefined && asked[key] !== known[key]);
}

/** The labels and annotations by which Argo CD and Flux track what they sync. */
const GITOPS_MARKS = [
  'argocd.argoproj.io/tracking-id',
  'argocd.argoproj.io/instance',
  'app.kubernetes.io/instance',
  'kustomize.toolkit.fluxcd.io/name',
  'helm.toolkit.fluxcd.io/name',
];

export function isSyncedByGitOps({ metadata: { labels, annotations } }: HelmRelease): boolean {
  return GITOPS_MARKS.some((mark) => labels?.[mark] ?? annotations?.[mark]);
}

/** For a spec that admission has not seen, or saw under an older CRD. */
export function checkSpec(spec: unknown): void {
  const [issue] = specSchema.safeParse(spec).error?.issues ?? [];
  if (issue) throw new Failure('InvalidSpec', `${['spec', ...issue.path].join('.')}: ${issue.message}`);
}

export function isRelease({ kind = HELM_RELEASES.kind, apiVersion = API_VERSION }: Dependency): boolean {
  return kind === HELM_RELEASES.kind && apiVersion === API_VERSION;
}

export function findCondition(status: Pick<Status, 'conditions'> | undefined, type: string): Condition | undefined {
  return status?.conditions?.find((condition) => condition.type === type);
}

/** Whether deleting the resource leaves its release in place. */
export function keepsRelease({ suspend, deletionPolicy }: Settings): boolean {
  return Boolean(suspend) || deletionPolicy === 'Orphan';
}

/** Ready, and saying so of the current spec. */
export function isReady({
  metadata,
  status,
}: {
  metadata: Metadata;
  status?: Pick<Status, 'observedGeneration' | 'conditions'>;
}): boolean {
  return status?.observedGeneration === metadata.generation && findCondition(status, 'Ready')?.status === 'True';
}
