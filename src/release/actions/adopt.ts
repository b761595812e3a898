import { Failure } from '../../api/failure.js';
import type { TrustedRender } from '../../api/status.js';
import { ownerMarks, type RecordInfo } from '../../helm/records/history.js';
import { unpackRelease } from '../../helm/records/release.js';
import { RecordStore } from '../../helm/records/store.js';
import { isRenderOf } from '../../plan/same-render.js';
import type { Inputs } from '../decide/snapshot.js';
import { trust } from '../state/state.js';
import { type ActionContext, inputMarks } from './context.js';
import { withChart } from './roll-out.js';

/** Lists every record as it is now. Adopting is consent to what is there, and so is creating the resource afresh. */
export async function trustHistory({ client, revisions, state }: ActionContext): Promise<void> {
  const { history } = revisions.store;
  const renders: TrustedRender[] = [];
  for (const record of history) {
    const { digest, hookEdits } = await revisions.summary(client, record);
    state.ledger.hookEdits = hookEdits;
    if (digest) renders.push({ revision: record.revision, digest });
  }
  trust(state, history, renders);
}

async function isAsWanted(context: ActionContext, record: RecordInfo, inputs: Inputs): Promise<boolean> {
  if (record.status !== 'deployed') return false;
  if (record.marks.inputs === inputs.digest) return true;
  if (context.requests.redeploy && record.marks.redeploy !== inputs.redeploy) return false;
  const { release: stored } = await context.revisions.load(context.client, record);
  return (
    stored !== undefined && withChart(context, inputs, (renderInputs) => isRenderOf(context, stored, renderInputs))
  );
}

/** Takes over a release by labelling its newest record. If that has other inputs, the next pass upgrades it. */
export async function adopt(context: ActionContext, inputs: Inputs): Promise<void> {
  const { client, revisions } = context;
  const newest = revisions.store.history.at(-1);
  if (!newest) return;
  // Consent covers what was there at first. A standing annotation must not make a record trusted that is forged later.
  const isFirst = !context.state.ledger.renders?.length;
  const trusted = isFirst || context.snapshot.trusted.has(newest.revision);
  const same = trusted && (await isAsWanted(context, newest, inputs));
  if (isFirst) await trustHistory(context);
  await context.saveState();
  context.signal.throwIfAborted();
  // Marks that Helm's CLI copied from an earlier revision must not become this one's.
  const unmarked = {
    inputs: undefined,
    spec: undefined,
    restores: undefined,
    undoes: undefined,
    tests: undefined,
    progress: undefined,
  };
  const marks = {
    ...unmarked,
    ...(same ? inputMarks(context, inputs) : ownerMarks(context.owner)),
    revision: String(newest.revision),
  };
  await revisions.store.mark(client, newest, marks);
  context.announce(
    'Adopted',
    `Adopted revision ${newest.revision}${same ? ' as it is' : '; it will be upgraded to match the spec'}`,
  );
}

/** Moves a release's records into its target namespace, where the helm CLI looks for them. All are copied first. */
export async function moveRecords({ client, revisions, id, announce }: ActionContext, from: string): Promise<void> {
  const origin = new RecordStore({ name: id.name, namespace: from });
  const records = await origin.refresh(client);
  const stored = await Promise.all(records.map(({ revision }) => origin.read(client, revision)));
  const missing = stored.filter(
    ({ info }) => !revisions.store.history.some(({ revision }) => revision === info.revision),
  );
  for (const record of stored) {
    const { revision } = record.info;
    const namespace = (await unpackRelease(record.packed))?.namespace ?? id.namespace;
    if (namespace !== id.namespace) {
      throw new Failure(
        'InvalidSpec',
        `the records in ${from} are of a release in ${namespace}; create the HelmRelease with that targetNamespace`,
      );
    }
    if (!missing.includes(record) && (await revisions.store.read(client, revision)).packed !== record.packed) {
      throw new Failure(
        'ReleaseExists',
        `${from} and ${id.namespace} hold different records of revision ${revision}; remove one set`,
      );
    }
  }
  for (const record of missing) await revisions.store.copy(client, record);
  for (const record of records) await origin.delete(client, record);
  announce('RecordsMoved', `Moved ${records.length} release records from ${from} to ${id.namespace}`);
}
