import { dig, objectsAt } from '../api/json.js';
import { installBatches } from '../helm/order.js';
import { ignoring } from '../kube/errors.js';
import { CRDS, describe, groupOf, isBuiltIn, isCrd, isKind, type KubeObject, pathOf } from '../kube/objects.js';
import { backoff, sleep } from '../kube/timing.js';
import { type Applied, applyObject } from '../objects/apply.js';
import { declares } from '../objects/crd-schema.js';
import { formatPath } from '../objects/differences.js';
import { deleteThroughGate, type Permit } from '../objects/gate.js';
import { type Address, isServed, type Placed, readLive } from '../objects/identity.js';
import { refusal, rejection, rejectionFrom, summarize } from '../objects/rejections.js';
import { Writer } from '../objects/writes.js';
import { awaitsOwnWebhook, curesOf, freedBy, type Outlook, type Refusal, refusalOf } from '../plan/forecast.js';
import { faultOfReplacement, hasFailed, type Preflight, type Step, unknownKind } from '../plan/preflight.js';
import type { RolloutContext } from './context.js';
import { deleteAll } from './prune.js';
import { allSettled, waitUntilEstablished, waitUntilGone } from './waits.js';

/** The server heeds a new CRD, quota or policy a moment after it has stored it. */
const LAG_MS = 10_000;
const MAX_NAMED_FIELDS = 10;

/** The object with its kind's address, which a CRD of this revision may only just have brought. */
export async function whenServed(context: RolloutContext, placed: Placed): Promise<Placed & Address> {
  const deadline = Date.now() + Math.min(LAG_MS, context.settings.timeoutMs);
  for (let tries = 1; !isServed(placed); tries++) {
    const resource = await context.cluster.discovery.find(placed.ref);
    if (resource) return { ...placed, resource };
    if (Date.now() > deadline) throw refusal([unknownKind(context, placed)]);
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
  { live, earlier }: Pick<Step, 'live' | 'earlier'>,
  scalers?: Preflight['scalers'],
): Promise<Applied> {
  const deadline = Date.now() + LAG_MS;
  const apply = (current: KubeObject | undefined): Promise<Applied> =>
    applyObject(context, placed, { live: current, earlier, wanted: placed.object }, { scalers, warn: context.warn });
  let result = await apply(live);
  for (let tries = 1; Date.now() < deadline && (await isSchemaBehind(context, placed, result)); tries++) {
    await sleep(backoff(tries, 50, 1000), context.signal);
    result = await apply(result.object);
  }
  const fields = result.dropped.slice(0, MAX_NAMED_FIELDS).map(formatPath).join(', ');
  if (fields)
    context.remark('UntidyObject', `${describe(placed.ref)}: the server does not know ${fields}, so it is left out`);
  return result;
}

async function removeToRecreate(context: RolloutContext, placed: Placed & Address, permit: Permit): Promise<void> {
  const judgement = await deleteThroughGate(context, placed, permit);
  if (judgement.verdict === 'allowed') return waitUntilGone(context, [{ ...placed, uid: judgement.live.metadata.uid }]);
  if (judgement.verdict === 'gone') return;
  const why = {
    kept: 'it is marked keep',
    protected: 'it is protected and no approved plan covers it',
    foreign: "it is not this release's",
  };
  throw refusal([
    rejection(placed.ref, 'ImmutableField', `it would have to be recreated, but ${why[judgement.verdict]}`),
  ]);
}

async function applyStep(context: RolloutContext, step: Step, { scalers }: Preflight, permit: Permit): Promise<void> {
  const placed = await whenServed(context, step.placed);
  const live = isServed(step.placed) && step.action !== 'recreate' ? step.live : await readLive(context, placed);
  // A Job may end and be cleaned up before a new watch has begun, and its outcome would be lost.
  if (isKind(placed.ref, 'Job.batch')) await context.tracker.add(context, placed).subscription.started();
  const writeOver = async (current: KubeObject | undefined): Promise<void> =>
    context.tracker.applied(context, placed, await write(context, placed, { ...step, live: current }, scalers));
  if (!live || !(live.metadata.deletionTimestamp || hasFailed(live))) {
    try {
      return await writeOver(live);
    } catch (error) {
      if (!context.settings.force || rejectionFrom(placed.ref, error).reason !== 'ImmutableField') throw error;
      const fault = await faultOfReplacement(context, placed);
      if (fault) throw refusal([fault]);
    }
  }
  if (live?.metadata.deletionTimestamp) await waitUntilGone(context, [{ ...placed, uid: live.metadata.uid }]);
  else await removeToRecreate(context, placed, permit);
  await writeOver(undefined);
}

/** How long a refusal is worth trying again. A chart may bring the backend of its own webhook. */
function patienceFor(refused: Refusal, outlook: Outlook | undefined): number {
  const isWebhook =
    refused.rejection.reason === 'WebhookUnavailable' || (outlook && awaitsOwnWebhook(refused, outlook));
  if (isWebhook) return Number.POSITIVE_INFINITY;
  return outlook && curesOf(refused, outlook).length > 0 ? LAG_MS : 0;
}

/** Runs `attempt` until nothing is refused, for as long as every refusal may yet end. */
export async function untilAccepted(
  context: RolloutContext,
  attempt: () => Promise<Refusal[]>,
  outlook?: Outlook,
): Promise<void> {
  const deadline = Date.now() + context.settings.timeoutMs;
  const since = new Map<KubeObject, number>();
  for (let round = 1; ; round++) {
    const refusals = await attempt();
    if (refusals.length === 0) return;
    const now = Date.now();
    const problems = refusals.map((refused) => refused.rejection);
    const isFinal = (refused: Refusal): boolean =>
      now >= (since.get(refused.object) ?? now) + patienceFor(refused, outlook);
    if (now >= deadline || refusals.some(isFinal)) throw refusal(problems);
    for (const { object } of refusals) since.set(object, since.get(object) ?? now);
    const awaited = problems[0]?.reason === 'WebhookUnavailable' ? 'a webhook' : 'its other changes to take effect';
    context.report({ message: `Waiting for ${awaited}. ${summarize(problems)}`, problems });
    await sleep(Math.min(backoff(round, 250, 5000), deadline - now), context.signal);
  }
}

/**
 * Makes a Service give up node ports now, as when two Services swap them. The server keeps a port that is merely left
 * out, unless its entry has another name. Gives the Service, which is to be applied again.
 */
async function vacate(context: RolloutContext, placed: Address, ports: unknown[]): Promise<KubeObject | undefined> {
  const live = await readLive(context, placed);
  const held = objectsAt(live, 'spec', 'ports');
  if (!live || !held.some(({ nodePort }) => ports.includes(nodePort))) return undefined;
  const vacated = held.map((port) =>
    ports.includes(port.nodePort) ? { ...port, name: `was-${port.nodePort}`, nodePort: undefined } : port,
  );
  const before = { spec: { ports: dig(live, 'spec', 'ports') } };
  return new Writer(context, placed, false).patch(before, { spec: { ports: vacated } }, live.metadata);
}

/** The steps of one revision that are still to be applied. */
class Convergence {
  readonly #left: Set<Step>;
  readonly #deletions: Set<Preflight['deletions'][number]>;

  constructor(
    private readonly context: RolloutContext,
    private readonly preflight: Preflight,
    private readonly permit: Permit,
  ) {
    this.#left = new Set(preflight.steps.filter((step) => step.action !== 'none'));
    this.#deletions = new Set(preflight.deletions);
  }

  /** Kind by kind, in Helm's order. A refusal that nothing can cure stops it before the next kind. */
  async round(): Promise<Refusal[]> {
    const { context, preflight } = this;
    const refusals: Refusal[] = [];
    for (const batch of installBatches([...this.#left], (step) => step.placed.ref.kind)) {
      context.signal.throwIfAborted();
      let refused = await this.#apply(batch);
      const isHopeless = (): boolean => refused.some((each) => patienceFor(each, preflight.outlook) === 0);
      while (!isHopeless() && (await this.#makeWay(refused)))
        refused = await this.#apply(
          [...this.#left].filter(({ placed }) => placed.ref.kind === batch[0]?.placed.ref.kind),
        );
      refusals.push(...refused);
      if (isHopeless()) break;
      const crds = batch.filter((step) => isCrd(step.placed.ref) && !this.#left.has(step));
      await waitUntilEstablished(context, crds.map((step) => step.placed).filter(isServed));
    }
    return refusals;
  }

  async #apply(batch: Step[]): Promise<Refusal[]> {
    const attempt = async (step: Step): Promise<Refusal[]> => {
      const { object, ref } = step.placed;
      try {
        await applyStep(this.context, step, this.preflight, this.permit);
        this.#left.delete(step);
        return [];
      } catch (error) {
        return [await refusalOf(this.context, object, rejectionFrom(ref, error))];
      }
    };
    return (await allSettled(batch.map(attempt))).flat();
  }

  /** What is to go anyway goes first, when it holds what a refused object needs. Says whether anything went. */
  async #makeWay(refusals: Refusal[]): Promise<boolean> {
    const { context, preflight } = this;
    const cures = refusals.flatMap((refused) =>
      curesOf(refused, preflight.outlook).map((effect) => ({ effect, refused })),
    );
    const going = [...this.#deletions].filter(({ live }) => cures.some(({ effect }) => effect.before === live));
    for (const deletion of going) this.#deletions.delete(deletion);
    await waitUntilGone(context, await deleteAll(context, going, this.permit));
    let vacated = false;
    for (const { effect, refused } of cures) {
      const step = preflight.steps.find(({ placed }) => placed.object === effect.after);
      const ports = freedBy(effect, refused);
      const live = step && isServed(step.placed) && ports.length > 0 && (await vacate(context, step.placed, ports));
      if (!live) continue;
      this.#left.add(Object.assign(step, { live }));
      vacated = true;
    }
    return going.length > 0 || vacated;
  }
}

export async function applySteps(context: RolloutContext, preflight: Preflight, permit: Permit): Promise<void> {
  for (const { placed, verified } of preflight.steps)
    if (verified && isServed(placed)) context.tracker.applied(context, placed, verified);
  const convergence = new Convergence(context, preflight, permit);
  await untilAccepted(context, () => convergence.round(), preflight.outlook);
}
