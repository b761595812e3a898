import type { HelmRelease } from '../../api/release.js';
import { type Marks, type Owner, ownerMarks } from '../../helm/records/history.js';
import type { RolloutContext } from '../../rollout/context.js';
import type { Inputs, Snapshot } from '../decide/snapshot.js';
import type { Identity } from '../inputs/references.js';
import type { ObservedRelease } from '../observe/observed-release.js';
import type { Rules } from '../policy/rules.js';
import type { Services } from '../services.js';
import type { StateStore } from '../state/reducer.js';

export interface ActionContext extends RolloutContext {
  services: Services;
  resource: HelmRelease;
  snapshot: Snapshot;
  owner: Owner;
  /** Reads what the spec refers to. */
  home: Identity;
  observed: ObservedRelease;
  store: StateStore;
  /** Throws `InputsOutdated` if the inputs or dependencies no longer stand. Called just before a rollout's first write. */
  confirmInputs(): Promise<void>;
  /** Those of the snapshot may be as old as the task. */
  rulesNow(): Promise<Rules>;
  /** Sets an annotation on the HelmRelease, unless it has one of that key. */
  annotate(key: string, value: string): Promise<void>;
  /** Told when the work begins to wait behind other releases, and when that is over. */
  onWait(isWaiting: boolean): void;
  /** Makes a Normal Event. */
  announce(reason: string, message: string): void;
}

/** The marks that say what a revision was made from. */
export function inputMarks(
  { owner, snapshot }: ActionContext,
  { digest, looseDigest, chart, redeploy }: Inputs,
): Marks {
  const digests = { inputs: digest, looseInputs: looseDigest, spec: snapshot.wanted.spec };
  return { ...ownerMarks(owner), ...digests, chart: chartMark(chart.digest), redeploy };
}

/** As much of a chart's digest as fits a label. */
export function chartMark(digest: string): string {
  return digest.replace('sha256:', '').slice(0, 40);
}
