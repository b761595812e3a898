import { Failure, messageOf } from '../../api/failure.js';
import { secretFree, words } from '../../api/masked.js';
import { RELEASE_POLICIES, type ReleasePolicy } from '../../api/policy.js';
import type { HelmRelease } from '../../api/release.js';
import type { KubeClient } from '../../kube/client.js';
import { hasCode } from '../../kube/errors.js';
import { type KubeObject, NAMESPACES } from '../../kube/objects.js';
import { Watch, type WatchOptions } from '../../kube/watch.js';
import { systemClock } from '../../operator/clock.js';
import { Controller } from '../../operator/controller.js';
import { notInstalled } from '../../operator/required-kinds.js';
import type { Logger } from '../../telemetry/logger.js';
import type { Identity, ReadReference } from '../inputs/references.js';
import { PolicyReconciler } from './reconciler.js';
import { NO_RULES, policiesFor, type Rules, rulesOf } from './rules.js';

interface Options extends Pick<WatchOptions<unknown>, 'streamSeconds' | 'onRewind'> {
  client: KubeClient;
  logger: Logger;
  /** The operator watches named namespaces, and may have rights only there. */
  namespaced: boolean;
  /** Told when the rules of any release may have changed. */
  onChange(): void;
}

/** With whether they are known, or only stand in for what could not be read. */
export type ReadRules = Rules & { isUnread?: boolean };

function slim(policy: ReleasePolicy): ReleasePolicy {
  return { ...policy, metadata: { ...policy.metadata, namespace: '', managedFields: undefined } };
}

function unread(what: string, error: unknown): Pick<ReadRules, 'freeze' | 'isUnread'> {
  const why = hasCode(error, 404) ? notInstalled([RELEASE_POLICIES.kind]) : messageOf(error);
  return { freeze: { message: `Upgrades are held while ${what} cannot be read: ${why}` }, isUnread: true };
}

/** Follows the cluster's ReleasePolicies, and keeps their status. */
export class Policies {
  readonly #watch: Watch<ReleasePolicy>;
  readonly #controller: Controller<ReleasePolicy, never>;
  #hasSaidBlind = false;

  constructor(private readonly options: Options) {
    const { client, logger, onChange } = options;
    this.#controller = new Controller({
      client,
      type: RELEASE_POLICIES,
      slim,
      clock: systemClock,
      // Every shard follows every policy, and all write the same status.
      selects: () => true,
      termsOf: () => [],
      looksSettled: () => true,
      reconcilerFor: (handle) => new PolicyReconciler(handle, logger),
      onPass() {},
      onMissedWakeUp() {},
    });
    this.#watch = new Watch(client, {
      ...options,
      resource: RELEASE_POLICIES,
      keep: (object) => slim(object as unknown as ReleasePolicy),
      onChange: (name, policy) => {
        this.#controller.notice(name, policy, false);
        onChange();
      },
      onSync: onChange,
      onError: (error) => this.#report(error),
    });
  }

  /** An operator with rights in some namespaces only, which has never been let read them, goes on without policies. */
  get isBlind(): boolean {
    return this.options.namespaced && !this.#watch.synced && this.#hasSaidBlind;
  }

  /** Why the operator is not ready, as far as policies go. */
  unreadyBecause(): string | undefined {
    const { synced, error } = this.#watch;
    if (this.isBlind || (synced && !hasCode(error, 401, 403, 404))) return undefined;
    if (hasCode(error, 404)) return notInstalled([RELEASE_POLICIES.kind]);
    return error ? `ReleasePolicies cannot be listed: ${messageOf(error)}` : 'starting';
  }

  /** As of now. A read that fails holds upgrades, and is never taken for "there are none". */
  async rulesFor(release: HelmRelease, operator: Identity, read: ReadReference): Promise<ReadRules> {
    const watch = this.#watch;
    await watch.started;
    if (this.isBlind) return NO_RULES;
    const all = [...watch.items.values()];
    const namespace = (name: string): Promise<KubeObject | undefined> => read(operator, NAMESPACES, undefined, name);
    try {
      const own = await policiesFor(release, all, async (name) => (await namespace(name))?.metadata.labels);
      const rules = rulesOf(own, Date.now());
      return watch.error || !watch.synced ? { ...rules, ...unread('ReleasePolicies', watch.error) } : rules;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return { ...rulesOf(all, Date.now()), ...unread("the labels of the release's namespace", error) };
    }
  }

  async stop(): Promise<void> {
    this.#watch.stop();
    await this.#controller.stop();
  }

  #report(error: unknown): void {
    const { logger, namespaced } = this.options;
    if (!namespaced || this.#watch.synced || !hasCode(error, 403))
      logger.warn({ kind: RELEASE_POLICIES.kind }, words`a watch broke: ${secretFree(messageOf(error))}`);
    else if (!this.#hasSaidBlind) {
      this.#hasSaidBlind = true;
      logger.warn('this operator may not list ReleasePolicies, so no policy or freeze binds its releases');
    }
  }
}
