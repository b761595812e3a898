import { isObject } from '../api/json.js';
import { words } from '../api/masked.js';
import { type HelmRelease, requestsOf } from '../api/release.js';
import { ignoring } from '../kube/errors.js';
import { keyOf } from '../kube/objects.js';
import { sleep } from '../kube/timing.js';
import { namesRepository } from '../release/inputs/chart-request.js';
import { stateOf } from '../views/state.js';
import { annotation, newToken, write } from './annotate.js';
import type { Environment } from './environment.js';
import type { ClusterFlags, DataFormat } from './flags.js';
import { follow, hasComeToRest } from './follow.js';
import { serializeRelease } from './output.js';
import { getRelease, inSession, type Session } from './session.js';

export interface WaitFlags extends ClusterFlags {
  timeout: number;
  output?: DataFormat;
}

/** Where the following starts, and how a status is known to be the outcome of the present inputs. */
interface Start {
  release: HelmRelease;
  isOutcome(release: HelmRelease): boolean;
}

/** An operator that runs tells of a changed reference within a second. */
const NOTICE_MS = 3000;
/** Someone has told the operator not to apply the spec. Any other wait may be a step of its rollout. */
const SPEC_IS_SET_ASIDE = ['Suspended', 'HeldAtRevision'];

/** Whether other objects or annotations have a say. They change no generation, so a current status may not know of them. */
function restsOnMoreThanSpec(release: HelmRelease): boolean {
  const { chart, valuesFrom, kubeConfig } = release.spec;
  return (
    Boolean(valuesFrom?.length || chart.configMapRef || chart.verify || chart.provider || kubeConfig) ||
    namesRepository(chart) ||
    Object.values(release.spec).some((part) => isObject(part) && 'secretRef' in part) ||
    Object.values(requestsOf(release)).some(Boolean)
  );
}

/** The newest token counts, whoever set it: all that are seen here were set after this command began. */
function answersToken(release: HelmRelease): boolean {
  const { observe } = requestsOf(release);
  return observe === undefined ? hasComeToRest(release) : release.status?.observedToken === observe;
}

/** Has the operator read the inputs anew, if the generation cannot show that it has. That starts no retry. */
async function startOf(session: Session, name: string, timeoutMs: number): Promise<Start> {
  const release = await getRelease(session, name);
  if (!restsOnMoreThanSpec(release)) return { release, isOutcome: hasComeToRest };
  // Terraform's module, which may be waiting too, knows its own token by this first part.
  const [stem] = requestsOf(release).observe?.split('+') ?? [];
  const token = `${stem ?? ''}+${newToken()}`;
  const written = await write(session, release, annotation('observe', token)).catch(ignoring(403));
  if (written) return { release: written, isOutcome: answersToken };
  session.terminal.note(
    words`note: you may not patch this HelmRelease, so the operator gets ${NOTICE_MS / 1000} s to notice a change of what it refers to`,
  );
  await sleep(Math.min(NOTICE_MS, timeoutMs), session.signal);
  if (timeoutMs < NOTICE_MS) throw new Error(`timed out before that; give a longer --timeout`);
  return { release: await getRelease(session, name), isOutcome: hasComeToRest };
}

/** Follows a release until its current spec is deployed. Throws, with the cause, if it is not going to be. */
export function wait(name: string, flags: WaitFlags, environment: Environment): Promise<void> {
  return inSession(flags, environment, async (session) => {
    const deadline = Date.now() + flags.timeout;
    const { release, isOutcome } = await startOf(session, name, flags.timeout);
    const isOver = (now: HelmRelease): boolean => {
      const { phase, reason } = stateOf(now);
      return isOutcome(now) && (phase !== 'WAITING' || SPEC_IS_SET_ASIDE.includes(reason));
    };
    const last = await follow(session, release, {
      // Progress is always news, while an outcome may be that of earlier inputs.
      isAnswer: (now) => isOutcome(now) || !hasComeToRest(now),
      isOver,
      timeoutMs: deadline - Date.now(),
      failsIfDeleted: true,
      quiet: Boolean(flags.output),
    });
    if (flags.output) session.terminal.data(serializeRelease(last, flags.output));
    const { phase, reason, message } = stateOf(last);
    if (phase === 'DEPLOYED') return;
    const retry = last.status?.nextRetryAt ? ', and the operator will try again' : '';
    throw new Error(`${keyOf(last.metadata)} is ${phase} (${reason})${retry}: ${message}`);
  });
}
