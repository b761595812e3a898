/** Tells from what helm or kustomize printed whether the chart, the cluster or the operator's machine is to blame. */
import { Failure } from '../../api/failure.js';
import { ProgramError } from '../program.js';

const MAX_MESSAGE_LENGTH = 4000;
/** A template's `fail` or `required`, whose text is the chart's own and may imitate any other error. */
const FROM_TEMPLATE = /^execution error at /;
const LOCAL_ERROR =
  /: (no space left on device|disk quota exceeded|too many open files( in system)?|read-only file system|input\/output error|cannot allocate memory)$|^runtime: failed to create new OS thread|^path "[^"]*" not found$/;
const CLUSTER_ERROR = /cluster unreachable|could not get (server version|apiVersions)|error calling lookup: /i;
/** Helm prints no status code, and an outage has endless wordings. So the few errors that will not pass are listed. */
const BAD_LOOKUP =
  /error calling lookup: .*(forbidden|could not find the requested resource|does not allow this method|groupVersion shouldn't be empty|invalid (resource name|namespace))/i;

/**
 * Helm's own words, without its warnings, prefixes and advice about flags that users cannot pass. Spacing within a line
 * stays, or a secret value in it would no longer be found and masked.
 */
function causeIn(stderr: string): string {
  return stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: ((UPGRADE|INSTALLATION) FAILED: )?/, '')
    .replace(/Use --debug flag to render out invalid YAML/, '')
    .replace(/\s*\n\s*/g, ' ')
    .trim();
}

/** What to throw for a run that went wrong: a `Failure` for the chart or the cluster, a plain `Error` for the machine. */
export function classify(error: unknown, program: 'helm' | 'kustomize'): unknown {
  if (!(error instanceof ProgramError)) return error;
  if (error.kind === 'missing') return new Error(`${error.message}; install ${program} or set --${program}`);
  if (error.kind === 'limit') return new Failure('RenderFailed', `${program} was stopped because ${error.message}`);
  const cause = causeIn(error.message);
  const message = cause.slice(0, MAX_MESSAGE_LENGTH);
  if (FROM_TEMPLATE.test(cause)) return new Failure('RenderFailed', message);
  if (LOCAL_ERROR.test(cause)) return new Error(`${program} failed on the operator's machine: ${message}`);
  if (program === 'kustomize') return new Failure('RenderFailed', `post-rendering failed: ${message}`);
  if (CLUSTER_ERROR.test(cause) && !BAD_LOOKUP.test(cause)) return new Failure('ClusterUnavailable', message);
  return new Failure(
    cause.includes("values don't meet the specifications") ? 'InvalidValues' : 'RenderFailed',
    message,
  );
}
