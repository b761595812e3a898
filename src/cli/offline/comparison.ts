/** What a change to the files does to one release. */
import { Failure } from '../../api/failure.js';
import { sameJson, stringAt } from '../../api/json.js';
import { type Masked, secretFree, words } from '../../api/masked.js';
import { requestsOf } from '../../api/release.js';
import { hookEventsOf } from '../../helm/hooks.js';
import type { ManifestObject } from '../../helm/manifest.js';
import { isMarkedKeep } from '../../helm/ownership.js';
import { describe, idOf, type KubeObject, refOf } from '../../kube/objects.js';
import { dataIn } from '../../objects/loss/deletion.js';
import { type Change, summarizeChanges } from '../../plan/plan.js';
import { objectDiff } from '../../views/diff/object-diff.js';
import { Origins } from '../../views/diff/origins.js';
import { steadied } from '../../views/diff/steady.js';
import type { Outcome } from '../diff/report.js';
import { causeOf, gapsOf, type OfflineRelease, type Opened } from './render.js';

/** A release as one side has it, rendered. */
interface Side extends Opened {
  objects: Map<string, KubeObject>;
}

/** These show in the objects. */
const RENDERED_FIELDS = 'chart values valuesFrom set postRenderers commonMetadata postRenderHooks'.split(' ');

function nameOf(object: KubeObject): string {
  return object.metadata.name ?? stringAt(object, 'metadata', 'generateName');
}

function byId(objects: readonly ManifestObject[], { settings }: OfflineRelease): Map<string, KubeObject> {
  return new Map(
    objects.map(({ object }) => {
      const { namespace = settings.targetNamespace } = object.metadata;
      return [`${idOf({ ...refOf(object), namespace, name: nameOf(object) })} ${hookEventsOf(object) ?? ''}`, object];
    }),
  );
}

export class Comparison {
  readonly #notes: string[] = [];
  readonly #any: OfflineRelease;
  #hasLeftOut = false;
  #isAskedForRevision = false;

  /** At least one side is given. Both share a redactor. */
  constructor(
    private readonly base: OfflineRelease | undefined,
    private readonly head: OfflineRelease | undefined,
  ) {
    this.#any = (head ?? base) as OfflineRelease;
  }

  async outcome(): Promise<Outcome> {
    const { base, head } = this;
    const { redactor } = this.#any;
    const outcome = await this.#compare().catch((error: unknown): Outcome => {
      if (!(error instanceof Failure)) throw error;
      const cause = redactor.redact(causeOf(error));
      return head?.mayBeOfGuess(error)
        ? { action: base ? 'upgrade' : 'install', summary: words`it does not render without a real target: ${cause}` }
        : { action: 'error', summary: cause };
    });
    const gaps = [base, head].flatMap((side) => (side ? gapsOf(side, undefined) : [])).map(({ text }) => text);
    return { ...outcome, notes: [...new Set([...this.#notes, ...gaps])].map((note) => redactor.redact(note)) };
  }

  async #compare(): Promise<Outcome> {
    const { base, head } = this;
    if (!head && (base?.settings.deletionPolicy === 'Orphan' || base?.settings.suspend))
      return { action: 'none', summary: words`the resource is removed, and its release stays` };
    this.#noteSettings();
    return this.#rendered(head, async (after) => {
      let isRendered = false;
      try {
        return await this.#rendered(base, (before) => {
          isRendered = true;
          return this.#outcomeOf(before, after);
        });
      } catch (error) {
        if (isRendered || !(error instanceof Failure)) throw error;
        // A change that mends a release must not fail for what it mends.
        this.#notes.push(
          `The base does not render, so ${after ? 'all objects are shown as new' : 'its objects are not shown'}: ${causeOf(error)}`,
        );
        return this.#outcomeOf(undefined, after);
      }
    });
  }

  #rendered<T>(release: OfflineRelease | undefined, work: (side: Side | undefined) => Promise<T>): Promise<T> {
    if (!release) return work(undefined);
    const upgrade = Boolean(this.base && this.head);
    return release.use(async (opened) => work({ ...opened, objects: byId(await opened.render(), release) }), {
      upgrade,
    });
  }

  #noteSettings(): void {
    const [before, after] = [this.base?.resource, this.head?.resource];
    if (!before || !after) return;
    const [old, next]: Record<string, unknown>[] = [before.spec, after.spec];
    const fields = Object.keys({ ...old, ...next }).filter(
      (key) => !RENDERED_FIELDS.includes(key) && !sameJson(old?.[key], next?.[key]),
    );
    if (fields.length > 0) this.#notes.push(`These settings change: ${fields.join(', ')}`);
    const requests = Object.entries(requestsOf(after)).filter(
      ([key, value]) => !sameJson(value, Reflect.get(requestsOf(before), key)),
    );
    this.#isAskedForRevision = requests.some(([key, value]) => key === 'rollbackTo' || (key === 'redeploy' && value));
    if (requests.length > 0)
      this.#notes.push(`These requests in its annotations change: ${requests.map(([key]) => key).join(', ')}`);
    if (before.metadata.name !== after.metadata.name)
      this.#notes.push(`It takes the release over from ${before.metadata.name}`);
  }

  async #outcomeOf(before: Side | undefined, after: Side | undefined): Promise<Outcome> {
    const { redactor } = this.#any;
    const origins = new Origins(redactor);
    for (const side of [before, after].filter((each) => each !== undefined)) {
      if (!(await side.addTo(origins)))
        this.#notes.push('The chart does not render without its secret values, so its values are hidden');
      this.#notes.push(...gapsOf(this.#any, side.open).map(({ text }) => text));
    }
    const changes = await this.#changes(before, after);
    const action = this.head ? (this.base ? 'upgrade' : 'install') : 'uninstall';
    const { chart } = after ?? before ?? {};
    const isSame = changes.length === 0 && before?.chart.digest === after?.chart.digest && action === 'upgrade';
    const isNone = isSame && sameJson(before?.values, after?.values) && !this.#isAskedForRevision;
    return {
      action: isNone ? 'none' : action,
      summary: secretFree(
        summarizeChanges(changes) + (this.#hasLeftOut && !isNone ? ', apart from what is left out' : ''),
      ),
      ...(chart && { chart: secretFree(`${chart.name} ${chart.version}`) }),
      hooks: this.#hooks(action, after ?? before),
      changes: changes.map((change) => objectDiff(change, redactor, origins)),
    };
  }

  #hooks(action: 'install' | 'upgrade' | 'uninstall', side: Side | undefined): Masked[] {
    const stage = action === 'uninstall' ? 'delete' : action;
    return [`pre-${stage}`, `post-${stage}`].flatMap((event) =>
      [...(side?.objects.values() ?? [])]
        .filter((object) => hookEventsOf(object)?.includes(event))
        .map(
          ({ kind, metadata }) =>
            words`${secretFree(`${event} ${kind}`)}/${this.#any.redactor.redactName(metadata.name ?? '')}`,
        ),
    );
  }

  async #changes(before: Side | undefined, after: Side | undefined): Promise<Change[]> {
    const ids = [...new Set([after, before].flatMap((side) => [...(side?.objects.keys() ?? [])]))];
    const differing = ids.filter((id) => !sameJson(before?.objects.get(id), after?.objects.get(id)));
    if (!before || !after || differing.length === 0)
      return differing.flatMap((id) => this.#change(before?.objects.get(id), after?.objects.get(id)));
    // The head was rendered first.
    const [afterAgain, beforeAgain] = [await after.render(), await before.render()];
    const sides = [
      { first: before.objects, again: byId(beforeAgain, this.#any) },
      { first: after.objects, again: byId(afterAgain, this.#any) },
    ];
    const unsteady = new Set<string>();
    const changes = differing.flatMap((id) => {
      const firsts = sides.map(({ first }) => first.get(id));
      const hasRandomName = sides.some(({ first, again }) => first.has(id) && !again.has(id));
      const [old, next] = hasRandomName
        ? []
        : (steadied(sides.map(({ first, again }) => [first.get(id), again.get(id)])) as (KubeObject | undefined)[]);
      const { kind, metadata } = firsts.find(Boolean) as KubeObject;
      if (!sameJson([old, next], firsts))
        unsteady.add(hasRandomName ? `a ${kind} with a random name` : `${kind} ${metadata.name}`);
      return sameJson(old, next) ? [] : this.#change(old, next);
    });
    this.#hasLeftOut = unsteady.size > 0;
    if (unsteady.size > 0)
      this.#notes.push(`What differs with each render is left out, in ${[...unsteady].join(', ')}`);
    return changes;
  }

  #change(before: KubeObject | undefined, after: KubeObject | undefined): Change[] {
    const object = (after ?? before) as KubeObject;
    const ref = { ...refOf(object), name: nameOf(object) };
    const change = { ref, before, after, fields: [], destructive: false };
    if (after) return [{ ...change, action: before ? 'update' : 'create' }];
    // Only its own policy deletes a hook.
    if (hookEventsOf(object)) return [];
    const { protect, deletionPolicy } = this.#any.settings;
    const loss = dataIn(object, protect, this.head ? 'upgrade' : 'uninstall');
    if (isMarkedKeep(object) || this.base?.isFromCrds(object) || (loss && !this.head && deletionPolicy !== 'Purge')) {
      this.#notes.push(`${describe(ref)} stays`);
      return [];
    }
    return [{ ...change, action: 'delete', destructive: Boolean(loss), loss }];
  }
}
