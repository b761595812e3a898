import { parseDuration } from '../../../src/api/duration.js';
import type { Action, Decision } from '../../../src/fleet/decide/decision.js';
import type { Site, World } from './world.js';

function amountOf(share, total: number, fallback: number) {
  if (share === undefined) return fallback;
  return typeof share === 'number' ? share : Math.floor((total * Number.parseFloat(share)) / 100);
}

const isChanging = ({ child }: Site) => Boolean(child?.busyUntil && !child.knowsOutage && !child.pause);

/** Holds the set to its promises. It goes by the world and by what people did, and never reads the ledger. */
export class Judge {
  readonly violations: string[] = [];
  /** `STAGE ID`: that stage has had that content, and was well with it for its whole soak. */
  readonly #earned = new Set<string>();
  /** `STAGE ID`: the stages before that one had earned that content when it was first given to it. */
  readonly #entered = new Set<string>();
  readonly #wellSince = new Map<string, number>();
  readonly #approved = new Set<string>();
  /** The stages that have had targets, and that nobody has let a revision skip since. */
  readonly #inUse = new Set<number>();
  readonly #skippable = new Set<string>();
  #removable = new Set<string>();

  constructor(private readonly world: World) {}

  #sitesIn(stage: number) {
    return this.world.sites.filter((site) => site.matches && site.stage === stage);
  }

  /** Whether no more of a stage's targets lack the content, or are in trouble with it, than its limits allow. */
  #isWell(stage: number, id: string) {
    const sites = this.#sitesIn(stage);
    const { maxFailed, maxUnreachable } = this.world.stages[stage];
    const down = sites.filter(({ child }) => child?.knowsOutage && !child.pause);
    const well = sites.filter(
      ({ child }) => child?.has.id === id && child.wellSince && !child.knowsOutage && !child.pause,
    );
    return (
      down.length <= amountOf(maxUnreachable, sites.length, 0) &&
      sites.length - down.length - well.length <= amountOf(maxFailed, sites.length, 0)
    );
  }

  /** Call it whenever the operator looks. */
  watch() {
    const { stages, wanted, now, isListingDown } = this.world;
    if (isListingDown) return;
    for (const [index, { soak = '0s' }] of stages.entries()) {
      const key = `${index} ${wanted.id}`;
      if (!this.#isWell(index, wanted.id)) this.#wellSince.delete(key);
      else if (!this.#wellSince.has(key)) this.#wellSince.set(key, now);
      const isEmpty = this.#sitesIn(index).length === 0;
      if (!isEmpty) this.#inUse.add(index);
      else if (this.#skippable.has(key) || this.#earned.has(key)) this.#inUse.delete(index);
      if (isEmpty ? !this.#inUse.has(index) : now - this.#wellSince.get(key) >= parseDuration(soak))
        this.#earned.add(key);
    }
  }

  /** A person has read this summary and approves it. */
  approves({ approval, ledger }: Decision) {
    const stage = /goes to stage s(\d)/.exec(approval.summary)?.[1];
    const skipped = /skips stage s(\d)/.exec(approval.summary)?.[1];
    if (skipped) this.#skippable.add(`${skipped} ${ledger.revisions.at(-1).id}`);
    else if (stage) this.#approved.add(`${stage} ${ledger.revisions.at(-1).id}`);
    else this.#removable = new Set(this.world.sites.filter(({ matches }) => !matches).map(({ name }) => name));
  }

  /** Call it before the actions are performed. */
  decided({ headline, actions }: Decision) {
    const { world } = this;
    if (world.isListingDown && actions.length > 0) this.violations.push('it wrote while the listing failed');
    if (headline.phase === 'DEPLOYED' && !world.stages.every((_, index) => this.#isWell(index, world.wanted.id)))
      this.violations.push(`DEPLOYED is not true: ${headline.message}`);
    const changing = world.stages.map((_, index) => new Set(this.#sitesIn(index).filter(isChanging)));
    const before = changing.map(({ size }) => size);
    const matching = world.sites.filter(({ matches }) => matches).length;
    const deletes = actions.filter(({ kind }) => kind === 'delete').length;
    for (const action of actions) {
      const site = world.site(action.target);
      const fault = this.#faultOf(action, site, deletes > 1 && matching === 0);
      if (fault) this.violations.push(`${action.kind} ${site.name} in s${site.stage}: ${fault}`);
      const isNew = 'revision' in action && action.revision.id !== site.child?.has.id;
      if (isNew && !site.child?.knowsOutage) changing[site.stage].add(site);
    }
    for (const [index, { size }] of changing.entries()) {
      const { length } = this.#sitesIn(index);
      const limit = Math.max(amountOf(world.stages[index].maxParallel, length, length), 1);
      if (size > before[index] && size > limit) this.violations.push(`${size} targets of s${index} change at once`);
    }
  }

  #faultOf(action: Action, site: Site, isWipe: boolean) {
    const { stages, policy, isFrozen } = this.world;
    if (action.kind === 'ask') return undefined;
    if (site.child?.pause) return `it is ${site.child.pause}`;
    if (!('revision' in action)) {
      const isWanted = this.#removable.has(site.name) || (policy.removal === 'Uninstall' && !isWipe);
      return site.matches || !isWanted ? 'nobody asked for that' : undefined;
    }
    const { id } = action.revision;
    if (id === site.child?.has.id) return undefined;
    if (isFrozen && site.child && action.kind === 'give') return 'it is frozen';
    const key = `${site.stage} ${id}`;
    if (this.#entered.has(key) || this.#earned.has(key)) return undefined;
    const skipped = stages.findIndex((_, index) => index < site.stage && !this.#earned.has(`${index} ${id}`));
    if (skipped >= 0) return `s${skipped} has not been well with ${id} for its soak`;
    if (stages[site.stage].approval && !this.#approved.has(key)) return `${id} was not approved`;
    this.#entered.add(key);
    return undefined;
  }
}
