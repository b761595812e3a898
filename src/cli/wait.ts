import { isObject } from '../api/json.js';
import { secretFree, words } from '../api/masked.js';
import { requestsOf } from '../api/release.js';
import { discoveredKind } from '../fleet/targets.js';
import { ignoring } from '../kube/errors.js';
import { sleep } from '../kube/timing.js';
import { namesRepository } from '../release/inputs/chart-request.js';
import { isSet, type ReleaseOrSet, titleOf } from '../views/kinds.js';
import { type State, stateOf } from '../views/state.js';
import { annotation, newToken, write } from './annotate.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { follow, hasComeToRest, outcomeOf } from './follow.js';
import { serializeResource } from './output.js';
import { getReleaseOrSet, inSession, type Session } from './session.js';

export interface WaitFlags extends ClusterFlags {
  timeout: number;
  output?: DataFormat;
}

/** Where the following starts, and how a status is known to be the outcome of the present inputs. */
interface Start {
  resource: ReleaseOrSet;
  isOutcome(resource: ReleaseOrSet): boolean;
}

/** An operator that runs tells of a changed reference within a second. */
const NOTICE_MS = 3000;
/** Someone has told the operator not to apply the spec. Any other wait may be a step of its rollout. */
const SPEC_IS_SET_ASIDE = ['Suspended', 'HeldAtRevision'];

/** Whether other objects or annotations have a say. They change no generation, so a current status may not know of them. */
function restsOnMoreThanSpec(resource: ReleaseOrSet): boolean {
  const spec = isSet(resource) ? resource.spec.template.spec : resource.spec;
  const { chart, valuesFrom, kubeConfig } = spec;
  return (
    Boolean(valuesFrom?.length || chart.configMapRef || chart.verify || chart.provider || kubeConfig) ||
    namesRepository(chart) ||
    Object.values(spec).some((part) => isObject(part) && 'secretRef' in part) ||
    Object.values(requestsOf(resource)).some(Boolean) ||
    (isSet(resource) && resource.spec.targets.some(discoveredKind))
  );
}

/** The newest token counts, whoever set it: all that are seen here were set after this command began. */
function answersToken(resource: ReleaseOrSet): boolean {
  const { observe } = requestsOf(resource);
  if (observe === undefined) return hasComeToRest(resource);
  // A set answers as soon as it has read its inputs.
  return resource.status?.observedToken === observe && (!isSet(resource) || hasComeToRest(resource));
}

/** Has the operator read the inputs anew, where they are more than the spec. That starts no retry. */
async function startOf(session: Session, name: string, timeoutMs: number): Promise<Start> {
  const resource = await getReleaseOrSet(session, name);
  if (!restsOnMoreThanSpec(resource)) return { resource, isOutcome: hasComeToRest };
  // Terraform's module, which may be waiting too, knows its own token by this first part.
  const [stem] = requestsOf(resource).observe?.split('+') ?? [];
  const token = `${stem ?? ''}+${newToken()}`;
  const written = await write(session, resource, annotation('observe', token)).catch(ignoring(403));
  if (written) return { resource: written, isOutcome: answersToken };
  session.terminal.note(
    words`note: you may not patch this ${secretFree(resource.kind)}, so the operator gets ${NOTICE_MS / 1000} s to notice a change of what it refers to`,
  );
  await sleep(Math.min(NOTICE_MS, timeoutMs), session.signal);
  if (timeoutMs < NOTICE_MS)
    throw new Error(`timed out before the operator could notice a change; give a longer --timeout`);
  return { resource: await getReleaseOrSet(session, name), isOutcome: hasComeToRest };
}

/** Whether the spec may still be deployed with nothing done about it. A set's targets catch up by themselves. */
function mayYetDeploy({ phase, reason }: State): boolean {
  return reason === 'TargetsUnavailable' || (phase === 'WAITING' && !SPEC_IS_SET_ASIDE.includes(reason));
}

/** Follows a release or a set until its current spec is deployed. Throws, with the cause, if it is not going to be. */
export function wait(name: string, flags: WaitFlags, environment: Environment): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const deadline = Date.now() + flags.timeout;
    const { resource, isOutcome } = await startOf(session, name, flags.timeout);
    const last = await follow(session, resource, {
      // Progress is always news, while an outcome may be that of earlier inputs.
      isAnswer: (now) => isOutcome(now) || !hasComeToRest(now),
      isOver: (now) => isOutcome(now) && !mayYetDeploy(stateOf(now)),
      timeoutMs: deadline - Date.now(),
      failsIfDeleted: true,
      quiet: Boolean(flags.output),
    });
    if (flags.output) session.terminal.data(serializeResource(last, flags.output));
    const { phase, message } = stateOf(last);
    if (phase !== 'DEPLOYED') throw new Error(`${titleOf(last)} ${outcomeOf(last)}: ${message}`);
  });
}
