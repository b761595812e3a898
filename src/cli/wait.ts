import { isObject } from '../api/json.js';
import { words } from '../api/masked.js';
import { asksToReconcile, type HelmRelease, requestsOf } from '../api/release.js';
import type { HelmReleaseSet } from '../api/set.js';
import { discoveredKind } from '../fleet/targets.js';
import { ignoring } from '../kube/errors.js';
import { sleep } from '../kube/timing.js';
import { namesRepository } from '../release/inputs/chart-request.js';
import { isSet, type ReleaseOrSet, titleOf } from '../views/kinds.js';
import { setRow } from '../views/list.js';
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
/** A large set pauses between its passes. */
const NOTICE_MS_PER_TARGET = 1;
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
function answersToken(release: HelmRelease): boolean {
  const { observe } = requestsOf(release);
  return observe === undefined ? hasComeToRest(release) : release.status?.observedToken === observe;
}

/** Gives the operator time to notice a change, and reads the resource again. */
async function afterNotice(session: Session, name: string, noticeMs: number, timeoutMs: number): Promise<ReleaseOrSet> {
  await sleep(Math.min(noticeMs, timeoutMs), session.signal);
  if (timeoutMs < noticeMs)
    throw new Error(`timed out before the operator could notice a change; give a longer --timeout`);
  return getReleaseOrSet(session, name);
}

/** Has the operator read the inputs anew. That starts no retry. */
async function startOfRelease(session: Session, release: HelmRelease, timeoutMs: number): Promise<Start> {
  // Terraform's module, which may be waiting too, knows its own token by this first part.
  const [stem] = requestsOf(release).observe?.split('+') ?? [];
  const token = `${stem ?? ''}+${newToken()}`;
  const written = await write(session, release, annotation('observe', token)).catch(ignoring(403));
  if (written) return { resource: written, isOutcome: answersToken };
  session.terminal.note(
    words`note: you may not patch this HelmRelease, so the operator gets ${NOTICE_MS / 1000} s to notice a change of what it refers to`,
  );
  return {
    resource: await afterNotice(session, release.metadata.name, NOTICE_MS, timeoutMs),
    isOutcome: hasComeToRest,
  };
}

/** A set answers only `reconcile`, which would start a revision that was rolled back again. So it gets time instead. */
async function startOfSet(session: Session, set: HelmReleaseSet, timeoutMs: number): Promise<Start> {
  const noticeMs = NOTICE_MS + (setRow(set).targets?.total ?? 0) * NOTICE_MS_PER_TARGET;
  // The first status of a new generation is made from inputs that are read after it.
  const resource = stateOf(set).current
    ? await afterNotice(session, `set/${set.metadata.name}`, noticeMs, timeoutMs)
    : set;
  // A check of the source may take longer, and may end either of these.
  const awaitsCheck = (now: ReleaseOrSet): boolean =>
    ['Deployed', 'RolledBack'].includes(stateOf(now).reason) &&
    asksToReconcile(requestsOf(now), now.status?.lastHandled) &&
    !now.spec.suspend;
  return { resource, isOutcome: (now) => hasComeToRest(now) && !awaitsCheck(now) };
}

async function startOf(session: Session, name: string, timeoutMs: number): Promise<Start> {
  const resource = await getReleaseOrSet(session, name);
  if (!restsOnMoreThanSpec(resource)) return { resource, isOutcome: hasComeToRest };
  return isSet(resource) ? startOfSet(session, resource, timeoutMs) : startOfRelease(session, resource, timeoutMs);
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
