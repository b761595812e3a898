/** Who tells of the trouble of a set's HelmRelease, where one Notifier selects both. */
import type { Fleet, Membership, Notice } from './subject.js';

/** Counted from the start of a trouble, which is that of the failed attempt. It outlasts a release's default timeout. */
const WAIT_FOR_SET_MS = 600_000;

/** A set, as one Notifier stands with it. */
export interface Speaker {
  fleet: Fleet;
  /** Whether its trouble has yet to be told or needs no further message. Undefined if it has none that is asked for. */
  trouble: 'due' | 'told' | undefined;
}

export type Teller =
  | { kind: 'itself' }
  /** The set's next message stands for it. */
  | { kind: 'setWill' }
  /** The set's last message stands for it. */
  | { kind: 'setHas' }
  /** A status that is about to change will decide. Should it not, the release speaks for itself at `until`. */
  | { kind: 'undecided'; until?: number };

export function tellerOf(
  { fleet, trouble }: Speaker,
  member: Membership & { name: string },
  notice: Notice,
  now: number,
): Teller {
  const isOnTrial = member.revision === fleet.revisionOnTrial;
  if (fleet.blamesTargets && trouble === 'due') return { kind: 'setWill' };
  if (fleet.blamesTargets && trouble === 'told' && isOnTrial) return { kind: 'setHas' };
  // These speak of the revision that it is leaving.
  if (member.isStale || (member.isRollingBack && notice.type === 'Unhealthy')) return { kind: 'undecided' };
  const until = notice.since + WAIT_FOR_SET_MS;
  const mayHalt = fleet.lagsBehind(member.name) || (isOnTrial && fleet.isProgressing);
  return mayHalt && now < until ? { kind: 'undecided', until } : { kind: 'itself' };
}
