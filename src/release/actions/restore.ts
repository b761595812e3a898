import { ownerMarks } from '../../helm/records/history.js';
import { HistoryChanged } from '../../helm/records/store.js';
import type { Task } from '../decide/decision.js';
import { vouchedRender } from '../state/state.js';
import type { ActionContext } from './context.js';
import { drive, type Pending, writeRevision } from './drive.js';

type Restore = Extract<Task, { kind: 'restore' }>;

async function copyRevision(context: ActionContext, { record, cause, subject }: Restore): Promise<Pending> {
  const { release } = await context.revisions.load(context.client, record);
  if (!release) throw new HistoryChanged();
  const { inputs, spec, chart, redeploy } = record.marks;
  const marks = { ...ownerMarks(context.owner), inputs, spec, chart, redeploy };
  const vouched = vouchedRender(context.notes, record.revision);
  if (cause === 'retry') return writeRevision(context, { release, action: 'upgrade', marks, terms: { ...vouched } });
  const rollback = { restores: String(record.revision), undoes: cause === 'failure' ? subject : undefined };
  return writeRevision(context, {
    release,
    action: 'rollback',
    marks: { ...marks, ...rollback },
    terms: { crds: vouched?.crds },
  });
}

/** Puts a stored render into a new revision: a rollback, or the retry that follows an automatic one. */
export async function restore(context: ActionContext, task: Restore): Promise<void> {
  await drive(context, await copyRevision(context, task));
}
