import { aligned, show } from './compare.js';
import type { Fields, State } from './fields.js';

/** What one step began with, and what it left. */
export interface Change {
  before: State;
  after: State;
}

export interface Yardstick {
  /** Two fresh installs of the chart that the step leads to. A field on which they disagree is random. */
  fresh: [State, State];
  /** A fresh install of the chart that the step comes from. */
  origin: State;
  isRollback: boolean;
}

/** Kubernetes counts a workload's templates in these. */
const COUNTER =
  /^metadata\.annotations\.(deployment\.kubernetes\.io\/revision|deprecated\.daemonset\.template\.generation)$/;
const PROTECTED = /^(PersistentVolumeClaim|Namespace|CustomResourceDefinition\.apiextensions\.k8s\.io)\//;

function annotation(fields: Fields | undefined, name: string): string | undefined {
  return fields?.get(`metadata.annotations.${name}`);
}

/** Records are the history itself, and which hooks have run depends on it. */
function releaseObjects(state: State): State {
  const isOrdinary = ([id, fields]: [string, Fields]): boolean =>
    !id.includes('/sh.helm.release.v1.') && !annotation(fields, 'helm.sh/hook');
  return new Map([...state].filter(isOrdinary));
}

/** In a fresh install, Helm marks every object of the manifest as the release's, and nothing from `crds/`. */
function isFromCrds(fields: Fields | undefined): boolean {
  return fields !== undefined && !annotation(fields, 'meta.helm.sh/release-name');
}

/** The objects that a step must leave as they were, whatever a fresh install has. */
function staying({ fresh, origin, isRollback }: Yardstick, before: State): State {
  const stays = ([id, fields]: [string, Fields]): boolean => {
    if (fresh[0].has(id)) return isRollback && isFromCrds(fresh[0].get(id));
    const isKept = annotation(fields, 'helm.sh/resource-policy') === '"keep"';
    return isKept || isFromCrds(origin.get(id)) || (isRollback && PROTECTED.test(id));
  };
  return new Map([...before].filter(stays));
}

/** How the release's objects after a step differ from those of a fresh install, and from what is meant to stay. */
export function compareWithFresh(
  yardstick: Yardstick,
  change: Change,
): { differences: string[]; compared: number; stayed: number } {
  const stay = staying(yardstick, releaseObjects(change.before));
  const [wanted = new Map(), again = new Map(), actual = new Map()]: State[] = aligned([
    ...yardstick.fresh.map((state) => new Map([...releaseObjects(state), ...stay])),
    releaseObjects(change.after),
  ]);
  const result = { differences: [] as string[], compared: 0, stayed: stay.size };
  for (const id of new Set([...wanted.keys(), ...actual.keys()])) {
    const [theirs, ours] = [wanted.get(id), actual.get(id)];
    if (!theirs || !ours) {
      result.differences.push(`${id} is ${ours ? 'left over' : 'missing'}`);
      continue;
    }
    for (const path of new Set([...theirs.keys(), ...ours.keys()])) {
      if (COUNTER.test(path)) continue;
      const [want, wantAgain, have] = [theirs, again.get(id), ours].map((fields) => fields?.get(path));
      if (want === wantAgain) result.compared++;
      if (want === wantAgain ? have !== want : have === undefined && wantAgain !== undefined)
        result.differences.push(`${id} ${path} is ${show(have)}, and should be ${show(want)}`);
    }
  }
  return result;
}

/** Random fields that Helm keeps across a step and Windvane does not: generated passwords, cluster IPs and UIDs. */
export function lostValues({ fresh: [first, second] }: Yardstick, helm: Change, windvane: Change): string[] {
  const keeps = ({ before, after }: Change, id: string, path: string): boolean =>
    before.get(id)?.has(path) === true && before.get(id)?.get(path) === after.get(id)?.get(path);
  return [...releaseObjects(first)].flatMap(([id, fields]) =>
    [...fields]
      .filter(([path, value]) => value !== second.get(id)?.get(path))
      .filter(([path]) => keeps(helm, id, path) && !keeps(windvane, id, path))
      .map(([path]) => `${id} ${path} has changed, and Helm 3 keeps it`),
  );
}
