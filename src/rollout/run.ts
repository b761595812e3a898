import { Failure } from '../api/failure.js';
import { liveRevisions, type RecordInfo } from '../helm/history.js';
import { parseManifest } from '../helm/manifest.js';
import { hooksFor } from '../helm/order.js';
import { HistoryChanged, type StoredRecord } from '../helm/records.js';
import { type Hook, unpackRelease } from '../helm/release.js';
import type { Permit } from '../objects/gate.js';
import { place, placeOwned } from '../objects/identity.js';
import type { RolloutContext } from './context.js';
import { applySteps, whenServed } from './converge.js';
import { type Journal, objectsOfHooks, runHooks } from './hooks.js';
import { deleteAll, leftovers, objectsIn } from './prune.js';
import { waitUntilReady } from './ready-wait.js';
import { type Step, survey } from './survey.js';

export type Action = 'install' | 'upgrade' | 'rollback';

export interface Run {
  stored: StoredRecord;
  /** The protected objects that it may delete. */
  covers: Permit['covers'];
  /** A survey made just before, which spares a second one. It is taken out, so that a wait does not hold it. */
  steps?: Step[] | undefined;
  /** Whether someone else has added a revision in the meantime. */
  isOvertaken(): Promise<boolean>;
}

const MAX_DESCRIPTION_LENGTH = 1000;

export function actionOf({ marks, status }: RecordInfo): Action {
  return (marks.action ?? status.replace('pending-', '')) as Action;
}

/** Helm's own wording for a revision's start and end. */
export function descriptions(
  action: Action,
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

async function applyAndPrune(context: RolloutContext, run: Run, hooks: Hook[], hooksRan: boolean): Promise<void> {
  const { info } = run.stored;
  const action = actionOf(info);
  const earlier = liveRevisions(context.revisions.store.history).filter((record) => record.revision < info.revision);
  const old = await objectsIn(context, earlier);
  let steps = hooksRan ? undefined : run.steps;
  run.steps = undefined;
  if (!steps) {
    const items = parseManifest((await unpackRelease(run.stored.packed))?.manifest ?? '');
    context.redactor.addSecretsAmong(items.map((item) => item.object));
    const unready = new Set((await context.tracker.health(context)).blockers.map((blocker) => blocker.id));
    steps = await survey(context, await placeOwned(context, items), {
      dryRun: action !== 'install',
      // A hook may have changed anything a moment ago, which the watches need not have seen yet.
      isCurrent: (placed) => !hooksRan && !unready.has(placed.id) && context.tracker.isCurrent(placed),
      previous: new Set(old.map((candidate) => candidate.id)),
      ahead: [],
      mayFold: true,
    });
  }
  const permit: Permit = { purpose: action === 'rollback' ? 'rollback' : 'upgrade', covers: run.covers };
  context.tracker.record = undefined;
  await applySteps(context, steps, permit);
  const objects = await Promise.all(steps.map((step) => whenServed(context, step.placed)));
  context.tracker.follow(context, info.uid, objects);
  // Those that ran before have already taken their objects over.
  const hooksToCome = context.settings.hooks && old.length > 0 ? hooksFor(hooks, `post-${action}`) : [];
  await deleteAll(context, leftovers(old, objects, await place(context, objectsOfHooks(hooksToCome))), permit);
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
  const action = actionOf(run.stored.info);
  const wording = descriptions(action, context.id.name, run.stored.info.marks.restores);
  const journal: Journal = { stored: run.stored, hooks: (await unpackRelease(run.stored.packed))?.hooks ?? [] };
  context.redactor.addSecretsAmong(objectsOfHooks(journal.hooks).map((item) => item.object));
  try {
    const hooksRan = settings.hooks && (await runHooks(context, journal, `pre-${action}`));
    await applyAndPrune(context, run, journal.hooks, hooksRan);
    if (settings.wait) await waitUntilReady(context);
    if (await run.isOvertaken()) throw new HistoryChanged();
    if (settings.hooks) await runHooks(context, journal, `post-${action}`);
    const tests = action === 'rollback' ? undefined : await runTests(context, journal);
    await markDeployed(context, journal, wording.deployed, tests);
  } catch (error) {
    if (error instanceof Failure && error.reason !== 'ClusterUnavailable')
      await markFailed(context, journal, wording.failed, error);
    throw error;
  }
}
