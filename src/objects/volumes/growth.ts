import { dig, type Json, type JsonObject, stringAt } from '../../api/json.js';
import { MERGE_PATCH } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { CLAIMS, type KubeObject, pathOf, refOf } from '../../kube/objects.js';
import { overlaid } from '../../values/merge.js';
import type { ObjectAccess } from '../access.js';
import { putAt } from '../differences.js';
import { amountOf } from '../quantity.js';
import { RejectionError, rejection } from '../rejections.js';
import { claimTemplatesOf, originOf, SIZE } from './templates.js';

/* Kubernetes refuses a new size in a StatefulSet's claim templates, and would not pass one on to the claims. */

/** A claim as it is, and as it is with the size that its set's template asks for. */
export interface Growth {
  before: KubeObject;
  after: KubeObject;
}

function namesake(template: JsonObject, set: KubeObject): JsonObject | undefined {
  const name = stringAt(template, 'metadata', 'name');
  return claimTemplatesOf(set).find((other) => stringAt(other, 'metadata', 'name') === name);
}

/** Positive if `to` asks for more storage than `from`, negative for less, and 0 for the same or an unreadable size. */
export function sizeChange(from: Json | undefined, to: Json | undefined): number {
  return amountOf(dig(to, ...SIZE)) - amountOf(dig(from, ...SIZE)) || 0;
}

/** The `sizeChange` of each claim template. */
export function sizeChanges(live: KubeObject, wanted: KubeObject): number[] {
  return claimTemplatesOf(live).map((template) => sizeChange(template, namesake(template, wanted)));
}

export function resizesClaims(live: KubeObject, wanted: KubeObject): boolean {
  return sizeChanges(live, wanted).some((change) => change !== 0);
}

/** A copy of a StatefulSet whose claim templates have the sizes of another's. */
export function withSizesOf(set: KubeObject, other: KubeObject): KubeObject {
  const copy = structuredClone(set);
  for (const template of claimTemplatesOf(copy)) {
    const size = dig(namesake(template, other), ...SIZE);
    if (size !== undefined) putAt(template, SIZE, size);
  }
  return copy;
}

function whyNotGrown(claim: KubeObject, message: string): string {
  if (stringAt(claim, 'status', 'phase') === 'Pending')
    return 'it has no volume yet; delete the claim and its pod, and the set makes them again';
  const storageClass = stringAt(claim, 'spec', 'storageClassName');
  if (!message.includes('must support resize')) return message;
  return storageClass
    ? `its StorageClass ${storageClass} does not have allowVolumeExpansion; set that if its driver can expand volumes, or undo the change`
    : 'it has no StorageClass to expand its volume; undo the change';
}

/**
 * Gives each claim of a StatefulSet the size that `wanted` has for it. With no `live` set, those are the claims that an
 * earlier one left. Throws a rejection of the set if one cannot have it.
 */
export async function growClaims(
  { client, isReadOnly }: ObjectAccess,
  live: KubeObject | undefined,
  wanted: KubeObject,
  { dryRun = false } = {},
): Promise<Growth[]> {
  const refuse = (message: string): RejectionError => new RejectionError(rejection(refOf(wanted), 'Invalid', message));
  const growths: Growth[] = [];
  for (const listed of await client.list(pathOf(CLAIMS, (live ?? wanted).metadata.namespace))) {
    const before = { ...listed, apiVersion: CLAIMS.apiVersion, kind: CLAIMS.kind };
    const { name, namespace, deletionTimestamp } = before.metadata;
    const old = originOf(live ?? wanted, name)?.template;
    const template = old && namesake(old, wanted);
    if (deletionTimestamp || !template || (live && sizeChange(old, template) === 0)) continue;
    const [change, storage] = [sizeChange(before, template), dig(template, ...SIZE)];
    if (change < 0 && sizeChange(old, template) < 0)
      throw refuse(
        `its claim ${name} has ${dig(before, ...SIZE)}, and a volume cannot shrink to ${storage}; set the size to ${dig(before, ...SIZE)}`,
      );
    if (change <= 0) continue;
    const body = { spec: { resources: { requests: { storage } } } };
    if (isReadOnly) {
      growths.push({ before, after: overlaid(before, body) as KubeObject });
      continue;
    }
    const after = await client
      .request('PATCH', pathOf(CLAIMS, namespace, name), {
        body,
        contentType: MERGE_PATCH,
        query: { fieldManager: 'windvane', dryRun: dryRun ? 'All' : undefined },
      })
      .catch((error: unknown) => {
        if (!hasCode(error, 403, 422)) throw error;
        throw refuse(`its claim ${name} cannot grow to ${storage}: ${whyNotGrown(before, error.message)}`);
      });
    growths.push({ before, after });
  }
  return growths;
}
