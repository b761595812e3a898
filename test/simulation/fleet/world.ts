import type { StageSpec } from '../../../src/api/set.js';
import type { Action } from '../../../src/fleet/decide/decision.js';
import type { Member, RevisionRef, Snapshot } from '../../../src/fleet/decide/snapshot.js';
import type { Verdict } from '../../../src/fleet/standing.js';
import type { FakeClock } from '../clock.js';

export interface Child {
  has: RevisionRef;
  /** When its rollout ends, while one is under way. */
  busyUntil?: number;
  isEdited?: boolean;
  isReturning?: boolean;
  pause?: 'Suspended' | 'HeldAtRevision';
  /** When it last became well. Undefined while it is not. */
  wellSince?: number;
  /** Whether its status says that the cluster is down, which it may not have noticed yet. */
  knowsOutage?: boolean;
  asked?: string;
  answered?: string;
}

export interface Site {
  name: string;
  stage: number;
  matches: boolean;
  isDown?: boolean;
  /** Unhealthy whatever it runs. */
  isSick?: boolean;
  child?: Child;
}

/** What a set's template holds. A bad one fails at once, or after it has run for some time. */
export interface Content {
  id: string;
  failsAfterMs?: number;
}

export const MINUTE = 60_000;

/** Targets and their HelmReleases, as they truly are and as their statuses say. */
export class World {
  now: number;
  readonly sites: Site[];
  readonly stages: StageSpec[];
  readonly policy: Pick<Snapshot, 'onFailure' | 'removal'>;
  readonly contents = new Map<string, Content>();
  wanted: Content;
  approve: string | undefined;
  isListingDown = false;
  isFrozen = false;
  readonly #byName: Map<string, Site>;
  /** By target: when it came to run what it has. */
  readonly #runsSince = new Map<string, number>();

  constructor(
    private readonly chance: FakeClock,
    size: number,
  ) {
    this.now = chance.now();
    const count = chance.pick([2, 3, 4]);
    this.stages = Array.from({ length: count }, (_, index) => ({
      name: `s${index}`,
      maxParallel: chance.pick([undefined, '25%', '50%', Math.ceil(size / 12)]),
      maxFailed: chance.pick([undefined, 1, '10%']),
      maxUnreachable: chance.pick([undefined, 2, '20%']),
      soak: chance.pick([undefined, '2m', '5m']),
      approval: chance.chance(0.4),
    }));
    this.policy = { onFailure: chance.pick(['Halt', 'Rollback']), removal: chance.pick([undefined, 'Uninstall']) };
    this.sites = Array.from({ length: size }, (_, index) => ({
      name: `t${String(index).padStart(4, '0')}`,
      stage: index < count ? index : Math.floor(Math.sqrt(chance.random()) * count),
      matches: index < count || chance.chance(0.95),
    }));
    this.#byName = new Map(this.sites.map((site) => [site.name, site]));
    this.wanted = this.write();
  }

  site(name: string) {
    return this.#byName.get(name);
  }

  /** Puts new content into the template. */
  write(failsAfterMs?: number) {
    this.wanted = { id: `c${this.contents.size}`, failsAfterMs };
    this.contents.set(this.wanted.id, this.wanted);
    return this.wanted;
  }

  isFailing({ name, child, isSick }: Site) {
    const { failsAfterMs = Infinity } = this.contents.get(child.has.id);
    return !child.busyUntil && (isSick || this.now >= this.#runsSince.get(name) + failsAfterMs);
  }

  /** The releases' own controller has its turn. */
  advance(ms: number) {
    this.now += ms;
    for (const site of this.sites) {
      const { child, isDown } = site;
      if (!child) continue;
      const looks = child.busyUntil || child.asked !== child.answered || this.chance.chance(0.3);
      if (looks) child.knowsOutage = isDown;
      if (child.knowsOutage || child.pause) child.wellSince = undefined;
      if (isDown || child.knowsOutage || child.pause) continue;
      if (child.busyUntil <= this.now) {
        child.busyUntil = undefined;
        this.#runsSince.set(site.name, this.now);
      }
      child.wellSince = child.busyUntil || this.isFailing(site) ? undefined : (child.wellSince ?? this.now);
      if (!child.busyUntil && this.chance.chance(0.999)) child.answered = child.asked;
    }
  }

  perform(action: Action) {
    const site = this.site(action.target);
    if (action.kind === 'ask') site.child.asked = action.token;
    else if (action.kind === 'delete' || action.kind === 'orphan') site.child = undefined;
    else {
      const { asked, answered } = site.child ?? {};
      const busyUntil = this.now + this.chance.random() * MINUTE;
      site.child = { has: action.revision, busyUntil, asked, answered, isReturning: action.kind === 'return' };
    }
  }

  /** The part of a snapshot that the observer gives. */
  observe(): Partial<Snapshot> {
    const common = {
      ...this.policy,
      now: this.now,
      stages: this.stages,
      approve: this.approve,
      members: [],
      strays: [],
    };
    if (this.isListingDown) return { ...common, obstacle: { reason: 'TargetsUnavailable', message: 'no listing' } };
    const { id } = this.wanted;
    const members = this.sites.filter(({ matches }) => matches).map((site) => this.#member(site));
    const strays = this.sites.flatMap(({ name, matches, child, stage }) =>
      child && !matches ? { name, uid: name, stage: `s${stage}`, isGoing: false, isPaused: Boolean(child.pause) } : [],
    );
    return {
      ...{ ...common, members, strays },
      wanted: { id, chart: 'app', version: id, parts: { chart: id, values: '', template: '' }, source: undefined },
      hasEmptyDiscovery: members.length === 0,
      freeze: this.isFrozen ? { policy: 'freeze', message: 'Frozen' } : undefined,
    };
  }

  #member(site: Site): Member {
    const { name, stage, child } = site;
    if (!child) return { name, stage, standing: 'absent' };
    const { has, asked, answered, isReturning, isEdited } = child;
    return { name, stage, has, asked, answered, isReturning, differs: isEdited && 'edited', ...this.#verdict(child) };
  }

  #verdict({ pause, knowsOutage, busyUntil, wellSince }: Child): Verdict {
    const cause = (reason: string) => ({ reason, message: reason });
    if (pause) return { standing: 'held', isPaused: true, cause: cause(pause) };
    if (knowsOutage) return { standing: 'unreachable', cause: cause('ClusterUnavailable') };
    if (busyUntil) return { standing: 'progressing' };
    if (wellSince === undefined) return { standing: 'failed', cause: cause('Unhealthy') };
    return { standing: 'ready', healthySince: wellSince - (wellSince % 1000) };
  }
}
