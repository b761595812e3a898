import { isObject, type Json } from '../api/json.js';
import { matchesTarget } from '../api/selector.js';
import { owningRelease } from '../helm/ownership.js';
import { isKind, type KubeObject, keyOf } from '../kube/objects.js';
import { applyObject } from '../objects/apply.js';
import { leavingScale } from '../objects/autoscaling.js';
import {
  contentOf,
  differences,
  type FieldPath,
  formatPath,
  putAt,
  toPointer,
  valueAt,
} from '../objects/differences.js';
import { type Address, type Placed, readLive } from '../objects/identity.js';
import { managerOf, ownFieldsDigest } from '../objects/managed-fields.js';
import { type Rejection, rejectionFrom } from '../objects/rejections.js';
import type { ReleaseAccess } from './context.js';

/** How a live object has left its manifest. */
export interface Deviation {
  /** What differs and who changed it; never a value. */
  what: string;
  /** Why it is not corrected, if it cannot or should not be. */
  standing?: string | undefined;
  /** The server would not take the correction, which it may do later. */
  refused?: boolean | undefined;
}

export interface Comparison {
  live: KubeObject | undefined;
  /** The object whose apply would undo the drift, and nothing else. */
  remedy: KubeObject;
  drift: Deviation | undefined;
  baseline?: string;
}

const MAX_NAMED_FIELDS = 3;

export function refusedDeviation(what: string, { message }: Rejection): Deviation {
  return { what, refused: true, standing: `it cannot be put back: ${message}` };
}

/** The entries of `drift.ignore` that select this object. */
export function ignoreRulesFor({ settings }: ReleaseAccess, { object }: Placed): { paths?: string[] | undefined }[] {
  return (settings.drift?.ignore ?? []).filter(({ target }) => matchesTarget(target ?? {}, object));
}

function isEmpty(value: Json | undefined): boolean {
  return (
    value === undefined ||
    value === null ||
    value === '' ||
    ((Array.isArray(value) || isObject(value)) && Object.keys(value).length === 0)
  );
}

function describeFields(live: KubeObject, paths: FieldPath[]): string {
  const named = paths.slice(0, MAX_NAMED_FIELDS).map((path) => {
    const manager = managerOf(live, path);
    return `${formatPath(path)} was ${valueAt(live, path) === undefined ? 'removed' : `changed${manager ? ` by ${manager}` : ''}`}`;
  });
  return named.join(', ') + (paths.length > named.length ? `, and ${paths.length - named.length} more fields` : '');
}

/** Compares one object with what a dry run of its manifest would make of it. */
export async function compare(
  access: ReleaseAccess,
  placed: Placed & Address,
  siblings: KubeObject[],
): Promise<Comparison> {
  const pointers = ignoreRulesFor(access, placed).flatMap((rule) => rule.paths ?? ['']);
  const live = await readLive(access, placed);
  const none = { live, remedy: placed.object, drift: undefined };
  // A finished Job is often cleaned up, and putting it back would run it again.
  if (pointers.includes('') || (!live && isKind(placed.ref, 'Job.batch'))) return none;
  if (!live) return { ...none, drift: { what: 'it was deleted' } };
  const owner = owningRelease(live) ?? keyOf(access.id);
  if (owner !== keyOf(access.id))
    return {
      ...none,
      drift: { what: `it now belongs to the release ${owner}`, standing: 'it is left to that release' },
    };

  const remedy = structuredClone(await leavingScale(access, placed.object, live, siblings));
  let after: KubeObject;
  try {
    after = await applyObject(access, placed, remedy, { dryRun: true });
  } catch (error) {
    const refused = rejectionFrom(placed.ref, error);
    if (refused.reason === 'WebhookUnavailable') throw error;
    return { ...none, drift: refusedDeviation('it was changed', refused) };
  }
  const drifted: FieldPath[] = [];
  for (const path of differences(contentOf(live), contentOf(after))) {
    const ignored = pointers.some((pointer) => `${toPointer(path)}/`.startsWith(`${pointer}/`));
    // A field that the chart leaves empty is for someone else to fill.
    if (ignored || isEmpty(valueAt(remedy, path))) putAt(remedy, path, valueAt(live, path));
    else drifted.push(path);
  }
  return {
    live,
    remedy,
    baseline: ownFieldsDigest(after),
    drift: drifted.length > 0 ? { what: describeFields(live, drifted) } : undefined,
  };
}
