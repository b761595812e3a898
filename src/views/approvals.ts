import { type AllMasked, secretFree } from '../api/masked.js';
import { findCondition } from '../api/release.js';
import type { PlannedChange } from '../api/status.js';
import { isSet, type ReleaseOrSet } from './kinds.js';
import { stateOf } from './state.js';

/** A release's held plan, or the step that a set waits at. */
export type Held = AllMasked<{
  kind: 'release' | 'set';
  namespace: string;
  name: string;
  /** What an approval names. It stands for exactly this. */
  id: string;
  summary: string;
  destructive: boolean;
  /** Why it is held. */
  message: string;
  since: string | undefined;
  /** Of a release's plan, those that can lose data first. */
  changes: PlannedChange[];
  /** Of a set: the stage that waits, if that is what the approval is for. */
  stage?: string | undefined;
}>;

/** Undefined if nothing waits, or if the spec has changed since it was made. */
export function heldBy(resource: ReleaseOrSet): Held | undefined {
  const { current, message, phase } = stateOf(resource);
  const pending = isSet(resource) ? resource.status?.approval : resource.status?.plan;
  if (!pending || !current) return undefined;
  const { namespace, name } = resource.metadata;
  const { id, summary, destructive = false } = pending;
  const holding = findCondition(resource.status, phase === 'DEPLOYED' ? 'UpdatePending' : 'Ready');
  const common = { namespace, name, id, summary, destructive, since: holding?.lastTransitionTime };
  const why = holding?.message ?? message;
  if (!isSet(resource))
    return secretFree({
      ...common,
      kind: 'release' as const,
      message: why,
      changes: resource.status?.plan?.changes ?? [],
    });
  const stage = resource.status?.stages?.find(({ state }) => state === 'AwaitingApproval')?.name;
  return secretFree({ ...common, kind: 'set' as const, message: why, changes: [], stage });
}
