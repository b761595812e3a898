/**
 * What is news to a Notifier's receiver: the difference between the resources as they are and the ledger. It needs no
 * history, so a new leader comes to the same answer.
 */
import { digestOf } from '../api/json.js';
import { matchesLabels } from '../api/label-selector.js';
import {
  DEFAULT_EVENTS,
  type EventType,
  type LedgerEntry,
  type NotifierLedger,
  type OutboxEvent,
  type Scope,
} from '../api/notifier.js';
import type { Fact, Notice, Subject } from './subject.js';
import { type Speaker, tellerOf } from './teller.js';

/** From the mildest. Once told, a trouble is news again only when it gets graver. */
export const TROUBLES: readonly string[] = ['Unhealthy', 'Failed', 'Stalled'] satisfies EventType[];

/** An object in etcd may have 1.5 MiB. What does not fit here is still news after the next delivery. */
const MAX_OUTBOX_BYTES = 400_000;

export interface Situation {
  scope: Scope;
  subjects: readonly Subject[];
  /** Whether the Notifier would hear of a namespace under a scope. */
  reaches(scope: Scope, namespace: string): boolean;
  /** When the Notifier was created, and the present. Epoch ms. */
  createdAt: number;
  now: number;
  steadyMs: number;
  /** The receiver may work, so what was given up and is still true is told again. */
  mayResend: boolean;
}

/** An event, and what its entry becomes once it is in the outbox. */
export interface News {
  event: OutboxEvent;
  entry: LedgerEntry | undefined;
  /** The entries whose own events this one stands for. */
  also: LedgerEntry[];
}

export interface Review {
  /** With all changes that need no message. */
  ledger: NotifierLedger;
  news: News[];
  /** When something will have lasted long enough to be news. */
  until: number | undefined;
}

const keyOf = ({ about }: Subject, topic: string): string => `${about.uid.replaceAll('-', '').slice(0, 12)}/${topic}`;

/** A selected set, with the news of its trouble. */
type SetInView = Speaker & { news: News | undefined };

class Reviewer {
  readonly entries = new Map<string, LedgerEntry>();
  readonly news: News[] = [];
  until: number | undefined;
  readonly #before: Map<string, LedgerEntry>;
  readonly #pending: Set<string>;
  /** By namespace and lineage. */
  readonly #sets = new Map<string, SetInView>();

  constructor(
    private readonly ledger: NotifierLedger,
    private readonly situation: Situation,
  ) {
    this.#before = new Map(ledger.entries?.map((entry) => [entry.key, entry]));
    this.#pending = new Set(ledger.outbox?.filter(({ type }) => TROUBLES.includes(type)).map(({ key }) => key));
  }

  /** A set must come before its HelmReleases. */
  look(subject: Subject): void {
    if (!this.#selects(this.situation.scope, subject)) return;
    const { about, membership } = subject;
    const set = membership && this.#sets.get(`${about.namespace}/${membership.lineage}`);
    const trouble = this.#trouble(subject, set);
    const deployed = this.#fact(subject, 'deployed', 'Deployed', { isSilent: Boolean(set) });
    const news = [this.#fact(subject, 'approval', 'AwaitingApproval'), this.#fact(subject, 'drift', 'Drifted')];
    if (trouble?.event.type === 'Recovered') news.push({ ...trouble, also: deployed?.entry ? [deployed.entry] : [] });
    else news.push(deployed, trouble);
    this.news.push(...news.filter((each) => each !== undefined));
  }

  #trouble(subject: Subject, set: SetInView | undefined): News | undefined {
    const key = keyOf(subject, 'trouble');
    const entry = this.#before.get(key);
    const { about, generation, progress, fleet } = subject;
    const recovery = subject.recovery ?? (entry?.mark === 'Unhealthy' ? subject.healthyAgain : undefined);
    const notice = recovery ? undefined : subject.troubles.find(({ type }) => this.#wants(type));
    const isOld = notice && !entry && this.#isOld(subject, notice.type, notice);
    const isDue = notice && !isOld && this.#isUntold(subject, notice, entry);
    if (isOld) this.#keep({ key, mark: notice.type, oldAt: generation, progress });
    else if (entry && !recovery) this.#keep(entry);

    const next = notice && { key, mark: notice.type, told: entry?.told, progress };
    const isOwn = isDue && next && !(set && this.#leaveToSet(set, subject, notice, next));
    const isNews = isOwn && (notice.type !== 'Unhealthy' || this.#hasLasted(notice));
    const news = isNews ? this.#newsOf(subject, key, notice, next) : undefined;
    const trouble = notice && (isDue ? 'due' : 'told');
    if (fleet) this.#sets.set(`${about.namespace}/${fleet.lineage}`, { fleet, trouble, news });
    return recovery && entry ? this.#recovery(subject, recovery, entry) : news;
  }

  #recovery(subject: Subject, recovery: Notice, entry: LedgerEntry): News | undefined {
    const isMissed = entry.mark === 'Recovered';
    const isSteady = isMissed ? this.situation.mayResend : entry.mark !== 'Unhealthy' || this.#hasLasted(recovery);
    const isOwed = this.#wants('Recovered') && (entry.told || this.#pending.has(entry.key));
    if (isOwed || !isSteady) this.#keep(entry);
    return isOwed && isSteady ? this.#newsOf(subject, entry.key, recovery, undefined) : undefined;
  }

  #isUntold({ generation, progress = 0 }: Subject, { type }: Notice, entry: LedgerEntry | undefined): boolean {
    return (
      !entry ||
      TROUBLES.indexOf(type) > TROUBLES.indexOf(entry.mark) ||
      (entry.oldAt ?? generation) !== generation ||
      (entry.progress ?? progress) < progress ||
      Boolean(entry.missed && this.situation.mayResend)
    );
  }

  /** False if the release must tell of its trouble itself. `entry` is kept once the set's message stands for it. */
  #leaveToSet(set: SetInView, { about, membership }: Subject, notice: Notice, entry: LedgerEntry): boolean {
    if (!membership) return false;
    const teller = tellerOf(set, { ...membership, name: about.name }, notice, this.situation.now);
    if (teller.kind === 'setWill') set.news?.also.push(entry);
    if (teller.kind === 'setHas') this.#keep(entry);
    if (teller.kind === 'undecided' && teller.until) this.#wakeAt(teller.until);
    return teller.kind !== 'itself';
  }

  #fact(
    subject: Subject,
    topic: 'approval' | 'drift' | 'deployed',
    type: EventType,
    { isSilent } = { isSilent: false },
  ): News | undefined {
    const fact: Fact | null | undefined = subject[topic];
    if (!this.#wants(type) || fact === null) return undefined;
    const key = keyOf(subject, topic);
    const entry = this.#before.get(key);
    if (fact && (isSilent || (!entry && this.#isOld(subject, type, fact.notice)))) {
      this.#keep({ key, mark: fact.mark });
      return undefined;
    }
    if (entry) this.#keep(entry);
    const isNews = entry?.mark !== fact?.mark || (entry?.missed && this.situation.mayResend);
    return fact?.notice && isNews ? this.#newsOf(subject, key, fact.notice, { key, mark: fact.mark }) : undefined;
  }

  /** Whether it was so before the Notifier was created, or before an edit made the Notifier ask for it. */
  #isOld(subject: Subject, type: EventType, notice: Notice | undefined): boolean {
    const { scope } = this.ledger;
    if (!scope) return !notice || notice.since < this.situation.createdAt;
    return !this.#wants(type, scope) || !this.#selects(scope, subject);
  }

  #wants(type: EventType, { events = DEFAULT_EVENTS } = this.situation.scope): boolean {
    return events.includes(type);
  }

  #selects(scope: Scope, { about, labels }: Subject): boolean {
    return this.situation.reaches(scope, about.namespace) && matchesLabels(scope.selector, labels);
  }

  #hasLasted({ since }: Notice): boolean {
    const time = since + this.situation.steadyMs;
    if (time <= this.situation.now) return true;
    this.#wakeAt(time);
    return false;
  }

  #keep(entry: LedgerEntry): void {
    this.entries.set(entry.key, entry);
  }

  #wakeAt(time: number): void {
    this.until = Math.min(time, this.until ?? time);
  }

  #newsOf({ about }: Subject, key: string, { since, ...notice }: Notice, entry: LedgerEntry | undefined): News {
    const time = new Date(this.situation.now).toISOString();
    const before = this.#before.get(key);
    const again = before?.mark === (entry?.mark ?? notice.type) ? before.missed : undefined;
    const id = again ?? digestOf([key, notice.type, time]);
    return { event: { id, time, key, ...about, ...notice }, entry, also: [] };
  }
}

/** The entries of resources that are gone, or no longer selected, are dropped. */
export function review(ledger: NotifierLedger, situation: Situation): Review {
  const reviewer = new Reviewer(ledger, situation);
  for (const subject of situation.subjects) if (subject.fleet) reviewer.look(subject);
  for (const subject of situation.subjects) if (!subject.fleet) reviewer.look(subject);
  const { entries, news, until } = reviewer;
  return { ledger: withEntries({ ...ledger, scope: situation.scope }, [...entries.values()]), news, until };
}

/** In a fixed order, so that the same entries give the same status. */
function withEntries(ledger: NotifierLedger, entries: LedgerEntry[]): NotifierLedger {
  return { ...ledger, entries: entries.length > 0 ? entries.sort((a, b) => (a.key < b.key ? -1 : 1)) : undefined };
}

/** Moves as much of the news as fits into the outbox. */
export function enqueue(ledger: NotifierLedger, news: readonly News[]): NotifierLedger {
  const entries = new Map(ledger.entries?.map((entry) => [entry.key, entry]));
  const outbox = [...(ledger.outbox ?? [])];
  let bytes = Buffer.byteLength(JSON.stringify(outbox));
  for (const { event, entry, also } of news) {
    bytes += Buffer.byteLength(JSON.stringify(event)) + 1;
    if (bytes > MAX_OUTBOX_BYTES) break;
    outbox.push(event);
    entries.delete(event.key);
    for (const each of [entry, ...also]) if (each) entries.set(each.key, each);
  }
  return withEntries({ ...ledger, outbox: outbox.length > 0 ? outbox : undefined }, [...entries.values()]);
}
