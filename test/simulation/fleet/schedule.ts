import { isDeepStrictEqual } from 'node:util';
import { setStatusSchema } from '../../../src/api/set-status.js';
import { decide } from '../../../src/fleet/decide/decide.js';
import type { Decision } from '../../../src/fleet/decide/decision.js';
import type { Snapshot } from '../../../src/fleet/decide/snapshot.js';
import { FakeClock } from '../clock.js';
import { Judge } from './judge.js';
import { MINUTE, World } from './world.js';

/** Changes what `decide` is told, to show that the judge notices. */
export type Sabotage = (snapshot: Snapshot) => Partial<Snapshot>;

const STORMY_STEPS = 200;
const MAX_CALM_STEPS = 400;

/** One thing that goes wrong, is mended, or is done by a person. */
function disturb(world: World, chance: FakeClock) {
  const few = () =>
    Array.from({ length: chance.pick([1, 1, 3, Math.ceil(world.sites.length / 15)]) }, () => chance.pick(world.sites));
  const children = () => few().flatMap(({ child }) => child ?? []);
  const assign = (objects, change) => objects.map((each) => Object.assign(each, change));
  chance.pick([
    () => world.write(),
    () => world.write(chance.pick([0, MINUTE, 3 * MINUTE])),
    () => assign([world], { wanted: chance.pick([...world.contents.values()]) }),
    () => assign(few(), { isDown: true }),
    () => assign(few(), { isSick: true }),
    () => assign(few(), { matches: chance.chance(0.5) }),
    () => assign(world.sites, { matches: chance.chance(0.7) }),
    () =>
      assign(
        world.sites.filter(({ stage }) => stage === 0),
        { matches: false },
      ),
    () => assign(few(), { child: undefined }),
    () => assign(children(), { isEdited: true }),
    () => assign(children(), { pause: chance.pick(['Suspended', 'HeldAtRevision']) }),
    () => assign([world], chance.pick([{ isListingDown: true }, { isFrozen: true }])),
  ])();
}

function mend(world: World) {
  Object.assign(world, { isListingDown: false, isFrozen: false });
  const hasTargets = world.sites.some(({ matches }) => matches);
  for (const site of world.sites) {
    Object.assign(site, { isDown: false, isSick: false, matches: site.matches || !hasTargets });
    if (site.child) site.child.pause = undefined;
  }
}

/**
 * Plays the schedule of one seed: faults, edits and restarts, and then time without them, in which a good revision
 * must reach every target and the set must come to rest.
 */
export function play(seed: number, size: number, sabotage?: Sabotage) {
  const chance = new FakeClock(seed);
  const world = new World(chance, size);
  const judge = new Judge(world);
  const reasons = new Set<string>();
  let [ledger, startedAt] = [{}, world.now];

  /** A pass that is killed stores nothing, or its ledger and only some of its writes. */
  function pass(isKilled: boolean): Decision {
    const snapshot = { ...world.observe(), ledger, startedAt, lineage: 'lineage' } as Snapshot;
    const decision = decide({ ...snapshot, ...sabotage?.(snapshot) });
    reasons.add(decision.headline.reason);
    judge.watch();
    judge.decided(decision);
    if (isKilled) startedAt = world.now;
    if (isKilled && chance.chance(0.3)) return decision;
    ledger = setStatusSchema.parse(JSON.parse(JSON.stringify({ ledger: decision.ledger }))).ledger;
    for (const action of decision.actions) if (!isKilled || chance.chance(0.5)) world.perform(action);
    if (decision.approval && chance.chance(0.4)) {
      judge.approves(decision);
      world.approve = decision.approval.id;
    }
    return decision;
  }

  for (let step = 0; step < STORMY_STEPS && judge.violations.length === 0; step++) {
    if (chance.chance(0.15)) disturb(world, chance);
    if (chance.chance(0.08)) mend(world);
    world.advance(chance.pick([1000, 20_000, MINUTE, MINUTE]));
    pass(chance.chance(0.1));
  }
  mend(world);
  const { failsAfterMs } = world.wanted;
  if (failsAfterMs !== undefined || ledger.rolledBackFor || chance.chance(0.3)) world.write();
  let last: Decision | undefined;
  for (let step = 0; step < MAX_CALM_STEPS && judge.violations.length === 0; step++) {
    world.advance(MINUTE);
    const before = ledger;
    last = pass(false);
    const isDone = ({ matches, child }) => (matches ? child?.has.id === world.wanted.id && !child.isEdited : !child);
    const isAtRest = last.actions.length === 0 && isDeepStrictEqual(before, ledger) && last.until === undefined;
    if (last.headline.phase === 'DEPLOYED' && isAtRest && world.sites.every(isDone))
      return { seed, reasons, violations: [] };
  }
  const violations = judge.violations.length > 0 ? judge.violations : [`it is stuck: ${last.headline.message}`];
  return { seed, reasons, violations: violations.slice(0, 3) };
}
