import { Failure } from '../api/failure.js';
import { objectsOfRevision } from '../health/drift/hook-edits.js';
import { hooksFor, objectsOfHooks } from '../helm/hooks.js';
import { HistoryChanged, type StoredRecord } from '../helm/records/store.js';
import { hasCode } from '../kube/errors.js';
import { Overlooked } from '../objects/apply/apply.js';
import type { Permit } from '../objects/gate.js';
import { loadEarlier } from '../plan/earlier.js';
import { checkLosses, scopeFor } from '../plan/losses.js';
import { movesIn } from '../plan/moves.js';
import { type Preflight, preflight } from '../plan/preflight.js';
import { checkApproved, undoneEditsIn } from '../plan/undone-edits.js';
import { applySteps } from './apply/steps.js';
import { whenServed } from './apply/write.js';
import type { RolloutContext } from './context.js';
import { runHooks } from './hooks/hooks.js';
import { hasJobs, recordHookEdits, runPostHooks } from './hooks/post-hooks.js';
import { hasHooksToRun, hasReached, type RunningRevision } from './hooks/progress.js';
import { noteLeftClaims } from './left-claims.js';
import { isNamespaceDeleted, outlastNamespace } from './namespace.js';
import { prune } from './prune.js';
import { waitUntilReady } from './readiness/wait.js';
import { descriptions, markDeployed, markFailed, operationOf } from './records.js';
import { leaveData } from './rollback.js';

export interface Run {
  stored: StoredRecord;
  /** The losses of data that it may cause. */
  covers: Permit['covers'];
  /** For an approved revision: the changes by others that it may undo. */
  mayUndo: readonly string[] | undefined;
  /** The digests of the chart's `crds/`. */
  crds: readonly string[];
  /** A preflight made just before, which spares a second one. It is taken out, so that a wait does not keep it in memory. */
  preflight?: Preflight | undefined;
  /** Whether an attempt was cut off, rather than failed or not begun. */
  isResumed?: boolean;
  /** Whether someone else has added a revision in the meantime. */
  isOvertaken(): Promise<boolean>;
}

async function preflightStored(
  context: RolloutContext,
  run: Run,
  running: RunningRevision,
  hooksRan: boolean,
): Promise<Preflight> {
  const { info } = running.stored;
  const action = operationOf(info);
  const [release, earlier] = await Promise.all([
    context.revisions.store.unpack(running.stored),
    loadEarlier(context, info.revision),
  ]);
  const objects = await objectsOfRevision(context, release);
  context.redactor.addSecretsAmong(objects.map(({ object }) => object));
  const unready = new Set((await context.tracker.health(context)).blockers.map((blocker) => blocker.id));
  const found = await preflight(context, objects, {
    earlier,
    dryRun: action !== 'install',
    // A hook may have changed anything a moment ago, which the watches need not have seen yet.
    isCurrent: (placed) => !hooksRan && !unready.has(placed.id) && context.tracker.isCurrent(placed),
    hasMoved: await movesIn(context, release, { action, crds: run.crds, earlier }),
    ahead: [],
  });
  const afterJobs = context.settings.hooks && hasJobs(running, `pre-${action}`);
  if (run.mayUndo) checkApproved(await undoneEditsIn(context, found.steps, earlier), run.mayUndo, afterJobs);
  return found;
}

async function applyAndPrune(
  context: RolloutContext,
  run: Run,
  running: RunningRevision,
  hooksRan: boolean,
): Promise<void> {
  const { tracker } = context;
  const { info } = running.stored;
  const purpose = operationOf(info) === 'rollback' ? 'rollback' : 'upgrade';
  if (purpose === 'rollback') await leaveData(context, running, run.covers === 'all');
  const planned = run.preflight;
  const found = planned ?? (await preflightStored(context, run, running, hooksRan));
  run.preflight = undefined;
  const wanted = found.steps.map((step) => step.placed);
  const permit: Permit = { scope: scopeFor(context, found.earlier, wanted, { purpose }), covers: run.covers };
  if (!planned && purpose === 'upgrade' && run.covers !== 'all')
    await checkLosses(permit.scope, found.steps, run.covers);
  await noteLeftClaims(context, permit.scope);
  tracker.record = undefined;
  await applySteps(context, found, permit);
  tracker.follow(context, info.uid, await Promise.all(found.steps.map((step) => whenServed(context, step.placed))));
  await prune(context, found.leftovers, permit);
  context.remember({ made: tracker.made(context.ledger().made) });
}

async function runTests(context: RolloutContext, running: RunningRevision): Promise<'passed' | 'failed' | undefined> {
  if (!context.settings.test?.enable || hooksFor(running.hooks, 'test').length === 0) return undefined;
  try {
    await runHooks(context, running, 'test');
    return 'passed';
  } catch (error) {
    if (!(error instanceof Failure && error.reason === 'TestFailed' && context.settings.test.ignoreFailures))
      throw error;
    context.warn('TestFailed', error.message);
    return 'failed';
  }
}

/** The records go with the target namespace. If that is deleted, no revision is left to fail, and the release starts anew. */
async function checkNamespace(context: RolloutContext): Promise<void> {
  if (!(await isNamespaceDeleted(context))) return;
  const message = `The namespace ${context.id.namespace} was deleted during the rollout, with the release's history`;
  context.warn('NamespaceDeleted', message);
  await outlastNamespace(context);
  throw new HistoryChanged();
}

/**
 * Takes a pending revision to deployed. It is safe to run again from the top, so resuming after a crash and retrying
 * after a failure are this same code. A `Failure` marks the revision failed; any other error leaves it pending.
 * Both are thrown on to `release/reconciler.ts`, which counts a `Failure` as a failed attempt.
 */
export async function runRevision(context: RolloutContext, run: Run): Promise<void> {
  const { settings } = context;
  const action = operationOf(run.stored.info);
  const wording = descriptions(action, context.id.name, run.stored.info.marks.restores);
  const running: RunningRevision = {
    stored: run.stored,
    hooks: (await context.revisions.store.unpack(run.stored))?.hooks ?? [],
  };
  context.redactor.addSecretsAmong((await objectsOfHooks(running.hooks)).map((item) => item.object));
  const post = `post-${action}` as const;
  const { marks } = run.stored.info;
  try {
    if (run.isResumed && hasJobs(running, post) && hasReached(marks, post) && !hasReached(marks, 'test'))
      await recordHookEdits(context, running, []);
    // Hooks outdate the preflight, which is not to be held while they run.
    if (settings.hooks && hasHooksToRun(running, `pre-${action}`)) run.preflight = undefined;
    const hooksRan = settings.hooks && (await runHooks(context, running, `pre-${action}`));
    // The second time it makes a preflight of its own, which reads every object.
    await applyAndPrune(context, run, running, hooksRan).catch((error: unknown) =>
      error instanceof Overlooked ? applyAndPrune(context, run, running, hooksRan) : Promise.reject(error),
    );
    // Some charts' pods get ready only after a post hook, which Helm on its defaults runs without waiting for them.
    const yieldToHooks = settings.hooks && hasHooksToRun(running, post);
    const readiness = settings.wait && (await waitUntilReady(context, { yieldToHooks }));
    if (await run.isOvertaken()) throw new HistoryChanged();
    const edited = settings.hooks && (await runPostHooks(context, running, post));
    if (readiness === 'needsHooks' || (settings.wait && edited)) await waitUntilReady(context);
    const tests = action === 'rollback' ? undefined : await runTests(context, running);
    await markDeployed(context, running, wording.deployed, tests);
  } catch (error) {
    const isFailure = error instanceof Failure && error.reason !== 'ClusterUnavailable';
    if (isFailure || error instanceof HistoryChanged || hasCode(error, 403, 404)) await checkNamespace(context);
    if (isFailure) await markFailed(context, running, wording.failed, error);
    throw error;
  }
}
