import type { History } from '../helm/history.js';
import { installBatches } from '../helm/order.js';
import { describe, type ObjectRef } from '../kube/objects.js';
import { type Candidate, deleteThroughGate, type Permit } from '../objects/gate.js';
import { addressOf } from '../objects/identity.js';
import { type Rejection, refusal, rejectionFrom } from '../objects/rejections.js';
import type { ReleaseAccess, RolloutContext } from './context.js';
import type { Revisions } from './revisions.js';
import { allSettled } from './waits.js';

export async function toCandidates(
  access: ReleaseAccess,
  refs: readonly (ObjectRef & { keep?: boolean })[],
): Promise<Candidate[]> {
  const addresses = await allSettled(refs.map((ref) => addressOf(access, ref)));
  // The newest manifest that has an object says whether to keep it.
  const entries = addresses.flatMap((address, index) =>
    address ? [[address.id, { ...address, keep: refs[index]?.keep }] as const] : [],
  );
  return [...new Map(entries).values()];
}

/** Every object that these revisions name and whose kind still exists. */
export async function objectsIn(
  context: ReleaseAccess & { revisions: Revisions },
  records: History,
): Promise<Candidate[]> {
  const summaries = await allSettled(records.map((record) => context.revisions.summary(context.client, record)));
  return toCandidates(
    context,
    summaries.flatMap((summary) => summary.objects),
  );
}

/** The old objects that a revision does not have. `hooks` are the objects of the hooks that it runs. */
export function leftovers(
  old: readonly Candidate[],
  wanted: readonly { id: string }[],
  hooks: readonly { id: string }[] = [],
): Candidate[] {
  const wantedIds = new Set(wanted.map(({ id }) => id));
  return old
    .filter(({ id }) => !wantedIds.has(id))
    .map((candidate) => ({ ...candidate, becomesHook: hooks.some(({ id }) => id === candidate.id) }));
}

/** Deletes kind by kind, against the order of installation. Gives the objects whose deletion has begun. */
export async function deleteAll(
  context: RolloutContext,
  candidates: readonly Candidate[],
  permit: Permit,
): Promise<Candidate[]> {
  const deleted: Candidate[] = [];
  const spared: string[] = [];
  const rejections: Rejection[] = [];
  const remove = async (candidate: Candidate): Promise<void> => {
    try {
      const judgement = await deleteThroughGate(context, candidate, permit);
      if (judgement.verdict === 'allowed') deleted.push({ ...candidate, uid: judgement.live.metadata.uid });
      if (judgement.verdict === 'protected' || judgement.verdict === 'kept') spared.push(describe(candidate.ref));
    } catch (error) {
      rejections.push(rejectionFrom(candidate.ref, error));
    }
  };
  for (const batch of installBatches(candidates, (candidate) => candidate.ref.kind).reverse())
    await allSettled(batch.map(remove));
  if (spared.length > 0)
    context.warn('ObjectsKept', `Left in place, being protected or marked keep: ${spared.sort().join(', ')}`);
  if (rejections.length > 0) throw refusal(rejections);
  return deleted;
}
