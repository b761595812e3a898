import { currentLife } from '../../helm/records/history.js';
import { restatesRevision } from '../../plan/same-render.js';
import type { Inputs } from '../decide/snapshot.js';
import { type ActionContext, inputMarks } from './context.js';
import { withChart } from './roll-out.js';

/** Marks the deployed revision with inputs that only restate its own, and says whether it did. */
export async function keepRevision(context: ActionContext, inputs: Inputs): Promise<boolean> {
  const { client, revisions, snapshot } = context;
  const record = currentLife(revisions.store.history).at(-1);
  const { untyped } = inputs;
  if (record?.status !== 'deployed' || !snapshot.trusted.has(record.revision) || snapshot.state.plan) return false;
  if (!untyped || record.marks.inputs !== untyped.digest || record.marks.revision !== String(record.revision))
    return false;
  if (!(await withChart(context, inputs, (renderInputs) => restatesRevision(context, renderInputs, untyped.values))))
    return false;
  context.signal.throwIfAborted();
  await revisions.store.mark(client, record, inputMarks(context, inputs));
  return true;
}
