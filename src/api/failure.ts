/** Reasons on `Ready` while the release waits for something outside it. */
export const WAITING_REASONS = [
  'DependencyNotReady',
  'ValuesNotFound',
  'RepositoryNotFound',
  'ReferenceNotFound',
  'ReleaseLocked',
  'ManagedByFlux',
  'AwaitingApproval',
  'OutsideWindow',
  'Frozen',
  'HeldAtRevision',
  'Suspended',
  'AwaitingSuccessor',
] as const;

/** Reasons on `Ready` for failures that are retried. */
export const RETRIED_REASONS = [
  'SourceUnavailable',
  'ChartNotFound',
  'InvalidChart',
  'VerificationFailed',
  'InvalidValues',
  'RenderFailed',
  'Rejected',
  'ImmutableField',
  'ObjectConflict',
  'HookFailed',
  'NotReady',
  'TestFailed',
  'RolledBack',
  'ClusterUnavailable',
  'InternalError',
] as const;

/** Reasons on `Ready` for failures that only a person can end. */
export const STALLED_REASONS = [
  'ReleaseExists',
  'OwnedByAnother',
  'DependencyCycle',
  'NotAllowed',
  'RetryLimitReached',
  'InvalidSpec',
] as const;

export type WaitingReason = (typeof WAITING_REASONS)[number];
export type RetriedReason = (typeof RETRIED_REASONS)[number];
export type StalledReason = (typeof STALLED_REASONS)[number];
export type FailureReason = WaitingReason | RetriedReason | StalledReason;

/** One object that blocks a release, as `status.problems` lists it. */
export interface Problem {
  kind: string;
  namespace?: string | undefined;
  name: string;
  reason: string;
  message: string;
}

/** A failure as plain data. */
export interface FailureInfo {
  reason: FailureReason;
  message: string;
}

interface FailureDetails {
  cause?: unknown;
  problems?: Problem[];
  /** The other side asked not to be called again sooner. */
  retryAfterMs?: number | undefined;
}

/** Why one release cannot go on. The message is for its user: it names the cause and says what to do. */
export class Failure extends Error {
  readonly reason: FailureReason;
  readonly problems: Problem[];
  readonly retryAfterMs: number | undefined;

  constructor(reason: FailureReason, message: string, details: FailureDetails = {}) {
    super(message, { cause: details.cause });
    this.name = 'Failure';
    this.reason = reason;
    this.problems = details.problems ?? [];
    this.retryAfterMs = details.retryAfterMs;
  }
}

export function isWaiting(reason: string): reason is WaitingReason {
  return (WAITING_REASONS as readonly string[]).includes(reason);
}

/** Whether a WAITING release with this reason needs a person, a window or a missing object, and not just patience. */
export function isLastingWait(reason: string): boolean {
  return isWaiting(reason) && reason !== 'DependencyNotReady' && reason !== 'ReleaseLocked';
}

export function isStalled(reason: string): reason is StalledReason {
  return (STALLED_REASONS as readonly string[]).includes(reason);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
