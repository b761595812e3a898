import { type Chart, isHook } from './chart.js';
import { compare, type Difference } from './compare.js';
import { Fault, untilFaultless } from './fault.js';
import { keyOf } from './fields.js';
import type { FreshInstall } from './fresh-install.js';
import type { History } from './history.js';
import { OutsideFields } from './outside-fields.js';
import type { Release } from './release.js';
import type { Objects, Site } from './site.js';

const DRIFT_TIMEOUT_MS = 20_000;

const keysOf = (chart: Chart, hooks: boolean) =>
  chart.objects.filter((object) => isHook(object) === hooks).map(({ manifest }) => keyOf(manifest));

/** A hook is made anew each time it runs, unless it is a CRD. */
const lastingIn = (chart: Chart) =>
  chart.objects.filter((object) => !isHook(object) || object.role === 'crd').map(({ manifest }) => keyOf(manifest));

/**
 * Holds a release to the rule: its objects are those of a fresh install, plus the outside fields that the revisions did
 * not set, or else its status says so. It is told what was done, and learns nothing from the operator but the status.
 */
export class Judge {
  readonly outside = new OutsideFields();
  /** The charts of the last deployed revision and of those after it. */
  #earlier: Chart[] = [];
  /** Edited by hand since the last revision. */
  readonly #edited = new Set<string>();
  /** Helm deletes a hook only by its own policy, so one may outlive its template. */
  readonly #formerHooks = new Set<string>();
  /** Of the objects that nobody has had a cause to delete. */
  readonly #uids = new Map<string, unknown>();

  constructor(
    private readonly site: Site,
    private readonly fresh: FreshInstall,
    private readonly release: Release,
    private readonly drift: History['drift'],
  ) {}

  editedByHand(object: string, { deleted = false } = {}) {
    this.#edited.add(object);
    if (deleted) this.#uids.delete(object);
  }

  /** For a revision that is not judged: it failed, was cut short or is another tool's. */
  recorded(chart: Chart) {
    this.#earlier.push(chart);
    this.outside.attempted(chart);
    this.#noteObjectsOf(chart);
  }

  /** Call it as soon as status says that the revision is deployed. The objects must be right by then. */
  async deployed(chart: Chart) {
    const live = await this.site.objects();
    this.outside.revised(this.#earlier, chart, live);
    this.#earlier = [chart];
    this.#edited.clear();
    this.#noteObjectsOf(chart);
    for (const object of keysOf(chart, false)) this.#formerHooks.delete(object);
    const { differences, refused } = await this.#compare(live);
    if (differences.length > 0) throw new Fault('wrong objects', 'the revision is deployed, but', differences);
    this.outside.forget(refused);
    for (const object of lastingIn(chart)) this.#uids.set(object, live.get(object).metadata.uid);
    await untilFaultless(() => this.#statusFault([]), DRIFT_TIMEOUT_MS);
  }

  /** Waits until hand edits are corrected, or reported under Warn. */
  async settled() {
    await untilFaultless(async () => {
      const { differences, refused } = await this.#compare(await this.site.objects());
      const wrong = differences.filter(({ object }) => this.drift === 'Correct' || !this.#edited.has(object));
      if (wrong.length > 0) return new Fault('wrong objects', `under ${this.drift},`, wrong);
      if (this.drift === 'Correct') this.outside.forget(refused);
      return this.#statusFault(differences);
    }, DRIFT_TIMEOUT_MS);
  }

  #noteObjectsOf(chart: Chart) {
    for (const object of keysOf(chart, true)) this.#formerHooks.add(object);
    for (const object of this.#uids.keys()) if (!lastingIn(chart).includes(object)) this.#uids.delete(object);
  }

  async #compare(live: Objects) {
    const [chart] = this.#earlier;
    const { objects, refused } = await this.fresh.with(chart, this.outside.expected(chart, live));
    const judged = new Map([...live].filter(([object]) => objects.has(object) || !this.#formerHooks.has(object)));
    const remade = [...this.#uids]
      .filter(([object, uid]) => live.has(object) && live.get(object).metadata.uid !== uid)
      .map(([object]) => ({ object, text: 'was deleted and made again' }));
    return { differences: [...compare(judged, objects, chart), ...remade], refused };
  }

  async #statusFault(differences: Difference[]) {
    const { status = 'absent', message = '' } = (await this.release.condition('Drifted')) ?? {};
    if (status === (differences.length > 0 ? 'True' : 'False')) return undefined;
    return new Fault(
      'wrong status',
      `Drifted is ${status} (${message}), but${differences.length > 0 ? '' : ' nothing differs'}`,
      differences,
    );
  }
}
