import { Failure } from '../../api/failure.js';
import { ownerMarks } from '../../helm/records/history.js';
import { unpackRelease } from '../../helm/records/release.js';
import { RecordStore } from '../../helm/records/store.js';
import type { Inputs } from '../decide/snapshot.js';
import { trustHistory } from '../observe/records.js';
import { type ActionContext, inputMarks } from './context.js';
import { isAdoptedAsItIs } from './no-revision.js';
import { withChart } from './roll-out.js';

/** Takes over a release by labelling its newest record. If that has other inputs, the next pass upgrades it. */
export async function adopt(context: ActionContext, inputs: Inputs): Promise<void> {
  const { client, revisions } = context;
  const newest = revisions.store.history.at(-1);
  if (!newest) return;
  const same = await isAdoptedAsItIs(context, inputs, (work) => withChart(context, inputs, work));
  if (!context.ledger().renders?.length) await trustHistory(context);
  await context.saveState();
  context.signal.throwIfAborted();
  // Marks that Helm's CLI copied from an earlier revision must not become this one's.
  const unmarked = {
    inputs: undefined,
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
