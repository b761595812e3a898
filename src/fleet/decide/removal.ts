/** The rules for HelmReleases that are to go: those whose targets no longer match, and those of a deleted set. */
import { digestOf } from '../../api/json.js';
import type { SetSpec } from '../../api/set.js';
import type { Approval, SetLedger } from '../../api/set-status.js';
import { type Action, approvalOf, counted, type Decision, namesOf } from './decision.js';
import type { Snapshot, Stray } from './snapshot.js';

/** A label is taken off many objects one after the other. Nothing is removed unasked until that has come to rest. */
const STRAY_QUIET_MS = 5000;

export interface Removal extends Pick<Decision, 'actions' | 'approval' | 'approved' | 'until'> {
  strays: SetLedger['strays'];
}

/** Whatever `removal` says, several targets that go because nothing is found any more are more likely a mistake than a wish. */
export function removalNeedsApproval(
  { removal = 'Approve' }: Pick<SetSpec, 'removal'>,
  going: number,
  findsNothing: boolean,
): boolean {
  return removal === 'Approve' || (removal === 'Uninstall' && going > 1 && findsNothing);
}

export function uninstallsWhenDeleted({
  deletionPolicy,
  suspend,
}: Pick<SetSpec, 'deletionPolicy' | 'suspend'>): boolean {
  return deletionPolicy === 'Uninstall' && !suspend;
}

export function removeStrays(snapshot: Snapshot): Removal {
  const { removal, ledger, now } = snapshot;
  const going = snapshot.strays.filter(({ isGoing, isPaused }) => !isGoing && (removal === 'Orphan' || !isPaused));
  if (going.length === 0) return { strays: undefined, actions: [] };
  const digest = digestOf(going.map(({ uid }) => uid)).slice(0, 24);
  const strays = ledger.strays?.digest === digest ? ledger.strays : { digest, since: new Date(now).toISOString() };
  const actions = going.map(({ name }): Action => ({ kind: removal === 'Orphan' ? 'orphan' : 'delete', target: name }));
  if (removalNeedsApproval(snapshot, going.length, snapshot.hasEmptyDiscovery || snapshot.members.length === 0)) {
    const summary = `the release is uninstalled from ${counted(going.length, 'target')} that the set no longer has (${namesOf(going)})`;
    const approval: Approval = { ...approvalOf(snapshot, [strays], summary), destructive: true };
    return snapshot.approve === approval.id
      ? { strays, actions, approved: approval.id }
      : { strays, actions: [], approval };
  }
  if (removal === 'Uninstall' && snapshot.freeze) return { strays, actions: [], until: snapshot.freeze.until };
  const until = Date.parse(strays.since) + STRAY_QUIET_MS;
  return now < until ? { strays, actions: [], until } : { strays, actions };
}

/** The observer gives all the HelmReleases of a deleted set as strays. */
export function leaveOrUninstall(snapshot: Snapshot): Decision {
  const { deletion, strays, stages, ledger } = snapshot;
  const uninstalls = uninstallsWhenDeleted(snapshot) && !deletion?.isForced;
  const rankOf = ({ stage }: Stray): number => {
    const index = stages.findIndex(({ name }) => name === stage);
    return index < 0 ? stages.length : index;
  };
  const last = strays.reduce((most, stray) => Math.max(most, rankOf(stray)), 0);
  const going = uninstalls ? strays.filter((stray) => rankOf(stray) === last) : [];
  const cause = going.find((stray) => stray.isGoing)?.cause;
  const message = `Uninstalling from ${namesOf(going)}${cause ? `. ${cause.message}` : ''}. To keep the rest, set the set's deletionPolicy to Orphan`;
  return {
    ledger,
    actions: going.flatMap(({ name, isGoing }) => (isGoing ? [] : { kind: 'delete', target: name })),
    headline: { phase: 'UNINSTALLING', reason: 'Progressing', message },
    isLeaving: going.length === 0,
  };
}
