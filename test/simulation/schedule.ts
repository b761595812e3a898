import { FakeClock } from './clock.js';
import { Cluster } from './cluster.js';
import { judge, reasonOf } from './judge.js';
import { type Sabotage, startOperator } from './operator.js';
import { Users } from './users.js';

const PAUSES_MS = [0, 5, 20, 100, 500, 2000, 6000, 15_000];
/** Longer than a release's interval, and than the controller's longest pause after an error. */
const RESTING_MS = 35_000;
const MAX_RESTS = 10;
/** Longer than the wait for a successor, which each new operator grants anew. */
const RESTART_MS = 16_000;

const reasonsIn = ({ resources }: Cluster) => [...resources.values()].map(reasonOf);
const outcomeOf = (cluster: Cluster) => JSON.stringify([reasonsIn(cluster), [...cluster.records]]);

async function comesToRest(cluster: Cluster) {
  for (let rests = 0; rests < MAX_RESTS; rests++) {
    const { writes } = cluster;
    await cluster.clock.run(RESTING_MS);
    if (cluster.writes === writes) return true;
  }
  return false;
}

/**
 * Plays the schedule of one seed: edits, errors and restarts, and then time without them. The cluster must come to
 * rest, for true reasons, and a new operator, which can have missed no wake-up, must find nothing to do.
 */
export async function play(seed: number, sabotage?: Sabotage) {
  const clock = new FakeClock(seed);
  const cluster = new Cluster(clock);
  const shards = clock.chance(0.25) ? ['one', 'two'] : ['one'];
  const users = new Users(cluster, shards);
  const kills = new Map(shards.map((shard) => [shard, startOperator(cluster, shard, sabotage)]));
  const restart = async (shard: string, meanwhile?: () => void) => {
    cluster.note(`operator ${shard} is killed`);
    kills.get(shard)();
    await clock.run(clock.pick([0, 2000]));
    meanwhile?.();
    kills.set(shard, startOperator(cluster, shard, sabotage));
  };

  cluster.errorRate = clock.pick([0, 0.03, 0.15]);
  users.begin();
  for (let steps = clock.pick([3, 6, 12]); steps > 0; steps--) {
    await clock.run(clock.pick(PAUSES_MS));
    if (clock.chance(0.12)) await restart(clock.pick(shards), () => clock.chance(0.3) && users.act());
    else users.act();
  }

  cluster.note('the faults stop');
  Object.assign(cluster, { errorRate: 0, sourceIsDown: false });
  const { violations } = cluster;
  violations.push(...((await comesToRest(cluster)) ? judge(cluster) : ['the cluster does not come to rest']));
  const outcome = outcomeOf(cluster);
  // A release that waits for a dependency fetches nothing, so a new operator may not know of a chart that the old one did.
  if (cluster.chartVersion === 1 || !reasonsIn(cluster).includes('DependencyNotReady')) {
    for (const shard of shards) await restart(shard);
    await clock.run(RESTART_MS);
    if (outcomeOf(cluster) !== outcome) violations.push('a new operator found work that the old one had left');
  }
  return { seed, violations, trace: cluster.trace, reasons: reasonsIn(cluster) };
}
