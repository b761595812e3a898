import { Failure } from '../../api/failure.js';
import { ownerMarks, type RecordInfo } from '../../helm/records/history.js';
import { renderDigest } from '../../helm/records/release.js';
import { HistoryChanged, RecordStore } from '../../helm/records/store.js';
import type { Inputs } from '../decide/snapshot.js';
import { trustHistory } from '../observe/records.js';
import { type ActionContext, inputMarks } from './context.js';
import { proveFound, whyAdoptionUpgrades } from './no-revision.js';
import { areHookEditsLive } from './proof.js';
import { withChart } from './roll-out.js';

/** Trusts a revision that was there before its resource, if a render of the spec proves it. Its hooks become that render's. */
async function checkFound(context: ActionContext, record: RecordInfo, inputs: Inputs): Promise<void> {
  const { client, revisions, store } = context;
  const { revision } = record;
  const { stored, release, summary } = await revisions.load(client, record);
  if (!release) throw new HistoryChanged();
  const { proof, fresh } = await proveFound(context, record, release, inputs, (work) =>
    withChart(context, inputs, work),
  );
  const hasEdits = proof !== 'differs' && (await areHookEditsLive(context, release));
  context.signal.throwIfAborted();
  if (hasEdits) context.remember({ hookEdits: summary.hookEdits });
  if (proof !== 'proved') return store.dispatch({ kind: 'checked', revision, check: proof });
  const hooks = fresh.hooks ?? [];
  const digest = renderDigest({ ...release, hooks });
  store.dispatch({ kind: 'trusted', renders: [{ revision, digest }], history: revisions.store.history });
  if (digest === summary.digest) return;
  await context.saveState();
  await revisions.store.update(client, stored, { hooks });
}

/** Takes over a release by labelling its newest record. If that has other inputs, the next pass upgrades it. */
export async function adopt(context: ActionContext, inputs: Inputs): Promise<void> {
  const { client, revisions } = context;
  const newest = revisions.store.history.at(-1);
  if (!newest) return;
  if (context.snapshot.unproven.has(newest.revision)) return checkFound(context, newest, inputs);
  const why = await whyAdoptionUpgrades(context, inputs, (work) => withChart(context, inputs, work));
  if (!context.ledger().renders?.length) await trustHistory(context);
  context.store.dispatch({ kind: 'consented' });
  await context.saveState();
  context.signal.throwIfAborted();
  // Marks that Helm's CLI copied from an earlier revision must not become this one's.
  const unmarked = {
    action: newest.marks.action,
    inputs: undefined,
    looseInputs: undefined,
    spec: undefined,
    // A rollback that is still asked for has been served.
    restores: context.ledger().hold && newest.marks.restores,
    undoes: undefined,
    tests: undefined,
    progress: undefined,
    wasDeployed: newest.marks.wasDeployed,
  };
  const marks = {
    ...unmarked,
    ...(why ? ownerMarks(context.owner) : inputMarks(context, inputs)),
    revision: String(newest.revision),
  };
  await revisions.store.mark(client, newest, marks);
  context.announce(
    'Adopted',
    `Adopted revision ${newest.revision}${why ? `; it will be upgraded to match the spec, since ${why}` : ' as it is'}`,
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
    const namespace = (await revisions.store.unpack(record))?.namespace ?? id.namespace;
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
