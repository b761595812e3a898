import type { Fields, State } from './fields.js';

export const STEPS = ['install', 'upgrade', 'uninstall'] as const;
export type Step = (typeof STEPS)[number];

/** One tool's way through the steps. It ends at the first that fails. */
export interface Run {
  states: Partial<Record<Step, State>>;
  failure?: { step: Step; message: string };
}

export interface Comparison {
  differences: string[];
  compared: number;
  /** Fields on which Helm disagrees with itself. */
  random: number;
  /** Generated keys of Secrets that both tools keep across the upgrade. */
  keptKeys: string[];
}

const SHARED_WORDS = 5;
/** The API server's refusal to change an object, with its kind and name. Helm joins several with `&&`. */
const IMMUTABLE = /(\w+)\S* "([^"]+)" is invalid: [^&]*?(?:is immutable|updates to statefulset spec)/g;

export function show(value: string | undefined): string {
  return value === undefined ? 'nothing' : value.length > 120 ? `${value.slice(0, 120)}…` : value;
}

/** Objects whose names are not in both of Helm's runs are paired by kind and namespace, in the order of their names. */
function withStableIds(state: State, isStable: (id: string) => boolean): State {
  const counts = new Map<string, number>();
  const entries = [...state.keys()].sort().map((id) => {
    const place = id.slice(0, id.lastIndexOf('/'));
    if (!isStable(id)) counts.set(place, (counts.get(place) ?? 0) + 1);
    return [isStable(id) ? id : `${place}/(other name ${counts.get(place)})`, state.get(id) as Fields] as const;
  });
  return new Map(entries);
}

/** The states under names that can be compared. The first two are Helm's, and show which names are random. */
export function aligned(states: State[]): State[] {
  const [first = new Map(), second = new Map()] = states;
  const places = [...first.keys()].filter((id) => !second.has(id)).map((id) => id.slice(0, id.lastIndexOf('/') + 1));
  const isStable = (id: string): boolean =>
    (first.has(id) && second.has(id)) || !places.some((place) => id.startsWith(place));
  return states.map((state) => withStableIds(state, isStable));
}

/**
 * Whether Windvane names an API that Helm found missing, or an object that Helm found immutable, or else repeats several
 * of Helm's words in a row.
 */
export function isSameCause(helm: string, windvane: string): boolean {
  const missing = [...helm.matchAll(/no matches for kind "(\w+)" in version "([^"]+)"/g)];
  if (missing.length > 0) return missing.some((names) => names.slice(1).every((name) => windvane.includes(name)));
  const blames = ([, kind, name]: string[]): boolean =>
    windvane.startsWith(`${kind} `) && new RegExp(`^\\S+ (\\S+/)?${name}: .* cannot be changed`).test(windvane);
  if ([...helm.matchAll(IMMUTABLE)].some(blames)) return true;
  const wordsOf = (text: string): string[] => text.toLowerCase().match(/[a-z\d]+/g) ?? [];
  const theirs = wordsOf(helm);
  const ours = ` ${wordsOf(windvane).join(' ')} `;
  return theirs
    .slice(SHARED_WORDS - 1)
    .some((_, index) => ours.includes(` ${theirs.slice(index, index + SHARED_WORDS).join(' ')} `));
}

function compareFailures({ failure: theirs }: Run, { failure: ours }: Run): string[] {
  if (theirs?.step === ours?.step && (!theirs || !ours || isSameCause(theirs.message, ours.message))) return [];
  const outcome = (failure: Run['failure']): string =>
    failure ? `fails to ${failure.step} (${failure.message})` : 'succeeds';
  return [`Helm ${outcome(theirs)}, Windvane ${outcome(ours)}`];
}

/**
 * A field is random if Helm's two runs disagree on it. Windvane must still have such a field, and must keep it from one
 * step to the next if Helm did so both times: that covers generated passwords, cluster IPs and UIDs.
 */
export function compareRuns(helm: Run, helmAgain: Run, windvane: Run): Comparison {
  const result: Comparison = { differences: compareFailures(helm, windvane), compared: 0, random: 0, keptKeys: [] };
  const runs = [helm, helmAgain, windvane];
  if (helm.failure?.step !== helmAgain.failure?.step)
    result.differences.push(`Only one of Helm's two runs failed: ${(helm.failure ?? helmAgain.failure)?.message}`);
  let before: State[] = [];
  for (const step of STEPS.filter((each) => runs.every((run) => run.states[each]))) {
    const states = aligned(runs.map((run): State => run.states[step] ?? new Map()));
    for (const id of new Set(states.flatMap((state) => [...state.keys()]))) {
      const objects = states.map((state) => state.get(id));
      const [theirObject, , ourObject] = objects;
      if (!theirObject || !ourObject) {
        result.differences.push(`after ${step}, only ${ourObject ? 'Windvane' : 'Helm'} has ${id}`);
        continue;
      }
      for (const path of new Set([...theirObject.keys(), ...ourObject.keys()])) {
        const values = objects.map((fields) => fields?.get(path));
        const [theirs, again, ours] = values;
        const kept = values.map((value, run) => value !== undefined && value === before[run]?.get(id)?.get(path));
        result[theirs === again ? 'compared' : 'random']++;
        if (theirs === again ? ours !== theirs : ours === undefined && again !== undefined)
          result.differences.push(`after ${step}, ${id} ${path}: Helm has ${show(theirs)}, Windvane ${show(ours)}`);
        else if (theirs !== again && kept[0] && kept[1] && !kept[2])
          result.differences.push(`in the ${step}, ${id} ${path}: Helm keeps the value, Windvane changes it`);
        else if (
          theirs !== again &&
          step === 'upgrade' &&
          kept[2] &&
          id.startsWith('Secret/') &&
          path.startsWith('data.')
        )
          result.keptKeys.push(path.slice('data.'.length));
      }
    }
    before = states;
  }
  return result;
}

/** How many objects, records aside, the upgrade added, changed or removed. */
export function countUpgraded({ states: { install, upgrade } }: Run): number {
  if (!install || !upgrade) return 0;
  const text = (fields: Fields | undefined): string => JSON.stringify([...(fields ?? [])]);
  return [...new Set([...install.keys(), ...upgrade.keys()])].filter(
    (id) => !id.includes('/sh.helm.release.v1.') && text(install.get(id)) !== text(upgrade.get(id)),
  ).length;
}
