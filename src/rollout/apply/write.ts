import { ignoring } from '../../kube/errors.js';
import { CRDS, describe, groupOf, isBuiltIn, type KubeObject, pathOf } from '../../kube/objects.js';
import { backoff, sleep } from '../../kube/timing.js';
import { type Applied, applyObject } from '../../objects/apply/apply.js';
import { declares } from '../../objects/crd-schema.js';
import { describePath } from '../../objects/differences.js';
import { type Address, isServed, type Placed } from '../../objects/identity.js';
import { failureFrom, unknownKind } from '../../objects/rejections.js';
import type { Preflight, Step } from '../../plan/preflight.js';
import type { RolloutContext } from '../context.js';

/** The server heeds a new CRD, quota or policy a moment after it has stored it. */
export const LAG_MS = 10_000;
const MAX_NAMED_FIELDS = 10;

/** The object with its kind's address, which a CRD of this revision may only just have brought. */
export async function whenServed(context: RolloutContext, placed: Placed): Promise<Placed & Address> {
  const deadline = Date.now() + Math.min(LAG_MS, context.settings.timeoutMs);
  for (let tries = 1; !isServed(placed); tries++) {
    const resource = await context.cluster.discovery.find(placed.ref);
    if (resource) return { ...placed, resource };
    if (Date.now() > deadline) throw failureFrom([unknownKind(context, placed)]);
    await sleep(backoff(tries, 50, 1000), context.signal);
  }
  return placed;
}

async function isSchemaBehind({ client }: RolloutContext, { resource }: Address, result: Applied): Promise<boolean> {
  if (result.dropped.length === 0 || isBuiltIn(resource)) return false;
  const name = `${resource.plural}.${groupOf(resource.apiVersion)}`;
  const crd = await client.get(pathOf(CRDS, undefined, name)).catch(ignoring(403));
  return crd !== undefined && result.dropped.some((path) => declares(crd, result.object, path));
}

/** Applies an object, and checks that the server kept all its fields. What it does not know is told to the user. */
export async function write(
  context: RolloutContext,
  placed: Placed & Address,
  { live, earlier, isUnread }: Pick<Step, 'live' | 'earlier' | 'isUnread'>,
  scalers?: Preflight['scalers'],
): Promise<Applied> {
  const deadline = Date.now() + LAG_MS;
  const apply = (current: KubeObject | undefined): Promise<Applied> =>
    applyObject(
      context,
      placed,
      { live: current, earlier, wanted: placed.object },
      { scalers, isUnread, warn: context.warn },
    );
  let result = await apply(live);
  for (let tries = 1; Date.now() < deadline && (await isSchemaBehind(context, placed, result)); tries++) {
    await sleep(backoff(tries, 50, 1000), context.signal);
    result = await apply(result.object);
  }
  const fields = result.dropped.slice(0, MAX_NAMED_FIELDS).map(describePath).join(', ');
  if (fields)
    context.remark('UntidyObject', `${describe(placed.ref)}: the server does not know ${fields}, so it is left out`);
  return result;
}
