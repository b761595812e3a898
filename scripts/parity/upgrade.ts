import { owningRelease } from '../../src/helm/ownership.js';
import { isCrd, type KubeObject } from '../../src/kube/objects.js';
import { definitionOf } from '../../src/objects/identity.js';
import { isSameCause } from './compare.js';
import type { State } from './fields.js';
import { type Change, compareWithFresh, lostValues, type Yardstick } from './fresh.js';
import { installAfresh, type Journey, type Leg, travelWithHelm, travelWithWindvane } from './journeys.js';
import type { Lab } from './lab.js';
import { timeOutFaults } from './runs.js';
import type { Chart } from './subject.js';
import type { Verdict } from './verdict.js';

const MAX_CAUSE_LENGTH = 400;

function changeIn({ states }: Journey, leg: Leg): Change | undefined {
  const [before, after] = [leg === 'upgrade' ? states.install : states.upgrade, states[leg]];
  return before && after && { before, after };
}

function causeIn({ failure }: Journey): string {
  return failure ? `fails to ${failure.leg}: ${failure.message.slice(0, MAX_CAUSE_LENGTH)}` : 'succeeds';
}

/** Windvane may fail only where Helm 3 does, and for the same cause. */
function refusalFaults(helm: Journey, windvane: Journey): string[] {
  const [theirs, ours] = [helm.failure, windvane.failure];
  if (!ours) return [];
  if (theirs?.leg === ours.leg && isSameCause(theirs.message, ours.message)) return timeOutFaults(theirs.message);
  return [`Windvane ${causeIn(windvane)}, while Helm 3 ${causeIn(helm)}`];
}

/** Helm 3's own result is measured too, but only to be told: a fresh install is the judge. */
function judgeLeg(leg: Leg, yardstick: Yardstick, helm: Journey, windvane: Journey): Verdict | undefined {
  const [theirs, ours] = [changeIn(helm, leg), changeIn(windvane, leg)];
  if (!ours) return undefined;
  const { differences, compared, stayed } = compareWithFresh(yardstick, ours);
  const byHelm = theirs ? `, Helm 3 differs in ${compareWithFresh(yardstick, theirs).differences.length}` : '';
  const faults = [...differences, ...(theirs ? lostValues(yardstick, theirs, ours) : [])];
  return {
    summary: `${leg}: ${compared} fields compared, ${stayed} objects stay${byHelm}`,
    faults: faults.map((fault) => `after the ${leg.replace(' ', '')}, ${fault}`),
  };
}

/** The CRDs from `crds/` that define one of these objects. They outlast a rollback, and go on defaulting and pruning. */
function lastingCrdsInUse(objects: KubeObject[]): KubeObject[] {
  const lasting = objects.filter((object) => isCrd(object) && !owningRelease(object));
  return lasting.filter((crd) => objects.some((object) => definitionOf(object, [crd])));
}

/**
 * Helm 3 installs the old chart. Windvane adopts the release, upgrades it and rolls it back, and each result must equal a
 * fresh install. Its journey lies between the two installs of the new chart, so that what depends on the clock differs.
 * Each version is installed afresh by the Helm that rendered it for Windvane: 4 for the new, and 3 for the old.
 */
export async function checkUpgrade(lab: Lab, old: Chart, next: Chart): Promise<Verdict> {
  const fresh = await installAfresh(lab, 'helm4', next);
  const crds = lastingCrdsInUse(await lab.objects());
  const helm = await travelWithHelm(lab, old, next);
  const windvane = await travelWithWindvane(lab, old, next);
  const freshAgain = await installAfresh(lab, 'helm4', next);
  const oldOverCrds = (): Promise<Journey> => installAfresh(lab, 'helm3', old, crds);
  const freshOld: [Journey, Journey] = crds.length > 0 ? [await oldOverCrds(), await oldOverCrds()] : [helm, windvane];
  const versions = `${old.version} to ${next.version}`;
  const unusable = [fresh, helm, windvane, freshAgain, ...freshOld].find(({ states }) => !states.install);
  if (unusable) return { summary: `${versions} cannot be judged`, faults: [`Helm ${causeIn(unusable)}`] };

  const installs = (...journeys: [Journey, Journey]): [State, State] =>
    journeys.map(({ states }) => states.install) as [State, State];
  const [olds, news] = [installs(...freshOld), installs(fresh, freshAgain)];
  const [origin] = installs(helm, windvane);
  const legs = [
    judgeLeg('upgrade', { fresh: news, origin, isRollback: false }, helm, windvane),
    judgeLeg('roll back', { fresh: olds, origin: news[0], isRollback: true }, helm, windvane),
  ].filter((verdict) => verdict !== undefined);
  const failures = Object.entries({ 'Helm 3': helm, Windvane: windvane })
    .filter(([, journey]) => journey.failure)
    .map(([tool, journey]) => `${tool} ${causeIn(journey)}`);
  return {
    summary: [versions, ...legs.map(({ summary }) => summary), ...failures].join('\n  '),
    faults: [...refusalFaults(helm, windvane), ...legs.flatMap(({ faults }) => faults)],
  };
}
