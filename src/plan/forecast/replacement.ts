import type { ReleaseAccess } from '../../health/access.js';
import { verdictOf } from '../../health/readiness/verdicts.js';
import { hasCode } from '../../kube/errors.js';
import { isKind, type KubeObject } from '../../kube/objects.js';
import { withoutNullLists } from '../../objects/apply/malformed.js';
import { Writer } from '../../objects/apply/writer.js';
import type { Address, Placed } from '../../objects/identity.js';
import { ALREADY_ALLOCATED, type Rejection, rejectionFrom } from '../../objects/rejections.js';

/** An immutable field hides every other rejection. A create is validated and admitted before its name is found taken. */
export async function rejectionOfReplacement(
  access: ReleaseAccess,
  placed: Placed & Address,
): Promise<Rejection | undefined> {
  if (access.isReadOnly) return undefined;
  try {
    await new Writer(access, placed, true).create(placed.object);
    return undefined;
  } catch (error) {
    if (hasCode(error, 409)) return undefined;
    const tidied = withoutNullLists(placed.object);
    if (tidied) return rejectionOfReplacement(access, { ...placed, object: tidied });
    const rejection = rejectionFrom(placed.ref, error);
    // The object that is to go still has its share of these.
    const isTaken = ALREADY_ALLOCATED.test(rejection.message) || rejection.message.includes('exceeded quota');
    return isTaken ? undefined : rejection;
  }
}

/** Applying does nothing for a Job or Pod that has failed. */
export function hasFailed(live: KubeObject): boolean {
  return isKind(live, 'Job.batch', 'Pod') && verdictOf(live).state === 'failed';
}
