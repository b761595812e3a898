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

/** A HelmRelease's place in a set. */
export interface Membership {
  lineage: string;
  /** The set's revision that it has been given. */
  revision: number;
  /** Its status is of an earlier spec. */
  isStale: boolean;
  /** The set has asked for a rollback, which is not over. */
  isRollingBack: boolean;
}

/** What a set's status says of its HelmReleases. */
export interface Fleet {
  lineage: string;
  /** The revision that has yet to go through every stage, if there is one. */
  revisionOnTrial: number | undefined;
  /** Its troubles are those of its targets, and not of its own inputs. */
  blamesTargets: boolean;
  /** Targets are changing, so more of them may fail and halt it. */
  isProgressing: boolean;
  /** Whether its status has yet to show that the HelmRelease of this name is in trouble, and is about to. */
  lagsBehind(name: string): boolean;
}

/**
 * A resource of any kind, as a Notifier sees it. Of each topic, null says that there is nothing, and undefined that the
 * status does not say, as during a rollout. What was told of that topic then stands.
 */
export interface Subject {
  about: Pick<OutboxEvent, 'kind' | 'namespace' | 'name' | 'uid' | 'revision' | 'chart' | 'version' | 'change'>;
  labels: Readonly<Record<string, string>> | undefined;
  generation: number;
  membership?: Membership | undefined;
  /** Of a set that is at work, and so may speak for its HelmReleases. */
  fleet?: Fleet | undefined;
  /** Grows as a set's rollout goes on. A trouble further on is another than the one that was told. */
  progress?: number | undefined;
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
