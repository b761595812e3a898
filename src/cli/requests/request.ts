/** What the commands that write to a release or a set have in common. */
import type { Masked } from '../../api/masked.js';
import type { HelmRelease } from '../../api/release.js';
import { isSet, type ReleaseOrSet } from '../../views/kinds.js';
import { stateOf } from '../../views/state.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import type { Session } from '../session.js';
import type { Line } from '../terminal.js';

export interface RequestFlags extends ClusterFlags {
  wait: boolean;
  timeout: number;
  output?: DataFormat;
  clear?: boolean;
  yes?: boolean;
}

/** What a command asks of the operator, and how its answer is recognised. */
export interface Request<R = ReleaseOrSet> {
  patch: object;
  announcement: Line[];
  isAnswer?(resource: R): boolean;
  /** By default, `hasArrived`. */
  isSuccess?(resource: R): boolean;
}

export interface Context<R = ReleaseOrSet> {
  session: Session;
  resource: R;
  /** How sentences name it. */
  key: Masked;
  /** The id of what is approved, or a revision. */
  argument: string | undefined;
  flags: RequestFlags;
}

export function isDeployed({ status }: ReleaseOrSet): boolean {
  return status?.phase === 'DEPLOYED';
}

/** Whether a set has stopped where its spec says that it should: in a soak, or before an approval of its own. */
export function isAtGate(resource: ReleaseOrSet): boolean {
  const { reason } = stateOf(resource);
  return (
    isSet(resource) && (reason === 'Soaking' || (reason === 'AwaitingApproval' && Boolean(resource.status?.approval)))
  );
}

/** Whether it has come as far as a request can take it. */
export function hasArrived(resource: ReleaseOrSet): boolean {
  return isDeployed(resource) || isAtGate(resource);
}

export function isHeld(resource: ReleaseOrSet): boolean {
  return stateOf(resource).reason === 'HeldAtRevision';
}

/** Whether the status is no longer that of the revision which was deployed before the request. */
export function hasMovedOn(now: HelmRelease, before: HelmRelease): boolean {
  return !isDeployed(now) || now.status?.release?.revision !== before.status?.release?.revision;
}

export function refuseWhileSuspended({ resource, key }: Context): void {
  if (resource.spec.suspend) throw new Error(`${key} is suspended; run windvane resume first`);
}
