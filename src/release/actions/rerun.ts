import { Failure } from '../../api/failure.js';
import { isPending, type RecordInfo } from '../../helm/records/history.js';
import { renderDigest } from '../../helm/records/release.js';
import { render } from '../../plan/render.js';
import { operationOf } from '../../rollout/records.js';
import type { Inputs } from '../decide/snapshot.js';
import { trustedRender } from '../state/state.js';
import type { ActionContext } from './context.js';
import { drive, reopen } from './drive.js';
import { rollOut, withChart } from './roll-out.js';

/** Whether the chart now renders differently, and steadily so: a `lookup` has found its object, say. */
async function rendersDifferently(context: ActionContext, record: RecordInfo, inputs: Inputs): Promise<boolean> {
  const position = { revision: record.revision, upgrade: operationOf(record) === 'upgrade' };
  try {
    return await withChart(context, inputs, async (renderInputs) => {
      const digest = renderDigest(await render(context, renderInputs, position));
      return (
        digest !== trustedRender(context.store.state, record.revision)?.digest &&
        digest === renderDigest(await render(context, renderInputs, position))
      );
    });
  } catch (error) {
    // The stored render needs no source and no helm.
    if (error instanceof Failure) return false;
    throw error;
  }
}

/** Runs a stored revision again from the top: one left pending, or one that failed. */
export async function rerun(context: ActionContext, record: RecordInfo): Promise<void> {
  const { snapshot, client, revisions } = context;
  const { inputs } = snapshot.wanted;
  if (isPending(record))
    return drive(context, { stored: await revisions.store.read(client, record.revision), isResumed: true });
  const fixed =
    record.marks.restores || trustedRender(snapshot.state, record.revision)?.approved || snapshot.health?.length === 0;
  if (inputs && !fixed && (await rendersDifferently(context, record, inputs))) return rollOut(context, inputs);
  await drive(context, await reopen(context, await revisions.store.read(client, record.revision), operationOf(record)));
}
