import type { HelmRelease } from '../../api/release.js';
import { describe } from '../../kube/objects.js';
import type { ResourceWriter } from '../../operator/resource-writer.js';
import { isTask, type QuickAction, type Task } from '../decide/decision.js';
import { priorityOf, type Snapshot } from '../decide/snapshot.js';
import { InputsOutdated } from '../errors.js';
import type { Observer } from '../observe/observer.js';
import { ownerFor } from '../observe/ownership.js';
import { learnStoredSecrets } from '../observe/stored-secrets.js';
import type { Services } from '../services.js';
import type { StateStore } from '../state/reducer.js';
import type { Publisher } from '../status/publisher.js';
import type { ActionContext } from './context.js';
import { perform } from './perform.js';
import { dropPlan } from './saved-plan.js';

const WAITS_FOR_SLOT = 'Waiting for a slot and memory to render, behind other releases';

interface Parts {
  services: Services;
  writer: ResourceWriter<HelmRelease>;
  store: StateStore;
  observer: Observer;
  publisher: Publisher;
  /** Fires when the release's worker stops. */
  shutdown: AbortSignal;
}

/** A task may quote any stored revision. What it stores itself is made of values that the redactor has met. */
async function performMasked(context: ActionContext, action: QuickAction | Task): Promise<void> {
  if (!isTask(action)) return perform(context, action);
  const { revisions, snapshot } = context;
  await learnStoredSecrets(context, snapshot);
  try {
    await perform(context, action);
  } finally {
    const digest = action.kind === 'rollOut' ? snapshot.wanted.inputs?.digest : undefined;
    const newest = revisions.store.history.at(-1);
    if (digest && newest?.marks.inputs === digest) revisions.markVisited(newest);
  }
}

/** Carries out one release's decisions in its cluster. */
export class Actor {
  constructor(private readonly parts: Parts) {}

  /** Drops the plan that a settled release no longer needs, and remembers what a restart would lose. */
  async settle(resource: HelmRelease, { wanted, settings, history }: Snapshot): Promise<void> {
    const { store, observer, services } = this.parts;
    const tracker = observer.release?.tracker;
    // While the chart is not known, the plan for a newer one may still stand.
    if (wanted.inputs) await dropPlan(services.clusters.local.client, resource, store);
    if (!tracker || tracker.record !== history.at(-1)?.uid) return;
    const { made, appliedFields } = store.state.ledger;
    const change = { made: tracker.made(made), appliedFields: tracker.baselineDigest() ?? appliedFields };
    store.dispatch({ kind: 'remembered', change });
    const refs = tracker.entries.map(({ ref }) => ref);
    store.dispatch({ kind: 'objectsListed', refs, namespace: settings.targetNamespace });
  }

  async perform(
    resource: HelmRelease,
    snapshot: Snapshot,
    action: QuickAction | Task,
    signal: AbortSignal,
  ): Promise<void> {
    if (!snapshot.inaccessible) {
      const context = this.#contextFor(resource, snapshot, signal);
      await this.parts.observer.allowance
        .during(() => performMasked(context, action), isTask(action) ? context.onWait : undefined)
        .finally(() => context.revisions.letGo());
    }
    const { outside } = snapshot.state.ledger;
    if (action.kind === 'leave' && snapshot.deletion?.namespaceIsGoing && outside) {
      const message = `The namespace was deleted, and these may remain: ${outside.map(describe).join(', ')}`;
      this.parts.publisher.event('Warning', 'ObjectsLeft', message, true);
    }
  }

  #contextFor(resource: HelmRelease, snapshot: Snapshot, signal: AbortSignal): ActionContext {
    const { services, observer, publisher, store, writer, shutdown } = this.parts;
    const { release: observed, identities, redactor } = observer;
    if (!observed || !identities) throw new Error('an action was decided for a release that is not accessible');
    const access = observed.access(snapshot.settings, store);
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
      store,
      requests: snapshot.requests,
      revisions: observed.revisions,
      tracker: observed.tracker,
      owner: ownerFor(resource, identities.clusterId),
      home: identities.home,
      confirmInputs: async () => {
        if (await observer.isOutdated(resource)) throw new InputsOutdated();
      },
      rulesNow: () => observer.rulesNow(writer.resource),
      annotate: (key, value) => writer.addAnnotation(key, value),
      saveState: () => publisher.saveState(),
      report: (progress) => publisher.report(progress),
      onWait: (isWaiting) => {
        // A look at an update that may only wait must not make a deployed release seem unready.
        if (priorityOf(resource, snapshot) !== 'background')
          publisher.report(isWaiting ? { message: WAITS_FOR_SLOT } : undefined);
      },
      remember: (change) => store.dispatch({ kind: 'remembered', change }),
      warn,
      remark: (reason, message) => {
        warn(reason, message);
        store.dispatch({ kind: 'remarked', message: redactor.redact(message), history: observer.history });
      },
      announce: (reason, message) => publisher.event('Normal', reason, message),
    };
  }
}
