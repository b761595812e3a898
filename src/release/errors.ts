import { Failure, type FailureInfo, messageOf } from '../api/failure.js';
import { HistoryChanged } from '../helm/records/store.js';
import { ApiError, ConnectionError, hasCode } from '../kube/errors.js';

/** So many errors of the cluster in a row are told in status. Fewer are a blip. */
const ERRORS_TO_TELL = 3;

/** A rollout has written nothing yet, and its inputs or dependencies no longer stand. */
export class InputsOutdated extends Error {}

/** The release's own failure in an error. Only these cost an attempt. */
export function failureIn(error: unknown): Failure | undefined {
  if (error instanceof Failure) return error.reason === 'ClusterUnavailable' ? undefined : error;
  if (hasCode(error, 404) && /^namespaces ".*" not found/.test(error.message)) {
    return new Failure('Rejected', `${error.message}; create it, or set spec.createNamespace`);
  }
  return hasCode(error, 400, 403, 413, 422) ? new Failure('Rejected', error.message) : undefined;
}

/** A `Failure` of the release as data. Any other error is thrown on. */
export function failureOrThrow(error: unknown): FailureInfo {
  if (error instanceof Failure && error.reason !== 'ClusterUnavailable')
    return { reason: error.reason, message: error.message };
  throw error;
}

/** Whether a cluster does not answer, or no longer takes our credentials. */
export function isOutage(error: unknown): error is Error {
  return (
    error instanceof ConnectionError || hasCode(error, 401, 429) || (error instanceof ApiError && error.code >= 500)
  );
}

/** Whether neither the release nor a cluster is to blame, but the operator's code or its machine. */
export function isInternal(error: unknown): boolean {
  return ![Failure, ApiError, ConnectionError, HistoryChanged].some((kind) => error instanceof kind);
}

export function internalFailure(error: unknown): Failure {
  return new Failure('InternalError', `${messageOf(error)}. The operator's log has the details`);
}

/** What status is to say of an error that ended a pass or a task, if anything yet. */
export function failureToTell(error: unknown, errorsInARow: number): FailureInfo | undefined {
  if (isInternal(error)) return internalFailure(error);
  const isLasting = errorsInARow >= ERRORS_TO_TELL || (error instanceof ConnectionError && error.timedOut);
  return failureIn(error) ?? (isLasting ? { reason: 'ClusterUnavailable', message: messageOf(error) } : undefined);
}
