import { formatDuration } from '../api/duration.js';
import { Failure, type Problem } from '../api/failure.js';
import { MISSING, verdictOf } from '../health/readiness/verdicts.js';
import type { KubeObject } from '../kube/objects.js';
import { allSettled, Bell } from '../kube/timing.js';
import { type Address, readLive } from '../objects/identity.js';
import { problemWith, summarize } from '../objects/problems.js';
import type { RolloutContext } from './context.js';

/** Says what is still wrong with the live object, or undefined when the wait for it is over. */
type Check<A> = (live: KubeObject | undefined, address: A) => Pick<Problem, 'reason' | 'message'> | undefined;

/** Reads each object, and again whenever it changes, until all pass. Throws `NotReady` after the release's timeout. */
async function waitForAll<A extends Address>(
  context: RolloutContext,
  addresses: readonly A[],
  check: Check<A>,
): Promise<void> {
  const { timeoutMs } = context.settings;
  const deadline = Date.now() + timeoutMs;
  const bell = new Bell();
  const due = new Set(addresses);
  const blocked = new Map<A, Problem>();
  const subscriptions = new Map<A, { close(): void }>();
  const look = async (address: A): Promise<void> => {
    const cause = check(await readLive(context, address), address);
    const { namespace, name } = address.ref;
    if (!cause) return void blocked.delete(address);
    blocked.set(address, problemWith(address.ref, cause));
    if (subscriptions.has(address)) return;
    const recheck = (): void => {
      due.add(address);
      bell.ring();
    };
    subscriptions.set(address, context.cluster.watches.subscribe(address.resource, namespace, { name }, recheck));
    // It may have changed between the read and the subscription.
    recheck();
  };
  try {
    for (;;) {
      const batch = [...due];
      due.clear();
      await allSettled(batch.map(look));
      const problems = addresses.flatMap((address) => blocked.get(address) ?? []);
      if (problems.length === 0) return;
      if (Date.now() >= deadline)
        throw new Failure('NotReady', `After ${formatDuration(timeoutMs)}, ${summarize(problems)}`, { problems });
      context.report({ message: `Waiting for ${summarize(problems)}`, problems });
      await context.revisions.store.allowance.idle(bell.wait(deadline - Date.now(), context.signal), context.signal);
    }
  } finally {
    for (const subscription of subscriptions.values()) subscription.close();
  }
}

export function waitUntilGone(
  context: RolloutContext,
  deleted: readonly (Address & { uid?: string | undefined })[],
): Promise<void> {
  return waitForAll(context, deleted, (live, { uid }) => {
    if (!live || live.metadata.uid !== uid) return undefined;
    const finalizers = live.metadata.finalizers?.join(', ');
    const message = finalizers ? `its deletion waits for the finalizer ${finalizers}` : 'it is being deleted';
    return { reason: 'Terminating', message };
  });
}

export function waitUntilEstablished(context: RolloutContext, crds: readonly Address[]): Promise<void> {
  return waitForAll(context, crds, (live) => {
    const verdict = live ? verdictOf(live) : MISSING;
    return verdict.state === 'ready' ? undefined : verdict;
  });
}
