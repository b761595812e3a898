import type { EventType, OutboxEvent } from '../api/notifier.js';

/** Something that may be worth a message. Its text comes from a status, and so is masked already. */
export interface Notice extends Pick<OutboxEvent, 'reason' | 'message' | 'commands'> {
  type: EventType;
  /** Since when it has been so, in epoch ms. */
  since: number;
}

/** A state that is told once for each `mark`. Without a notice it can't be told just now. */
export interface Fact {
  mark: string;
  notice?: Notice | undefined;
}

/**
 * A resource of any kind, as a Notifier sees it. Of each topic, null says that there is nothing, and undefined that the
 * status does not say, as during a rollout. What was told of that topic then stands.
 */
export interface Subject {
  about: Pick<OutboxEvent, 'kind' | 'namespace' | 'name' | 'uid' | 'revision' | 'chart' | 'version' | 'change'>;
  labels: Readonly<Record<string, string>> | undefined;
  generation: number;
  /** The names for what is wrong with it, the gravest first. */
  troubles: Notice[];
  /** Set while all is well. */
  recovery: Notice | undefined;
  /** It ends lost health alone, as while a change waits. */
  healthyAgain: Notice | undefined;
  approval: Fact | null | undefined;
  drift: Fact | null | undefined;
  deployed: Fact | null | undefined;
}
