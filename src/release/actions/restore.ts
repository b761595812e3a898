import { ownerMarks } from '../../helm/records/history.js';
import { HistoryChanged } from '../../helm/records/store.js';
import type { Task } from '../decide/decision.js';
import { trustedRender } from '../state/state.js';
import type { ActionContext } from './context.js';
import { drive, type Pending, writeRevision } from './drive.js';

type Restore = Extract<Task, { kind: 'restore' }>;

async function copyRevision(context: ActionContext, { record, cause, subject }: Restore): Promise<Pending> {
  const { release } = await context.revisions.load(context.client, record);
  if (!release) throw new HistoryChanged();
  const { inputs, looseInputs, spec, chart, redeploy } = record.marks;
  const marks = { ...ownerMarks(context.owner), inputs, looseInputs, spec, chart, redeploy };
  const trusted = trustedRender(context.store.state, record.revision);
  if (cause === 'retry')
    return writeRevision(context, { release, action: 'upgrade', marks, terms: { ...trusted }, isCopy: true });
  const rollback = { restores: String(record.revision), undoes: cause === 'failure' ? subject : undefined };
  return writeRevision(context, {
    release,
    action: 'rollback',
    marks: { ...marks, ...rollback },
    terms: { crds: trusted?.crds, subcharts: trusted?.subcharts },
    isCopy: true,
  });
}

/** Puts a stored render into a new revision: a rollback, or the retry that follows an automatic one. */
export async function restore(context: ActionContext, task: Restore): Promise<void> {
  await drive(context, await copyRevision(context, task));
}
