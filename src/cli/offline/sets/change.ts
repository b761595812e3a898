/** What a change to the files does to one set. */
import type { LimitFunction } from 'p-limit';
import { Failure } from '../../../api/failure.js';
import { sameJson } from '../../../api/json.js';
import { type Masked, secretFree, words } from '../../../api/masked.js';
import type { HelmReleaseSet } from '../../../api/set.js';
import { refuseMove } from '../../../fleet/expand.js';
import { discoveredKind } from '../../../fleet/targets.js';
import { type Outcome, type Report, withNotes } from '../../diff/report.js';
import { whyKept } from '../../diff/sets/removal.js';
import { setReport, type TargetOutcome, targetReports } from '../../diff/sets/reports.js';
import { settingsNotes, stageMoveNotes } from '../../diff/sets/settings.js';
import type { Selection } from '../../manifests/selection.js';
import type { Estate } from '../estate.js';
import { dependentsNotes, outcomeOf, refusal, type Trees } from '../release-change.js';
import type { Child, Example } from './child.js';
import type { WrittenSet } from './expansion.js';
import type { Handovers } from './handovers.js';
import { standInFor } from './stand-ins.js';

type Sides<T> = Record<keyof Trees, T | undefined>;

interface Means {
  trees: Trees;
  /** Bounds the comparisons that run at once. */
  limit: LimitFunction;
  only: Selection;
  handovers: Handovers;
}

const BASE_UNKNOWN = words`The set has errors as the base has it, so what runs now is not known`;
const MAY_WAIT = words`If a selector then finds nothing in the cluster either, a removal of several targets waits for approval`;

function paired<T>(base: readonly T[], head: readonly T[], keyOf: (each: T) => string): Sides<T>[] {
  const [before, after] = [base, head].map((side) => new Map(side.map((each) => [keyOf(each), each])));
  const keys = new Set([...head, ...base].map(keyOf));
  return [...keys].map((key) => ({ base: before?.get(key), head: after?.get(key) }));
}

function either<T>({ base, head }: Sides<T>): T {
  return (head ?? base) as T;
}

/** Each set with its earlier self, as far as `only` asks for it. */
export function setPairsOf(base: Estate, head: Estate, only: Selection): Sides<WrittenSet>[] {
  const isAskedFor = (set: WrittenSet | undefined): boolean =>
    set !== undefined &&
    only.mayHaveChildOf(set.written.resource) &&
    (!only.isOneRelease ||
      set.written.errors.length > 0 ||
      set.children.some(({ resource }) => only.hasChild(resource)));
  return paired(base.sets, head.sets, ({ written }) => written.name).filter(
    (pair) => isAskedFor(pair.base) || isAskedFor(pair.head),
  );
}

export class SetChange {
  readonly #set: HelmReleaseSet;
  readonly #compared = new Map<string, Promise<Outcome | undefined>>();
  #unedited: Promise<Outcome | undefined> | undefined;

  constructor(
    private readonly sets: Sides<WrittenSet>,
    private readonly means: Means,
  ) {
    this.#set = either(sets).written.resource;
  }

  /** None if nothing changes. */
  async reports(): Promise<Report[]> {
    const { base, head } = this.sets;
    const { only } = this.means;
    if (head?.written.errors.length) return [setReport(this.#set, refusal(head.written.errors))];
    if (!head && !base?.written.isStorable)
      return [setReport(this.#set, { action: 'none', summary: words`the set is removed`, notes: [BASE_UNKNOWN] })];
    const real = paired(base?.children ?? [], head?.children ?? [], ({ target }) => target.name);
    const pairs = [...real, ...(await this.#standIns())];
    const move = this.#refusedMove(pairs);
    if (move) return [setReport(this.#set, { action: 'error', summary: move })];

    const kept = this.#whyKept(real.filter((pair) => !pair.head).length);
    const asked = pairs.filter((pair) => only.hasChild(either(pair).resource));
    const outcomes = (await Promise.all(asked.map((pair) => this.#targetOutcome(pair, kept)))).flat();
    const targets = targetReports(this.#set, outcomes);
    const changes = only.isOneRelease ? [] : this.#ownChanges(real);
    if (changes.length === 0 && targets.length === 0) return [];
    const [summary, ...notes] = [...changes, ...this.#caveats()];
    return [...(summary ? [setReport(this.#set, { action: 'none', summary, notes })] : []), ...targets];
  }

  /** Each side is asked about the examples of both, which shows what a changed selector adds and removes. */
  async #standIns(): Promise<Sides<Child>[]> {
    const { base, head } = this.sets;
    const all = [...(head?.standIns ?? []), ...(base?.standIns ?? [])];
    const examples = new Map(all.map(({ member, example }) => [member.label, example as Example]));
    const on = async (set: WrittenSet | undefined, example: Example): Promise<Child | undefined> =>
      set?.written.errors.length === 0
        ? standInFor(set.written, example).catch((error: unknown) =>
            error instanceof Failure ? undefined : Promise.reject(error),
          )
        : undefined;
    const pairs: Sides<Child>[] = [];
    for (const example of examples.values()) {
      const pair = { base: await on(base, example), head: await on(head, example) };
      if (pair.base || pair.head) pairs.push(pair);
    }
    return pairs;
  }

  /** One release that would have to move stops the whole set. */
  #refusedMove(pairs: readonly Sides<Child>[]): Masked | undefined {
    try {
      for (const { base, head } of pairs) if (base && head) refuseMove(base.resource, head.resource);
      return undefined;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      return secretFree(error.message);
    }
  }

  /** A discovery that finds nothing in the files may well find something in the cluster. */
  #whyKept(going: number): Masked | undefined {
    const { head } = this.sets;
    return whyKept(this.#set, {
      isDeleted: !head,
      going,
      seemsMistake: head?.written.resource.spec.targets.length === 0,
    });
  }

  async #targetOutcome(pair: Sides<Child>, kept: Masked | undefined): Promise<TargetOutcome[]> {
    const { member } = either(pair);
    const handovers = this.means.handovers.notesOn(pair);
    if (!pair.head && kept) return [{ member, outcome: { action: 'none', summary: kept, notes: handovers } }];
    const outcome = await this.#compare(pair);
    if (!outcome) return [];
    const mayWait = this.sets.head?.standIns.some(({ example }) => !example?.isForOverride) ? [MAY_WAIT] : [];
    const waits =
      pair.base && outcome.action === 'uninstall'
        ? [...dependentsNotes(pair.base, this.means.trees.head.estate), ...mayWait]
        : [];
    return [{ member, outcome: withNotes(outcome, [...waits, ...handovers]) }];
  }

  /** All targets have the same chart and references, so one whose HelmRelease is as it was tells whether those changed. */
  async #compare(pair: Sides<Child>): Promise<Outcome | undefined> {
    if (sameJson(pair.base?.resource, pair.head?.resource)) {
      this.#unedited ??= this.#compareOnce(pair);
      if (!(await this.#unedited)) return undefined;
    }
    return this.#compareOnce(pair);
  }

  #compareOnce(pair: Sides<Child>): Promise<Outcome | undefined> {
    const { base, head } = pair;
    const { limit, trees } = this.means;
    const isSameCluster = sameJson(base?.resource.spec.kubeConfig, head?.resource.spec.kubeConfig);
    const key = `${base?.renderKey} ${head?.renderKey} ${isSameCluster}`;
    const outcome = this.#compared.get(key) ?? limit(outcomeOf, pair, trees);
    this.#compared.set(key, outcome);
    return outcome;
  }

  /** What changes in the set, and shows in no target's objects. */
  #ownChanges(pairs: readonly Sides<Child>[]): Masked[] {
    const { base, head } = this.sets;
    if (!base) return [words`the set is new`];
    if (!head) return [words`the set is removed`];
    if (!base.written.isStorable) return [words`the set changes`];
    const [before, after] = [base.written.resource, head.written.resource];
    const hasUnseenTargets = [before, after].some(({ spec }) => spec.targets.some(discoveredKind));
    const moves = pairs.flatMap(({ base, head }) =>
      base && head ? { name: head.target.name, from: base.target.stage, to: head.target.stage } : [],
    );
    return [...settingsNotes(before, after, { hasUnseenTargets }), ...stageMoveNotes(before, after, moves)];
  }

  #caveats(): Masked[] {
    const { base, head } = this.sets;
    const discoveries = head?.notes.length ? head.notes : (base?.notes ?? []);
    return [
      ...(head?.written.resource.spec.suspend
        ? [words`It is suspended, so no target changes until it is resumed`]
        : []),
      ...(base?.written.errors.length ? [BASE_UNKNOWN] : []),
      ...discoveries.map(({ message }) => message),
    ];
  }
}
