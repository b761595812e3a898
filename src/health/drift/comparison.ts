import { sameJson } from '../../api/json.js';
import type { ManagedFieldsEntry } from '../../api/metadata.js';
import { pace } from '../../api/pace.js';
import { matchesTarget } from '../../api/selector.js';
import { owningRelease } from '../../helm/ownership.js';
import { isKind, type KubeObject, keyOf } from '../../kube/objects.js';
import { type Applied, applyObject } from '../../objects/apply/apply.js';
import {
  contentOf,
  describePath,
  differences,
  type FieldPath,
  putAt,
  settablePart,
  toPointer,
  valueAt,
} from '../../objects/differences.js';
import type { Address, Placed } from '../../objects/identity.js';
import { lossBy, scopeOf } from '../../objects/loss/loss.js';
import type { Write } from '../../objects/loss/transition.js';
import { ownersAt } from '../../objects/managed-fields.js';
import { type Rejection, rejectionFrom } from '../../objects/rejections.js';
import type { ReleaseAccess } from '../access.js';

/** How a live object has left its manifest. */
export interface DriftDetail {
  /** What differs and who changed it; never a value. */
  what: string;
  /** Why it is not corrected, if it cannot or should not be. */
  whyUncorrected?: string | undefined;
  /** The server would not take the correction, which it may do later. */
  refused?: boolean | undefined;
}

export interface Comparison {
  /** The object whose apply would undo the drift, and nothing else. */
  correction: KubeObject;
  drift: DriftDetail | undefined;
  /** The fields that have drifted. */
  paths?: FieldPath[];
  dryRun?: Applied;
}

export interface ComparisonOptions {
  /** The revision's objects. */
  siblings: readonly KubeObject[];
  /** Whether a write was made by the revision's hooks, where their edits were not recorded. */
  isByHook?: ((entry: ManagedFieldsEntry) => boolean) | undefined;
}

const MAX_NAMED_FIELDS = 3;

/** The `what` of an object that does not exist. */
export const DELETED = 'it was deleted';

export function uncorrectable(what: string, { message }: Rejection): DriftDetail {
  return { what, refused: true, whyUncorrected: `it cannot be put back: ${message}` };
}

/** The JSON pointers that `drift.ignore` lists for this object. An empty one stands for all of it. */
function ignoredIn({ settings }: ReleaseAccess, { object }: Placed): string[] {
  const rules = (settings.drift?.ignore ?? []).filter(({ target }) => matchesTarget(target ?? {}, object));
  return rules.flatMap((rule) => rule.paths ?? ['']);
}

function describeFields(live: KubeObject, paths: FieldPath[]): string {
  const named = paths.slice(0, MAX_NAMED_FIELDS).map((path) => {
    if (valueAt(live, path) === undefined) return `${describePath(path)} was removed`;
    const manager = ownersAt(live, path).others.at(-1)?.manager;
    return `${describePath(path)} was changed${manager ? ` by ${manager}` : ''}`;
  });
  return named.join(', ') + (paths.length > named.length ? `, and ${paths.length - named.length} more fields` : '');
}

/** Nobody approves a correction, so one that would lose data is not made. */
async function lossByCorrecting(access: ReleaseAccess, write: Write, paths: FieldPath[]): Promise<string | undefined> {
  const { driftMode, approval } = access.settings;
  if (driftMode !== 'Correct' || approval === 'Never') return undefined;
  const loss = await lossBy(scopeOf(access, { purpose: 'upgrade' }), write);
  const isCorrected = (lossy: FieldPath): boolean =>
    paths.some((path) => `${toPointer(path)}/`.startsWith(`${toPointer(lossy)}/`));
  return loss?.paths.some(isCorrected) ? `it is not put back. ${loss.what}` : undefined;
}

/** Compares one object with what applying its manifest again would make of it. */
export async function compare(
  access: ReleaseAccess,
  placed: Placed & Address,
  live: KubeObject | undefined,
  { siblings, isByHook = () => false }: ComparisonOptions,
): Promise<Comparison> {
  const pointers = ignoredIn(access, placed);
  const none = { correction: placed.object, drift: undefined };
  // A finished Job is often cleaned up, and putting it back would run it again.
  if (pointers.includes('') || (!live && isKind(placed.ref, 'Job.batch'))) return none;
  if (!live) return { ...none, drift: { what: DELETED } };
  const owner = owningRelease(live) ?? keyOf(access.id);
  const taken = { what: `it now belongs to the release ${owner}`, whyUncorrected: 'it is left to that release' };
  if (owner !== keyOf(access.id)) return { ...none, drift: taken };

  const wanted = placed.object;
  let dryRun: Applied;
  try {
    const options = { dryRun: true, scalers: { wanted: siblings, going: [] }, keepsLeftovers: true };
    dryRun = await applyObject(access, placed, { live, earlier: [wanted], wanted }, options);
  } catch (error) {
    const rejection = rejectionFrom(placed.ref, error);
    if (rejection.reason === 'WebhookUnavailable') throw error;
    return { ...none, drift: uncorrectable('it was changed', rejection) };
  }
  const correction = structuredClone(wanted);
  const paths: FieldPath[] = [];
  for (const path of differences(contentOf(live), contentOf(dryRun.object))) {
    await pace();
    const [isAbsent, owners] = [valueAt(live, path) === undefined, ownersAt(live, path)];
    const writers = isAbsent ? [] : owners.others;
    // An apply itself may have made a null of an empty map. Had someone removed it, Helm would no longer own it.
    if (isAbsent && owners.includeHelm && sameJson(valueAt(wanted, path), {})) continue;
    // What a mutating webhook adds is nobody's, and may differ each time.
    if (valueAt(wanted, path) === undefined && writers.length === 0) continue;
    const isIgnored = pointers.some((pointer) => `${toPointer(path)}/`.startsWith(`${pointer}/`));
    const part = settablePart(wanted, path);
    if (isIgnored || writers.some(isByHook)) putAt(correction, part, valueAt(live, part));
    else paths.push(path);
  }
  if (paths.length === 0) return { correction, dryRun, paths, drift: undefined };
  const whyUncorrected = await lossByCorrecting(access, { before: live, after: dryRun.object }, paths);
  return { correction, dryRun, paths, drift: { what: describeFields(live, paths), whyUncorrected } };
}
