import type { TrustedRender } from '../../api/status.js';
import { type Marks, nextRevision } from '../../helm/records/history.js';
import { fitRelease, type Release, renderDigest } from '../../helm/records/release.js';
import type { StoredRecord } from '../../helm/records/store.js';
import type { Preflight } from '../../plan/preflight.js';
import { PlanOutdated } from '../../plan/undone-edits.js';
import { ensureNamespace } from '../../rollout/namespace.js';
import { beginRevision, type Operation, trimHistory } from '../../rollout/records.js';
import { type Run, runRevision } from '../../rollout/run.js';
import { trustedRender } from '../state/state.js';
import type { ActionContext } from './context.js';
import { withChangeNoted } from './note-change.js';

export interface NewRevision {
  release: Release;
  action: Operation;
  marks: Marks;
  /** What status is to say of the render, besides its digest. */
  terms: Omit<TrustedRender, 'revision' | 'digest'>;
  preflight?: Preflight;
  /** The render is an earlier revision's. */
  isCopy?: boolean;
}

/** A pending revision, with nothing of its chart but the packed record. */
export type Pending = Pick<Run, 'stored' | 'preflight' | 'isResumed'>;

/** Lists a render in status as trusted, and only then writes its record. */
export async function writeRevision(
  context: ActionContext,
  { release, action, marks, terms, preflight, isCopy = false }: NewRevision,
): Promise<Pending> {
  const { store, revisions, settings, signal } = context;
  const { history } = revisions.store;
  const bare = await fitRelease({ ...release, version: nextRevision(history), windvane_change: undefined });
  const fitted = await withChangeNoted(context, bare, { ...marks, action }, isCopy ? release : undefined);
  signal.throwIfAborted();
  const renders = [{ ...terms, later: undefined, revision: fitted.version, digest: renderDigest(fitted) }];
  store.dispatch({ kind: 'trusted', renders, history });
  await context.saveState();
  if (settings.createNamespace && action === 'install') await ensureNamespace(context);
  const objects = preflight?.steps.map((step) => step.placed.object);
  const stored = await beginRevision(context, fitted, action, marks, objects);
  store.dispatch({ kind: 'recordWritten', history: revisions.store.history });
  return { stored, preflight };
}

/** Makes a failed revision pending again, as its next attempt. */
export async function reopen(
  { client, revisions }: ActionContext,
  stored: StoredRecord,
  action: Operation,
): Promise<Pending> {
  const marks = { attempt: String(Number(stored.info.marks.attempt ?? 1) + 1), tests: undefined, failure: undefined };
  return { stored: await revisions.update(client, stored, { info: { status: `pending-${action}` }, marks }) };
}

/** Closes a revision for good. Without its inputs it is not retried, so the next pass makes a new plan. */
async function abandon({ client, revisions, warn }: ActionContext, revision: number, why: string): Promise<void> {
  const info = { status: 'failed', description: `Interrupted: ${why}` } as const;
  const marks = { inputs: undefined, spec: undefined };
  await revisions.update(client, await revisions.store.read(client, revision), { info, marks });
  warn('PlanOutdated', `Revision ${revision} is given up and planned again, since ${why}`);
}

/** Takes a pending revision to deployed. It empties `pending.preflight`, so that it is not held through the wait. */
export async function drive(context: ActionContext, pending: Pending): Promise<void> {
  const { settings, store, observed } = context;
  const { revision, marks } = pending.stored.info;
  const unasked = settings.approval === 'Never' && !marks.undoes;
  const { approved, mayDelete = [], mayUndo = [], crds = [] } = trustedRender(store.state, revision) ?? {};
  const run = Object.assign(pending, {
    covers: unasked ? ('all' as const) : mayDelete,
    mayUndo: approved ? mayUndo : undefined,
    crds,
    isOvertaken: async () => (await observed.history()).at(-1)?.revision !== revision,
  });
  await trimHistory(context);
  try {
    await runRevision(context, run);
  } catch (error) {
    if (!(error instanceof PlanOutdated)) throw error;
    return abandon(context, revision, error.message);
  }
  await trimHistory(context);
}
