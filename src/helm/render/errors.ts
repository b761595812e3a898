/** Tells from what helm or kustomize printed whether the chart, the cluster or the operator's machine is to blame. */
import { Failure } from '../../api/failure.js';
import { linesOf, shortened } from '../../api/text.js';
import { ProgramError } from '../program.js';

/** So much of an error's two ends tells what kind it is. */
const MAX_JUDGED_LENGTH = 8000;
/** A template's `fail` or `required`, whose text is the chart's own and may imitate any other error. */
const FROM_TEMPLATE = /^execution error at /;
const LOCAL_ERROR =
  /: (no space left on device|disk quota exceeded|too many open files( in system)?|read-only file system|input\/output error|cannot allocate memory)$|^runtime: failed to create new OS thread|^path "[^"]*" not found$/;
const CLUSTER_ERROR = /cluster unreachable|could not get (server version|apiVersions)|error calling lookup: /i;
/** Helm prints no status code, and an outage has endless wordings. So the few errors that will not pass are listed. */
const BAD_LOOKUP =
  /error calling lookup: .*(forbidden|could not find the requested resource|does not allow this method|groupVersion shouldn't be empty|invalid (resource name|namespace))/i;

/**
 * Helm's own words, without its warnings, prefixes and advice about flags that users cannot pass. They are not cut,
 * since they have yet to be masked. An anchor's name is dropped: it is a piece of a value that starts with `*`. So
 * is a number that a schema refuses, which helm spells in ways of its own.
 */
function causeIn(stderr: string): string {
  const cause = stderr
    .slice(Math.max(0, stderr.search(/^Error: /m)))
    .replace(/^Error: ((UPGRADE|INSTALLATION) FAILED: )?/, '')
    .replace(/Use --debug flag to render out invalid YAML/, '')
    .replace(/\b((?:exclusive)?m(?:ax|in)imum|multipleOf): got .*?, want /gi, '$1: want ')
    .replace(/unknown anchor '[\w-]*' referenced/g, 'an alias has no anchor; quote text that starts with *');
  return linesOf(cause).join(' ');
}

/** What to throw for a run that went wrong: a `Failure` for the chart or the cluster, a plain `Error` for the machine. */
export function classify(error: unknown, program: 'helm' | 'kustomize'): unknown {
  if (!(error instanceof ProgramError)) return error;
  if (error.kind === 'missing') return new Error(`${error.message}; install ${program} or set --${program}`);
  if (error.kind === 'limit') return new Failure('RenderFailed', `${program} was stopped because ${error.message}`);
  const message = causeIn(error.message);
  const cause = shortened(message, MAX_JUDGED_LENGTH);
  if (FROM_TEMPLATE.test(cause)) return new Failure('RenderFailed', message);
  if (LOCAL_ERROR.test(cause)) return new Error(`${program} failed on the operator's machine: ${message}`);
  if (program === 'kustomize') return new Failure('RenderFailed', `post-rendering failed: ${message}`);
  if (CLUSTER_ERROR.test(cause) && !BAD_LOOKUP.test(cause)) return new Failure('ClusterUnavailable', message);
  return new Failure(
    cause.includes("values don't meet the specifications") ? 'InvalidValues' : 'RenderFailed',
    message,
  );
}
