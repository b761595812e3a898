/** What a person can ask of a release or a set now, and why not. */
import { type AllMasked, secretFree } from '../api/masked.js';
import { RELEASE_POLICIES } from '../api/policy.js';
import { ANNOTATIONS, GROUP, requestsOf } from '../api/release.js';
import { setMarksOf } from '../api/set-marks.js';
import { MERGE_PATCH } from '../kube/client.js';
import { hasCode } from '../kube/errors.js';
import { pathOf } from '../kube/objects.js';
import { hasRight } from '../kube/self.js';
import { heldBy } from './approvals.js';
import { isSet, type ReleaseOrSet, typeOf } from './kinds.js';
import type { Reader } from './reader.js';
import { stateOf } from './state.js';

export const ACTIONS = ['approve', 'reconcile', 'redeploy', 'suspend', 'resume', 'rollback', 'endHold'] as const;

export type ActionName = (typeof ACTIONS)[number];

export type ActionView = AllMasked<{
  name: ActionName;
  /** Why it cannot be done. */
  refusal?: string | undefined;
  /** What a person must agree to first. */
  risk?: string | undefined;
}>;

/** Why the cluster would refuse the user's approval, and any other request. */
export type Refusals = Record<'approve' | 'other', string | undefined>;

/** RBAC may allow a patch that an admission policy refuses, as that for approvers does. So a dry run asks both. */
export async function refusalsOn({ client }: Reader, resource: ReleaseOrSet): Promise<Refusals> {
  const type = typeOf(resource);
  const { namespace, name } = resource.metadata;
  if (!(await hasRight(client, { verb: 'patch', group: GROUP, resource: type.plural, namespace, name }))) {
    const refusal = `You may not patch ${type.plural} in namespace ${namespace}`;
    return { approve: refusal, other: refusal };
  }
  const refusalOf = async (annotation: string): Promise<string | undefined> => {
    const body = { metadata: { annotations: { [annotation]: 'dry-run' } } };
    try {
      await client.request('PATCH', pathOf(type, namespace, name), {
        body,
        contentType: MERGE_PATCH,
        query: { dryRun: 'All' },
      });
      return undefined;
    } catch (error) {
      if (!hasCode(error, 400, 403, 422)) throw error;
      return error.message.replace(/^.*denied (the )?request: /, '');
    }
  };
  const [approve, other] = await Promise.all([ANNOTATIONS.approve, ANNOTATIONS.reconcile].map(refusalOf));
  return { approve, other };
}

/** Why the user can neither start nor end a freeze. */
export async function refusalToFreeze({ client }: Reader): Promise<Record<'freeze' | 'unfreeze', string | undefined>> {
  const refusalOf = async (verb: string): Promise<string | undefined> =>
    (await hasRight(client, { verb, group: GROUP, resource: RELEASE_POLICIES.plural }))
      ? undefined
      : `You may not ${verb} ${RELEASE_POLICIES.plural}`;
  const [freeze, unfreeze] = await Promise.all(['create', 'delete'].map(refusalOf));
  return { freeze, unfreeze };
}

function ownActions(
  resource: ReleaseOrSet,
): { name: ActionName; refusal?: string | undefined; risk?: string | undefined }[] {
  const refusal = resource.spec.suspend ? 'It is suspended; resume it first' : undefined;
  const pause = resource.spec.suspend
    ? { name: 'resume' as const, risk: 'Whatever has changed in its spec or its source meanwhile is applied.' }
    : { name: 'suspend' as const };
  const held = heldBy(resource);
  const approve = held
    ? [{ name: 'approve' as const, refusal: held.isApproved ? 'It is approved already' : refusal, risk: held.effect }]
    : [];
  if (isSet(resource)) {
    const risk = stateOf(resource).reason === 'RolledBack' ? 'The revision that failed starts again.' : undefined;
    return [...approve, { name: 'reconcile', refusal, risk }, pause];
  }
  const { revision = 0 } = resource.status?.release ?? {};
  const ofSet = setMarksOf(resource) ? ' Its set leaves it alone meanwhile.' : '';
  const endHold = { name: 'endHold' as const, risk: 'It returns to its spec, which is what it was rolled back from.' };
  return [
    ...approve,
    { name: 'reconcile', refusal },
    {
      name: 'redeploy',
      refusal,
      risk: 'It makes a new revision, which runs its hooks, undoes drift and may restart pods.',
    },
    pause,
    {
      name: 'rollback',
      refusal:
        refusal ??
        (revision < 2 || !resource.status?.lastDeployedRevision
          ? 'It has no earlier revision that was deployed'
          : undefined),
      risk: `It stays at that revision until its chart or values are edited, or the hold is ended.${ofSet}`,
    },
    ...(requestsOf(resource).rollbackTo && resource.status?.ledger?.hold ? [endHold] : []),
  ];
}

export function actionsOn(resource: ReleaseOrSet, refusals: Refusals): ActionView[] {
  return ownActions(resource).map((action) =>
    secretFree({ ...action, refusal: refusals[action.name === 'approve' ? 'approve' : 'other'] ?? action.refusal }),
  );
}
