import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import { messageOf } from '../api/failure.js';
import { digestOf } from '../api/json.js';
import { secretFree, words } from '../api/masked.js';
import { KubeClient } from '../kube/client.js';
import type { Connection } from '../kube/connection.js';
import { Election } from '../kube/leader.js';
import type { Resource } from '../kube/objects.js';
import { sleep } from '../kube/timing.js';
import type { Logger } from '../telemetry/logger.js';
import type { Metrics } from '../telemetry/metrics.js';
import { untilServed } from './required-kinds.js';

/** Which resources a replica acts on, and where it keeps its lease. */
export interface Shard {
  /** Empty means all. */
  watchNamespaces: readonly string[];
  /** Limits which resources are acted on. All are still watched, since they may refer to each other. */
  selector?: string | undefined;
  operatorNamespace: string;
}

export interface LeaderOptions<Config extends Shard> {
  config: Config;
  connection: Connection;
  logger: Logger;
  metrics: Metrics;
  /** Throws if this replica may not write now. Its signal fires when that comes to be so. */
  beforeWrite?: (() => AbortSignal) | undefined;
  /** A cluster was restored from a snapshot. This leader must be replaced, since what it remembers is void. */
  onRewind?: (() => void) | undefined;
}

/** What runs, from construction until `stop`, while a replica leads. */
export interface Leader {
  /** Why it cannot do its work yet, if it can't. */
  unreadyBecause(): string | undefined;
  stop(): Promise<void>;
}

/** One running replica. */
export interface Replica {
  unreadyBecause(): string | undefined;
  /** Resolves when the signal has fired and all has stopped. */
  done: Promise<void>;
}

/** The least time between two restarts, so that one faulty remote cluster can't keep the operator from working. */
const REWIND_PAUSE_MS = 60_000;

/** Replicas that act on the same resources share a lease, and each shard has its own. */
function leaseName({ selector, watchNamespaces }: Shard): string {
  if (!selector && watchNamespaces.length === 0) return 'windvane';
  return `windvane-${digestOf([selector?.replaceAll(' ', '') ?? '', [...watchNamespaces].sort()]).slice(0, 10)}`;
}

/**
 * Runs the operator until the signal fires. With an election, a replica that loses the lease stands by again. While one
 * of `requiredKinds` is missing it neither contends nor is ready, so that a rolling update leaves the old replicas at work.
 */
export function runReplica<Config extends Shard>(
  Operator: new (options: LeaderOptions<Config>) => Leader,
  options: LeaderOptions<Config> & {
    election?: { durationSeconds?: number } | undefined;
    requiredKinds?: readonly Resource[];
  },
  signal: AbortSignal,
): Replica {
  const { config, logger, metrics } = options;
  let operator: Leader | undefined;
  let election: Election | undefined;
  let notStartedBecause: string | undefined = 'starting';

  const operateUntil = async (end: () => Promise<void>, beforeWrite?: () => AbortSignal): Promise<void> => {
    let ended: Promise<void> | undefined;
    for (let notBefore = 0; ; notBefore = performance.now() + REWIND_PAUSE_MS) {
      const rewind = new AbortController();
      const rewound = once(rewind.signal, 'abort').then(() => sleep(notBefore - performance.now(), signal));
      operator = new Operator({ ...options, beforeWrite, onRewind: () => rewind.abort() });
      ended ??= end();
      try {
        if (await Promise.race([ended.then(() => true), rewound])) return;
        logger.warn('a cluster has gone back to an earlier state; reading everything again');
      } finally {
        await operator.stop();
        operator = undefined;
      }
    }
  };

  const contend = async (durationSeconds: number | undefined): Promise<void> => {
    const client = new KubeClient(options.connection, {
      onRequest: (verb, code) => metrics.apiRequests.inc({ verb: `LEASE-${verb}`, code }),
    });
    const lease = { namespace: config.operatorNamespace, name: leaseName(config) };
    const identity = `${hostname()}_${randomBytes(4).toString('hex')}`;
    const contest = new Election(client, {
      ...lease,
      identity,
      durationSeconds,
      onError: (error) => logger.warn({ lease }, words`lease: ${secretFree(messageOf(error))}`),
    });
    election = contest;
    try {
      for (;;) {
        logger.info({ lease }, 'standing by');
        await contest.acquire(signal);
        logger.info({ lease }, 'leading');
        await operateUntil(() => contest.hold(signal), contest.assertLeading);
        logger.warn({ lease }, 'lost the lease');
      }
    } finally {
      await contest.release();
      await client.close();
    }
  };

  const forEver = async (): Promise<void> => {
    for (;;) await sleep(Number.POSITIVE_INFINITY, signal);
  };
  const awaitKinds = async (kinds: readonly Resource[]): Promise<void> => {
    const client = new KubeClient(options.connection);
    const onMissing = (message: string): void => {
      if (message !== notStartedBecause) logger.error(secretFree(message));
      notStartedBecause = message;
    };
    await untilServed(client, kinds, onMissing, signal).finally(() => client.close());
  };
  const run = async (): Promise<void> => {
    if (options.requiredKinds) await awaitKinds(options.requiredKinds);
    notStartedBecause = undefined;
    await (options.election ? contend(options.election.durationSeconds) : operateUntil(forEver));
  };
  const done = run().catch((error: unknown) => {
    if (error !== signal.reason) throw error;
  });
  // A standby is ready, or a rolling update would wait for a lease that the old leader still holds.
  const unreadyBecause = (): string | undefined =>
    notStartedBecause ??
    (election?.refusal ? `the lease cannot be used: ${election.refusal.message}` : operator?.unreadyBecause());
  return { done, unreadyBecause };
}
