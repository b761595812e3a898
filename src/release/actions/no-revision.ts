import { sameJson } from '../../api/json.js';
import type { RecordInfo } from '../../helm/records/history.js';
import type { Release } from '../../helm/records/release.js';
import type { PlanContext } from '../../plan/context.js';
import { type RenderInputs, render } from '../../plan/render.js';
import { restatesRevision, whyNotRenderOf } from '../../plan/same-render.js';
import { asDoubles } from '../../values/integers.js';
import { recordedValues } from '../../values/recorded.js';
import { ownNewest } from '../decide/facts.js';
import type { Inputs, Snapshot } from '../decide/snapshot.js';
import { type Proof, proveManifest } from './proof.js';

/* The cases in which only a render can tell that new inputs need no revision. The operator and `diff` both ask. */

type Context = PlanContext & { snapshot: Snapshot };
type WithChart = <T>(work: (renderInputs: RenderInputs) => Promise<T>) => Promise<T>;

/** Compares a revision that was there before its resource with a render of the inputs in its place. */
export async function proveFound(
  context: Context,
  { revision, marks }: RecordInfo,
  stored: Release,
  inputs: Inputs,
  withChart: WithChart,
): Promise<{ proof: Proof; fresh: Release }> {
  const rendered = Number(marks.restores) || revision;
  const position = { revision: rendered, upgrade: rendered > 1 && marks.action !== 'install' };
  return withChart(async (renderInputs) => {
    const renderNow = (): Promise<Release> => render(context, renderInputs, position);
    const fresh = await renderNow();
    const proof = await proveManifest(context, stored, fresh, renderNow);
    // Values that come from the record itself would prove any manifest that was made from them.
    const hasOwnValues = inputs.hasReused || !sameJson(stored.config ?? {}, fresh.config ?? {});
    return { proof: proof === 'proved' && hasOwnValues ? 'plausible' : proof, fresh };
  });
}

/** Why the release that is to be adopted will be upgraded. Undefined if it already has these inputs. */
export async function whyAdoptionUpgrades(
  context: Context,
  inputs: Inputs,
  withChart: WithChart,
): Promise<string | undefined> {
  const { history, trusted, unproven, state, requests } = context.snapshot;
  const record = history.at(-1);
  const unreadable = 'its record cannot be read';
  if (record && unproven.has(record.revision)) {
    const { release } = await context.revisions.load(context.client, record);
    if (!release) return unreadable;
    const { proof } = await proveFound(context, record, release, inputs, withChart);
    return proof === 'differs' ? 'its objects differ from a render of the spec' : undefined;
  }
  if (record?.status !== 'deployed') return `it is ${record?.status ?? 'missing'}`;
  // Consent covers what was there at first. A standing annotation must not make a record trusted that is forged later.
  if (state.ledger.renders?.length && !trusted.has(record.revision)) return 'it was made after the first adoption';
  if (record.marks.inputs === inputs.digest) return undefined;
  if (requests.redeploy && record.marks.redeploy !== inputs.redeploy) return 'a redeploy is asked for';
  const { release: stored } = await context.revisions.load(context.client, record);
  return stored ? withChart((renderInputs) => whyNotRenderOf(context, stored, renderInputs)) : unreadable;
}

/** Whether the inputs differ from the deployed revision's only in types and nulls that make no difference to it. */
export async function restateDeployed(context: Context, inputs: Inputs, withChart: WithChart): Promise<boolean> {
  const record = ownNewest(context.snapshot);
  if (record?.status !== 'deployed' || context.snapshot.state.plan) return false;
  const deployed = record.marks.looseInputs ?? record.marks.inputs;
  const candidates = [{ digest: inputs.looseDigest, values: inputs.values }, inputs.untyped];
  const alike = candidates.find((candidate) => deployed && candidate?.digest === deployed);
  const release = alike && (await context.revisions.load(context.client, record)).release;
  if (!release) return false;
  // The digest proves the values, so only their types are taken from the record.
  const values = recordedValues({ ...release, config: asDoubles(alike.values) });
  return withChart((renderInputs) => restatesRevision(context, renderInputs, values));
}
