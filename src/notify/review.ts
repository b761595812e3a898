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
  /** An entry whose own event this one stands for. */
  also?: LedgerEntry | undefined;
}

export interface Review {
  /** With all changes that need no message. */
  ledger: NotifierLedger;
  news: News[];
  /** When something will have lasted long enough to be news. */
  until: number | undefined;
}

const keyOf = ({ about }: Subject, topic: string): string => `${about.uid.replaceAll('-', '').slice(0, 12)}/${topic}`;

class Reviewer {
  readonly entries: LedgerEntry[] = [];
  readonly news: News[] = [];
  until: number | undefined;
  readonly #before: Map<string, LedgerEntry>;
  readonly #pending: Set<string>;

  constructor(
    private readonly ledger: NotifierLedger,
    private readonly situation: Situation,
  ) {
    this.#before = new Map(ledger.entries?.map((entry) => [entry.key, entry]));
    this.#pending = new Set(ledger.outbox?.filter(({ type }) => TROUBLES.includes(type)).map(({ key }) => key));
  }

  look(subject: Subject): void {
    if (!this.#selects(this.situation.scope, subject)) return;
    const trouble = this.#trouble(subject);
    const deployed = this.#fact(subject, 'deployed', 'Deployed');
    const news = [this.#fact(subject, 'approval', 'AwaitingApproval'), this.#fact(subject, 'drift', 'Drifted')];
    if (trouble?.event.type === 'Recovered') news.push({ ...trouble, also: deployed?.entry });
    else news.push(deployed, trouble);
    this.news.push(...news.filter((each) => each !== undefined));
  }

  #trouble(subject: Subject): News | undefined {
    const key = keyOf(subject, 'trouble');
    const entry = this.#before.get(key);
    const { generation } = subject;
    const recovery = subject.recovery ?? (entry?.mark === 'Unhealthy' ? subject.healthyAgain : undefined);
    if (recovery) {
      if (!entry) return undefined;
      const isMissed = entry.mark === 'Recovered';
      const isSteady = isMissed ? this.situation.mayResend : entry.mark !== 'Unhealthy' || this.#hasLasted(recovery);
      const isOwed = this.#wants('Recovered') && (entry.told || this.#pending.has(key));
      if (isOwed || !isSteady) this.entries.push(entry);
      return isOwed && isSteady ? this.#newsOf(subject, key, recovery, undefined) : undefined;
    }
    const notice = subject.troubles.find(({ type }) => this.#wants(type));
    if (notice && !entry && this.#isOld(subject, notice.type, notice)) {
      this.entries.push({ key, mark: notice.type, oldAt: generation });
      return undefined;
    }
    if (entry) this.entries.push(entry);
    if (!notice) return undefined;
    const isNews =
      !entry ||
      TROUBLES.indexOf(notice.type) > TROUBLES.indexOf(entry.mark) ||
      (entry.oldAt ?? generation) !== generation ||
      (entry.missed && this.situation.mayResend);
    if (!isNews || (notice.type === 'Unhealthy' && !this.#hasLasted(notice))) return undefined;
    return this.#newsOf(subject, key, notice, { key, mark: notice.type, told: entry?.told });
  }

  #fact(subject: Subject, topic: 'approval' | 'drift' | 'deployed', type: EventType): News | undefined {
    const fact: Fact | null | undefined = subject[topic];
    if (!this.#wants(type) || fact === null) return undefined;
    const key = keyOf(subject, topic);
    const entry = this.#before.get(key);
    if (fact && !entry && this.#isOld(subject, type, fact.notice)) {
      this.entries.push({ key, mark: fact.mark });
      return undefined;
    }
    if (entry) this.entries.push(entry);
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
    this.until = Math.min(time, this.until ?? time);
    return false;
  }

  #newsOf({ about }: Subject, key: string, { since, ...notice }: Notice, entry: LedgerEntry | undefined): News {
    const time = new Date(this.situation.now).toISOString();
    const before = this.#before.get(key);
    const again = before?.mark === (entry?.mark ?? notice.type) ? before.missed : undefined;
    return { event: { id: again ?? digestOf([key, notice.type, time]), time, key, ...about, ...notice }, entry };
  }
}

/** The entries of resources that are gone, or no longer selected, are dropped. */
export function review(ledger: NotifierLedger, situation: Situation): Review {
  const reviewer = new Reviewer(ledger, situation);
  for (const subject of situation.subjects) reviewer.look(subject);
  const { entries, news, until } = reviewer;
  return { ledger: withEntries({ ...ledger, scope: situation.scope }, entries), news, until };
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
    for (const each of [entry, also]) if (each) entries.set(each.key, each);
  }
  return withEntries({ ...ledger, outbox: outbox.length > 0 ? outbox : undefined }, [...entries.values()]);
}
