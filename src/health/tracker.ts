import type { Problem } from '../api/failure.js';
import { compactCopy, fingerprint } from '../api/json.js';
import type { Selectable } from '../api/selector.js';
import { AUTOSCALERS, isKind, isNewer, keyOf } from '../kube/objects.js';
import { allSettled } from '../kube/timing.js';
import type { Subscription } from '../kube/watch-pool.js';
import type { Applied } from '../objects/apply/apply.js';
import { type Address, type Placed, readLive } from '../objects/identity.js';
import { needsFolding } from '../objects/managed-fields.js';
import type { DiagnosisAccess, ReleaseAccess } from './access.js';
import { toWatched, type WatchedObject } from './cluster.js';
import { Diagnosis } from './diagnosis/diagnosis.js';
import { checkFor, judgeHealth } from './readiness/checks.js';
import { isUnbound, MISSING, READY, type UnreadyObject, type Verdict, verdictOf } from './readiness/verdicts.js';

/** The state in which an object was last found to be as the revision wants it. */
interface Verified {
  watched: WatchedObject;
  /** Whether Helm owned all the chart's fields, so that an edit to one shows in `ownFields`. */
  isOwned: boolean;
  /** Whether every field was exactly the chart's, so that applying it again would change nothing. */
  isExact: boolean;
}

export interface Tracked extends Address {
  labels: Selectable['metadata']['labels'];
  /** Of the object as the revision wants it. */
  wanted: string;
  /** Undefined until it has been seen; null when it does not exist. */
  seen?: WatchedObject | null | undefined;
  verified?: Verified | undefined;
  /** While its count is left to an autoscaler, which may be deleted. */
  autoscalers?: { close(): void } | undefined;
  subscription: Subscription<WatchedObject>;
  /** The last verdict on the live object, with what it was made from. */
  judged?: { from: string; verdict: Verdict };
}

export interface Health {
  blockers: UnreadyObject[];
  problems: Problem[];
  /** There are blockers, and each only waits for pods that are starting. */
  isStarting: boolean;
}

/** Follows the objects of one revision through the shared watches: for the rollout's wait, then for health and drift. */
export class Tracker {
  /** The UID of the record whose objects are followed. */
  record: string | undefined;
  readonly #entries = new Map<string, Tracked>();
  #listeners: readonly (() => void)[] = [];
  /** Only while some object is not ready. */
  #diagnosis: Diagnosis | undefined;

  /** `isCrowded`: many rollouts are under way, and slow each other. */
  constructor(private readonly isCrowded?: () => boolean) {}

  get entries(): Tracked[] {
    return [...this.#entries.values()];
  }

  /** Called when health or drift may have changed. */
  listen(listener: () => void): () => void {
    this.#listeners = this.#listeners.concat(listener);
    return () => {
      this.#listeners = this.#listeners.filter((other) => other !== listener);
    };
  }

  /** Follows these objects and no others. What is known of one that stays the same is kept. */
  follow(access: ReleaseAccess, record: string, objects: readonly (Placed & Address)[]): void {
    const ids = new Set(objects.map((placed) => placed.id));
    for (const placed of objects) this.add(access, placed);
    for (const { id } of this.entries) if (!ids.has(id)) this.#drop(id);
    this.record = record;
  }

  add(access: ReleaseAccess, placed: Placed & Address): Tracked {
    const { resource, object } = placed;
    const wanted = fingerprint(object);
    const old = this.#entries.get(placed.id);
    if (old?.wanted === wanted) return old;
    const { id, ref, labels, release } = compactCopy({
      id: placed.id,
      ref: placed.ref,
      labels: object.metadata.labels,
      release: keyOf(access.id),
    });
    const subscription = access.cluster.watches.subscribe(resource, ref.namespace, { name: ref.name }, (_, last) => {
      if (this.#update(entry, release, last)) this.#notify();
    });
    const entry: Tracked = { id, ref, resource, labels, wanted, subscription, seen: undefined, verified: undefined };
    this.#drop(id);
    this.#entries.set(id, entry);
    this.#update(entry, release);
    return entry;
  }

  /** Takes the reply to an apply, which is ahead of the watch. */
  applied(access: ReleaseAccess, placed: Placed & Address, result: Applied): void {
    const entry = this.add(access, placed);
    entry.seen = { ...toWatched(result.object), verdict: verdictOf(result.object) };
    this.verified(access, entry, result);
    this.#update(entry, keyOf(access.id));
  }

  /** Records that a live object has no drift. `isSame`: it has nothing that is ignored either. */
  verified(access: ReleaseAccess, entry: Tracked, result: Applied, isSame = true): void {
    const { object, isOwned, dropped, isAutoscaled } = result;
    const isExact = isSame && isOwned && dropped.length === 0 && !isAutoscaled && !needsFolding(object);
    const { seen } = entry;
    const isSeen = seen?.stamp !== undefined && seen.resourceVersion === object.metadata.resourceVersion;
    entry.verified = { watched: isSeen ? seen : toWatched(object), isOwned, isExact };
    const onChange = (_name?: string, deleted?: WatchedObject): void => {
      if (!deleted) return;
      entry.verified = undefined;
      this.#notify();
    };
    entry.autoscalers?.close();
    entry.autoscalers = isAutoscaled
      ? access.cluster.watches.subscribe(AUTOSCALERS, entry.ref.namespace, { all: true }, onChange)
      : undefined;
  }

  /** Whether exactly this object was applied, and its content is known to be the same since. */
  isCurrent(placed: Placed): boolean {
    const entry = this.#entries.get(placed.id);
    const isKnown = entry?.verified?.isExact && entry.subscription.informed;
    return Boolean(isKnown && entry.wanted === fingerprint(placed.object) && this.isAsVerified(placed.id, entry.seen));
  }

  isAsVerified(id: string, seen: WatchedObject | null | undefined): boolean {
    return seen?.stamp !== undefined && seen.stamp === this.#entries.get(id)?.verified?.watched.stamp;
  }

  /** Has drift looked for again in each object that was not exactly the chart's, since the reason may have ended. */
  doubtInexact(): void {
    for (const entry of this.entries) if (!entry.verified?.isExact) entry.verified = undefined;
  }

  /** One digest by which `restore` can tell, after a restart, that nothing has drifted. */
  baselineDigest(): string | undefined {
    return this.entries.every((entry) => entry.verified?.isOwned && !entry.autoscalers && isUntouched(entry))
      ? this.#seenDigest()
      : undefined;
  }

  async restore(digest: string | undefined): Promise<void> {
    await Promise.all(this.entries.map((entry) => entry.subscription.started()));
    if (digest !== this.#seenDigest()) return;
    for (const entry of this.entries)
      if (entry.seen) entry.verified ??= { watched: entry.seen, isOwned: true, isExact: false };
  }

  /** `ledger.made`, brought up to date. An object without its marks is known by nothing else, so it keeps all. */
  made(before = ''): string | undefined {
    const uids = this.entries.flatMap(({ seen }) => seen?.uid ?? []);
    const known = new Set(before.split(' '));
    if (uids.every((uid) => known.has(uid))) return before || undefined;
    const isComplete = this.entries.every(({ seen }) => seen === null || seen?.uid);
    return [...new Set([...(isComplete ? [] : known), ...uids])].join(' ').trim();
  }

  /** Reads, as the release's account, whatever the watches cannot tell. */
  async health(access: DiagnosisAccess): Promise<Health> {
    const entries = this.entries;
    const verdicts = await allSettled(entries.map((entry) => this.#verdict(access, entry)));
    const blockers = entries.flatMap(({ id, ref, resource }, index) => {
      const verdict = verdicts[index] ?? READY;
      return verdict.state === 'ready' ? [] : [{ id, ref, resource, verdict }];
    });
    if (blockers.length === 0) this.#endDiagnosis();
    else this.#diagnosis ??= new Diagnosis(() => this.#notify(), this.isCrowded);
    const diagnosis = this.#diagnosis;
    const isStarting = diagnosis !== undefined && blockers.every((blocker) => diagnosis.isStarting(blocker));
    return { blockers, problems: diagnosis?.explain(access, blockers) ?? [], isStarting };
  }

  /** Like `health`, but it looks at the pods now rather than soon. */
  async diagnose(access: DiagnosisAccess): Promise<Health> {
    await this.health(access);
    await this.#diagnosis?.diagnose();
    return this.health(access);
  }

  clear(): void {
    for (const { id } of this.entries) this.#drop(id);
    this.#endDiagnosis();
    this.record = undefined;
  }

  #endDiagnosis(): void {
    this.#diagnosis?.stop();
    this.#diagnosis = undefined;
  }

  #seenDigest(): string {
    return fingerprint(this.entries.map((entry) => `${entry.wanted}${entry.seen?.ownFields}`).sort());
  }

  #drop(id: string): void {
    this.#entries.get(id)?.subscription.close();
    this.#entries.get(id)?.autoscalers?.close();
    this.#entries.delete(id);
  }

  #notify(): void {
    for (const listener of this.#listeners) listener();
  }

  /** Takes the watch's word, unless it is behind ours. Says whether anything changed. */
  #update(entry: Tracked, release: string, last?: WatchedObject): boolean {
    const { subscription, seen } = entry;
    const watched = subscription.get(entry.ref.name);
    if (!subscription.informed) {
      entry.seen = undefined;
      return true;
    }
    if (isNewer(seen?.resourceVersion, watched?.resourceVersion ?? subscription.resourceVersion)) return false;
    if (watched ? watched.resourceVersion === seen?.resourceVersion : seen === null) return false;
    const final = last?.verdict ?? seen?.verdict;
    if (!watched && final) entry.judged = { from: '', verdict: final };
    // The watch has the operator's rights, so it may tell only of the release's own objects.
    entry.seen = watched?.release === release ? watched : watched ? undefined : null;
    return true;
  }

  async #verdict(access: ReleaseAccess, entry: Tracked): Promise<Verdict> {
    const check = checkFor(access.settings, selectableOf(entry));
    const { seen } = entry;
    const byWatch = check ? undefined : seen?.verdict;
    if (byWatch && !isUnbound(byWatch)) return byWatch;
    const from = (watched: WatchedObject): string => `${watched.resourceVersion}${check?.ready}${check?.failed}`;
    if (seen && entry.judged?.from === from(seen)) return entry.judged.verdict;
    const live = seen === null ? undefined : await readLive(access, entry);
    if (entry.seen === undefined) entry.seen = live ? toWatched(live) : null;
    if (!live) return check?.ready === 'true' ? READY : verdictOnMissing(entry);
    entry.judged = { from: from(toWatched(live)), verdict: await judgeHealth(access, live, check) };
    return entry.judged.verdict;
  }
}

export function selectableOf({ ref: { apiVersion, kind, name, namespace }, labels }: Tracked): Selectable {
  return { apiVersion, kind, metadata: { name, namespace, labels } };
}

/** Whether the chart's fields are as verified: nothing has changed, or others have written and took none of them. */
export function isUntouched({ seen, verified }: Tracked): boolean {
  if (!verified || seen?.stamp === undefined) return false;
  const { watched, isOwned } = verified;
  if (seen.stamp === watched.stamp) return true;
  return isOwned && seen.ownFields === watched.ownFields && seen.otherWriters !== watched.otherWriters;
}

/** A finished Job may be cleaned up at once, so its last state stands. */
function verdictOnMissing({ ref, judged }: Tracked): Verdict {
  if (!isKind(ref, 'Job.batch')) return MISSING;
  const last = judged?.verdict ?? READY;
  return last.state === 'waiting'
    ? { state: 'failed', reason: 'Missing', message: 'it was deleted before it finished' }
    : last;
}
