import { currentLife } from '../../helm/records/history.js';
import type { PlanContext } from '../../plan/context.js';
import type { RenderInputs } from '../../plan/render.js';
import { isRenderOf, restatesRevision } from '../../plan/same-render.js';
import type { Inputs, Snapshot } from '../decide/snapshot.js';

/* Two cases in which only a render can tell that new inputs need no revision. The operator and `diff` both ask. */

type Context = PlanContext & { snapshot: Snapshot };
type WithChart = (work: (renderInputs: RenderInputs) => Promise<boolean>) => Promise<boolean>;

/** Whether the release that is to be adopted already has these inputs. */
export async function isAdoptedAsItIs(context: Context, inputs: Inputs, withChart: WithChart): Promise<boolean> {
  const { history, trusted, state, requests } = context.snapshot;
  const record = history.at(-1);
  // Consent covers what was there at first. A standing annotation must not make a record trusted that is forged later.
  if (record?.status !== 'deployed' || (state.ledger.renders?.length && !trusted.has(record.revision))) return false;
  if (record.marks.inputs === inputs.digest) return true;
  if (requests.redeploy && record.marks.redeploy !== inputs.redeploy) return false;
  const { release: stored } = await context.revisions.load(context.client, record);
  return stored !== undefined && withChart((renderInputs) => isRenderOf(context, stored, renderInputs));
}

/** Whether the inputs differ from the deployed revision's only in types and nulls that make no difference to it. */
export async function restateDeployed(context: Context, { untyped }: Inputs, withChart: WithChart): Promise<boolean> {
  const { history, trusted, state } = context.snapshot;
  const record = currentLife(history).at(-1);
  if (record?.status !== 'deployed' || !trusted.has(record.revision) || state.plan) return false;
  if (!untyped || record.marks.inputs !== untyped.digest) return false;
  return withChart((renderInputs) => restatesRevision(context, renderInputs, untyped.values));
}
