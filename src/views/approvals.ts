import { type AllMasked, secretFree } from '../api/masked.js';
import { findCondition, requestsOf } from '../api/release.js';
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
  /** Why it is held, where that is more than the summary says. */
  message: string | undefined;
  /** What holds it besides the want of an approval. */
  hold: 'Frozen' | 'Outside its window' | undefined;
  /** What follows on an approval. */
  effect: string;
  isApproved: boolean;
  since: string | undefined;
  /** Of a release's plan, those that can lose data first. */
  changes: PlannedChange[];
  /** There are more changes than status lists. */
  isCut?: boolean;
  /** It lists no changes, and lets whatever the spec says go ahead. */
  appliesSpec?: boolean;
  /** Of a set: the stage that waits, if that is what the approval is for. */
  stage?: string | undefined;
}>;

const LISTED_CHANGES = 200;
const HOLDS: Record<string, Held['hold']> = { Frozen: 'Frozen', OutsideWindow: 'Outside its window' };
/** The operator's message also has the plan's id and summary, and how to approve it with kubectl. */
const KNOWN_ALREADY = /^Plan \w+ \(.*?\) needs approval(?:[:;] |\. |$)|(?:^|\. )To (?:apply it|go on)\b.*$/g;

function effectOf(hold: Held['hold'], { destructive, appliesSpec }: Pick<Held, 'destructive' | 'appliesSpec'>): string {
  const when = {
    Frozen: 'It is applied when the freeze ends, if it is still the same.',
    'Outside its window': 'It is applied at once, outside its maintenance window.',
    none: appliesSpec ? 'Whatever its spec says is then applied at once.' : 'It is applied at once.',
  }[hold ?? 'none'];
  return destructive ? `${when} This can lose data, and cannot be undone.` : when;
}

/** Undefined if nothing waits, or if the spec has changed since it was made. */
export function heldBy(resource: ReleaseOrSet): Held | undefined {
  const { current, phase } = stateOf(resource);
  const pending = isSet(resource) ? resource.status?.approval : resource.status?.plan;
  if (!pending || !current) return undefined;
  const { namespace, name, deletionTimestamp } = resource.metadata;
  const { id, summary, destructive = false } = pending;
  const holding = findCondition(resource.status, phase === 'DEPLOYED' ? 'UpdatePending' : 'Ready');
  const { reason = '', message = '', lastTransitionTime: since } = holding ?? {};
  const [hold, isApproved] = [HOLDS[reason], requestsOf(resource).approve === id];
  const common = { namespace, name, id, summary, destructive, since, hold, isApproved };
  if (isSet(resource)) {
    const waiting = resource.status?.stages?.find(({ state, total }) => state === 'AwaitingApproval' && total > 0);
    const why = message.includes(summary) ? undefined : message;
    const effect = effectOf(hold, common);
    return secretFree({ ...common, kind: 'set' as const, message: why, effect, changes: [], stage: waiting?.name });
  }
  const changes = resource.status?.plan?.changes ?? [];
  const appliesSpec = Boolean(resource.status?.ledger?.heldMove) && !deletionTimestamp;
  return secretFree({
    ...{ ...common, changes, appliesSpec },
    kind: 'release' as const,
    message: message.replace(KNOWN_ALREADY, '') || undefined,
    effect: effectOf(hold, { destructive, appliesSpec }),
    isCut: changes.length >= LISTED_CHANGES,
  });
}
