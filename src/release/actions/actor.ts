import type { HelmRelease } from '../../api/release.js';
import { describe } from '../../kube/objects.js';
import type { ResourceWriter } from '../../operator/resource-writer.js';
import type { QuickAction, Task } from '../decide/decision.js';
import type { ReleaseState, Snapshot } from '../decide/snapshot.js';
import type { Observer } from '../observe/observer.js';
import { ownerFor } from '../observe/ownership.js';
import type { Services } from '../services.js';
import { failureIn, noteFailure, noteStart, noteSuccess } from '../state/attempts.js';
import { clearFailure, noteRemark, rememberOutside } from '../state/state.js';
import type { Publisher } from '../status/publisher.js';
import type { ActionContext } from './context.js';
import { perform } from './perform.js';
import { dropPlan } from './saved-plan.js';

interface Parts {
  services: Services;
  writer: ResourceWriter;
  observer: Observer;
  publisher: Publisher;
  state: ReleaseState;
  /** Fires when the release's worker stops. */
  shutdown: AbortSignal;
}

/** Carries out one release's decisions, and keeps their outcomes in its state. */
export class Actor {
  constructor(private readonly parts: Parts) {}

  /** Forgets what a settled release no longer needs, and remembers what a restart would lose. */
  async settle(resource: HelmRelease, { wanted, requests, settings, history }: Snapshot): Promise<void> {
    const { state, observer, services } = this.parts;
    const tracker = observer.release?.tracker;
    // While the chart is not known, a newer one may still be held or failing.
    if (wanted.inputs) {
      clearFailure(state);
      await dropPlan(services.clusters.local.client, resource, state);
    }
    state.lastHandled.redeploy = requests.redeploy ?? state.lastHandled.redeploy;
    if (!tracker || tracker.record !== history.at(-1)?.uid) return;
    state.ledger.made = tracker.made(state.ledger.made);
    state.ledger.appliedFields = tracker.baselineDigest() ?? state.ledger.appliedFields;
    rememberOutside(
      state,
      settings.targetNamespace,
      tracker.entries.map((entry) => entry.ref),
    );
  }

  async doChore(resource: HelmRelease, snapshot: Snapshot, chore: QuickAction): Promise<void> {
    const { publisher, state, shutdown } = this.parts;
    publisher.hide();
    if (!snapshot.inaccessible) await perform(this.#contextFor(resource, snapshot, shutdown), chore);
    if (chore.kind !== 'leave') return;
    const left = state.ledger.outside ?? [];
    if (snapshot.deletion?.namespaceIsGoing && left.length > 0) {
      const message = `The namespace was deleted, and these may remain: ${left.map(describe).join(', ')}`;
      publisher.event('Warning', 'ObjectsLeft', message, true);
    }
    await this.#letResourceGo();
  }

  /** One attempt at a task. It throws for what is no outcome of the release: a failure of the cluster, or `signal`. */
  async attempt(
    resource: HelmRelease,
    snapshot: Snapshot,
    task: Task,
    signal: AbortSignal,
  ): Promise<'success' | 'failure'> {
    const { state, publisher } = this.parts;
    const context = this.#contextFor(resource, snapshot, signal);
    noteStart(state, task);
    if (task.kind === 'rollOut') state.lastHandled.redeploy = snapshot.requests.redeploy ?? state.lastHandled.redeploy;
    publisher.show(snapshot, task);
    // Planning an update that will only be held must not make a deployed release look unready.
    const looksDeployed =
      resource.status?.observedGeneration === snapshot.generation && resource.status.phase === 'DEPLOYED';
    if (task.kind !== 'rollOut' || !looksDeployed) publisher.soon();
    try {
      await perform(context, task);
      if (task.kind === 'uninstall') await this.#letResourceGo();
      noteSuccess(state, task, snapshot);
      return 'success';
    } catch (error) {
      const failure = failureIn(error);
      if (!failure) throw error;
      noteFailure(state, task, failure, snapshot, context.revisions.store.history);
      return 'failure';
    } finally {
      publisher.hide();
    }
  }

  async #letResourceGo(): Promise<void> {
    const { publisher, writer } = this.parts;
    publisher.hide();
    await writer.setFinalizer(false);
  }

  #contextFor(resource: HelmRelease, snapshot: Snapshot, signal: AbortSignal): ActionContext {
    const { services, observer, publisher, state, shutdown } = this.parts;
    const { release: observed, identities, redactor } = observer;
    if (!observed || !identities) throw new Error('an action was decided for a release that is not accessible');
    const access = observed.access(snapshot);
    const warn = (reason: string, message: string): void =>
      publisher.warnOnce(reason, message, snapshot.deletion?.namespaceIsGoing ?? false);
    return {
      ...access,
      client: access.client.until(shutdown),
      services,
      resource,
      snapshot,
      observed,
      redactor,
      signal,
      shutdown,
      state,
      requests: snapshot.requests,
      revisions: observed.revisions,
      tracker: observed.tracker,
      owner: ownerFor(resource, identities.clusterId),
      isOutdated: () => observer.isOutdated(resource),
      saveState: () => publisher.now(),
      report: (progress) => publisher.report(progress),
      remember: (change) => void Object.assign(state.ledger, change),
      warn,
      remark: (reason, message) => {
        warn(reason, message);
        noteRemark(state, observed.revisions.store.history, redactor.redact(message));
      },
      announce: (reason, message) => publisher.event('Normal', reason, message),
    };
  }
}
