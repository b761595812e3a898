import { Failure } from '../api/failure.js';
import { objectsOfRevision } from '../health/drift/hook-edits.js';
import { hooksFor } from '../helm/order.js';
import type { RecordInfo } from '../helm/records/history.js';
import { unpackRelease } from '../helm/records/release.js';
import { HistoryChanged, type StoredRecord } from '../helm/records/store.js';
import type { Permit } from '../objects/gate.js';
import { loadEarlier } from '../plan/earlier.js';
import { movesIn } from '../plan/moves.js';
import { type Preflight, preflight } from '../plan/preflight.js';
import { checkApproved, undoingsIn } from '../plan/undoings.js';
import type { RolloutContext } from './context.js';
import { applySteps, whenServed } from './converge.js';
import { hasHooksToRun, hasReached, type Journal, objectsOfHooks, runHooks } from './hooks/hooks.js';
import { hasJobs, recordHookEdits, runPostHooks } from './hooks/post-hooks.js';
import { prune } from './prune.js';
import { waitUntilReady } from './ready-wait.js';

export type Operation = 'install' | 'upgrade' | 'rollback';

export interface Run {
  stored: StoredRecord;
  /** The protected objects that it may delete. */
  covers: Permit['covers'];
  /** For an approved revision: the changes by others that it may undo. */
  mayUndo: readonly string[] | undefined;
  /** The digests of the chart's `crds/`. */
  crds: readonly string[];
  /** A preflight made just before, which spares a second one. It is taken out, so that a wait does not hold it. */
  preflight?: Preflight | undefined;
  /** Whether an attempt was cut off, rather than failed or not begun. */
  isResumed?: boolean;
  /** Whether someone else has added a revision in the meantime. */
  isOvertaken(): Promise<boolean>;
}

const MAX_DESCRIPTION_LENGTH = 1000;

export function operationOf({ marks, status }: RecordInfo): Operation {
  return (marks.action ?? status.replace('pending-', '')) as Operation;
}

/** Helm's own wording for a revision's start and end. */
export function descriptions(
  action: Operation,
  release: string,
  restores?: string,
): Record<'pending' | 'deployed' | 'failed', string> {
  const rollback = `Rollback to ${restores}`;
  return {
    install: {
      pending: 'Initial install underway',
      deployed: 'Install complete',
      failed: `Release "${release}" failed`,
    },
    upgrade: { pending: 'Preparing upgrade', deployed: 'Upgrade complete', failed: `Upgrade "${release}" failed` },
    rollback: { pending: rollback, deployed: rollback, failed: `Rollback "${release}" failed` },
  }[action];
}

async function preflightStored(
  context: RolloutContext,
  run: Run,
  journal: Journal,
  hooksRan: boolean,
): Promise<Preflight> {
  const { info, packed } = journal.stored;
  const action = operationOf(info);
  const [release, earlier] = await Promise.all([unpackRelease(packed), loadEarlier(context, info.revision)]);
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
  const afterTasks = context.settings.hooks && hasJobs(journal, `pre-${action}`);
  if (run.mayUndo) checkApproved(undoingsIn(context, found.steps, earlier), run.mayUndo, afterTasks);
  return found;
}

async function applyAndPrune(context: RolloutContext, run: Run, journal: Journal, hooksRan: boolean): Promise<void> {
  const { tracker } = context;
  const { info } = journal.stored;
  const found = (!hooksRan && run.preflight) || (await preflightStored(context, run, journal, hooksRan));
  run.preflight = undefined;
  const permit: Permit = { purpose: operationOf(info) === 'rollback' ? 'rollback' : 'upgrade', covers: run.covers };
  tracker.record = undefined;
  await applySteps(context, found, permit);
  tracker.follow(context, info.uid, await Promise.all(found.steps.map((step) => whenServed(context, step.placed))));
  await prune(context, found.leftovers, permit);
  context.remember({ made: tracker.made(context.ledger.made) });
}

async function runTests(context: RolloutContext, journal: Journal): Promise<'passed' | 'failed' | undefined> {
  if (!context.settings.test?.enable || hooksFor(journal.hooks, 'test').length === 0) return undefined;
  try {
    await runHooks(context, journal, 'test');
    return 'passed';
  } catch (error) {
    if (!(error instanceof Failure && error.reason === 'TestFailed' && context.settings.test.ignoreFailures))
      throw error;
    context.warn('TestFailed', error.message);
    return 'failed';
  }
}

async function markDeployed(
  context: RolloutContext,
  journal: Journal,
  description: string,
  tests: string | undefined,
): Promise<void> {
  const { client, revisions } = context;
  for (const record of revisions.store.history.filter(({ status }) => status === 'deployed')) {
    await revisions.setStatus(client, record, 'superseded');
  }
  await revisions.update(client, journal.stored, {
    info: { status: 'deployed', description },
    hooks: journal.hooks,
    marks: { tests },
  });
}

async function markFailed(context: RolloutContext, journal: Journal, lead: string, failure: Failure): Promise<void> {
  const description = `${lead}: ${context.redactor.redact(failure.message)}`.slice(0, MAX_DESCRIPTION_LENGTH);
  await context.revisions.update(context.client, journal.stored, {
    info: { status: 'failed', description },
    hooks: journal.hooks,
    marks: { failure: failure.reason, ...(failure.reason === 'TestFailed' && { tests: 'failed' }) },
  });
}

/**
 * Takes a pending revision to deployed. It is safe to run again from the top, so resuming after a crash and retrying
 * after a failure are this same code. A fault of the release marks the revision failed; any other error leaves it pending.
 */
export async function runRevision(context: RolloutContext, run: Run): Promise<void> {
  const { settings } = context;
  const action = operationOf(run.stored.info);
  const wording = descriptions(action, context.id.name, run.stored.info.marks.restores);
  const journal: Journal = { stored: run.stored, hooks: (await unpackRelease(run.stored.packed))?.hooks ?? [] };
  context.redactor.addSecretsAmong(objectsOfHooks(journal.hooks).map((item) => item.object));
  const post = `post-${action}` as const;
  const { marks } = run.stored.info;
  try {
    if (run.isResumed && hasJobs(journal, post) && hasReached(marks, post) && !hasReached(marks, 'test'))
      await recordHookEdits(context, journal, []);
    const hooksRan = settings.hooks && (await runHooks(context, journal, `pre-${action}`));
    await applyAndPrune(context, run, journal, hooksRan);
    // Some charts' pods get ready only after a post hook, which Helm on its defaults runs without waiting for them.
    const yieldToHooks = settings.hooks && hasHooksToRun(journal, post);
    const readiness = settings.wait && (await waitUntilReady(context, { yieldToHooks }));
    if (await run.isOvertaken()) throw new HistoryChanged();
    const edited = settings.hooks && (await runPostHooks(context, journal, post));
    if (readiness === 'needsHooks' || (settings.wait && edited)) await waitUntilReady(context);
    const tests = action === 'rollback' ? undefined : await runTests(context, journal);
    await markDeployed(context, journal, wording.deployed, tests);
  } catch (error) {
    if (error instanceof Failure && error.reason !== 'ClusterUnavailable')
      await markFailed(context, journal, wording.failed, error);
    throw error;
  }
}
