import pLimit from 'p-limit';
import { Failure } from '../../api/failure.js';
import { ANNOTATIONS, HELM_RELEASES, type HelmRelease, requestsOf } from '../../api/release.js';
import { childName } from '../../api/set.js';
import { JSON_PATCH } from '../../kube/client.js';
import { hasCode, ignoring } from '../../kube/errors.js';
import { pathOf } from '../../kube/objects.js';
import { allSettled } from '../../kube/timing.js';
import { slim } from '../../release/inputs/last-applied.js';
import type { Action, Decision } from '../decide/decision.js';
import { revisionAt } from '../decide/revisions.js';
import { ownMarks } from '../observe/members.js';
import type { Observation, SetObserver } from '../observe/observer.js';
import type { Services } from '../services.js';
import type { Target } from '../targets.js';
import { givenChild, orphanedChild } from './child.js';

/** `windvane history` names it as the author of a change. */
const FIELD_MANAGER = 'windvane-set';
const CONCURRENT_WRITES = 8;
/** After so long the set looks again before it writes more, so that a failure or an edit stops a large stage too. */
const BATCH_MS = 2000;

/** Carries out a decision's actions. Each write is conditional on the HelmRelease that the decision saw. */
export class SetActor {
  constructor(
    private readonly services: Pick<Services, 'releases' | 'clock'>,
    private readonly observer: Pick<SetObserver, 'blueprints' | 'members'>,
  ) {}

  /** Says whether all went through. What did not has changed meanwhile, and the watch is about to say so. */
  async perform(seen: Observation, decision: Decision): Promise<boolean> {
    const { clock } = this.services;
    const targets = new Map(seen.targets.map((target) => [target.name, target]));
    const endsAt = clock.now() + BATCH_MS;
    const limit = pLimit(CONCURRENT_WRITES);
    let hasFailed = false;
    const perform = async (action: Action): Promise<boolean> => {
      // An approval is for all its removals at once.
      if (hasFailed || (clock.now() > endsAt && action.kind !== 'delete')) return true;
      try {
        await this.#perform(seen, decision, action, targets.get(action.target));
        return true;
      } catch (error) {
        const isRefused = hasCode(error, 400, 403, 413, 422);
        // One that is refused keeps no other from its turn.
        hasFailed ||= !isRefused && !hasCode(error, 404, 409);
        if (!isRefused) return ignoring(404, 409)(error) ?? false;
        const name = childName(seen.set.metadata.name, action.target);
        throw new Failure(
          error.code === 403 ? 'NotAllowed' : 'Rejected',
          `HelmRelease ${name} cannot be written: ${error.message}`,
        );
      }
    };
    return (await allSettled(decision.actions.map((action) => limit(perform, action)))).every(Boolean);
  }

  async #perform(seen: Observation, { ledger }: Decision, action: Action, target: Target | undefined): Promise<void> {
    const { set, snapshot, shardLabels } = seen;
    const existing = seen.releases.get(childName(set.metadata.name, action.target));
    const marks = ownMarks(existing, snapshot.lineage);
    if (action.kind === 'give' || action.kind === 'return') {
      const blueprint = target && this.observer.blueprints.known(action.revision.id, target);
      if (!blueprint) throw new Error(`revision ${action.revision.number} has nothing for the target ${action.target}`);
      const child = givenChild(existing, marks, {
        ...{ blueprint, shardLabels },
        set: set.metadata.name,
        lineage: snapshot.lineage,
        target: target.name,
        stage: snapshot.stages[target.stage]?.name ?? '',
        revision: action.revision,
        completeId: revisionAt(ledger, ledger.complete)?.id,
        isReturn: action.kind === 'return',
        adopts: requestsOf(set).adopt,
      });
      const written = await (existing
        ? this.#update(seen, existing, child, { withSpec: true })
        : this.#create(seen, child));
      return this.observer.members.accept(target.name, written, blueprint);
    }
    if (!existing) return;
    if (action.kind === 'delete') return this.#delete(seen, existing);
    const annotations = action.kind === 'ask' && {
      ...existing.metadata.annotations,
      [ANNOTATIONS.observe]: action.token,
    };
    const changed = annotations
      ? { ...existing, metadata: { ...existing.metadata, annotations } }
      : orphanedChild(existing, marks);
    await this.#update(seen, existing, changed, { withSpec: false });
  }

  async #create({ writer }: Observation, body: HelmRelease): Promise<HelmRelease> {
    const path = pathOf(HELM_RELEASES, body.metadata.namespace);
    const written = slim(
      await writer.client.request<HelmRelease>('POST', path, { body, query: { fieldManager: FIELD_MANAGER } }),
    );
    this.services.releases.written(written, { isNew: true });
    return written;
  }

  /** A JSON patch keeps a null in the values, which a merge patch would take for a removal. */
  async #update(
    { writer }: Observation,
    existing: HelmRelease,
    child: HelmRelease,
    { withSpec }: { withSpec: boolean },
  ): Promise<HelmRelease> {
    const { namespace, name, resourceVersion } = existing.metadata;
    const body = [
      { op: 'replace', path: '/metadata/resourceVersion', value: resourceVersion },
      { op: 'add', path: '/metadata/labels', value: child.metadata.labels ?? {} },
      { op: 'add', path: '/metadata/annotations', value: child.metadata.annotations },
      ...(withSpec ? [{ op: 'replace', path: '/spec', value: child.spec }] : []),
    ];
    const options = { body, contentType: JSON_PATCH, query: { fieldManager: FIELD_MANAGER } };
    const written = slim(
      await writer.client.request<HelmRelease>('PATCH', pathOf(HELM_RELEASES, namespace, name), options),
    );
    this.services.releases.written(written, { isNew: false });
    return written;
  }

  async #delete({ writer }: Observation, existing: HelmRelease): Promise<void> {
    const { namespace, name, uid } = existing.metadata;
    const body = { preconditions: { uid }, propagationPolicy: 'Background' };
    const answer = await writer.client.request<HelmRelease>('DELETE', pathOf(HELM_RELEASES, namespace, name), { body });
    if (answer.kind === HELM_RELEASES.kind) this.services.releases.written(slim(answer), { isNew: false });
  }
}
